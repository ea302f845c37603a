// The C++ type of each `DType`, for code that is written once for all of them.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "core/data/dtype.h"

namespace sptune {

/// The upper half of a float.
class BFloat16 {
 public:
  BFloat16() = default;
  /// Rounds to nearest, ties to even.
  explicit BFloat16(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t rounded = bits + 0x7fff + ((bits >> 16) & 1);
    bits_ = static_cast<uint16_t>((std::isnan(value) ? bits | 0x400000 : rounded) >> 16);
  }
  operator float() const {  // NOLINT(google-explicit-constructor)
    return std::bit_cast<float>(uint32_t{bits_} << 16);
  }

 private:
  uint16_t bits_ = 0;
};

/// Calls `visit` with a zero of the type that `dtype` names.
template <typename Visit>
auto with_scalar_type(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::F32: return visit(float{});
    case DType::F64: return visit(double{});
    case DType::BF16: return visit(BFloat16{});
    case DType::F16: return visit(_Float16{});
    case DType::I32: return visit(int32_t{});
    case DType::I64: return visit(int64_t{});
    case DType::U16: return visit(uint16_t{});
    case DType::U32: return visit(uint32_t{});
  }
  __builtin_unreachable();
}

}  // namespace sptune
