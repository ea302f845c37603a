// What the log holds: workloads, and the records of the trials made on them.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/data/graph_stats.h"
#include "core/target.h"
#include "core/workload/workload.h"

namespace sptune {

/// How often a kernel is expected to run when the user has not said.
inline constexpr int64_t kDefaultCalls = 100'000;

/// Everything that the best schedule depends on.
struct WorkloadKey {
  std::string op_hash;        ///< Of the program with its parameters; not of comments or spacing.
  std::string graph_hash;     ///< Of the main structure; empty for a dense operator.
  std::string operands_hash;  ///< Of the other structures and the index operands; empty if none.
  Dims dims;                  ///< Without those that a structure gives.
  DType dtype = DType::F32;
  ValuesKind values = ValuesKind::None;
  std::string chip;
  int threads = 1;

  bool operator==(const WorkloadKey&) const = default;
};

/// A workload as the log knows it: its key, and what people and the networks want to know of it.
struct LoggedWorkload {
  int64_t id = 0;  ///< Set by the log.
  WorkloadKey key;
  std::string op;
  std::string op_text;
  Settings settings;
  std::string graph_name;  ///< Only a label.
  GraphStats stats;
  std::vector<uint8_t> thumbnail;
  std::vector<int64_t> degrees;  ///< A histogram of the rows' lengths.
  int64_t trial_count = 0;       ///< Set by the log: those ever added, but for confirmations.
};

enum class Status : uint8_t {
  Ok,
  Slow,     ///< Cut short. It has a rough time, and is never the best.
  Refused,  ///< The schedule does not apply.
  Wrong,    ///< The output differs from the checked one.
  Crashed,
  TimedOut,
};

/// One trial.
struct Record {
  std::string schedule;
  Status status = Status::Ok;
  std::optional<double> seconds;  ///< Of one call. A failure has none.
  double pack_seconds = 0;
  int64_t packed_bytes = 0;
  std::optional<double> predicted_seconds;
  /// Set on a confirmed record: a finalist timed again, interleaved with the default schedule.
  std::optional<double> default_seconds;
  int compiler_version = 0;
  std::string strategy;  ///< What proposed it.
  std::string knobs;     ///< The tuner's note of the config, by name, to resume from. A hint only.
  std::string message;   ///< Why it failed.
  std::vector<float> features;  ///< What the networks saw.
  int feature_version = 0;
  /// Of a confirmed record: the relative spread of its ratio to the default over the rounds.
  std::optional<double> spread;
  /// Of a run's winner only: its loops as text, and the sparsity pattern in its row order.
  std::string loop_nest;
  std::vector<uint8_t> thumbnail;

  bool confirmed() const { return default_seconds.has_value(); }
};

/// A timed trial with its features, for the networks to learn from.
struct LoggedExample {
  int64_t workload_id = 0;
  Record record;
};

/// The structure whose statistics stand for the workload: that of the first input which declares
/// one, else the first view. Null for a dense operator.
const SparseTensor* main_structure(const Workload& workload);

/// As in `WorkloadKey::dims`.
Dims key_dims(const Workload& workload);

std::string operator_hash(const Program& program);
WorkloadKey workload_key(const Workload& workload, const Target& target);
LoggedWorkload describe_workload(const Workload& workload, const Target& target,
                                 std::string graph_name);

/// The key under which graphs of about this size share their records, if each is seen only once.
WorkloadKey size_class_key(const LoggedWorkload& workload);
bool is_size_class(const WorkloadKey& key);

/// One record for each schedule that works, best first, with packing spread over `calls`. Takes one
/// workload's records, oldest first, and leaves out those of other compiler versions. Confirmed
/// records come before all others, so one lucky timing never wins; they are compared by their ratio
/// to the default, which holds from one tuning run to the next, and the newest of a schedule
/// counts. Of its other records, the cheapest does.
std::vector<Record> rank_records(const std::vector<Record>& records, int64_t calls,
                                 int compiler_version);

/// The time of a call with its share of the packing. The record must have a time.
double seconds_per_call(const Record& record, int64_t calls);

/// "F=128 H=4", of `Dims` or `Settings`.
template <typename Map>
std::string assignments_text(const Map& map) {
  std::string text;
  for (const auto& [name, value] : map) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  }
  return text;
}

/// "ok", "slow", "refused", "wrong", "crashed", "timed out"
std::string_view to_string(Status status);
/// "none", "fixed", "call"
std::string_view to_string(ValuesKind values);

}  // namespace sptune
