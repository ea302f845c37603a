#include <fmt/core.h>

#include <csignal>
#include <utility>

#include "core/error.h"
#include "runtime/best.h"
#include "runtime/tuning.h"
#include "tools/sptune/dry_run.h"
#include "tools/sptune/output.h"
#include "tools/sptune/verbs.h"

namespace sptune {
namespace {

volatile std::sig_atomic_t interrupted = 0;

/// While it lives, Ctrl-C only sets `interrupted`; a second one ends the process.
class CatchInterrupt {
 public:
  CatchInterrupt() {
    struct sigaction action{};
    action.sa_handler = [](int) { interrupted = 1; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(SIGINT, &action, &previous_);
  }
  CatchInterrupt(const CatchInterrupt&) = delete;
  ~CatchInterrupt() { sigaction(SIGINT, &previous_, nullptr); }

 private:
  struct sigaction previous_{};
};

std::optional<int64_t> break_even_calls(const TuneResult& result) {
  return sptune::break_even_calls(result.default_time_us * 1e-6, result.time_us * 1e-6,
                                  result.pack_seconds);
}

std::string packing_text(const TuneResult& result) {
  if (result.pack_seconds == 0) return "none";
  std::string text = fmt::format("{} and {:.1f} MB", duration_text(result.pack_seconds),
                                 static_cast<double>(result.packed_bytes) / 1e6);
  if (const auto calls = break_even_calls(result)) {
    text += fmt::format("; breaks even after {} calls", *calls);
  }
  return text;
}

void print_summary(const std::string& title, const TuneResult& result) {
  fmt::print("{}\n  trials    {} in {}", title, result.trials, duration_text(result.seconds));
  if (result.failures > 0) fmt::print(", {} failed", result.failures);
  if (result.earlier_trials > 0) fmt::print(", after {} in the log", result.earlier_trials);
  if (result.interrupted) fmt::print("; interrupted, so the best was not timed again");
  const double speed_up = result.default_time_us / result.time_us;
  fmt::print("\n  default   {}\n  best      {}\n  speed-up  {:.2f}x{}\n",
             duration_text(result.default_time_us * 1e-6), duration_text(result.time_us * 1e-6),
             speed_up,
             result.spread > 0 ? fmt::format(" +- {:.2f}", speed_up * *result.spread) : "");
  fmt::print("  packing   {}\n", packing_text(result));
  fmt::print("  schedule\n{}", indented(indented(result.schedule)));
  std::fflush(stdout);
}

JsonObject to_json(const Workload& workload, const Dims& dims, const TuneResult& result) {
  const std::optional<int64_t> calls = break_even_calls(result);
  return {{"op", workload.program.name},
          {"dims", dims},
          {"schedule", result.schedule},
          {"time_us", result.time_us},
          {"default_time_us", result.default_time_us},
          {"spread", result.spread ? JsonValue(*result.spread) : JsonValue(nullptr)},
          {"trials", int64_t{result.trials}},
          {"failures", int64_t{result.failures}},
          {"earlier_trials", int64_t{result.earlier_trials}},
          {"pack_seconds", result.pack_seconds},
          {"packed_bytes", result.packed_bytes},
          {"break_even_calls", calls ? JsonValue(*calls) : JsonValue(nullptr)},
          {"seconds", result.seconds},
          {"interrupted", result.interrupted}};
}

/// With `--layer` there is no operator, so the first word is the graph.
Options with_graph_in_place(Options options) {
  if (options.layer.empty()) {
    if (options.op.empty()) throw Error("OP is required, or else --layer; see --help");
  } else {
    if (!options.graph.empty()) throw Error("--layer takes a graph, but no operator");
    options.graph = std::exchange(options.op, "");
  }
  return options;
}

}  // namespace

int tune_verb(const Options& typed) {
  const Options options = with_graph_in_place(typed);
  const TuneOptions tuning{.db = options.db,
                           .graph_name = options.name.empty() ? options.graph : options.name,
                           .target = options.target,
                           .threads = options.threads,
                           .trials = options.trials,
                           .seconds = options.seconds,
                           .strategy = options.strategy,
                           .seed = options.seed,
                           .calls = options.calls,
                           .progress = true,
                           .interrupted = [] { return interrupted != 0; }};
  check_options(tuning);
  if (options.dry_run) {
    list_workloads(options);
    return 0;
  }

  std::vector<JsonObject> objects;
  for (const WorkloadRequest& request : requests_to_tune(options)) {
    const Workload workload = make_workload(request);
    const Dims dims = key_dims(workload);
    std::string title = workload.program.name;
    for (const auto& [name, size] : dims) title += fmt::format(" {}={}", name, size);
    if (!options.graph.empty()) title += " on " + options.graph;
    fmt::print(stderr, "tuning {}\n", title);

    const CatchInterrupt catching;
    const TuneResult result = tune(workload, tuning);
    objects.push_back(to_json(workload, dims, result));
    if (!options.json) print_summary(title, result);
    if (interrupted != 0) break;
  }
  if (options.json) print_json(objects);
  return interrupted != 0 ? 128 + SIGINT : 0;
}

}  // namespace sptune
