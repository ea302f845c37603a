// The factories: type checks and constant folding.
#include "core/language/expr.h"

#include <algorithm>
#include <bit>

#include "core/error.h"

namespace sptune {
namespace {

size_t mix(size_t hash, size_t value) { return (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15; }

bool is_constant(const Expr& expr, int64_t value) { return as_constant(expr) == value; }
bool is_real_one(const Expr& expr) { return expr->op == Op::Constant && expr->real == 1; }

/// The `c` of `x + c` or `x * c`.
std::optional<int64_t> constant_of(Op op, const Expr& expr) {
  return expr->op == op ? as_constant(expr->args[1]) : std::nullopt;
}

std::optional<Expr> fold_constants(Op op, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflow = false;
  switch (op) {
    case Op::Add: overflow = __builtin_add_overflow(a, b, &result); break;
    case Op::Sub: overflow = __builtin_sub_overflow(a, b, &result); break;
    case Op::Mul: overflow = __builtin_mul_overflow(a, b, &result); break;
    case Op::Div: return a >= 0 && b > 0 ? std::optional<Expr>(a / b) : std::nullopt;
    case Op::Mod: return a >= 0 && b > 0 ? std::optional<Expr>(a % b) : std::nullopt;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Less: return boolean(a < b);
    case Op::LessEqual: return boolean(a <= b);
    case Op::Equal: return boolean(a == b);
    default: return std::nullopt;
  }
  if (overflow) throw Error("index arithmetic on {} and {} does not fit in 64 bits", a, b);
  return result;
}

/// `expr / divisor`, if the shape of `expr` shows that nothing remains.
std::optional<Expr> exact_quotient(const Expr& expr, int64_t divisor) {
  if (const auto value = as_constant(expr)) {
    return *value % divisor == 0 ? std::optional<Expr>(*value / divisor) : std::nullopt;
  }
  if (expr->op != Op::Add && expr->op != Op::Sub && expr->op != Op::Mul) return std::nullopt;
  const auto left = exact_quotient(expr->args[0], divisor);
  const auto right = exact_quotient(expr->args[1], divisor);
  if (expr->op != Op::Mul) {
    return left && right ? std::optional(make(expr->op, {*left, *right})) : std::nullopt;
  }
  if (right) return expr->args[0] * *right;
  return left ? std::optional(*left * expr->args[1]) : std::nullopt;
}

/// `Div` or `Mod` of a multiple of the divisor plus a constant.
std::optional<Expr> fold_division(Op op, const Expr& a, int64_t divisor) {
  const int64_t rest = std::max<int64_t>(constant_of(Op::Add, a).value_or(0), 0);
  const auto quotient = exact_quotient(rest > 0 ? a->args[0] : a, divisor);
  if (!quotient) return std::nullopt;
  return op == Op::Div ? *quotient + rest / divisor : rest % divisor;
}

/// Sums end as `x + constant`, so that unrolled accesses share `x` and differ by a displacement.
std::optional<Expr> fold_integers(Op op, const Expr& a, const Expr& b) {
  const auto left = as_constant(a);
  const auto right = as_constant(b);
  if (left && right) return fold_constants(op, *left, *right);
  switch (op) {
    case Op::Add:
      if (left) return b + a;
      if (right == 0) return a;
      if (constant_of(Op::Add, a)) {
        return right ? a->args[0] + (a->args[1] + b) : (a->args[0] + b) + a->args[1];
      }
      if (constant_of(Op::Add, b)) return (a + b->args[0]) + b->args[1];
      break;
    case Op::Sub:
      if (a == b) return 0;
      if (right) return a + (0 - b);
      if (constant_of(Op::Add, a)) return (a->args[0] - b) + a->args[1];
      if (constant_of(Op::Add, b)) return (a - b->args[0]) - b->args[1];
      if (a->op == Op::Add && a->args[0] == b) return a->args[1];
      break;
    case Op::Mul:
      if (left) return b * a;
      if (right == 0) return 0;
      if (right == 1) return a;
      if (right && constant_of(Op::Add, a)) return a->args[0] * b + a->args[1] * b;
      if (right && constant_of(Op::Mul, a)) return a->args[0] * (a->args[1] * b);
      break;
    case Op::Div:
    case Op::Mod:
      if (right == 1) return op == Op::Div ? a : 0;
      if (right > 1) return fold_division(op, a, *right);
      break;
    default: break;
  }
  return std::nullopt;
}

std::optional<Expr> fold(Op op, const std::vector<Expr>& args) {
  if (args.empty()) return std::nullopt;
  const auto first = as_constant(args[0]);
  switch (op) {
    case Op::And:
    case Op::Or: {
      const int64_t neutral = op == Op::And ? 1 : 0;
      if (first) return first == neutral ? args[1] : args[0];
      if (is_constant(args[1], neutral)) return args[0];
      return std::nullopt;
    }
    case Op::Not: return first ? std::optional(boolean(*first == 0)) : std::nullopt;
    case Op::Select:
      if (args[1] == args[2]) return args[1];
      return first ? std::optional(args[*first != 0 ? 1 : 2]) : std::nullopt;
    case Op::ToReal:
      if (args[0]->type == Type::Real) return args[0];
      return first ? std::optional(real(static_cast<double>(*first))) : std::nullopt;
    case Op::Neg:
      if (args[0]->type == Type::Int) return 0 - args[0];
      return args[0]->op == Op::Constant ? std::optional(real(-args[0]->real)) : std::nullopt;
    case Op::Pick:
      if (std::equal(args.begin() + 2, args.end(), args.begin() + 1)) return args[1];
      return first ? std::optional(args.at(1 + *first)) : std::nullopt;
    case Op::Popcount:
      if (first) return std::popcount(static_cast<uint64_t>(*first));
      return std::nullopt;
    case Op::Tile:
      if (is_constant(args[2], 0)) return args[0];
      if (first && as_constant(args[1])) return minimum(args[0], args[1]);
      return std::nullopt;
    case Op::Stored:
    case Op::Length: return std::nullopt;
    default: break;
  }
  if (args.size() != 2) return std::nullopt;
  if (args[0]->type == Type::Int) return fold_integers(op, args[0], args[1]);
  if (op == Op::Mul && is_real_one(args[0])) return args[1];
  if ((op == Op::Mul || op == Op::Div) && is_real_one(args[1])) return args[0];
  return std::nullopt;
}

/// Gives two numbers one type.
Type unify(Expr& a, Expr& b) {
  if (a->type != b->type) {
    a = to_real(a);
    b = to_real(b);
  }
  return a->type;
}

/// The type of the result, after converting the arguments that need it.
Type check(Op op, std::vector<Expr>& args) {
  if (op >= Op::Add && op <= Op::Equal) {
    SPTUNE_ASSERT(args.size() == 2 && args[0]->type != Type::Bool && args[1]->type != Type::Bool);
    const Type type = unify(args[0], args[1]);
    return op >= Op::Less ? Type::Bool : type;
  }
  if (op >= Op::Abs && op <= Op::Sigmoid) {
    SPTUNE_ASSERT(args.size() == 1);
    args[0] = to_real(args[0]);
    return Type::Real;
  }
  switch (op) {
    case Op::And:
    case Op::Or:
    case Op::Not:
      SPTUNE_ASSERT(args.size() == (op == Op::Not ? 1U : 2U));
      SPTUNE_ASSERT(args.front()->type == Type::Bool && args.back()->type == Type::Bool);
      return Type::Bool;
    case Op::Select:
      SPTUNE_ASSERT(args.size() == 3 && args[0]->type == Type::Bool);
      return unify(args[1], args[2]);
    case Op::ToReal:
      SPTUNE_ASSERT(args.size() == 1 && args[0]->type != Type::Bool);
      return Type::Real;
    case Op::Neg: return args.at(0)->type;
    case Op::Stored:
    case Op::Aligned: return Type::Bool;
    default: SPTUNE_ASSERT(op >= Op::Length); return Type::Int;
  }
}

}  // namespace

Expr::Expr(int64_t value) : Expr(Node{.integer = value}) {}

Expr::Expr(Node node) {
  node.hash = mix(std::hash<std::string>()(node.name), static_cast<size_t>(node.op));
  node.hash = mix(mix(node.hash, node.integer), std::bit_cast<size_t>(node.real));
  for (const Expr& arg : node.args) node.hash = mix(node.hash, arg->hash);
  node_ = std::make_shared<const Node>(std::move(node));
}

bool Expr::operator==(const Expr& other) const {
  const Node& a = *node_;
  const Node& b = *other;
  return &a == &b || (a.hash == b.hash && a.op == b.op && a.type == b.type &&
                      a.integer == b.integer && a.name == b.name && a.args == b.args &&
                      std::bit_cast<uint64_t>(a.real) == std::bit_cast<uint64_t>(b.real));
}

Expr real(double value) { return Expr(Node{.type = Type::Real, .real = value}); }
Expr boolean(bool value) { return Expr(Node{.type = Type::Bool, .integer = value ? 1 : 0}); }
Expr var(std::string name) { return Expr(Node{.op = Op::Var, .name = std::move(name)}); }
Expr reduced() { return Expr(Node{.op = Op::Reduced, .type = Type::Real}); }

Expr load(Type type, std::string name, std::vector<Expr> indices) {
  for (const Expr& index : indices) SPTUNE_ASSERT(index->type == Type::Int);
  return Expr(Node{Op::Load, type, std::move(name), std::move(indices)});
}

Expr make(Op op, std::vector<Expr> args, std::string name) {
  const Type type = check(op, args);
  if (auto folded = fold(op, args)) return *folded;
  return Expr(Node{op, type, std::move(name), std::move(args)});
}

Expr operator+(const Expr& a, const Expr& b) { return make(Op::Add, {a, b}); }
Expr operator-(const Expr& a, const Expr& b) { return make(Op::Sub, {a, b}); }
Expr operator*(const Expr& a, const Expr& b) { return make(Op::Mul, {a, b}); }
Expr operator/(const Expr& a, const Expr& b) { return make(Op::Div, {a, b}); }
Expr operator%(const Expr& a, const Expr& b) { return make(Op::Mod, {a, b}); }
Expr minimum(const Expr& a, const Expr& b) { return make(Op::Min, {a, b}); }
Expr maximum(const Expr& a, const Expr& b) { return make(Op::Max, {a, b}); }
Expr less(const Expr& a, const Expr& b) { return make(Op::Less, {a, b}); }
Expr less_equal(const Expr& a, const Expr& b) { return make(Op::LessEqual, {a, b}); }
Expr equal(const Expr& a, const Expr& b) { return make(Op::Equal, {a, b}); }
Expr both(const Expr& a, const Expr& b) { return make(Op::And, {a, b}); }
Expr to_real(const Expr& value) { return make(Op::ToReal, {value}); }
Expr ceil_div(const Expr& a, const Expr& b) { return (a + (b - 1)) / b; }

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return make(Op::Select, {condition, if_true, if_false});
}

std::optional<int64_t> as_constant(const Expr& expr) {
  if (expr->op != Op::Constant || expr->type == Type::Real) return std::nullopt;
  return expr->integer;
}

}  // namespace sptune
