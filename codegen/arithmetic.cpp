#include "codegen/arithmetic.h"

#include <llvm/IR/IRBuilder.h>

#include <cmath>
#include <numbers>
#include <numeric>

namespace sptune {
namespace {

using llvm::Value;

/// What the functions need to know of f32 and f64.
struct Format {
  int fraction_bits, exponent_bias;
  int exp_terms, log_terms;  ///< Of the series, to get below half a unit in the last place.
};
constexpr Format kSingle = {23, 127, 7, 5};
constexpr Format kDouble = {52, 1023, 13, 11};

/// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
constexpr double kLn2High = 0x1.62ep-1;
constexpr double kLn2Low = 3.1946184945309417e-05;

/// Builds functions for the type of one value.
class Functions {
 public:
  Functions(llvm::IRBuilderBase& builder, llvm::Type* type)
      : b_(builder),
        type_(type),
        bits_(type->getWithNewType(builder.getIntNTy(type->getScalarSizeInBits()))),
        format_(type->getScalarType()->isFloatTy() ? kSingle : kDouble) {}

  Value* exp(Value* x) {
    // Just far enough for the scale to be 0 at one end, and the product to overflow at the other.
    const double bias = format_.exponent_bias;
    const Reduced r =
        reduce(clamp(x, (0.9 - bias) * std::numbers::ln2, (bias + 1.4) * std::numbers::ln2));
    return b_.CreateFMul(b_.CreateFAdd(r.twice_expm1, number(2)), r.half_scale);
  }

  /// expm1(2|x|) / (expm1(2|x|) + 2), which keeps its precision near 0.
  Value* tanh(Value* x) {
    Value* size = b_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
    const Reduced r = reduce(clamp(b_.CreateFAdd(size, size), 0, 40));
    Value* expm1 = multiply_add(r.twice_expm1, r.half_scale,
                                multiply_add(r.half_scale, number(2), number(-1)));
    return b_.CreateCopySign(b_.CreateFDiv(expm1, b_.CreateFAdd(expm1, number(2))), x);
  }

  Value* sigmoid(Value* x) {
    return b_.CreateFDiv(number(1), b_.CreateFAdd(exp(b_.CreateFNeg(x)), number(1)));
  }

  /// With x = m * 2^e and m within a factor of sqrt(2) of 1: e ln 2 + 2 atanh((m - 1) / (m + 1)).
  Value* log(Value* x) {
    Value* subnormal = b_.CreateFCmpOLT(x, number(std::ldexp(1, 1 - format_.exponent_bias)));
    Value* bits =
        b_.CreateBitCast(b_.CreateSelect(subnormal, b_.CreateFMul(x, number(0x1p60)), x), bits_);
    Value* exponent = b_.CreateAShr(
        b_.CreateSub(bits, b_.CreateBitCast(number(std::sqrt(0.5)), bits_)), format_.fraction_bits);
    Value* m =
        b_.CreateBitCast(b_.CreateSub(bits, b_.CreateShl(exponent, format_.fraction_bits)), type_);
    Value* e = b_.CreateSIToFP(b_.CreateTrunc(exponent, bits_->getWithNewBitWidth(32)), type_);
    e = b_.CreateFSub(e, b_.CreateSelect(subnormal, number(60), number(0)));

    Value* s = b_.CreateFDiv(b_.CreateFSub(m, number(1)), b_.CreateFAdd(m, number(1)));
    Value* series =
        polynomial(b_.CreateFMul(s, s), format_.log_terms, [](int k) { return 2.0 / (2 * k + 1); });
    Value* result = multiply_add(e, number(kLn2High),
                                 multiply_add(s, series, b_.CreateFMul(e, number(kLn2Low))));

    result = b_.CreateSelect(b_.CreateFCmpOEQ(x, number(HUGE_VAL)), x, result);
    result = b_.CreateSelect(b_.CreateFCmpOEQ(x, number(0)), number(-HUGE_VAL), result);
    return b_.CreateSelect(b_.CreateFCmpULT(x, number(0)), number(NAN), result);
  }

 private:
  /// With x = n ln 2 + r: 2 (e^r - 1) and 2^(n - 1). Halving the scale keeps the largest n finite.
  struct Reduced {
    Value* twice_expm1;
    Value* half_scale;
  };

  Reduced reduce(Value* x) {
    // Adding this rounds to a whole number, and leaves the scale's exponent in the lowest bits.
    Value* shifter = number(std::ldexp(1.5, format_.fraction_bits) + format_.exponent_bias - 1);
    Value* shifted = multiply_add(x, number(std::numbers::log2e), shifter);
    Value* n = b_.CreateFSub(shifted, shifter);
    Value* r = multiply_add(n, number(-kLn2Low), multiply_add(n, number(-kLn2High), x));
    Value* series = polynomial(r, format_.exp_terms, [](int k) { return 2 / std::tgamma(k + 2); });
    Value* scale = b_.CreateShl(b_.CreateBitCast(shifted, bits_), format_.fraction_bits);
    return {b_.CreateFMul(r, series), b_.CreateBitCast(scale, type_)};
  }

