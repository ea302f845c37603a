#include "schedule/nest/passes.h"

namespace sptune {
namespace {

/// How many bytes `next` lies past `kept`, or -1 if that is not known.
int64_t bytes_past(const Expr& kept, const Expr& next, int64_t element_bytes) {
  const auto distance = as_constant(next->args[0] - kept->args[0]);
  return kept->name == next->name && distance >= 0 ? *distance * element_bytes : -1;
}

/// The bytes from `access` on that are certain to be in its line, if its buffer starts on one.
int64_t bytes_in_line(const Expr& access, int64_t element_bytes) {
  int64_t elements = kLineBytes / element_bytes;
  while (as_constant(access->args[0] % elements) != 0) elements /= 2;
  return elements * element_bytes;
}

/// Of a rising run of prefetches, keeps one every line's length, and the last if it may lie in a
/// line of its own.
void thin(Block& block, const LoopNest& nest) {
  std::optional<Expr> kept;
  bool last_is_optional = false;
  Block result;
  for (Stmt& stmt : block) {
    for (Block* inner : blocks_of(stmt)) thin(*inner, nest);
    const auto* prefetch = std::get_if<Prefetch>(&stmt);
    if (!prefetch) {
      last_is_optional = false;
      result.push_back(std::move(stmt));
      continue;
    }
    const auto parameter = nest.parameters.find(prefetch->target->name);
    const int64_t element_bytes =
        byte_size(parameter == nest.parameters.end() ? nest.compute_type : parameter->second.dtype);
    const int64_t past = kept ? bytes_past(*kept, prefetch->target, element_bytes) : -1;
    if (past >= 0 && past < bytes_in_line(*kept, element_bytes)) continue;
    if (last_is_optional && past >= 0 && past <= kLineBytes) result.pop_back();
    last_is_optional = past >= 0 && past < kLineBytes;
    if (!last_is_optional) kept = prefetch->target;
    result.push_back(std::move(stmt));
  }
  block = std::move(result);
}

}  // namespace

void thin_prefetches(LoopNest& nest) {
  for (Launch& launch : nest.launches) thin(launch.body, nest);
}

}  // namespace sptune
