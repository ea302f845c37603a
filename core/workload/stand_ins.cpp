#include "core/workload/stand_ins.h"

#include <algorithm>

#include "core/data/hash.h"
#include "core/error.h"
#include "core/workload/structures.h"

namespace sptune {
namespace {

constexpr int64_t kMeanSparseRun = 8;

/// The same numbers with every standard library, since a workload's key in the log depends on them.
class Draws {
 public:
  explicit Draws(int64_t seed) : state_(mix_bits(seed)) {}
  int32_t below(int64_t bound) { return static_cast<int32_t>(mix_bits(state_++) % bound); }

 private:
  uint64_t state_;
};

void check_count(double count) {
  if (count <= kMaxExtent) return;
  throw Error("about {:.0f} entries would have to be generated, but the limit is {}", count,
              kMaxExtent);
}

}  // namespace

Array<int32_t> random_indices(std::string_view operand, int64_t count, int64_t range) {
  if (count > 0 && range == 0) throw Error("{} cannot be generated: its range is empty", operand);
  check_count(static_cast<double>(count));
  Draws draws(count);
  std::vector<int32_t> indices(count);
  for (int32_t& index : indices) index = draws.below(range);
  return indices;
}

SparseTensor with_random_level(SparseTensor tensor, AxisKind kind, int64_t extent) {
  tensor = distinct_entries(std::move(tensor));
  const bool is_ragged = kind == AxisKind::Ragged;
  const int64_t longest = is_ragged ? extent : std::min(extent, 2 * kMeanSparseRun);
  check_count(static_cast<double>(tensor.entries()) * static_cast<double>(longest) / 2);

  Draws draws(tensor.rank());
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> coordinates;
  for (int64_t parent = 0; parent < tensor.entries(); ++parent) {
    const int64_t length = kind == AxisKind::SparseFixed ? longest : draws.below(longest + 1);
    offsets.push_back(offsets.back() + length);
    // One coordinate from each of `length` equal parts of the axis, so that they rise.
    for (int64_t part = 0; part < length && !is_ragged; ++part) {
      const int64_t first = part * extent / length;
      const int64_t width = (part + 1) * extent / length - first;
      coordinates.push_back(static_cast<int32_t>(first + draws.below(width)));
    }
  }
  tensor.levels.push_back({extent, std::move(offsets), std::move(coordinates)});
  return tensor;
}

SparseTensor half_redrawn(const SparseTensor& tensor) {
  SparseTensor redrawn{tensor.levels};
  Level& last = redrawn.levels.back();
  Draws draws(0);
  std::vector<int32_t> coordinates(last.coordinates.begin(), last.coordinates.end());
  for (int32_t& coordinate : coordinates) {
    if (draws.below(2) == 0) coordinate = draws.below(last.extent);
  }
  last.coordinates = std::move(coordinates);
  return redrawn;
}

}  // namespace sptune
