#include "search/walker.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace sptune {
namespace {

/// Configs that are walked on at each step.
constexpr int kWidth = 5;
/// The most moves between a start point and a proposal, for successive trials. Long walks cross
/// valleys and learn of several knobs at once; single moves polish the best.
constexpr std::array kWalkLengths{3, 2, 4, 1};
/// Once single moves are roughly known, one trial in this many is a `trade`.
constexpr int kTrialsPerTrade = 5;
/// Steps of each walk that the judgers learn from, with the cost model's estimate as the reward.
constexpr int kImaginedTransitions = 16;
/// To the networks a failure is a poor config, this much worse than the default.
constexpr double kFailureCost = 0.5;

struct Candidate {
  Config config;
  double cost = 0;     ///< Measured or predicted.
  double promise = 0;  ///< Lower is measured sooner.
  Config parent;
  double parent_cost = 0;
  Move move;
};

class Walker final : public Strategy {
 public:
  Walker(const SearchSpace& space, uint64_t seed)
      : space_(space),
        random_(seed),
        judgers_(space.knobs, std::ssize(encode(space.starts.front())), random_()),
        cost_model_(std::ssize(encode(space.starts.front())), random_()) {}

  std::optional<Proposal> propose(const IsNew& is_new) override {
    // A run that resumes has many trials to catch up with.
    for (int i = std::min(std::exchange(unlearnt_, 0), 20); i > 0; --i) cost_model_.learn();
    judgers_.learn();

    if (costs_.size() > 3 * space_.knobs.size() / 2 && costs_.size() % kTrialsPerTrade == 0) {
      if (std::optional<Proposal> proposal = trade(is_new)) return proposal;
    }
    for (int length = kWalkLengths[costs_.size() % kWalkLengths.size()]; length < 8; length += 2) {
      std::vector<Candidate> candidates = walk(length);
      imagine(candidates);
      std::ranges::sort(candidates, {}, &Candidate::promise);
      for (const Candidate& candidate : candidates) {
        if (is_new(candidate.config)) return Proposal{candidate.config, candidate.cost};
        spent_.insert(candidate.config);
      }
    }
    return propose_random(space_.knobs, is_new, random_);
  }

  void observe(const Observation& observation) override {
    const Config& config = observation.config;
    const double cost = observation.cost.value_or(kFailureCost);
    cost_model_.remember(encode(config), cost);
    ++unlearnt_;
    for (const Move move : moves_from(space_.knobs, config)) {
      if (const auto neighbour = costs_.find(moved(config, move)); neighbour != costs_.end()) {
        remember(config, move, cost - neighbour->second);
        remember(neighbour->first, {move.knob, config[move.knob]}, neighbour->second - cost);
      }
    }
    if (observation.trial_seconds > 0 && !latest_.empty()) {
      double& average = repacks(config) ? repacking_seconds_ : plain_seconds_;
      average += (observation.trial_seconds - average) * (average == 0 ? 1 : 0.3);
    }
    if (best_.empty() || cost < costs_.at(best_)) best_ = config;
    latest_ = config;
    costs_[config] = cost;
    spent_.insert(config);
  }

 private:
  Features encode(const Config& config) const {
    return features(space_.knobs, config, space_.graph);
  }

  std::vector<Features> encode(const std::vector<Candidate>& candidates) const {
    std::vector<Features> result;
    result.reserve(candidates.size());
    for (const Candidate& candidate : candidates) result.push_back(encode(candidate.config));
    return result;
  }

  void remember(const Config& from, Move move, double reward) {
    const Config to = moved(from, move);
    judgers_.remember({encode(from), move, reward, encode(to), moves_from(space_.knobs, to)});
  }

  void imagine(const std::vector<Candidate>& walked) {
    for (int i = 0; i < kImaginedTransitions && !walked.empty(); ++i) {
      const Candidate& step = draw_one(walked, random_);
      remember(step.parent, step.move, step.parent_cost - step.cost);
    }
  }

  /// The worker is likely to hold the latest layout and the best one.
  bool repacks(const Config& config) const {
    return !same_layout(space_.knobs, config, latest_) && !same_layout(space_.knobs, config, best_);
  }

  /// The best config, and others with a chance that falls with their cost and with time.
  std::vector<Candidate> start_points() {
    std::vector<Candidate> measured;
    std::vector<double> weights;
    const double least = costs_.at(best_);
    for (const auto& [config, cost] : costs_) {
      measured.push_back({config, cost});
      weights.push_back(std::exp((least - cost) / temperature(static_cast<int>(costs_.size()))));
    }
    std::discrete_distribution<size_t> draw(weights.begin(), weights.end());
    std::vector<Candidate> points{{best_, least}};
    while (std::ssize(points) < kWidth) points.push_back(measured[draw(random_)]);
    return points;
  }

