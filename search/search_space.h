// A template's space as a search sees it, and the ways to move about in it.
#pragma once

#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "costmodel/features.h"
#include "schedule/templates/space.h"

namespace sptune {

struct SearchSpace {
  Space knobs;
  /// The default, and then configs that are worth a trial on their own account, best first.
  std::vector<Config> starts;
  size_t sure_starts = 1;                 ///< How many of those have more behind them than a guess.
  std::optional<Config> packing_default;  ///< If it differs from the default.
  std::function<std::string(const Config&)> schedule;
  /// For each knob, whether the schedule depends on it. Without this function, it does on all.
  std::function<std::vector<bool>(const Config&)> in_play;
  /// As in `Describer`. Without them, no trained network can be used.
  std::function<Features(const Config&)> outline, features;
};

/// The template's. It remembers the schedules and features that it has been asked for.
SearchSpace search_space(const Workload& workload, const Target& target, const GraphStats& graph);

std::vector<bool> knobs_in_play(const SearchSpace& space, const Config& config);

/// Sets one knob to one of its values, both given by index.
struct Move {
  int knob = 0;
  int value = 0;
};

using Random = std::mt19937_64;

/// Uniform in [0, 1).
inline double draw_fraction(Random& random) { return std::uniform_real_distribution()(random); }

template <typename T>
const T& draw_one(const std::vector<T>& choices, Random& random) {
  return choices[random() % choices.size()];
}

Config random_config(const Space& space, Random& random);

/// Those of an ordered knob lead to a neighbouring value.
std::vector<Move> moves_from(const Space& space, const Config& config);
Config moved(Config config, Move move);

/// Whether both configs pack the graph alike.
bool same_layout(const Space& space, const Config& a, const Config& b);

/// "tile=32 group=2": by name and value, so that it still means something when the space changes.
std::string knobs_text(const Space& space, const Config& config);
/// A knob that the text lacks takes the value of the last one there with its role, else stays as in
/// `config`. A size becomes the nearest on offer. So the text may come from another operator.
Config parse_knobs(const Space& space, const std::string& text, Config config);

}  // namespace sptune