  /// NaN passes through.
  Value* clamp(Value* x, double least, double most) {
    x = b_.CreateSelect(b_.CreateFCmpOGT(number(least), x), number(least), x);
    return b_.CreateSelect(b_.CreateFCmpOLT(number(most), x), number(most), x);
  }

  Value* polynomial(Value* x, int terms, double (*coefficient)(int)) {
    Value* sum = number(coefficient(terms - 1));
    for (int k = terms - 2; k >= 0; --k) sum = multiply_add(sum, x, number(coefficient(k)));
    return sum;
  }

  Value* multiply_add(Value* a, Value* b, Value* c) {
    return b_.CreateFAdd(b_.CreateFMul(a, b), c);
  }
  Value* number(double value) const { return llvm::ConstantFP::get(type_, value); }

  llvm::IRBuilderBase& b_;
  llvm::Type* type_;
  llvm::Type* bits_;
  Format format_;
};

}  // namespace

Value* emit_merge(llvm::IRBuilderBase& builder, Op op, Value* total, Value* term) {
  if (op == Op::Add) return builder.CreateFAdd(total, term);
  if (op == Op::Mul) return builder.CreateFMul(total, term);
  // The comparison keeps a NaN total. LLVM's own `maximum` also orders zeros, at twice the cost.
  Value* wins =
      op == Op::Max ? builder.CreateFCmpOGT(term, total) : builder.CreateFCmpOLT(term, total);
  return builder.CreateSelect(builder.CreateFCmpORD(term, term),
                              builder.CreateSelect(wins, term, total), term);
}

Value* emit_merge_lanes(llvm::IRBuilderBase& builder, Op op, std::vector<Value*> vectors) {
  const int lanes =
      static_cast<int>(llvm::cast<llvm::FixedVectorType>(vectors[0]->getType())->getNumElements());
  llvm::SmallVector<int> near(lanes), far(lanes);
  // Lane k of a vector holds a part of its result k % results. Each round halves the vectors.
  int results = 1;
  for (; vectors.size() > 1; results *= 2) {
    for (int lane = 0; lane < lanes; ++lane) {
      near[lane] = (lane & ~results) + ((lane & results) != 0 ? lanes : 0);
      far[lane] = near[lane] + results;
    }
    std::vector<Value*> halved;
    for (size_t index = 0; index < vectors.size(); index += 2) {
      Value* a = vectors[index];
      Value* b = vectors[std::min(index + 1, vectors.size() - 1)];
      Value* first = builder.CreateShuffleVector(a, b, near);
      halved.push_back(emit_merge(builder, op, first, builder.CreateShuffleVector(a, b, far)));
    }
    vectors = std::move(halved);
  }
  Value* vector = vectors[0];
  for (int half = lanes / 2; half >= results; half /= 2) {
    std::iota(near.begin(), near.end(), 0);
    const llvm::ArrayRef<int> order = near;
    Value* lower = builder.CreateShuffleVector(vector, order.take_front(half));
    vector = emit_merge(builder, op, lower,
                        builder.CreateShuffleVector(vector, order.slice(half, half)));
  }
  return vector;
}

Value* emit_function(llvm::IRBuilderBase& builder, Op op, Value* x) {
  Functions functions(builder, x->getType());
  switch (op) {
    case Op::Exp: return functions.exp(x);
    case Op::Log: return functions.log(x);
    case Op::Tanh: return functions.tanh(x);
    default: return functions.sigmoid(x);
  }
}

Value* emit_widen(llvm::IRBuilderBase& builder, DType dtype, Value* stored) {
  const auto like = [&](llvm::Type* element) { return stored->getType()->getWithNewType(element); };
  switch (dtype) {
    case DType::F32:
    case DType::F64: return stored;
    case DType::BF16:
      return builder.CreateBitCast(
          builder.CreateShl(builder.CreateZExt(stored, like(builder.getInt32Ty())), 16),
          like(builder.getFloatTy()));
    case DType::F16:
      return builder.CreateFPExt(builder.CreateBitCast(stored, like(builder.getHalfTy())),
                                 like(builder.getFloatTy()));
    default: return builder.CreateZExt(stored, like(builder.getInt64Ty()));
  }
}

Value* emit_narrow(llvm::IRBuilderBase& builder, DType dtype, Value* value) {
  const auto like = [&](llvm::Type* element) { return value->getType()->getWithNewType(element); };
  llvm::Type* stored = like(builder.getInt16Ty());
  if (dtype == DType::F16) {
    return builder.CreateBitCast(builder.CreateFPTrunc(value, like(builder.getHalfTy())), stored);
  }
  if (dtype != DType::BF16) return value;
  // Round to nearest, ties to even. A NaN must not carry into its sign.
  Value* bits = builder.CreateBitCast(value, like(builder.getInt32Ty()));
  const auto integer = [&](uint64_t n) { return llvm::ConstantInt::get(bits->getType(), n); };
  Value* odd = builder.CreateAnd(builder.CreateLShr(bits, 16), 1);
  Value* rounded = builder.CreateAdd(builder.CreateAdd(bits, integer(0x7fff)), odd);
  rounded = builder.CreateSelect(builder.CreateFCmpUNO(value, value), integer(0x7fc00000), rounded);
  return builder.CreateTrunc(builder.CreateLShr(rounded, 16), stored);
}

}  // namespace sptune
