#include "schedule/layout/packed_rows.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <utility>

#include "core/error.h"
#include "schedule/layout/community_order.h"
#include "schedule/layout/grouping_file.h"
#include "schedule/layout/row_groups.h"
#include "schedule/layout/windows.h"

namespace sptune {
namespace {

/// Smaller matrices are packed on one thread.
constexpr int64_t kParallelEntries = 1 << 16;

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Fills in the tables that list rows, and that say where each window's classes start.
void list_rows(const Windows& windows, std::span<const RowClass> classes, PackedRows& packed) {
  std::vector<uint32_t> rows, row_starts, segment_starts, piece_starts, hub_rows, hub_pieces;
  uint32_t pieces = 0;
  for (int64_t w = 0; w < packed.windows; ++w) {
    piece_starts.push_back(pieces);
    uint32_t v = windows.starts[w];
    for (uint32_t c = 0; c < classes.size(); ++c) {
      row_starts.push_back(rows.size());
      segment_starts.push_back(packed.segments);
      for (; v < windows.starts[w + 1] && windows.visits[v].row_class == c; ++v) {
        const Visit& visit = windows.visits[v];
        rows.insert(rows.end(), visit.rows.begin(), visit.rows.begin() + classes[c].rows);
        packed.segments += classes[c].sets();
        packed.most_slots = std::max<int64_t>(packed.most_slots, visit.entries);
        if (!classes[c].piece) continue;
        if (visit.skipped == 0) {
          hub_rows.push_back(visit.rows[0]);
          hub_pieces.push_back(pieces);
        }
        ++pieces;
      }
    }
  }
  if (packed.segments > UINT32_MAX) {
    throw Error("this layout needs {} segments, and at most {} fit; use smaller groups",
                packed.segments, UINT32_MAX);
  }
  const auto finish = [](std::vector<uint32_t>& table, uint32_t end) {
    table.push_back(end);
    return Array(std::move(table));
  };
  packed.row_starts = finish(row_starts, rows.size());
  packed.segment_starts = finish(segment_starts, packed.segments);
  packed.piece_starts = finish(piece_starts, pieces);
  packed.hub_pieces = finish(hub_pieces, pieces);
  packed.rows = std::move(rows);
  packed.hub_rows = std::move(hub_rows);
}

/// One load of a column, and the entries that it serves.
struct Load {
  uint32_t column = 0;
  uint32_t members = 0;                    ///< A bit for each.
  std::array<uint32_t, 4> positions = {};  ///< By rank among the members.
};

/// Lists the loads of one visit after another, reusing its memory.
class LoadLister {
 public:
  explicit LoadLister(const Level& level) : level_(level) {}

  std::span<const Load> list(const Visit& visit, int rows) {
    loads_.clear();
    if (rows == 4) merge_rows<4>(visit);
    if (rows == 2) merge_rows<2>(visit);
    if (rows == 1) {
      const uint32_t first = level_.offsets[visit.rows[0]] + visit.skipped;
      for (uint32_t k = first; k < first + visit.entries; ++k) {
        loads_.push_back({static_cast<uint32_t>(level_.coordinates[k]), 1, {k}});
      }
    }
    return loads_;
  }

 private:
  /// By rising column. Each step takes at most one entry from a row, so duplicates are listed
  /// again.
  template <int kRows>
  void merge_rows(const Visit& visit) {
    std::array<const uint64_t*, kRows> heads = {};
    for (int m = 0; m < kRows; ++m) heads[m] = sorted_entries(visit.rows[m], keys_[m]);
    while (true) {
      uint64_t least = UINT64_MAX;
      for (const uint64_t* head : heads) least = std::min(least, *head);
      if (least == UINT64_MAX) return;
      Load& load = loads_.emplace_back();
      load.column = least >> 32;
      uint32_t rank = 0;
      for (int m = 0; m < kRows; ++m) {
        const uint32_t holds = *heads[m] >> 32 == least >> 32 ? 1 : 0;
        load.positions[rank] = static_cast<uint32_t>(*heads[m]);
        load.members |= holds << m;
        rank += holds;
        heads[m] += holds;
      }
    }
  }

