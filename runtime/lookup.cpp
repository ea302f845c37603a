#include "runtime/lookup.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "core/environment.h"
#include "core/error.h"
#include "runtime/similarity.h"
#include "schedule/steps/steps.h"
#include "schedule/templates/template.h"

namespace sptune {
namespace {

/// Each costs a compilation, and perhaps a packing.
constexpr int kMaxAttempts = 16;

/// The workload itself, then others on its graph, then those on other graphs, nearest first.
std::vector<LoggedWorkload> relatives(const Log& log, const Workload& workload,
                                      const WorkloadKey& key) {
  std::vector<LoggedWorkload> found = log.workloads(key.chip, key.op_hash);
  std::erase_if(found, [&](const LoggedWorkload& other) { return other.key.dtype != key.dtype; });
  if (found.size() < 2) return found;
  const SparseTensor* structure = main_structure(workload);
  const GraphStats stats = structure != nullptr ? graph_stats(*structure) : GraphStats{};
  std::ranges::stable_sort(found, {}, [&](const LoggedWorkload& other) {
    return std::pair(other.key.graph_hash != key.graph_hash,
                     distance(key, other.key) + distance(stats, other.stats));
  });
  return found;
}

std::string difference(const LoggedWorkload& other, const WorkloadKey& key) {
  std::string text = "this workload is not tuned, but a similar one is";
  if (other.key.graph_hash != key.graph_hash) {
    text += fmt::format(", on another graph ({})",
                        other.graph_name.empty() ? other.key.graph_hash : other.graph_name);
  } else if (other.key.operands_hash != key.operands_hash) {
    text += ", on other indices or structures";
  }
  if (other.key.dims != key.dims) text += ", at " + assignments_text(other.key.dims);
  if (other.key.values != key.values) {
    text += fmt::format(", with values={}", to_string(other.key.values));
  }
  if (other.key.threads != key.threads) text += fmt::format(", with threads={}", other.key.threads);
  return text;
}

std::string why_unusable(const std::vector<Record>& records) {
  if (records.empty()) return "this workload has no trials";
  if (std::ranges::count(records, kCompilerVersion, &Record::compiler_version) == 0) {
    return fmt::format("this workload was tuned with compiler version {}, and this is version {}",
                       records.back().compiler_version, kCompilerVersion);
  }
  return fmt::format("all {} trials of this workload failed", records.size());
}

bool packing_eats_the_gain(const Record& record, int64_t calls) {
  return record.seconds < record.default_seconds &&
         record.default_seconds < seconds_per_call(record, calls);
}

struct Miss {
  std::string reason;  ///< What went wrong with the workload's own records, if it has any.
  bool packing_may_pay = true;
};

std::optional<FoundPlan> from_log(const Log& log, const Workload& workload, const Target& target,
                                  const LookupOptions& options, Miss& miss) {
  std::string& reason = miss.reason;
  const int64_t calls = options.calls;
  const WorkloadKey key = workload_key(workload, target);
  int attempts = 0;
  for (const LoggedWorkload& relative : relatives(log, workload, key)) {
    const bool exact = relative.key == key;
    const std::vector<Record> ranked =
        log.best_records(relative.id, {calls, kCompilerVersion, kMaxAttempts / 4});
    if (exact && ranked.empty()) reason = why_unusable(log.records(relative.id));
    for (const Record& record : ranked) {
      if (packing_eats_the_gain(record, calls)) {
        miss = {fmt::format("packing would not pay within {} calls", calls), false};
        return std::nullopt;
      }
      try {
        Plan plan(workload, parse_schedule(record.schedule), target, options.cache);
        if (exact) return FoundPlan{std::move(plan), ScheduleSource::Tuned};
        return FoundPlan{std::move(plan), ScheduleSource::Similar,
                         reason.empty() ? difference(relative, key) : reason};
      } catch (const Error& refusal) {
        if (reason.empty()) {
          reason = fmt::format("the schedule of {} workload does not apply: {}",
                               exact ? "this" : "the nearest", refusal.what());
        }
      }
      if (++attempts == kMaxAttempts) return std::nullopt;
    }
  }
  return std::nullopt;
}

/// Calls `read` with the log if it can be had. Else, or if `read` finds nothing, the result says
/// why.
std::string with_log(const Workload& workload, const std::string& path,
                     const std::function<void(const Log&)>& read) {
  try {
    const std::optional<Log> log = Log::open_existing(path);
    if (!log) return fmt::format("there is no log at {}", path);
    read(*log);
  } catch (const LogUnavailable& failure) {
    return failure.what();
  }
  return fmt::format("{} has no record of {} with these parameters in {} on this chip", path,
                     workload.program.name, to_string(workload.dtype));
}

/// What was found, else the default.
FoundPlan settle(std::optional<FoundPlan> found, const std::string& reason,
                 const Workload& workload, const LookupOptions& options,
                 const std::function<Plan()>& make_default) {
  if (options.require_tuned && !(found && found->source == ScheduleSource::Tuned)) {
    throw Error("SPTUNE_REQUIRE is 'tuned', but {} ({})", found ? found->reason : reason,
                workload.program.name);
  }
  if (found) return std::move(*found);
  return {make_default(), ScheduleSource::Default, reason};
}

/// The size of each level of each structure, to within a factor of two.
void append_size_classes(const Workload& workload, std::string& key) {
  for (const auto& [name, structure] : workload.structures) {
    for (int level = 0; level < structure.rank(); ++level) {
      for (const uint64_t size : {structure.positions(level), structure.levels[level].extent}) {
        key.push_back(static_cast<char>(std::bit_width(size)));
      }
    }
  }
}

std::optional<Schedule> best_unpacked(const Log& log, int64_t workload_id) {
  const auto is_layout = [](const Step& step) {
    return verb_of(step).usage.starts_with("STRUCTURE");
  };
  const auto packs_nothing = [&](const Record& record) {
    try {
      return std::ranges::none_of(parse_schedule(record.schedule), is_layout);
    } catch (const Error&) {
      return false;
    }
  };
  const std::vector<Record> best = log.best_records(
      workload_id, {.calls = 1, .compiler_version = kCompilerVersion, .usable = packs_nothing});
  return best.empty() ? std::nullopt : std::optional(parse_schedule(best.front().schedule));
}

}  // namespace

bool tuned_is_required() {
  const std::string required = environment("SPTUNE_REQUIRE");
  if (required.empty()) return false;
  if (required == "tuned") return true;
  throw Error("SPTUNE_REQUIRE is '{}'; set it to 'tuned' or to nothing", required);
}

std::string_view to_string(ScheduleSource source) {
  constexpr std::array kNames = {"tuned", "similar", "default", "given"};
  return kNames[static_cast<size_t>(source)];
}

FoundPlan look_up(const Workload& workload, const Target& target, const LookupOptions& options) {
  if (options.calls < 1) throw Error("calls is {}, but must be 1 or more", options.calls);
  std::optional<FoundPlan> found;
  Miss miss;
  const std::string absence = with_log(workload, options.log_path, [&](const Log& log) {
    found = from_log(log, workload, target, options, miss);
  });
  const int64_t calls = options.default_packs && miss.packing_may_pay ? options.calls : 1;
  return settle(
      std::move(found), miss.reason.empty() ? absence : miss.reason, workload, options, [&] {
        return Plan(workload, default_schedule(workload, target, calls), target, options.cache);
      });
}

SizeClasses::SizeClasses(const Workload& example, Target target, LookupOptions options)
    : target_(std::move(target)), options_(std::move(options)) {
  reason_ = with_log(example, options_.log_path, [&](const Log& log) {
    const WorkloadKey key = workload_key(example, target_);
    for (LoggedWorkload& other : log.workloads(key.chip, key.op_hash)) {
      if (other.key.dtype != key.dtype) continue;
      const bool alike = other.key.dims == key.dims && other.key.values == key.values &&
                         other.key.threads == key.threads;
      auto unpacked = alike ? best_unpacked(log, other.id) : std::nullopt;
      known_.push_back({std::move(other), std::move(unpacked)});
    }
  });
  if (!known_.empty()) reason_ = "this graph is new, and no graph of its size class is tuned";
}

Plan SizeClasses::plan_of(const Workload& workload, const Known* known) const {
  const auto compile = [&] {
    const Schedule schedule = known != nullptr && known->unpacked
                                  ? *known->unpacked
                                  : default_schedule(workload, target_);
    return Plan(workload, schedule, target_, options_.cache);
  };
  std::string key = lowering_key(workload).value_or("");
  if (key.empty()) return compile();
  append_size_classes(workload, key);
  if (known != nullptr) key += std::to_string(known->workload.id);

  // Never waits, so that a forked child cannot hang here. Keeping is only for speed.
  std::shared_ptr<const Compiled> code;
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    if (const auto* kept = compiled_.find(key)) code = *kept;
  }
  if (code) return {workload, code};
  Plan plan = compile();
  code = plan.reusable_code();
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && code) compiled_.add(key, code);
  return plan;
}

