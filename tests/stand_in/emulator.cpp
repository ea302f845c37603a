#include "emulator.h"

#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "failure.h"
#include "memory.h"

namespace stand_in {
namespace {

constexpr unsigned kSharedSpace = 3;

llvm::orc::LLJIT& jit() {
  static llvm::orc::LLJIT* const instance = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    auto host = llvm::cantFail(llvm::orc::JITTargetMachineBuilder::detectHost());
    host.setCodeGenOptLevel(llvm::CodeGenOptLevel::None);
    return llvm::cantFail(llvm::orc::LLJITBuilder()
                              .setJITTargetMachineBuilder(host)
                              .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                              .create())
        .release();
  }();
  return *instance;
}

template <typename Function>
llvm::Value* call_host(llvm::IRBuilder<>& builder, Function* function, llvm::Type* result,
                       llvm::ArrayRef<llvm::Value*> arguments) {
  std::vector<llvm::Type*> types;
  for (llvm::Value* argument : arguments) types.push_back(argument->getType());
  llvm::Value* address = builder.CreateIntToPtr(
      builder.getInt64(reinterpret_cast<uint64_t>(function)), builder.getPtrTy());
  return builder.CreateCall(llvm::FunctionType::get(result, types, false), address, arguments);
}

llvm::Value* emulate_intrinsic(llvm::IRBuilder<>& builder, llvm::CallInst& call,
                               llvm::StringRef name) {
  const std::vector<llvm::Value*> arguments(call.arg_begin(), call.arg_end());
  llvm::Type* type = call.getType();
  llvm::Value* axis = builder.getInt32(name.back() - 'x');
  if (name.starts_with("read.ptx.sreg.tid.")) return call_host(builder, thread::index, type, axis);
  if (name.starts_with("read.ptx.sreg.ctaid."))
    return call_host(builder, thread::block_index, type, axis);
  if (name == "read.ptx.sreg.laneid") return call_host(builder, thread::lane, type, {});
  if (name == "barrier0") return call_host(builder, thread::barrier, type, {});
  if (name == "shfl.sync.bfly.i32")
    return call_host(builder, thread::shuffle_butterfly, type, arguments);
  throw Failure{kInvalidPtx, "nothing emulates llvm.nvvm." + name.str()};
}

/// Sends the GPU's instructions, and every access outside the thread, through `thread`.
void emulate(llvm::Function& function) {
  const llvm::DataLayout& layout = function.getParent()->getDataLayout();
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    llvm::IRBuilder<> builder(&instruction);
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
      llvm::StringRef name = call->getCalledFunction()->getName();
      if (!name.consume_front("llvm.nvvm.")) continue;
      call->replaceAllUsesWith(emulate_intrinsic(builder, *call, name));
      call->eraseFromParent();
      continue;
    }
    llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
    if (!pointer || pointer->getType()->getPointerAddressSpace() == 0) continue;
    const bool writes = llvm::isa<llvm::StoreInst>(instruction);
    const bool shared = pointer->getType()->getPointerAddressSpace() == kSharedSpace;
    llvm::Value* place =
        call_host(builder, thread::locate, builder.getPtrTy(),
                  {builder.CreatePtrToInt(pointer, builder.getInt64Ty()),
                   builder.getInt64(layout.getTypeStoreSize(llvm::getLoadStoreType(&instruction))),
                   builder.getInt64(llvm::getLoadStoreAlignment(&instruction).value()),
                   builder.getInt32(writes ? 1 : 0), builder.getInt32(shared ? 1 : 0)});
    instruction.setOperand(writes ? 1 : 0, place);
  }
}

/// Adds a function that calls `kernel` with a list of arguments.
void add_entry(llvm::Function& kernel, const std::string& symbol) {
  llvm::IRBuilder<> builder(kernel.getContext());
  auto* entry = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
      llvm::Function::ExternalLinkage, symbol, kernel.getParent());
  builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", entry));
  std::vector<llvm::Value*> arguments;
  for (const llvm::Argument& argument : kernel.args()) {
    arguments.push_back(builder.CreateLoad(
        argument.getType(),
        builder.CreateConstGEP1_32(builder.getInt64Ty(), entry->getArg(0), argument.getArgNo())));
  }
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
  kernel.setLinkage(llvm::Function::InternalLinkage);
}

