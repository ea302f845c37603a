// Optimises the generated IR with a short list of passes, and loads it with ORC.
#include "codegen/kernel.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>
#include <pthread.h>

#include <mutex>

#include "codegen/statements.h"
#include "core/error.h"

namespace sptune {
namespace {

template <typename T>
T checked(llvm::Expected<T> result) {
  if (!result) throw std::runtime_error("LLVM: " + llvm::toString(result.takeError()));
  return std::move(*result);
}

/// LLVM's state for the process. It is never destroyed, since plans may outlive `main`.
struct Host {
  std::mutex mutex;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::orc::LLJIT> jit;
  int64_t kernels = 0;
};

Host& host() {
  static Host* const instance = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    auto description = checked(llvm::orc::JITTargetMachineBuilder::detectHost());
    description.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
    const auto unlock = [] { host().mutex.unlock(); };
    pthread_atfork([] { host().mutex.lock(); }, unlock, unlock);
    return new Host{.machine = checked(description.createTargetMachine()),
                    .jit = checked(llvm::orc::LLJITBuilder()
                                       .setJITTargetMachineBuilder(description)
                                       .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                                       .create())};
  }();
  return *instance;
}

std::string launch_symbol(int64_t kernel, size_t launch) {
  return fmt::format("sptune_kernel{}_launch{}", kernel, launch);
}

/// The nest as a file of the given type, or as IR. The host must be locked.
llvm::SmallString<0> generate(const LoopNest& nest, std::optional<llvm::CodeGenFileType> type) {
  llvm::TargetMachine& machine = *host().machine;
  llvm::LLVMContext context;
  context.setDiscardValueNames(type == llvm::CodeGenFileType::ObjectFile);
  llvm::Module module("sptune", context);
  module.setDataLayout(machine.createDataLayout());
  for (size_t index = 0; index < nest.launches.size(); ++index) {
    emit_launch(module, nest, nest.launches[index], launch_symbol(host().kernels, index));
  }

  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  passes.add(llvm::createSROAPass());  // Accumulators become registers here.
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createLICMPass());
  passes.add(llvm::createDeadCodeEliminationPass());
  if (type) {
    const bool failed = machine.addPassesToEmitFile(passes, stream, nullptr, *type);
    SPTUNE_ASSERT(!failed);
  }
  passes.run(module);
  if (!type) module.print(stream, nullptr);
  return output;
}

}  // namespace

Kernel compile(const LoopNest& nest) {
  const std::scoped_lock lock(host().mutex);
  const llvm::SmallString<0> object = generate(nest, llvm::CodeGenFileType::ObjectFile);
  const int64_t number = host().kernels++;
  llvm::orc::LLJIT& jit = *host().jit;
  auto tracker = jit.getMainJITDylib().createResourceTracker();
  llvm::cantFail(jit.addObjectFile(tracker, llvm::MemoryBuffer::getMemBufferCopy(object)));

  Kernel kernel;
  for (size_t index = 0; index < nest.launches.size(); ++index) {
    kernel.launches.push_back(
        checked(jit.lookup(launch_symbol(number, index))).toPtr<LaunchFunction>());
  }
  kernel.code = std::shared_ptr<void>(tracker.get(), [tracker](void*) mutable {
    const std::scoped_lock unloading(host().mutex);
    llvm::consumeError(tracker->remove());
    tracker.reset();
  });
  return kernel;
}

std::string llvm_text(const LoopNest& nest) {
  const std::scoped_lock lock(host().mutex);
  return std::string(generate(nest, std::nullopt));
}

std::string assembly_text(const LoopNest& nest) {
  const std::scoped_lock lock(host().mutex);
  return std::string(generate(nest, llvm::CodeGenFileType::AssemblyFile));
}

}  // namespace sptune
