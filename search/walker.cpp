#include "search/walker.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "measure/quantile.h"
#include "search/convergence.h"
#include "search/estimator.h"

namespace sptune {
namespace {

/// Configs that are walked on at each step.
constexpr size_t kWidth = 5;
/// The most moves from a start point. The first walk has all the way to go.
constexpr int kFirstWalk = 8;
constexpr int kWalk = 3;
/// Different schedules that the cost model chooses among, and how many configs may be tried to
/// find them.
constexpr size_t kShortlist = 16;
constexpr size_t kMostLowered = 48;
/// By how many of its spreads a prediction is hoped to err, for successive proposals.
constexpr std::array kOptimism{0.0, 1.0, 2.0, 1.0, 0.0};
/// On a chip that the model knows, this many proposals come before any of the template's guesses.
constexpr size_t kLead = 8;
/// After this many trials without a gain, every other proposal is an `excursion`.
constexpr int kStall = 6;
/// To the networks a failure is a poor config, this much worse than the default.
constexpr double kFailureCost = 0.5;

using Sight = Estimator::Sight;

struct Candidate {
  Config config;
  double cost = 0;     ///< Predicted, for a call alone.
  double promise = 0;  ///< Lower is measured sooner.
};

class Walker final : public Strategy {
 public:
  Walker(const SearchSpace& space, uint64_t seed, Priors priors, WalkerParts parts)
      : space_(space),
        random_(seed),
        trained_(priors.model.has_value()),
        lead_(priors.knows_chip ? kLead : 1) {
    const auto network = [&](Ensemble Model::* part) {
      return priors.model ? std::optional(std::move((*priors.model).*part)) : std::nullopt;
    };
    if (parts.judger) judger_.emplace(space, Sight::Outline, network(&Model::judger));
    if (parts.cost_model) cost_model_.emplace(space, Sight::Lowered, network(&Model::cost_model));
  }

  /// The guesses are a hedge against a model that is wrong here, so they take turns with it.
  bool waits_for_start(size_t start) const override {
    if (!trained_) return true;
    return proposals_ >= (start < space_.sure_starts ? 1 : lead_ + start - space_.sure_starts);
  }

  std::optional<Proposal> propose(const IsNew& is_new) override {
    optimism_ = kOptimism[proposals_ % kOptimism.size()];
    std::vector<Candidate> shortlist;
    if (stalled_ >= kStall && proposals_ % 2 == 0) shortlist = shortlist_of(excursion(), is_new);
    for (int length = proposals_ == 0 ? kFirstWalk : kWalk;
         shortlist.empty() && length <= kFirstWalk; length *= 2) {
      shortlist = shortlist_of(walk(start_points(), length), is_new);
    }
    ++proposals_;
    if (shortlist.empty()) return propose_random(space_.knobs, is_new, random_);
    if (cost_model_) rank(shortlist, cost_model_);
    runner_up_ = shortlist[std::min<size_t>(1, shortlist.size() - 1)].config;
    return Proposal{shortlist.front().config, shortlist.front().cost};
  }

  void observe(const Observation& observation) override {
    const Config& config = observation.config;
    const double cost = observation.cost.value_or(kFailureCost);
    // The networks know calls. What packing adds depends on the number of those.
    const double call = std::log(std::max(std::exp(cost) - observation.packing, 1e-9));
    if (judger_) judger_->observe(config, call);
    if (cost_model_) cost_model_->observe(config, call);
    if (observation.packing > 0) packing_.add(observation.packing);
    if (observation.trial_seconds > 0 && !latest_.empty()) {
      (repacks(config) ? repacking_seconds_ : plain_seconds_).add(observation.trial_seconds);
    }
    stalled_ = best_.empty() || cost < costs_.at(best_) - kLeastGain ? 0 : stalled_ + 1;
    if (stalled_ == 0) forced_.clear();
    if (best_.empty() || cost < costs_.at(best_)) best_ = config;
    latest_ = config;
    costs_[config] = cost;
    spent_.insert(config);
  }

