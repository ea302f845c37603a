// Emits one launch of a flat LoopNest as an LLVM function.
#pragma once

#include <string>

#include "schedule/nest/loop_nest.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace sptune {

/// Adds a `LaunchFunction` called `symbol`, or a GPU's kernel if the launch has a geometry.
void emit_launch(llvm::Module& module, const LoopNest& nest, Launch launch,
                 const std::string& symbol);

}  // namespace sptune
