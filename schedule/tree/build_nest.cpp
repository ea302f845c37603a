#include "schedule/tree/build_nest.h"

#include <algorithm>

#include "schedule/geometry.h"
#include "schedule/tree/early_reads.h"
#include "schedule/tree/reduction.h"
#include "schedule/tree/wrap.h"

namespace sptune {
namespace {

Block build_stage(const Tables& tables, StageTable stage);

/// Computes the stages that `host` holds at `depth`, then runs `body`.
Block wrap_in_guests(const Tables& tables, const StageTable& host, size_t depth, Block body) {
  const std::vector<const StageTable*> guests = tables.guests_of(host);
  for (size_t index = guests.size(); index-- > 0;) {
    const StageTable& guest = *guests[index];
    if (host.depth_of(*guest.attachment) != depth) continue;
    Block block = build_stage(tables, guest);
    for (const std::string& loop : guest.attachment->fixed) {
      const Expr& definition = host.definitions.at(loop);
      if (definition != var(loop)) block = block_of(Let{loop, definition, std::move(block)});
    }
    append(block, std::move(body));
    body = block_of(Allocate{guest.name, guest.local_shape, std::move(block)});
  }
  return body;
}

Block build_stage(const Tables& tables, StageTable stage) {
  // A reduction's guard must not skip its start or its finish.
  const Expr guard = stage.accumulation ? stage.accumulation->guard : boolean(true);
  const size_t guard_depth = std::max(tables.depth_of(stage, guard), stage.reduction_depth() + 1);
  const std::vector<EarlyRead> early_reads = take_early_reads(tables, stage);

  const std::string skipped = stage.once ? stage.once->between : "";
  Block body = point_statement(stage);
  for (size_t depth = stage.loops.size() + 1; depth-- > 0;) {
    if (depth < stage.loops.size() && stage.loops[depth].name != skipped) {
      body = wrap_in_loop(stage.loops[depth], std::move(body));
    }
    if (stage.accumulation && depth == guard_depth) {
      body = wrap_in_if(stage.accumulation->guard, std::move(body));
    }
    body = wrap_in_reduction(stage, depth, std::move(body));
    for (size_t index = early_reads.size(); index-- > 0;) {
      if (early_reads[index].depth == depth) body = early_reads[index].wrap(std::move(body));
    }
    body = wrap_in_guests(tables, stage, depth, std::move(body));
    for (const Expr& is_point : stage.guards) {
      if (stage.depth_of(is_point) == depth && !depends_on(is_point, skipped)) {
        body = wrap_in_if(is_point, std::move(body));
      }
    }
  }
  return body;
}

/// Of the threads that end with the same results, the first stores them.
void keep_one_writer(StageTable& stage, const Geometry& geometry) {
  for (int axis = 0; axis < 3; ++axis) {
    const auto parts_them = [&](const Loop& loop) {
      return loop.kind == LoopKind::Threads && loop.axis == axis && !loop.reduces;
    };
    if (geometry.threads[axis] == 1 || std::ranges::any_of(stage.loops, parts_them)) continue;
    for (Sink& sink : stage.sinks) sink.when = both(sink.when, equal(var(kThreadIndex[axis]), 0));
  }
}

}  // namespace

LoopNest build_nest(const Tables& tables) {
  LoopNest nest{compute_type(tables.workload->dtype), tables.layouts, tables.parameters};
  for (StageTable stage : tables.stages) {
    if (stage.attachment) continue;
    Launch launch{.name = stage.name, .share = stage.share, .geometry = geometry_of(tables, stage)};
    if (launch.geometry) keep_one_writer(stage, *launch.geometry);
    launch.body = build_stage(tables, std::move(stage));
    nest.launches.push_back(std::move(launch));
  }
  return nest;
}

}  // namespace sptune
