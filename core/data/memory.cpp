#include "core/data/memory.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <new>
#include <vector>

namespace sptune {
namespace {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kHugePage = 2 << 20;
constexpr int64_t kLargeBlock = kHugePage / 2;

struct Block {
  void* data = nullptr;
  int64_t bytes = 0;
};

struct OutOfMemory : std::bad_alloc {
  const char* what() const noexcept override { return "this needs more memory than there is"; }
};

Block allocate_block(int64_t bytes, int64_t alignment) {
  const int64_t rounded = (std::max<int64_t>(bytes, 1) + alignment - 1) / alignment * alignment;
  void* data = std::aligned_alloc(alignment, rounded);
  if (data == nullptr) throw OutOfMemory();
  return {data, rounded};
}

/// The large blocks that were freed last.
class Pool {
 public:
  /// Never destroyed, since tensors may be freed after static destructors have run.
  static Pool& instance() {
    static Pool* const pool = new Pool;
    return *pool;
  }

  Block take(int64_t bytes) {
    {
      const std::lock_guard lock(mutex_);
      // The newest that fits is the likeliest to be in cache still.
      const auto found = std::find_if(blocks_.rbegin(), blocks_.rend(), [&](const Block& block) {
        return block.bytes >= bytes && block.bytes <= bytes + bytes / 4 + kHugePage;
      });
      if (found != blocks_.rend()) return remove(std::prev(found.base()));
    }
    const Block block = allocate_block(bytes, kHugePage);
    advise_huge_pages(block.data, block.bytes);
    return block;
  }

  void give_back(Block block) {
    if (block.bytes > kMaxBytes) {
      std::free(block.data);
      return;
    }
    const std::lock_guard lock(mutex_);
    while (blocks_.size() == kMaxBlocks || bytes_ + block.bytes > kMaxBytes) {
      std::free(remove(blocks_.begin()).data);
    }
    blocks_.push_back(block);
    bytes_ += block.bytes;
  }

 private:
  static constexpr size_t kMaxBlocks = 24;
  static constexpr int64_t kMaxBytes = int64_t{1} << 30;

  Pool() {
    blocks_.reserve(kMaxBlocks);
    // A child must not inherit the mutex from a thread that it does not have.
    const auto unlock = [] { mutex_.unlock(); };
    pthread_atfork([] { mutex_.lock(); }, unlock, unlock);
  }

  Block remove(std::vector<Block>::iterator place) {
    const Block block = *place;
    blocks_.erase(place);
    bytes_ -= block.bytes;
    return block;
  }

  static inline std::mutex mutex_;
  std::vector<Block> blocks_;  ///< Oldest first.
  int64_t bytes_ = 0;
};

}  // namespace

void advise_huge_pages(void* data, int64_t bytes) {
  size_t space = bytes;
  if (std::align(kHugePage, kHugePage, data, space) == nullptr) return;
  madvise(data, space / kHugePage * kHugePage, MADV_HUGEPAGE);  // A refusal costs speed alone.
}

std::shared_ptr<void> allocate_bytes(int64_t bytes) {
  if (bytes < kLargeBlock) return {allocate_block(bytes, kCacheLine).data, std::free};
  const Block block = Pool::instance().take(bytes);
  return {block.data, [block](void*) { Pool::instance().give_back(block); }};
}

}  // namespace sptune
