#include "codegen/gpu/accesses.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/KnownBits.h>

#include <algorithm>
#include <bit>

#include "codegen/gpu/ptx.h"

namespace sptune {
namespace {

using llvm::Value;

/// A pointer as base + constant + the sum of each term times its scale, in bytes that wrap around.
struct Sum {
  Sum(Value* pointer, const llvm::DataLayout& layout) : base(pointer) {
    for (auto* step = llvm::dyn_cast<llvm::GEPOperator>(base); step && step->getNumIndices() == 1;
         step = llvm::dyn_cast<llvm::GEPOperator>(base)) {
      add(step->getOperand(1), layout.getTypeAllocSize(step->getSourceElementType()));
      base = step->getPointerOperand();
    }
  }

  void add(Value* value, uint64_t scale) {
    if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value)) {
      constant += scale * number->getSExtValue();
      return;
    }
    const auto* op = llvm::dyn_cast<llvm::BinaryOperator>(value);
    const auto* factor = op ? llvm::dyn_cast<llvm::ConstantInt>(op->getOperand(1)) : nullptr;
    if (op && op->getOpcode() == llvm::Instruction::Add) {
      add(op->getOperand(0), scale);
      add(op->getOperand(1), scale);
    } else if (factor && op->getOpcode() == llvm::Instruction::Mul) {
      add(op->getOperand(0), scale * factor->getSExtValue());
    } else {
      terms[value] += scale;
    }
  }

  llvm::Align alignment(const llvm::DataLayout& layout) const {
    const auto zeros = [&](const Value* value) {
      return llvm::computeKnownBits(value, layout).countMinTrailingZeros();
    };
    unsigned bits = std::min<unsigned>(zeros(base), std::countr_zero(constant | kGpuAlignment));
    for (const auto& [term, scale] : terms)
      bits = std::min(bits, zeros(term) + std::countr_zero(scale));
    return llvm::Align(uint64_t{1} << bits);
  }

  Value* base;
  uint64_t constant = 0;
  llvm::MapVector<Value*, uint64_t> terms;
};

using Ranks = llvm::DenseMap<const Value*, size_t>;

Value* rebuild(llvm::IRBuilder<>& builder, Sum sum, const Ranks& ranks) {
  auto terms = sum.terms.takeVector();
  std::ranges::stable_sort(terms, {}, [&](const auto& term) { return ranks.lookup(term.first); });
  Value* pointer = sum.base;
  for (const auto& [term, scale] : terms) {
    pointer = builder.CreatePtrAdd(pointer, builder.CreateMul(term, builder.getInt64(scale)));
  }
  return builder.CreatePtrAdd(pointer, builder.getInt64(sum.constant));
}

}  // namespace

void shape_accesses(llvm::Function& function) {
  const llvm::DataLayout& layout = function.getParent()->getDataLayout();
  Ranks ranks;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    ranks.try_emplace(&instruction, ranks.size() + 1);
  }
  const auto shape = [&](auto* access) {
    if (!access) return;
    const Sum sum(access->getPointerOperand(), layout);
    llvm::Type* element = llvm::getLoadStoreType(access)->getScalarType();
    access->setAlignment(std::max(sum.alignment(layout), layout.getABITypeAlign(element)));
    llvm::IRBuilder<> builder(access);
    access->setOperand(access->getPointerOperandIndex(), rebuild(builder, sum, ranks));
  };
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    shape(llvm::dyn_cast<llvm::LoadInst>(&instruction));
    shape(llvm::dyn_cast<llvm::StoreInst>(&instruction));
  }
}

}  // namespace sptune
