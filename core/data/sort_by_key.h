// The counting sort that turns entries into rows, and rows into columns.
#pragma once

#include <cstdint>

#include "core/data/fresh_array.h"
#include "core/data/sparse_tensor.h"

namespace sptune {

struct SortedByKey {
  Array<int64_t> offsets;       ///< Where each key's run starts, and where the last one ends.
  FreshArray<int64_t> numbers;  ///< Of the entry at each place.
  FreshArray<int32_t> items;
};

/// Stable, and linear in time. Entry k has `keys[k]`, which lies in [0, extent), and `items[k]`.
/// Its number is `numbers[k]`, below 2^40, or without those k.
SortedByKey sort_by_key(const Array<int32_t>& keys, int64_t extent, const Array<int32_t>& items,
                        const Array<int64_t>& numbers = {});

/// For each position of a level with these offsets, what its parent has in `of_parents`, or without
/// those the parent's own position.
Array<int32_t> spread_over_runs(const Array<int64_t>& offsets,
                                const Array<int32_t>& of_parents = {});

/// The matrix of `rows` with rows and columns exchanged. `numbers` gives its `origin`, as above.
SparseTensor exchange_axes(const Level& rows, const Array<int64_t>& numbers = {});

}  // namespace sptune
