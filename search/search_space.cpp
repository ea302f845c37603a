#include "search/search_space.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "core/io/text_table.h"
#include "schedule/templates/choices.h"
#include "schedule/templates/template.h"

namespace sptune {
namespace {

class TemplateSpace {
 public:
  struct Known {
    Template::Instance instance;
    std::string text;
    Features features;  ///< Empty until asked for.
  };

  TemplateSpace(const Workload& workload, const Target& target, const GraphStats& graph)
      : schedules(workload, target), describer(workload, target, graph, schedules.space()) {}

  Known& at(const Config& config) {
    constexpr size_t kMostKnown = 20'000;
    if (const auto found = known_.find(config); found != known_.end()) return found->second;
    if (known_.size() == kMostKnown) known_.clear();
    Known known{schedules.instantiate(config)};
    known.text = to_string(known.instance.schedule);
    return known_[config] = std::move(known);
  }

  const Features& features(const Config& config) {
    Known& known = at(config);
    if (known.features.empty()) known.features = describer.in_full(config, known.instance.schedule);
    return known.features;
  }

  Template schedules;
  Describer describer;

 private:
  std::map<Config, Known> known_;
};

}  // namespace

SearchSpace search_space(const Workload& workload, const Target& target, const GraphStats& graph) {
  const auto space = std::make_shared<TemplateSpace>(workload, target, graph);
  const std::vector<Config> starts = space->schedules.starting_configs();
  const size_t defaults = space->schedules.default_count();
  return {.knobs = space->schedules.space(),
          .starts = starts,
          .sure_starts = defaults,
          .packing_default = defaults > 1 ? std::optional(starts[1]) : std::nullopt,
          .schedule = [space](const Config& config) { return space->at(config).text; },
          .in_play = [space](const Config& config) { return space->at(config).instance.in_play; },
          .outline = [space](const Config& config) { return space->describer.outline(config); },
          .features = [space](const Config& config) { return space->features(config); }};
}

std::vector<bool> knobs_in_play(const SearchSpace& space, const Config& config) {
  return space.in_play ? space.in_play(config) : std::vector(config.size(), true);
}

Config random_config(const Space& space, Random& random) {
  Config config;
  for (const Knob& knob : space) config.push_back(static_cast<int>(random() % knob.values.size()));
  return config;
}

std::vector<Move> moves_from(const Space& space, const Config& config) {
  std::vector<Move> moves;
  for (int knob = 0; knob < std::ssize(space); ++knob) {
    for (int value = 0; value < std::ssize(space[knob].values); ++value) {
      const int distance = std::abs(value - config[knob]);
      if (space[knob].ordered ? distance == 1 : distance > 0) moves.push_back({knob, value});
    }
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
    text += fmt::format("{}{}={}", k == 0 ? "" : " ", space[k].name, space[k].values[config[k]]);
  }
  return text;
}

Config parse_knobs(const Space& space, const std::string& text, Config config) {
  KnobValues given;
  for (const std::string_view word : split_words(text, " ")) {
    const size_t equals = std::min(word.find('='), word.size() - 1);
    const std::optional<int64_t> value = parse_integer(word.substr(equals + 1));
    if (!value || std::abs(*value) > INT32_MAX / 2) continue;
    const std::string_view name = word.substr(0, equals);
    given[std::string(name)] = given[std::string(role_of(name))] = static_cast<int>(*value);
  }
  Choices choices(std::move(given));
  for (size_t k = 0; k < space.size(); ++k) {
    const std::vector<int>& values = space[k].values;
    const int value = choices.choose(space[k], values[config[k]]);
    config[k] = static_cast<int>(std::ranges::find(values, value) - values.begin());
  }
  return config;
}

}  // namespace sptune
