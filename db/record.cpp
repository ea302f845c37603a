#include "db/record.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <set>

#include "core/data/hash.h"

namespace sptune {
namespace {

constexpr std::string_view kSizeClass = "size class";

/// Of the multiset of elements, so that edge types hash alike in any edge order.
std::string index_hash(const Tensor& index) {
  uint64_t sum = 0;
  for (const int32_t element : index.elements<int32_t>()) sum += mix_bits(element);
  return fmt::format("{}:{}", index.size(), sum);
}

std::string operands_hash(const Workload& workload) {
  const SparseTensor* main = main_structure(workload);
  std::string text;
  for (const auto& [name, structure] : workload.structures) {
    if (&structure == main || workload.program.find_view(name) != nullptr) continue;
    text += fmt::format("{}={} ", name, structure_hash(structure));
  }
  for (const auto& [name, index] : workload.indices) {
    text += fmt::format("{}={} ", name, index_hash(index));
  }
  return text.empty() ? "" : hex_digest(text);
}

}  // namespace

const SparseTensor* main_structure(const Workload& workload) {
  const Program& program = workload.program;
  const auto owner = std::ranges::find_if(program.operands, &Operand::owns_structure);
  if (owner != program.operands.end()) return &workload.structures.at(owner->name);
  return program.views.empty() ? nullptr : &workload.structures.at(program.views.front().name);
}

Dims key_dims(const Workload& workload) {
  Dims dims = workload.dims;
  for (const std::string& name : workload.graph_dims) dims.erase(name);
  return dims;
}

std::string operator_hash(const Program& program) { return hex_digest(to_string(program)); }

WorkloadKey workload_key(const Workload& workload, const Target& target) {
  const SparseTensor* structure = main_structure(workload);
  return {.op_hash = operator_hash(workload.program),
          .graph_hash = structure != nullptr ? structure_hash(*structure) : "",
          .operands_hash = operands_hash(workload),
          .dims = key_dims(workload),
          .dtype = workload.dtype,
          .values = workload.values,
          .chip = target.chip,
          .threads = target.threads};
}

LoggedWorkload describe_workload(const Workload& workload, const Target& target,
                                 std::string graph_name) {
  LoggedWorkload logged{.key = workload_key(workload, target),
                        .op = workload.program.name,
                        .op_text = workload.program.text,
                        .settings = workload.program.settings,
                        .graph_name = std::move(graph_name)};
  if (const SparseTensor* structure = main_structure(workload)) {
    logged.stats = graph_stats(*structure);
    logged.thumbnail = thumbnail(*structure);
    logged.degrees = degree_histogram(*structure);
  }
  return logged;
}

WorkloadKey size_class_key(const LoggedWorkload& workload) {
  const auto rounded = [](uint64_t size) { return std::bit_ceil(size); };
  WorkloadKey key = workload.key;
  key.graph_hash = fmt::format("{} {}/{}", kSizeClass, rounded(workload.stats.rows),
                               rounded(workload.stats.entries));
  key.operands_hash.clear();
  return key;
}

bool is_size_class(const WorkloadKey& key) { return key.graph_hash.starts_with(kSizeClass); }

std::vector<Record> rank_records(const std::vector<Record>& records, int64_t calls,
                                 int compiler_version) {
  std::map<std::string_view, const Record*> standing;
  std::set<std::string_view> wrong;
  for (const Record& record : records) {
    if (record.compiler_version != compiler_version) continue;
    // A crash or a time-out may be the machine's doing; a wrong result is the schedule's.
    if (record.status == Status::Wrong) wrong.insert(record.schedule);
    if (record.status != Status::Ok || !record.seconds) continue;
    const Record*& kept = standing[record.schedule];
    if (kept == nullptr || record.confirmed() ||
        (!kept->confirmed() && seconds_per_call(record, calls) < seconds_per_call(*kept, calls))) {
      kept = &record;
    }
  }
  std::vector<const Record*> order;
  for (const auto& [schedule, record] : standing) {
    if (!wrong.contains(schedule)) order.push_back(record);
  }
  std::ranges::stable_sort(order, {}, [calls](const Record* record) {
    return std::pair(!record->confirmed(),
                     seconds_per_call(*record, calls) / record->default_seconds.value_or(1));
  });
  std::vector<Record> ranked;
  ranked.reserve(order.size());
  for (const Record* record : order) ranked.push_back(*record);
  return ranked;
}

double seconds_per_call(const Record& record, int64_t calls) {
  return record.seconds.value_or(0) + record.pack_seconds / static_cast<double>(calls);
}

std::string_view to_string(Status status) {
  constexpr std::array kNames = {"ok", "slow", "refused", "wrong", "crashed", "timed out"};
  return kNames[static_cast<size_t>(status)];
}

std::string_view to_string(ValuesKind values) {
  constexpr std::array kNames = {"none", "fixed", "call"};
  return kNames[static_cast<size_t>(values)];
}

}  // namespace sptune
