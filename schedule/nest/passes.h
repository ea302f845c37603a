// The passes over a LoopNest, in the order in which they run.
#pragma once

#include <cstdint>

#include "schedule/nest/loop_nest.h"

namespace sptune {

/// The most statements that unrolling may make of one nest.
inline constexpr int64_t kMaxStatements = 20'000;

/// Narrows the bounds of each parallel loop to the share of the task that runs it.
void divide_shares(LoopNest& nest);

/// Gives every access one index. Local buffers that are large, or whose size depends on the graph,
/// move to the thread's workspace.
void flatten(LoopNest& nest);

/// Replaces each loop that is bound to blocks or threads by its one iteration, and tells each
/// shuffle which of those loops enclose it.
void expand_bindings(LoopNest& nest);

/// Expands unrolled loops, and makes a copy of the body for a short last tile, so that unrolled
/// and vector loops get constant extents. Afterwards variables are unique and vector loops start
/// at 0. Throws `Error` past `kMaxStatements`.
void unroll(LoopNest& nest);

/// Keeps one prefetch for each cache line.
void thin_prefetches(LoopNest& nest);

/// Drops the parameters that nothing reads, so that the runtime never packs them.
void prune_parameters(LoopNest& nest);

}  // namespace sptune
