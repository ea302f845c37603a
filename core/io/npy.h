// NumPy's .npy files.
#pragma once

#include <string>

#include "core/data/tensor.h"

namespace sptune {

/// In either order and byte order. Booleans and integers become i32 or i64 unless `DType` has them.
Tensor read_npy(const std::string& path);

/// Whole or not at all. NumPy has no bf16, so that is written as f32.
void write_npy(const std::string& path, const Tensor& tensor);

}  // namespace sptune
