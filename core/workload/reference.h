// A plain interpreter of `Program`, in double precision: what every kernel is compared with.
#pragma once

#include <span>
#include <vector>

#include "core/workload/workload.h"

namespace sptune {

/// Every output, as f64.
Tensors interpret(const Workload& workload, const Tensors& inputs);

/// Some elements of one output, numbered as stored. Computes only what they depend on.
std::vector<double> interpret_elements(const Workload& workload, const Tensors& inputs,
                                       std::string_view output, std::span<const int64_t> elements);

}  // namespace sptune
