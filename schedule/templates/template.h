// Derives a space of schedules from the shape of a program, the graph and the target.
#pragma once

#include <vector>

#include "core/target.h"
#include "core/workload/workload.h"
#include "schedule/schedule.h"
#include "schedule/templates/space.h"

namespace sptune {

class Template {
 public:
  Template(Workload workload, Target target);

  const Space& space() const { return space_; }
  /// Legal for every config of the space. Two configs may give one schedule.
  Schedule schedule(const Config& config) const;

  /// Runs on the caller's arrays, with nothing to pack, unless a GPU would wait for a long row.
  Config default_config() const { return starts_.front(); }
  /// The default, then a few guesses of different kinds: where a search starts.
  std::vector<Config> starting_configs() const { return starts_; }

 private:
  Workload workload_;
  Target target_;
  Names factorable_;
  Space space_;
  std::vector<Config> starts_;
};

/// The schedule of `Template::default_config`.
Schedule default_schedule(const Workload& workload, const Target& target);

}  // namespace sptune
