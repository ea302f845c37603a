#include "core/language/derivative.h"

#include "core/error.h"

namespace sptune {
namespace {

using Slope = std::optional<Expr>;

Slope added(const Slope& a, const Slope& b) { return a && b ? *a + *b : a ? a : b; }

Slope either(const Expr& condition, const Slope& a, const Slope& b) {
  if (!a && !b) return std::nullopt;
  return select(condition, a.value_or(real(0)), b.value_or(real(0)));
}

}  // namespace

std::optional<Expr> derivative(const Expr& expr, const Expr& load, const Expr& gradient) {
  if (expr == load) return gradient;
  if (expr->type != Type::Real) return std::nullopt;
  const std::vector<Expr>& x = expr->args;
  const Expr& g = gradient;
  const auto d = [&](size_t k, const Expr& passed) { return derivative(x[k], load, passed); };
  switch (expr->op) {
    case Op::Add: return added(d(0, g), d(1, g));
    case Op::Sub: return added(d(0, g), d(1, make(Op::Neg, {g})));
    case Op::Mul: return added(d(0, g * x[1]), d(1, g * x[0]));
    case Op::Div: return added(d(0, g / x[1]), d(1, make(Op::Neg, {g}) * expr / x[1]));
    case Op::Min: return either(less_equal(x[0], x[1]), d(0, g), d(1, g));
    case Op::Max: return either(less(x[1], x[0]), d(0, g), d(1, g));
    case Op::Select: return either(x[0], d(1, g), d(2, g));
    case Op::Neg: return d(0, make(Op::Neg, {g}));
    case Op::Abs: {
      const Expr zero = real(0);
      return d(0, g * select(less(x[0], zero), real(-1), select(less(zero, x[0]), 1, zero)));
    }
    case Op::Sqrt: return d(0, g / (real(2) * expr));
    case Op::Exp: return d(0, g * expr);
    case Op::Log: return d(0, g / x[0]);
    case Op::Tanh: return d(0, g * (real(1) - expr * expr));
    case Op::Sigmoid: return d(0, g * (expr * (real(1) - expr)));
    default:
      SPTUNE_ASSERT(expr->op == Op::Constant || expr->op == Op::Load || expr->op == Op::ToReal);
      return std::nullopt;
  }
}

}  // namespace sptune
