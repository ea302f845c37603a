// The arrays of a matrix in a `Layout`.
//
// Groups of rows are cut into windows, the unit of work for threads. With C classes, and in column
// block b, group g of class c in window w has
//
//   member m:  rows[row_starts[w * C + c] + g * class.rows + m]
//   set s:     segment = b * segments + segment_starts[w * C + c] + g * class.sets() + s
//   columns:   b * block_width + columns[k], for k in [offsets[segment], offsets[segment + 1])
//   entries:   slot = slots[segment] + (k - offsets[segment]) * (members in s) + (m's rank in s)
//
// Nothing is padded. Every array is in the order of these loops: b, w, c, g, s, k, m.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/data/sparse_tensor.h"
#include "core/io/disk_cache.h"
#include "schedule/layout/layout.h"

namespace sptune {

/// Packed positions have 32 bits, so larger matrices keep the caller's CSR.
inline constexpr int64_t kMaxPackedEntries = INT32_MAX;
/// `PackedRows::columns` ends in this many zeros, so that a prefetch may look that far ahead.
inline constexpr int64_t kMaxPrefetchDistance = 64;

struct PackedRows {
  int64_t windows = 0;
  int64_t segments = 0;     ///< In one block.
  int64_t block_width = 0;  ///< ceil(columns / blocks)
  int64_t most_slots = 0;   ///< Of any one group, over all blocks.

  Array<int64_t> work;             ///< [windows + 1]: rising cost of the windows before each.
  Array<uint32_t> row_starts;      ///< [windows * C + 1]
  Array<uint32_t> segment_starts;  ///< [windows * C + 1]
  Array<uint32_t> rows;            ///< The caller's row. A hub is listed once for each piece.
  Array<uint32_t> offsets;         ///< [blocks * segments + 1]
  Array<uint32_t> slots;           ///< Like `offsets`. Empty without groups: a slot is then `k`.
  Array<uint32_t> columns;
  /// For each slot, the entry's position in the matrix. Without groups, entries keep their order
  /// within a segment.
  Array<uint32_t> positions;

  // Pieces are numbered in the order visited, and those of one hub follow each other.
  Array<uint32_t> piece_starts;  ///< [windows + 1]: the number of each window's first piece.
  Array<uint32_t> hub_rows;
  Array<uint32_t> hub_pieces;  ///< [hubs + 1]

  /// What packing this takes from nothing, though parts of it may have been reused.
  double seconds = 0;
};

/// Packs the first two levels of one structure, keeping the row orders and groups that it finds
/// for later layouts, and in `cache` for later processes.
class RowPacker {
 public:
  explicit RowPacker(SparseTensor matrix, DiskCache cache = {});
  RowPacker(RowPacker&&) noexcept;
  RowPacker& operator=(RowPacker&&) noexcept;
  ~RowPacker();

  /// Deterministic. `Layout::narrow` and `Layout::factored` play no part.
  PackedRows pack(const Layout& layout);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// value(i, j) = rows[i] * columns[j]
struct Scales {
  std::vector<double> rows, columns;
};

/// Scales that give every value of a matrix to within the rounding of its type, if there are any.
/// `values` has one element for each position.
std::optional<Scales> factor_values(const SparseTensor& matrix, const Tensor& values);

}  // namespace sptune
