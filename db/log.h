// The log: an SQLite file of workloads and their trials, which many processes may use at once.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "db/record.h"

namespace sptune {

class LogConnection;

inline constexpr int kSchemaVersion = 1;

/// `$SPTUNE_DB`, else sptune/log.db under the XDG data folder.
std::string default_log_path();

/// The log is locked, may not be opened, or lies on a full disk. That says nothing against the
/// file.
class LogUnavailable : public Error {
 public:
  using Error::Error;
};

/// Says whether a record's schedule can be used, which this folder cannot know.
using RecordTest = std::function<bool(const Record&)>;

struct Ranking {
  int64_t calls = kDefaultCalls;
  int compiler_version = 0;
  size_t count = 1;   ///< How many records are wanted.
  RecordTest usable;  ///< Optional. Asked best first.
};

struct LogStats {
  int64_t workloads = 0;
  int64_t trials = 0;
  int64_t confirmed = 0;
  int64_t invalid_rows = 0;  ///< Not among the others.
  std::map<std::string, int64_t, std::less<>> workloads_by_chip;
  std::map<std::string, int64_t, std::less<>> trials_by_status;
};

struct MergeCounts {
  int64_t added = 0;
  int64_t known = 0;  ///< Trials that the log had already.
  int64_t invalid_rows = 0;
  bool damaged = false;  ///< A part of the other log could not be read.
};

struct PruneCounts {
  int64_t removed = 0;
  int64_t kept = 0;
};

/// For one thread at a time. Every failure is an `Error` that names the file. A file that is not a
/// log, or is one of a newer schema, is refused and left as it is. Rows that no tuner could have
/// written, such as one with a negative time, are passed over.
class Log {
 public:
  /// Creates the file and its folders if they are missing.
  static Log open(const std::string& path);
  /// For reading. Nothing if there is no log yet, and none is created. Waits only briefly for a
  /// lock.
  static std::optional<Log> open_existing(const std::string& path, bool even_if_cut_short = false);

  Log(Log&&) noexcept;
  Log& operator=(Log&&) noexcept;
  ~Log();

  /// The id of the workload with this key, which is added if it is new.
  int64_t add_workload(const LoggedWorkload& workload);
  /// Kept even if the process is killed right after.
  void add_record(int64_t workload_id, const Record& record);

  /// Those measured on `chip`, oldest first; of one operator, if its hash is given. They lack their
  /// thumbnails and degrees, which take longer to read than all the rest.
  std::vector<LoggedWorkload> workloads(const std::string& chip,
                                        const std::optional<std::string>& op_hash = {}) const;
  /// Those of every chip, oldest first. Ids rise, so `after_id` leaves out those seen before.
  std::vector<LoggedWorkload> all_workloads(int64_t after_id = 0) const;
  std::optional<LoggedWorkload> workload(int64_t id) const;
  /// Oldest first.
  std::vector<Record> records(int64_t workload_id) const;
  /// The default schedule's, to whose time the later trials are scaled. It has what those of
  /// `best_records` have.
  std::optional<Record> default_trial(int64_t workload_id, int compiler_version) const;
  /// The first few of `rank_records`, found without reading the rest. They have only their
  /// schedule, status, times, spread, packed bytes and knobs.
  std::vector<Record> best_records(int64_t workload_id, const Ranking& ranking) const;
  /// At most `limit` of the records that have a time and features of this version, newest first.
  std::vector<LoggedExample> recent_examples(const std::string& chip, int feature_version,
                                             int64_t limit) const;

  /// Reads the whole file, and so finds damage anywhere in it.
  LogStats stats() const;
  /// Adds the usable trials of `other` that this log lacks, as far as they can be read. After a
  /// failure or a kill, a second merge adds the rest.
  MergeCounts merge(const Log& other, const RecordTest& usable);
  /// Removes the trials that are not the best for any number of calls, and shrinks the file. Those
  /// that ranking rests on stay: the confirmed, the wrong, and the default's.
  PruneCounts prune(const RecordTest& usable);

 private:
  Log(std::string path, std::unique_ptr<LogConnection> connection);

  std::string path_;
  std::unique_ptr<LogConnection> connection_;
};

}  // namespace sptune
