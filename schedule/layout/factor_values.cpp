#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "schedule/layout/packed_rows.h"

namespace sptune {
namespace {

/// Tolerances, in units of the type's epsilon. Rounding errors add up along the paths by which
/// scales are first found, so the first is loose, and smoothing then has to reach the second.
constexpr double kLooseTolerance = 4096;
constexpr double kTolerance = 4;
constexpr int kMostSmoothings = 100;

/// Column scales are at most 1 and at least this, so they neither overflow nor flush an operand.
constexpr double kLeastColumnScale = 0x1p-20;
constexpr double kMostRowScale = 0x1p60;

/// Disjoint sets of rows and columns, with the ratio of each one's scale to its root's. The scale
/// kept for a column is the inverse, so that an entry fixes the ratio of two scales.
class Ratios {
 public:
  explicit Ratios(int64_t nodes) : parents_(nodes), sizes_(nodes, 1), ratios_(nodes, 1) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  /// The root, and the node's scale over the root's.
  std::pair<uint32_t, double> find(uint32_t node) {
    const uint32_t parent = parents_[node];
    if (parents_[parent] != parent) {
      const auto [root, ratio] = find(parent);
      parents_[node] = root;
      ratios_[node] *= ratio;
    }
    return {parents_[node], ratios_[node]};
  }

  /// Records that scale(a) / scale(b) is `ratio`. Returns its relative error if it was known.
  double relate(uint32_t a, uint32_t b, double ratio) {
    auto [root, a_ratio] = find(a);
    auto [other, b_ratio] = find(b);
    double between_roots = ratio * b_ratio / a_ratio;
    if (root == other) return std::abs(between_roots - 1);
    if (sizes_[root] > sizes_[other]) {
      std::swap(root, other);
      between_roots = a_ratio / (ratio * b_ratio);
    }
    parents_[root] = other;
    ratios_[root] = between_roots;
    sizes_[other] += sizes_[root];
    return 0;
  }

 private:
  std::vector<uint32_t> parents_, sizes_;
  std::vector<double> ratios_;
};

/// Scales from a spanning forest, the largest column scale of each tree being 1. Gives up at the
/// first entry that contradicts the earlier ones.
std::optional<Scales> propagate_scales(const SparseTensor& matrix, const Tensor& values,
                                       double tolerance) {
  const Level& level = matrix.levels[1];
  const int64_t rows = matrix.rows();
  Ratios ratios(rows + matrix.columns());
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t k = level.offsets[row]; k < level.offsets[row + 1]; ++k) {
      const double value = values.get(k);
      const bool fits = std::isnormal(value) &&
                        ratios.relate(row, rows + level.coordinates[k], value) <= tolerance;
      if (!fits) return std::nullopt;
    }
  }
  std::vector<double> units(rows + matrix.columns(), INFINITY);
  for (int64_t column = 0; column < matrix.columns(); ++column) {
    const auto [root, inverse] = ratios.find(rows + column);
    if (std::abs(inverse) < std::abs(units[root])) units[root] = inverse;
  }
  Scales scales;
  for (int64_t row = 0; row < rows; ++row) {
    const auto [root, scale] = ratios.find(row);
    scales.rows.push_back(level.offsets[row + 1] > level.offsets[row] ? scale / units[root] : 1);
  }
  for (int64_t column = 0; column < matrix.columns(); ++column) {
    const auto [root, inverse] = ratios.find(rows + column);
    scales.columns.push_back(units[root] / inverse);
  }
  return scales;
}

bool in_safe_range(const Scales& scales) {
  const auto all_within = [](const std::vector<double>& list, double least, double most) {
    return std::ranges::all_of(
        list, [&](double scale) { return std::abs(scale) >= least && std::abs(scale) <= most; });
  };
  return all_within(scales.rows, 1 / kMostRowScale, kMostRowScale) &&
         all_within(scales.columns, kLeastColumnScale, 1);
}

/// The least and the greatest relative error among some entries.
struct ErrorRange {
  double least = INFINITY;
  double most = -INFINITY;

  void add(double error) {
    least = std::min(least, error);
    most = std::max(most, error);
  }
  double middle() const { return least <= most ? (least + most) / 2 : 0; }
};

/// Centres the errors of each row, then of each column. Returns the largest error that is left.
double smooth(const Level& level, const Tensor& values, Scales& scales) {
  std::vector<ErrorRange> column_errors(scales.columns.size());
  for (int64_t row = 0; row < std::ssize(scales.rows); ++row) {
    const auto error = [&](int64_t k) {
      return values.get(k) / (scales.rows[row] * scales.columns[level.coordinates[k]]) - 1;
    };
    ErrorRange row_errors;
    for (int64_t k = level.offsets[row]; k < level.offsets[row + 1]; ++k) row_errors.add(error(k));
    scales.rows[row] += scales.rows[row] * row_errors.middle();
    for (int64_t k = level.offsets[row]; k < level.offsets[row + 1]; ++k) {
      column_errors[level.coordinates[k]].add(error(k));
    }
  }
  double worst = 0;
  for (size_t column = 0; column < scales.columns.size(); ++column) {
    const ErrorRange& errors = column_errors[column];
    scales.columns[column] += scales.columns[column] * errors.middle();
    worst = std::max(worst, errors.most - errors.middle());
  }
  return worst;
}

}  // namespace

std::optional<Scales> factor_values(const SparseTensor& matrix, const Tensor& values) {
  const Level& level = matrix.levels[1];
  if (level.coordinates.size() != matrix.positions(1)) return std::nullopt;  // Ragged.
  const double epsilon = values.dtype == DType::F64 ? std::numeric_limits<double>::epsilon()
                                                    : std::numeric_limits<float>::epsilon();
  std::optional<Scales> scales = propagate_scales(matrix, values, kLooseTolerance * epsilon);
  if (!scales || !in_safe_range(*scales)) return std::nullopt;
  double previous = INFINITY;
  for (int round = 0; round < kMostSmoothings; ++round) {
    const double worst = smooth(level, values, *scales);
    if (worst <= kTolerance * epsilon) return scales;
    if (worst >= previous) break;
    previous = worst;
  }
  return std::nullopt;
}

}  // namespace sptune
