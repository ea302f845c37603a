// Reads that are made before the point that needs them: cached copies, prefetches and searches.
#pragma once

#include <functional>

#include "schedule/table.h"

namespace sptune {

/// Work at the top of a loop's body, and the names that it brings into scope for the rest.
struct EarlyRead {
  size_t depth = 0;
  std::function<Block(Block)> wrap;
};

/// Outermost first. Rewrites the stage's body to use what they provide.
std::vector<EarlyRead> take_early_reads(const Tables& tables, StageTable& stage);

}  // namespace sptune
