// Memory for tensors and workspaces. Large blocks lie on huge pages and are reused once freed, so
// that an output allocated on every call does not pay for page faults on every call.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace sptune {

/// Aligned to a cache line, and not initialised. Throws std::bad_alloc.
std::shared_ptr<void> allocate_bytes(int64_t bytes);

/// Asks for huge pages under as much of the range as they fit.
void advise_huge_pages(void* data, int64_t bytes);

/// An empty vector with room for `capacity` elements, on huge pages if it is large: filling it and
/// reaching into it at random then cost far fewer faults and misses.
template <typename T>
std::vector<T> reserved_vector(int64_t capacity) {
  std::vector<T> elements;
  elements.reserve(capacity);
  advise_huge_pages(elements.data(), capacity * int64_t{sizeof(T)});
  return elements;
}

}  // namespace sptune
