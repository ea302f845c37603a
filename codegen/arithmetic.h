// Arithmetic on reals that takes more than one instruction. Each works on scalars and vectors.
#pragma once

#include <vector>

#include "core/data/dtype.h"
#include "core/language/expr.h"

namespace llvm {
class IRBuilderBase;
class Value;
}  // namespace llvm

namespace sptune {

/// `Add`, `Mul`, `Max` or `Min`. A NaN in either argument gives NaN.
llvm::Value* emit_merge(llvm::IRBuilderBase& builder, Op op, llvm::Value* total, llvm::Value* term);
/// Merges the lanes of `vectors[k]` into lane k of the result, pairwise and in a fixed order. That
/// takes about three instructions a vector. There may be as many vectors as each has lanes.
llvm::Value* emit_merge_lanes(llvm::IRBuilderBase& builder, Op op,
                              std::vector<llvm::Value*> vectors);

/// `Exp`, `Log`, `Tanh` or `Sigmoid`, within 4 units in the last place. Results of exp and sigmoid
/// below twice the least normal number may be 0.
llvm::Value* emit_function(llvm::IRBuilderBase& builder, Op op, llvm::Value* x);

/// Between a stored element and the type that it is computed in. 16-bit reals are held as integers.
llvm::Value* emit_widen(llvm::IRBuilderBase& builder, DType dtype, llvm::Value* stored);
llvm::Value* emit_narrow(llvm::IRBuilderBase& builder, DType dtype, llvm::Value* value);

}  // namespace sptune
