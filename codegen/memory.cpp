// Masked stores are very slow on some chips, and nothing masks 16-bit elements before AVX-512. So
// a mask that is known becomes a shorter vector, and private buffers are read and written whole.
#include "codegen/memory.h"

#include <llvm/IR/IRBuilder.h>

#include <bit>

#include "codegen/arithmetic.h"

namespace sptune {
namespace {

using llvm::Value;

constexpr llvm::Align kUnaligned;

/// The first lanes of `vector`, or all of it followed by zeros.
Value* resize(llvm::IRBuilderBase& builder, Value* vector, unsigned lanes) {
  const unsigned given = llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
  llvm::SmallVector<int> order;
  for (unsigned lane = 0; lane < lanes; ++lane)
    order.push_back(static_cast<int>(std::min(lane, given)));
  return builder.CreateShuffleVector(vector, llvm::Constant::getNullValue(vector->getType()),
                                     order);
}

Value* plain_load(llvm::IRBuilderBase& builder, llvm::Type* type, const Access& access) {
  llvm::LoadInst* load = builder.CreateAlignedLoad(type, access.address, kUnaligned);
  if (!access.buffer.written) {
    load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                      llvm::MDNode::get(builder.getContext(), {}));
  }
  return load;
}

Value* load_stored(llvm::IRBuilderBase& builder, const Access& access) {
  llvm::Type* element = stored_type(builder, access.buffer.dtype);
  if (!access.lanes) return plain_load(builder, element, access);
  const Lanes& lanes = *access.lanes;
  llvm::Type* vector = llvm::FixedVectorType::get(element, lanes.count);
  Value* zeros = llvm::Constant::getNullValue(vector);
  if (access.address->getType()->isVectorTy()) {
    return builder.CreateMaskedGather(vector, access.address, kUnaligned, lanes.mask, zeros);
  }
  if (may_ignore_mask(access)) return plain_load(builder, vector, access);
  if (std::has_single_bit(lanes.leading) ||
      (lanes.leading > 0 && byte_size(access.buffer.dtype) == 2)) {
    Value* head = plain_load(builder, llvm::FixedVectorType::get(element, lanes.leading), access);
    return resize(builder, head, lanes.count);
  }
  return builder.CreateMaskedLoad(vector, access.address, kUnaligned, lanes.mask, zeros);
}

}  // namespace

bool may_ignore_mask(const Access& access) {
  return !access.lanes->mask || (access.buffer.is_private && !access.lanes->conditional);
}

llvm::Type* stored_type(llvm::IRBuilderBase& builder, DType dtype) {
  if (dtype == DType::F32) return builder.getFloatTy();
  if (dtype == DType::F64) return builder.getDoubleTy();
  return builder.getIntNTy(8 * byte_size(dtype));
}

Value* emit_load(llvm::IRBuilderBase& builder, const Access& access) {
  return emit_widen(builder, access.buffer.dtype, load_stored(builder, access));
}

void emit_store(llvm::IRBuilderBase& builder, const Access& access, Value* value, bool streaming) {
  value = emit_narrow(builder, access.buffer.dtype, value);
  const Lanes* lanes = access.lanes;
  if (access.address->getType()->isVectorTy()) {
    builder.CreateMaskedScatter(value, access.address, kUnaligned, lanes->mask);
  } else if (!lanes || !lanes->mask || (access.buffer.padded && may_ignore_mask(access))) {
    if (streaming && access.buffer.dtype == DType::BF16) {
      // Else LLVM merges the narrowing into the store, and forgets that it streams.
      llvm::Type* words = llvm::FixedVectorType::get(builder.getFloatTy(), lanes->count / 2);
      value = builder.CreateArithmeticFence(builder.CreateBitCast(value, words), words);
    }
    llvm::StoreInst* store = builder.CreateAlignedStore(value, access.address, kUnaligned);
    if (!streaming) return;
    store->setAlignment(
        llvm::Align(std::min<int64_t>(lanes->count * byte_size(access.buffer.dtype), 64)));
    store->setMetadata(llvm::LLVMContext::MD_nontemporal,
                       llvm::MDNode::get(builder.getContext(),
                                         llvm::ConstantAsMetadata::get(builder.getInt32(1))));
  } else if (may_ignore_mask(access)) {
    value = builder.CreateSelect(lanes->mask, value, plain_load(builder, value->getType(), access));
    builder.CreateAlignedStore(value, access.address, kUnaligned);
  } else if (lanes->leading > 0) {
    builder.CreateAlignedStore(resize(builder, value, lanes->leading), access.address, kUnaligned);
  } else {
    builder.CreateMaskedStore(value, access.address, kUnaligned, lanes->mask);
  }
}

}  // namespace sptune
