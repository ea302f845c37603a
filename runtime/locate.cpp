#include "runtime/locate.h"

#include <algorithm>
#include <numeric>

namespace sptune {
namespace {

/// Calls `found` for each point in turn, with its place or with nothing.
template <typename Found>
class Locator {
 public:
  Locator(const Workload& workload, const LookUp& look_up, const SortedLevel& sorted, Found found)
      : found_(std::move(found)),
        look_up_(look_up),
        sorted_(sorted),
        searched_(workload.structures.at(look_up.access->name)),
        walked_(workload.structures.at(look_up.chain.back().walk->structure)),
        point_(1 + look_up.chain.size() + look_up.dense.size(), 1) {
    for (const Variable& variable : look_up.dense)
      extents_.push_back(evaluate(variable.extent, workload.dims));
  }

  void run() {
    for (int64_t row = 0; row < walked_.rows(); ++row) visit(0, row, row);
  }

 private:
  /// Sets the variable `depth` to `value`, and goes through all points under it.
  void visit(size_t depth, int64_t value, int64_t position) {
    point_[++depth] = value;
    if (depth < look_up_.chain.size()) {
      const Level& level = walked_.levels[depth];
      const int64_t begin = level.offsets[position];
      for (int64_t p = begin; p < level.offsets[position + 1]; ++p) {
        visit(depth, level.coordinates.empty() ? p - begin : level.coordinates[p], p);
      }
    } else if (depth + 1 < point_.size()) {
      for (int64_t k = 0; k < extents_[depth - look_up_.chain.size()]; ++k) visit(depth, k, 0);
    } else {
      found_(search());
    }
  }

  int64_t coordinate(int level) const {
    return std::inner_product(point_.begin(), point_.end(), look_up_.affine[level].begin(),
                              int64_t{0});
  }

  /// A point that the stage's conditions skip may lie outside the operand, and then misses.
  std::optional<int64_t> search() const {
    int64_t position = coordinate(0);
    if (position < 0 || position >= searched_.rows()) return std::nullopt;
    for (int level = 1; level < searched_.rank(); ++level) {
      const bool last = level + 1 == searched_.rank();
      const auto& offsets = last ? sorted_.offsets : searched_.levels[level].offsets;
      const auto& stored = last ? sorted_.coordinates : searched_.levels[level].coordinates;
      const int64_t key = coordinate(level);
      const int64_t begin = offsets[position];
      const int64_t end = offsets[position + 1];
      position =
          stored.empty()
              ? begin + key
              : std::lower_bound(stored.data() + begin, stored.data() + end, key) - stored.data();
      if (position < begin || position >= end || (!stored.empty() && stored[position] != key))
        return std::nullopt;
    }
    return position;
  }

  Found found_;
  const LookUp& look_up_;
  const SortedLevel& sorted_;
  const SparseTensor& searched_;
  const SparseTensor& walked_;
  std::vector<int64_t> extents_;
  std::vector<int64_t> point_;  ///< 1, then the value of each variable.
};

}  // namespace

Array<uint32_t> locate(const Workload& workload, const LookUp& look_up, const SortedLevel& sorted) {
  std::vector<uint32_t> table;
  Locator(workload, look_up, sorted, [&](std::optional<int64_t> place) {
    table.push_back(place.value_or(sorted.coordinates.size()));
  }).run();
  return table;
}

Hits find_hits(const Workload& workload, const LookUp& look_up, const SortedLevel& sorted) {
  std::vector<int64_t> offsets, points;
  std::vector<uint32_t> places;
  Locator(workload, look_up, sorted, [&, point = int64_t{0}](std::optional<int64_t> place) mutable {
    if (place) {
      points.push_back(point);
      places.push_back(*place);
    }
    ++point;
  }).run();

  const Walk& walk = *look_up.chain.back().walk;
  const std::vector<Level>& levels = workload.structures.at(walk.structure).levels;
  for (int64_t first : levels[look_up.own].offsets) {
    for (int level = look_up.own + 1; level <= walk.level(); ++level)
      first = levels[level].offsets[first];
    offsets.push_back(std::ranges::lower_bound(points, first * look_up.points) - points.begin());
  }
  return {std::move(offsets), std::move(points), std::move(places)};
}

}  // namespace sptune