  /// Every walker's move from each point, less those that arrive where the walk has been.
  std::vector<Candidate> step(const std::vector<Candidate>& points, std::set<Config>& visited) {
    const double random_chance = 0.2 + 0.8 * std::exp(-static_cast<double>(costs_.size()) / 30);
    const Judgers::Scores scores = judgers_.score(encode(points));
    std::vector<Candidate> reached;
    for (int64_t p = 0; p < std::ssize(points); ++p) {
      const Config& from = points[p].config;
      for (int knob = 0; knob < std::ssize(space_.knobs); ++knob) {
        std::vector<Move> moves = moves_from(space_.knobs, from, knob);
        std::erase_if(moves, [&](Move move) { return visited.contains(moved(from, move)); });
        if (moves.empty()) continue;
        const Move move = draw_fraction(random_) < random_chance
                              ? draw_one(moves, random_)
                              : std::ranges::max(moves, {}, [&](Move m) { return scores(p, m); });
        reached.push_back({.config = moved(from, move),
                           .parent = from,
                           .parent_cost = points[p].cost,
                           .move = move});
        visited.insert(reached.back().config);
      }
    }
    return reached;
  }

  /// Hopes for the best where the model is unsure, and charges for trials that take longer.
  void judge(std::vector<Candidate>& candidates) const {
    constexpr double kOptimism = 2.5;
    constexpr double kCostOfDoubleTime = 0.015;
    const double repacking_charge =
        plain_seconds_ > 0 && repacking_seconds_ > plain_seconds_
            ? kCostOfDoubleTime * std::log2(repacking_seconds_ / plain_seconds_)
            : 0;
    const auto predictions = cost_model_.predict(encode(candidates));
    for (size_t i = 0; i < candidates.size(); ++i) {
      Candidate& candidate = candidates[i];
      candidate.cost = predictions[i].cost;
      candidate.promise = candidate.cost - kOptimism * predictions[i].spread +
                          (repacks(candidate.config) ? repacking_charge : 0);
    }
  }

  /// The configs within `length` moves of fresh start points that may still be new.
  std::vector<Candidate> walk(int length) {
    std::vector<Candidate> points = start_points();
    std::set<Config> visited;
    std::vector<Candidate> found;
    for (int i = 0; i < length; ++i) {
      points = step(points, visited);
      if (points.empty()) break;
      judge(points);
      std::ranges::copy_if(points, std::back_inserter(found),
                           [&](const Candidate& point) { return !spent_.contains(point.config); });
      std::ranges::sort(points, {}, &Candidate::promise);
      points.resize(std::min<size_t>(points.size(), kWidth));
    }
    return found;
  }

  /// Sizes compete for registers and caches, so two moves that each lose much may gain together.
  /// No model expects that before it has seen it, and so such pairs are simply tried.
  std::optional<Proposal> trade(const IsNew& is_new) {
    constexpr double kLargeLoss = 0.25;
    std::vector<Candidate> singles;
    for (const Move move : moves_from(space_.knobs, best_)) {
      if (space_.knobs[move.knob].ordered)
        singles.push_back({.config = moved(best_, move), .move = move});
    }
    if (singles.empty()) return std::nullopt;
    judge(singles);

    std::multimap<double, Config, std::greater<>> pairs;
    for (const Candidate& a : singles) {
      for (const Candidate& b : singles) {
        const auto has_both = [&](const auto& measured) {
          return measured.first[a.move.knob] == a.move.value &&
                 measured.first[b.move.knob] == b.move.value;
        };
        if (a.move.knob >= b.move.knob || std::ranges::any_of(costs_, has_both)) continue;
        const double loss = std::min(std::min(a.cost, b.cost) - costs_.at(best_), kLargeLoss);
        pairs.emplace(loss * (1 + draw_fraction(random_)), moved(a.config, b.move));
      }
    }
    for (const auto& [priority, config] : pairs) {
      if (is_new(config)) return Proposal{config};
    }
    return std::nullopt;
  }

  const SearchSpace& space_;
  Random random_;
  Judgers judgers_;
  CostModel cost_model_;
  int unlearnt_ = 0;
  std::map<Config, double> costs_;
  std::set<Config> spent_;  ///< Measured, or found to give a schedule that was.
  Config best_, latest_;
  double plain_seconds_ = 0, repacking_seconds_ = 0;  ///< Moving averages over trials.
};

}  // namespace

std::unique_ptr<Strategy> make_walker(const SearchSpace& space, uint64_t seed) {
  return std::make_unique<Walker>(space, seed);
}

}  // namespace sptune
