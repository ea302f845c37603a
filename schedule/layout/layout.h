// How the rows of a sparse matrix are repacked. The layout steps fill in a `Layout`.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace sptune {

enum class RowOrder : uint8_t { Natural, Community };

struct Layout {
  RowOrder order = RowOrder::Natural;
  /// Rows are ordered and grouped within this many ranges of equal work, which follow each other.
  int ranges = 1;
  /// If not 0, groups are sorted by length within each run of this many rows of that order.
  int64_t degree_window = 0;
  /// The most rows (1, 2 or 4) that are visited together, loading a shared column once.
  int group_rows = 1;
  /// Two rows, or two pairs, join only if that saves this percentage of their column loads.
  int group_saving = 0;
  /// Single rows of 1 to this many entries get a class of their own, with a constant length.
  int buckets = 0;
  /// If not 0, longer rows are cut into pieces of at most this many entries.
  int64_t hub_entries = 0;
  /// The columns are cut into this many equal ranges, visited in turn. Excludes `buckets`.
  int column_blocks = 1;
  /// If not 0, every window but the last has this many groups: the work of one GPU block.
  int window_groups = 0;
  /// Columns are stored in 16 bits, relative to their block.
  bool narrow = false;
  /// Fixed values are stored as a scale for each row and one for each column.
  bool factored = false;

  auto operator<=>(const Layout&) const = default;
};

/// Groups of one shape, which share a copy of the loop body.
struct RowClass {
  int rows = 1;
  int length = 0;      ///< Entries in each row, or 0 if they vary.
  bool piece = false;  ///< A part of a hub row, whose results are partial.

  /// Set `s` of a group lists the columns held by just the rows whose bits are in `s + 1`.
  int sets() const { return (1 << rows) - 1; }
};

/// In the order visited: groups of 4, of 2, buckets by rising length, other single rows, pieces.
std::vector<RowClass> row_classes(const Layout& layout);

}  // namespace sptune
