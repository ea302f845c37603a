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

void check_call(const Workload& workload, const Tensors& inputs, const Tensors& outputs) {
  check_operands(workload, "input", workload.inputs, inputs);
  check_operands(workload, "output", workload.outputs, outputs);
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
