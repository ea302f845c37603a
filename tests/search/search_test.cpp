// Searches over a table of times, through the replay runner: no kernel runs, and no clock is read.
#include "search/search.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "core/error.h"
#include "measure/replay.h"

namespace sptune {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

enum : uint8_t { kOrder, kGroup, kTile, kUnroll, kPrefetch, kDistance, kBind, kStream };

/// `distance` is inert without `prefetch`.
SearchSpace make_space() {
  const Space knobs{{"order", {0, 1}, false, /*repacks=*/true},
                    {"group", {1, 2, 4}, true, /*repacks=*/true},
                    {"tile", {8, 16, 32, 64, 128}, true},
                    {"unroll", {1, 2, 4, 8}, true},
                    {"prefetch", {0, 1}},
                    {"distance", {4, 8, 16, 32}, true},
                    {"bind", {0, 1, 2, 3}},
                    {"stream", {0, 1}}};
  const auto features = [](const Config& config) {
    Features flags;
    for (const int value : config) {
      for (int other = 0; other < 5; ++other) flags.push_back(value == other ? 1 : 0);
    }
    return flags;
  };
  return {.knobs = knobs,
          .starts = {{0, 0, 4, 0, 0, 0, 0, 0}},
          .schedule =
              [knobs](Config config) {
                if (config[kPrefetch] == 0) config[kDistance] = 0;
                return knobs_text(knobs, config);
              },
          .outline = features,
          .features = features};
}

const SearchSpace kSpace = make_space();
const std::string kDefault = kSpace.schedule(kSpace.starts.front());

/// Row groups pay only with a tile narrow enough to leave them registers.
Record model_record(const Config& c) {
  const int pressure = c[kGroup] + c[kTile] - 4;
  const double cost = -0.2 * c[kOrder] - 0.2 * c[kGroup] +
                      (pressure > 0 ? 0.4 * pressure : -0.12 * pressure) + 0.06 * (4 - c[kTile]) +
                      0.06 * (std::abs(c[kUnroll] - 2) - 2) +
                      c[kPrefetch] * (0.08 * std::abs(c[kDistance] - 2) - 0.1) +
                      std::array{0.0, 0.3, -0.08, 0.15}[c[kBind]] + 0.12 * c[kStream];
  return {.schedule = kSpace.schedule(c),
          .seconds = 1e-3 * std::exp(cost),
          .pack_seconds = 0.01 * (c[kOrder] + c[kGroup])};
}

std::vector<Record> make_table() {
  std::vector<Config> configs{{}};
  for (const Knob& knob : kSpace.knobs) {
    for (const Config& prefix : std::exchange(configs, {})) {
      for (int value = 0; value < std::ssize(knob.values); ++value) {
        configs.emplace_back(prefix).push_back(value);
      }
    }
  }
  std::vector<Record> table{model_record(kSpace.starts.front())};
  for (const Config& config : configs) table.push_back(model_record(config));
  return table;
}

const std::vector<Record> kTable = make_table();
const double kBestUs = 1e6 * *std::ranges::min(kTable, {}, &Record::seconds).seconds;

/// Runs searches against one log.
struct Tuning {
  TuneResult run(Runner&& runner, const TuneOptions& options, const SearchSpace& space = kSpace) {
    const auto strategy = make_strategy(options.strategy, space, options.seed + log.size(), priors);
    return search(space, *strategy, runner, options, std::vector(log),
                  [&](const Record& record, const TuneResult&) { log.push_back(record); });
  }

  std::multiset<std::string> tried() const {
    std::multiset<std::string> schedules;
    for (const Record& record : log) {
      if (!record.confirmed()) schedules.insert(record.schedule);
    }
    return schedules;
  }

  Priors priors;
  std::vector<Record> log;
};

/// Changes what the replay says of trial number `trial`.
class Tampered : public Replay {
 public:
  using Change = std::function<void(int trial, std::optional<Measurement>&)>;
  explicit Tampered(Change change, const std::vector<Record>& table = kTable)
      : Replay(table), change_(std::move(change)) {}

  std::optional<Measurement> measure(const std::string& schedule, double best_ratio) override {
    std::optional<Measurement> measurement = Replay::measure(schedule, best_ratio);
    change_(++trial_, measurement);
    return measurement;
  }

 private:
  Change change_;
  int trial_ = 0;
};

/// The geometric mean over seeds of the winner's time over the best possible.
double shortfall(const std::string& strategy, int trials, const Priors& priors = {}) {
  constexpr int kSeeds = 5;
  double sum = 0;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const TuneResult result =
        Tuning{priors}.run(Replay(kTable, {.noise = 0.04, .seed = seed}),
                           {.trials = trials, .strategy = strategy, .seed = seed});
    sum += std::log(result.time_us / kBestUs);
  }
  return std::exp(sum / kSeeds);
}

