// Checks the integer operands, which kernels then trust. Each result is a copy of its own.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/data/array.h"
#include "core/data/tensor.h"

namespace sptune {

/// One more than the largest element; 0 if there is none.
int64_t index_bound(std::string_view name, const Tensor& given);

/// As i32. Throws `Error` on an element outside [0, range).
Tensor checked_indices(std::string_view name, const Tensor& given, int64_t range);

/// Tuples along the first axis, as row-major numbers in `bounds`, of shape [1, tuples].
/// Coordinates in [-n, 0) wrap; any other outside [0, n) throws `Error`.
Tensor checked_tuples(std::string_view name, const Tensor& given, const Shape& bounds);

/// Throws `Error` unless `given` has one axis, starts at 0 and never falls.
Array<int64_t> checked_offsets(std::string_view name, const Tensor& given);

/// An i32 tensor of one axis that shares `elements`.
Tensor as_tensor(const Array<int32_t>& elements);
/// The elements of a contiguous i32 tensor, shared.
Array<int32_t> as_array(const Tensor& tensor);

}  // namespace sptune
