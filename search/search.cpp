#include "search/search.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "core/error.h"
#include "schedule/schedule.h"
#include "schedule/templates/template.h"
#include "search/convergence.h"

namespace sptune {
namespace {

/// None in a schedule of the log that no longer parses.
Names verbs_in(const std::string& schedule) try {
  Names verbs;
  for (const Step& step : parse_schedule(schedule)) verbs.insert(step.verb);
  return verbs;
} catch (const Error&) {
  return {};
}

/// The times of trials are scaled to one time of the default, which takes the machine's drift out
/// of them and lets runs be compared. Only the final's are as the clock gave them.
class Search {
 public:
  Search(const SearchSpace& space, Strategy& strategy, Runner& runner, const TuneOptions& options,
         const RecordSink& sink)
      : space_(space),
        runner_(runner),
        options_(options),
        sink_(sink),
        strategy_(strategy),
        default_(space.schedule(space.starts.front())),
        convergence_(static_cast<int>(space.knobs.size())) {}

  TuneResult run(const std::vector<Record>& earlier) {
    resume(earlier);
    if (!ranking_.empty()) {
      // This shows that the worker runs, and pays for its start outside any trial.
      result_.interrupted = !runner_.measure(default_, 1);
    } else {
      try_default();
    }
    const IsNew is_new = [&](const Config& c) { return !trials_.contains(space_.schedule(c)); };
    // A short run must not leave the user with less than no run would.
    const auto owes_packing = [&] {
      return space_.packing_default && options_.calls >= kCallsForPacking &&
             is_new(*space_.packing_default);
    };
    for (size_t start = 1; !finished();) {
      if (options_.trials == result_.trials + 1 && owes_packing()) break;
      const auto starts_left = [&] { return start < space_.starts.size(); };
      std::optional<Proposal> proposal;
      if (!starts_left() || !strategy_.waits_for_start(start)) proposal = strategy_.propose(is_new);
      if (!proposal && starts_left()) proposal = {space_.starts[start++]};
      if (!proposal) break;
      if (is_new(proposal->config)) measure(*proposal);
    }
    if (!must_stop() && owes_packing()) measure({*space_.packing_default});
    if (!result_.interrupted) confirm();
    result_.seconds = runner_.elapsed();
    return result_;
  }

 private:
  struct Trial {
    Record record;
    bool earlier = false;
    Names verbs;
  };

  double packing_share(const Record& record) const {
    return record.pack_seconds / static_cast<double>(options_.calls);
  }
  double objective(const Record& record) const { return *record.seconds + packing_share(record); }
  std::optional<double> cost(const Record& record) const {
    if (!record.seconds) return std::nullopt;
    return std::log(objective(record) / default_seconds_);
  }

  void observe(const Config& config, const Record& record, double trial_seconds = 0) {
    const double packing = record.seconds ? packing_share(record) / default_seconds_ : 0;
    strategy_.observe({config, cost(record), packing, trial_seconds});
  }

  void set_winner(const Record& record, double default_seconds) {
    result_.schedule = record.schedule;
    result_.time_us = *record.seconds * 1e6;
    result_.default_time_us = default_seconds * 1e6;
    result_.spread = record.spread;
    result_.pack_seconds = record.pack_seconds;
    result_.packed_bytes = record.packed_bytes;
  }

  void add(Trial trial) {
    const std::string schedule = trial.record.schedule;
    trial.verbs = verbs_in(schedule);
    const Trial& added = trials_.insert_or_assign(schedule, std::move(trial)).first->second;
    if (added.record.status != Status::Ok) return;
    ranking_.emplace(objective(added.record), &added);
    set_winner(ranking_.begin()->second->record, default_seconds_);
  }

