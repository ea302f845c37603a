// Solves a program's dimensions from the sizes that the caller gave, and remembers how the caller
// writes shapes: which optional axes it leaves out, and which axes it folds into one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/data/tensor.h"
#include "core/language/program.h"

namespace sptune {

class Dimensions {
 public:
  /// Throws `Error` on a name that `program` does not have.
  Dimensions(const Program& program, const Dims& given);

  /// `extent` must equal `value`, because of `source` ("X").
  void match(const Expr& extent, int64_t value, const std::string& source);
  /// `extent` is `value` unless something matches it; this beats a default.
  void prefer(const Expr& extent, int64_t value);
  /// Matches each dense axis. The axis that counts a structure's entries is only required to be
  /// there. An operand that holds tuples must be matched before the others.
  void match_shape(const Operand& operand, const Shape& shape);

  /// Whether `solve` would find every dimension of `extent`.
  bool is_known(const Expr& extent) const;
  /// Applies the defaults, and checks the requirements and the extents that are not plain.
  Dims solve();

  /// After `solve`. Without the axis that counts entries.
  Shape caller_shape(const Operand& operand) const;
  /// After `solve`: the caller's axes that `extent` stands for.
  Shape unfolded(const Expr& extent) const;

 private:
  struct Size {
    int64_t value = 0;
    std::string source;
  };
  struct Folded {
    Shape axes;
    std::string source;
  };

  std::optional<int64_t> fallback(const std::string& name) const;
  void match_tuples(const Operand& operand, const Shape& shape);
  void match_folded(const Operand& operand, std::span<const Axis> axes, const Shape& shape);
  void fold(const Expr& extent, const Shape& axes, const std::string& source);

  const Program& program_;
  std::map<std::string, Size, std::less<>> sizes_;
  std::vector<std::pair<Expr, Size>> derived_;
  Dims preferred_;
  Dims solved_;
  Names written_, left_out_;  ///< Of optional dimensions.
  Dims folded_ranks_;         ///< How many of the caller's axes a tuple's dimensions stand for.
  std::map<std::string, Folded, std::less<>> folded_;
};

/// The product of `shape`. Throws `Error`, naming `operand`, if no memory could hold so much.
int64_t checked_size(std::string_view operand, const Shape& shape);

}  // namespace sptune
