// The tuning loop: measures what a strategy proposes until a limit or convergence ends it, then
// times the best few again to choose among them.
#pragma once

#include <functional>
#include <vector>

#include "db/record.h"
#include "measure/runner.h"
#include "runtime/tuning.h"
#include "search/strategy.h"

namespace sptune {

/// Gets each record as soon as it exists, and the result as it then stands. A limit on the time
/// leaves it room to pack the winner once.
using RecordSink = std::function<void(const Record&, const TuneResult&)>;

/// Continues from `earlier`, this workload's records, oldest first. Throws `Error` if the default
/// schedule cannot be timed.
TuneResult search(const SearchSpace& space, Strategy& strategy, Runner& runner,
                  const TuneOptions& options, const std::vector<Record>& earlier,
                  const RecordSink& sink);

}  // namespace sptune
