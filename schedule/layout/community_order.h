// An order of visits in which rows that read the same columns are close together.
#pragma once

#include <cstdint>
#include <vector>

#include "core/data/sparse_tensor.h"

namespace sptune {

/// A permutation of the rows. Rows and columns are separate nodes of one graph, so the matrix may
/// be rectangular or directed. Communities are nested, which suits caches of every size at once.
std::vector<uint32_t> community_order(const SparseTensor& matrix);

}  // namespace sptune
