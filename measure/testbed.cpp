#include "measure/testbed.h"

#include <algorithm>
#include <array>
#include <limits>
#include <random>

#include "core/data/hash.h"
#include "core/error.h"
#include "core/workload/arguments.h"
#include "measure/cpu_waits.h"
#include "measure/rounds.h"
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
/// After each round of a race, how far above the best a candidate may be and still go on.
constexpr std::array kMargins{1.6, 1.15, 1.04, 1.0};
/// One that seems to beat the leader has had luck on its side, so it is timed this often afresh.
constexpr int kFreshRounds = 3;
/// The leader is timed beside the default in one race of this many.
constexpr int kRacesPerAnchor = 4;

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
      default_plan_(std::make_shared<Plan>(workload, default_schedule(workload, target), target,
                                           *packer_, cache_)),
      operands_(workload, target),
      check_(workload, outputs_of(*default_plan_, operands_.inputs())),
      leader_(default_plan_) {
  if (const auto difference = check_.against_interpreter(operands_.inputs())) {
    throw Error("the default schedule disagrees with the interpreter: {}", *difference);
  }
  operands_.poison_outputs();  // Touches their pages.
  default_seconds_ = std::min(time_turn(*default_plan_), time_turn(*default_plan_));
  leader_seconds_.add(default_seconds_);
  leader_ratios_.add(1);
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

Testbed::Candidate Testbed::build(const std::string& schedule) {
  std::shared_ptr<const Plan> plan = default_plan_;
  try {
    if (const Schedule steps = parse_schedule(schedule); steps != plan->schedule()) {
      plan = std::make_shared<Plan>(plan->workload(), steps, target_, *packer_, cache_);
    }
  } catch (const Error& refusal) {
    return {.measurement = {.status = Status::Refused, .message = refusal.what()}};
  }
  return {plan,
          {.default_seconds = default_seconds_,
           .pack_seconds = plan->pack_seconds(),
           .packed_bytes = plan->packed_bytes()}};
}

/// Notes the time of the one call that it checks, or drops the plan.
void Testbed::check(Candidate& candidate) {
  if (!candidate.plan) return;
  operands_.poison_outputs();
  candidate.measurement.seconds = time_call(*candidate.plan);
  if (const auto difference = check_.against(operands_.outputs())) {
    candidate = {.measurement = {.status = Status::Wrong, .message = *difference}};
  }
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

/// Gives the plan's time over the default's.
double Testbed::race(const std::shared_ptr<const Plan>& plan, double best_ratio) {
  // Interference only ever adds time, so the least of a few turns is the steadiest estimate.
  constexpr double kUntimed = std::numeric_limits<double>::infinity();
  const auto take_turn = [&](const Plan& runner, double& least) {
    least = std::min(least, time_turn(runner));
  };
  double rival = kUntimed;
  double leader = kUntimed;
  const auto over_leader = [&] {
    // A leader that is slowed by another process would flatter its rival.
    constexpr double kMostDrift = 1.1;
    return rival / std::min(leader, kMostDrift * leader_seconds_.median());
  };
  for (const double margin : kMargins) {
    take_turn(*plan, rival);
    take_turn(*leader_, leader);
    if (over_leader() * leader_ratios_.median() > margin * best_ratio) break;
  }
  const bool challenges = over_leader() < 1;
  if (challenges) rival = leader = kUntimed;
  for (int round = 0; challenges && round < kFreshRounds; ++round) {
    take_turn(*leader_, leader);
    take_turn(*plan, rival);
  }
  const double ratio = over_leader() * leader_ratios_.median();
  if (const double gain = over_leader(); gain < 1) {
    leader_ = plan;
    leader = rival;
    leader_seconds_.scale(gain);
    leader_ratios_.scale(gain);
  }
  leader_seconds_.add(leader);
  // Without this, each change of leader would pass its error on to all later trials.
  if (leader_ != default_plan_ && ++races_ % kRacesPerAnchor == 0) {
    const double beside = time_turn(*default_plan_);
    // One stalled turn may not rescale the run.
    constexpr double kMostStep = 1.2;
    const double known = leader_ratios_.median();
    leader_ratios_.add(
        std::clamp(time_turn(*leader_) / beside, known / kMostStep, known * kMostStep));
  }
  return ratio;
}

Measurement Testbed::measure(const std::string& schedule, double best_ratio) {
  Candidate candidate = build(schedule);
  Measurement& result = candidate.measurement;
  if (!candidate.plan) return result;
  const LoopNest& nest = candidate.plan->nest();
  const std::pair code(hex_digest(to_string(nest)), nest.layouts);
  if (candidate.plan != default_plan_ && timed_.contains(code)) return timed_.at(code);
  check(candidate);
  if (!candidate.plan) return result;

  // The checked call may have had to wake threads and touch a new workspace.
  constexpr double kFirstCallAllowance = 0.02;
  const bool hopeless =
      result.seconds > kMargins[0] * best_ratio * default_seconds_ + kFirstCallAllowance;
  if (candidate.plan == default_plan_) {
    result.seconds = default_seconds_;
  } else if (!hopeless && default_seconds_ > kVeryLongCall) {
    result.seconds = std::min(result.seconds, time_call(*candidate.plan));
  } else if (!hopeless) {
    result.seconds = race(candidate.plan, best_ratio) * default_seconds_;
  }
  if (candidate.plan != default_plan_) {
    if (result.ratio() > kMargins[0] * best_ratio) result.status = Status::Slow;
    if (result.status == Status::Ok) keep(schedule, candidate);
  }
  return timed_[code] = result;
}

std::vector<Measurement> Testbed::compare(const std::vector<std::string>& schedules,
                                          double seconds) {
  std::erase_if(kept_,
                [&](const auto& kept) { return !std::ranges::count(schedules, kept.first); });
  std::vector<Candidate> candidates;
  std::vector<const Plan*> plans{default_plan_.get()};
  for (const std::string& schedule : schedules) {
    const bool is_kept = kept_.contains(schedule);
    candidates.push_back(is_kept ? kept_.at(schedule) : build(schedule));
    if (!is_kept) check(candidates.back());
    const auto& plan = candidates.back().plan;
    if (plan && plan != default_plan_) plans.push_back(plan.get());
  }

  std::map<const Plan*, std::vector<double>> times;
  std::mt19937 random(1);
  const CpuWaits waits;
  const double start = clock_seconds();
  for (int round = 0;
       round < kFewestRounds || (clock_seconds() - start) / round * (round + 1) < seconds;
       ++round) {
    std::ranges::shuffle(plans, random);
    for (const Plan* plan : plans) times[plan].push_back(time_turn(*plan));
  }

  const double cpu_wait = target_.gpu ? 0 : waits.share();
  std::vector<Measurement> results;
  for (auto& [plan, result] : candidates) {
    if (plan) summarise_rounds(times.at(plan.get()), times.at(default_plan_.get()), result);
    result.cpu_wait = cpu_wait;
    results.push_back(result);
  }
  return results;
}

}  // namespace sptune
