// Tunes weighted SpMM and SDDMM on a GPU, and times them beside the fastest algorithm of cuSPARSE.
// Rows are printed as they are measured, so that a run which is cut off keeps them.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <random>

#include "core/error.h"
#include "core/io/graph_source.h"
#include "core/workload/arguments.h"
#include "cusparse_peer.h"
#include "measure/gpu_clock.h"
#include "measure/operands.h"
#include "measure/output_check.h"
#include "ops/catalogue.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/memory.h"
#include "runtime/lookup.h"
#include "runtime/process.h"
#include "runtime/tuning.h"
#include "schedule/templates/template.h"

namespace sptune {
namespace {

struct Options {
  std::vector<std::string> graphs;
  std::vector<int64_t> widths = {32, 128};
  std::vector<std::string> operators = {"spmm", "sddmm"};
  std::string db = "bench.db";
  double seconds = 300;
  int rounds = 15;
};

/// Those whose results are right. A wrong result of ours fails the row.
std::vector<GpuRival> checked(const Workload& workload, const Operands& operands,
                              std::vector<GpuRival> rivals) {
  const Tensors expected = allocate_outputs(workload);
  Plan(workload, default_schedule(workload, host_target()), host_target())(operands.inputs(),
                                                                           expected);
  const OutputCheck check(workload, expected);
  std::erase_if(rivals, [&](const GpuRival& rival) {
    // Large and finite, since a peer may multiply what it overwrites by 0.
    for (const auto& [name, output] : operands.gpu_outputs()) cuda::fill(output, 0x7e);
    rival.queue();
    const auto difference = check.against(operands.outputs());
    if (!difference) return false;
    if (rival.name == "sptune" || rival.name == "default")
      throw Error("{}: {}", rival.name, *difference);
    fmt::print(stderr, "{} is left out: {}\n", rival.name, *difference);
    return true;
  });
  return rivals;
}

/// Medians, of turns in random order. Each turn first warms the caches.
std::map<std::string, double> time_rivals(std::vector<GpuRival> rivals, int rounds) {
  std::map<std::string, std::vector<double>> times;
  std::mt19937 random(1);
  for (int round = 0; round < rounds; ++round) {
    std::ranges::shuffle(rivals, random);
    for (const GpuRival& rival : rivals) {
      rival.queue();
      times[rival.name].push_back(time_on_gpu(0, rival.queue));
    }
  }
  std::map<std::string, double> medians;
  for (auto& [name, turns] : times) {
    std::ranges::sort(turns);
    medians[name] = turns[turns.size() / 2];
  }
  return medians;
}

/// Prints one row. Gives cuSPARSE's time over ours, if it ran.
std::optional<double> contest(const std::string& op, const std::string& source,
                              const SparseTensor& graph, int64_t width, double seconds,
                              const Options& options) {
  const Target target = cuda::gpu_target(0);
  const SparseTensor matrix{.levels = graph.levels,
                            .values = random_tensor(DType::F32, {graph.entries()}, 1)};
  const Workload workload =
      make_workload({.program = load_operator(op),
                     .graph = matrix,
                     .dims = {{"F", width}},
                     .values = op == "spmm" ? ValuesKind::Fixed : ValuesKind::None});
  const TuneResult tuned = tune(
      workload, {.db = options.db, .graph_name = source, .target = "cuda", .seconds = seconds});
  const Plan best = look_up(workload, target, {.log_path = options.db}).plan;
  const Plan plain(workload, default_schedule(workload, target), target);

  const cuda::UsingDevice device(0);
  const Operands operands(workload, target);
  const Tensors& in = operands.gpu_inputs();
  const Tensors& out = operands.gpu_outputs();
  std::vector<GpuRival> rivals = op == "spmm"
                                     ? cusparse_spmm(matrix, in.at("X"), out.at("Y"))
                                     : cusparse_sddmm(matrix, in.at("U"), in.at("V"), out.at("E"));
  rivals.push_back({"sptune", [&] { best(in, out); }});
  rivals.push_back({"default", [&] { plain(in, out); }});
  std::map<std::string, double> times =
      time_rivals(checked(workload, operands, rivals), options.rounds);

  const double ours = times.extract("sptune").mapped();
  const double untuned = times.extract("default").mapped();
  const auto peer =
      std::ranges::min_element(times, {}, [](const auto& time) { return time.second; });
  fmt::print("| {} | {} | {} | {} | {} ({} failed) | {:.0f} | {:.1f} | {:.1f} | {} |\n", op,
             source.starts_with("gen:") ? source : std::filesystem::path(source).stem().string(),
             graph.entries(), width, tuned.trials, tuned.failures, 1e3 * tuned.pack_seconds,
             1e6 * untuned, 1e6 * ours,
             times.empty() ? "missing | "
                           : fmt::format("{:.1f} ({}, best of {}) | {:.2f}", 1e6 * peer->second,
                                         peer->first, times.size(), peer->second / ours));
  std::fflush(stdout);
  return times.empty() ? std::nullopt : std::optional(peer->second / ours);
}

/// False if any row failed, or had no peer.
bool run(const Options& options) {
  const double end = clock_seconds() + options.seconds;
  fmt::print(
      "{}\n\n| Operator | Graph | Entries | F | Trials | Packing, ms | Default, µs | Tuned, µs | "
      "cuSPARSE, µs | Speed-up |\n|---|---|---|---|---|---|---|---|---|---|\n",
      cuda::gpu_target(0).chip);
  size_t rows_left = options.graphs.size() * options.operators.size() * options.widths.size();
  std::map<std::string, std::vector<double>> logs;
  bool all_ran = true;
  for (const std::string& source : options.graphs) {
    const SparseTensor graph = load_graph(source).tensor;
    if (graph.rank() != 2 || graph.entries() == 0 || graph.entries() > INT32_MAX) {
      throw Error("the benchmark takes matrices of 1 to {} entries", INT32_MAX);
    }
    for (const std::string& op : options.operators) {
      for (const int64_t width : options.widths) {
        // The rest of a row's share is for building and timing the rivals.
        const double seconds =
            std::max(0.8 * (end - clock_seconds()) / static_cast<double>(rows_left--), 1.0);
        try {
          const auto ratio = contest(op, source, graph, width, seconds, options);
          if (ratio) logs[op].push_back(std::log(*ratio));
          all_ran = all_ran && ratio;
        } catch (const Error& failure) {
          fmt::print(stderr, "{} on {} at F={}: {}\n", op, source, width, failure.what());
          all_ran = false;
        }
      }
    }
  }
  for (const auto& [op, values] : logs) {
    fmt::print(
        "| **{}** | **Geometric mean of {}** | | | | | | | | **{:.2f}** |\n", op, values.size(),
        std::exp(std::reduce(values.begin(), values.end()) / static_cast<double>(values.size())));
  }
  return all_ran;
}

}  // namespace
}  // namespace sptune

int main(int argc, char** argv) try {
  sptune::Options options;
  CLI::App app("Tunes SpMM and SDDMM on the first GPU, and times them beside cuSPARSE.");
  app.option_defaults()->always_capture_default();
  app.add_option("--graphs", options.graphs, "Files, or gen:...")->required();
  app.add_option("--widths", options.widths)->delimiter(',')->check(CLI::PositiveNumber);
  app.add_option("--ops", options.operators)
      ->delimiter(',')
      ->check(CLI::IsMember({"spmm", "sddmm"}));
  app.add_option("--db", options.db);
  app.add_option("--seconds", options.seconds, "For the whole table")->check(CLI::PositiveNumber);
  app.add_option("--rounds", options.rounds)->check(CLI::Range(1, 1000));
  CLI11_PARSE(app, argc, argv);
  return sptune::run(options) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "sptune-bench-cuda: {}\n", error.what());
  return 1;
}