Triple required_threads(const std::string& image, const std::string& kernel) {
  const size_t directive = image.find(".reqntid", image.find(".entry " + kernel + "("));
  Triple threads{};
  if (directive == std::string::npos || std::sscanf(&image[directive], ".reqntid %u, %u, %u",
                                                    &threads[0], &threads[1], &threads[2]) != 3) {
    throw Failure{kInvalidPtx, "the PTX has no entry " + kernel + " with a size of block"};
  }
  return threads;
}

std::vector<unsigned> in_order(size_t count, int launch) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (launch % 3 == 1) std::ranges::reverse(order);
  if (launch % 3 == 2) std::ranges::shuffle(order, std::mt19937(launch));
  return order;
}

}  // namespace

void Kernel::run(const Triple& blocks, const std::vector<uint64_t>& values, int dropped_barrier,
                 bool finds_races) {
  Races races;
  const std::vector<unsigned> order = in_order(threads[0] * threads[1] * threads[2], launches);
  for (const unsigned block : in_order(size_t{blocks[0]} * blocks[1] * blocks[2], launches++)) {
    for (const auto& [address, bytes] : shared)
      std::memset(memory().find(address, bytes), 0xff, bytes);
    run_block({block % blocks[0], block / blocks[0] % blocks[1], block / blocks[0] / blocks[1]},
              threads, order, dropped_barrier, finds_races ? &races : nullptr,
              [&] { entry(values.data()); });
  }
}

Module load_module(const std::string& image) {
  constexpr std::string_view kMark = "/* LLVM IR\n";
  const size_t mark = image.find(kMark);
  if (mark == std::string::npos) throw Failure{kInvalidPtx, "the image carries no IR"};
  const std::string text =
      image.substr(mark + kMark.size(), image.rfind("*/") - mark - kMark.size());
  auto context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic diagnostic;
  std::unique_ptr<llvm::Module> ir = llvm::parseAssemblyString(text, diagnostic, *context);
  if (!ir || llvm::verifyModule(*ir, &llvm::errs()))
    throw Failure{kInvalidPtx, "bad IR: " + diagnostic.getMessage().str()};
  ir->setTargetTriple(jit().getTargetTriple().str());
  ir->setDataLayout(jit().getDataLayout());

  std::vector<std::pair<uint64_t, size_t>> shared;
  for (llvm::GlobalVariable& buffer : llvm::make_early_inc_range(ir->globals())) {
    const size_t bytes =
        std::max<size_t>(ir->getDataLayout().getTypeAllocSize(buffer.getValueType()), 1);
    shared.emplace_back(memory().allocate(bytes), bytes);
    buffer.replaceAllUsesWith(llvm::ConstantExpr::getIntToPtr(
        llvm::IRBuilder<>(*context).getInt64(shared.back().first), buffer.getType()));
    buffer.eraseFromParent();
  }

  static int modules = 0;
  const std::string prefix = "module" + std::to_string(modules++);
  Module module;
  for (llvm::Function& function : *ir) {
    if (function.isDeclaration()) continue;
    const std::string name = function.getName().str();
    emulate(function);
    module.kernels[name] = {.arguments = function.arg_size(),
                            .threads = required_threads(image, name),
                            .shared = shared};
  }
  for (const auto& [name, kernel] : module.kernels)
    add_entry(*ir->getFunction(name), prefix + name);

  auto tracker = jit().getMainJITDylib().createResourceTracker();
  llvm::cantFail(jit().addIRModule(tracker, {std::move(ir), std::move(context)}));
  for (auto& [name, kernel] : module.kernels) {
    kernel.entry = llvm::cantFail(jit().lookup(prefix + name)).toPtr<decltype(kernel.entry)>();
  }
  module.code = std::shared_ptr<void>(tracker.get(), [tracker, shared](void*) {
    llvm::cantFail(tracker->remove());
    for (const auto& [address, bytes] : shared) memory().free(address);
  });
  return module;
}

}  // namespace stand_in
