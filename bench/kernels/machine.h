// What this machine can do at best, to put a kernel's time beside.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/target.h"

namespace sptune {

struct MemoryLevel {
  std::string name;
  int64_t capacity = 0;  ///< For all threads together.
  double bytes_a_second = 0;
};

struct Limits {
  double flops = 0;                 ///< Of f32 multiply-adds, counted as two each.
  std::vector<MemoryLevel> levels;  ///< L2, L3 and memory, by sequential reads.
};

/// Measured on all of the target's threads at once.
Limits measure_limits(const Target& target);

}  // namespace sptune
