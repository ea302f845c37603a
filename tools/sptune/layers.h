// `tune --layer`: the workloads that a layer of sptune.pyg runs, forward and backward.
#pragma once

#include <vector>

#include "core/workload/workload.h"
#include "tools/sptune/options.h"

namespace sptune {

/// For each combination of the sizes that `--dim` lists, and each workload once.
std::vector<WorkloadRequest> layer_requests(Options options);

}  // namespace sptune
