// What the networks see of a config and of the graph.
#pragma once

#include <vector>

#include "core/data/graph_stats.h"
#include "schedule/templates/space.h"

namespace sptune {

/// Rises when the numbers below change their meaning, which makes trained weights useless.
inline constexpr int kFeatureVersion = 1;

/// Each about 1 in size, or less.
using Features = std::vector<float>;

/// The knobs in turn, then the graph. An ordered knob gives its place in its range, which shows
/// trends, and a flag for each step that it has climbed, so that neighbours look alike. Any other
/// gives a flag for each value. The length depends on the space only.
Features features(const Space& space, const Config& config, const GraphStats& graph);

}  // namespace sptune