TEST(Search, TheWalkerBeatsRandomSearchAndComesCloseToTheBest) {
  const double walker = shortfall("walker", 60);
  EXPECT_LT(walker, 1.05);
  EXPECT_LT(walker * 1.1, shortfall("random", 60));
}

/// From a few hundred trials of another workload, whose costs are `slope` times the table's.
Priors trained_priors(double slope) {
  Random random(1);
  Examples examples;
  for (int i = 0; i < 600; ++i) {
    const Config config = random_config(kSpace.knobs, random);
    examples.push_back({kSpace.features(config), slope * std::log(*model_record(config).seconds)});
  }
  const std::vector<Examples> workloads{examples};
  const Ensemble network =
      trained(untrained_ensemble(std::ssize(examples[0].features), workloads, 1), workloads,
              {.steps = 400, .rate = 0.01});
  return {Model{network, network}, /*knows_chip=*/true};
}

TEST(Search, ATrainedModelNeedsAFewTrialsWhereAnUntrainedOneNeedsDozens) {
  EXPECT_LT(shortfall("walker", 6, trained_priors(0.7)), 1.05);
  EXPECT_GT(shortfall("walker", 6), 1.2);
}

TEST(Search, TheTrialsOverruleAModelThatHasEverythingBackwards) {
  EXPECT_LT(shortfall("walker", 60, trained_priors(-1)), 1.05);
}

TEST(Search, ASurveyDrawsTheSameConfigsWhateverTheTimesAndThenFollowsThem) {
  std::vector<Record> inverse = kTable;
  for (Record& record : inverse) record.seconds = 1e-6 / *record.seconds;
  const auto tried = [](const std::vector<Record>& table, int trials) {
    Tuning tuning;
    tuning.run(Replay(table), {.trials = trials, .strategy = "survey"});
    return tuning.tried();
  };
  EXPECT_EQ(tried(kTable, 20), tried(inverse, 20));
  EXPECT_NE(tried(kTable, 40), tried(inverse, 40));
}

TEST(Search, AnnealingBeatsRandomSearch) {
  EXPECT_LT(shortfall("anneal", 100), shortfall("random", 100));
}

TEST(Search, ExhaustiveSearchMeasuresEachScheduleOnceAndFindsTheBest) {
  Tuning tuning;
  const TuneResult result = tuning.run(Replay(kTable), {.trials = 99999, .strategy = "exhaustive"});
  EXPECT_EQ(result.trials, 2 * 3 * 5 * 4 * (1 + 4) * 4 * 2);
  EXPECT_DOUBLE_EQ(result.time_us, kBestUs);
}

TEST(Search, EveryStrategyEndsWhenASmallSpaceIsUsedUp) {
  for (const int knobs : {0, 2}) {
    const SearchSpace small{.knobs = {kSpace.knobs.begin(), kSpace.knobs.begin() + knobs},
                            .starts = {Config(knobs, 0)},
                            .schedule = [](const Config& config) {
                              Config whole = kSpace.starts.front();
                              std::ranges::copy(config, whole.begin());
                              return kSpace.schedule(whole);
                            }};
    for (const char* strategy : kStrategies) {
      EXPECT_EQ(Tuning().run(Replay(kTable), {.trials = 50, .strategy = strategy}, small).trials,
                knobs == 0 ? 1 : 6);
    }
  }
}

TEST(Search, StartsFromTheTemplatesGuesses) {
  SearchSpace space = kSpace;
  space.starts.push_back({1, 1, 3, 1, 0, 0, 0, 0});
  space.starts.push_back({1, 1, 3, 1, 0, 2, 0, 0});  // The same schedule.
  Tuning tuning;
  tuning.run(Replay(kTable), {.trials = 3}, space);
  EXPECT_EQ(tuning.log[0].schedule, kDefault);
  EXPECT_EQ(tuning.log[1].schedule, space.schedule(space.starts[1]));
  EXPECT_NE(tuning.log[2].schedule, tuning.log[1].schedule);
  EXPECT_TRUE(tuning.log[2].predicted_seconds);
}

TEST(Search, AModelPicksFirstButSureStartsFollowAtOnceAndGuessesLater) {
  SearchSpace space = kSpace;
  space.starts.push_back({0, 0, 0, 3, 0, 0, 1, 1});
  space.starts.push_back({0, 0, 1, 3, 0, 0, 1, 1});
  space.sure_starts = 2;
  Tuning tuning{trained_priors(1)};
  tuning.run(Replay(kTable), {.trials = 12}, space);
  EXPECT_TRUE(tuning.log[1].predicted_seconds);
  EXPECT_EQ(tuning.log[0].features, kSpace.features(kSpace.starts[0]));
  EXPECT_EQ(tuning.log[2].schedule, space.schedule(space.starts[1]));
  EXPECT_TRUE(tuning.log[3].predicted_seconds);
  EXPECT_TRUE(tuning.tried().contains(space.schedule(space.starts[2])));
}

