// Sanitizers do not see generated code, so its stray accesses are caught by pages that fault.
#pragma once

#include "core/target.h"
#include "core/workload/workload.h"
#include "schedule/schedule.h"

namespace sptune::test {

enum class Side : uint8_t { Before, After };

/// A copy that lies right against a page that cannot be touched.
Tensor guarded(const Tensor& tensor, Side side);

/// Runs a CPU's kernel with every operand, packed array and workspace guarded, on one side and then
/// on the other. A stray access ends the process, after printing the schedule.
void run_against_guard_pages(const Workload& workload, const Schedule& schedule,
                             const Target& target, const Tensors& inputs);

}  // namespace sptune::test
