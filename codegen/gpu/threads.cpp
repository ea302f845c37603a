#include "codegen/gpu/threads.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <bit>

#include "codegen/arithmetic.h"
#include "core/target.h"

namespace sptune {
namespace {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

constexpr unsigned kGlobalSpace = 1;
constexpr unsigned kSharedSpace = 3;

void annotate(llvm::Function& function, const char* key, int value) {
  llvm::LLVMContext& context = function.getContext();
  auto* number = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value);
  function.getParent()
      ->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(llvm::MDNode::get(
          context, {llvm::ValueAsMetadata::get(&function), llvm::MDString::get(context, key),
                    llvm::ConstantAsMetadata::get(number)}));
}

/// The range lets LLVM drop guards that always hold, and keep arithmetic in 32 bits.
Value* read_register(llvm::IRBuilderBase& builder, intrinsic::ID id, int64_t count) {
  if (count == 1) return builder.getInt32(0);
  llvm::CallInst* value = builder.CreateIntrinsic(id, {}, {});
  value->setMetadata(llvm::LLVMContext::MD_range,
                     llvm::MDBuilder(builder.getContext())
                         .createRange({32, 0}, {32, static_cast<uint64_t>(count)}));
  return value;
}

/// The threads of the warp that are certain to arrive with this one: those that differ from it only
/// along axes that have not parted, and that fit in a warp. A whole warp is a constant.
Value* member_mask(llvm::IRBuilderBase& builder, const Shuffle& shuffle, const Geometry& geometry) {
  uint32_t free_bits = 0;
  for (unsigned axis = 0, stride = 1; axis < 3; stride *= geometry.threads[axis++]) {
    const unsigned threads = geometry.threads[axis];
    if (!std::has_single_bit(threads) || stride * threads > kWarpThreads) break;
    if (!shuffle.apart[axis]) free_bits |= (threads - 1) * stride;
  }
  uint32_t first_team = 0;
  for (uint32_t lane = 0; lane < kWarpThreads; ++lane) {
    if ((lane & ~free_bits) == 0) first_team |= 1U << lane;
  }
  if (free_bits == kWarpThreads - 1) return builder.getInt32(first_team);
  Value* lane = read_register(builder, intrinsic::nvvm_read_ptx_sreg_laneid, kWarpThreads);
  return builder.CreateShl(builder.getInt32(first_team), builder.CreateAnd(lane, ~free_bits));
}

/// `value` of the thread whose lane differs in the bit `distance`, moved 32 bits at a time.
Value* exchange(llvm::IRBuilderBase& builder, Value* members, Value* value, int distance) {
  const auto move = [&](Value* bits) -> Value* {
    return builder.CreateIntrinsic(
        intrinsic::nvvm_shfl_sync_bfly_i32, {},
        {members, builder.CreateTrunc(bits, builder.getInt32Ty()), builder.getInt32(distance),
         builder.getInt32(kWarpThreads - 1)});
  };
  llvm::Type* type = value->getType();
  Value* bits = builder.CreateBitCast(value, builder.getIntNTy(type->getScalarSizeInBits()));
  Value* moved = builder.CreateZExt(move(bits), bits->getType());
  if (type->isDoubleTy()) {
    Value* high = builder.CreateZExt(move(builder.CreateLShr(bits, 32)), bits->getType());
    moved = builder.CreateOr(moved, builder.CreateShl(high, 32));
  }
  return builder.CreateBitCast(moved, type);
}

}  // namespace

llvm::Function* declare_gpu_kernel(llvm::Module& module, const LoopNest& nest,
                                   const Geometry& geometry, const std::string& symbol) {
  llvm::IRBuilder<> types(module.getContext());
  std::vector<llvm::Type*> arguments;
  for (const auto& [name, parameter] : nest.parameters) {
    arguments.push_back(parameter.source.is_scalar() ? static_cast<llvm::Type*>(types.getInt64Ty())
                                                     : types.getPtrTy(kGlobalSpace));
  }
  auto* function =
      llvm::Function::Create(llvm::FunctionType::get(types.getVoidTy(), arguments, false),
                             llvm::Function::ExternalLinkage, symbol, module);
  unsigned index = 0;
  for (const auto& [name, parameter] : nest.parameters) function->getArg(index++)->setName(name);
  function->setConvergent();
  annotate(*function, "kernel", 1);
  // Knowing the block's size, the assembler keeps within the registers that so many threads have.
  annotate(*function, "reqntidx", geometry.threads[0]);
  annotate(*function, "reqntidy", geometry.threads[1]);
  annotate(*function, "reqntidz", geometry.threads[2]);
  // Left to itself, it saves registers by waiting for each load before it starts the next.
  annotate(*function, "minctasm", 1);
  return function;
}

std::map<std::string, Value*, std::less<>> emit_indices(llvm::IRBuilderBase& builder,
                                                        const Geometry& geometry) {
  constexpr std::array kBlock = {intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                                 intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                                 intrinsic::nvvm_read_ptx_sreg_ctaid_z};
  constexpr std::array kThread = {intrinsic::nvvm_read_ptx_sreg_tid_x,
                                  intrinsic::nvvm_read_ptx_sreg_tid_y,
                                  intrinsic::nvvm_read_ptx_sreg_tid_z};
  std::map<std::string, Value*, std::less<>> indices;
  const auto add = [&](const char* name, intrinsic::ID id, int64_t count) {
    indices[name] =
        builder.CreateZExt(read_register(builder, id, count), builder.getInt64Ty(), name);
  };
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t most = kMaxBlocksAlong[axis];
    add(kBlockIndex[axis], kBlock[axis],
        std::clamp<int64_t>(as_constant(geometry.blocks[axis]).value_or(most), 1, most));
    add(kThreadIndex[axis], kThread[axis], geometry.threads[axis]);
  }
  return indices;
}

Value* emit_shared(llvm::IRBuilderBase& builder, llvm::Type* type, const std::string& name) {
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  if (llvm::GlobalVariable* known = module.getNamedGlobal(name)) return known;
  // Only of an internal name does LLVM replace the dots, which PTX does not allow.
  auto* buffer = new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::InternalLinkage,
                                          llvm::UndefValue::get(type), name, nullptr,
                                          llvm::GlobalValue::NotThreadLocal, kSharedSpace);
  buffer->setAlignment(llvm::Align(16));
  return buffer;
}

void emit_barrier(llvm::IRBuilderBase& builder) {
  builder.CreateIntrinsic(intrinsic::nvvm_barrier0, {}, {});
}

void emit_merge_threads(llvm::IRBuilderBase& builder, const Shuffle& shuffle,
                        const Geometry& geometry, std::span<Value*> values) {
  int stride = 1;
  for (int axis = 0; axis < shuffle.axis; ++axis) stride *= geometry.threads[axis];
  Value* members = member_mask(builder, shuffle, geometry);
  for (int half = geometry.threads[shuffle.axis] / 2; half > 0; half /= 2) {
    for (Value*& value : values) {
      value =
          emit_merge(builder, shuffle.op, value, exchange(builder, members, value, half * stride));
    }
  }
}

}  // namespace sptune
