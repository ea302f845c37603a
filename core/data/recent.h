// The values that were last asked for, by key. Not for several threads at once.
#pragma once

#include <algorithm>
#include <list>
#include <optional>
#include <string>

namespace sptune {

template <typename Value>
class Recent {
 public:
  explicit Recent(size_t most) : most_(most) {}

  /// Null if it is not kept.
  const Value* find(std::string_view key) {
    const auto found = std::ranges::find(kept_, key, &Entry::first);
    if (found == kept_.end()) return nullptr;
    kept_.splice(kept_.begin(), kept_, found);
    return &found->second;
  }

  /// Gives the value that had to make room, so that the caller can destroy it outside a lock.
  std::optional<Value> add(std::string key, Value value) {
    kept_.emplace_front(std::move(key), std::move(value));
    if (kept_.size() <= most_) return std::nullopt;
    Value dropped = std::move(kept_.back().second);
    kept_.pop_back();
    return dropped;
  }

 private:
  using Entry = std::pair<std::string, Value>;

  size_t most_;
  std::list<Entry> kept_;  ///< Latest first.
};

}  // namespace sptune
