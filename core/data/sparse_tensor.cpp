#include "core/data/sparse_tensor.h"

#include <algorithm>
#include <numeric>

#include "core/data/memory.h"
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
  const int32_t* outside =
      std::ranges::find_if(coordinates, [extent](int32_t c) { return c < 0 || c >= extent; });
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

/// Where each key's run starts once the keys are sorted, and where the last one ends.
std::vector<int64_t> run_offsets(const Array<int32_t>& keys, int64_t extent) {
  std::vector<int64_t> offsets(extent + 1);
  for (const int32_t key : keys) ++offsets[key + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

/// The numbers of the keys, stably sorted by key.
std::vector<int64_t> order_by_key(const Array<int32_t>& keys, std::vector<int64_t> next) {
  std::vector<int64_t> order = reserved_vector<int64_t>(keys.size());
  order.resize(keys.size());
  for (int64_t entry = 0; entry < keys.size(); ++entry) order[next[keys[entry]]++] = entry;
  return order;
}

std::vector<int32_t> gather(const Array<int32_t>& elements, const std::vector<int64_t>& numbers) {
  std::vector<int32_t> gathered = reserved_vector<int32_t>(std::ssize(numbers));
  gathered.resize(numbers.size());
  std::ranges::transform(numbers, gathered.begin(), [&](int64_t n) { return elements[n]; });
  return gathered;
}

/// The level with one position for each distinct key within each run of `order`. Sorts the runs by
/// key, and replaces `runs` by the runs of the new positions.
Level split_runs(const Array<int32_t>& keys, int64_t extent, std::vector<int64_t>& order,
                 std::vector<int64_t>& runs) {
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> coordinates;
  std::vector<int64_t> finer_runs;
  for (size_t parent = 0; parent + 1 < runs.size(); ++parent) {
    std::stable_sort(order.begin() + runs[parent], order.begin() + runs[parent + 1],
                     [&](int64_t a, int64_t b) { return keys[a] < keys[b]; });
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
  std::vector<int64_t> runs = run_offsets(coordinates[0], shape[0]);
  std::vector<int64_t> order;
  if (shape.size() > 2 || !std::ranges::is_sorted(coordinates[0])) {
    order = order_by_key(coordinates[0], runs);
  }
  for (size_t axis = 1; axis + 1 < shape.size(); ++axis) {
    tensor.levels.push_back(split_runs(coordinates[axis], shape[axis], order, runs));
  }
  tensor.levels.push_back({shape.back(), std::move(runs), coordinates.back()});
  if (!std::ranges::is_sorted(order)) {
    tensor.levels.back().coordinates = gather(coordinates.back(), order);
    tensor.origin = std::move(order);
  }
  return tensor;
}

std::vector<Array<int32_t>> to_coordinates(const SparseTensor& tensor) {
  // For each entry in the caller's order, its position in the level at hand.
  std::vector<int64_t> positions(tensor.entries());
  for (int64_t p = 0; p < tensor.entries(); ++p) {
    positions[tensor.origin.empty() ? p : tensor.origin[p]] = p;
  }
  std::vector<Array<int32_t>> coordinates(tensor.rank());
  for (int level = tensor.rank() - 1; level > 0; --level) {
    coordinates[level] = gather(coordinates_of(tensor.levels[level]), positions);
    const std::vector<int64_t> parents = parent_positions(tensor.levels[level]);
    for (int64_t& position : positions) position = parents[position];
  }
  coordinates[0] = std::vector<int32_t>(positions.begin(), positions.end());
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
  const Array<int32_t> columns = coordinates_of(level);
  std::vector<int64_t> offsets = run_offsets(columns, level.extent);
  std::vector<int64_t> next = offsets;
  std::vector<int32_t> rows(columns.size());
  std::vector<int64_t> origin(columns.size());
  for (int32_t row = 0; row < tensor.rows(); ++row) {
    for (int64_t p = level.offsets[row]; p < level.offsets[row + 1]; ++p) {
      const int64_t place = next[columns[p]]++;
      rows[place] = row;
      origin[place] = p;
    }
  }
  return {.levels = {{level.extent}, {tensor.rows(), std::move(offsets), std::move(rows)}},
          .origin = std::move(origin)};
}

}  // namespace sptune
