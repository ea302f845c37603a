#include "core/workload/arguments.h"

#include <array>

#include "core/data/hash.h"

namespace sptune {
namespace {

constexpr int kLevels = 256;

/// Each byte of a random word picks one of the `levels`.
template <typename Bits>
void fill_from(const Tensor& levels, const Tensor& tensor, uint64_t seed) {
  const std::span<const Bits> table = levels.elements<Bits>();
  uint64_t state = mix_bits(seed);
  uint64_t word = 0;
  size_t filled = 0;
  for (Bits& element : tensor.elements<Bits>()) {
    word = filled++ % sizeof(word) == 0 ? mix_bits(state++) : word / kLevels;
    element = table[word % kLevels];
  }
}

}  // namespace

Tensor random_tensor(DType dtype, const Shape& shape, uint64_t seed) {
  std::array<double, kLevels> values{};
  for (int k = 0; k < kLevels; ++k) values[k] = (2.0 * k + 1) / kLevels - 1;
  const Tensor levels = make_tensor(dtype, {kLevels}, values);
  Tensor tensor = allocate_tensor(dtype, shape);
  switch (dtype) {
    case DType::F64: fill_from<double>(levels, tensor, seed); break;
    case DType::F32: fill_from<float>(levels, tensor, seed); break;
    default: fill_from<uint16_t>(levels, tensor, seed);
  }
  return tensor;
}

Tensors generate_inputs(const Workload& workload, uint64_t seed) {
  Tensors inputs;
  for (const auto& [name, shape] : workload.inputs) {
    inputs.emplace(name, random_tensor(workload.dtype, shape, mix_bits(seed) + inputs.size()));
  }
  return inputs;
}

Tensors allocate_outputs(const Workload& workload) {
  Tensors outputs;
  for (const auto& [name, shape] : workload.outputs) {
    outputs.emplace(name, allocate_tensor(workload.dtype, shape));
  }
  return outputs;
}

}  // namespace sptune
