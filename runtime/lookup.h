// Finds the best schedule that the log knows for a workload, and builds its plan.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/data/recent.h"
#include "db/log.h"
#include "runtime/plan.h"

namespace sptune {

enum class ScheduleSource : uint8_t {
  Tuned,    ///< For this very workload.
  Similar,  ///< For this graph with other threads, values or sizes, else for the nearest graph.
  Default,
  Given,  ///< By the user, so not from a look-up.
};

/// "tuned", "similar", "default", "given"
std::string_view to_string(ScheduleSource source);

/// Whether `$SPTUNE_REQUIRE` is `tuned`. Throws `Error` if it is anything else but empty.
bool tuned_is_required();

struct LookupOptions {
  std::string log_path = default_log_path();
  int64_t calls = kDefaultCalls;  ///< Decides whether packing pays.
  DiskCache cache = DiskCache::of_user();
  bool require_tuned = tuned_is_required();  ///< Makes any other source an error.
  bool default_packs = true;  ///< Whether the default schedule may, given enough calls.
};

struct FoundPlan {
  Plan plan;
  ScheduleSource source = ScheduleSource::Default;
  std::string reason;        ///< Why the source is not `Tuned`; else empty.
  bool provisional = false;  ///< Chosen for a graph seen once; `look_up` may find a faster one.
};

/// Stays on the target's chip. A record that no longer parses or applies is passed over, and so is
/// a log that is missing, locked or not to be opened. Throws `Error` on a file that is no log of
/// this release.
FoundPlan look_up(const Workload& workload, const Target& target,
                  const LookupOptions& options = {});

/// The look-up for graphs that may never be seen again, such as mini-batches. It reads the log
/// once, and then serves every workload that differs from the first in its structures alone.
class SizeClasses {
 public:
  SizeClasses(const Workload& example, Target target, LookupOptions options);

  /// A plan that packs nothing: that of the nearest logged graph with half to twice the rows and
  /// entries, else the default. Only a graph that the log knows gets the whole of `look_up`.
  /// Graphs whose sizes lie between the same powers of two share their code.
  FoundPlan look_up(const Workload& workload) const;

 private:
  struct Known {
    LoggedWorkload workload;
    std::optional<Schedule> unpacked;  ///< Its best, if it has the example's dimensions and types.
  };

  /// With the unpacked schedule of `known`, or without that the default.
  Plan plan_of(const Workload& workload, const Known* known) const;

  Target target_;
  LookupOptions options_;
  std::vector<Known> known_;
  std::string reason_;  ///< Why there are none.
  mutable std::mutex mutex_;
  mutable Recent<std::shared_ptr<const Compiled>> compiled_{64};
};

}  // namespace sptune
