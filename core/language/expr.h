// Immutable expressions, shared by `Program` and `LoopNest`. The factories check types and fold
// constants, so a substitution simplifies as it goes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace sptune {

/// Integers have 64 bits; reals have the workload's compute type.
enum class Type : uint8_t { Bool, Int, Real };

enum class Op : uint8_t {
  Constant,
  Var,   ///< A variable or a dimension, by `name`.
  Load,  ///< `name[args...]`
  Add,
  Sub,
  Mul,
  Div,  ///< On integers, of a number that is not negative by a positive one; `Mod` likewise.
  Mod,
  Min,  ///< On reals, `Min` and `Max` propagate NaN.
  Max,
  Less,
  LessEqual,
  Equal,
  And,  ///< `And`, `Or` and `Select` evaluate only the arguments that they need.
  Or,
  Not,
  Select,
  ToReal,
  Neg,
  Abs,
  Sqrt,
  Exp,
  Log,
  Tanh,
  Sigmoid,

  // In a Program only.
  Reduced,  ///< The finished value of the stage's reduction.
  Stored,   ///< Whether structure `name` has an entry at the coordinates `args`.
  Length,   ///< How many entries structure `name` has under the coordinates `args`.

  // In a LoopNest only.
  Pick,      ///< `args[1 + args[0]]`, where unrolling makes `args[0]` constant.
  Popcount,  ///< Of a value that unrolling makes constant.
  Tile,      ///< min(factor, remaining), given with the size of the last tile if that is short.
  Search,    ///< The first `name` in [args[0], args[1]) where `args[2]` holds, else `args[1]`.
  Aligned,   ///< Whether buffer `name` starts on a cache line.
};

struct Node;

class Expr {
 public:
  Expr() : Expr(0) {}
  Expr(int value) : Expr(int64_t{value}) {}  // NOLINT(google-explicit-constructor)
  Expr(int64_t value);                       // NOLINT(google-explicit-constructor)
  Expr(double) = delete;
  explicit Expr(Node node);

  const Node* operator->() const { return node_.get(); }
  const Node& operator*() const { return *node_; }
  /// Equality of structure. For the comparison as an expression, see `equal`.
  bool operator==(const Expr& other) const;

 private:
  std::shared_ptr<const Node> node_;
};

struct Node {
  Op op = Op::Constant;
  Type type = Type::Int;
  std::string name;
  std::vector<Expr> args;
  int64_t integer = 0;  ///< The value of an `Int` or `Bool` constant.
  double real = 0;
  size_t hash = 0;
};

struct ExprHash {
  size_t operator()(const Expr& expr) const { return expr->hash; }
};

Expr real(double value);
Expr boolean(bool value);
Expr var(std::string name);
Expr load(Type type, std::string name, std::vector<Expr> indices);
Expr reduced();
/// Any operation but the four above. An integer beside a real is converted.
Expr make(Op op, std::vector<Expr> args, std::string name = {});

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);
Expr minimum(const Expr& a, const Expr& b);
Expr maximum(const Expr& a, const Expr& b);
Expr less(const Expr& a, const Expr& b);
Expr less_equal(const Expr& a, const Expr& b);
Expr equal(const Expr& a, const Expr& b);
Expr both(const Expr& a, const Expr& b);
Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);
Expr to_real(const Expr& value);
Expr ceil_div(const Expr& a, const Expr& b);

/// The value of an `Int` or `Bool` constant.
std::optional<int64_t> as_constant(const Expr& expr);

using Names = std::set<std::string, std::less<>>;
using Bindings = std::map<std::string, Expr, std::less<>>;

/// Calls `visitor` on every node, arguments first.
void visit(const Expr& expr, const std::function<void(const Expr&)>& visitor);
/// Calls `visitor` on the nodes that are evaluated whenever `expr` is, arguments first.
void visit_certain(const Expr& expr, const std::function<void(const Expr&)>& visitor);
/// Replaces every node by what `rule` makes of it, arguments first.
Expr rewrite(const Expr& expr, const std::function<Expr(const Expr&)>& rule);
/// Replaces variables, all at once.
Expr substitute(const Expr& expr, const Bindings& bindings);
Names free_variables(const Expr& expr);
bool depends_on(const Expr& expr, std::string_view variable);
/// The constant by which an integer `expr` grows when `variable` grows by one, if there is one.
std::optional<int64_t> stride_along(const Expr& expr, std::string_view variable);
/// How far `expr` lies past its value at `variable` = 0, for each value below `count`, if that is
/// constant and within [0, `window`).
std::optional<std::vector<int>> offsets_along(const Expr& expr, const std::string& variable,
                                              int count, int window);

/// In the operator language's notation.
std::string to_string(const Expr& expr);
std::string to_string(const std::vector<Expr>& list);

}  // namespace sptune
