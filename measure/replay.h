// A runner that answers from recorded times and keeps a clock of its own, so that a search can be
// tested and judged without running a kernel.
#pragma once

#include <cstdint>
#include <map>
#include <random>

#include "measure/runner.h"

namespace sptune {

struct ReplayOptions {
  double noise = 0;  ///< Standard deviation of the logarithm of a trial's time.
  uint64_t seed = 0;
  double compile_seconds = 0.05;  ///< A trial takes this long, plus packing and a few calls.
};

class Replay : public Runner {
 public:
  /// The first record is the default's. A schedule that has no record is refused.
  explicit Replay(const std::vector<Record>& records, ReplayOptions options = {});

  std::optional<Measurement> measure(const std::string& schedule, double best_ratio) override;
  /// Free of noise, as the median of many timings nearly is.
  std::optional<std::vector<Measurement>> compare(const std::vector<std::string>& schedules,
                                                  double seconds) override;
  double elapsed() const override { return clock_; }

 private:
  Measurement look_up(const std::string& schedule) const;

  std::map<std::string, Measurement> measurements_;
  ReplayOptions options_;
  std::mt19937_64 random_;
  double clock_ = 0;
};

}  // namespace sptune
