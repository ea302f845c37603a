// Arguments for calls that have no user's data: trials, checks and benchmarks.
#pragma once

#include <cstdint>

#include "core/workload/workload.h"

namespace sptune {

/// Seeded values in [-1, 1) for every input of a call.
Tensors generate_inputs(const Workload& workload, uint64_t seed);

/// Not initialised.
Tensors allocate_outputs(const Workload& workload);

}  // namespace sptune
