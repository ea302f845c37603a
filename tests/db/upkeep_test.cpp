// Ranking, merging and pruning, on logs of random trials.
#include <gmock/gmock.h>

#include <random>

#include "db/log.h"
#include "scratch_folder.h"

namespace sptune {
namespace {

constexpr std::array<int64_t, 7> kCalls = {1, 3, 10, 30, 100, 10'000, INT64_MAX};

bool is_usable(const Record& record) { return !record.schedule.ends_with('7'); }

std::vector<std::string> described(const std::vector<Record>& records) {
  std::vector<std::string> lines;
  lines.reserve(records.size());
  for (const Record& record : records) {
    lines.push_back(fmt::format("{} {} {}", record.schedule, record.seconds.value_or(0),
                                record.default_seconds.value_or(0)));
  }
  return lines;
}

class Upkeep : public testing::Test {
 protected:
  /// Schedules repeat, and the quicker ones pack for longer. Odd workloads have no confirmed trial.
  static void fill(Log& log, int first_workload, int workloads, int trials) {
    std::mt19937 random(first_workload);
    std::uniform_real_distribution<double> real(1, 2);
    for (int number = first_workload; number < first_workload + workloads; ++number) {
      const int64_t id = log.add_workload({.key = {.dims = {{"F", number}}}});
      for (int trial = 0; trial < trials; ++trial) {
        const double seconds = real(random);
        Record record{.schedule = std::to_string(random() % 60),
                      .status = trial % 8 == 7 ? static_cast<Status>(random() % 6) : Status::Ok,
                      .seconds = seconds,
                      .pack_seconds = 20 * (2 - seconds) * real(random),
                      .compiler_version = static_cast<int>(random() % 2)};
        if (number % 2 == 0 && trial % 10 == 9) record.default_seconds = real(random);
        log.add_record(id, record);
      }
    }
  }

  std::vector<std::string> all_winners() const {
    std::vector<Record> winners;
    for (const LoggedWorkload& workload : log.all_workloads()) {
      for (const int64_t calls : kCalls) {
        for (const int version : {0, 1}) {
          winners.push_back(log.best_records(workload.id, {calls, version, 1, is_usable}).at(0));
        }
      }
    }
    return described(winners);
  }

  const ScratchFolder folder;
  Log log = Log::open(folder / "log.db");
};

TEST_F(Upkeep, TheIndexesGiveTheRankingOfAllRecords) {
  fill(log, 0, 4, 200);
  for (const LoggedWorkload& workload : log.all_workloads()) {
    for (const int64_t calls : kCalls) {
      std::vector<Record> expected = rank_records(log.records(workload.id), calls, 1);
      std::erase_if(expected, std::not_fn(is_usable));
      EXPECT_EQ(described(log.best_records(workload.id, {calls, 1, 999, is_usable})),
                described(expected));
    }
  }
}

TEST_F(Upkeep, PruningKeepsTheBestForAnyNumberOfCalls) {
  fill(log, 0, 10, 200);
  const std::vector<std::string> before = all_winners();
  const PruneCounts counts = log.prune(is_usable);
  EXPECT_GT(counts.removed, 1000);
  EXPECT_EQ(counts.kept, 2000 - counts.removed);
  EXPECT_EQ(log.stats().trials, counts.kept);
  EXPECT_EQ(all_winners(), before);
  EXPECT_EQ(log.prune(is_usable).removed, 0);
}

TEST_F(Upkeep, TheDefaultIsTheOldestTrialOfItsVersionThatWorked) {
  const int64_t id = log.add_workload({});
  log.add_record(id, {.schedule = "old default", .seconds = 9, .compiler_version = 1});
  log.add_record(id, {.schedule = "failed", .status = Status::Crashed, .compiler_version = 2});
  log.add_record(id, {.schedule = "default", .seconds = 5, .compiler_version = 2});
  log.add_record(id, {.schedule = "faster", .seconds = 4, .compiler_version = 2});
  log.add_record(id, {.schedule = "fastest", .seconds = 3, .compiler_version = 2});
  EXPECT_EQ(log.prune(is_usable).removed, 2);
  EXPECT_EQ(log.default_trial(id, 1)->seconds, 9);
  EXPECT_EQ(log.default_trial(id, 2)->seconds, 5);
  EXPECT_FALSE(log.default_trial(id, 3));
}

TEST_F(Upkeep, NoRouteBringsATrialTwice) {
  const auto any = [](const Record&) { return true; };
  Log other = Log::open(folder / "other.db");
  Log third = Log::open(folder / "third.db");
  fill(log, 0, 2, 10);
  fill(other, 1, 2, 1100);
  EXPECT_EQ(third.merge(other, any).added, 2200);
  EXPECT_EQ(log.merge(third, any).added, 2200);
  EXPECT_EQ(log.merge(other, any).known, 2200);
  EXPECT_EQ(log.merge(Log::open(folder / "log.db"), any).added, 0);
  EXPECT_EQ(other.merge(log, any).added, 20);
  EXPECT_EQ(log.stats().trials, 2220);
  ASSERT_EQ(log.stats().workloads, 3);
  EXPECT_EQ(log.all_workloads()[1].trial_count, 1110);
  EXPECT_EQ(described(log.records(3)), described(other.records(2)));
}

TEST_F(Upkeep, EqualTrialsAreStillTwo) {
  Log other = Log::open(folder / "other.db");
  const int64_t id = other.add_workload({});
  for (int trial = 0; trial < 50; ++trial) other.add_record(id, {.seconds = 1});
  other.add_record(id, {.schedule = "7", .seconds = 1});
  const MergeCounts counts = log.merge(other, is_usable);
  EXPECT_EQ(counts.added, 50);
  EXPECT_EQ(counts.invalid_rows, 1);
}

}  // namespace
}  // namespace sptune
