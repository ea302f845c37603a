// Arguments for calls that have no user's data: trials, checks and benchmarks.
#pragma once

#include <cstdint>

#include "core/workload/workload.h"

namespace sptune {

/// Seeded odd multiples of 1/256 between -1 and 1: exact in every real type, and never 0.
Tensor random_tensor(DType dtype, const Shape& shape, uint64_t seed);

/// A `random_tensor` for every input of a call.
Tensors generate_inputs(const Workload& workload, uint64_t seed);

/// Not initialised.
Tensors allocate_outputs(const Workload& workload);

}  // namespace sptune
