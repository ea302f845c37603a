#include "runtime/call_checks.h"

#include <algorithm>
#include <cstdint>

#include "core/error.h"
#include "schedule/table.h"

namespace sptune {
namespace {

using Shapes = decltype(Workload::inputs);

void check_operands(const Workload& workload, std::string_view role, const Shapes& wanted,
                    const Tensors& given) {
  for (const auto& [name, tensor] : given) {
    const auto shape = wanted.find(name);
    if (shape == wanted.end()) {
      throw Error("{} is not an {} of this plan; its {}s are: {}", name, role, role,
                  list_of(wanted, &Shapes::value_type::first));
    }
    check_shape(name, tensor.shape, shape->second);
    if (tensor.dtype != workload.dtype) {
      throw Error("{} has type {}, but the plan is for {}", name, to_string(tensor.dtype),
                  to_string(workload.dtype));
    }
  }
  for (const auto& [name, shape] : wanted) {
    if (!given.contains(name))
      throw Error("the {} {}, of shape {}, is missing", role, name, to_string(shape));
  }
}

/// From the first byte to just past the last.
std::pair<intptr_t, intptr_t> extent_in_memory(const Tensor& tensor) {
  auto first = reinterpret_cast<intptr_t>(tensor.data);
  if (tensor.strides.empty() || tensor.size() == 0) return {first, first + tensor.bytes()};
  intptr_t last = first + byte_size(tensor.dtype);
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const int64_t span = (tensor.shape[axis] - 1) * tensor.strides[axis] * byte_size(tensor.dtype);
    (span < 0 ? first : last) += span;
  }
  return {first, last};
}

bool overlap(const Tensor& a, const Tensor& b) {
  const auto [a_first, a_last] = extent_in_memory(a);
  const auto [b_first, b_last] = extent_in_memory(b);
  return std::max(a_first, b_first) < std::min(a_last, b_last);
}

std::string place_of(int device) {
  return device == kHost ? "cpu" : fmt::format("cuda:{}", device);
}

/// A GPU's plan copies nothing, so it takes only what its kernels can read as it is.
void check_place(const std::string& name, const Tensor& tensor, int device) {
  if (tensor.device != device) {
    throw Error("{} is on {}, but the plan is for {}", name, place_of(tensor.device),
                place_of(device));
  }
  if (device == kHost) return;
  if (!tensor.is_contiguous()) {
    throw Error("{} has strides {}, but on a GPU it must be contiguous", name,
                to_string(tensor.strides));
  }
  if (reinterpret_cast<intptr_t>(tensor.data) % byte_size(tensor.dtype) != 0) {
    throw Error("the address of {} is not a multiple of the size of {}", name,
                to_string(tensor.dtype));
  }
}

}  // namespace

void check_shape(std::string_view operand, const Shape& given, const Shape& wanted) {
  const auto without_ones = [](Shape shape) {
    std::erase(shape, 1);
    return shape;
  };
  if (given != wanted && without_ones(given) != without_ones(wanted)) {
    throw Error("{} has shape {}, but the plan is for {}", operand, to_string(given),
                to_string(wanted));
  }
}

void check_call(const Workload& workload, const Tensors& inputs, const Tensors& outputs,
                int device) {
  check_operands(workload, "input", workload.inputs, inputs);
  check_operands(workload, "output", workload.outputs, outputs);
  for (const Tensors* operands : {&inputs, &outputs}) {
    for (const auto& [name, tensor] : *operands) check_place(name, tensor, device);
  }
  for (const auto& [name, output] : outputs) {
    const auto [first, last] = extent_in_memory(output);
    if (last - first < output.bytes())
      throw Error("the elements of the output {} overlap each other", name);
    for (const Tensors* others : {&inputs, &outputs}) {
      for (const auto& [other_name, other] : *others) {
        if (&other != &output && overlap(output, other)) {
          throw Error("the output {} overlaps {}; give it memory of its own", name, other_name);
        }
      }
    }
  }
}

}  // namespace sptune
