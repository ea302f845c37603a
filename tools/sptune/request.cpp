#include "tools/sptune/request.h"

#include <algorithm>
#include <set>

#include "core/io/npy.h"
#include "core/language/habits.h"
#include "ops/catalogue.h"
#include "runtime/find_target.h"
#include "schedule/templates/template.h"
#include "tools/sptune/graph_file.h"

namespace sptune {
namespace {

constexpr size_t kMaxCombinations = 4096;

/// Whether each entry of a sparse operand is a block, as a BSR file has them.
bool has_blocks(const Operand& operand) {
  return operand.owns_structure() && std::ssize(operand.axes) >= operand.levels + 2;
}

/// Whether it is a structure of three levels, or gives each entry of a matrix a type.
bool has_relations(const Operand& operand) {
  return operand.index_range ? operand.levels == 2 : operand.levels == 3;
}

SparseTensor read_structure(const std::string& source, const GraphOptions& options) {
  const LoadedGraph graph = read_graph_file(source, options);
  if (graph.is_sized_by_ids && !options.relabel) {
    fmt::print(stderr, "note: {}: its largest id gives it the shape {}; --nodes gives another\n",
               source, to_string(shape_of(graph.tensor)));
  }
  return graph.tensor;
}

/// The widest type of the features. Edge values are converted to it, and decide only if alone.
DType dtype_of_inputs(const WorkloadRequest& request) {
  std::set<DType> features;
  std::set<DType> edge_values;
  for (const auto& [name, tensor] : request.operands) {
    const Operand* operand = request.program.find_operand(name);
    if (operand == nullptr || !is_real(tensor.dtype)) continue;
    (operand->is_sparse() ? edge_values : features).insert(tensor.dtype);
  }
  const std::set<DType>& deciding = features.empty() ? edge_values : features;
  if (deciding.contains(DType::F64)) return DType::F64;
  return deciding == std::set{DType::F16} ? DType::F16 : DType::F32;
}

WorkloadRequest read_files(const Options& options) {
  WorkloadRequest request{.program = read_operator(options.op, options.settings),
                          .values = options.values,
                          .generate_missing = true};
  if (!options.graph.empty()) {
    GraphOptions graph_options = options.graph_options;
    graph_options.keep_blocks = std::ranges::any_of(request.program.operands, has_blocks);
    graph_options.prefers_triples = std::ranges::any_of(request.program.operands, has_relations);
    request.graph = read_structure(options.graph, graph_options);
  }
  for (const auto& [name, file] : options.inputs) {
    const Operand* operand = request.program.find_operand(name);
    // An .npy file for a sparse or ragged operand holds its values or its offsets.
    if (operand != nullptr && operand->owns_structure() && file.find(".npy") == std::string::npos) {
      request.structures[name] = read_structure(
          file, {.keep_blocks = has_blocks(*operand), .prefers_triples = has_relations(*operand)});
    } else {
      request.operands[name] = read_npy(file);
    }
  }
  request.dtype = options.dtype.value_or(dtype_of_inputs(request));
  return request;
}

}  // namespace

Program read_operator(const std::string& op, const Settings& settings) {
  Program program = load_operator(op, settings);
  if (program.origin == op) {  // A file of the user's.
    for (const std::string& note : dense_visits(program)) fmt::print(stderr, "note: {}\n", note);
  }
  return program;
}

std::vector<WorkloadRequest> read_requests(const Options& options) {
  std::vector<WorkloadRequest> requests{read_files(options)};
  for (const auto& [name, sizes] : options.dims) {
    if (requests.size() * sizes.size() > kMaxCombinations) {
      throw Error("--dim lists more than {} combinations of sizes", kMaxCombinations);
    }
    std::vector<WorkloadRequest> extended;
    for (const WorkloadRequest& request : requests) {
      for (const int64_t size : sizes) extended.emplace_back(request).dims[name] = size;
    }
    requests = std::move(extended);
  }
  return requests;
}

WorkloadRequest read_request(const Options& options) {
  for (const auto& [name, sizes] : options.dims) {
    if (sizes.size() > 1) throw Error("--dim lists {} sizes for {}; give one", sizes.size(), name);
  }
  return read_requests(options).front();
}

FoundPlan choose_plan(const Workload& workload, const Options& options, bool default_packs) {
  const Target target = find_target(options.target, options.threads);
  if (!options.schedule_file.empty()) {
    const std::string text = read_short_text(options.schedule_file);
    return naming_the_file(options.schedule_file, [&] {
      return FoundPlan{Plan(workload, parse_schedule(text), target), ScheduleSource::Given};
    });
  }
  FoundPlan found =
      look_up(workload, target,
              {.log_path = options.db, .calls = options.calls, .default_packs = default_packs});
  if (found.source != ScheduleSource::Tuned) {
    fmt::print(stderr, "note: {} schedule, since {}\n", to_string(found.source), found.reason);
  }
  return found;
}

ChosenSchedule choose_schedule(const Workload& workload, const Options& options) {
  try {
    find_target(options.target);
  } catch (const Error& missing) {
    const Target target = assumed_target(options.target, options.threads);
    if (!options.schedule_file.empty()) {
      const std::string text = read_short_text(options.schedule_file);
      return {target, naming_the_file(options.schedule_file, [&] { return parse_schedule(text); }),
              ScheduleSource::Given};
    }
    fmt::print(stderr, "note: default schedule for {}, since {}\n",
               target.gpu ? target.chip : target.cpu, missing.what());
    return {target, default_schedule(workload, target, options.calls), ScheduleSource::Default};
  }
  const FoundPlan found = choose_plan(workload, options);
  return {found.plan.target(), found.plan.schedule(), found.source};
}

}  // namespace sptune
