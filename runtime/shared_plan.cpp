#include "runtime/shared_plan.h"

#include <algorithm>
#include <mutex>

#include "core/error.h"

namespace sptune {

SharedPlan::SharedPlan(FoundPlan found)
    : found_(std::move(found)),
      inputs_(found_.plan.workload().inputs),
      outputs_(found_.plan.workload().outputs) {}

void SharedPlan::set_values(std::string_view operand, const Tensor& values) {
  const std::unique_lock lock(mutex_);
  found_.plan.set_values(operand, values);
}

std::string SharedPlan::graph_operand() const {
  return with_plan([](const Plan& plan) {
    const Program& program = plan.workload().program;
    const auto owner = std::ranges::find_if(program.operands, &Operand::owns_structure);
    if (owner != program.operands.end()) return owner->name;
    throw Error("{} has no graph whose values could be set", program.name);
  });
}

}  // namespace sptune
