// What the templates, the networks and the log know about a structure.
#pragma once

#include <cstdint>
#include <string>

#include "core/data/sparse_tensor.h"

namespace sptune {

/// Of the first two levels. All zero for a dense operator.
struct GraphStats {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t entries = 0;
  int64_t empty_rows = 0;
  int64_t max_degree = 0;
  double mean_degree = 0;
  double degree_spread = 0;  ///< Standard deviation over mean.
};

GraphStats graph_stats(const SparseTensor& tensor);

/// Hex digest of the shape and the multiset of coordinates: the same in any edge order.
std::string structure_hash(const SparseTensor& tensor);

}  // namespace sptune
