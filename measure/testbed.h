// Builds, checks and times the plans of one workload, on generated arguments. It is what the worker
// process does; a kernel that crashes takes its process along.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "measure/operands.h"
#include "measure/output_check.h"
#include "measure/runner.h"
#include "runtime/plan.h"

namespace sptune {

class Testbed {
 public:
  /// Throws `Error` unless the default schedule agrees with the interpreter.
  Testbed(const Workload& workload, const Target& target);

  /// As in `Runner`.
  Measurement measure(const std::string& schedule, double best_ratio);
  std::vector<Measurement> compare(const std::vector<std::string>& schedules, double seconds);

  double default_seconds() const { return default_seconds_; }

 private:
  /// A plan whose outputs have been checked, or the reason why there is none.
  struct Candidate {
    std::shared_ptr<const Plan> plan;
    Measurement measurement;
  };

  Candidate prepare(const std::string& schedule);
  void keep(const std::string& schedule, const Candidate& candidate);
  double time_call(const Plan& plan) const { return operands_.time_call(plan); }
  double time_turn(const Plan& plan) const;

  Target target_;
  std::shared_ptr<Packer> packer_;
  std::shared_ptr<const Plan> default_plan_;
  Operands operands_;
  OutputCheck check_;
  double default_seconds_ = 0;
  std::vector<double> recent_defaults_;  ///< Its times beside the latest trials.
  /// The fastest few, so that a comparison need not compile and pack them again.
  std::map<std::string, Candidate> kept_;
};

}  // namespace sptune
