// Runs ptxas, where the CUDA Toolkit is installed.
#pragma once

#include <string>

#include "core/workload/workload.h"
#include "schedule/schedule.h"

namespace sptune::test {

bool has_assembler();

struct Assembled {
  bool succeeded = false;
  std::string report;  ///< Its errors, or each kernel's registers, stack and spills.
};

/// Assembles what the driver would be given, for an architecture such as `sm_90`.
Assembled assemble(const Workload& workload, const Schedule& schedule,
                   const std::string& architecture);

}  // namespace sptune::test
