// A template's space as a search sees it, and the ways to move about in it.
#pragma once

#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "core/data/graph_stats.h"
#include "costmodel/networks.h"
#include "schedule/templates/space.h"

namespace sptune {

struct SearchSpace {
  Space knobs;
  std::vector<Config> starts;  ///< The default first.
  GraphStats graph;
  std::function<std::string(const Config&)> schedule;
};

using Random = std::mt19937_64;

/// Uniform in [0, 1).
inline double draw_fraction(Random& random) { return std::uniform_real_distribution()(random); }

template <typename T>
const T& draw_one(const std::vector<T>& choices, Random& random) {
  return choices[random() % choices.size()];
}

Config random_config(const Space& space, Random& random);

/// The moves of one knob, and of all.
std::vector<Move> moves_from(const Space& space, const Config& config, int knob);
std::vector<Move> moves_from(const Space& space, const Config& config);
Config moved(Config config, Move move);

/// Whether both configs pack the graph alike.
bool same_layout(const Space& space, const Config& a, const Config& b);

/// "tile=32 group=2": by name and value, so that it still means something when the space changes.
std::string knobs_text(const Space& space, const Config& config);
/// A knob that the text lacks, or gives a value that it no longer has, stays as in `config`.
Config parse_knobs(const Space& space, const std::string& text, Config config);

}  // namespace sptune
