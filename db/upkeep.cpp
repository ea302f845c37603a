// The work of `sptune db`: counting, merging and pruning.
#include <SQLiteCpp/Transaction.h>
#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "db/connection.h"
#include "db/log.h"
#include "db/rows.h"

namespace sptune {
namespace {

/// Trials are merged this many at a time, so that a tuner never waits long for the log.
constexpr size_t kBatch = 2000;

/// Reads a table in batches, in the order of its ids, and steps over pages that are damaged.
class TableScan {
 public:
  TableScan(LogConnection& connection, std::string_view table)
      : connection_(connection),
        sql_(fmt::format("SELECT * FROM {} WHERE id > ? ORDER BY id LIMIT {}", table, kBatch)) {}

  bool ended() const { return ended_; }
  bool damaged() const { return damaged_; }

  void read_batch(const std::function<void(const Query&)>& take) {
    const int64_t start = last_id_;
    try {
      for (Query row = connection_.query(sql_, start); row.next();) {
        // Ids fall only where the damage is such that SQLite does not see it.
        if (row.count("id") <= last_id_) throw SQLite::Exception("disorder", SQLITE_CORRUPT);
        take(row);
        last_id_ = row.count("id");
        stride_ = 1;
      }
      ended_ = last_id_ == start;
    } catch (const SQLite::Exception& failure) {
      if (failure.getErrorCode() != SQLITE_CORRUPT) throw;
      damaged_ = true;
      ended_ = last_id_ > INT64_MAX / 4;
      if (ended_) return;
      last_id_ += stride_;
      stride_ += 1 + stride_ / 8;
    }
  }

 private:
  LogConnection& connection_;
  std::string sql_;
  int64_t last_id_ = 0;
  int64_t stride_ = 1;
  bool ended_ = false;
  bool damaged_ = false;
};

struct StoredTrial {
  int64_t id = 0;
  Record record;
};

std::optional<StoredTrial> read_stored_trial(const Query& row) {
  std::optional<Record> record = read_timing(row);
  if (!record) return std::nullopt;
  return StoredTrial{row.count("id"), std::move(*record)};
}

/// The ids of those that pruning removes, of one workload's trials under one compiler version,
/// oldest first. A trial that another beats in both of its times is not the best at any `calls`.
std::vector<int64_t> outdone_trials(std::vector<StoredTrial> trials,
                                    const std::optional<Record>& default_trial,
                                    const RecordTest& usable) {
  std::set<std::string> judged;
  for (const auto& [id, record] : trials) {
    if (record.confirmed() || record.status == Status::Wrong) judged.insert(record.schedule);
  }
  std::erase_if(trials, [&](const StoredTrial& trial) {
    const Record& record = trial.record;
    return record.confirmed() || record.status == Status::Wrong ||
           (default_trial && record.schedule == default_trial->schedule);
  });
  std::ranges::stable_sort(trials, {}, [](const StoredTrial& trial) {
    return std::pair(trial.record.seconds, trial.record.pack_seconds);
  });

  std::vector<int64_t> outdone;
  double least_packing = INFINITY;
  for (const auto& [id, record] : trials) {
    if (record.status != Status::Ok || record.pack_seconds >= least_packing) {
      outdone.push_back(id);
    } else if (!judged.contains(record.schedule) && usable(record)) {
      least_packing = record.pack_seconds;
    }
  }
  return outdone;
}

}  // namespace

LogStats Log::stats() const {
  return naming_the_log(path_, [&] {
    SQLite::Database& database = connection_->database();
    const SQLite::Transaction one_moment(database);
    if (database.execAndGet("PRAGMA quick_check(1)").getString() != "ok") {
      throw SQLite::Exception("damaged", SQLITE_CORRUPT);
    }
    LogStats stats;
    for (Query row = connection_->query("SELECT * FROM workloads"); row.next();) {
      const std::optional<LoggedWorkload> workload = read_workload(row);
      ++(workload ? stats.workloads : stats.invalid_rows);
      if (workload) ++stats.workloads_by_chip[workload->key.chip];
    }
    for (Query row = connection_->query(fmt::format("SELECT {} FROM trials", kTimingColumns));
         row.next();) {
      const std::optional<Record> record = read_timing(row);
      ++(record ? stats.trials : stats.invalid_rows);
      if (record) ++stats.trials_by_status[std::string(to_string(record->status))];
      if (record && record->confirmed()) ++stats.confirmed;
    }
    return stats;
  });
}

MergeCounts Log::merge(const Log& other, const RecordTest& usable) {
  MergeCounts counts;
  std::map<int64_t, int64_t> own_ids;
  // A batch is read before this log is locked, and each failure names the log that it is about.
  const auto copy = [&](std::string_view table, auto read, auto write) {
    TableScan scan(*other.connection_, table);
    while (!scan.ended()) {
      std::vector<typename decltype(read(std::declval<const Query&>()))::value_type> batch;
      naming_the_log(other.path_, [&] {
        scan.read_batch([&](const Query& row) {
          if (auto item = read(row)) {
            batch.push_back(std::move(*item));
          } else {
            ++counts.invalid_rows;
          }
        });
      });
      naming_the_log(path_, [&] {
        SQLite::Transaction transaction(connection_->database());
        for (const auto& item : batch) write(item);
        transaction.commit();
      });
    }
    counts.damaged = counts.damaged || scan.damaged();
  };

  copy("workloads", read_workload, [&](const LoggedWorkload& workload) {
    own_ids[workload.id] = insert_workload(*connection_, workload);
  });

  using Trial = std::tuple<int64_t, Record, TrialStamp>;
  const auto read_trial = [&](const Query& row) -> std::optional<Trial> {
    const auto workload = own_ids.find(row.count("workload"));
    std::optional<Record> record = read_record(row);
    if (workload == own_ids.end() || !record || !usable(*record)) return std::nullopt;
    return Trial{workload->second, std::move(*record),
                 TrialStamp{row.text("created"), row.count("uid")}};
  };
  copy("trials", read_trial, [&](const Trial& trial) {
    const auto& [workload_id, record, stamp] = trial;
    ++(insert_trial(*connection_, workload_id, record, stamp) ? counts.added : counts.known);
  });
  return counts;
}

PruneCounts Log::prune(const RecordTest& usable) {
  PruneCounts counts{.kept = stats().trials};  // Nothing is removed from a damaged log.
  const std::string select = fmt::format(
      "SELECT id, {} FROM trials WHERE workload = ? ORDER BY created, id", kTimingColumns);
  for (const LoggedWorkload& workload : all_workloads()) {
    std::map<int, std::vector<StoredTrial>> by_version;
    naming_the_log(path_, [&] {
      for (auto& trial : read_rows(connection_->query(select, workload.id), read_stored_trial)) {
        by_version[trial.record.compiler_version].push_back(std::move(trial));
      }
    });
    for (auto& [version, trials] : by_version) {
      const std::vector<int64_t> outdone =
          outdone_trials(std::move(trials), default_trial(workload.id, version), usable);
      naming_the_log(path_, [&] {
        SQLite::Transaction transaction(connection_->database());
        for (const int64_t id : outdone) {
          counts.removed += connection_->query("DELETE FROM trials WHERE id = ?", id).execute();
        }
        transaction.commit();
      });
    }
  }
  counts.kept -= counts.removed;
  naming_the_log(path_, [&] { connection_->database().exec("VACUUM"); });
  return counts;
}

}  // namespace sptune