 private:
  /// The worker is likely to hold the latest layout and the best one.
  bool repacks(const Config& config) const {
    return !same_layout(space_.knobs, config, latest_) && !same_layout(space_.knobs, config, best_);
  }

  /// Sorts by promise, which hopes for the best where the network is unsure, and charges for
  /// packing and for trials that take longer. Without a network, it shuffles.
  void rank(std::vector<Candidate>& candidates, std::optional<Estimator>& network) {
    if (!network) {
      std::ranges::shuffle(candidates, random_);
      return;
    }
    constexpr double kCostOfDoubleTime = 0.01;
    const double packing = packing_.empty() ? 0 : packing_.median();
    const double delay = plain_seconds_.empty() || repacking_seconds_.empty()
                             ? 1
                             : std::max(repacking_seconds_.median() / plain_seconds_.median(), 1.0);
    std::vector<Config> configs(candidates.size());
    std::ranges::transform(candidates, configs.begin(), &Candidate::config);
    const std::vector<Prediction> predictions = network->predict(configs);
    for (size_t i = 0; i < candidates.size(); ++i) {
      auto& [config, cost, promise] = candidates[i];
      cost = predictions[i].cost;
      const bool packs = !same_layout(space_.knobs, config, space_.starts.front());
      promise =
          std::log(std::exp(cost - optimism_ * predictions[i].spread) + (packs ? packing : 0)) +
          (repacks(config) ? kCostOfDoubleTime * std::log2(delay) : 0);
    }
    std::ranges::stable_sort(candidates, {}, &Candidate::promise);
  }

  /// The best config, the one that was nearly measured last time, a guess, and measured ones with
  /// a chance that falls with their cost and with time.
  std::vector<Candidate> start_points() {
    std::vector<const Config*> measured;
    std::vector<double> weights;
    for (const auto& [config, cost] : costs_) {
      measured.push_back(&config);
      weights.push_back(
          std::exp((costs_.at(best_) - cost) / temperature(static_cast<int>(costs_.size()))));
    }
    std::discrete_distribution<size_t> draw(weights.begin(), weights.end());
    std::set<Config> points{best_, draw_one(space_.starts, random_)};
    if (!runner_up_.empty()) points.insert(runner_up_);
    if (proposals_ == 0) points.insert(space_.starts.begin(), space_.starts.end());
    for (size_t i = points.size(); i < kWidth; ++i) points.insert(*measured[draw(random_)]);
    std::vector<Candidate> candidates;
    candidates.reserve(points.size());
    for (const Config& point : points) candidates.push_back({point});
    return candidates;
  }

  /// Every move of each knob in play, less those that arrive where the walk has been.
  std::vector<Candidate> neighbours(const std::vector<Candidate>& points, std::set<Config>& visited,
                                    const std::set<int>& held) const {
    std::vector<Candidate> reached;
    for (const Candidate& point : points) {
      const std::vector<bool> in_play = knobs_in_play(space_, point.config);
      for (int knob = 0; knob < std::ssize(space_.knobs); ++knob) {
        if (!in_play[knob] || held.contains(knob)) continue;
        for (int value = 0; value < std::ssize(space_.knobs[knob].values); ++value) {
          Config config = moved(point.config, {knob, value});
          if (visited.insert(config).second) reached.push_back({std::move(config)});
        }
      }
    }
    return reached;
  }

  /// The configs within `length` moves of `points` that may still be new, best first.
  std::vector<Candidate> walk(std::vector<Candidate> points, int length,
                              const std::set<int>& held = {}) {
    std::set<Config> visited;
    std::vector<Candidate> found;
    for (int step = 0; step < length; ++step) {
      points = neighbours(points, visited, held);
      rank(points, judger_);
      std::ranges::copy_if(points, std::back_inserter(found),
                           [&](const Candidate& point) { return !spent_.contains(point.config); });
      // One walker goes on at random, so that a judger's blind spots are seen by the cost model.
      if (points.size() > kWidth)
        std::swap(points[kWidth - 1], points[kWidth - 1 + random_() % (points.size() - kWidth)]);
      points.resize(std::min(points.size(), kWidth));
    }
    std::ranges::shuffle(found, random_);
    std::ranges::stable_sort(found, {}, &Candidate::promise);
    return found;
  }

