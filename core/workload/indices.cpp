#include "core/workload/indices.h"

#include <algorithm>
#include <atomic>

#include "core/data/shares.h"
#include "core/data/sparse_tensor.h"
#include "core/error.h"

namespace sptune {
namespace {

Tensor widened(std::string_view name, const Tensor& given) {
  if (is_real(given.dtype) && given.size() > 0) {
    throw Error("{} must hold integers, not {}", name, to_string(given.dtype));
  }
  return contiguous(given, DType::I64);
}

/// Whether all lie in [0, range). If not, `to` is of no use.
template <typename Index>
bool narrow_all(const Index* from, std::span<int32_t> to, int64_t range) {
  using Bits = std::make_unsigned_t<Index>;
  std::atomic<bool> inside = true;
  in_shares(shares_for(std::ssize(to) / 2), std::ssize(to), [&](int, int64_t first, int64_t end) {
    const auto last = static_cast<Bits>(std::min(range, kMaxExtent) - 1);
    Bits signs = 0;
#pragma omp simd reduction(| : signs)
    for (int64_t k = first; k < end; ++k) {
      signs |= static_cast<Bits>(from[k]) | (last - from[k]);
      to[k] = static_cast<int32_t>(from[k]);
    }
    if (static_cast<Index>(signs) < 0) inside = false;
  });
  return inside;
}

}  // namespace

int64_t index_bound(std::string_view name, const Tensor& given) {
  const Tensor wide = widened(name, given);
  int64_t largest = -1;
  for (const int64_t index : wide.elements<int64_t>()) largest = std::max(largest, index);
  return std::min(largest, kMaxExtent - 1) + 1;
}

Tensor checked_indices(std::string_view name, const Tensor& given, int64_t range) {
  const Tensor narrow = allocate_tensor(DType::I32, given.shape);
  const std::span<int32_t> checked = narrow.elements<int32_t>();
  const bool is_narrow = given.dtype == DType::I32;
  const Tensor plain = is_narrow ? contiguous(given, DType::I32) : widened(name, given);
  if (is_narrow ? narrow_all(static_cast<const int32_t*>(plain.data), checked, range)
                : narrow_all(static_cast<const int64_t*>(plain.data), checked, range)) {
    return narrow;
  }
  const Tensor wide = widened(name, plain);
  const std::span<const int64_t> all = wide.elements<int64_t>();
  const auto found = std::ranges::find_if(all, [&](int64_t n) { return n < 0 || n >= range; });
  if (found == all.end()) throw Error("{} has changed while it was read", name);
  throw Error("element {} of {} is {}, which is outside [0, {})", found - all.begin(), name, *found,
              range);
}

Tensor checked_tuples(std::string_view name, const Tensor& given, const Shape& bounds) {
  if (given.shape[0] != std::ssize(bounds)) {
    throw Error("{} holds tuples of {}, so it needs the shape of an operand that it indexes", name,
                given.shape[0]);
  }
  const Tensor wide = widened(name, given);
  const Tensor checked = allocate_tensor(DType::I32, {1, given.size() / given.shape[0]});
  const std::span<int32_t> numbers = checked.elements<int32_t>();
  const auto* next = static_cast<const int64_t*>(wide.data);
  if (bounds.size() == 1 && narrow_all(next, numbers, bounds[0])) return checked;
  std::ranges::fill(numbers, 0);
  for (size_t axis = 0; axis < bounds.size(); ++axis) {
    const int64_t n = bounds[axis];
    for (size_t tuple = 0; tuple < numbers.size(); ++tuple) {
      const int64_t index = *next++;
      if (index < -n || index >= n) {
        throw Error("tuple {} of {} has {} for axis {}, which is outside [{}, {})", tuple, name,
                    index, axis, -n, n);
      }
      numbers[tuple] = static_cast<int32_t>(numbers[tuple] * n + (index < 0 ? index + n : index));
    }
  }
  return checked;
}

Array<int64_t> checked_offsets(std::string_view name, const Tensor& given) {
  if (given.shape.size() != 1 || given.size() == 0) {
    throw Error("{} has shape {}, but offsets have one axis and start with 0", name,
                to_string(given.shape));
  }
  const Tensor wide = widened(name, given);
  const std::span<const int64_t> offsets = wide.elements<int64_t>();
  if (offsets[0] != 0) throw Error("{} must start at 0, not at {}", name, offsets[0]);
  const auto fall = std::ranges::is_sorted_until(offsets);
  if (fall != offsets.end()) {
    throw Error("{} falls from {} to {} at element {}", name, fall[-1], fall[0],
                fall - offsets.begin());
  }
  return std::vector(offsets.begin(), offsets.end());
}

Tensor as_tensor(const Array<int32_t>& elements) {
  return {.dtype = DType::I32,
          .shape = {elements.size()},
          .data = const_cast<int32_t*>(elements.data()),
          .owner = elements.owner()};
}

Array<int32_t> as_array(const Tensor& tensor) { return {tensor.elements<int32_t>(), tensor.owner}; }

}  // namespace sptune
