#include "db/rows.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/io/words.h"

namespace sptune {
namespace {

bool is_size(double number) { return number >= 0 && number <= 1e15; }
bool is_time(double seconds) { return seconds >= 1e-12 && seconds <= 1e9; }

/// The inverse of `assignments_text`.
template <typename Map>
std::optional<Map> parse_assignments(const std::string& text) {
  Map map;
  for (const std::string_view word : split_words(text)) {
    const size_t equals = word.find('=');
    auto& value = map[std::string(word.substr(0, equals))];
    if constexpr (std::is_same_v<Map, Dims>) {
      value = parse_integer(word.substr(equals + 1)).value_or(-1);
    } else {
      value = word.substr(equals + 1);
    }
  }
  return assignments_text(map) == text ? std::optional(std::move(map)) : std::nullopt;
}

template <typename Enum>
std::optional<Enum> parse_enum(const std::string& text, std::initializer_list<Enum> values) {
  const auto found = std::ranges::find(values, text, [](Enum value) { return to_string(value); });
  return found != values.end() ? std::optional(*found) : std::nullopt;
}

std::vector<uint8_t> read_thumbnail(const Query& row) {
  std::vector<uint8_t> picture = row.blob<uint8_t>("thumbnail");
  if (std::ssize(picture) != kThumbnailSide * kThumbnailSide) picture.clear();
  return picture;
}

std::vector<int64_t> read_degrees(const Query& row) {
  const auto list = nlohmann::json::parse(row.text("degrees"), nullptr, /*allow_exceptions=*/false);
  const auto is_count = [](const nlohmann::json& count) { return count.is_number_unsigned(); };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_count)) return {};
  return list.get<std::vector<int64_t>>();
}

}  // namespace

std::optional<LoggedWorkload> read_outline(const Query& row) {
  bool sound = true;
  const auto real = [&](const char* column) {
    const double number = row.real(column).value_or(NAN);
    sound = sound && is_size(number);
    return number;
  };
  const auto count = [&](const char* column) {
    const int64_t number = row.count(column);
    sound = sound && number >= 0;
    return number;
  };
  const GraphStats stats{count("row_count"),     count("column_count"), count("entries"),
                         count("empty_rows"),    count("max_degree"),   real("mean_degree"),
                         real("degree_spread"),  real("locality"),      real("adjacent_overlap"),
                         real("partner_overlap")};
  const int64_t threads = count("threads");
  auto dims = parse_assignments<Dims>(row.text("dims"));
  auto settings = parse_assignments<Settings>(row.text("settings"));
  const auto dtype =
      parse_enum(row.text("dtype"), {DType::F32, DType::F64, DType::BF16, DType::F16});
  const auto values =
      parse_enum(row.text("edge_values"), {ValuesKind::None, ValuesKind::Fixed, ValuesKind::Call});
  if (!sound || !dims || !settings || !dtype || !values || threads > kMaxThreads ||
      std::ranges::any_of(*dims, [](const auto& dim) { return dim.second < 0; })) {
    return std::nullopt;
  }
  return LoggedWorkload{.id = row.count("id"),
                        .key = {.op_hash = row.text("op_hash"),
                                .graph_hash = row.text("graph_hash"),
                                .operands_hash = row.text("operands_hash"),
                                .dims = std::move(*dims),
                                .dtype = *dtype,
                                .values = *values,
                                .chip = row.text("chip"),
                                .threads = static_cast<int>(threads)},
                        .op = row.text("op"),
                        .op_text = row.text("op_text"),
                        .settings = std::move(*settings),
                        .graph_name = row.text("graph_name"),
                        .stats = stats,
                        .trial_count = std::max<int64_t>(row.count("trial_count"), 0)};
}

std::optional<LoggedWorkload> read_workload(const Query& row) {
  std::optional<LoggedWorkload> workload = read_outline(row);
  if (!workload) return std::nullopt;
  workload->thumbnail = read_thumbnail(row);
  workload->degrees = read_degrees(row);
  return workload;
}

