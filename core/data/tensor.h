// A dense array. Copies of a `Tensor` share their elements.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/data/dtype.h"
#include "core/target.h"

namespace sptune {

using Shape = std::vector<int64_t>;

struct Tensor {
  DType dtype = DType::F32;
  Shape shape;
  Shape strides;  ///< In elements, of any sign. Empty means row-major without gaps.
  void* data = nullptr;
  std::shared_ptr<const void> owner;  ///< Keeps `data` alive; null if the caller does.
  int device = kHost;  ///< Or the ordinal of the GPU that holds `data`, which only a plan can read.

  int64_t size() const;
  int64_t bytes() const { return size() * byte_size(dtype); }
  bool is_contiguous() const;

  /// The elements of a contiguous tensor whose type is `T`.
  template <typename T>
  std::span<T> elements() const {
    return {static_cast<T*>(data), static_cast<size_t>(size())};
  }

  /// Element number `index` of a contiguous tensor of any type. `set` rounds to nearest.
  double get(int64_t index) const;
  void set(int64_t index, double value) const;
};

/// Operands by name.
using Tensors = std::map<std::string, Tensor, std::less<>>;

/// `Tensor::strides`, spelled out where that is empty.
Shape strides_of(const Tensor& tensor);
/// What a tensor would take. Throws `Error` on a negative extent, and on a size beyond any memory.
int64_t checked_bytes(DType dtype, const Shape& shape);

/// A vector as a tensor of one axis, without copying. `dtype` names `T`.
template <typename T>
Tensor adopt_tensor(DType dtype, std::vector<T> elements) {
  auto stored = std::make_shared<std::vector<T>>(std::move(elements));
  return {.dtype = dtype, .shape = {std::ssize(*stored)}, .data = stored->data(), .owner = stored};
}

/// Contiguous, aligned to a cache line, and not initialised.
Tensor allocate_tensor(DType dtype, Shape shape);
Tensor make_tensor(DType dtype, Shape shape, std::span<const double> elements);
/// Copies between tensors of one shape, whatever their types and strides.
void copy_elements(const Tensor& from, const Tensor& to);
/// `tensor` itself if it is contiguous, of that type and aligned for it, else a converted copy.
Tensor contiguous(const Tensor& tensor, DType dtype);
/// "[2708, 128]"
std::string to_string(const Shape& shape);

}  // namespace sptune
