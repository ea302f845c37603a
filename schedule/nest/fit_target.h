// The last pass, and the only one that knows where the kernel will run.
#pragma once

#include "core/target.h"
#include "core/workload/workload.h"
#include "schedule/nest/loop_nest.h"

namespace sptune {

/// Throws `Error` if the flat nest asks for what the target does not have. For a GPU, every launch
/// gets a geometry, and the work that the host would do at each call becomes a launch too.
void fit_target(LoopNest& nest, const Workload& workload, const Target& target);

}  // namespace sptune
