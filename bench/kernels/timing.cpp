#include "timing.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

namespace sptune {
namespace {

constexpr double kRepetitionSeconds = 0.005;

class MedianCollector : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.aggregate_name != "median") continue;
      const double seconds = run.GetAdjustedRealTime();
      double& least = timings.try_emplace(run.run_name.function_name, seconds).first->second;
      least = std::min(least, seconds);
    }
  }

  Timings timings;
};

void interleave_repetitions() {
  static std::string program = "sptune-bench";
  static std::string flag = "--benchmark_enable_random_interleaving=true";
  static std::array arguments = {program.data(), flag.data()};
  int count = arguments.size();
  benchmark::Initialize(&count, arguments.data());
}

int64_t calls_a_repetition(const Rival& rival) {
  rival.run();
  const auto start = std::chrono::steady_clock::now();
  rival.run();
  const std::chrono::duration<double> call = std::chrono::steady_clock::now() - start;
  return static_cast<int64_t>(std::ceil(kRepetitionSeconds / call.count()));
}

}  // namespace

Timings time_rivals(std::span<const Rival> rivals, int repetitions) {
  [[maybe_unused]] static const bool initialised = (interleave_repetitions(), true);
  for (const Rival& rival : rivals) {
    const auto repeat = [&rival](benchmark::State& state) {
      rival.run();
      while (state.KeepRunning()) rival.run();
    };
    benchmark::RegisterBenchmark(rival.name.c_str(), repeat)
        ->Iterations(calls_a_repetition(rival))
        ->Repetitions(repetitions)
        ->UseRealTime()
        ->Unit(benchmark::kSecond);
  }
  MedianCollector collector;
  benchmark::RunSpecifiedBenchmarks(&collector);
  benchmark::ClearRegisteredBenchmarks();
  return collector.timings;
}

}  // namespace sptune
