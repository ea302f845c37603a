// From the options to workloads and plans.
#pragma once

#include <vector>

#include "core/workload/workload.h"
#include "runtime/lookup.h"
#include "tools/sptune/options.h"

namespace sptune {

/// `load_operator`, with a note on each statement of a file that looks like a costly mistake.
Program read_operator(const std::string& op, const Settings& settings);

/// Loads the operator, the graph and each `--in` file, once, and gives a request for each
/// combination of the sizes that `--dim` lists. Missing operands are to be generated.
std::vector<WorkloadRequest> read_requests(const Options& options);

/// The same for a verb that takes one size of each dimension.
WorkloadRequest read_request(const Options& options);

/// The plan of `--schedule`, else the best that the log knows, with a note on a miss.
FoundPlan choose_plan(const Workload& workload, const Options& options, bool default_packs = true);

struct ChosenSchedule {
  Target target;
  Schedule schedule;
  ScheduleSource source;
};

/// That of `choose_plan`. Code can be had for a target that is not here, though no record is then
/// found.
ChosenSchedule choose_schedule(const Workload& workload, const Options& options);

}  // namespace sptune
