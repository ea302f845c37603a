#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "schedule/layout/packed_rows.h"

namespace sptune {
namespace {

using testing::Each;
using testing::ElementsAre;
using Rows = std::vector<std::vector<int32_t>>;

SparseTensor matrix_of(const Rows& rows, int64_t columns) {
  std::vector<int64_t> offsets = {0};
  std::vector<int32_t> coordinates;
  for (const auto& row : rows) {
    coordinates.insert(coordinates.end(), row.begin(), row.end());
    offsets.push_back(std::ssize(coordinates));
  }
  return from_csr(columns, std::move(offsets), std::move(coordinates));
}

std::vector<uint32_t> slice(const Array<uint32_t>& array, int64_t first, int64_t count) {
  return {array.begin() + first, array.begin() + first + count};
}

/// Unsorted, with duplicates, empty rows and hubs.
SparseTensor random_matrix(std::mt19937& random, int rows, int columns, int degree) {
  Rows lists(rows);
  for (auto& row : lists) {
    const auto kind = random() % 40;
    row.resize(kind < 6 ? 0 : random() % ((kind == 6 ? 30 * degree : 2 * degree) + 1));
    for (int32_t& column : row) column = static_cast<int32_t>(random() % (1 + random() % columns));
  }
  return matrix_of(lists, columns);
}

Layout random_layout(std::mt19937& random) {
  const auto one_of = [&](std::vector<int> values) { return values[random() % values.size()]; };
  const int blocks = one_of({1, 1, 2, 7});
  return {.order = one_of({0, 1}) == 0 ? RowOrder::Natural : RowOrder::Community,
          .degree_window = one_of({0, 5, 1000}),
          .group_rows = one_of({1, 2, 4}),
          .group_saving = one_of({0, 10, 30}),
          .buckets = blocks == 1 ? one_of({0, 1, 6}) : 0,
          .hub_entries = one_of({0, 0, 3, 40}),
          .column_blocks = blocks};
}

/// Walks the formulas of packed_rows.h, and checks them against the matrix.
void expect_holds_matrix(const PackedRows& packed, const Layout& layout, const SparseTensor& a) {
  const Level& level = a.levels[1];
  const std::vector<RowClass> classes = row_classes(layout);
  const std::vector<int64_t> row_of = parent_positions(level);
  std::vector<int> entry_visits(a.entries());
  std::vector<int> row_visits(a.rows());
  std::vector<uint32_t> piece_rows;
  int64_t next_segment = 0;
  int64_t next_slot = 0;
  ASSERT_EQ(packed.slots.size(), layout.group_rows > 1 ? packed.offsets.size() : 0);
  for (int64_t b = 0; b < layout.column_blocks; ++b) {
    for (int64_t part = 0; part < packed.windows * std::ssize(classes); ++part) {
      const RowClass& shape = classes[part % classes.size()];
      const int64_t w = part / std::ssize(classes);
      if (b == 0 && shape.piece) {
        ASSERT_EQ(packed.piece_starts[w], piece_rows.size());
      }
      const int64_t groups = (packed.row_starts[part + 1] - packed.row_starts[part]) / shape.rows;
      for (int64_t g = 0; g < groups; ++g) {
        const uint32_t* members = &packed.rows[packed.row_starts[part] + g * shape.rows];
        if (b == 0 && shape.piece) piece_rows.push_back(members[0]);
        for (int m = 0; m < shape.rows && b == 0 && !shape.piece; ++m) {
          ++row_visits[members[m]];
          const int64_t length = level.offsets[members[m] + 1] - level.offsets[members[m]];
          ASSERT_TRUE(layout.hub_entries == 0 || length <= layout.hub_entries);
          ASSERT_TRUE(length > 0 || shape.rows == 1);
        }
        const int64_t first_slot = next_slot;
        for (unsigned s = 0; s < static_cast<unsigned>(shape.sets()); ++s) {
          const int64_t segment =
              b * packed.segments + packed.segment_starts[part] + g * shape.sets() + s;
          ASSERT_EQ(segment, next_segment++);
          ASSERT_EQ((packed.slots.empty() ? packed.offsets : packed.slots)[segment], next_slot);
          for (int64_t k = packed.offsets[segment]; k < packed.offsets[segment + 1]; ++k) {
            ASSERT_LT(packed.columns[k], packed.block_width);
            for (int m = 0; m < shape.rows; ++m) {
              if (((s + 1) >> m & 1) == 0) continue;
              const uint32_t position = packed.positions[next_slot++];
              ++entry_visits[position];
              ASSERT_EQ(row_of[position], members[m]);
              ASSERT_EQ(level.coordinates[position], b * packed.block_width + packed.columns[k]);
            }
          }
        }
        const int64_t slots = next_slot - first_slot;
        ASSERT_LE(slots, shape.piece ? layout.hub_entries : packed.most_slots);
        ASSERT_TRUE(shape.length == 0 || slots == shape.length);
        ASSERT_TRUE(shape.rows > 1 || std::is_sorted(packed.positions.begin() + first_slot,
                                                     packed.positions.begin() + next_slot));
      }
    }
  }
  std::vector<uint32_t> listed_pieces;
  for (int64_t hub = 0; hub < packed.hub_rows.size(); ++hub) {
    ++row_visits[packed.hub_rows[hub]];
    listed_pieces.resize(packed.hub_pieces[hub + 1], packed.hub_rows[hub]);
  }
  EXPECT_EQ(listed_pieces, piece_rows);
  EXPECT_THAT(entry_visits, Each(1));
  EXPECT_THAT(row_visits, Each(1));
  EXPECT_EQ(packed.offsets.size(), next_segment + 1);
  EXPECT_EQ(std::vector(packed.columns.begin() + packed.offsets.back(), packed.columns.end()),
            std::vector<uint32_t>(kMaxPrefetchDistance));
  EXPECT_EQ(packed.work.size(), packed.windows + 1);
  EXPECT_EQ(std::ranges::adjacent_find(packed.work, std::greater_equal()), packed.work.end());
}

TEST(PackedRows, HoldEveryEntryOnce) {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    const int rows = round < 3 ? round : static_cast<int>(random() % 400);
    const int columns = 1 + static_cast<int>(random() % (round % 5 == 0 ? INT32_MAX : 200));
    const SparseTensor matrix = random_matrix(random, rows, columns, round % 11);
    RowPacker packer(matrix);
    for (int trial = 0; trial < 8; ++trial) {
      SCOPED_TRACE(testing::Message() << "round " << round << ", trial " << trial);
      const Layout layout = random_layout(random);
      expect_holds_matrix(packer.pack(layout), layout, matrix);
    }
  }
}

TEST(PackedRows, DoNotDependOnEarlierLayouts) {
  std::mt19937 random(2);
  const SparseTensor matrix = random_matrix(random, 10'000, 3'000, 8);
  const Layout layout = {.order = RowOrder::Community, .group_rows = 4, .column_blocks = 2};
  RowPacker used(matrix);
  used.pack({.order = RowOrder::Community, .group_rows = 2, .hub_entries = 9});
  const PackedRows packed = used.pack(layout);
  expect_holds_matrix(packed, layout, matrix);
  EXPECT_TRUE(std::ranges::equal(packed.positions, RowPacker(matrix).pack(layout).positions));
}

TEST(PackedRows, JoinOnlyRowsThatSaveEnough) {
  Rows rows(300, {7, 8, 9});
  rows[0] = {0, 1, 2, 3};
  rows[1] = {4, 5, 6, 0};
  rows[2] = {3, 2, 1};
  rows[3] = {};
  const PackedRows packed =
      RowPacker(matrix_of(rows, 10)).pack({.group_rows = 2, .group_saving = 25});
  EXPECT_THAT(slice(packed.rows, 0, 2), ElementsAre(0, 2));
  EXPECT_THAT(slice(packed.offsets, 0, 4), ElementsAre(0, 1, 1, 4));
  EXPECT_THAT(slice(packed.columns, 0, 4), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(slice(packed.rows, packed.row_starts[1], 2), ElementsAre(1, 3));
  EXPECT_EQ(packed.offsets.back(), 4 + 4 + 296 / 2 * 3);
}

TEST(PackedRows, VisitShuffledCommunitiesInTurn) {
  std::mt19937 random(3);
  constexpr int kCommunities = 20;
  Rows rows(4'000, std::vector<int32_t>(12));
  for (size_t row = 0; row < rows.size(); ++row) {
    for (int32_t& column : rows[row]) {
      column = static_cast<int32_t>(random() % 50 * kCommunities + row % kCommunities);
    }
  }
  const PackedRows packed = RowPacker(matrix_of(rows, 1'000)).pack({.order = RowOrder::Community});
  int changes = 0;
  for (int64_t k = 1; k < packed.rows.size(); ++k) {
    changes += packed.rows[k] % kCommunities != packed.rows[k - 1] % kCommunities ? 1 : 0;
  }
  EXPECT_LT(changes, 2 * kCommunities);
}

TEST(PackedRows, SpreadAHubOverWindows) {
  Rows rows(100, {0});
  rows[50].resize(100'000);
  const PackedRows packed = RowPacker(matrix_of(rows, 1)).pack({.hub_entries = 1'000});
  EXPECT_THAT(slice(packed.hub_rows, 0, packed.hub_rows.size()), ElementsAre(50));
  EXPECT_THAT(slice(packed.hub_pieces, 0, 2), ElementsAre(0, 100));
  EXPECT_GE(packed.windows, 48);
}

TEST(PackedRows, KeepLessThanTwiceTheCsr) {
  std::mt19937 random(4);
  for (const int degree : {1, 2, 4, 16}) {
    const SparseTensor matrix = random_matrix(random, 3'000, 100'000, degree);
    const PackedRows p = RowPacker(matrix).pack({.group_rows = 4, .buckets = 4});
    int64_t words = 2 * p.work.size() + matrix.entries();
    for (const auto& array : {p.row_starts, p.segment_starts, p.rows, p.offsets, p.slots, p.columns,
                              p.piece_starts, p.hub_rows, p.hub_pieces}) {
      words += array.size();
    }
    EXPECT_LE(words, 2 * (matrix.rows() + 1 + 2 * matrix.entries())) << "degree " << degree;
  }
}

std::optional<Scales> factor(const Rows& rows, const std::vector<double>& values) {
  return factor_values(matrix_of(rows, 3), make_tensor(DType::F32, {std::ssize(values)}, values));
}

TEST(FactorValues, FindsEqualValues) {
  const auto scales = factor({{0, 1}, {}, {1, 0, 1}}, std::vector(5, -0.25));
  ASSERT_TRUE(scales);
  EXPECT_THAT(scales->rows, ElementsAre(-0.25, 1, -0.25));
  EXPECT_THAT(scales->columns, Each(1));
}

TEST(FactorValues, FindsGcnNormalisationAroundLongCycles) {
  std::mt19937 random(5);
  constexpr int kNodes = 5'000;
  Rows rows(kNodes);
  for (int node = 0; node < kNodes; ++node) {
    rows[node] = {node, (node + 1) % kNodes};
    for (auto extra = random() % 9; extra > 0; --extra) {
      rows[node].push_back(static_cast<int32_t>((node + random() % 20) % kNodes));
    }
  }
  const SparseTensor matrix = matrix_of(rows, kNodes);
  const std::vector<int64_t> row_of = parent_positions(matrix.levels[1]);
  const Array<int32_t>& column_of = matrix.levels[1].coordinates;
  for (const auto& [dtype, tolerance] : {std::pair(DType::F32, 5e-7), {DType::F64, 2e-15}}) {
    const Tensor values = allocate_tensor(dtype, {matrix.entries()});
    for (int64_t k = 0; k < matrix.entries(); ++k) {
      values.set(k, 1 / std::sqrt(rows[row_of[k]].size() * rows[column_of[k]].size()));
    }
    const auto scales = factor_values(matrix, values);
    ASSERT_TRUE(scales);
    for (int64_t k = 0; k < matrix.entries(); ++k) {
      const double product = scales->rows[row_of[k]] * scales->columns[column_of[k]];
      ASSERT_NEAR(product / values.get(k), 1, tolerance);
    }
  }
}

TEST(FactorValues, RefusesWhatScalesCannotGiveSafely) {
  const Rows square = {{0, 1}, {0, 1}};
  EXPECT_TRUE(factor(square, {1, 2, 3, 6}));
  EXPECT_FALSE(factor(square, {1, 2, 3, 6.0001}));
  EXPECT_FALSE(factor(square, {1, 2, 3, -6}));
  EXPECT_FALSE(factor({{0, 0}}, {1, 2}));
  EXPECT_FALSE(factor({{0, 1}}, {1, 1e-12}));
  for (const double value : {0.0, 1e30, 1e-30, double{INFINITY}, double{NAN}}) {
    EXPECT_FALSE(factor(square, std::vector(4, value))) << value;
  }
}

}  // namespace
}  // namespace sptune
