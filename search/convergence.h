// Decides when a search without limits has done enough.
#pragma once

#include <algorithm>
#include <optional>

namespace sptune {

/// A fall in cost of less than this, about 2% of the time, is within the noise of a trial.
inline constexpr double kLeastGain = 0.02;

/// Counts effort: one for each trial while the run is young, three later, and more for a long one.
/// So cheap trials are many, and a large graph gets few.
class Convergence {
 public:
  explicit Convergence(int knobs) : patience_(35 + 1.5 * knobs), most_effort_(90 + 4 * knobs) {}

  /// `cost` is the logarithm of a trial's time over the default's.
  void observe(std::optional<double> cost, double trial_seconds) {
    seconds_ += trial_seconds;
    effort_ += (seconds_ < kYoungSeconds ? 1 : 3) + trial_seconds / kSecondsPerEffort;
    if (cost && *cost < best_cost_ - kLeastGain) {
      best_cost_ = *cost;
      effort_at_best_ = effort_;
    }
  }

  bool reached() const { return effort_ >= std::min(effort_at_best_ + patience_, most_effort_); }

 private:
  static constexpr double kYoungSeconds = 4;
  static constexpr double kSecondsPerEffort = 2.5;

  double patience_, most_effort_;
  double seconds_ = 0, effort_ = 0, effort_at_best_ = 0;
  double best_cost_ = 0;
};

}  // namespace sptune
