// NumPy's .npy files.
#pragma once

#include <string>
#include <string_view>

#include "core/data/tensor.h"
#include "core/io/file.h"

namespace sptune {

/// In either order and byte order. Booleans and integers become i32 or i64 unless `DType` has them.
Tensor read_npy(const std::string& path);

/// Whole or not at all. NumPy has no bf16, so that is written as f32.
void write_npy(const std::string& path, const Tensor& tensor);

// The parts of the format, for the archives that hold it.

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

Tensor read_npy(InputFile& file);
/// An array that holds one short ASCII string.
std::string read_npy_word(InputFile& file);

/// What comes before the elements. `descr` is NumPy's name for their type, such as "<f4".
std::string npy_header(std::string_view descr, const Shape& shape);
std::string_view npy_descr(DType dtype);

}  // namespace sptune