  /// The row's entries as column and position in one number, rising, and then UINT64_MAX.
  const uint64_t* sorted_entries(uint32_t row, std::vector<uint64_t>& keys) const {
    keys.clear();
    for (int64_t k = level_.offsets[row]; k < level_.offsets[row + 1]; ++k) {
      keys.push_back(int64_t{level_.coordinates[k]} << 32 | k);
    }
    if (!std::ranges::is_sorted(keys)) std::ranges::sort(keys);
    keys.push_back(UINT64_MAX);
    return keys.data();
  }

  const Level& level_;
  std::array<std::vector<uint64_t>, 4> keys_;
  std::vector<Load> loads_;
};

/// Sorts the entries into segments. Slots come first, as their number in a window is known
/// beforehand; the offsets and columns then follow from them.
class EntryPacker {
 public:
  EntryPacker(const Level& level, const Windows& windows, const Layout& layout, PackedRows& packed)
      : level_(level),
        windows_(windows),
        classes_(row_classes(layout)),
        blocks_(layout.column_blocks),
        grouped_(layout.group_rows > 1),
        packed_(packed),
        slots_(blocks_ * packed.segments + 1, level.offsets.back()),
        offsets_(slots_.size()),
        positions_(level.offsets.back()) {}

  void pack() && {
    const std::vector<uint32_t> first_slots = find_first_slots();
    for_windows([&](int64_t w) { place_entries(w, first_slots); });
    std::exclusive_scan(offsets_.begin(), offsets_.end(), offsets_.begin(), uint32_t{0});
    std::vector<uint32_t> columns(offsets_.back() + kMaxPrefetchDistance);
    std::vector<int64_t> work(packed_.windows + 1);
    for_windows([&](int64_t w) { work[w + 1] = list_columns(w, columns); });
    std::partial_sum(work.begin(), work.end(), work.begin());

    packed_.work = std::move(work);
    packed_.columns = std::move(columns);
    packed_.offsets = std::move(offsets_);
    packed_.positions = std::move(positions_);
    if (grouped_) packed_.slots = std::move(slots_);
  }

 private:
  template <typename Body>
  void for_windows(Body body) const {
#pragma omp parallel for schedule(dynamic, 4) if (level_.offsets.back() > kParallelEntries)
    for (int64_t w = 0; w < packed_.windows; ++w) body(w);
  }

  std::span<const Visit> visits(int64_t w) const {
    return std::span(windows_.visits).first(windows_.starts[w + 1]).subspan(windows_.starts[w]);
  }
  int64_t first_segment(int64_t w) const {
    return packed_.segment_starts[w * std::ssize(classes_)];
  }
  uint32_t block_of(uint32_t column) const {
    return blocks_ == 1 ? 0 : column / static_cast<uint32_t>(packed_.block_width);
  }

  /// For each block, for each window.
  std::vector<uint32_t> find_first_slots() const {
    std::vector<uint32_t> counts(blocks_ * packed_.windows);
    for_windows([&](int64_t w) {
      for (const Visit& visit : visits(w)) {
        if (blocks_ == 1) {
          counts[w] += visit.entries;
          continue;
        }
        const int rows = classes_[visit.row_class].rows;
        for (const uint32_t row : std::span(visit.rows).first(rows)) {
          const int64_t first = level_.offsets[row] + visit.skipped;
          const int64_t end = rows == 1 ? first + visit.entries : level_.offsets[row + 1];
          for (int64_t k = first; k < end; ++k) {
            ++counts[block_of(level_.coordinates[k]) * packed_.windows + w];
          }
        }
      }
    });
    std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), uint32_t{0});
    return counts;
  }

