// Traversals of expressions.
#include <algorithm>

#include "core/language/expr.h"

namespace sptune {

void visit(const Expr& expr, const std::function<void(const Expr&)>& visitor) {
  for (const Expr& arg : expr->args) visit(arg, visitor);
  visitor(expr);
}

void visit_certain(const Expr& expr, const std::function<void(const Expr&)>& visitor) {
  const Op op = expr->op;
  const bool lazy = op == Op::Select || op == Op::And || op == Op::Or || op == Op::Search;
  for (size_t arg = 0; arg < (lazy ? 1 : expr->args.size()); ++arg) {
    visit_certain(expr->args[arg], visitor);
  }
  visitor(expr);
}

Expr rewrite(const Expr& expr, const std::function<Expr(const Expr&)>& rule) {
  std::vector<Expr> args;
  args.reserve(expr->args.size());
  for (const Expr& arg : expr->args) args.push_back(rewrite(arg, rule));
  if (args == expr->args) return rule(expr);
  if (expr->op == Op::Load) return rule(load(expr->type, expr->name, std::move(args)));
  const Expr rebuilt = make(expr->op, args, expr->name);
  // What folds to one of its arguments has been through the rule already.
  return std::ranges::find(args, rebuilt) != args.end() ? rebuilt : rule(rebuilt);
}

Expr substitute(const Expr& expr, const Bindings& bindings) {
  return rewrite(expr, [&](const Expr& node) {
    if (node->op != Op::Var) return node;
    const auto found = bindings.find(node->name);
    return found == bindings.end() ? node : found->second;
  });
}

Names free_variables(const Expr& expr) {
  Names names;
  visit(expr, [&](const Expr& node) {
    if (node->op == Op::Var) names.insert(node->name);
    if (node->op == Op::Search) names.erase(node->name);
  });
  return names;
}

bool depends_on(const Expr& expr, std::string_view variable) {
  if (expr->op == Op::Var) return expr->name == variable;
  return std::ranges::any_of(expr->args,
                             [&](const Expr& arg) { return depends_on(arg, variable); });
}

std::optional<int64_t> stride_along(const Expr& expr, std::string_view variable) {
  if (!depends_on(expr, variable)) return 0;
  if (expr->op == Op::Var) return 1;
  if (expr->op != Op::Add && expr->op != Op::Sub && expr->op != Op::Mul) return std::nullopt;
  const auto left = stride_along(expr->args[0], variable);
  const auto right =
      expr->op == Op::Mul ? as_constant(expr->args[1]) : stride_along(expr->args[1], variable);
  if (!left || !right) return std::nullopt;
  return as_constant(make(expr->op, {*left, *right}));
}

std::optional<std::vector<int>> offsets_along(const Expr& expr, const std::string& variable,
                                              int count, int window) {
  const Expr first = substitute(expr, {{variable, 0}});
  std::vector<int> offsets = {0};
  for (int value = 1; value < count; ++value) {
    const int64_t offset = as_constant(substitute(expr, {{variable, value}}) - first).value_or(-1);
    if (offset < 0 || offset >= window) return std::nullopt;
    offsets.push_back(static_cast<int>(offset));
  }
  return offsets;
}

}  // namespace sptune
