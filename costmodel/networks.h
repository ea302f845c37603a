// The two learners of a search. Both start untrained, are deterministic for a seed, and run on the
// calling thread. A cost is the logarithm of a time, so differences are log ratios.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "costmodel/features.h"
#include "schedule/templates/space.h"

namespace sptune {

/// Sets one knob to one of its values, both given by index.
struct Move {
  int knob = 0;
  int value = 0;

  bool operator==(const Move&) const = default;
};

/// A move that was made, and the fall in cost that it brought.
struct Transition {
  Features from;
  Move move;
  double reward = 0;
  Features to;
  std::vector<Move> next_moves;  ///< Those open from `to`.
};

/// A network for each knob that scores its moves, trained by Q-learning with a target network and
/// replay. All are evaluated in one batch.
class Judgers {
 public:
  /// The scores of every move from several configs.
  struct Scores {
    int64_t knobs = 0;
    int64_t values = 0;
    std::vector<float> table;

    float operator()(int64_t config, Move move) const {
      return table[(config * knobs + move.knob) * values + move.value];
    }
  };

  Judgers(const Space& space, int64_t feature_count, uint64_t seed);
  ~Judgers();

  /// The expected gain from a move and, discounted, from the best moves after it.
  Scores score(std::span<const Features> configs) const;
  void remember(Transition transition);
  /// One step on a sample of the recent transitions.
  void learn();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Ranks configs. It is an ensemble of networks trained on pairs, whose members disagree where
/// nothing like a config has been measured.
class CostModel {
 public:
  struct Prediction {
    double cost = 0;
    double spread = 0;  ///< Standard deviation over the members.
  };

  CostModel(int64_t feature_count, uint64_t seed);
  ~CostModel();

  /// Needs at least one example.
  std::vector<Prediction> predict(std::span<const Features> configs) const;
  void remember(Features config, double cost);
  /// A few steps on the examples, of bounded time however many there are.
  void learn();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sptune
