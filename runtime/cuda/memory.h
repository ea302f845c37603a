// Tensors in a GPU's memory. Each function returns when its work is done.
#pragma once

#include "core/data/tensor.h"

namespace sptune::cuda {

/// Contiguous, and not initialised. Freeing it waits for the GPU's work.
Tensor allocate(DType dtype, Shape shape, int ordinal);

/// A contiguous copy of a tensor of the host's.
Tensor upload(const Tensor& host, int ordinal);
Tensors upload(const Tensors& host, int ordinal);

/// Both must be contiguous, and of one type and size. Work on the default stream comes first.
void download(const Tensor& device, const Tensor& host);
void download(const Tensors& device, const Tensors& host);

/// Sets every byte of a contiguous tensor.
void fill(const Tensor& device, uint8_t byte);

}  // namespace sptune::cuda