  /// Writes a window's slots and positions, and the lengths of its segments into `offsets_`.
  void place_entries(int64_t w, std::span<const uint32_t> first_slots) {
    std::vector<uint32_t> next_slots(blocks_);
    for (int64_t b = 0; b < blocks_; ++b) next_slots[b] = first_slots[b * packed_.windows + w];
    LoadLister lister(level_);
    std::vector<uint32_t> cursors;
    int64_t segment = first_segment(w);
    for (const Visit& visit : visits(w)) {
      const RowClass& row_class = classes_[visit.row_class];
      const int64_t sets = row_class.sets();
      if (sets == 1 && blocks_ == 1) {  // Nothing to sort.
        offsets_[segment] = visit.entries;
        slots_[segment++] = next_slots[0];
        const std::span own = std::span(positions_).subspan(next_slots[0], visit.entries);
        std::iota(own.begin(), own.end(), level_.offsets[visit.rows[0]] + visit.skipped);
        next_slots[0] += visit.entries;
        continue;
      }
      const std::span<const Load> loads = lister.list(visit, row_class.rows);
      const auto cursor = [&](const Load& load) -> uint32_t& {
        return cursors[block_of(load.column) * sets + load.members - 1];
      };
      cursors.assign(blocks_ * sets, 0);
      for (const Load& load : loads) ++cursor(load);
      for (int64_t b = 0; b < blocks_; ++b) {
        for (uint32_t s = 0; s < sets; ++s) {
          const uint32_t length = std::exchange(cursors[b * sets + s], next_slots[b]);
          offsets_[b * packed_.segments + segment + s] = length;
          slots_[b * packed_.segments + segment + s] = next_slots[b];
          next_slots[b] += length * kMembers[s + 1];
        }
      }
      for (const Load& load : loads) {
        uint32_t& slot = cursor(load);
        for (uint32_t rank = 0; rank < kMembers[load.members]; ++rank) {
          positions_[slot++] = load.positions[rank];
        }
      }
      segment += sets;
    }
  }

  /// Returns the window's work.
  int64_t list_columns(int64_t w, std::vector<uint32_t>& columns) const {
    int64_t work = 0;
    for (const Visit& visit : visits(w)) {
      work += kRowWork * classes_[visit.row_class].rows + visit.entries;
    }
    for (int64_t b = 0; b < blocks_; ++b) {
      int64_t segment = b * packed_.segments + first_segment(w);
      work -= offsets_[segment];
      for (const Visit& visit : visits(w)) {
        for (int s = 0; s < classes_[visit.row_class].sets(); ++s, ++segment) {
          uint32_t slot = slots_[segment];
          for (uint32_t k = offsets_[segment]; k < offsets_[segment + 1]; ++k) {
            columns[k] = level_.coordinates[positions_[slot]] - b * packed_.block_width;
            slot += kMembers[s + 1];
          }
        }
      }
      work += offsets_[segment];
    }
    return work;
  }

  /// The number of rows in each set of a group's rows.
  static constexpr std::array<uint32_t, 16> kMembers = {0, 1, 1, 2, 1, 2, 2, 3,
                                                        1, 2, 2, 3, 2, 3, 3, 4};

  const Level& level_;
  const Windows& windows_;
  std::vector<RowClass> classes_;
  int64_t blocks_;
  bool grouped_;
  PackedRows& packed_;
  std::vector<uint32_t> slots_, offsets_, positions_;
};

/// The first two levels, with the coordinates of a ragged level spelled out.
SparseTensor as_matrix(SparseTensor tensor) {
  tensor.levels.resize(2);
  Level& level = tensor.levels[1];
  if (level.coordinates.empty()) {
    std::vector<int32_t> coordinates(tensor.entries());
    for (int64_t row = 0; row < tensor.rows(); ++row) {
      std::iota(coordinates.begin() + level.offsets[row],
                coordinates.begin() + level.offsets[row + 1], 0);
    }
    level.coordinates = std::move(coordinates);
  }
  return {.levels = std::move(tensor.levels)};
}

/// Drops the unused columns of a very wide matrix, so that a table of columns stays small.
SparseTensor narrowed(SparseTensor matrix) {
  if (matrix.columns() <= matrix.entries() + matrix.rows()) return matrix;
  Level& level = matrix.levels[1];
  std::vector<int32_t> coordinates(level.coordinates.begin(), level.coordinates.end());
  std::vector<int32_t> used = coordinates;
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  for (int32_t& column : coordinates) {
    column = static_cast<int32_t>(std::ranges::lower_bound(used, column) - used.begin());
  }
  level.extent = std::ssize(used);
  level.coordinates = std::move(coordinates);
  return matrix;
}