  /// Sizes compete for registers and caches, so a move that loses much may gain together with
  /// others. The best config therefore makes such a move, and the other knobs make the best of it.
  /// When those are used up, it makes two: no network expects a trade that it has not seen.
  std::vector<Candidate> excursion() {
    constexpr double kLargeLoss = 0.25;
    const std::vector<bool> in_play = knobs_in_play(space_, best_);
    std::vector<Move> moves = moves_from(space_.knobs, best_);
    std::erase_if(
        moves, [&](Move move) { return !in_play[move.knob] || !space_.knobs[move.knob].ordered; });
    std::vector<Config> singles{best_};
    for (const Move move : moves) singles.push_back(moved(best_, move));
    const std::vector<Prediction> alone = (cost_model_ ? cost_model_ : judger_)->predict(singles);

    std::multimap<double, std::pair<Move, Move>, std::greater<>> options;
    for (size_t i = 0; i < moves.size(); ++i) {
      for (size_t j = 0; j <= i; ++j) {
        const Move a = moves[i];
        const Move b = moves[j];
        const auto has_both = [&](const auto& measured) {
          return measured.first[a.knob] == a.value && measured.first[b.knob] == b.value;
        };
        const double loss = std::min(alone[i + 1].cost, alone[j + 1].cost) - alone[0].cost;
        const double priority = std::min(loss, kLargeLoss) * (1 + draw_fraction(random_));
        if (i == j && trained_ && loss > kLargeLoss / 3 && !forced_.contains({a.knob, a.value})) {
          options.emplace(1 + priority, std::pair(a, a));
        } else if (a.knob != b.knob && std::ranges::none_of(costs_, has_both)) {
          options.emplace(priority, std::pair(a, b));
        }
      }
    }
    if (options.empty()) return {};
    const auto [a, b] = options.begin()->second;
    if (a.knob == b.knob) forced_.emplace(a.knob, a.value);
    optimism_ = 0;
    return walk({{moved(moved(best_, a), b)}}, kWalk, {a.knob, b.knob});
  }

  std::vector<Candidate> shortlist_of(std::vector<Candidate> found, const IsNew& is_new) {
    std::vector<Candidate> shortlist;
    std::set<std::string> schedules;
    found.resize(std::min(found.size(), kMostLowered));
    for (Candidate& candidate : found) {
      if (!is_new(candidate.config)) {
        spent_.insert(candidate.config);
      } else if (schedules.insert(space_.schedule(candidate.config)).second) {
        shortlist.push_back(std::move(candidate));
        if (shortlist.size() == kShortlist) break;
      }
    }
    return shortlist;
  }

  const SearchSpace& space_;
  Random random_;
  bool trained_;
  size_t lead_;
  std::optional<Estimator> judger_, cost_model_;
  size_t proposals_ = 0;
  int stalled_ = 0;
  std::set<std::pair<int, int>> forced_;  ///< The single moves of excursions since the last gain.
  double optimism_ = 0;
  std::map<Config, double> costs_;
  std::set<Config> spent_;  ///< Measured, or found to give a schedule that was.
  Config best_, latest_, runner_up_;
  Rolling packing_, plain_seconds_, repacking_seconds_;
};

}  // namespace

std::unique_ptr<Strategy> make_walker(const SearchSpace& space, uint64_t seed, Priors priors,
                                      WalkerParts parts) {
  return std::make_unique<Walker>(space, seed, std::move(priors), parts);
}

}  // namespace sptune
