// The matrices on which backward passes and layers run, made from the caller's. Each keeps the
// caller's edge numbers, so edge data serves all of them as it is.
#pragma once

#include "core/data/sparse_tensor.h"

namespace sptune {

/// Each throws `Error` unless `matrix` has two levels.
SparseTensor transposed(const SparseTensor& matrix);

/// Each value over the length of its row, in f64: a sum over this is a mean over `matrix`.
SparseTensor averaged(const SparseTensor& matrix);

/// For each entry, how many of its row come before it.
std::vector<int32_t> ranks_in_rows(const SparseTensor& matrix);

}  // namespace sptune
