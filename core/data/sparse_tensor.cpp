#include "core/data/sparse_tensor.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/data/shares.h"
#include "core/data/sort_by_key.h"
#include "core/error.h"

namespace sptune {
namespace {

void check_extent(int64_t extent) {
  if (extent < 0 || extent > kMaxExtent) {
    throw Error("a sparse tensor cannot have an axis of length {}; the limit is {}", extent,
                kMaxExtent);
  }
}

void check_coordinates(const Array<int32_t>& coordinates, int64_t extent, size_t axis) {
  check_extent(extent);
  const auto is_outside = [limit = static_cast<uint32_t>(extent)](int32_t c) {
    return static_cast<uint32_t>(c) >= limit;
  };
  // Whole stretches first, which the compiler tests as vectors.
  constexpr int kStretch = 64;
  const int32_t* outside = coordinates.begin();
  for (; coordinates.end() - outside >= kStretch; outside += kStretch) {
    int faults = 0;
    for (int k = 0; k < kStretch; ++k) faults += is_outside(outside[k]) ? 1 : 0;
    if (faults > 0) break;
  }
  outside = std::find_if(outside, coordinates.end(), is_outside);
  if (outside != coordinates.end()) {
    throw Error("entry {} has the coordinate {} on axis {}, which is outside [0, {})",
                outside - coordinates.begin(), *outside, axis, extent);
  }
}

void check_values(const std::optional<Tensor>& values, int64_t entries) {
  if (values && (values->shape.empty() || values->shape[0] != entries)) {
    throw Error("the values have the shape {}, but there are {} entries", to_string(values->shape),
                entries);
  }
}

/// Where each run of the sorted `keys` starts, and where the last one ends.
Array<int64_t> run_offsets(const Array<int32_t>& keys, int64_t extent) {
  const FreshArray<int64_t> offsets(extent + 1);
  in_shares(shares_for(keys.size() + extent), extent + 1, [&](int, int64_t first, int64_t end) {
    const std::span<int64_t> own = offsets.elements.subspan(first, end - first);
    const int64_t start = std::ranges::lower_bound(keys, first) - keys.begin();
    const int64_t stop = std::ranges::lower_bound(keys, end - 1) - keys.begin();
    std::ranges::fill(own, start);
    for (int64_t entry = start; entry < stop; ++entry) own[keys[entry] + 1 - first] = entry + 1;
    int64_t reached = start;
    for (int64_t& offset : own) offset = reached = std::max(reached, offset);
  });
  return offsets.filled();
}

Array<int32_t> gather(const Array<int32_t>& elements, std::span<const int64_t> numbers) {
  const auto count = std::ssize(numbers);
  const FreshArray<int32_t> gathered(count);
  in_shares(shares_for(count), count, [&](int, int64_t first, int64_t end) {
    for (int64_t n = first; n < end; ++n) gathered.elements[n] = elements[numbers[n]];
  });
  return gathered.filled();
}

/// The inverse of `gather`. Without numbers, the elements stay in place.
Array<int32_t> scatter(const Array<int32_t>& elements, const Array<int64_t>& numbers) {
  if (numbers.empty()) return elements;
  const FreshArray<int32_t> scattered(numbers.size());
  in_shares(shares_for(numbers.size()), numbers.size(), [&](int, int64_t first, int64_t end) {
    for (int64_t n = first; n < end; ++n) scattered.elements[numbers[n]] = elements[n];
  });
  return scattered.filled();
}

/// The level with one position for each distinct key within each run of `order`. Sorts the runs by
/// key, and replaces `runs` by the runs of the new positions.
Level split_runs(const Array<int32_t>& keys, int64_t extent, std::span<int64_t> order,
                 Array<int64_t>& runs) {
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> coordinates;
  std::vector<int64_t> finer_runs;
  for (int64_t parent = 0; parent + 1 < runs.size(); ++parent) {
    const auto run = order.subspan(runs[parent], runs[parent + 1] - runs[parent]);
    const auto key_of = [&](int64_t entry) { return keys[entry]; };
    if (!std::ranges::is_sorted(run, {}, key_of)) std::ranges::stable_sort(run, {}, key_of);
    for (int64_t p = runs[parent]; p < runs[parent + 1]; ++p) {
      if (p > runs[parent] && keys[order[p]] == coordinates.back()) continue;
      coordinates.push_back(keys[order[p]]);
      finer_runs.push_back(p);
    }
    offsets.push_back(std::ssize(coordinates));
  }
  finer_runs.push_back(std::ssize(order));
  runs = std::move(finer_runs);
  return {extent, std::move(offsets), std::move(coordinates)};
}

/// `Level::coordinates`, spelled out for a ragged level.
Array<int32_t> coordinates_of(const Level& level) {
  if (!level.coordinates.empty()) return level.coordinates;
  std::vector<int32_t> counted(level.offsets.back());
  for (int64_t parent = 0; parent + 1 < level.offsets.size(); ++parent) {
    std::iota(counted.begin() + level.offsets[parent], counted.begin() + level.offsets[parent + 1],
              0);
  }
  return counted;
}

}  // namespace

SparseTensor from_csr(int64_t columns, Array<int64_t> offsets, Array<int32_t> coordinates,
                      std::optional<Tensor> values) {
  if (offsets.empty()) throw Error("the offsets are empty; even with no rows they hold a 0");
  const int64_t rows = offsets.size() - 1;
  check_extent(rows);
  if (offsets[0] != 0 || offsets.back() != coordinates.size()) {
    throw Error("the offsets run from {} to {}, but must run from 0 to the number of entries, {}",
                offsets[0], offsets.back(), coordinates.size());
  }
  if (const int64_t* fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    throw Error("the offsets fall from {} to {} at number {}", fall[-1], *fall,
                fall - offsets.begin());
  }
  check_coordinates(coordinates, columns, 1);
  check_values(values, coordinates.size());
  return {.levels = {{rows}, {columns, std::move(offsets), std::move(coordinates)}},
          .values = std::move(values)};
}

SparseTensor from_coordinates(const Shape& shape, std::span<const Array<int32_t>> coordinates,
                              std::optional<Tensor> values) {
  SPTUNE_ASSERT(shape.size() >= 2 && shape.size() == coordinates.size());
  const int64_t entries = coordinates[0].size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (coordinates[axis].size() != entries) {
      throw Error("axis {} has {} coordinates, but axis 0 has {}", axis, coordinates[axis].size(),
                  entries);
    }
    check_coordinates(coordinates[axis], shape[axis], axis);
  }
  check_values(values, entries);

