// The default strategy. From start points drawn by annealing, a walker for each knob makes the move
// that its judger likes best; the cost model picks which configs are walked on, and which one is
// measured.
#pragma once

#include <memory>

#include "search/strategy.h"

namespace sptune {

std::unique_ptr<Strategy> make_walker(const SearchSpace& space, uint64_t seed);

}  // namespace sptune
