#include "report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace sptune {
namespace {

/// The time of `slower` over that of `faster`.
struct Ratio {
  std::string_view slower, faster;
};

constexpr std::array<Ratio, 5> kRatios = {{{"MKL", "sptune"},
                                           {"loop", "sptune"},
                                           {"default", "sptune"},
                                           {"loop", "default"},
                                           {"MKL", "loop"}}};

std::string label(const Measurement& measurement) {
  const bool is_tuned = measurement.source == "tuned";
  return fmt::format("| {}{} | {} |", measurement.graph,
                     is_tuned ? "" : fmt::format(" ({})", measurement.source), measurement.width);
}

double geometric_mean(std::span<const double> ratios) {
  const double logs =
      std::accumulate(ratios.begin(), ratios.end(), 0.0,
                      [](double sum, double ratio) { return sum + std::log(ratio); });
  return std::exp(logs / static_cast<double>(ratios.size()));
}

void print_speeds(std::span<const Measurement> measurements) {
  fmt::print("| Graph | F | sptune, µs |");
  for (const Ratio& ratio : kRatios) fmt::print(" {} / {} |", ratio.slower, ratio.faster);
  fmt::print("\n|---|--:|--:|--:|--:|--:|--:|--:|\n");
  std::array<std::vector<double>, kRatios.size()> columns;
  for (const Measurement& measurement : measurements) {
    const Timings& seconds = measurement.seconds;
    fmt::print("{} {:.1f} |", label(measurement), 1e6 * seconds.at("sptune"));
    for (size_t k = 0; k < kRatios.size(); ++k) {
      const auto slower = seconds.find(kRatios[k].slower);
      const auto faster = seconds.find(kRatios[k].faster);
      if (slower == seconds.end() || faster == seconds.end()) {
        fmt::print(" missing |");
      } else {
        fmt::print(" {:.2f} |", columns[k].emplace_back(slower->second / faster->second));
      }
    }
    fmt::print("\n");
  }
  const auto print_summary = [&](std::string_view name, auto summarise) {
    fmt::print("| **{}** | | |", name);
    for (const std::vector<double>& ratios : columns) {
      fmt::print(" {} |", ratios.empty() ? "" : fmt::format("**{:.2f}**", summarise(ratios)));
    }
    fmt::print("\n");
  };
  print_summary("Geometric mean", geometric_mean);
  print_summary("Worst", std::ranges::min);
}

/// The least time is that of the arithmetic, or that of moving X, Y and a CSR with 32-bit indices
/// once through the smallest level of memory that holds them. Main memory is read and written at
/// the same time, and what fits in the last cache need not be read from it.
void print_costs(const Measurement& measurement, const Limits& limits) {
  const GraphStats& stats = measurement.stats;
  const int64_t element = byte_size(measurement.dtype);
  const int64_t csr = 4 * (stats.rows + 1) + (4 + element) * stats.entries;
  const int64_t bytes = csr + (stats.rows + stats.columns) * measurement.width * element;
  const MemoryLevel& level = *std::ranges::find_if(
      limits.levels, [&](const MemoryLevel& one) { return bytes <= one.capacity; });
  const auto gathered = static_cast<double>(stats.entries * measurement.width * element);
  const double arithmetic =
      gathered / 2 / limits.flops;  // 2 flops for 4 bytes, or half as fast for 8.
  const int64_t written = stats.rows * measurement.width * element;
  const int64_t cached = limits.levels.end()[-2].capacity;
  const int64_t moved = bytes <= cached ? bytes : std::max(bytes - written - cached, written);
  const double memory = static_cast<double>(moved) / level.bytes_a_second;
  const double seconds = measurement.seconds.at("sptune");
  const double saved = measurement.seconds.at("default") - seconds;
  const bool pays = measurement.pack_seconds > 0 && saved > 0;
  fmt::print("{} {} | {:.0f}% | {:.0f} | {:.3f} | {:.2f} | {} |\n", label(measurement),
             arithmetic > memory ? "arithmetic" : level.name,
             100 * std::max(arithmetic, memory) / seconds, gathered / seconds / 1e9,
             1e6 * measurement.pack_seconds / static_cast<double>(stats.entries),
             static_cast<double>(measurement.packed_bytes) / static_cast<double>(csr),
             pays ? fmt::format("{:.0f}", std::ceil(measurement.pack_seconds / saved)) : "");
}

}  // namespace

void print_limits(const Target& target, const Limits& limits) {
  fmt::print("{}, {} threads: {:.0f} GFLOP/s in f32", target.chip, target.threads,
             limits.flops / 1e9);
  for (const MemoryLevel& level : limits.levels) {
    fmt::print(", {} {:.0f} GB/s", level.name, level.bytes_a_second / 1e9);
  }
  fmt::print(".\n");
}

void print_measurements(std::string_view title, std::span<const Measurement> measurements,
                        const Limits& limits) {
  if (measurements.empty()) return;
  fmt::print("\n## {}\n\n", title);
  print_speeds(measurements);
  fmt::print(
      "\n| Graph | F | Limit | Reached | X read, GB/s | Packing, s a million entries | Memory / "
      "CSR "
      "| Calls to break even |\n|---|--:|---|--:|--:|--:|--:|--:|\n");
  for (const Measurement& measurement : measurements) print_costs(measurement, limits);
}

}  // namespace sptune
