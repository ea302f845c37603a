// The part of a plan that lives on a GPU: its code, its packed arrays, and the queuing of a call.
#pragma once

#include <memory>
#include <mutex>

#include "runtime/cuda/driver.h"
#include "runtime/prepared.h"

namespace sptune::cuda {

class Launcher {
 public:
  /// `nest` must outlive this object. Code that this process has loaded lately, or that `cache`
  /// holds, is not generated again.
  Launcher(const LoopNest& nest, int ordinal, DiskCache cache);

  /// Puts the arrays on the GPU, in place of earlier ones, and drops them from `prepared`.
  void upload(Prepared& prepared);

  /// Queues every launch on `stream`. The operands have been checked.
  void operator()(const Prepared& prepared, const Tensors& inputs, const Tensors& outputs,
                  Handle stream) const;

 private:
  struct Module {
    std::shared_ptr<void> handle;
    std::vector<Handle> functions;
  };

  Module load(bool aligned) const;
  Module load_image(const std::string& image) const;

  const LoopNest& nest_;
  int ordinal_;
  DiskCache cache_;
  Module aligned_;
  /// For operands that do not start on 16 bytes. Compiled when one first comes.
  mutable std::optional<Module> unaligned_;
  mutable std::mutex compiling_;
  std::vector<Tensor> arrays_;
  Handle pool_ = nullptr;  ///< Only if calls need a workspace.
};

}  // namespace sptune::cuda
