// What a search needs from whatever times its schedules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "db/record.h"

namespace sptune {

struct Measurement {
  Status status = Status::Ok;
  std::string message;  ///< Why it failed.
  double seconds = 0;   ///< Of one call.
  /// The default schedule's time, taken in turns with it, so that their ratio is free of drift.
  double default_seconds = 0;
  /// Of a comparison: half the distance between the quartiles of that ratio, over its median.
  double spread = 0;
  double cpu_wait = 0;  ///< Of a comparison on a CPU: as `CpuWaits::share`.
  double pack_seconds = 0;
  int64_t packed_bytes = 0;

  bool timed() const { return status == Status::Ok || status == Status::Slow; }
  double ratio() const { return seconds / default_seconds; }
};

/// A comparison takes at least this many turns at each schedule, whatever time it is given.
inline constexpr int kFewestRounds = 3;
/// Its plans all live at once, so there are only this many, and beyond the first they keep only
/// this much packed.
inline constexpr int kMostFinalists = 8;
inline constexpr int64_t kFinalistBytes = int64_t{2} << 30;

/// Both kinds of timing give nothing if they are interrupted.
class Runner {
 public:
  virtual ~Runner() = default;

  /// One trial: builds, checks and times a schedule. It is cut short if its ratio to the default
  /// is well above `best_ratio`.
  virtual std::optional<Measurement> measure(const std::string& schedule, double best_ratio) = 0;

  /// Times the schedules afresh, in turns with each other and the default, for about `seconds`.
  virtual std::optional<std::vector<Measurement>> compare(const std::vector<std::string>& schedules,
                                                          double seconds) = 0;

  /// The only clock that a search reads: seconds since the run began.
  virtual double elapsed() const = 0;
};

}  // namespace sptune