/// Every row in a group, in the order of visits.
struct Grouping {
  Lists groups;
  double seconds = 0;  ///< To find it from nothing.
};

Lists single_rows(const SparseTensor& matrix, RowOrder order) {
  Lists groups;
  groups.starts.resize(matrix.rows() + 1);
  std::iota(groups.starts.begin(), groups.starts.end(), 0);
  groups.items = order == RowOrder::Community
                     ? community_order(narrowed(matrix))
                     : std::vector(groups.starts.begin(), groups.starts.end() - 1);
  return groups;
}

/// Keeps the order of `rows` within each range.
Lists by_ranges(const Level& level, Lists rows, int ranges) {
  rows.items = collect_lists(ranges, [&](auto add) {
                 for (const uint32_t row : rows.items) add(range_of(level, row, ranges), row);
               }).items;
  return rows;
}

}  // namespace

struct RowPacker::State {
  SparseTensor matrix;
  DiskCache cache;
  std::map<Layout, Grouping> groupings;

  Grouping cached_grouping(const Layout& layout) {
    const auto start = Clock::now();
    const GroupingFile file(cache, matrix, layout);
    if (std::optional<Lists> groups = file.read())
      return {std::move(*groups), seconds_since(start)};
    const Grouping& found = grouping(layout);
    file.write(found.groups);
    return found;
  }

  /// Each is made from a simpler one: fours from pairs, pairs from ranges, ranges from an order.
  const Grouping& grouping(const Layout& layout) {
    const int rows = layout.group_rows;
    const Layout key{.order = layout.order,
                     .ranges = layout.ranges,
                     .group_rows = rows,
                     .group_saving = rows == 1 ? 0 : layout.group_saving};
    if (const auto found = groupings.find(key); found != groupings.end()) return found->second;
    Layout simpler = key;
    rows > 1 ? simpler.group_rows /= 2 : simpler.ranges = 1;
    const Grouping* from = simpler == key ? nullptr : &grouping(simpler);
    const auto start = Clock::now();
    Lists groups = !from      ? single_rows(matrix, key.order)
                   : rows > 1 ? join_groups(narrowed(matrix), from->groups, rows / 2, key)
                              : by_ranges(matrix.levels[1], from->groups, key.ranges);
    return groupings[key] = {std::move(groups), seconds_since(start) + (from ? from->seconds : 0)};
  }
};

RowPacker::RowPacker(SparseTensor matrix, DiskCache cache) {
  SPTUNE_ASSERT(matrix.rank() >= 2);
  if (matrix.positions(1) > kMaxPackedEntries) {
    throw Error("a layout holds at most {} entries, and this matrix has {}; use no layout steps",
                kMaxPackedEntries, matrix.positions(1));
  }
  state_ = std::make_unique<State>(
      State{.matrix = as_matrix(std::move(matrix)), .cache = std::move(cache)});
}

RowPacker::RowPacker(RowPacker&&) noexcept = default;
RowPacker& RowPacker::operator=(RowPacker&&) noexcept = default;
RowPacker::~RowPacker() = default;

PackedRows RowPacker::pack(const Layout& layout) {
  SPTUNE_ASSERT(layout.group_rows == 1 || layout.group_rows == 2 || layout.group_rows == 4);
  SPTUNE_ASSERT(layout.column_blocks == 1 || (layout.column_blocks > 1 && layout.buckets == 0));
  const Grouping grouping = state_->cached_grouping(layout);

  const auto start = Clock::now();
  const Level& level = state_->matrix.levels[1];
  const Windows windows = cut_windows(level, grouping.groups, layout);
  PackedRows packed;
  packed.windows = std::ssize(windows.starts) - 1;
  packed.block_width = (level.extent + layout.column_blocks - 1) / layout.column_blocks;
  list_rows(windows, row_classes(layout), packed);
  EntryPacker(level, windows, layout, packed).pack();
  packed.seconds = grouping.seconds + seconds_since(start);
  return packed;
}

}  // namespace sptune
