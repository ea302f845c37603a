#include "schedule/geometry.h"

#include <algorithm>
#include <bit>

#include "core/error.h"
#include "core/target.h"

namespace sptune {
namespace {

Expr blocks_for(const StageTable& stage, const Loop& loop) {
  if (stage.depth_of(loop.extent()) == 0) return loop.extent();
  if (loop.limit) return *loop.limit;
  throw Error("cannot `bind {} {}`: its length changes with the loops outside it", loop.name,
              kBlockIndex[loop.axis]);
}

/// The stage and all that are computed inside it.
std::vector<const StageTable*> with_guests(const Tables& tables, const StageTable& stage) {
  std::vector<const StageTable*> stages = {&stage};
  for (size_t index = 0; index < stages.size(); ++index) {
    std::ranges::copy(tables.guests_of(*stages[index]), std::back_inserter(stages));
  }
  return stages;
}

}  // namespace

std::optional<Geometry> geometry_of(const Tables& tables, const StageTable& stage) {
  Geometry geometry;
  bool used = std::ranges::any_of(stage.cache_reads, &CacheRead::shared);
  int shuffled = -1;
  for (const StageTable* part : with_guests(tables, stage)) {
    for (const Loop& loop : part->loops) {
      used = used || loop.is_spread();
      if (loop.kind == LoopKind::Blocks) geometry.blocks[loop.axis] = blocks_for(*part, loop);
      if (loop.kind != LoopKind::Threads) continue;
      geometry.threads[loop.axis] = std::max<int>(geometry.threads[loop.axis], *loop.limit);
      if (loop.reduces) shuffled = std::max(shuffled, loop.axis);
    }
  }
  if (!used) return std::nullopt;

  int team = 1;
  for (int axis = 0; axis <= std::max(shuffled, 0); ++axis) {
    int& threads = geometry.threads[axis];
    if (threads < kWarpThreads) threads = static_cast<int>(std::bit_ceil<unsigned>(threads));
    team *= threads;
  }
  if (shuffled >= 0 && team > kWarpThreads) {
    throw Error("partial results along {} lie {} threads apart, but shuffles stay in a warp of {}",
                kThreadIndex[shuffled], team, kWarpThreads);
  }
  if (geometry.block_threads() > kMaxBlockThreads) {
    throw Error("a block would have {} threads, more than {}", geometry.block_threads(),
                kMaxBlockThreads);
  }
  return geometry;
}

SharedCopy::SharedCopy(const StageTable& stage, const Expr& read, size_t depth)
    : loops(loops_behind(stage, read, depth)), fetch_order(loops) {
  std::ranges::stable_sort(fetch_order, {}, [&](const Loop& loop) {
    std::pair<size_t, int64_t> place;
    for (size_t axis = 0; axis < read->args.size(); ++axis) {
      const int64_t stride = stride_along(read->args[axis], loop.name).value_or(1);
      if (stride != 0) place = {axis, -stride};
    }
    return place;
  });

  std::vector<Loop> stored = fetch_order;
  std::ranges::stable_partition(stored, &Loop::reduces);
  shape = {1, 1};
  indices = {0, 0};
  for (const Loop& loop : stored) {
    const size_t axis = &loop == &stored.front() ? 0 : 1;
    shape[axis] = shape[axis] * *loop.limit;
    indices[axis] = indices[axis] * *loop.limit + (var(loop.name) - loop.begin);
  }
  constexpr int kStagger = 4;  // Keeps 16-byte loads aligned.
  if (as_constant(shape[1] % 16) == 0) shape[1] = shape[1] + kStagger;
}

}  // namespace sptune
