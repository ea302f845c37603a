#include "runtime/sorted_level.h"

#include <algorithm>
#include <numeric>

namespace sptune {

SortedLevel sort_last_level(const SparseTensor& tensor) {
  const Level& level = tensor.levels.back();
  const bool ragged = level.coordinates.empty();
  std::vector<int64_t> offsets = {0};
  std::vector<int32_t> coordinates;
  std::vector<int64_t> places(tensor.entries());
  std::vector<std::pair<int32_t, int64_t>> run;
  for (int64_t parent = 0; parent + 1 < level.offsets.size(); ++parent) {
    run.clear();
    for (int64_t position = level.offsets[parent]; position < level.offsets[parent + 1];
         ++position) {
      run.emplace_back(ragged ? std::ssize(run) : level.coordinates[position],
                       tensor.origin.empty() ? position : tensor.origin[position]);
    }
    std::ranges::sort(run);
    for (const auto& [coordinate, entry] : run) {
      if (std::ssize(coordinates) == offsets.back() || coordinates.back() != coordinate) {
        coordinates.push_back(coordinate);
      }
      places[entry] = std::ssize(coordinates) - 1;
    }
    offsets.push_back(std::ssize(coordinates));
  }
  const bool in_place = std::ranges::adjacent_find(places, std::greater_equal()) == places.end();
  return {std::move(offsets), std::move(coordinates), std::move(places), in_place};
}

EntriesByPlace group_by_place(const SortedLevel& level) {
  std::vector<int64_t> starts(level.coordinates.size() + 2);
  for (const int64_t place : level.places) ++starts[place];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int64_t> entries(level.places.size());
  for (int64_t entry = level.places.size(); entry-- > 0;)
    entries[--starts[level.places[entry]]] = entry;
  return {std::move(starts), std::move(entries)};
}

Tensor sum_by_place(const SortedLevel& level, const std::optional<Tensor>& values, int64_t width,
                    DType dtype) {
  const std::optional<Tensor> terms =
      values ? std::optional(contiguous(*values, dtype)) : std::nullopt;
  if (terms && level.in_place && !level.reads_misses) return *terms;
  const Tensor sums = allocate_tensor(dtype, {(level.coordinates.size() + 1) * width});
  const auto add = [&]<typename T>(std::span<T> out) {
    const T* in = terms ? static_cast<const T*>(terms->data) : nullptr;
    if (in && level.in_place) {
      std::fill(std::copy_n(in, terms->size(), out.begin()), out.end(), T{0});
      return;
    }
    std::ranges::fill(out, T{0});
    for (int64_t entry = 0; entry < level.places.size(); ++entry) {
      for (int64_t k = 0; k < width; ++k) {
        out[level.places[entry] * width + k] += in ? in[entry * width + k] : T{1};
      }
    }
  };
  dtype == DType::F64 ? add(sums.elements<double>()) : add(sums.elements<float>());
  return sums;
}

}  // namespace sptune
