#include "runtime/lookup.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "core/error.h"
#include "schedule/templates/template.h"

namespace sptune {
namespace {

/// Each costs a compilation, and perhaps a packing.
constexpr int kMaxAttempts = 16;

double log_ratio(double a, double b) { return std::abs(std::log2((a + 1) / (b + 1))); }
double log_ratio(int64_t a, int64_t b) {
  return log_ratio(static_cast<double>(a), static_cast<double>(b));
}

/// In doublings, roughly. Degrees and shared columns decide a layout more than size does.
double distance(const GraphStats& a, const GraphStats& b) {
  return (log_ratio(a.rows, b.rows) + log_ratio(a.columns, b.columns)) / 4 +
         log_ratio(a.mean_degree, b.mean_degree) + log_ratio(a.degree_spread, b.degree_spread) +
         2 * (std::abs(a.locality - b.locality) + std::abs(a.partner_overlap - b.partner_overlap));
}

double distance(const WorkloadKey& a, const WorkloadKey& b) {
  double sum = log_ratio(int64_t{a.threads}, int64_t{b.threads}) + (a.values == b.values ? 0 : 1) +
               (a.operands_hash == b.operands_hash ? 0 : 0.1);
  for (const auto& [name, size] : a.dims) {
    if (b.dims.contains(name)) sum += log_ratio(size, b.dims.at(name));
  }
  return sum;
}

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

/// Leaves in `reason` what went wrong with the workload's own records, if it has any.
std::optional<FoundPlan> from_log(const Log& log, const Workload& workload, const Target& target,
                                  int64_t calls, std::string& reason) {
  const WorkloadKey key = workload_key(workload, target);
  int attempts = 0;
  for (const LoggedWorkload& relative : relatives(log, workload, key)) {
    const bool exact = relative.key == key;
    const std::vector<Record> records = log.records(relative.id);
    std::vector<Record> ranked = rank_records(records, calls, kCompilerVersion);
    if (exact && ranked.empty()) reason = why_unusable(records);
    ranked.resize(std::min<size_t>(ranked.size(), kMaxAttempts / 4));
    for (const Record& record : ranked) {
      if (packing_eats_the_gain(record, calls)) {
        reason = fmt::format("packing would not pay within {} calls", calls);
        return std::nullopt;
      }
      try {
        Plan plan(workload, parse_schedule(record.schedule), target);
        if (exact) return FoundPlan{std::move(plan), Source::Tuned};
        return FoundPlan{std::move(plan), Source::Similar,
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

bool tuned_is_required() {
  const char* required = std::getenv("SPTUNE_REQUIRE");
  if (required == nullptr || *required == '\0') return false;
  if (std::string_view(required) == "tuned") return true;
  throw Error("SPTUNE_REQUIRE is '{}'; set it to 'tuned' or to nothing", required);
}

}  // namespace

std::string_view to_string(Source source) {
  constexpr std::array kNames = {"tuned", "similar", "default", "given"};
  return kNames[static_cast<size_t>(source)];
}

FoundPlan look_up(const Workload& workload, const Target& target, const LookupOptions& options) {
  if (options.calls < 1) throw Error("calls is {}, but must be 1 or more", options.calls);
  std::optional<FoundPlan> found;
  std::string reason;
  if (const std::optional<Log> log = Log::open_existing(options.log_path)) {
    found = from_log(*log, workload, target, options.calls, reason);
  } else {
    reason = fmt::format("there is no log at {}", options.log_path);
  }
  if (reason.empty()) {
    reason = fmt::format("{} has no record of {} with these parameters in {} on this chip",
                         options.log_path, workload.program.name, to_string(workload.dtype));
  }
  if (tuned_is_required() && !(found && found->source == Source::Tuned)) {
    throw Error("SPTUNE_REQUIRE is 'tuned', but {}", found ? found->reason : reason);
  }
  if (found) return std::move(*found);
  return {Plan(workload, default_schedule(workload, target), target), Source::Default, reason};
}

}  // namespace sptune
