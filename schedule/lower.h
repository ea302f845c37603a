// From a workload and a schedule to a LoopNest.
#pragma once

#include <cstdint>

#include "core/target.h"
#include "core/workload/workload.h"
#include "schedule/nest/loop_nest.h"
#include "schedule/schedule.h"

namespace sptune {

enum class NestLevel : uint8_t {
  Loops,  ///< Loops over positions, as the steps left them.
  Flat,   ///< Flat buffers and expanded loops, ready for code generation.
};

/// Throws `Error` if a step does not apply.
LoopNest lower(const Workload& workload, const Schedule& schedule,
               NestLevel level = NestLevel::Flat);

/// The flat nest, ready to run on `target`. Also throws `Error` on steps for another kind of
/// target.
LoopNest lower_for(const Workload& workload, const Schedule& schedule, const Target& target);

}  // namespace sptune
