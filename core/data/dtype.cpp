#include "core/data/dtype.h"

#include <array>

#include "core/data/scalar.h"
#include "core/error.h"

namespace sptune {

std::string_view to_string(DType dtype) {
  constexpr std::array kNames = {"f32", "f64", "bf16", "f16", "i32", "i64", "u16", "u32"};
  return kNames[static_cast<size_t>(dtype)];
}

DType parse_real_dtype(std::string_view text) {
  for (const DType dtype : {DType::F32, DType::F64, DType::BF16, DType::F16}) {
    if (to_string(dtype) == text) return dtype;
  }
  throw Error("unknown type '{}'; the types are f32, f64, bf16 and f16", text);
}

int64_t byte_size(DType dtype) {
  return with_scalar_type(dtype, []<typename T>(T) { return int64_t{sizeof(T)}; });
}

}  // namespace sptune
