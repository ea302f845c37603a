// Weighted SpMM and SpMV beside MKL and a hand-written loop. bench/run.py supplies the options.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <random>

#include "core/error.h"
#include "core/io/graph_source.h"
#include "core/workload/arguments.h"
#include "ops/catalogue.h"
#include "report.h"
#include "runtime/lookup.h"
#include "runtime/tuning.h"
#include "schedule/templates/template.h"

namespace sptune {
namespace {

struct Options {
  std::vector<std::string> graphs;
  std::vector<int64_t> widths;
  std::vector<std::string> operators;
  std::string db;
  std::string tune;
  std::optional<double> seconds;
  int threads = 0;
  int rounds = 0;
};

Product make_product(const SparseTensor& graph, DType dtype, int64_t width, int threads) {
  if (graph.rank() != 2 || graph.entries() == 0 || graph.entries() > INT32_MAX) {
    throw Error("the benchmark takes matrices of 1 to {} entries", INT32_MAX);
  }
  const Array<int64_t>& offsets = graph.levels[1].offsets;
  return {.matrix = {.levels = graph.levels, .values = random_tensor(dtype, {graph.entries()}, 1)},
          .offsets = {offsets.begin(), offsets.end()},
          .x = random_tensor(dtype, {graph.columns(), width}, 2),
          .y = allocate_tensor(dtype, {graph.rows(), width}),
          .threads = threads};
}

/// Checks every element of Y in linear time, by comparing Y r with A (X r) for a random vector r.
template <typename T>
void check_rivals(const Product& product, std::span<const Rival> rivals) {
  std::mt19937 random(3);
  std::vector<double> probe(product.width());
  for (double& element : probe) element = std::uniform_real_distribution(0.5, 1.5)(random);
  const auto project = [&](const Tensor& matrix) {
    std::vector<double> projected(matrix.shape[0]);
    const T* row = static_cast<const T*>(matrix.data);
    for (double& sum : projected) {
      for (const double weight : probe) sum += weight * *row++;
    }
    return projected;
  };
  const std::vector<double> x = project(product.x);
  const Level& level = product.matrix.levels[1];
  const std::span<const T> values = product.matrix.values.value().elements<const T>();
  for (const Rival& rival : rivals) {
    std::ranges::fill(product.y.elements<T>(), NAN);
    rival.run();
    const std::vector<double> y = project(product.y);
    for (int64_t row = 0; row < product.matrix.rows(); ++row) {
      double expected = 0;
      for (int64_t k = level.offsets[row]; k < level.offsets[row + 1]; ++k) {
        expected += values[k] * x[level.coordinates[k]];
      }
      // No term is larger than 1.
      const auto terms =
          static_cast<double>((level.offsets[row + 1] - level.offsets[row]) * product.width());
      if (std::abs(y[row] - expected) <= 4 * terms * std::numeric_limits<T>::epsilon()) continue;
      throw Error("{} is wrong in row {}: a checksum of {}, not {}", rival.name, row, y[row],
                  expected);
    }
  }
}

FoundPlan best_plan(const Workload& workload, const Target& target, const std::string& graph,
                    const Options& options) {
  const LookupOptions lookup = {.log_path = options.db};
  if (options.tune != "more") {
    FoundPlan found = look_up(workload, target, lookup);
    if (found.source == ScheduleSource::Tuned || options.tune == "never") return found;
  }
  tune(workload, {.db = options.db,
                  .graph_name = graph,
                  .threads = target.threads,
                  .seconds = options.seconds});
  return look_up(workload, target, lookup);
}

Measurement measure(const std::string& source, const SparseTensor& graph, DType dtype,
                    int64_t width, const Options& options) {
  const Target target = host_target(options.threads);
  Product product = make_product(graph, dtype, width, target.threads);
  const Workload workload = make_workload({.program = load_operator("spmm"),
                                           .graph = product.matrix,
                                           .dims = {{"F", width}},
                                           .dtype = dtype,
                                           .values = ValuesKind::Fixed});
  const FoundPlan best = best_plan(workload, target, source, options);
  const Plan plain(workload, default_schedule(workload, target), target);
  const Tensors inputs = {{"X", product.x}};
  const Tensors outputs = {{"Y", product.y}};

  std::vector<Rival> rivals = loop_rivals(product);
  rivals.push_back({"sptune", [&] { best.plan(inputs, outputs); }});
  rivals.push_back({"default", [&] { plain(inputs, outputs); }});
#ifdef SPTUNE_HAS_MKL
  rivals.push_back(mkl_rival(product));
#endif
  (dtype == DType::F64 ? check_rivals<double> : check_rivals<float>)(product, rivals);

  Measurement measurement = {
      .graph = source.starts_with("gen:") ? source : std::filesystem::path(source).stem().string(),
      .stats = graph_stats(graph),
      .dtype = dtype,
      .width = width,
      .seconds = time_rivals(rivals, options.rounds),
      .source = std::string(to_string(best.source)),
      .pack_seconds = best.plan.pack_seconds(),
      .packed_bytes = best.plan.packed_bytes()};
  fmt::print(stderr, "{} {} F={}:", measurement.graph, to_string(dtype), width);
  for (const auto& [name, seconds] : measurement.seconds)
    fmt::print(stderr, " {} {:.1f} µs", name, 1e6 * seconds);
  fmt::print(stderr, "\n");
  return measurement;
}

void run(const Options& options) {
  const auto wants = [&](std::string_view name) {
    return std::ranges::count(options.operators, name) > 0;
  };
  std::vector<Measurement> spmm, spmv;
  for (const std::string& source : options.graphs) {
    const SparseTensor graph = load_graph(source).tensor;
    for (const int64_t width : options.widths) {
      if (wants("spmm")) spmm.push_back(measure(source, graph, DType::F32, width, options));
    }
    if (wants("spmv")) spmv.push_back(measure(source, graph, DType::F64, 1, options));
  }
  const Target target = host_target(options.threads);
  const Limits limits = measure_limits(target);
  print_limits(target, limits);
  print_measurements("Weighted SpMM in f32", spmm, limits);
  print_measurements("SpMV in f64", spmv, limits);
}

}  // namespace
}  // namespace sptune

int main(int argc, char** argv) try {
  sptune::Options options;
  CLI::App app("Run this through `./dev bench kernels`.");
  app.option_defaults()->required();
  app.add_option("--graphs", options.graphs);
  app.add_option("--widths", options.widths)->check(CLI::PositiveNumber);
  app.add_option("--ops", options.operators)->check(CLI::IsMember({"spmm", "spmv"}));
  app.add_option("--db", options.db);
  app.add_option("--tune", options.tune)->check(CLI::IsMember({"missing", "more", "never"}));
  app.add_option("--seconds", options.seconds)->required(false);
  app.add_option("--threads", options.threads);
  app.add_option("--rounds", options.rounds)->check(CLI::Range(2, 1000));
  CLI11_PARSE(app, argc, argv);
  sptune::run(options);
} catch (const std::exception& error) {
  fmt::print(stderr, "sptune-bench: {}\n", error.what());
  return 1;
}
