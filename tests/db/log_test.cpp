#include "db/log.h"

#include <SQLiteCpp/Database.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "core/io/file.h"
#include "core/io/graph_source.h"
#include "scratch_folder.h"

namespace sptune {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kProduct =
    "op product(A: [M, sparse N], X: [N, F]) -> (Y: [M, F]) {\n"
    "  Y[i, f] = sum(j in A[i]) A[i, j] * X[j, f]\n}\n";

Workload product(const std::string& graph, const std::string& text = kProduct) {
  return make_workload({.program = parse_program(text, "test.sp"),
                        .graph = load_graph(graph).tensor,
                        .dims = {{"F", 8}}});
}

LoggedWorkload on_chip(const std::string& chip) {
  return describe_workload(product("gen:social,nodes=100"), {.chip = chip}, "it's; \"a\" graph");
}

TEST(WorkloadKey, FollowsTheMeaningOfTheOperatorAndTheStructure) {
  const WorkloadKey key = workload_key(product("gen:uniform,nodes=100"), {});
  EXPECT_EQ(key.dims, (Dims{{"F", 8}}));
  EXPECT_EQ(
      key, workload_key(
               product("gen:uniform,nodes=100", std::string("# A comment.\n\n  ") + kProduct), {}));
  std::string with_max = kProduct;
  with_max.replace(with_max.find("sum"), 3, "max");
  EXPECT_NE(key, workload_key(product("gen:uniform,nodes=100", with_max), {}));
  EXPECT_NE(key, workload_key(product("gen:uniform,nodes=100,seed=1"), {}));
}

TEST(WorkloadKey, CoversIndexOperands) {
  const auto key_with = [](const std::vector<double>& types) {
    const char* text =
        "op pick(A: [M, sparse N], type: [A] of R, W: [R]) -> (Y: [M]) {\n"
        "  Y[i] = sum(j in A[i]) W[type[i, j]]\n}\n";
    return workload_key(
        make_workload({.program = parse_program(text, "test.sp"),
                       .graph = load_graph("gen:uniform,nodes=3,degree=1").tensor,
                       .operands = {{"type", make_tensor(DType::I32, {3}, types)}}}),
        {});
  };
  EXPECT_EQ(key_with({0, 1, 1}), key_with({0, 1, 1}));
  EXPECT_NE(key_with({0, 1, 1}), key_with({0, 0, 1}));
}

class LogTest : public testing::Test {
 protected:
  void expect_refused_and_untouched(const testing::Matcher<std::string>& message) const {
    const std::string before = read_short_text(path);
    EXPECT_THAT([&] { Log::open(path); }, ThrowsMessage<Error>(AllOf(HasSubstr(path), message)));
    EXPECT_THAT([&] { Log::open_existing(path); }, ThrowsMessage<Error>(message));
    EXPECT_EQ(read_short_text(path), before);
  }

  void execute(const char* sql) const {
    SQLite::Database(path, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE).exec(sql);
  }

