#include "core/workload/structures.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "core/workload/indices.h"

namespace sptune {
namespace {

/// The entries of `base`, given in the caller's order under new coordinates, as a view.
SparseTensor regrouped(const SparseTensor& base, const Shape& shape,
                       const std::vector<Array<int32_t>>& coordinates) {
  SparseTensor view = from_coordinates(shape, coordinates);
  const std::vector<int64_t> positions = entry_positions(base);
  std::vector<int64_t> origin(view.entries());
  for (int64_t position = 0; position < view.entries(); ++position) {
    const int64_t entry = view.origin.empty() ? position : view.origin[position];
    origin[position] = positions.empty() ? entry : positions[entry];
  }
  view.origin = std::move(origin);
  return view;
}

}  // namespace

SparseTensor with_level_kinds(SparseTensor given, std::span<const Axis> axes) {
  bool is_ragged = true;
  for (int k = 1; k < given.rank(); ++k) {
    Level& level = given.levels[k];
    if (axes[k].kind == AxisKind::Ragged) {
      level = {longest_run(level), level.offsets};
    } else {
      if (level.coordinates.size() != given.positions(k)) {
        throw Error("level {} of the structure is ragged, but a sparse one is needed", k);
      }
      is_ragged = false;
    }
  }
  return is_ragged ? SparseTensor{given.levels} : given;
}

std::vector<int64_t> entry_positions(const SparseTensor& tensor) {
  std::vector<int64_t> positions(tensor.origin.size());
  for (int64_t position = 0; position < tensor.origin.size(); ++position) {
    positions[tensor.origin[position]] = position;
  }
  return positions;
}

std::pair<SparseTensor, Array<int32_t>> split_relations(const SparseTensor& tensor) {
  const std::vector<Array<int32_t>> coordinates = to_coordinates(tensor);
  const Shape shape{tensor.levels[1].extent, tensor.levels[2].extent};
  return {from_coordinates(shape, std::span(coordinates).subspan(1), tensor.values),
          coordinates[0]};
}

SparseTensor join_relations(const SparseTensor& matrix, const Array<int32_t>& types,
                            int64_t relations) {
  std::vector<Array<int32_t>> coordinates = to_coordinates(matrix);
  coordinates.insert(coordinates.begin(), types);
  return from_coordinates({relations, matrix.rows(), matrix.columns()}, coordinates, matrix.values);
}

SparseTensor distinct_entries(SparseTensor tensor) {
  Level& last = tensor.levels.back();
  if (last.coordinates.empty()) return {tensor.levels};
  std::vector<int64_t> offsets{0};
  std::vector<int32_t> kept;
  for (int64_t parent = 0; parent + 1 < last.offsets.size(); ++parent) {
    const auto run = kept.insert(kept.end(), last.coordinates.begin() + last.offsets[parent],
                                 last.coordinates.begin() + last.offsets[parent + 1]);
    std::sort(run, kept.end());
    kept.erase(std::unique(run, kept.end()), kept.end());
    offsets.push_back(std::ssize(kept));
  }
  last = {last.extent, std::move(offsets), std::move(kept)};
  return {tensor.levels};
}

SparseTensor touched_tiles(const SparseTensor& matrix, int64_t height, int64_t width) {
  const Level& level = matrix.levels[1];
  std::vector<int64_t> offsets;
  for (int64_t row = 0; row < matrix.rows(); row += height) offsets.push_back(level.offsets[row]);
  offsets.push_back(matrix.entries());
  std::vector<int32_t> columns(level.coordinates.begin(), level.coordinates.end());
  for (int32_t& column : columns) column = static_cast<int32_t>(column / width);
  return distinct_entries(
      from_csr((matrix.columns() + width - 1) / width, std::move(offsets), std::move(columns)));
}

SparseTensor derive_view(const Workload& workload, const View& view) {
  Shape shape;
  for (const Axis& axis : level_axes(workload.program, view.name)) {
    shape.push_back(evaluate(axis.extent, workload.dims));
  }
  if (const auto indices = workload.indices.find(view.base); indices != workload.indices.end()) {
    std::vector<int32_t> numbers(shape[1]);
    std::iota(numbers.begin(), numbers.end(), 0);
    const std::vector<Array<int32_t>> coordinates{as_array(indices->second), std::move(numbers)};
    return {from_coordinates(shape, coordinates).levels};
  }
  const SparseTensor& base = workload.structures.at(view.base);
  const bool is_transpose = view.kind == View::Kind::Transpose;
  if (is_transpose && (base.rank() > 2 || base.origin.empty())) return transposed_view(base);
  const std::vector<Array<int32_t>> at = to_coordinates(base);
  if (is_transpose) return regrouped(base, shape, {at[1], at[0]});
  return regrouped(base, shape, {at[0], as_array(workload.indices.at(view.key)), at[1]});
}

}  // namespace sptune
