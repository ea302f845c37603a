// Tensors across the border to Python, by DLPack or the buffer protocol, and never copied.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string_view>

#include "core/data/tensor.h"

namespace sptune {

enum class Use : uint8_t { Read, Write };

/// A view that keeps `array` alive. Raises TypeError or ValueError about the operand `name`.
Tensor import_anywhere(nanobind::handle array, std::string_view name, Use use = Use::Read);
/// The same, of an array that must be in the host's memory.
Tensor import_tensor(nanobind::handle array, std::string_view name);

/// Nothing unless it is a NumPy array, or a torch tensor that needs no gradient, on the host.
std::optional<Tensor> import_if_plain(nanobind::handle array);

/// What outlives a call is copied, so that no later change by the caller can undo a check.
Tensor copy_of(const Tensor& tensor);

/// Never imports torch.
bool is_torch_tensor(nanobind::handle array);

/// What is following torch's operations, and would miss a kernel. Torch must be imported.
std::optional<std::string_view> torch_transformation();
int torch_threads();

/// A view of the contiguous `tensor`. NumPy has no bf16, so that goes to torch.
nanobind::object export_tensor(Tensor tensor, bool to_torch = false);

}  // namespace sptune