std::optional<Record> read_timing(const Query& row) {
  using enum Status;
  const auto status = parse_enum(row.text("status"), {Ok, Slow, Refused, Wrong, Crashed, TimedOut});
  const int64_t version = row.count("compiler_version");
  if (!status || version < 0 || version > INT32_MAX) return std::nullopt;
  Record record{.schedule = row.text("schedule"),
                .status = *status,
                .pack_seconds = row.real("pack_seconds").value_or(NAN),
                .packed_bytes = row.count("packed_bytes"),
                .compiler_version = static_cast<int>(version),
                .knobs = row.text("knobs")};
  if (status == Ok || status == Slow) {
    record.seconds = row.real("seconds").value_or(NAN);
    record.default_seconds = row.real("default_seconds");
    record.spread = row.real("spread");
  }
  if (record.spread && !is_size(*record.spread)) record.spread.reset();
  const bool sound = is_time(record.seconds.value_or(1)) &&
                     is_time(record.default_seconds.value_or(1)) && is_size(record.pack_seconds) &&
                     is_size(static_cast<double>(record.packed_bytes));
  return sound ? std::optional(std::move(record)) : std::nullopt;
}

std::optional<Record> read_record(const Query& row) {
  std::optional<Record> record = read_timing(row);
  if (!record) return std::nullopt;
  if (const auto predicted = row.real("predicted_seconds"); predicted && is_time(*predicted)) {
    record->predicted_seconds = predicted;
  }
  record->strategy = row.text("strategy");
  record->message = row.text("message");
  record->features = row.blob<float>("features");
  if (!std::ranges::all_of(record->features, [](float value) { return std::isfinite(value); })) {
    record->features.clear();
  }
  record->feature_version = static_cast<int>(row.count("feature_version"));
  record->loop_nest = row.text("loop_nest");
  record->thumbnail = read_thumbnail(row);
  return record;
}

int64_t insert_workload(LogConnection& connection, const LoggedWorkload& workload) {
  const WorkloadKey& key = workload.key;
  const GraphStats& stats = workload.stats;
  Query insert = connection.query(
      "INSERT INTO workloads VALUES (NULL, ?,?,?,?,?,?,?,?, ?,?,?,?, ?,?,?,?,?,?,?,?,?,?, 0,?,?)"
      " ON CONFLICT DO UPDATE SET"
      " graph_name = iif(graph_name = '', excluded.graph_name, graph_name),"
      " degrees = iif(degrees = '[]', excluded.degrees, degrees) RETURNING id",
      key.chip, key.op_hash, key.graph_hash, key.operands_hash, assignments_text(key.dims),
      to_string(key.dtype), to_string(key.values), key.threads, workload.op, workload.op_text,
      assignments_text(workload.settings), workload.graph_name, stats.rows, stats.columns,
      stats.entries, stats.empty_rows, stats.max_degree, stats.mean_degree, stats.degree_spread,
      stats.locality, stats.adjacent_overlap, stats.partner_overlap,
      nlohmann::json(workload.degrees).dump(), workload.thumbnail);
  int64_t id = 0;
  while (insert.next()) id = insert.count("id");  // The last step commits, and may fail.
  return id;
}

bool insert_trial(LogConnection& connection, int64_t workload_id, const Record& record,
                  const std::optional<TrialStamp>& stamp) {
  Query insert = connection.query(
      "INSERT INTO trials VALUES (NULL, ?,?,?,?,?,?,?,?,?,?,?,?,"
      " ifnull(?, strftime('%Y-%m-%dT%H:%M:%fZ')), ifnull(?, random()), ?,?,?,?,?)"
      " ON CONFLICT (workload, created, uid) DO NOTHING",
      workload_id, record.schedule, to_string(record.status), record.seconds, record.pack_seconds,
      record.packed_bytes, record.predicted_seconds, record.default_seconds,
      record.compiler_version, record.strategy, record.knobs, record.message,
      stamp ? std::optional(stamp->created) : std::nullopt,
      stamp ? std::optional(stamp->uid) : std::nullopt, record.spread, record.feature_version,
      record.features, record.loop_nest, record.thumbnail);
  if (insert.execute() == 0) return false;
  if (!record.confirmed()) {
    connection.query("UPDATE workloads SET trial_count = trial_count + 1 WHERE id = ?", workload_id)
        .execute();
  }
  return true;
}

}  // namespace sptune