  /// Uses the records since the default was first tried, which are those scaled to its time.
  void resume(const std::vector<Record>& earlier) {
    std::map<std::string, Record> latest;
    for (Record record : earlier) {
      if (record.compiler_version != kCompilerVersion) continue;
      if (record.confirmed()) {
        record.seconds = *record.seconds / *record.default_seconds * default_seconds_;
        record.default_seconds.reset();
        record.spread.reset();
      } else if (record.schedule == default_ && record.status == Status::Ok) {
        latest.clear();
        result_.earlier_trials = 0;
        default_seconds_ = *record.seconds;
      }
      result_.earlier_trials += latest.insert_or_assign(record.schedule, record).second ? 1 : 0;
    }
    if (default_seconds_ == 0) {
      result_.earlier_trials = 0;
      return;
    }
    for (auto& [schedule, record] : latest) {
      const Config config = parse_knobs(space_.knobs, record.knobs, space_.starts.front());
      if (schedule == default_) {
        observe(space_.starts.front(), record);
      } else if (space_.schedule(config) == schedule) {
        observe(config, record);
      }
      add({std::move(record), /*earlier=*/true});
    }
  }

  Record to_record(const std::string& schedule, const Measurement& measurement) const {
    return {.schedule = schedule,
            .status = measurement.status,
            .pack_seconds = measurement.pack_seconds,
            .packed_bytes = measurement.packed_bytes,
            .compiler_version = kCompilerVersion,
            .strategy = options_.strategy,
            .message = measurement.message};
  }

  void try_default() {
    measure({space_.starts.front()});
    if (result_.interrupted) throw Error("interrupted before anything had been timed");
    if (ranking_.empty()) {
      throw Error("the default schedule failed: {}", trials_.at(default_).record.message);
    }
    recent_seconds_.clear();  // That one included the worker's start.
  }

  void measure(const Proposal& proposal) {
    const std::string schedule = space_.schedule(proposal.config);
    const double start = runner_.elapsed();
    const std::optional<Measurement> measurement = runner_.measure(
        schedule, ranking_.empty() ? 1 : ranking_.begin()->first / default_seconds_);
    if (!measurement) {
      result_.interrupted = true;
      return;
    }
    Record record = to_record(schedule, *measurement);
    record.knobs = knobs_text(space_.knobs, proposal.config);
    if (measurement->timed()) {
      if (default_seconds_ == 0) default_seconds_ = measurement->default_seconds;
      record.seconds = measurement->ratio() * default_seconds_;
    }
    if (measurement->timed() && space_.features) {
      record.features = space_.features(proposal.config);
      record.feature_version = kFeatureVersion;
    }
    if (proposal.predicted_cost) {
      record.predicted_seconds = std::exp(*proposal.predicted_cost) * default_seconds_;
    }
    ++result_.trials;
    result_.failures += measurement->timed() ? 0 : 1;
    add({record});
    report(record);

    const double took = runner_.elapsed() - start;
    observe(proposal.config, record, took);
    convergence_.observe(cost(record), took);
    recent_seconds_.push_back(took);
    if (recent_seconds_.size() > 4) recent_seconds_.pop_front();
  }

  void report(const Record& record) {
    result_.seconds = runner_.elapsed();
    sink_(record, result_);
  }

  bool must_stop() const {
    return result_.interrupted || (options_.trials && result_.trials >= *options_.trials);
  }

  bool finished() const {
    if (must_stop()) return true;
    if (!options_.seconds) return !options_.trials && convergence_.reached();
    const double next_trial = recent_seconds_.empty() ? 0 : std::ranges::max(recent_seconds_);
    const double then = runner_.elapsed() + next_trial;
    return then + final_seconds(then) + packing_seconds() > *options_.seconds;
  }

  /// About what the fewest rounds of the final take for one plan.
  double seconds_per_finalist() const { return kFewestRounds * (2e-3 + 1.5 * default_seconds_); }

  /// The final's share of the run, if it starts at `start`.
  double final_seconds(double start) const {
    const double run = options_.seconds.value_or(start);
    return std::max(
        {0.06 * std::min(run, start), std::min(0.6, 0.15 * run), 2 * seconds_per_finalist()});
  }

