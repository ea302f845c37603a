// The generated operands on which plans are checked and timed, wherever those run.
#pragma once

#include "runtime/plan.h"

namespace sptune {

class Operands {
 public:
  Operands(const Workload& workload, const Target& target);

  /// The seconds of one call: by the host's clock, or by the GPU's.
  double time_call(const Plan& plan) const;
  /// Fills the outputs with NaN.
  void poison_outputs() const;

  /// In the host's memory.
  const Tensors& inputs() const { return inputs_; }
  const Tensors& outputs() const;

  /// In the GPU's.
  const Tensors& gpu_inputs() const { return gpu_inputs_; }
  const Tensors& gpu_outputs() const { return gpu_outputs_; }

 private:
  int device_;
  Tensors inputs_, outputs_;
  Tensors gpu_inputs_, gpu_outputs_;
};

}  // namespace sptune
