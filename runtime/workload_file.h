// Hands a workload to other processes through a file in memory, which they map rather than copy.
#pragma once

#include "core/workload/workload.h"
#include "runtime/process.h"

namespace sptune {

/// The file has no name, and vanishes with its last user.
Descriptor write_workload_file(const Workload& workload);

/// The arrays of the result are read-only views of the file.
Workload map_workload_file(const Descriptor& file);

}  // namespace sptune