  /// What is packed again at the end. The worker holds the plans of this run's finalists, but must
  /// build those of earlier runs; and the sink packs the winner, whichever that is.
  double packing_seconds() const {
    constexpr double kCompileSeconds = 0.05;
    double rebuilding = 0;
    double longest = 0;
    for (const Trial* trial : finalists()) {
      if (trial->earlier) rebuilding += kCompileSeconds + trial->record.pack_seconds;
      longest = std::max(longest, trial->record.pack_seconds);
    }
    return rebuilding + longest;
  }

  /// Some that were faster than the default, as time and memory allow: the best few, then the best
  /// that do without a step which all those have. A step may owe its gain to a passing state of the
  /// machine, as streaming does to idle memory.
  std::vector<const Trial*> finalists() const {
    constexpr size_t kByRank = 4;
    const double affordable = final_seconds(runner_.elapsed()) / seconds_per_finalist() - 1;
    const auto most = static_cast<size_t>(std::clamp<double>(affordable, 1, kMostFinalists));
    std::vector<const Trial*> faster;
    for (const auto& [seconds, trial] : ranking_) {
      if (trial->record.schedule == default_) break;
      faster.push_back(trial);
    }
    std::vector<const Trial*> chosen;
    int64_t bytes = 0;
    const auto does_without = [&](const Trial* trial) {
      return std::ranges::any_of(chosen[0]->verbs, [&](const std::string& verb) {
        const auto has = [&](const Trial* other) { return other->verbs.contains(verb); };
        return !has(trial) && std::ranges::all_of(chosen, has);
      });
    };
    while (!faster.empty() && chosen.size() < most) {
      auto next =
          chosen.size() < kByRank ? faster.end() : std::ranges::find_if(faster, does_without);
      if (next == faster.end()) next = faster.begin();
      bytes += (*next)->record.packed_bytes;
      if (!chosen.empty() && bytes > kFinalistBytes) break;
      chosen.push_back(*next);
      faster.erase(next);
    }
    return chosen;
  }

  /// The least of many noisy timings is biased low, so the winner is chosen from fresh ones.
  void confirm() {
    std::vector<std::string> schedules{default_};
    for (const Trial* trial : finalists()) schedules.push_back(trial->record.schedule);
    const double seconds = schedules.size() == 1 ? 0 : final_seconds(runner_.elapsed());
    std::optional<std::vector<Measurement>> timings = runner_.compare(schedules, seconds);
    if (timings && !timings->front().timed()) timings = runner_.compare(schedules, seconds);
    if (!timings) {
      result_.interrupted = true;
      return;
    }
    if (!timings->front().timed()) {
      throw Error("the final timing failed twice: {}", timings->front().message);
    }

    std::vector<Record> records;
    size_t winner = 0;
    for (size_t i = 0; i < schedules.size(); ++i) {
      const Measurement& timing = (*timings)[i];
      Record& record = records.emplace_back(to_record(schedules[i], timing));
      record.knobs = trials_.at(schedules[i]).record.knobs;
      if (!timing.timed()) continue;
      record.seconds = timing.seconds;
      record.default_seconds = timing.default_seconds;
      record.spread = timing.spread;
      if (objective(record) < objective(records[winner])) winner = i;
    }
    set_winner(records[winner], *records[winner].default_seconds);
    result_.cpu_wait = timings->front().cpu_wait;
    for (const Record& record : records) report(record);
  }

  const SearchSpace& space_;
  Runner& runner_;
  const TuneOptions& options_;
  const RecordSink& sink_;
  Strategy& strategy_;
  std::string default_;
  double default_seconds_ = 0;
  std::map<std::string, Trial> trials_;          ///< By schedule.
  std::multimap<double, const Trial*> ranking_;  ///< Those that may win, by objective.
  std::deque<double> recent_seconds_;
  Convergence convergence_;
  TuneResult result_;
};

}  // namespace

TuneResult search(const SearchSpace& space, Strategy& strategy, Runner& runner,
                  const TuneOptions& options, const std::vector<Record>& earlier,
                  const RecordSink& sink) {
  return Search(space, strategy, runner, options, sink).run(earlier);
}

}  // namespace sptune
