// Workloads and records as rows of the log's tables. A log may come from anyone, so a row is read
// only if sptune could have written it. Private to this folder.
#pragma once

#include <optional>
#include <string>

#include "db/connection.h"
#include "db/record.h"

namespace sptune {

/// What tells a workload's trials apart, in whichever log they lie.
struct TrialStamp {
  std::string created;
  int64_t uid = 0;
};

/// What `read_outline` and `read_timing` need, for a query that is not to load the rest.
inline constexpr const char* kOutlineColumns =
    "id, chip, op_hash, graph_hash, operands_hash, dims, dtype, edge_values, threads, op, op_text,"
    " settings, graph_name, row_count, column_count, entries, empty_rows, max_degree, mean_degree,"
    " degree_spread, locality, adjacent_overlap, partner_overlap, trial_count";
inline constexpr const char* kTimingColumns =
    "schedule, status, seconds, pack_seconds, packed_bytes, default_seconds, spread,"
    " compiler_version, knobs";

/// A workload without its thumbnail and its degrees.
std::optional<LoggedWorkload> read_outline(const Query& row);
std::optional<LoggedWorkload> read_workload(const Query& row);
/// The part of a record that ranking needs.
std::optional<Record> read_timing(const Query& row);
std::optional<Record> read_record(const Query& row);

/// The id of the workload with this key, which is added if it is new.
int64_t insert_workload(LogConnection& connection, const LoggedWorkload& workload);
/// To be called in a transaction. Without a stamp, the trial is a new one. False if the log has it.
bool insert_trial(LogConnection& connection, int64_t workload_id, const Record& record,
                  const std::optional<TrialStamp>& stamp = {});

/// Those of the rows that `read` accepts.
template <typename Row>
std::vector<Row> read_rows(Query query, std::optional<Row> (*read)(const Query&)) {
  std::vector<Row> rows;
  while (query.next()) {
    if (std::optional<Row> row = read(query)) rows.push_back(std::move(*row));
  }
  return rows;
}

/// The first that it accepts.
template <typename Row>
std::optional<Row> first_row(Query query, std::optional<Row> (*read)(const Query&)) {
  while (query.next()) {
    if (std::optional<Row> row = read(query)) return row;
  }
  return std::nullopt;
}

}  // namespace sptune
