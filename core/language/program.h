// An operator with its parameters set: operands over axes, and stages that compute on coordinates.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/language/expr.h"

namespace sptune {

/// Limits on an operator's text, far above what real ones need.
inline constexpr size_t kMaxTextBytes = size_t{64} * 1024;
inline constexpr size_t kMaxNameLength = 64;
inline constexpr int kMaxNesting = 128;      ///< Of an expression; `a + b + c` nests two deep.
inline constexpr size_t kMaxTerms = 10000;   ///< Of an expression, with its functions written out.
inline constexpr size_t kMaxRank = 16;       ///< Axes of an operand, and variables of a stage.
inline constexpr size_t kMaxOperands = 128;  ///< Temporaries included.

/// A place in an operator's text, counted from 1.
struct Place {
  int line = 0;
  int column = 0;

  auto operator<=>(const Place&) const = default;
};

/// Throws `Error`: "spmm.sp:3:14: message".
[[noreturn]] void fail_at(std::string_view origin, Place place, std::string_view message);

enum class AxisKind : uint8_t {
  Dense,        ///< `N`: no coordinates, fixed length.
  Ragged,       ///< `ragged N`: no coordinates, variable length.
  Sparse,       ///< `sparse N`: coordinates, variable length.
  SparseFixed,  ///< `fixed N`: coordinates, as many under every parent (ELL).
};

struct Axis {
  AxisKind kind = AxisKind::Dense;
  Expr extent;            ///< Over dimensions.
  bool optional = false;  ///< `H?`: the caller's array may leave it out, and it is then 1.
};

enum class Role : uint8_t { Input, Output, Temporary };

/// `A / [R, C]`: a structure whose entries are tiles of `base`, by default those that it touches.
struct Tiling {
  std::string base;
  std::vector<Expr> sizes;
};

/// Stored row-major. The `levels` leading axes collapse into one, which counts the positions of
/// the last of them; at the last level of a caller's structure it does so in the caller's order.
struct Operand {
  std::string name;
  Role role = Role::Input;
  std::vector<Axis> axes;
  /// The operand or view whose levels the leading axes are. An input that declares sparse or
  /// ragged axes names itself. Empty if every axis is dense.
  std::string structure;
  int levels = 0;
  /// `of R`: the elements are integers in [0, R). Such an input is fixed with the structures.
  std::optional<Expr> index_range;
  Place place;
  /// `of tuple R`: the caller gives each element as coordinates along the axes that fold into R.
  bool holds_tuples = false;
  std::optional<Tiling> tiling;

  bool owns_structure() const { return structure == name; }
  /// Whether it declares an axis with coordinates: its values are then those of `ValuesKind`.
  bool is_sparse() const;
};

/// A structure derived from an operand, whose entries keep their identity in it.
struct View {
  enum class Kind : uint8_t {
    /// The first two levels of `base` exchanged. An index operand `[U] of D` is a U x D matrix.
    Transpose,
    /// The matrix `base` as [row, key, column], where `key` is an index operand on its entries.
    GroupBy,
  };
  std::string name;
  Kind kind = Kind::Transpose;
  std::string base;
  std::string key;
};

/// `in A[i]`: the stored entries of a structure under the coordinates `path`. A path of one
/// coordinate is any integer expression; a longer one is an entry that another variable walks.
struct Walk {
  std::string structure;
  std::vector<Expr> path;

  int level() const { return static_cast<int>(path.size()); }
  bool operator==(const Walk&) const = default;
};

/// Takes every coordinate in [0, extent), or those of the entries that it walks. Equal variables
/// of two stages are the same variable, which is what lets stages share a loop.
struct Variable {
  std::string name;
  Expr extent;  ///< Over dimensions.
  std::optional<Walk> walk;

  bool operator==(const Variable&) const = default;
};

enum class Reducer : uint8_t { Sum, Mean, Max, Min, Product, Last };

struct Reduction {
  Reducer reducer = Reducer::Sum;
  std::vector<Variable> variables;  ///< A walk comes after the variables in its path.
  Expr guard = boolean(true);       ///< Points that fail it take no part.
  Expr body;
  std::optional<Expr> start;  ///< `from`: takes the place of the identity. Not for a mean.
  /// The number of points, over the stage's own variables. Set for mean, max and min without a
  /// start: from `Length` and extents if that is possible, else by reading an earlier stage.
  /// The first kind is an `Int`, the second a `Real`.
  std::optional<Expr> count;
};

/// `target[variables...] = value`, with at most one reduction, for which `reduced()` stands in
/// `value`. Further reductions in the text become stages of their own.
struct Stage {
  std::string target;
  std::vector<Variable> variables;  ///< One for each axis of the target, covering it.
  Expr value;
  std::optional<Reduction> reduction;
  Place place;
};

/// Sizes by name.
using Dims = std::map<std::string, int64_t, std::less<>>;
/// Parameters by name, as `--set` writes them.
using Settings = std::map<std::string, std::string, std::less<>>;

/// An expression and where the text has it.
struct Mention {
  Expr expr;
  Place place;
};

struct Program {
  std::string name;
  std::string origin;  ///< The file's name, for messages.
  std::string text;    ///< With `settings`, enough to parse it again.
  Settings settings;   ///< Every parameter, defaults included.
  Dims default_dims;   ///< For dimensions that nothing else gives.
  std::vector<Operand> operands;
  std::vector<View> views;
  std::vector<Stage> stages;          ///< Each after those that it reads.
  std::vector<Mention> requirements;  ///< `require`: conditions on dimensions.
  std::vector<Mention> mentions;      ///< Accesses and divisions, for messages.

  /// The operand must exist.
  const Operand& operand(std::string_view operand_name) const;
  const Operand* find_operand(std::string_view operand_name) const;
  const View* find_view(std::string_view view_name) const;
};

/// The stage's own variables, then those of its reduction.
std::vector<Variable> all_variables(const Stage& stage);

/// Every expression of the stage: its value, its reduction's parts, and the paths of its walks.
std::vector<Expr> all_expressions(const Stage& stage);

/// Whether any stage reads elements of the operand. Walking its structure does not count.
bool is_read(const Program& program, std::string_view operand);

/// The levels of an input's structure or of a view, from level 0.
std::vector<Axis> level_axes(const Program& program, std::string_view structure);

/// The names of the dimensions.
Names dimension_names(const Program& program);

/// The variable that stands on the entry of `structure` at `coordinates` (two or more), by walking
/// that structure or a view of it. Null means that the entry has to be looked up, which only
/// inputs allow.
const Variable* walker_at(const Program& program, std::span<const Variable> variables,
                          std::string_view structure, std::span<const Expr> coordinates);

/// Throws `Error` with the line and column of a mistake in `text`, or naming a bad setting.
Program parse_program(std::string_view text, std::string_view origin,
                      const Settings& settings = {});

/// What the text has from `place` to the end of its line, without a comment.
std::string text_line(const Program& program, Place place);

/// "sum", "prod", ...
std::string_view to_string(Reducer reducer);
/// "f < F", "j in A[i]"
std::string to_string(const Variable& variable);
/// "A: [M, sparse N]"
std::string to_string(const Operand& operand);
std::string to_string(const Program& program);

}  // namespace sptune
