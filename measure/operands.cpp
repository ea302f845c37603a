#include "measure/operands.h"

#include <algorithm>

#include "core/workload/arguments.h"
#include "measure/gpu_clock.h"
#include "measure/output_check.h"
#include "runtime/cuda/memory.h"
#include "runtime/process.h"

namespace sptune {

Operands::Operands(const Workload& workload, const Target& target)
    : device_(target.device()),
      inputs_(generate_inputs(workload, /*seed=*/1)),
      outputs_(allocate_outputs(workload)) {
  if (device_ == kHost) return;
  gpu_inputs_ = cuda::upload(inputs_, device_);
  for (const auto& [name, output] : outputs_)
    gpu_outputs_[name] = cuda::allocate(output.dtype, output.shape, device_);
}

double Operands::time_call(const Plan& plan) const {
  if (device_ != kHost) return time_on_gpu(device_, [&] { plan(gpu_inputs_, gpu_outputs_); });
  const double start = clock_seconds();
  plan(inputs_, outputs_);
  return std::max(clock_seconds() - start, 1e-9);
}

void Operands::poison_outputs() const {
  if (device_ == kHost) poison(outputs_);
  for (const auto& [name, output] : gpu_outputs_) cuda::fill(output, 0xff);
}

const Tensors& Operands::outputs() const {
  if (device_ != kHost) cuda::download(gpu_outputs_, outputs_);
  return outputs_;
}

}  // namespace sptune
