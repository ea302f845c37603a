// The last level of a structure with each run sorted and its duplicates merged, for binary search.
#pragma once

#include <cstdint>
#include <optional>

#include "core/data/sparse_tensor.h"

namespace sptune {

struct SortedLevel {
  Array<int64_t> offsets;
  Array<int32_t> coordinates;
  Array<int64_t> places;     ///< Of each entry here, by its number in the caller's order.
  bool in_place = false;     ///< Whether each entry's place is its number.
  bool reads_misses = true;  ///< Whether the kernel reads a row of zeros after the last place.
};

SortedLevel sort_last_level(const SparseTensor& tensor);

/// The inverse of `SortedLevel::places`: a run of entry numbers for each place, then an empty one.
struct EntriesByPlace {
  Array<int64_t> starts, entries;
};

EntriesByPlace group_by_place(const SortedLevel& level);

/// `width` sums for each place, of contiguous `values` in the caller's order, or else of ones.
/// A row of zeros follows them if the kernel reads it. The result may be `values` itself.
Tensor sum_by_place(const SortedLevel& level, const std::optional<Tensor>& values, int64_t width,
                    DType dtype);

}  // namespace sptune
