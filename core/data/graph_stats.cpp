#include "core/data/graph_stats.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <bitset>
#include <cmath>

#include "core/data/hash.h"
#include "core/data/shares.h"

namespace sptune {
namespace {

using Columns = std::span<const int32_t>;

/// A set of a few thousand columns in constant space. It errs about once in a hundred times.
class ColumnFilter {
 public:
  bool contains(int32_t column) const { return bits_[slot(column)]; }
  void set(Columns columns, bool present) {
    for (const int32_t column : columns) bits_[slot(column)] = present;
  }

 private:
  static constexpr size_t kSlots = 1 << 18;
  static size_t slot(int32_t column) { return mix_bits(column) % kSlots; }
  std::bitset<kSlots> bits_;
};

double share(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// Of a hub, only the first.
Columns columns_of(const Level& level, int64_t row) {
  constexpr int64_t kMost = 512;
  const int64_t degree = level.offsets[row + 1] - level.offsets[row];
  return {level.coordinates.data() + level.offsets[row],
          static_cast<size_t>(std::min(degree, kMost))};
}

double locality(const Level& level) {
  constexpr int64_t kWindow = 4096;
  const int64_t entries = level.coordinates.size();
  const int64_t length = std::min(kWindow, entries);
  const int64_t windows = std::min<int64_t>(8, entries / length);
  ColumnFilter seen;
  int64_t repeats = 0;
  for (int64_t w = 0; w < windows; ++w) {
    const Columns window(level.coordinates.data() + entries / windows * w, length);
    for (const int32_t& column : window) {
      repeats += seen.contains(column) ? 1 : 0;
      seen.set({&column, 1}, true);
    }
    seen.set(window, false);
  }
  return share(repeats, windows * length);
}

/// Rows likely to resemble `row`: the next one, then in a graph its neighbours and theirs.
std::vector<int64_t> likely_partners(const SparseTensor& tensor, int64_t row) {
  std::vector<int64_t> partners{(row + 1) % tensor.rows()};
  if (tensor.rows() != tensor.columns()) return partners;
  const Columns neighbours = columns_of(tensor.levels[1], row);
  for (uint64_t draw = 0; draw < 4; ++draw) {
    const int64_t neighbour = neighbours[mix_bits(row + draw) % neighbours.size()];
    partners.push_back(neighbour);
    const Columns further = columns_of(tensor.levels[1], neighbour);
    if (!further.empty()) partners.push_back(further[mix_bits(row - draw) % further.size()]);
  }
  return partners;
}

/// Rows are drawn by their entries, since that is where the time goes.
void measure_overlap(const SparseTensor& tensor, GraphStats& stats) {
  constexpr int kSamples = 64;
  const Level& level = tensor.levels[1];
  ColumnFilter own;
  for (int sample = 0; sample < kSamples; ++sample) {
    const int64_t entry = stats.entries * (2 * sample + 1) / (2 * int64_t{kSamples});
    const int64_t row = std::ranges::upper_bound(level.offsets, entry) - level.offsets.begin() - 1;
    const Columns columns = columns_of(level, row);
    own.set(columns, true);
    std::vector<double> overlaps;
    for (const int64_t partner : likely_partners(tensor, row)) {
      const Columns theirs = columns_of(level, partner);
      const auto common = std::ranges::count_if(theirs, [&](int32_t c) { return own.contains(c); });
      const int64_t longer = std::max(std::ssize(columns), std::ssize(theirs));
      overlaps.push_back(partner == row ? 0 : share(common, longer));
    }
    own.set(columns, false);
    stats.adjacent_overlap += overlaps.front() / kSamples;
    stats.partner_overlap += std::ranges::max(overlaps) / kSamples;
  }
}

int64_t coordinate_at(const Level& level, int64_t parent, int64_t position) {
  return level.coordinates.empty() ? position - level.offsets[parent] : level.coordinates[position];
}

/// The sum of a hash of every path of coordinates that leads through the position `parent`.
uint64_t sum_of_paths(std::span<const Level> below, int64_t parent, uint64_t prefix) {
  const Level& level = below.front();
  uint64_t sum = 0;
  if (below.size() == 1 && !level.coordinates.empty()) {
    for (int64_t p = level.offsets[parent], end = level.offsets[parent + 1]; p < end; ++p) {
      sum += mix_bits(prefix + level.coordinates[p]);
    }
    return sum;
  }
  for (int64_t p = level.offsets[parent]; p < level.offsets[parent + 1]; ++p) {
    const uint64_t path = mix_bits(prefix + coordinate_at(level, parent, p));
    sum += path + (below.size() > 1 ? sum_of_paths(below.subspan(1), p, path) : 0);
  }
  return sum;
}

}  // namespace

GraphStats graph_stats(const SparseTensor& tensor) {
  const Level& level = tensor.levels[1];
  GraphStats stats{tensor.rows(), tensor.columns(), tensor.positions(1)};
  stats.mean_degree = share(stats.entries, stats.rows);
  double squares = 0;
  for (int64_t row = 0; row < stats.rows; ++row) {
    const int64_t degree = level.offsets[row + 1] - level.offsets[row];
    const double deviation = static_cast<double>(degree) - stats.mean_degree;
    squares += deviation * deviation;
    stats.empty_rows += degree == 0 ? 1 : 0;
    stats.max_degree = std::max(stats.max_degree, degree);
  }
  if (stats.entries == 0) return stats;
  stats.degree_spread = std::sqrt(squares / static_cast<double>(stats.rows)) / stats.mean_degree;
  if (level.coordinates.empty()) return stats;
  stats.locality = locality(level);
  measure_overlap(tensor, stats);
  return stats;
}

std::vector<int64_t> degree_histogram(const SparseTensor& tensor) {
  const Level& level = tensor.levels[1];
  std::vector<int64_t> counts;
  for (int64_t row = 0; row < tensor.rows(); ++row) {
    const size_t bin = std::bit_width<uint64_t>(level.offsets[row + 1] - level.offsets[row]);
    if (bin >= counts.size()) counts.resize(bin + 1);
    ++counts[bin];
  }
  return counts;
}

std::vector<uint8_t> thumbnail(const SparseTensor& tensor, std::span<const uint32_t> places) {
  constexpr int64_t kSamples = 1 << 18;
  constexpr int64_t kSide = kThumbnailSide;
  const Level& level = tensor.levels[1];
  const bool square = tensor.rows() == tensor.columns() && !level.coordinates.empty();
  const auto place = [&](int64_t row) -> int64_t { return places.empty() ? row : places[row]; };
  const int64_t step = tensor.positions(1) / kSamples + 1;
  const int64_t samples = tensor.positions(1) / step;
  std::vector<int> counts(kSide * kSide);
  for (int64_t sample = 0, row = 0; sample < samples; ++sample) {
    // A fixed step would meet rows of one length at the same few entries.
    const int64_t p = sample * step + static_cast<int64_t>(mix_bits(sample) % step);
    while (level.offsets[row + 1] <= p) ++row;
    const int64_t stored = coordinate_at(level, row, p);
    const int64_t column = square ? place(stored) : stored;
    ++counts[place(row) * kSide / tensor.rows() * kSide + column * kSide / tensor.columns()];
  }
  std::vector<uint8_t> cells(counts.size());
  std::ranges::transform(counts, cells.begin(), [&](int count) {
    const double shade = std::log1p(share(count * kSide * kSide, samples)) / std::log1p(kSide);
    return static_cast<uint8_t>(std::ceil(255 * std::min(shade, 1.0)));
  });
  return cells;
}

std::string structure_hash(const SparseTensor& tensor) {
  std::atomic<uint64_t> total = 0;
  in_shares(shares_for(tensor.entries()), tensor.rows(), [&](int, int64_t first, int64_t end) {
    uint64_t sum = 0;
    for (int64_t row = first; row < end; ++row) {
      sum += sum_of_paths(std::span(tensor.levels).subspan(1), row, mix_bits(row));
    }
    total += sum;
  });
  const uint64_t sum = total;
  return hex_digest(fmt::format("{} {} {}", to_string(shape_of(tensor)), tensor.entries(), sum));
}

}  // namespace sptune
