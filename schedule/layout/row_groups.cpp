#include "schedule/layout/row_groups.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>

#include "schedule/layout/windows.h"

namespace sptune {
namespace {

/// Partners lie within one stretch of about this many rows, so joining keeps the order's locality.
constexpr uint32_t kStretchRows = 4096;
static_assert(kStretchRows <= UINT16_MAX, "a merit holds a set's number in 16 bits");
/// A column with more holders than this is a hub, and proposes only its longest ones.
constexpr uint32_t kMostProposals = 48;
/// How many of the most proposed partners have their overlap counted in full.
constexpr size_t kFinalists = 4;
constexpr uint32_t kNone = UINT32_MAX;

/// Sets of columns, which are numbered from 0 as they first appear.
struct ColumnSets {
  Lists sets;
  uint32_t columns = 0;
};

/// The distinct columns of each chosen group. `numbers` is scratch: kNone for every column.
ColumnSets column_sets(const Level& level, const Lists& groups, std::span<const uint32_t> chosen,
                       std::vector<uint32_t>& numbers) {
  Lists sets;
  std::vector<int32_t> seen;
  std::vector<uint32_t> last_holder;
  for (const uint32_t group : chosen) {
    for (const uint32_t row : groups[group]) {
      for (int64_t k = level.offsets[row]; k < level.offsets[row + 1]; ++k) {
        __builtin_prefetch(&numbers[level.coordinates[k]]);
      }
      for (int64_t k = level.offsets[row]; k < level.offsets[row + 1]; ++k) {
        uint32_t& number = numbers[level.coordinates[k]];
        if (number == kNone) {
          number = seen.size();
          seen.push_back(level.coordinates[k]);
          last_holder.push_back(kNone);
        }
        if (last_holder[number] != group) sets.items.push_back(number);
        last_holder[number] = group;
      }
    }
    sets.close();
  }
  for (const int32_t column : seen) numbers[column] = kNone;
  return {std::move(sets), static_cast<uint32_t>(seen.size())};
}

/// Greedy matching: from the longest set down, each takes the free set that it overlaps most.
class Matcher {
 public:
  Matcher(const ColumnSets& sets, int saving)
      : sets_(sets.sets),
        saving_(saving),
        partners_(sets_.size(), kNone),
        waiting_(sets_.size(), 1),
        marks_(sets.columns, kNone),
        proposals_(sets_.size()) {}

  /// The partner of each set, or kNone.
  std::vector<uint32_t> match() && {
    std::vector<uint32_t> queue(sets_.size());
    std::iota(queue.begin(), queue.end(), 0);
    std::ranges::stable_sort(queue, std::greater(),
                             [&](uint32_t set) { return sets_.length(set); });
    holders_ = collect_lists(marks_.size(), [&](auto add) {
      for (const uint32_t set : queue) {
        for (const uint32_t column : sets_[set]) add(column, set);
      }
    });
    heads_ = holders_.starts;
    for (const uint32_t set : queue) {
      if (waiting_[set] == 0) continue;
      waiting_[set] = 0;
      propose_partners(set);
      if (const uint32_t partner = best_partner(set); partner != kNone) join(set, partner);
      proposals_.clear();
    }
    if (saving_ == 0) join_leftovers();
    return std::move(partners_);
  }

 private:
  void join(uint32_t a, uint32_t b) {
    partners_[a] = b;
    partners_[b] = a;
    waiting_[b] = 0;
  }

  /// Counts the columns that other sets share with `set`, and drops from the columns' lists those
  /// holders that no longer wait.
  void propose_partners(uint32_t set) {
    for (const uint32_t column : sets_[set]) {
      const uint32_t head = heads_[column];
      const uint32_t end = std::min(holders_.starts[column + 1], head + kMostProposals);
      uint32_t kept = end;
      for (uint32_t k = end; k-- > head;) {
        const uint32_t holder = holders_.items[k];
        proposals_.add(holder, 1);
        holders_.items[kept - 1] = holder;
        kept -= waiting_[holder];
      }
      heads_[column] = kept;
    }
  }

  bool saves_enough(uint32_t a, uint32_t b, int64_t overlap) const {
    return overlap * 100 >= saving_ * (int64_t{sets_.length(a)} + sets_.length(b));
  }

  /// A number that rises with the overlap, then with nearness, and whose low bits are `other`.
  static uint64_t merit(uint32_t set, uint32_t other, uint64_t overlap) {
    const uint64_t distance = std::abs(int64_t{set} - other);
    return overlap << 32 | (UINT16_MAX - distance) << 16 | other;
  }

