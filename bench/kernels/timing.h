// Times rivals against each other with Google Benchmark.
#pragma once

#include <map>
#include <span>
#include <string>

#include "rivals.h"

namespace sptune {

using Timings = std::map<std::string, double, std::less<>>;

/// The median seconds of a call, by name. Repetitions of all rivals are interleaved at random, and
/// each starts with a call that warms the caches.
Timings time_rivals(std::span<const Rival> rivals, int repetitions);

}  // namespace sptune
