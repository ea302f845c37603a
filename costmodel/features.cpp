#include "costmodel/features.h"

#include <algorithm>
#include <cmath>

namespace sptune {
namespace {

/// Maps 0 to 0 and `large` to 1.
float log_scale(double value, double large) {
  return static_cast<float>(std::log1p(value) / std::log1p(large));
}

}  // namespace

Features features(const Space& space, const Config& config, const GraphStats& graph) {
  Features result;
  for (size_t k = 0; k < space.size(); ++k) {
    const Knob& knob = space[k];
    const auto count = static_cast<int>(knob.values.size());
    if (knob.ordered) {
      result.push_back(2 * static_cast<float>(config[k]) / static_cast<float>(count - 1) - 1);
    }
    for (int value = knob.ordered ? 1 : 0; value < count; ++value) {
      result.push_back((knob.ordered ? config[k] >= value : config[k] == value) ? 0.5F : -0.5F);
    }
  }
  for (const int64_t count : {graph.rows, graph.columns, graph.entries, graph.max_degree}) {
    result.push_back(log_scale(static_cast<double>(count), 1e9));
  }
  result.push_back(log_scale(graph.mean_degree, 1e3));
  result.push_back(log_scale(graph.degree_spread, 1e2));
  result.push_back(static_cast<float>(graph.empty_rows) /
                   static_cast<float>(std::max<int64_t>(graph.rows, 1)));
  return result;
}

}  // namespace sptune
