// An immutable array that is cheap to copy: a span, and whatever keeps it alive.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace sptune {

template <typename T>
class Array {
 public:
  Array() = default;
  Array(std::vector<T> elements) {  // NOLINT(google-explicit-constructor)
    auto stored = std::make_shared<const std::vector<T>>(std::move(elements));
    elements_ = *stored;
    owner_ = std::move(stored);
  }
  Array(std::span<const T> elements, std::shared_ptr<const void> owner)
      : elements_(elements), owner_(std::move(owner)) {}

  const T& operator[](int64_t index) const { return elements_[index]; }
  const T& back() const { return elements_.back(); }
  const T* data() const { return elements_.data(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  int64_t size() const { return std::ssize(elements_); }
  bool empty() const { return elements_.empty(); }
  const std::shared_ptr<const void>& owner() const { return owner_; }

 private:
  std::span<const T> elements_;
  std::shared_ptr<const void> owner_;
};

}  // namespace sptune
