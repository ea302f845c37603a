// Optimises the generated IR with a short list of passes, and loads it with ORC.
#include "codegen/kernel.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>
#include <pthread.h>

#include <map>
#include <mutex>

#include "codegen/machine.h"
#include "codegen/statements.h"
#include "core/data/hash.h"
#include "core/data/recent.h"
#include "core/error.h"

// The compiler's own library has these. Code calls them for f16 where the chip has no F16C.
extern "C" float __extendhfsf2(_Float16);
extern "C" _Float16 __truncsfhf2(float);

namespace sptune {
namespace {

constexpr const char* kPrefix = "sptune_launch";
constexpr size_t kRecentKernels = 128;

template <typename T>
T checked(llvm::Expected<T> result) {
  if (!result) throw std::runtime_error("LLVM: " + llvm::toString(result.takeError()));
  return std::move(*result);
}

/// LLVM's state for the process. It is never destroyed, since plans may outlive `main`.
struct Host {
  std::mutex mutex;
  std::map<std::string, std::unique_ptr<llvm::TargetMachine>> machines;  ///< By `Target::cpu`.
  std::unique_ptr<llvm::orc::LLJIT> jit;
  int64_t kernels = 0;
  Recent<Kernel> recent{kRecentKernels};  ///< By digest.

  llvm::TargetMachine& machine(const std::string& cpu) {
    if (!machines.contains(cpu)) machines.emplace(cpu, make_machine(cpu));
    return *machines.at(cpu);
  }
};

/// ORC finds only the process's global symbols, which those of a Python module's libraries are not.
void define_helpers(llvm::orc::LLJIT& jit) {
  const auto at = [](auto* function) {
    return llvm::orc::ExecutorSymbolDef(llvm::orc::ExecutorAddr::fromPtr(function),
                                        llvm::JITSymbolFlags::Exported);
  };
  llvm::cantFail(jit.getProcessSymbolsJITDylib()->define(
      llvm::orc::absoluteSymbols({{jit.mangleAndIntern("__extendhfsf2"), at(__extendhfsf2)},
                                  {jit.mangleAndIntern("__truncsfhf2"), at(__truncsfhf2)}})));
}

Host& host() {
  static Host* const instance = [] {
    const auto unlock = [] { host().mutex.unlock(); };
    pthread_atfork([] { host().mutex.lock(); }, unlock, unlock);
    auto* made = new Host;
    made->machine("");
    made->jit = checked(
        llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create());
    define_helpers(*made->jit);
    return made;
  }();
  return *instance;
}

/// The IR of a nest, before any pass. The host must be locked for as long as it lives.
class Module {
 public:
  Module(const LoopNest& nest, const std::string& cpu, const std::string& prefix, bool keep_names)
      : machine_(host().machine(cpu)) {
    context_.setDiscardValueNames(!keep_names);
    module_.setDataLayout(machine_.createDataLayout());
    for (size_t index = 0; index < nest.launches.size(); ++index) {
      emit_launch(module_, nest, nest.launches[index], prefix + std::to_string(index));
    }
  }

  /// Of all that the machine code depends on.
  std::string digest() const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    stream << LLVM_VERSION_STRING << machine_.getTargetCPU() << machine_.getTargetFeatureString();
    llvm::WriteBitcodeToFile(module_, stream);
    return hex_digest(text);
  }

  /// Optimises the module, and gives it as a file of the given type, or as IR.
  std::string generate(std::optional<llvm::CodeGenFileType> type) {
    llvm::SmallString<0> output;
    llvm::raw_svector_ostream stream(output);
    llvm::legacy::PassManager passes;
    passes.add(llvm::createTargetTransformInfoWrapperPass(machine_.getTargetIRAnalysis()));
    passes.add(llvm::createSROAPass());  // Accumulators become registers here.
    passes.add(llvm::createEarlyCSEPass());
    passes.add(llvm::createLICMPass());
    passes.add(llvm::createDeadCodeEliminationPass());
    if (type) {
      const bool failed = machine_.addPassesToEmitFile(passes, stream, nullptr, *type);
      SPTUNE_ASSERT(!failed);
    }
    passes.run(module_);
    if (!type) module_.print(stream, nullptr);
    return std::string(output);
  }

 private:
  llvm::TargetMachine& machine_;
  llvm::LLVMContext context_;
  llvm::Module module_{"sptune", context_};
};

/// The host must be locked, but not when the last copy of the kernel is destroyed.
Kernel load(const std::string& object, size_t launches) {
  llvm::orc::LLJIT& jit = *host().jit;
  auto made = jit.createJITDylib(std::to_string(host().kernels++));
  llvm::orc::JITDylib& library = llvm::cantFail(std::move(made));
  llvm::cantFail(jit.addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));

  Kernel kernel;
  for (size_t index = 0; index < launches; ++index) {
    const std::string symbol = fmt::format("{}{}", kPrefix, index);
    kernel.launches.push_back(checked(jit.lookup(library, symbol)).toPtr<LaunchFunction>());
  }
  kernel.code = std::shared_ptr<void>(&library, [](llvm::orc::JITDylib* loaded) {
    const std::scoped_lock unloading(host().mutex);
    llvm::consumeError(host().jit->getExecutionSession().removeJITDylib(*loaded));
  });
  return kernel;
}

}  // namespace

Kernel compile(const LoopNest& nest, const std::string& cpu, const DiskCache& cache) {
  std::optional<Kernel> dropped;  // Outlives the lock.
  const std::scoped_lock lock(host().mutex);
  Module module(nest, cpu, kPrefix, /*keep_names=*/false);
  const std::string key = "kernel " + module.digest();
  if (const Kernel* found = host().recent.find(key)) return *found;
  std::optional<std::string> object = cache.read(key);
  if (!object) {
    object = module.generate(llvm::CodeGenFileType::ObjectFile);
    cache.write(key, *object);
  }
  const Kernel kernel = load(*object, nest.launches.size());
  dropped = host().recent.add(key, kernel);
  return kernel;
}

std::string object_code(const LoopNest& nest, const std::string& cpu, const std::string& prefix) {
  const std::scoped_lock lock(host().mutex);
  return Module(nest, cpu, prefix, /*keep_names=*/false)
      .generate(llvm::CodeGenFileType::ObjectFile);
}

std::string llvm_text(const LoopNest& nest, const std::string& cpu) {
  const std::scoped_lock lock(host().mutex);
  return Module(nest, cpu, kPrefix, /*keep_names=*/true).generate(std::nullopt);
}

std::string assembly_text(const LoopNest& nest, const std::string& cpu) {
  const std::scoped_lock lock(host().mutex);
  return Module(nest, cpu, kPrefix, /*keep_names=*/true)
      .generate(llvm::CodeGenFileType::AssemblyFile);
}

}  // namespace sptune
