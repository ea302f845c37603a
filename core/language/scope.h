// What the names in an operator's text mean, and the expressions that are made of them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/language/stages.h"
#include "core/language/syntax.h"

namespace sptune {

/// A constant, or one of several words.
struct ParameterValue {
  Expr value;
  std::vector<Choice> choices;
  Choice chosen;
};

/// Resolves and checks expressions against the `Program` built so far. Parameters are folded, and
/// a branch that they rule out is not looked at.
class Scope {
 public:
  explicit Scope(Program& program) : program_(program) {}

  template <typename... Args>
  [[noreturn]] void fail(Place place, fmt::format_string<Args...> message, Args&&... args) const {
    fail_at(program_.origin, place, fmt::format(message, std::forward<Args>(args)...));
  }

  /// Parameters, dimensions, operands, views and variables share one set of names.
  void declare(const std::string& name, Place place, std::string_view meaning);
  void add_parameter(const Declaration& declared, ParameterValue parameter);

  /// Over parameters alone, of any type.
  Expr constant(const Syntax& syntax);
  /// A condition on parameters.
  bool holds(const Syntax& syntax);
  /// A condition on dimensions.
  Expr requirement(const Syntax& syntax);
  /// An integer over dimensions. In the signature, a name that is new becomes one.
  Expr extent(const Syntax& syntax, bool in_signature = false);

  /// Reads an `Assign`. Its variables take their extents from `output`, if that is not null.
  Stage statement(const Syntax& syntax, const Operand* output);
  /// Those of the last statement.
  const Reductions& reductions() const { return reductions_; }

  /// The operand that a `Name` or an `Access` names.
  const Operand& operand(const Syntax& syntax) const;

 private:
  /// Between two integers, `/` rounds down unless a real is wanted.
  enum class Want : uint8_t { Real, Any };

  /// A dense variable has no extent until it is first used as an index.
  struct Bound {
    Variable variable;
    Place place;
    bool has_extent = false;
  };

  // scope.cpp: names, variables and accesses.
  [[noreturn]] void fail_unknown(const Syntax& syntax, std::string_view wanted) const;
  Expr over_dimensions(const Expr& expr, Place place, std::string_view what) const;
  Expr name(const Syntax& syntax);
  std::string meaning(const Syntax& syntax) const;
  void bind(const Syntax& binder);
  std::vector<Variable> variables() const;
  std::vector<Variable> unbind(size_t kept);
  std::vector<Axis> structure_levels(const Syntax& access);
  std::vector<Expr> indices(std::span<const Syntax> list, std::span<const Axis> axes);
  Expr access(const Syntax& syntax);
  Expr stored(const Syntax& syntax);
  Expr reduction(const Syntax& syntax);
  Expr mention(const Expr& expr, Place place);

  // scope_arithmetic.cpp: types and folding.
  Expr expression(const Syntax& syntax, Want want);
  Expr number(const Syntax& syntax, Want want);
  Expr integer(const Syntax& syntax);
  Expr condition(const Syntax& syntax);
  Expr literal(const Syntax& syntax) const;
  Expr logic(const Syntax& syntax);
  Expr comparison(const Syntax& syntax);
  std::optional<bool> is_chosen(const Syntax& left, const Syntax& right) const;
  Expr arithmetic(const Syntax& syntax, Want want);
  Expr conditional(const Syntax& syntax, Want want);
  Expr call(const Syntax& syntax, Want want);
  Expr within_limit(const Expr& expr, Place place) const;

  Program& program_;
  std::map<std::string, std::string_view, std::less<>> meanings_;
  std::map<std::string, ParameterValue, std::less<>> parameters_;
  bool in_signature_ = false;
  bool in_index_ = false;
  std::vector<Bound> bound_;
  std::vector<Expr> conditions_;  ///< Those known to hold where the elaboration stands.
  Reductions reductions_;
};

inline constexpr std::string_view kDimension = "a dimension";

}  // namespace sptune
