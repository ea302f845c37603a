// Tunes a workload by starting `sptune-tuner`, so that the caller need not link LibTorch.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "core/workload/workload.h"
#include "db/record.h"

namespace sptune {

inline constexpr std::array kStrategies{"walker", "anneal", "random", "exhaustive", "survey"};

struct TuneOptions {
  std::filesystem::path db;    ///< The log. Empty means the default one.
  std::string graph_name;      ///< A label for the log.
  std::string target = "cpu";  ///< Or cuda, or cuda:N.
  int threads = 0;             ///< 0 means OpenMP's default.
  /// Limits on the trials of this run, and on the whole of its time. With neither, the search stops
  /// when it has converged.
  std::optional<int> trials;
  std::optional<double> seconds;
  std::string strategy = "walker";  ///< One of `kStrategies`.
  uint64_t seed = 0;
  int64_t calls = kDefaultCalls;  ///< How many calls share the cost of packing.
  /// The workload stands for all graphs of its size class, each of which is seen once.
  bool size_class = false;
  bool progress = false;  ///< Report on standard error as the search goes.
  /// The folder of `sptune-tuner` and `sptune-worker`. Empty means that of this executable.
  std::filesystem::path programs;
  /// If set, asked about 20 times a second. Once it says yes, the run ends with the best so far.
  std::function<bool()> interrupted;
};

struct TuneResult {
  std::string schedule;
  /// Of one call. Unless the run was interrupted, both are from the final, interleaved timing.
  double time_us = 0;
  double default_time_us = 0;
  std::optional<double> spread;  ///< Of their ratio in the final, as a share of it.
  double cpu_wait = 0;  ///< The share of the final for which a thread had to wait for a CPU.
  double pack_seconds = 0;
  int64_t packed_bytes = 0;
  int trials = 0;  ///< Of this run, the failed ones included.
  int failures = 0;
  int earlier_trials = 0;  ///< Found in the log at the start.
  double seconds = 0;      ///< The whole run.
  bool interrupted = false;
};

/// Throws `Error` on a limit that is not positive, or an unknown strategy.
void check_options(const TuneOptions& options);

/// Logs every trial as it ends. Throws `Error` on a bad option, if the default schedule fails, and
/// if the run is interrupted before anything has been timed.
TuneResult tune(const Workload& workload, const TuneOptions& options);

}  // namespace sptune
