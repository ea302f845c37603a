// Many short lists of numbers in one array: the working form of the layout algorithms.
#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "core/data/memory.h"

namespace sptune {

/// An array that will be reached into at random.
template <typename T>
std::vector<T> scattered_table(size_t size, T value = {}) {
  std::vector<T> table = reserved_vector<T>(static_cast<int64_t>(size));
  table.resize(size, value);
  return table;
}

struct Lists {
  std::vector<uint32_t> starts = {0};
  std::vector<uint32_t> items;

  uint32_t size() const { return starts.size() - 1; }
  uint32_t length(uint32_t list) const { return starts[list + 1] - starts[list]; }
  std::span<const uint32_t> operator[](uint32_t list) const {
    return {items.data() + starts[list], length(list)};
  }
  /// Makes a list of the items appended since the last one.
  void close() { starts.push_back(items.size()); }
};

/// A stable counting sort into `count` lists. `produce(add)` runs twice, and each time must make
/// the same calls of `add(list, item)`.
template <typename Produce>
Lists collect_lists(uint32_t count, Produce produce) {
  Lists lists;
  lists.starts = scattered_table<uint32_t>(size_t{count} + 2);
  produce([&](size_t list, uint32_t) { ++lists.starts[list + 2]; });
  std::partial_sum(lists.starts.begin(), lists.starts.end(), lists.starts.begin());
  lists.items = scattered_table<uint32_t>(lists.starts.back());
  produce([&](size_t list, uint32_t item) { lists.items[lists.starts[list + 1]++] = item; });
  lists.starts.pop_back();
  return lists;
}

/// Sums by key, for many small rounds over one large range of keys.
class Tally {
 public:
  explicit Tally(size_t keys) : sums_(scattered_table<uint32_t>(keys)), keys_(keys + 1) {}

  /// `amount` is positive.
  void add(uint32_t key, uint32_t amount) {
    keys_[size_] = key;
    size_ += sums_[key] == 0 ? 1 : 0;  // A branch here would be mispredicted half of the time.
    sums_[key] += amount;
  }
  void prefetch(uint32_t key) const { __builtin_prefetch(&sums_[key]); }
  uint32_t operator[](uint32_t key) const { return sums_[key]; }
  /// Those added to, in the order first seen. The caller may reorder them.
  std::span<uint32_t> keys() { return {keys_.data(), size_}; }
  void clear() {
    for (const uint32_t key : keys()) sums_[key] = 0;
    size_ = 0;
  }

 private:
  std::vector<uint32_t> sums_, keys_;
  size_t size_ = 0;
};

}  // namespace sptune
