// What schedules need to know about the machine that runs them.
#pragma once

#include <cstdint>
#include <string>

namespace sptune {

inline constexpr int kMaxThreads = 4096;

struct Target {
  std::string chip;  ///< Identifies the processor model in the log.
  int threads = 1;
  int vector_bytes = 32;
  int vector_registers = 16;
  int64_t l1_bytes = 32 << 10;
  int64_t l2_bytes = 512 << 10;
  int64_t l3_bytes = 16 << 20;
};

/// This machine. With `threads` 0, OpenMP's default thread count.
Target host_target(int threads = 0);

}  // namespace sptune
