// The memory of the emulated GPU. Its addresses mean nothing to the host, so code that reads one
// without a copy crashes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace stand_in {

class Memory {
 public:
  static constexpr size_t kCapacity = size_t{4} << 30;

  /// On 256 bytes, as the driver promises, and full of NaN.
  uint64_t allocate(size_t bytes);
  void free(uint64_t address);
  size_t used() const { return used_; }

  /// Where the host finds these bytes, or null unless they lie within one allocation.
  std::byte* find(uint64_t address, size_t bytes);

 private:
  std::map<uint64_t, std::vector<std::byte>> allocations_;
  uint64_t next_ = uint64_t{1} << 56;
  size_t used_ = 0;
};

Memory& memory();

}  // namespace stand_in
