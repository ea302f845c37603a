#include "db/log.h"

#include <SQLiteCpp/Transaction.h>

#include <filesystem>
#include <queue>
#include <set>

#include "core/environment.h"
#include "db/connection.h"
#include "db/rows.h"
#include "db/schema.h"

namespace sptune {
namespace {

namespace fs = std::filesystem;
using Access = LogConnection::Access;

std::string select_timings(std::string_view rest) {
  return fmt::format("SELECT created, {} FROM trials {}", kTimingColumns, rest);
}

/// One for each schedule. Runs confirm the same few again and again, so the rest are not decoded.
std::vector<Record> newest_confirmed(LogConnection& connection, int64_t workload_id, int version) {
  static const std::string sql = select_timings(
      "INDEXED BY confirmed_trials WHERE workload = ? AND compiler_version = ?"
      " AND default_seconds IS NOT NULL AND status = 'ok' ORDER BY id DESC");
  std::map<std::string, std::pair<std::string, Record>, std::less<>> newest;
  for (Query row = connection.query(sql, workload_id, version); row.next();) {
    // A merge gives old trials high ids.
    const std::string_view created = row.bytes("created");
    const auto known = newest.find(row.bytes("schedule"));
    if (known != newest.end() && known->second.first >= created) continue;
    if (std::optional<Record> record = read_timing(row)) {
      newest[std::string(row.bytes("schedule"))] = {std::string(created), std::move(*record)};
    }
  }
  std::vector<Record> records;
  records.reserve(newest.size());
  for (auto& [schedule, stamped] : newest) records.push_back(std::move(stamped.second));
  return records;
}

/// Gives the trials that worked to `offer`, cheapest first, until it returns true. The index lists
/// them by the time of a call, which no cost is below, so few are looked at.
void offer_by_cost(LogConnection& connection, int64_t workload_id, const Ranking& ranking,
                   const std::function<bool(Record)>& offer) {
  Query by_time = connection.query(
      "SELECT id, seconds, pack_seconds FROM trials INDEXED BY trials_by_time WHERE workload = ?"
      " AND compiler_version = ? AND status = 'ok' AND seconds BETWEEN 0 AND 1e300"
      " AND pack_seconds BETWEEN 0 AND 1e300 ORDER BY seconds",
      workload_id, ranking.compiler_version);
  using Cost = std::pair<double, int64_t>;
  std::priority_queue<Cost, std::vector<Cost>, std::greater<>> waiting;
  for (bool more = true; more;) {
    Record next;
    more = by_time.next();
    if (more) {
      next = {.seconds = by_time.real("seconds"),
              .pack_seconds = by_time.real("pack_seconds").value_or(0)};
      waiting.emplace(seconds_per_call(next, ranking.calls), by_time.count("id"));
    }
    for (; !waiting.empty() && (!more || waiting.top().first <= next.seconds); waiting.pop()) {
      static const std::string sql = select_timings("WHERE id = ?");
      for (Record& record : read_rows(connection.query(sql, waiting.top().second), read_timing)) {
        if (offer(std::move(record))) return;
      }
    }
  }
}

}  // namespace

std::string default_log_path() {
  if (std::string named = environment("SPTUNE_DB"); !named.empty()) return named;
  fs::path folder = environment("XDG_DATA_HOME");
  if (!folder.is_absolute()) folder = fs::path(environment("HOME")) / ".local/share";
  return folder / "sptune/log.db";
}

Log::Log(std::string path, std::unique_ptr<LogConnection> connection)
    : path_(std::move(path)), connection_(std::move(connection)) {}
Log::Log(Log&&) noexcept = default;
Log& Log::operator=(Log&&) noexcept = default;
Log::~Log() = default;

Log Log::open(const std::string& path) {
  return naming_the_log(path, [&] {
    auto connection = std::make_unique<LogConnection>(path, Access::Write);
    migrate(connection->database());
    // A commit then survives a killed process without waiting for the disk.
    connection->database().exec("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON");
    return Log(path, std::move(connection));
  });
}

std::optional<Log> Log::open_existing(const std::string& path, bool even_if_cut_short) {
  return naming_the_log(path, [&]() -> std::optional<Log> {
    if (!fs::exists(path)) return std::nullopt;
    auto connection =
        std::make_unique<LogConnection>(path, even_if_cut_short ? Access::Salvage : Access::Read);
    if (schema_version(connection->database()) == 0) return std::nullopt;
    migrate(connection->database());
    return Log(path, std::move(connection));
  });
}

int64_t Log::add_workload(const LoggedWorkload& workload) {
  return naming_the_log(path_, [&] { return insert_workload(*connection_, workload); });
}

void Log::add_record(int64_t workload_id, const Record& record) {
  naming_the_log(path_, [&] {
    // SQLite waits for a busy log only if a transaction writes before it reads, as all of ours do.
    SQLite::Transaction transaction(connection_->database());
    insert_trial(*connection_, workload_id, record);
    transaction.commit();
  });
}

std::vector<LoggedWorkload> Log::workloads(const std::string& chip,
                                           const std::optional<std::string>& op_hash) const {
  return naming_the_log(path_, [&] {
    static const std::string sql = fmt::format(
        "SELECT {} FROM workloads WHERE id IN (SELECT id FROM workloads"
        " WHERE chip = ? AND op_hash = ifnull(?, op_hash)) ORDER BY id",
        kOutlineColumns);
    return read_rows(connection_->query(sql, chip, op_hash), read_outline);
  });
}

std::vector<LoggedWorkload> Log::all_workloads(int64_t after_id) const {
  return naming_the_log(path_, [&] {
    const char* sql = "SELECT * FROM workloads WHERE id > ? ORDER BY id";
    return read_rows(connection_->query(sql, after_id), read_workload);
  });
}

std::optional<LoggedWorkload> Log::workload(int64_t id) const {
  return naming_the_log(path_, [&] {
    return first_row(connection_->query("SELECT * FROM workloads WHERE id = ?", id), read_workload);
  });
}

std::vector<Record> Log::records(int64_t workload_id) const {
  return naming_the_log(path_, [&] {
    const char* sql = "SELECT * FROM trials WHERE workload = ? ORDER BY created, id";
    return read_rows(connection_->query(sql, workload_id), read_record);
  });
}

std::optional<Record> Log::default_trial(int64_t workload_id, int compiler_version) const {
  // A search starts with the default, and goes no further unless that works. The + keeps SQLite
  // on the index by date, where it need not sort.
  static const std::string sql = select_timings(
      "WHERE workload = ? AND compiler_version = ? AND +status = 'ok' AND default_seconds IS NULL"
      " ORDER BY created, id");
  return naming_the_log(path_, [&] {
    return first_row(connection_->query(sql, workload_id, compiler_version), read_timing);
  });
}

std::vector<Record> Log::best_records(int64_t workload_id, const Ranking& ranking) const {
  std::vector<Record> best;
  const auto take = [&](Record record) {
    if (!ranking.usable || ranking.usable(record)) best.push_back(std::move(record));
    return best.size() >= ranking.count;
  };
  naming_the_log(path_, [&] {
    static const std::string wrong = select_timings(
        "INDEXED BY wrong_trials WHERE workload = ? AND compiler_version = ? AND status = 'wrong'");
    const int version = ranking.compiler_version;
    // While this stands at its row, all queries share one lock and see the log at one moment.
    Query moment = connection_->query("SELECT 1 FROM workloads WHERE id = ?", workload_id);
    if (!moment.next()) return;
    std::vector<Record> judged = newest_confirmed(*connection_, workload_id, version);
    for (Record& record : read_rows(connection_->query(wrong, workload_id, version), read_timing)) {
      judged.push_back(std::move(record));
    }
    for (Record& record : rank_records(judged, ranking.calls, version)) {
      if (take(std::move(record))) return;
    }
    std::set<std::string> seen;
    for (Record& record : judged) seen.insert(std::move(record.schedule));
    offer_by_cost(*connection_, workload_id, ranking, [&](Record record) {
      return seen.insert(record.schedule).second && take(std::move(record));
    });
  });
  return best;
}

std::vector<LoggedExample> Log::recent_examples(const std::string& chip, int feature_version,
                                                int64_t limit) const {
  return naming_the_log(path_, [&] {
    const char* sql =
        "SELECT * FROM trials INDEXED BY examples WHERE feature_version = ?"
        " AND features IS NOT NULL AND seconds IS NOT NULL"
        " AND workload IN (SELECT id FROM workloads WHERE chip = ?) ORDER BY id DESC LIMIT ?";
    const auto read_example = [](const Query& row) -> std::optional<LoggedExample> {
      std::optional<Record> record = read_record(row);
      if (!record || !record->seconds || record->features.empty()) return std::nullopt;
      return LoggedExample{row.count("workload"), std::move(*record)};
    };
    return read_rows(connection_->query(sql, feature_version, chip, limit), +read_example);
  });
}

}  // namespace sptune
