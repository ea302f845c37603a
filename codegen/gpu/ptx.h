// A LoopNest as code for NVIDIA's GPUs. Nothing here needs a GPU, a driver or a toolkit.
#pragma once

#include <string>

#include "schedule/nest/loop_nest.h"

namespace sptune {

/// Vector accesses need the caller's operands to start on this many bytes, as every other buffer
/// does.
inline constexpr int kGpuAlignment = 16;

/// The name of the entry point for one of `LoopNest::launches`.
std::string gpu_entry(size_t launch);

struct GpuCode {
  std::string llvm;  ///< Optimised, as the back end gets it.
  std::string ptx;   ///< For compute capability 7.5, which the driver compiles for any later one.
};

/// Takes a nest that is lowered for a GPU. Unless `aligned`, operands may start at any element.
GpuCode gpu_code(const LoopNest& nest, bool aligned = true);

/// Of all that the code depends on, in a fraction of the time that making it takes.
std::string gpu_digest(const LoopNest& nest, bool aligned);

/// What the driver loads: the PTX, followed by its IR in a comment. So a saved kernel can be traced
/// to its source, and the tests run the very kernels that a GPU would be given.
std::string gpu_image(const LoopNest& nest, bool aligned = true);

}  // namespace sptune
