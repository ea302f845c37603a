// Finds the best schedule that the log knows for a workload, and builds its plan.
#pragma once

#include <cstdint>
#include <string>

#include "db/log.h"
#include "runtime/plan.h"

namespace sptune {

enum class Source : uint8_t {
  Tuned,    ///< For this very workload.
  Similar,  ///< For this graph with other threads, values or sizes, else for the nearest graph.
  Default,
  Given,  ///< By the user, so not from a look-up.
};

/// "tuned", "similar", "default", "given"
std::string_view to_string(Source source);

struct LookupOptions {
  std::string log_path = default_log_path();
  int64_t calls = kDefaultCalls;  ///< Decides whether packing pays.
};

struct FoundPlan {
  Plan plan;
  Source source = Source::Default;
  std::string reason;  ///< Why the source is not `Tuned`; else empty.
};

/// Stays on the target's chip. A record that no longer parses or applies is passed over, and a
/// missing log is not created. Throws `Error` on a log that cannot be read, and on a miss if
/// `$SPTUNE_REQUIRE` is `tuned`.
FoundPlan look_up(const Workload& workload, const Target& target,
                  const LookupOptions& options = {});

}  // namespace sptune
