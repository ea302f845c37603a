#include "schedule/templates/gpu/tile_planner.h"

#include <algorithm>
#include <ranges>

#include "core/error.h"
#include "schedule/templates/gpu/team_planner.h"

namespace sptune {
namespace {

/// Shorter axes leave most threads of a tile idle.
constexpr int64_t kLeastExtent = 8;

enum Order : int8_t {
  kSplitReorderFuse,  ///< The axes are tiled, and their tiles fused into one loop over blocks.
  kFuseThenSplit,     ///< Axes that the same operands follow become one before they are tiled.
  kSplitThenFuse,     ///< The threads of the two axes are fused as well.
};

enum Cache : int8_t { kNoCache, kShared, kLocal };

}  // namespace

bool TilePlanner::plan() {
  const auto is_constant = [](const Loop& loop) { return as_constant(loop.extent()) > 0; };
  if (!table().accumulation || !table().accumulation->merge || table().reduction_depth() == 0 ||
      table().reduction_depth() == table().loops.size() || shape_.walks_structure() ||
      !std::ranges::all_of(table().loops, is_constant) ||
      !draft_.tables().guests_of(table()).empty()) {
    return false;
  }
  std::string across = table().loops[table().reduction_depth() - 1].name;
  const std::vector<StageShape::Side> sides = shape_.sides(across);
  if (sides.empty() || !sides[0].saves_loads ||
      std::min(shape_.loop(across).limit, shape_.loop(sides[0].loop).limit) < kLeastExtent) {
    return false;
  }
  double results = 1;
  for (const Loop& loop : table().loops) results *= loop.reduces ? 1 : shape_.trips.at(loop.name);
  const int elements = results >= 64 * 64 * target_.gpu->multiprocessors ? 4 : 2;

  const bool vectorizes = !searches_along(table(), across);
  const int order = choose("order", {kSplitReorderFuse, kFuseThenSplit, kSplitThenFuse},
                           kSplitReorderFuse, false);
  if (order == kFuseThenSplit) across = fuse_alike(across);
  const Tiled y = tile(sides[0].loop, "y", elements);
  const Tiled x = tile(across, "x", elements);
  const bool nested = table().reduction_depth() + 1 < table().loops.size();
  const std::string first = table().loops[table().reduction_depth()].name;
  const std::string step =
      split(first, {choose("depth", {2, 4, 8, 16, 32}, nested ? 4 : 16)}, "step", "in").first;

  const Loops inner = {y.virtual_thread, y.thread,  x.virtual_thread,
                       x.thread,         y.element, x.element};
  Loops blocks;
  Loops reducing;
  for (const Loop& loop : table().loops) {
    if (std::ranges::count(inner, loop.name) == 0)
      (loop.reduces ? reducing : blocks).push_back(loop.name);
  }
  Loops all = blocks;
  all.insert(all.end(), reducing.begin(), reducing.end());
  all.insert(all.end(), inner.begin(), inner.end());
  add("reorder", all);
  for (const std::string& loop : std::span(blocks).subspan(1)) blocks[0] = fuse(blocks[0], loop);
  add("bind", {blocks[0], kBlockIndex[0]});
  add("unroll", {y.element});
  add(vectorizes ? "vectorize" : "unroll", {x.element});
  add("bind", {x.virtual_thread, "vthread.x"});
  add("bind", {y.virtual_thread, "vthread.y"});

  const bool one_axis = order == kSplitThenFuse && is_constant(shape_.loop(x.thread)) &&
                        table().index_of(y.thread) + 1 == table().index_of(x.thread);
  if (one_axis) {
    add("bind", {fuse(y.thread, x.thread), kThreadIndex[0]});
  } else {
    add("bind", {x.thread, kThreadIndex[0]});
    add("bind", {y.thread, kThreadIndex[1]});
  }
  add("cache_write", {blocks[0]});
  choose_caches(step, reducing.back(), y, x, !one_axis);
  unroll_reduction(reducing);
  return true;
}

/// Fuses `loop` with those just outside it that the same reads depend on.
std::string TilePlanner::fuse_alike(std::string loop) {
  while (table().index_of(loop) > 0) {
    const std::string above = table().loops[table().index_of(loop) - 1].name;
    const auto alike = [&](const Expr& read) {
      return depends_on(read, above) == depends_on(read, loop);
    };
    if (!std::ranges::all_of(shape_.reads(), alike)) break;
    loop = fuse(above, loop);
  }
  return loop;
}

/// A thread's elements divide the axis, so that only whole threads fall off its end.
TilePlanner::Tiled TilePlanner::tile(const std::string& loop, const std::string& axis,
                                     int usual_elements) {
  const int widest =
      widest_vector(*shape_.loop(loop).limit, compute_type(draft_.tables().workload->dtype));
  const int elements = choose("elements_" + axis, {1, std::min(2, widest), widest},
                              std::min(usual_elements, widest));
  const int threads =
      choose("threads_" + axis, axis == "x" ? std::vector{8, 16, 32} : std::vector{4, 8, 16}, 16);
  const int virtual_threads = choose("virtual_" + axis, {1, 2}, 1);
  const auto [runs, element] = split(loop, {elements}, "runs", "element");
  const auto [block, within] = split(runs, {virtual_threads * threads}, "block", "in");
  const auto [virtual_thread, thread] = split(within, {threads}, "virtual", "thread");
  return {block, virtual_thread, thread, element};
}

/// Caches each operand that one of the two axes does not move, if it may be and there is room.
void TilePlanner::choose_caches(const std::string& step, const std::string& innermost,
                                const Tiled& y, const Tiled& x, bool may_share) {
  const int cache =
      may_share ? choose("cache", {kNoCache, kShared, kLocal}, kShared, false) : kLocal;
  if (cache == kNoCache) return;
  for (const Expr& read : shape_.reads()) {
    if (may_share && depends_on(read, x.thread) && depends_on(read, y.thread)) continue;
    Step copy{name_, "cache_read", {read->name, cache == kShared ? step : innermost}};
    if (cache == kShared) copy.arguments.emplace_back("shared");
    try {
      Draft cached = draft_;
      cached.add(copy);
      verify_on_gpu(cached.tables(), cached.tables().stage(name_));
    } catch (const Error&) {
      continue;
    }
    draft_.add(copy);
  }
}

/// Unrolls from the innermost loop outwards, up to a number of copies of the body.
void TilePlanner::unroll_reduction(const Loops& reducing) {
  int64_t copies = choose("unroll", {1, 4, 16, 32}, 16);
  for (const std::string& loop : reducing | std::views::drop(1) | std::views::reverse) {
    const int64_t length = *shape_.loop(loop).limit;
    if (length > copies) return;
    add("unroll", {loop});
    copies /= length;
  }
}

}  // namespace sptune
