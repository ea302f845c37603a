// What the code of a GPU's thread has that a CPU's does not.
#pragma once

#include <map>
#include <span>
#include <string>

#include "schedule/nest/loop_nest.h"

namespace llvm {
class Function;
class IRBuilderBase;
class Module;
class Type;
class Value;
}  // namespace llvm

namespace sptune {

/// An entry point with an argument of 8 bytes for each of the nest's parameters.
llvm::Function* declare_gpu_kernel(llvm::Module& module, const LoopNest& nest,
                                   const Geometry& geometry, const std::string& symbol);

/// The values of `kBlockIndex` and `kThreadIndex`.
std::map<std::string, llvm::Value*, std::less<>> emit_indices(llvm::IRBuilderBase& builder,
                                                              const Geometry& geometry);

/// Shared memory. Unrolled copies of one buffer get the same.
llvm::Value* emit_shared(llvm::IRBuilderBase& builder, llvm::Type* type, const std::string& name);

void emit_barrier(llvm::IRBuilderBase& builder);

/// Replaces each of `values` by its merge over the threads, taken pairwise in a fixed order.
void emit_merge_threads(llvm::IRBuilderBase& builder, const Shuffle& shuffle,
                        const Geometry& geometry, std::span<llvm::Value*> values);

}  // namespace sptune