FoundPlan SizeClasses::look_up(const Workload& workload) const {
  const SparseTensor* structure = main_structure(workload);
  if (structure == nullptr) return sptune::look_up(workload, target_, options_);
  const Known* nearest = nullptr;
  std::pair least(true, 2.0);
  std::optional<std::string> hash;
  for (const Known& known : known_) {
    const auto& [key, stats] = std::tie(known.workload.key, known.workload.stats);
    const double apart = std::max(doublings_apart(stats.rows, structure->rows()),
                                  doublings_apart(stats.entries, structure->positions(1)));
    if (apart == 0 && !is_size_class(key)) {
      if (!hash) hash = structure_hash(*structure);
      if (key.graph_hash == hash) return sptune::look_up(workload, target_, options_);
    }
    const std::pair rank(!is_size_class(key), apart);
    if (known.unpacked && apart <= 1 && rank < least) {
      nearest = &known;
      least = rank;
    }
  }

  std::optional<FoundPlan> found;
  std::string reason = reason_;
  if (nearest != nullptr && nearest->unpacked) {
    try {
      found = {plan_of(workload, nearest), ScheduleSource::Tuned};
      if (!is_size_class(nearest->workload.key)) {
        found->source = ScheduleSource::Similar;
        found->reason = "this graph is new, but another of its size class is tuned";
      }
    } catch (const Error& refusal) {
      reason = fmt::format("the schedule of its size class does not apply: {}", refusal.what());
    }
  }
  FoundPlan settled = settle(std::move(found), reason, workload, options_,
                             [&] { return plan_of(workload, nullptr); });
  settled.provisional = true;
  return settled;
}

}  // namespace sptune
