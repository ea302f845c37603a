// A GPU: its description, and its primary context, which PyTorch and the CUDA runtime use too.
#pragma once

#include <functional>

#include "core/target.h"
#include "runtime/cuda/driver.h"

namespace sptune::cuda {

/// Throws `Error` without a driver, without that GPU, and on one older than compute capability 7.5.
Target gpu_target(int ordinal);

/// Makes the GPU's context current on this thread, and then restores the caller's.
class UsingDevice {
 public:
  explicit UsingDevice(int ordinal);
  UsingDevice(const UsingDevice&) = delete;
  ~UsingDevice();
};

/// Memory that a stream takes and returns in its own order. The pool keeps it for the next call.
/// Throws `Error` on a GPU without pools, as some virtual ones are.
Handle memory_pool(int ordinal);

/// For destructors: waits for the GPU's work, then calls `release` in its context. Failures are
/// dropped, since after a fault, or once the driver has shut down, there is nothing to release.
void release_when_idle(int ordinal, const std::function<void()>& release) noexcept;

}  // namespace sptune::cuda
