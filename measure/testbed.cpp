#include "measure/testbed.h"

#include <algorithm>
#include <array>
#include <limits>
#include <random>

#include "core/error.h"
#include "core/workload/arguments.h"
#include "runtime/process.h"
#include "schedule/templates/template.h"

namespace sptune {
namespace {

/// A turn calls a plan for this long, and at least once.
constexpr double kTurnSeconds = 1.5e-3;
/// A call this long owes little to what the caches held before it.
constexpr double kLongCall = 5e-3;
/// A call this long is not repeated within a trial, and the default is not timed beside it.
constexpr double kVeryLongCall = 0.2;
/// After each round of a trial, how far above the best a candidate may be and still go on.
constexpr std::array kMargins{1.6, 1.15, 1.03, 1.0};
constexpr size_t kRecentDefaults = 9;

double median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// What the default schedule gives on the CPU, whatever the target of `plan`.
Tensors outputs_of(const Plan& plan, const Tensors& inputs) {
  if (plan.target().gpu) {
    const Workload& workload = plan.workload();
    return outputs_of(Plan(workload, default_schedule(workload, host_target()), host_target()),
                      inputs);
  }
  Tensors outputs = allocate_outputs(plan.workload());
  poison(outputs);
  plan(inputs, outputs);
  return outputs;
}

}  // namespace

Testbed::Testbed(const Workload& workload, const Target& target)
    : target_(target),
      packer_(make_packer(workload)),
      default_plan_(
          std::make_shared<Plan>(workload, default_schedule(workload, target), target, *packer_)),
      operands_(workload, target),
      check_(workload, outputs_of(*default_plan_, operands_.inputs())) {
  if (const auto difference = check_.against_interpreter(operands_.inputs())) {
    throw Error("the default schedule disagrees with the interpreter: {}", *difference);
  }
  operands_.poison_outputs();  // Touches their pages.
  default_seconds_ = std::min(time_turn(*default_plan_), time_turn(*default_plan_));
  recent_defaults_ = {default_seconds_};
  if (const auto difference = target.gpu ? check_.against(operands_.outputs()) : std::nullopt) {
    throw Error("the default schedule disagrees with the CPU's: {}", *difference);
  }
}

/// The median of a run of calls. The first only warms the caches that another plan has used.
double Testbed::time_turn(const Plan& plan) const {
  if (const double first = time_call(plan); first > kLongCall && default_seconds_ > kLongCall) {
    return first;
  }
  std::vector<double> times;
  // By the host's clock, since timing a call on a GPU takes far longer than a short kernel does.
  for (const double end = clock_seconds() + kTurnSeconds; times.empty() || clock_seconds() < end;) {
    times.push_back(time_call(plan));
  }
  return median(std::move(times));
}

/// The measurement holds the time of the one call that was checked.
Testbed::Candidate Testbed::prepare(const std::string& schedule) {
  std::shared_ptr<const Plan> plan = default_plan_;
  try {
    if (const Schedule steps = parse_schedule(schedule); steps != plan->schedule()) {
      plan = std::make_shared<Plan>(plan->workload(), steps, target_, *packer_);
    }
  } catch (const Error& refusal) {
    return {.measurement = {.status = Status::Refused, .message = refusal.what()}};
  }
  operands_.poison_outputs();
  const double seconds = time_call(*plan);
  if (const auto difference = check_.against(operands_.outputs())) {
    return {.measurement = {.status = Status::Wrong, .message = *difference}};
  }
  return {plan,
          {.seconds = seconds,
           .default_seconds = default_seconds_,
           .pack_seconds = plan->pack_seconds(),
           .packed_bytes = plan->packed_bytes()}};
}

void Testbed::keep(const std::string& schedule, const Candidate& candidate) {
  kept_[schedule] = candidate;
  const auto too_many = [&] {
    int64_t bytes = 0;
    for (const auto& [text, kept] : kept_) bytes += kept.measurement.packed_bytes;
    return std::ssize(kept_) > 2 * kMostFinalists || (kept_.size() > 1 && bytes > kFinalistBytes);
  };
  while (too_many()) {
    kept_.erase(std::ranges::max_element(
        kept_, {}, [](const auto& kept) { return kept.second.measurement.ratio(); }));
  }
}

Measurement Testbed::measure(const std::string& schedule, double best_ratio) {
  Candidate candidate = prepare(schedule);
  Measurement& result = candidate.measurement;
  if (!candidate.plan) return result;

  // The checked call may have had to wake threads and touch a new workspace.
  constexpr double kFirstCallAllowance = 0.02;
  const bool hopeless =
      result.seconds > kMargins[0] * best_ratio * default_seconds_ + kFirstCallAllowance;
  if (!hopeless && default_seconds_ > kVeryLongCall) {
    result.seconds = std::min(result.seconds, time_call(*candidate.plan));
  } else if (!hopeless) {
    // Interference only ever adds time, so the least of a few turns is the steadiest estimate.
    // A default that is slowed by another process would flatter the candidate, hence its limit.
    constexpr double kMostDrift = 1.1;
    double beside = result.seconds = std::numeric_limits<double>::infinity();
    for (const double margin : kMargins) {
      result.seconds = std::min(result.seconds, time_turn(*candidate.plan));
      beside = std::min(beside, time_turn(*default_plan_));
      result.default_seconds = std::min(beside, kMostDrift * median(recent_defaults_));
      if (result.ratio() > margin * best_ratio) break;
    }
    if (recent_defaults_.size() == kRecentDefaults)
      recent_defaults_.erase(recent_defaults_.begin());
    recent_defaults_.push_back(beside);
  }
  if (candidate.plan == default_plan_) {
    result.seconds = result.default_seconds;
  } else if (result.ratio() > kMargins[0] * best_ratio) {
    result.status = Status::Slow;
  } else {
    keep(schedule, candidate);
  }
  return result;
}

std::vector<Measurement> Testbed::compare(const std::vector<std::string>& schedules,
                                          double seconds) {
  std::erase_if(kept_,
                [&](const auto& kept) { return !std::ranges::count(schedules, kept.first); });
  std::vector<Candidate> candidates;
  std::vector<const Plan*> plans{default_plan_.get()};
  for (const std::string& schedule : schedules) {
    candidates.push_back(kept_.contains(schedule) ? kept_.at(schedule) : prepare(schedule));
    const auto& plan = candidates.back().plan;
    if (plan && plan != default_plan_) plans.push_back(plan.get());
  }

  std::map<const Plan*, std::vector<double>> times;
  std::mt19937 random(1);
  const double start = clock_seconds();
  for (int round = 0;
       round < kFewestRounds || (clock_seconds() - start) / round * (round + 1) < seconds;
       ++round) {
    std::ranges::shuffle(plans, random);
    for (const Plan* plan : plans) times[plan].push_back(time_turn(*plan));
  }

  std::vector<Measurement> results;
  for (auto& [plan, result] : candidates) {
    if (plan) {
      result.seconds = median(times.at(plan.get()));
      result.default_seconds = median(times.at(default_plan_.get()));
    }
    results.push_back(result);
  }
  return results;
}

}  // namespace sptune
