// `copy_elements` of tensor.h, for callers that have a number of threads of their own.
#pragma once

#include "core/data/tensor.h"

namespace sptune {

void copy_on_threads(const Tensor& from, const Tensor& to, int threads);

}  // namespace sptune