  uint32_t best_partner(uint32_t set) {
    std::array<uint64_t, kFinalists> finalists = {};  // Falling.
    for (const uint32_t other : proposals_.keys()) {
      uint64_t entrant = merit(set, other, proposals_[other]) * waiting_[other];
      if (entrant <= finalists.back()) continue;
      for (uint64_t& finalist : finalists) {
        if (entrant > finalist) std::swap(entrant, finalist);
      }
    }
    for (const uint32_t column : sets_[set]) marks_[column] = set;
    uint64_t best = 0;
    for (const uint64_t finalist : finalists) {
      if (finalist == 0) break;
      const uint32_t other = finalist & UINT16_MAX;
      uint32_t overlap = 0;
      for (const uint32_t column : sets_[other]) overlap += marks_[column] == set ? 1 : 0;
      if (saves_enough(set, other, overlap)) best = std::max(best, merit(set, other, overlap));
    }
    return best == 0 ? kNone : best & UINT16_MAX;
  }

  void join_leftovers() {
    uint32_t previous = kNone;
    for (uint32_t set = 0; set < sets_.size(); ++set) {
      if (partners_[set] != kNone) continue;
      if (previous != kNone) join(previous, set);
      previous = previous == kNone ? set : kNone;
    }
  }

  const Lists& sets_;
  int saving_;
  std::vector<uint32_t> partners_;
  std::vector<uint32_t> waiting_;  ///< 1 until a set has had its turn or been taken.
  Lists holders_;                  ///< The sets that hold each column, longest first.
  std::vector<uint32_t> heads_;    ///< Where the rest of each column's holders starts.
  std::vector<uint32_t> marks_;
  Tally proposals_;
};

/// The groups that may be joined, in stretches of equal size within each range.
Lists joinable_stretches(const Level& level, const Lists& groups, uint32_t rows, int ranges) {
  Lists by_range = collect_lists(ranges, [&](auto add) {
    for (uint32_t group = 0; group < groups.size(); ++group) {
      const uint32_t row = groups[group].front();
      if (groups.length(group) == rows && level.offsets[row + 1] > level.offsets[row]) {
        add(range_of(level, row, ranges), group);
      }
    }
  });
  Lists stretches;
  for (uint32_t range = 0; range < by_range.size(); ++range) {
    const uint64_t joinable = by_range.length(range);
    const uint64_t count = (joinable * rows + kStretchRows - 1) / kStretchRows;
    for (uint64_t s = 1; s <= count; ++s) {
      stretches.starts.push_back(by_range.starts[range] + joinable * s / count);
    }
  }
  stretches.items = std::move(by_range.items);
  return stretches;
}

}  // namespace

Lists join_groups(const SparseTensor& matrix, const Lists& groups, uint32_t rows,
                  const Layout& layout) {
  const Level& level = matrix.levels[1];
  const Lists stretches = joinable_stretches(level, groups, rows, layout.ranges);
  // A joined group takes the place of its partner with more columns, which leads it.
  std::vector<uint32_t> followers(groups.size(), kNone);
  std::vector<uint8_t> follows(groups.size());
#pragma omp parallel if (stretches.size() > 1)
  {
    std::vector<uint32_t> numbers;
#pragma omp for schedule(dynamic)
    for (uint32_t stretch = 0; stretch < stretches.size(); ++stretch) {
      numbers.resize(matrix.columns(), kNone);
      const std::span<const uint32_t> chosen = stretches[stretch];
      const ColumnSets sets = column_sets(level, groups, chosen, numbers);
      const std::vector<uint32_t> partners = Matcher(sets, layout.group_saving).match();
      for (uint32_t a = 0; a < chosen.size(); ++a) {
        const uint32_t b = partners[a];
        if (b == kNone || std::pair(sets.sets.length(a), b) < std::pair(sets.sets.length(b), a))
          continue;
        followers[chosen[a]] = chosen[b];
        follows[chosen[b]] = 1;
      }
    }
  }

  Lists joined;
  for (uint32_t group = 0; group < groups.size(); ++group) {
    if (follows[group] != 0) continue;
    std::ranges::copy(groups[group], std::back_inserter(joined.items));
    if (followers[group] != kNone) {
      std::ranges::copy(groups[followers[group]], std::back_inserter(joined.items));
    }
    joined.close();
  }
  return joined;
}

}  // namespace sptune
