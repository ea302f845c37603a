// Sorts and copies that are large enough for several threads, tiles and passes.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "core/data/copy_elements.h"
#include "core/data/graph_stats.h"
#include "core/data/sparse_tensor.h"
#include "core/error.h"
#include "core/workload/indices.h"

namespace sptune {
namespace {

constexpr int kEntries = 140'000;
constexpr int kExtent = 5000;

using Ids = std::vector<int32_t>;

Ids drawn(int seed, int extent) {
  std::minstd_rand random(seed);
  Ids ids(kEntries);
  for (int32_t& id : ids) id = static_cast<int32_t>(random() % extent);
  return ids;
}

/// Each row must hold its entries in the order of their numbers.
void expect_rows(const SparseTensor& matrix, const Ids& rows, const Ids& columns) {
  std::vector<std::vector<int64_t>> expected(matrix.rows());
  for (int64_t entry = 0; entry < kEntries; ++entry) expected[rows[entry]].push_back(entry);
  const Level& level = matrix.levels[1];
  int64_t p = 0;
  for (int64_t row = 0; row < matrix.rows(); ++row) {
    ASSERT_EQ(level.offsets[row], p);
    for (const int64_t entry : expected[row]) {
      ASSERT_EQ(matrix.origin.empty() ? p : matrix.origin[p], entry);
      ASSERT_EQ(level.coordinates[p++], columns[entry]);
    }
  }
  EXPECT_EQ(level.offsets.back(), kEntries);
}

TEST(LargeArrays, EntriesAreSortedIntoRowsWhateverTheirOrder) {
  const Ids columns = drawn(1, kExtent);
  Ids sorted = drawn(2, kExtent - 7);
  std::ranges::sort(sorted);
  Ids with_hub = drawn(3, kExtent);
  for (int entry = 0; entry < kEntries; entry += 2) with_hub[entry] = kExtent - 1;
  for (const Ids& rows : {drawn(4, kExtent), drawn(5, 100), with_hub, sorted}) {
    const SparseTensor matrix = from_coordinates({kExtent, kExtent}, {{rows, columns}});
    expect_rows(matrix, rows, columns);
    const std::vector<Array<int32_t>> axes = to_coordinates(matrix);
    EXPECT_TRUE(std::ranges::equal(axes[0], rows) && std::ranges::equal(axes[1], columns));
    const SparseTensor view = transposed_view(matrix);
    EXPECT_EQ(structure_hash(transposed_view(view)), structure_hash(matrix));
    if (matrix.origin.empty()) expect_rows(view, columns, rows);
  }
}

TEST(LargeArrays, AreCopiedFromAndToAnyStrides) {
  constexpr int64_t kRows = 1030;
  constexpr int64_t kColumns = 70;
  std::vector<float> numbers(3 * kRows * kColumns);
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::vector<Shape> all_strides = {{1, kRows}, {2 * kColumns, 2}, {3 * kColumns, 1}, {0, 1},
                                          {1, 0},     {3, 3 * kRows}};
  for (const Shape& strides : all_strides) {
    for (const DType dtype : {DType::F32, DType::F64}) {
      const Tensor from{DType::F32, {kRows, kColumns}, strides, numbers.data()};
      Tensor to = allocate_tensor(dtype, from.shape);
      if (strides[0] == 0) to.strides = {1, kRows};
      copy_on_threads(from, to, 3);
      const Shape steps = strides_of(to);
      for (int64_t i = 0; i < kRows; ++i) {
        for (int64_t j = 0; j < kColumns; ++j) {
          ASSERT_EQ(to.get(i * steps[0] + j * steps[1]), i * strides[0] + j * strides[1]);
        }
      }
    }
  }
}

TEST(LargeArrays, TheOneIndexOutsideItsRangeIsFound) {
  for (const DType dtype : {DType::I32, DType::I64}) {
    const Tensor ids = contiguous(as_tensor(drawn(1, kExtent)), dtype);
    EXPECT_TRUE(
        std::ranges::equal(as_array(checked_indices("ids", ids, kExtent)), drawn(1, kExtent)));
    for (const double outside : {double{kExtent}, -1.0, dtype == DType::I64 ? 0x1p32 : -0x1p31}) {
      ids.set(kEntries - 1, outside);
      EXPECT_THAT([&] { checked_indices("ids", ids, kExtent); },
                  testing::ThrowsMessage<Error>(testing::HasSubstr("element 139999 of ids")));
    }
  }
}

}  // namespace
}  // namespace sptune