TEST(Knobs, CarryOverToAnotherOperatorByRoleAndNearestSize) {
  const Space space{
      {"G.groups", {1, 2, 4}, true}, {"Z.tile", {2, 8}, true}, {"Z.order", {0, 1, 2}}};
  EXPECT_EQ(parse_knobs(space, "A.groups=4 Y.tile=6 Y.order=7 = x= ==1", {0, 0, 1}),
            Config({2, 1, 1}));
  EXPECT_EQ(parse_knobs(space, "Z.tile=2 Y.tile=8", {0, 1, 0}), Config({0, 0, 0}));
}

TEST(Search, IsRepeatableForASeed) {
  const auto tried = [](uint64_t seed) {
    Tuning tuning;
    tuning.run(Replay(kTable), {.trials = 15, .seed = seed});
    return tuning.tried();
  };
  EXPECT_EQ(tried(1), tried(1));
  EXPECT_NE(tried(1), tried(2));
}

TEST(Search, TheTimeLimitCoversTheFinal) {
  const TuneResult result = Tuning().run(Replay(kTable), {.seconds = 3});
  EXPECT_LE(result.seconds, 3);
  EXPECT_GT(result.seconds, 2.7);
}

TEST(Search, TheTimeLimitLeavesRoomToPackTheWinner) {
  std::vector<Record> table = kTable;
  for (Record& record : table) record.pack_seconds = record.schedule == kDefault ? 0 : 1;
  for (const double limit : {20.0, 20.3, 20.6}) {
    const TuneResult result = Tuning().run(Replay(table), {.seconds = limit});
    EXPECT_EQ(result.pack_seconds, 1);
    EXPECT_LE(result.seconds + result.pack_seconds, limit);
  }
}

TEST(Search, TriesThePackingDefaultHoweverShortTheRun) {
  SearchSpace space = kSpace;
  space.packing_default = Config{1, 1, 3, 2, 0, 0, 0, 0};
  const auto tries = [&](const TuneOptions& options) {
    Tuning tuning;
    const TuneResult result = tuning.run(Replay(kTable), options, space);
    EXPECT_LE(result.trials, options.trials.value_or(2));
    return tuning.tried().contains(space.schedule(*space.packing_default));
  };
  EXPECT_TRUE(tries({.seconds = 1e-3}));
  EXPECT_TRUE(tries({.trials = 2}));
  EXPECT_FALSE(tries({.trials = 1}));
  EXPECT_FALSE(tries({.seconds = 1e-3, .calls = 3}));
}

TEST(Search, ConvergesWithoutLimitsAndInFewerTrialsIfTheyAreCostly) {
  const TuneResult cheap = Tuning().run(Replay(kTable), {});
  EXPECT_LT(cheap.time_us, 1.01 * kBestUs);
  const TuneResult costly = Tuning().run(Replay(kTable, {.compile_seconds = 10}), {});
  EXPECT_LT(costly.trials, cheap.trials / 2);
  EXPECT_LT(costly.seconds, 400);
}

TEST(Search, FewCallsDoNotPayForPacking) {
  EXPECT_EQ(Tuning().run(Replay(kTable), {.trials = 40, .calls = 3}).pack_seconds, 0);
  EXPECT_GT(Tuning().run(Replay(kTable), {.trials = 40}).pack_seconds, 0);
}

TEST(Search, ASlowCandidateWithOneLuckyTimingDoesNotWin) {
  std::vector<Record> table = kTable;  // Here nothing beats the default.
  for (Record& record : table) record.seconds = record.schedule == kDefault ? 1e-3 : 2e-3;
  const auto luck = [](int trial, auto& measurement) {
    if (trial == 5) measurement->seconds = 1e-4;
  };
  Tuning tuning;
  const TuneResult result = tuning.run(Tampered(luck, table), {.trials = 10});
  EXPECT_EQ(result.schedule, kDefault);
  EXPECT_EQ(result.time_us, result.default_time_us);

  ASSERT_TRUE(tuning.log.back().confirmed());
  EXPECT_EQ(tuning.log.back().schedule, tuning.log[4].schedule);
  EXPECT_EQ(tuning.log.back().seconds, 2e-3);
  const int version = tuning.log.front().compiler_version;
  EXPECT_EQ(rank_records(tuning.log, kDefaultCalls, version).front().schedule, kDefault);
}

