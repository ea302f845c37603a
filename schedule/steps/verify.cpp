#include <algorithm>

#include "core/error.h"
#include "schedule/steps/steps.h"

namespace sptune {
namespace {

/// The most elements that a stage's accumulators may have.
constexpr int64_t kMaxAccumulators = 1 << 20;

void verify_vector_loop(const Tables& tables, const StageTable& stage) {
  const auto loop = std::ranges::find(stage.loops, LoopKind::Vector, &Loop::kind);
  if (loop == stage.loops.end()) return;
  const auto refuse = [&](std::string_view reason) {
    throw Error("cannot `vectorize {}`: {}", loop->name, reason);
  };
  if (loop + 1 != stage.loops.end()) refuse("it is not the innermost loop");
  if (loop->reduces && !loop->factored) refuse("it reduces; rfactor it too");
  if (searches_along(stage, loop->name)) refuse("each lane would need a search of its own");
  const auto inside = [&](const StageTable* guest) {
    return stage.depth_of(*guest->attachment) == stage.loops.size();
  };
  if (stage.cache_write == loop->name || std::ranges::any_of(tables.guests_of(stage), inside) ||
      std::ranges::count(stage.cache_reads, loop->name, &CacheRead::loop) > 0 ||
      std::ranges::count(stage.prefetches, loop->name, &PrefetchAhead::loop) > 0) {
    refuse("a cache, a prefetch or another stage is placed inside it");
  }
}

void verify_accumulators(const Tables& tables, const StageTable& stage) {
  const auto depth = stage.accumulator_depth();
  int64_t elements = 1;
  for (size_t index = 0; index < stage.loops.size(); ++index) {
    const Loop& loop = stage.loops[index];
    const bool inside = depth && index >= *depth;
    if (loop.factored && !inside) {
      throw Error("cannot `rfactor {}`: it needs a cache_write outside it", loop.name);
    }
    if (!inside || loop.is_spread() || (loop.reduces && !loop.factored)) continue;
    if (!loop.limit) {
      throw Error("cannot `cache_write {}`: the length of {} inside it depends on the graph",
                  *stage.cache_write, loop.name);
    }
    elements *= std::min(*loop.limit, kMaxAccumulators + 1);
    if (elements > kMaxAccumulators) {
      throw Error("{} would need more than {} accumulators", stage.name, kMaxAccumulators);
    }
  }
  const auto target = tables.parameters.find(stage.sinks[0].target->name);
  if (depth.value_or(SIZE_MAX) > stage.reduction_depth() && target != tables.parameters.end() &&
      target->second.dtype != compute_type(target->second.dtype)) {
    throw Error("partial results would be rounded to {}; cache_write outside {}",
                to_string(target->second.dtype), stage.loops[stage.reduction_depth()].name);
  }
}

void verify_reduced_once(const Tables& tables, const StageTable& stage) {
  if (!stage.once) return;
  const auto& [between, within] = *stage.once;
  const auto refuse = [&](std::string_view reason) {
    throw Error("cannot `reduce_once {} {}`: {}", stage.once->between, stage.once->within, reason);
  };
  if (stage.index_of(between) < stage.index_of(within)) refuse("the first is outside the second");
  if (stage.accumulator_depth().value_or(SIZE_MAX) > stage.index_of(within)) {
    refuse("it needs a cache_write outside both");
  }
  if (std::ranges::any_of(stage.loops, &Loop::factored)) refuse("another loop is factored");
  if (changes_terms(tables, stage, between)) refuse("the terms change with the first");
  const size_t depth = stage.depth_inside(within);
  for (const Expr& guard : stage.guards) {
    if (depends_on(guard, between) &&
        std::ranges::any_of(loops_behind(stage, guard, depth), &Loop::reduces)) {
      refuse("inside the second, each iteration of the first has terms of its own");
    }
  }
  for (const PrefetchAhead& ahead : stage.prefetches) {
    if (ahead.buffer == stage.name && stage.depth_inside(ahead.loop) > stage.index_of(between)) {
      refuse("the results are prefetched inside the first");
    }
  }
}

/// What starts or finishes the reduction runs outside it, and must find its inputs there.
void verify_hosted(const Tables& tables, const StageTable& host) {
  const size_t outside =
      std::min(host.reduction_depth(), host.accumulator_depth().value_or(SIZE_MAX));
  const Expr at_the_ends = host.sinks[0].value + host.sinks[0].start;
  for (const StageTable* guest : tables.guests_of(host)) {
    if (host.depth_of(*guest->attachment) > outside &&
        !reads_of(at_the_ends, guest->name).empty()) {
      throw Error("cannot `{0}: compute_at {1}`: {1} needs {0} outside loop {2}", guest->name,
                  host.name, host.loops[outside].name);
    }
  }
}

}  // namespace

bool searches_along(const StageTable& stage, const std::string& loop) {
  bool found = false;
  const auto note = [&](const Expr& node) {
    found = found || (node->op == Op::Search && depends_on(node, loop));
  };
  visit(stage.body(), note);
  if (stage.accumulation) visit(stage.accumulation->guard, note);
  for (const Sink& sink : stage.sinks) {
    visit(sink.value, note);
    visit(sink.start, note);
  }
  return found;
}

void verify(const Tables& tables) {
  for (const StageTable& stage : tables.stages) {
    try {
      verify_vector_loop(tables, stage);
      verify_on_gpu(tables, stage);
      if (!stage.accumulation) continue;
      verify_accumulators(tables, stage);
      verify_reduced_once(tables, stage);
      verify_hosted(tables, stage);
    } catch (const Error& refusal) {
      throw Error("{}; the loops of {} are {}", refusal.what(), stage.name,
                  list_of(stage.loops, &Loop::name));
    }
  }
}

}  // namespace sptune
