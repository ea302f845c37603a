#include "search/strategy.h"

#include <cmath>

#include "core/error.h"
#include "search/walker.h"

namespace sptune {
namespace {

constexpr int kAttempts = 1000;

class RandomStrategy final : public Strategy {
 public:
  RandomStrategy(const Space& space, uint64_t seed) : space_(space), random_(seed) {}

  std::optional<Proposal> propose(const IsNew& is_new) override {
    return propose_random(space_, is_new, random_);
  }
  void observe(const Observation& /*observation*/) override {}

 private:
  const Space& space_;
  Random random_;
};

/// Counts through the configs. It may propose one that is not new, so that a long run of those
/// does not keep the search from looking at its limits.
class ExhaustiveStrategy final : public Strategy {
 public:
  explicit ExhaustiveStrategy(const Space& space) : space_(space), next_(Config(space.size(), 0)) {}

  std::optional<Proposal> propose(const IsNew& /*is_new*/) override {
    if (!next_) return std::nullopt;
    Proposal proposal{*next_};
    Config& next = *next_;
    size_t k = 0;
    while (k < next.size() && ++next[k] == std::ssize(space_[k].values)) next[k++] = 0;
    if (k == next.size()) next_.reset();
    return proposal;
  }
  void observe(const Observation& /*observation*/) override {}

 private:
  const Space& space_;
  std::optional<Config> next_;
};

/// Simulated annealing: one chain of random moves, which takes a worse config less and less often.
class AnnealStrategy final : public Strategy {
 public:
  AnnealStrategy(const Space& space, uint64_t seed) : space_(space), random_(seed) {}

  std::optional<Proposal> propose(const IsNew& is_new) override {
    // Walks lengthen as the near neighbours turn out to be measured already.
    for (int attempt = 0; attempt < 100 && cost_; ++attempt) {
      Config config = current_;
      for (int step = 0; step <= attempt / 20; ++step) {
        config = moved(config, draw_one(moves_from(space_, config), random_));
      }
      if (is_new(config)) return Proposal{config};
    }
    return propose_random(space_, is_new, random_);
  }

  void observe(const Observation& observation) override {
    ++trials_;
    if (!observation.cost) return;
    if (!cost_ ||
        draw_fraction(random_) < std::exp((*cost_ - *observation.cost) / temperature(trials_))) {
      current_ = observation.config;
      cost_ = observation.cost;
    }
  }

 private:
  const Space& space_;
  Random random_;
  Config current_;
  std::optional<double> cost_;
  int trials_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_strategy(std::string_view name, const SearchSpace& space,
                                        uint64_t seed) {
  // A space without knobs holds one config, and nothing moves in it.
  if (name == "exhaustive" || space.knobs.empty()) {
    return std::make_unique<ExhaustiveStrategy>(space.knobs);
  }
  if (name == "random") return std::make_unique<RandomStrategy>(space.knobs, seed);
  if (name == "anneal") return std::make_unique<AnnealStrategy>(space.knobs, seed);
  SPTUNE_ASSERT(name == "walker");
  return make_walker(space, seed);
}

std::optional<Proposal> propose_random(const Space& space, const IsNew& is_new, Random& random) {
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (const Config config = random_config(space, random); is_new(config)) return Proposal{config};
  }
  return std::nullopt;
}

double temperature(int trials) { return 0.02 + 0.15 * std::exp(-trials / 25.0); }

}  // namespace sptune