  SparseTensor tensor{.levels = {{shape[0]}}, .values = std::move(values)};
  if (shape.size() == 2 && std::ranges::is_sorted(coordinates[0])) {
    tensor.levels.push_back({shape[1], run_offsets(coordinates[0], shape[0]), coordinates[1]});
    return tensor;
  }
  const SortedByKey sorted = sort_by_key(coordinates[0], shape[0], coordinates.back());
  const std::span<int64_t> order = sorted.numbers.elements;
  Array<int64_t> runs = sorted.offsets;
  for (size_t axis = 1; axis + 1 < shape.size(); ++axis) {
    tensor.levels.push_back(split_runs(coordinates[axis], shape[axis], order, runs));
  }
  tensor.levels.push_back({shape.back(), runs, coordinates.back()});
  if (!std::ranges::is_sorted(order)) {
    tensor.levels.back().coordinates =
        shape.size() == 2 ? sorted.items.filled() : gather(coordinates.back(), order);
    tensor.origin = sorted.numbers.filled();
  }
  return tensor;
}

std::vector<Array<int32_t>> to_coordinates(const SparseTensor& tensor) {
  std::vector<Array<int32_t>> coordinates;
  for (int level = 0; level < tensor.rank(); ++level) {
    Array<int32_t> axis = level == 0 ? Array<int32_t>() : coordinates_of(tensor.levels[level]);
    for (int below = level + 1; below < tensor.rank(); ++below) {
      axis = spread_over_runs(tensor.levels[below].offsets, axis);
    }
    coordinates.push_back(scatter(axis, tensor.origin));
  }
  return coordinates;
}

Shape shape_of(const SparseTensor& tensor) {
  Shape shape(tensor.rank());
  std::ranges::transform(tensor.levels, shape.begin(), &Level::extent);
  return shape;
}

int64_t longest_run(const Level& level) {
  int64_t longest = 0;
  for (int64_t run = 1; run < level.offsets.size(); ++run) {
    longest = std::max(longest, level.offsets[run] - level.offsets[run - 1]);
  }
  return longest;
}

std::vector<int64_t> parent_positions(const Level& level) {
  std::vector<int64_t> parents(level.offsets.back());
  for (int64_t parent = 0; parent + 1 < level.offsets.size(); ++parent) {
    std::fill(parents.begin() + level.offsets[parent], parents.begin() + level.offsets[parent + 1],
              parent);
  }
  return parents;
}

SparseTensor transposed_view(const SparseTensor& tensor) {
  const Level& level = tensor.levels[1];
  return exchange_axes({level.extent, level.offsets, coordinates_of(level)});
}

}  // namespace sptune
