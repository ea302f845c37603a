#include "core/data/tensor.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

#include "core/data/memory.h"
#include "core/data/scalar.h"
#include "core/error.h"

namespace sptune {
namespace {

/// One axis of a copy, with its steps in bytes.
struct CopyAxis {
  int64_t extent = 1;
  int64_t from_step = 0;
  int64_t to_step = 0;
};

/// Operands may have any alignment, so elements move through memcpy.
template <typename From, typename To>
void copy_run(const char* from, char* to, CopyAxis axis) {
  if constexpr (std::is_same_v<From, To>) {
    if (axis.from_step == sizeof(From) && axis.to_step == sizeof(To)) {
      std::memmove(to, from, axis.extent * sizeof(To));
      return;
    }
  }
  for (int64_t i = 0; i < axis.extent; ++i) {
    From element;
    std::memcpy(&element, from + i * axis.from_step, sizeof element);
    const auto converted = static_cast<To>(element);
    std::memcpy(to + i * axis.to_step, &converted, sizeof converted);
  }
}

using CopyRun = void (*)(const char*, char*, CopyAxis);

CopyRun run_copier(DType from, DType to) {
  return with_scalar_type(from, [to]<typename From>(From) {
    return with_scalar_type(to, []<typename To>(To) -> CopyRun { return copy_run<From, To>; });
  });
}

/// Leaves out axes of one element, and merges neighbours that both tensors store as one run.
std::vector<CopyAxis> copy_axes(const Tensor& from, const Tensor& to) {
  const Shape from_strides = strides_of(from);
  const Shape to_strides = strides_of(to);
  std::vector<CopyAxis> axes;
  for (size_t a = 0; a < from.shape.size(); ++a) {
    CopyAxis axis{from.shape[a], from_strides[a] * byte_size(from.dtype),
                  to_strides[a] * byte_size(to.dtype)};
    if (axis.extent == 1) continue;
    if (!axes.empty() && axes.back().from_step == axis.from_step * axis.extent &&
        axes.back().to_step == axis.to_step * axis.extent) {
      axis.extent *= axes.back().extent;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  if (axes.empty()) axes.emplace_back();
  return axes;
}

void copy_nest(const char* from, char* to, std::span<const CopyAxis> axes, CopyRun copy) {
  const CopyAxis& outer = axes.front();
  if (axes.size() == 1) {
    copy(from, to, outer);
    return;
  }
  for (int64_t i = 0; i < outer.extent; ++i) {
    copy_nest(from + i * outer.from_step, to + i * outer.to_step, axes.subspan(1), copy);
  }
}

}  // namespace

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

void copy_elements(const Tensor& from, const Tensor& to) {
  SPTUNE_ASSERT(from.shape == to.shape);
  if (from.size() == 0) return;
  copy_nest(static_cast<const char*>(from.data), static_cast<char*>(to.data), copy_axes(from, to),
            run_copier(from.dtype, to.dtype));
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