  ScratchFolder folder;
  std::string path = folder / "log.db";
};

TEST_F(LogTest, GivesBackWhatWasPutIn) {
  LoggedWorkload written = on_chip("A");
  written.settings = {{"alpha", "0.5"}, {"reduce", "max"}};
  {
    Log log = Log::open(folder / "new/folder.db");
    const int64_t id = log.add_workload(written);
    EXPECT_EQ(log.add_workload(written), id);
    EXPECT_NE(log.add_workload(on_chip("B")), id);
    log.add_record(id, {.schedule = "'); --",
                        .seconds = 1e-5,
                        .default_seconds = 3e-5,
                        .spread = 0.01,
                        .loop_nest = "for i",
                        .thumbnail = written.thumbnail});
    log.add_record(id, {.status = Status::TimedOut, .message = "no answer"});
  }
  const Log log = Log::open_existing(folder / "new/folder.db").value();
  EXPECT_TRUE(log.workloads("C").empty());
  EXPECT_TRUE(log.workloads("A", "another operator").empty());
  EXPECT_EQ(log.workloads("A", written.key.op_hash).at(0).key, written.key);
  const LoggedWorkload read = log.all_workloads().at(0);
  EXPECT_EQ(read.key, written.key);
  EXPECT_EQ(read.settings, written.settings);
  EXPECT_EQ(read.graph_name, written.graph_name);
  EXPECT_EQ(read.stats.max_degree, written.stats.max_degree);
  EXPECT_EQ(read.stats.partner_overlap, written.stats.partner_overlap);
  EXPECT_EQ(read.thumbnail, written.thumbnail);
  EXPECT_EQ(read.degrees, written.degrees);

  const std::vector<Record> records = log.records(read.id);
  ASSERT_EQ(records.size(), 2U);
  EXPECT_EQ(records[0].schedule, "'); --");
  EXPECT_EQ(records[0].seconds, 1e-5);
  EXPECT_EQ(records[0].default_seconds, 3e-5);
  EXPECT_EQ(records[0].spread, 0.01);
  EXPECT_EQ(records[0].loop_nest, "for i");
  EXPECT_EQ(records[0].thumbnail, written.thumbnail);
  EXPECT_EQ(records[1].status, Status::TimedOut);
  EXPECT_EQ(records[1].seconds, std::nullopt);
}

TEST_F(LogTest, ReadingCreatesNothing) {
  EXPECT_FALSE(Log::open_existing(path));
  EXPECT_TRUE(std::filesystem::is_empty(folder / ""));
}

TEST_F(LogTest, GivesTheNewestExamplesOfOneChipAndVersion) {
  Log log = Log::open(path);
  const int64_t ours = log.add_workload(on_chip("A"));
  const int64_t theirs = log.add_workload(on_chip("B"));
  for (const float number : {1, 2, 3}) {
    log.add_record(ours, {.seconds = 1, .features = {number, 0.5}, .feature_version = 2});
  }
  log.add_record(theirs, {.seconds = 1, .features = {4}, .feature_version = 2});
  log.add_record(ours, {.seconds = 1, .features = {5}, .feature_version = 1});
  log.add_record(ours, {.status = Status::Crashed, .features = {6}, .feature_version = 2});
  log.add_record(ours, {.seconds = 1, .feature_version = 2});
  const std::vector<LoggedExample> examples = log.recent_examples("A", 2, 2);
  ASSERT_EQ(examples.size(), 2U);
  EXPECT_EQ(examples[0].workload_id, ours);
  EXPECT_THAT(examples[0].record.features, ElementsAre(3, 0.5));
  EXPECT_THAT(examples[1].record.features, ElementsAre(2, 0.5));
}

/// Each also reads what it has just written, through a connection of its own.
TEST_F(LogTest, EightProcessesCreateAndUseOneLog) {
  constexpr int kProcesses = 8;
  constexpr int kRecords = 20;
  const LoggedWorkload workload = on_chip("A");
  const auto use = [&](const std::string& fresh, int child) {
    Log log = Log::open(fresh);
    for (int n = 0; n < kRecords; ++n) {
      const std::string name = fmt::format("{} {}", child, n);
      const int64_t id = log.add_workload(workload);
      log.add_record(id, {.schedule = name, .seconds = 1});
      const std::vector<Record> read = Log::open_existing(fresh).value().records(id);
      SPTUNE_ASSERT(std::ranges::count(read, name, &Record::schedule) == 1);
    }
  };
  for (int round = 0; round < 3; ++round) {
    const std::string fresh = folder / std::to_string(round);
    for (int child = 0; child < kProcesses; ++child) {
      if (fork() != 0) continue;
      try {
        use(fresh, child);
      } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        _exit(1);
      }
      _exit(0);
    }
    for (int status = 0; wait(&status) > 0;) EXPECT_EQ(status, 0);
    const Log log = Log::open(fresh);
    EXPECT_EQ(log.stats().trials, kProcesses * kRecords);
    EXPECT_EQ(log.workloads("A").at(0).trial_count, kProcesses * kRecords);
  }
}

TEST_F(LogTest, RefusesANewerLog) {
  Log::open(path);
  execute("PRAGMA user_version = 99");
  expect_refused_and_untouched(
      AllOf(HasSubstr("version 99"), HasSubstr(fmt::format("up to version {}", kSchemaVersion))));
}

TEST_F(LogTest, RefusesAnotherProgramsDatabase) {
  execute("CREATE TABLE customers (name)");
  expect_refused_and_untouched(HasSubstr("not an sptune log"));
}

TEST_F(LogTest, RefusesAnyOtherFile) {
  for (const char* text : {"x", "notes that must not be lost\n"}) {
    std::ofstream(path) << text;
    expect_refused_and_untouched(HasSubstr("not a database"));
  }
}

std::vector<std::string> ranking(const std::vector<Record>& records, int64_t calls = 1000) {
  std::vector<std::string> schedules;
  for (const Record& record : rank_records(records, calls, 0)) schedules.push_back(record.schedule);
  return schedules;
}

TEST(RankRecords, ALuckyTimingDoesNotWin) {
  EXPECT_THAT(ranking({{.schedule = "lucky", .seconds = 1},
                       {.schedule = "untested", .seconds = 2},
                       {.schedule = "lucky", .seconds = 9, .default_seconds = 10},
                       {.schedule = "steady", .seconds = 5, .default_seconds = 10}}),
              ElementsAre("steady", "lucky", "untested"));
}

TEST(RankRecords, RunsOnABusyMachineCompareFairly) {
  EXPECT_THAT(ranking({{.schedule = "idle", .seconds = 8, .default_seconds = 10},
                       {.schedule = "busy", .seconds = 10, .default_seconds = 20}}),
              ElementsAre("busy", "idle"));
}

TEST(RankRecords, TheBestDependsOnTheCalls) {
  const std::vector<Record> records{{.schedule = "plain", .seconds = 2},
                                    {.schedule = "packed", .seconds = 1, .pack_seconds = 100}};
  EXPECT_THAT(ranking(records, 99), ElementsAre("plain", "packed"));
  EXPECT_THAT(ranking(records, 101), ElementsAre("packed", "plain"));
}

TEST(RankRecords, LeavesOutWhatCannotBeTrusted) {
  EXPECT_THAT(ranking({{.schedule = "once wrong", .seconds = 1},
                       {.schedule = "once wrong", .status = Status::Wrong},
                       {.schedule = "crashed", .status = Status::Crashed},
                       {.schedule = "cut short", .status = Status::Slow, .seconds = 1},
                       {.schedule = "other compiler", .seconds = 1, .compiler_version = 7},
                       {.schedule = "good", .seconds = 5}}),
              ElementsAre("good"));
}

}  // namespace
}  // namespace sptune
