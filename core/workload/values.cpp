#include "core/workload/values.h"

#include <cstring>

#include "core/error.h"

namespace sptune {

bool is_all_ones(const Tensor& values) {
  const Tensor plain = contiguous(values, values.dtype);
  if (plain.size() == 0) return true;
  const auto* bytes = static_cast<const char*>(plain.data);
  const int64_t each = byte_size(plain.dtype);
  return plain.get(0) == 1 && std::memcmp(bytes, bytes + each, plain.bytes() - each) == 0;
}

bool has_blocks(const Operand& operand, const Shape& shape) {
  const bool only_heads =
      std::ssize(operand.axes) == operand.levels + 1 && operand.axes.back().optional;
  return !only_heads && Tensor{.shape = shape}.size() > shape[0];
}

Tensor spread_values(const Operand& operand, const std::optional<Tensor>& values, DType dtype,
                     const Shape& shape) {
  if (values && values->size() == Tensor{.shape = shape}.size()) return contiguous(*values, dtype);
  if (values && has_blocks(operand, shape)) {
    throw Error("{} needs values of shape {}, but has {}", operand.name, to_string(shape),
                to_string(values->shape));
  }
  Tensor repeated = values ? contiguous(*values, dtype) : make_tensor(dtype, {}, {{1.0}});
  repeated.shape = shape;
  repeated.strides.assign(shape.size(), 0);
  repeated.strides[0] = values ? 1 : 0;
  return contiguous(repeated, dtype);
}

}  // namespace sptune
