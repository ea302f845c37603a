#include "core/language/derivative.h"

#include "core/error.h"

namespace sptune {
namespace {

using Slope = std::optional<Expr>;

Slope added(const Slope& a, const Slope& b) { return a && b ? *a + *b : a ? a : b; }
Slope times(const Slope& a, const Expr& factor) { return a ? Slope(*a * factor) : a; }
Slope over(const Slope& a, const Expr& divisor) { return a ? Slope(*a / divisor) : a; }
Slope negated(const Slope& a) { return a ? Slope(make(Op::Neg, {*a})) : a; }

Slope either(const Expr& condition, const Slope& a, const Slope& b) {
  if (!a && !b) return std::nullopt;
  return select(condition, a.value_or(real(0)), b.value_or(real(0)));
}

}  // namespace

std::optional<Expr> derivative(const Expr& expr, const Expr& load) {
  if (expr == load) return real(1);
  if (expr->type != Type::Real) return std::nullopt;
  const std::vector<Expr>& x = expr->args;
  const auto d = [&](size_t k) { return derivative(x[k], load); };
  switch (expr->op) {
    case Op::Add: return added(d(0), d(1));
    case Op::Sub: return added(d(0), negated(d(1)));
    case Op::Mul: return added(times(d(0), x[1]), times(d(1), x[0]));
    case Op::Div: return over(added(d(0), negated(times(d(1), expr))), x[1]);
    case Op::Min: return either(less_equal(x[0], x[1]), d(0), d(1));
    case Op::Max: return either(less(x[1], x[0]), d(0), d(1));
    case Op::Select: return either(x[0], d(1), d(2));
    case Op::Neg: return negated(d(0));
    case Op::Abs: {
      const Expr zero = real(0);
      return times(d(0), select(less(x[0], zero), real(-1), select(less(zero, x[0]), 1, zero)));
    }
    case Op::Sqrt: return over(d(0), real(2) * expr);
    case Op::Exp: return times(d(0), expr);
    case Op::Log: return over(d(0), x[0]);
    case Op::Tanh: return times(d(0), real(1) - expr * expr);
    case Op::Sigmoid: return times(d(0), expr * (real(1) - expr));
    default:
      SPTUNE_ASSERT(expr->op == Op::Constant || expr->op == Op::Load || expr->op == Op::ToReal);
      return std::nullopt;
  }
}

}  // namespace sptune
