#include "core/data/tensor.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

#include "core/data/memory.h"
#include "core/data/scalar.h"
#include "core/error.h"

namespace sptune {

int64_t Tensor::size() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

bool Tensor::is_contiguous() const {
  if (strides.empty() || size() == 0) return true;
  int64_t expected = 1;
  for (size_t a = shape.size(); a-- > 0;) {
    if (shape[a] != 1 && strides[a] != expected) return false;
    expected *= shape[a];
  }
  return true;
}

double Tensor::get(int64_t index) const {
  return with_scalar_type(dtype, [&]<typename T>(T element) {
    std::memcpy(&element, static_cast<const char*>(data) + index * sizeof(T), sizeof(T));
    return static_cast<double>(element);
  });
}

void Tensor::set(int64_t index, double value) const {
  with_scalar_type(dtype, [&]<typename T>(T) {
    const auto element = static_cast<T>(std::is_integral_v<T> ? std::nearbyint(value) : value);
    std::memcpy(static_cast<char*>(data) + index * sizeof(T), &element, sizeof(T));
  });
}

Shape strides_of(const Tensor& tensor) {
  if (!tensor.strides.empty()) return tensor.strides;
  Shape strides(tensor.shape.size());
  std::exclusive_scan(tensor.shape.rbegin(), tensor.shape.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies());
  return strides;
}

int64_t checked_bytes(DType dtype, const Shape& shape) {
  constexpr int64_t kAddressSpace = int64_t{1} << 56;
  // An empty axis must not hide an overflow, since strides multiply the others.
  int64_t bytes = byte_size(dtype);
  for (const int64_t extent : shape) {
    if (extent < 0 || std::max<int64_t>(extent, 1) > kAddressSpace / bytes) {
      throw Error("no tensor can have the shape {}", to_string(shape));
    }
    bytes *= std::max<int64_t>(extent, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

Tensor allocate_tensor(DType dtype, Shape shape) {
  const std::shared_ptr<void> memory = allocate_bytes(checked_bytes(dtype, shape));
  return {.dtype = dtype, .shape = std::move(shape), .data = memory.get(), .owner = memory};
}

Tensor make_tensor(DType dtype, Shape shape, std::span<const double> elements) {
  Tensor tensor = allocate_tensor(dtype, std::move(shape));
  SPTUNE_ASSERT(tensor.size() == std::ssize(elements));
  for (int64_t i = 0; i < std::ssize(elements); ++i) tensor.set(i, elements[i]);
  return tensor;
}

Tensor contiguous(const Tensor& tensor, DType dtype) {
  const bool aligned = reinterpret_cast<uintptr_t>(tensor.data) % byte_size(dtype) == 0;
  if (tensor.dtype == dtype && aligned && tensor.is_contiguous()) return tensor;
  Tensor copy = allocate_tensor(dtype, tensor.shape);
  copy_elements(tensor, copy);
  return copy;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

}  // namespace sptune
