#include "memory.h"

#include "failure.h"

namespace stand_in {

uint64_t Memory::allocate(size_t bytes) {
  if (bytes == 0) throw Failure{kInvalidValue, "an allocation of no bytes"};
  if (bytes > kCapacity - used_) throw Failure{kOutOfMemory, ""};
  const uint64_t address = next_;
  allocations_[address].assign(bytes, std::byte{0xff});
  next_ += (bytes / 256 + 4096) * 256;  // No address is used twice, or lies near another's.
  used_ += bytes;
  return address;
}

void Memory::free(uint64_t address) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end()) throw Failure{kInvalidValue, "that is no allocation"};
  used_ -= found->second.size();
  allocations_.erase(found);
}

std::byte* Memory::find(uint64_t address, size_t bytes) {
  auto found = allocations_.upper_bound(address);
  if (found == allocations_.begin()) return nullptr;
  auto& [first, contents] = *--found;
  const uint64_t offset = address - first;
  return offset <= contents.size() && bytes <= contents.size() - offset ? contents.data() + offset
                                                                        : nullptr;
}

Memory& memory() {
  static auto& instance = *new Memory;
  return instance;
}

}  // namespace stand_in
