// The kernel benchmark's tables, in Markdown.
#pragma once

#include <span>
#include <string>

#include "core/data/graph_stats.h"
#include "machine.h"
#include "timing.h"

namespace sptune {

/// One graph at one width.
struct Measurement {
  std::string graph;
  GraphStats stats;
  DType dtype = DType::F32;
  int64_t width = 0;
  Timings seconds;  ///< Of "sptune" and "default", and of "loop" and "MKL" where they exist.
  std::string source;
  double pack_seconds = 0;
  int64_t packed_bytes = 0;
};

void print_limits(const Target& target, const Limits& limits);

/// Prints a table of speeds with their geometric means, and one of limits and packing costs.
void print_measurements(std::string_view title, std::span<const Measurement> measurements,
                        const Limits& limits);

}  // namespace sptune
