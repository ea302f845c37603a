// cuSPARSE at its best: 32-bit indices, descriptors and buffers kept, and preprocessing done.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/data/sparse_tensor.h"

namespace sptune {

struct GpuRival {
  std::string name;
  std::function<void()> queue;  ///< Puts one call on the default stream.
};

// The dense operands are row-major f32 on one GPU, whose context is current. Each function gives
// the algorithms that take them, and none if cuSPARSE cannot start.

/// Y = A X, where A has values in the order stored.
std::vector<GpuRival> cusparse_spmm(const SparseTensor& a, const Tensor& x, const Tensor& y);
/// E = U V' at the entries of A.
std::vector<GpuRival> cusparse_sddmm(const SparseTensor& a, const Tensor& u, const Tensor& v,
                                     const Tensor& e);

}  // namespace sptune
