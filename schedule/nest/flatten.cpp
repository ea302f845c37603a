#include "schedule/nest/passes.h"

namespace sptune {
namespace {

/// Larger local buffers would risk the stacks of OpenMP's threads.
constexpr int64_t kMaxStackElements = 1024;

using Shapes = std::map<std::string, std::vector<Expr>, std::less<>>;

Block flatten_block(Block block, Shapes& shapes, LoopNest& nest) {
  const auto flatten_access = [&](const Expr& node) {
    if (node->op != Op::Load) return node;
    return load(node->type, node->name, {flat_index(shapes.at(node->name), node->args)});
  };
  Block result;
  for (Stmt& stmt : block) {
    auto* allocate = std::get_if<Allocate>(&stmt);
    if (allocate) shapes[allocate->buffer] = allocate->shape;
    for (Expr* expr : expressions_of(stmt)) *expr = rewrite(*expr, flatten_access);
    for (Block* inner : blocks_of(stmt)) *inner = flatten_block(std::move(*inner), shapes, nest);
    if (allocate) {
      const Expr size = product(allocate->shape);
      if (!allocate->shared && as_constant(size).value_or(INT64_MAX) > kMaxStackElements) {
        nest.parameters[allocate->buffer] = {
            {Source::Kind::ThreadWorkspace}, nest.compute_type, {size}};
        append(result, std::move(allocate->body));
        continue;
      }
      allocate->shape = {size};
    }
    result.push_back(std::move(stmt));
  }
  return result;
}

}  // namespace

void flatten(LoopNest& nest) {
  Shapes shapes;
  for (const auto& [name, parameter] : nest.parameters) shapes[name] = parameter.shape;
  for (Launch& launch : nest.launches) {
    launch.body = flatten_block(std::move(launch.body), shapes, nest);
  }
}

}  // namespace sptune
