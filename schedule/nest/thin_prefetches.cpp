#include "schedule/nest/passes.h"

namespace sptune {
namespace {

constexpr int64_t kLineBytes = 64;

/// Whether `next` asks for little more than `kept` has already fetched.
bool in_same_line(const Expr& kept, const Expr& next, const LoopNest& nest) {
  if (kept->name != next->name) return false;
  const auto parameter = nest.parameters.find(kept->name);
  const DType dtype =
      parameter == nest.parameters.end() ? nest.compute_type : parameter->second.dtype;
  const int64_t distance = as_constant(next->args[0] - kept->args[0]).value_or(-1);
  return distance >= 0 && distance * byte_size(dtype) < kLineBytes;
}

void thin(Block& block, const LoopNest& nest) {
  std::optional<Expr> kept;
  Block result;
  for (Stmt& stmt : block) {
    for (Block* inner : blocks_of(stmt)) thin(*inner, nest);
    if (const auto* prefetch = std::get_if<Prefetch>(&stmt)) {
      if (kept && in_same_line(*kept, prefetch->target, nest)) continue;
      kept = prefetch->target;
    }
    result.push_back(std::move(stmt));
  }
  block = std::move(result);
}

}  // namespace

void thin_prefetches(LoopNest& nest) {
  for (Launch& launch : nest.launches) thin(launch.body, nest);
}

}  // namespace sptune
