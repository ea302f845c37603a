#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.h"
#include "core/language/syntax.h"
#include "core/workload/arguments.h"
#include "core/workload/reference.h"
#include "ops/catalogue.h"
#include "runtime/find_target.h"
#include "runtime/plan.h"
#include "schedule/templates/template.h"
#include "tools/sptune/output.h"
#include "tools/sptune/request.h"
#include "tools/sptune/verbs.h"

namespace sptune {
namespace {

/// The operator as it is set, then with each other value of each choice and switch.
std::vector<Program> variants(const Program& program) {
  std::vector<Program> programs{program};
  for (const Declaration& parameter : parse_definition(program.text, program.origin).parameters) {
    const std::string& present = program.settings.at(parameter.name);
    std::vector<std::string> words;
    for (const Choice& choice : parameter.choices) words.push_back(choice.word);
    if (present == "true" || present == "false") words = {"true", "false"};
    for (const std::string& word : words) {
      Settings settings = program.settings;
      settings[parameter.name] = word;
      if (word != present)
        programs.push_back(parse_program(program.text, program.origin, settings));
    }
  }
  return programs;
}

/// Directed, and with hubs and empty rows unless the operator wants rows of one length.
std::optional<SparseTensor> small_graph(const Program& program) {
  const auto first = std::ranges::find_if(program.operands, &Operand::owns_structure);
  if (first == program.operands.end() || !first->is_sparse()) return std::nullopt;
  if (std::ranges::count(first->axes, AxisKind::SparseFixed, &Axis::kind) > 0) {
    return load_graph("gen:uniform,nodes=150,degree=5").tensor;
  }
  return load_graph("gen:social,nodes=150,degree=5", {.transpose = true}).tensor;
}

/// Small sizes that differ from one another and leave vector loops a tail.
Dims small_dims(const Program& program, bool has_graph) {
  const auto first = std::ranges::find_if(program.operands, &Operand::owns_structure);
  Names from_graph;
  if (has_graph) {
    for (const Axis& axis : level_axes(program, first->name)) from_graph.insert(axis.extent->name);
  }
  Dims dims;
  for (const std::string& name : dimension_names(program)) {
    const int64_t small = 22 - 4 * (std::ssize(dims) % 4);
    const auto usual = program.default_dims.find(name);
    if (usual != program.default_dims.end()) dims[name] = std::min(usual->second, small);
    if (usual == program.default_dims.end() && !from_graph.contains(name)) dims[name] = 2;
  }
  return dims;
}

/// Each variant, and the first also with every kind of edge values that it can have.
std::vector<Workload> small_workloads(const Program& program, const Options& options) {
  std::vector<Workload> workloads;
  for (const Program& variant : variants(program)) {
    WorkloadRequest request{.program = variant,
                            .graph = small_graph(variant),
                            .dtype = options.dtype.value_or(DType::F32),
                            .values = options.values.value_or(ValuesKind::Fixed),
                            .generate_missing = true};
    request.dims = small_dims(variant, request.graph.has_value());
    for (const auto& [name, sizes] : options.dims) request.dims[name] = sizes.front();
    workloads.push_back(make_workload(request));
    if (workloads.size() > 1 || options.values || workloads[0].values == ValuesKind::None) continue;
    for (const ValuesKind values : {ValuesKind::None, ValuesKind::Call}) {
      request.values = values;
      workloads.push_back(make_workload(request));
    }
  }
  return workloads;
}

double tolerance(DType dtype) {
  switch (dtype) {
    case DType::F64: return 1e-10;
    case DType::F32: return 1e-4;
    case DType::F16: return 2e-3;
    default: return 2e-2;
  }
}

/// Throws `Error` at the first element that differs.
void check_plan(const Plan& plan, const Tensors& inputs, const Tensors& expected) {
  const Tensors outputs = allocate_outputs(plan.workload());
  for (const auto& [name, output] : outputs) {
    for (int64_t k = 0; k < output.size(); ++k) output.set(k, NAN);
  }
  call_from_host(plan, inputs, outputs);
  for (const auto& [name, output] : outputs) {
    for (int64_t k = 0; k < output.size(); ++k) {
      const double want = expected.at(name).get(k);
      const double got = output.get(k);
      if (got == want || (std::isnan(got) && std::isnan(want))) continue;
      if (std::abs(got - want) <= tolerance(output.dtype) * (1 + std::abs(want))) continue;
      throw Error("element {} of {} is {}, but the reference has {}", k, name, got, want);
    }
  }
}

struct Tally {
  int64_t kernels = 0;
  int64_t failures = 0;
};

void check_workload(const Workload& workload, const Target& target, Tally& tally) {
  const Tensors inputs = generate_inputs(workload, /*seed=*/1);
  const Tensors expected = interpret(workload, inputs);
  const Template schedules(workload, target);
  std::set<std::string> seen;
  for (const Config& config : schedules.starting_configs()) {
    const Schedule schedule = schedules.schedule(config);
    if (!seen.insert(to_string(schedule)).second) continue;
    ++tally.kernels;
    try {
      check_plan(Plan(workload, schedule, target), inputs, expected);
    } catch (const std::exception& failure) {
      ++tally.failures;
      fmt::print(stderr, "{} {} values={} {}: {}\n{}", workload.program.name,
                 assignments_text(workload.dims), to_string(workload.values),
                 assignments_text(workload.program.settings), failure.what(),
                 indented(to_string(schedule)));
    }
  }
}

}  // namespace

int check_verb(const Options& options) {
  const Target target = find_target(options.target, options.threads);
  std::vector<std::string> names{options.op};
  if (options.op.empty()) {
    names.clear();
    for (const BuiltIn& built_in : built_in_operators()) names.emplace_back(built_in.name);
  }
  std::vector<JsonObject> objects;
  bool all_agree = true;
  for (const std::string& name : names) {
    const Program program = read_operator(name, options.settings);
    Tally tally;
    for (const Workload& workload : small_workloads(program, options)) {
      check_workload(workload, target, tally);
    }
    all_agree = all_agree && tally.failures == 0;
    objects.push_back({{"name", program.name},
                       {"ok", tally.failures == 0},
                       {"kernels", tally.kernels},
                       {"failures", tally.failures}});
    if (options.json) continue;
    fmt::print("{:<23} {} of {} kernels agree with the reference\n", program.name,
               tally.kernels - tally.failures, tally.kernels);
    std::fflush(stdout);
  }
  if (options.json) print_json(objects);
  return all_agree ? 0 : 1;
}

}  // namespace sptune
