// A plan that threads may call, and give new values, at any time.
#pragma once

#include <functional>
#include <shared_mutex>
#include <string>

#include "runtime/lookup.h"

namespace sptune {

class SharedPlan {
 public:
  using Shapes = decltype(Workload::inputs);

  explicit SharedPlan(FoundPlan found);

  /// New values replace the whole of the plan's state, so this is the only way to it.
  template <typename Use>
  auto with_plan(Use use) const {
    const std::shared_lock lock(mutex_);
    return std::invoke(use, found_.plan);
  }

  void operator()(const Tensors& inputs, const Tensors& outputs, void* stream) const {
    with_plan([&](const Plan& plan) { plan(inputs, outputs, stream); });
  }

  /// Waits for the calls in progress.
  void set_values(std::string_view operand, const Tensor& values);
  /// The name of the first sparse input. Throws `Error` if there is none.
  std::string graph_operand() const;

  // None of these changes, so they need no lock.
  const Shapes& inputs() const { return inputs_; }
  const Shapes& outputs() const { return outputs_; }
  ScheduleSource source() const { return found_.source; }
  const std::string& reason() const { return found_.reason; }
  bool provisional() const { return found_.provisional; }

 private:
  FoundPlan found_;
  Shapes inputs_, outputs_;
  mutable std::shared_mutex mutex_;
};

}  // namespace sptune
