// What the rounds of a comparison say of one plan.
#pragma once

#include <vector>

#include "measure/runner.h"

namespace sptune {

/// Sets both times and the spread, from the plan's time and the default's in each round.
void summarise_rounds(const std::vector<double>& own, const std::vector<double>& defaults,
                      Measurement& result);

}  // namespace sptune
