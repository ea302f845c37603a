#include "search/search_space.h"

#include <fmt/core.h>

#include <cstdlib>

namespace sptune {
namespace {

std::string setting(const Knob& knob, int value) {
  return fmt::format("{}={}", knob.name, knob.values[value]);
}

}  // namespace

Config random_config(const Space& space, Random& random) {
  Config config;
  for (const Knob& knob : space) config.push_back(static_cast<int>(random() % knob.values.size()));
  return config;
}

std::vector<Move> moves_from(const Space& space, const Config& config, int knob) {
  std::vector<Move> moves;
  for (int value = 0; value < std::ssize(space[knob].values); ++value) {
    const int distance = std::abs(value - config[knob]);
    if (space[knob].ordered ? distance == 1 : distance > 0) moves.push_back({knob, value});
  }
  return moves;
}

std::vector<Move> moves_from(const Space& space, const Config& config) {
  std::vector<Move> moves;
  for (int knob = 0; knob < std::ssize(space); ++knob) {
    for (const Move move : moves_from(space, config, knob)) moves.push_back(move);
  }
  return moves;
}

Config moved(Config config, Move move) {
  config[move.knob] = move.value;
  return config;
}

bool same_layout(const Space& space, const Config& a, const Config& b) {
  for (size_t k = 0; k < space.size(); ++k) {
    if (space[k].repacks && a[k] != b[k]) return false;
  }
  return true;
}

std::string knobs_text(const Space& space, const Config& config) {
  std::string text;
  for (size_t k = 0; k < space.size(); ++k) {
    text += (k == 0 ? "" : " ") + setting(space[k], config[k]);
  }
  return text;
}

Config parse_knobs(const Space& space, const std::string& text, Config config) {
  const std::string padded = " " + text + " ";
  for (size_t k = 0; k < space.size(); ++k) {
    for (int value = 0; value < std::ssize(space[k].values); ++value) {
      if (padded.find(" " + setting(space[k], value) + " ") != std::string::npos) config[k] = value;
    }
  }
  return config;
}

}  // namespace sptune
