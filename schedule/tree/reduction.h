// The statements that start, update and finish a stage's results.
#pragma once

#include "schedule/table.h"

namespace sptune {

/// The statement inside all of the stage's loops.
Block point_statement(const StageTable& stage);

/// `body`, which runs the stage's loops from `depth` inwards, with whatever the reduction needs
/// before and after it at that depth.
Block wrap_in_reduction(const StageTable& stage, size_t depth, Block body);

}  // namespace sptune
