// An array while it is being filled.
#pragma once

#include <span>

#include "core/data/array.h"
#include "core/data/memory.h"

namespace sptune {

/// Not initialised, so that its pages are first touched by the threads that fill it.
template <typename T>
struct FreshArray {
  explicit FreshArray(int64_t count)
      : memory(allocate_bytes(count * int64_t{sizeof(T)})),
        elements(static_cast<T*>(memory.get()), count) {}
  Array<T> filled() const { return {elements, memory}; }

  std::shared_ptr<void> memory;
  std::span<T> elements;
};

}  // namespace sptune