TEST(Search, TheFinalIncludesAScheduleWithoutAStepThatOnlySeemedToGain) {
  const SearchSpace space{
      .knobs = {{"stream", {0, 1}}, {"tile", {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, true}},
      .starts = {{0, 0}},
      .schedule = [](const Config& c) {
        return "split f " + std::to_string(c[1] + 1) + " -> a b" + (c[0] == 1 ? "; stream" : "");
      }};
  std::vector<Record> table;
  for (int stream = 0; stream < 2; ++stream) {
    for (int tile = 0; tile < 10; ++tile) {
      table.push_back({.schedule = space.schedule({stream, tile}),
                       .seconds = 1e-3 * (stream == 1 ? 2 : 1 - 0.01 * tile)});
    }
  }
  const auto idle_memory = [](int, auto& measurement) {
    if (measurement->seconds > 1.5e-3) measurement->seconds = 0.8e-3;
  };
  const TuneResult result =
      Tuning().run(Tampered(idle_memory, table), {.trials = 20, .strategy = "exhaustive"}, space);
  EXPECT_EQ(result.schedule, space.schedule({0, 9}));
}

TEST(Search, DriftDoesNotChangeWhatIsLogged) {
  const auto slowing = [](int trial, auto& measurement) {
    measurement->seconds *= 1 << (trial - 1);
    measurement->default_seconds *= 1 << (trial - 1);
  };
  Tuning drifting;
  Tuning steady;
  drifting.run(Tampered(slowing), {.trials = 10});
  steady.run(Replay(kTable), {.trials = 10});
  for (int i = 0; i < 10; ++i) EXPECT_EQ(drifting.log[i].seconds, steady.log[i].seconds);
}

TEST(Search, AFailureCostsOneTrialAndHasNoTime) {
  const std::array failures{Status::Crashed, Status::TimedOut, Status::Wrong};
  const auto failing = [&](int trial, auto& measurement) {
    if (trial >= 2 && trial <= 4) measurement = {.status = failures[trial - 2], .message = "why"};
  };
  Tuning tuning;
  const TuneResult result = tuning.run(Tampered(failing), {.trials = 20});
  EXPECT_EQ(result.trials, 20);
  EXPECT_EQ(result.failures, 3);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(tuning.log[i + 1].status, failures[i]);
    EXPECT_EQ(tuning.log[i + 1].message, "why");
    EXPECT_FALSE(tuning.log[i + 1].seconds);
  }
}

TEST(Search, AFailedDefaultIsAnErrorAndIsTriedAgainNextTime) {
  const auto failing = [](int, auto& measurement) {
    measurement = {.status = Status::Crashed, .message = "out of memory"};
  };
  Tuning tuning;
  EXPECT_THAT([&] { tuning.run(Tampered(failing), {}); },
              ThrowsMessage<Error>(HasSubstr("the default schedule failed: out of memory")));
  EXPECT_DOUBLE_EQ(tuning.run(Replay(kTable), {.trials = 2}).default_time_us, 1000);
}

TEST(Search, AnInterruptionGivesTheBestSoFar) {
  const auto interrupting = [](int trial, auto& measurement) {
    if (trial == 21) measurement.reset();
  };
  Tuning tuning;
  const TuneResult result = tuning.run(Tampered(interrupting), {});
  EXPECT_TRUE(result.interrupted);
  EXPECT_EQ(tuning.log.size(), 20);
  EXPECT_EQ(result.schedule, std::ranges::min(tuning.log, {}, &Record::seconds).schedule);
}

TEST(Search, ContinuesFromTheLog) {
  Tuning tuning;
  const TuneResult first = tuning.run(Replay(kTable), {.trials = 15});
  TuneResult last = first;
  for (int run = 1; run <= 3; ++run) {
    const TuneResult next = tuning.run(Replay(kTable), {.trials = 15});
    EXPECT_EQ(next.earlier_trials, 15 * run);
    EXPECT_LE(next.time_us, last.time_us);
    last = next;
  }
  const std::multiset<std::string> tried = tuning.tried();
  EXPECT_EQ(std::set(tried.begin(), tried.end()).size(), 60);
  EXPECT_LT(last.time_us, 1.05 * kBestUs);
}

TEST(Search, AnEarlierWinnerOutlivesItsKnobsButNotItsCompiler) {
  Tuning tuning;
  const TuneResult first = tuning.run(Replay(kTable), {.trials = 30});
  for (Record& record : tuning.log) record.knobs = "gone=1 tile=7";
  EXPECT_LE(tuning.run(Replay(kTable), {.trials = 1}).time_us, first.time_us);

  for (Record& record : tuning.log) --record.compiler_version;
  const TuneResult fresh = tuning.run(Replay(kTable), {.trials = 1});
  EXPECT_EQ(fresh.earlier_trials, 0);
  EXPECT_EQ(fresh.schedule, kDefault);
}

}  // namespace
}  // namespace sptune
