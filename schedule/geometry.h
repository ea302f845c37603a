// What the tables say about a launch on a GPU: its blocks, its threads and their shared memory.
#pragma once

#include "schedule/table.h"

namespace sptune {

/// Of the launch that runs `stage`, if it or a stage inside it uses the GPU. An axis has as many
/// threads as the longest loop on it; rounded up to a power of two where shuffles need that, and
/// where that keeps a row of threads within one warp. Throws `Error` past the limits of a block,
/// and on a number of blocks that is not known at launch.
std::optional<Geometry> geometry_of(const Tables& tables, const StageTable& stage);

/// A block's copy of what `read` reads in the loops from `depth` inwards.
struct SharedCopy {
  SharedCopy(const StageTable& stage, const Expr& read, size_t depth);

  std::vector<Loop> loops;        ///< Those that `read` depends on, outermost first.
  std::vector<Loop> fetch_order;  ///< The same, in the order of the operand's memory.
  /// The copy has a row for each iteration of its first reducing loop, padded to stagger the banks.
  std::vector<Expr> shape, indices;
};

}  // namespace sptune
