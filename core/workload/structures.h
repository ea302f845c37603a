// Reshapes the caller's structures into those that a program declares, and derives its views.
#pragma once

#include <span>
#include <utility>

#include "core/workload/workload.h"

namespace sptune {

/// `given` without the coordinates of the levels that `axes` calls ragged, whose extents become
/// their longest runs.
SparseTensor with_level_kinds(SparseTensor given, std::span<const Axis> axes);

/// A [relation, row, column] tensor as a matrix and the relation of each entry.
std::pair<SparseTensor, Array<int32_t>> split_relations(const SparseTensor& tensor);
/// The inverse of `split_relations`.
SparseTensor join_relations(const SparseTensor& matrix, const Array<int32_t>& types,
                            int64_t relations);

/// Each run of the last level rising and without repeats; without values.
SparseTensor distinct_entries(SparseTensor tensor);

/// The tiles that hold an entry of `matrix`, rising in each row.
SparseTensor touched_tiles(const SparseTensor& matrix, int64_t height, int64_t width);

/// Needs the workload's dimensions, structures and indices. Each run keeps the caller's order.
SparseTensor derive_view(const Workload& workload, const View& view);

/// For each entry in the caller's order, its position; empty where the two agree.
std::vector<int64_t> entry_positions(const SparseTensor& tensor);

}  // namespace sptune
