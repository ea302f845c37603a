// Builds the tree of loops from the tables. Tails, guards and attached stages are placed here and
// nowhere else.
#pragma once

#include "schedule/table.h"

namespace sptune {

/// One launch for each stage that is not computed inside another.
LoopNest build_nest(const Tables& tables);

}  // namespace sptune
