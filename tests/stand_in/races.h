// Finds data races. Results alone miss some: threads that each clear one element and then sum into
// it are right one after another, in any order, and wrong at the same time.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

namespace stand_in {

struct Access {
  uint64_t address, bytes;
  bool writes, shared;
};

/// Remembers who last wrote each place during a launch. A write that races with an earlier read
/// shows when the threads run in the other order.
class Races {
 public:
  void start_block() { block_phase_ = ++phase_; }
  void pass_barrier() { ++phase_; }

  /// False if another block wrote one of the bytes, or another thread did since the last barrier.
  bool allow(unsigned thread, const Access& access);

 private:
  static constexpr uint64_t kElementBytes = 2;
  static constexpr uint64_t kPageBytes = 256;

  struct Writer {
    uint32_t phase = 0, thread = 0;
  };

  uint32_t phase_ = 0, block_phase_ = 0;
  std::unordered_map<uint64_t, std::array<Writer, kPageBytes / kElementBytes>> pages_;
};

}  // namespace stand_in
