// From a workload and a schedule to a LoopNest.
#pragma once

#include <cstdint>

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

}  // namespace sptune
