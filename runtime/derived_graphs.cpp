#include "runtime/derived_graphs.h"

#include "core/data/sort_by_key.h"
#include "core/error.h"

namespace sptune {
namespace {

void check_matrix(const SparseTensor& matrix) {
  if (matrix.rank() != 2) {
    throw Error("the graph has shape {}, but must be a matrix", to_string(shape_of(matrix)));
  }
}

/// Calls `visit(entry, rank, length)` for each entry, by its number in the caller's order.
template <typename Visit>
void for_entries(const SparseTensor& matrix, Visit visit) {
  check_matrix(matrix);
  const Array<int64_t>& offsets = matrix.levels[1].offsets;
  for (int64_t row = 0; row < matrix.rows(); ++row) {
    for (int64_t p = offsets[row]; p < offsets[row + 1]; ++p) {
      visit(matrix.origin.empty() ? p : matrix.origin[p], p - offsets[row],
            offsets[row + 1] - offsets[row]);
    }
  }
}

}  // namespace

SparseTensor transposed(const SparseTensor& matrix) {
  check_matrix(matrix);
  SparseTensor exchanged = exchange_axes(matrix.levels[1], matrix.origin);
  exchanged.values = matrix.values;
  return exchanged;
}

SparseTensor averaged(const SparseTensor& matrix) {
  const Tensor values =
      allocate_tensor(DType::F64, matrix.values ? matrix.values->shape : Shape{matrix.entries()});
  if (matrix.values) copy_elements(*matrix.values, values);
  const int64_t width = values.size() / std::max<int64_t>(matrix.entries(), 1);
  const std::span<double> elements = values.elements<double>();
  for_entries(matrix, [&](int64_t entry, int64_t, int64_t length) {
    for (double& value : elements.subspan(entry * width, width)) {
      value = (matrix.values ? value : 1) / static_cast<double>(length);
    }
  });
  return {matrix.levels, matrix.origin, values};
}

std::vector<int32_t> ranks_in_rows(const SparseTensor& matrix) {
  std::vector<int32_t> ranks(matrix.entries());
  for_entries(matrix, [&](int64_t entry, int64_t rank, int64_t length) {
    if (length > kMaxExtent)
      throw Error("a row has {} entries; the limit is {}", length, kMaxExtent);
    ranks[entry] = static_cast<int32_t>(rank);
  });
  return ranks;
}

}  // namespace sptune
