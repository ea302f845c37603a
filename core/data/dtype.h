// Element types of tensors.
#pragma once

#include <cstdint>
#include <string_view>

namespace sptune {

enum class DType : uint8_t { F32, F64, BF16, F16, I32, I64, U16, U32 };

/// "f32", "bf16", "i64", ...
std::string_view to_string(DType dtype);
/// Reads one of the four real types; throws `Error` on any other word.
DType parse_real_dtype(std::string_view text);
int64_t byte_size(DType dtype);

constexpr bool is_real(DType dtype) { return dtype <= DType::F16; }
/// The type that arithmetic is done in: bf16 and f16 are for storage only.
constexpr DType compute_type(DType dtype) { return dtype == DType::F64 ? DType::F64 : DType::F32; }

}  // namespace sptune
