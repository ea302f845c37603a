#include "codegen/gpu/ptx.h"

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar.h>

#include "codegen/gpu/accesses.h"
#include "codegen/statements.h"
#include "core/data/hash.h"
#include "core/error.h"

namespace sptune {
namespace {

constexpr const char* kTriple = "nvptx64-nvidia-cuda";

std::unique_ptr<llvm::TargetMachine> make_machine() {
  static const llvm::Target* const target = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(kTriple, error);
  }();
  SPTUNE_ASSERT(target);
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(kTriple, "sm_75", "+ptx70", {}, std::nullopt));
}

void promise_alignment(llvm::Function& function, const LoopNest& nest, bool aligned) {
  unsigned index = 0;
  for (const auto& [name, parameter] : nest.parameters) {
    llvm::Argument& argument = *function.getArg(index++);
    if (parameter.source.is_scalar() ||
        (!aligned && parameter.source.kind == Source::Kind::Argument))
      continue;
    argument.addAttr(
        llvm::Attribute::getWithAlignment(function.getContext(), llvm::Align(kGpuAlignment)));
  }
}

void emit_launches(llvm::Module& module, const llvm::TargetMachine& machine, const LoopNest& nest,
                   bool aligned) {
  module.setTargetTriple(kTriple);
  module.setDataLayout(machine.createDataLayout());
  for (size_t index = 0; index < nest.launches.size(); ++index) {
    SPTUNE_ASSERT(nest.launches[index].geometry);
    emit_launch(module, nest, nest.launches[index], gpu_entry(index));
    promise_alignment(*module.getFunction(gpu_entry(index)), nest, aligned);
  }
}

void run(llvm::TargetMachine& machine, llvm::Module& module,
         std::initializer_list<llvm::Pass*> list) {
  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  for (llvm::Pass* pass : list) passes.add(pass);
  passes.run(module);
}

}  // namespace

std::string gpu_entry(size_t launch) { return fmt::format("launch{}", launch); }

std::string gpu_digest(const LoopNest& nest, bool aligned) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module("sptune", context);
  emit_launches(module, *make_machine(), nest, aligned);
  std::string text = LLVM_VERSION_STRING;
  llvm::raw_string_ostream(text) << module;
  return hex_digest(text);
}

GpuCode gpu_code(const LoopNest& nest, bool aligned) {
  const std::unique_ptr<llvm::TargetMachine> machine = make_machine();
  llvm::LLVMContext context;
  llvm::Module module("sptune", context);
  emit_launches(module, *machine, nest, aligned);

  // Masks and gathers become plain accesses first, so that those too are aligned.
  run(*machine, module,
      {llvm::createScalarizeMaskedMemIntrinLegacyPass(), llvm::createSROAPass(),
       llvm::createEarlyCSEPass(), llvm::createLICMPass()});
  for (llvm::Function& function : module) shape_accesses(function);
  run(*machine, module,
      {llvm::createEarlyCSEPass(), llvm::createInstructionCombiningPass(),
       llvm::createCFGSimplificationPass(), llvm::createSROAPass(), llvm::createEarlyCSEPass(),
       llvm::createLICMPass(), llvm::createDeadCodeEliminationPass()});

  GpuCode code;
  llvm::raw_string_ostream(code.llvm) << module;
  // The schedule decides what is unrolled. The assembler would unroll that again, at twice the
  // registers.
  module.setModuleInlineAsm(R"(.pragma "nounroll";)");
  llvm::SmallString<0> ptx;
  llvm::raw_svector_ostream stream(ptx);
  llvm::legacy::PassManager passes;
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine->getTargetIRAnalysis()));
  const bool failed =
      machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile);
  SPTUNE_ASSERT(!failed);
  passes.run(module);
  code.ptx = ptx.str();
  return code;
}

std::string gpu_image(const LoopNest& nest, bool aligned) {
  const GpuCode code = gpu_code(nest, aligned);
  return code.ptx + "/* LLVM IR\n" + code.llvm + "*/\n";
}

}  // namespace sptune
