// A sparse or ragged tensor as a stack of levels. CSR has two, a three-way tensor three.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/data/array.h"
#include "core/data/tensor.h"

namespace sptune {

/// The largest extent of an axis: coordinates are stored in 32 bits.
inline constexpr int64_t kMaxExtent = INT32_MAX;

struct Level {
  int64_t extent = 0;  ///< Coordinates lie in [0, extent).
  /// Position `p` of the level above owns positions [offsets[p], offsets[p + 1]) of this one.
  Array<int64_t> offsets;
  /// The coordinate at each position; empty in a ragged level, whose runs count up from 0. In the
  /// last level they may repeat and come in any order; in the others each run is strictly rising.
  Array<int32_t> coordinates;
};

struct SparseTensor {
  /// Level 0 is dense: it has an extent only, and its positions are its coordinates.
  std::vector<Level> levels;
  /// For each position of the last level, the entry's number in the caller's order (in a view, its
  /// position in the base). Empty where the two agree.
  Array<int64_t> origin;
  /// One row for each entry, in the caller's order. Without it, every entry is 1.
  std::optional<Tensor> values;

  int rank() const { return static_cast<int>(levels.size()); }
  int64_t positions(int level) const {
    return level == 0 ? levels[0].extent : levels[level].offsets.back();
  }
  int64_t rows() const { return levels[0].extent; }
  int64_t columns() const { return levels[1].extent; }
  int64_t entries() const { return positions(rank() - 1); }
};

/// A CSR matrix over the caller's arrays. Throws `Error` unless the offsets rise from 0 to the
/// number of coordinates and every coordinate lies in [0, columns).
SparseTensor from_csr(int64_t columns, Array<int64_t> offsets, Array<int32_t> coordinates,
                      std::optional<Tensor> values = {});

/// Entries in any order, as one array of coordinates for each axis, checked against `shape`.
/// Duplicates stay separate, and entries under one parent keep their order.
SparseTensor from_coordinates(const Shape& shape, std::span<const Array<int32_t>> coordinates,
                              std::optional<Tensor> values = {});

/// The inverse of `from_coordinates`: one array for each axis, in the caller's order.
std::vector<Array<int32_t>> to_coordinates(const SparseTensor& tensor);

/// The extent of each level.
Shape shape_of(const SparseTensor& tensor);

/// For each position of `level`, the position above that owns it.
std::vector<int64_t> parent_positions(const Level& level);

/// The first two levels exchanged, as a view: `origin` holds positions in level 1 of `tensor`.
SparseTensor transposed_view(const SparseTensor& tensor);

/// The most positions that any one parent has in `level`.
int64_t longest_run(const Level& level);

}  // namespace sptune
