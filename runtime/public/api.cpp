// The public header's types in terms of ours. Within `api`, ours are those written `sptune::`.
#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/io/graph_source.h"
#include "core/workload/indices.h"
#include "ops/catalogue.h"
#include "runtime/find_target.h"
#include "runtime/shared_plan.h"
#include "runtime/tuning.h"

// After the others, in which its names would be ambiguous.
#include "runtime/public/sptune.h"

namespace sptune::api {
namespace {

DType dtype_of(Type type) {
  constexpr std::array kTypes = {DType::F32, DType::F64, DType::BF16,
                                 DType::F16, DType::I32, DType::I64};
  return kTypes.at(static_cast<size_t>(type));
}

Tensor on_any_device(std::string_view name, const View& view) {
  Tensor tensor{dtype_of(view.type), view.shape, view.strides, const_cast<void*>(view.data)};
  tensor.device = view.device;
  if (!view.strides.empty() && view.strides.size() != view.shape.size()) {
    throw Error("{} has shape {}, but strides {}", name, to_string(view.shape),
                to_string(view.strides));
  }
  if (checked_bytes(tensor.dtype, tensor.shape) > 0 && view.data == nullptr) {
    throw Error("{} has shape {}, but its data is null", name, to_string(view.shape));
  }
  return tensor;
}

Tensor tensor_of(std::string_view name, const View& view) {
  if (view.device != kHost) throw Error("{} must be in the host's memory", name);
  return on_any_device(name, view);
}

/// A flat view takes the shape that is wanted.
Tensor tensor_of(std::string_view name, const View& view, const Shape& wanted) {
  Tensor tensor = on_any_device(name, view);
  if (tensor.shape.size() == 1 && tensor.is_contiguous() &&
      tensor.bytes() == checked_bytes(tensor.dtype, wanted)) {
    tensor.shape = wanted;
    tensor.strides.clear();
  }
  return tensor;
}

Tensors tensors_of(const Views& views, const decltype(Workload::inputs)& shapes) {
  Tensors tensors;
  for (const auto& [name, view] : views) {
    const auto wanted = shapes.find(name);
    tensors[name] = tensor_of(name, view, wanted == shapes.end() ? view.shape : wanted->second);
  }
  return tensors;
}

Tensor integers_of(std::string_view name, const View& view) {
  if (view.shape.size() != 1 || is_real(dtype_of(view.type))) {
    throw Error("{} must be one axis of integers, not {} of {}", name, to_string(view.shape),
                to_string(dtype_of(view.type)));
  }
  return tensor_of(name, view);
}

template <typename T>
Array<T> wrapped(const Tensor& tensor, DType dtype) {
  const Tensor plain = contiguous(tensor, dtype);
  return {plain.elements<const T>(), plain.owner};
}

Array<int32_t> copied_coordinates(std::string_view name, const View& view, int64_t extent) {
  if (extent < 0 || extent > kMaxExtent) {
    throw Error("a graph cannot have an axis of length {}; the limit is {}", extent, kMaxExtent);
  }
  return as_array(checked_indices(name, integers_of(name, view), extent));
}

std::optional<Tensor> copied_values(const std::optional<View>& view) {
  if (!view) return std::nullopt;
  const Tensor given = tensor_of("values", *view);
  Tensor copy = allocate_tensor(is_real(given.dtype) ? given.dtype : DType::F64, given.shape);
  copy_elements(given, copy);
  return copy;
}

std::string log_of(const PlanOptions& options) {
  return options.db.empty() ? default_log_path() : options.db;
}

/// The executables are installed in bin/ beside this library's folder.
std::filesystem::path programs_folder() {
  Dl_info library{};
  SPTUNE_ASSERT(dladdr(reinterpret_cast<void*>(&programs_folder), &library) != 0);
  return std::filesystem::canonical(library.dli_fname).parent_path().parent_path() / "bin";
}

}  // namespace

struct Graph::State {
  SparseTensor tensor;
  std::string name;
  std::vector<std::string> node_names;
};

Graph Graph::read(const std::string& source, const ReadOptions& options) {
  LoadedGraph graph =
      load_graph(source, {options.nodes, options.transpose, options.undirected, options.self_loops,
                          options.format, options.columns, options.relabel, options.mapping});
  for (const std::string& note : graph.notes) std::fprintf(stderr, "sptune: %s\n", note.c_str());
  return Graph(std::make_shared<State>(State{graph.tensor, source, std::move(graph.node_names)}));
}

Graph Graph::from_csr(int64_t cols, const View& offsets, const View& columns,
                      const std::optional<View>& values) {
  const Array<int32_t> coordinates =
      columns.type == Type::I32 ? wrapped<int32_t>(integers_of("columns", columns), DType::I32)
                                : copied_coordinates("columns", columns, cols);
  const auto starts = wrapped<int64_t>(integers_of("offsets", offsets), DType::I64);
  return Graph(std::make_shared<State>(
      State{sptune::from_csr(cols, starts, coordinates, copied_values(values))}));
}

Graph Graph::from_edges(int64_t rows, int64_t cols, const View& sources, const View& targets,
                        const std::optional<View>& values) {
  const std::array axes{copied_coordinates("targets", targets, rows),
                        copied_coordinates("sources", sources, cols)};
  return Graph(
      std::make_shared<State>(State{from_coordinates({rows, cols}, axes, copied_values(values))}));
}

int64_t Graph::rows() const { return state_->tensor.rows(); }
int64_t Graph::cols() const { return state_->tensor.columns(); }
int64_t Graph::nnz() const { return state_->tensor.entries(); }
const std::vector<std::string>& Graph::node_names() const { return state_->node_names; }

/// What `Plan` and `tune` are both given.
struct Request {
  Workload workload;
  std::string graph_name;

  Request(const std::string& op, const std::optional<Graph>& graph, const Sizes& dims,
          const PlanOptions& options) {
    constexpr std::array<std::optional<ValuesKind>, 4> kKinds = {
        std::nullopt, ValuesKind::None, ValuesKind::Fixed, ValuesKind::Call};
    WorkloadRequest request{
        .program = load_operator(op, {options.settings.begin(), options.settings.end()}),
        .dims = {dims.begin(), dims.end()},
        .dtype = parse_real_dtype(to_string(dtype_of(options.type))),
        .values = kKinds.at(static_cast<size_t>(options.values))};
    for (const auto& [name, view] : options.indices) request.operands[name] = tensor_of(name, view);
    if (graph) {
      request.graph = graph->state_->tensor;
      graph_name = graph->state_->name;
    }
    for (const auto& [name, other] : options.graphs)
      request.structures[name] = other.state_->tensor;
    workload = make_workload(request);
  }
};

struct Plan::State {
  SharedPlan plan;
};

Plan::Plan(const std::string& op, const std::optional<Graph>& graph, const Sizes& dims,
           const PlanOptions& options)
    : state_(new State{SharedPlan(look_up(Request(op, graph, dims, options).workload,
                                          find_target(options.target, options.threads),
                                          {log_of(options), options.calls}))}) {}

void Plan::operator()(const Views& inputs, const Views& outputs, void* stream) const {
  for (const auto& [name, view] : outputs) {
    if (!view.writable) throw Error("the output {} is a view of constant elements", name);
  }
  const SharedPlan& plan = state_->plan;
  plan(tensors_of(inputs, plan.inputs()), tensors_of(outputs, plan.outputs()), stream);
}

void Plan::operator()(const View& input, const View& output, void* stream) const {
  const SharedPlan& plan = state_->plan;
  if (plan.inputs().size() != 1 || plan.outputs().size() != 1) {
    throw Error("this plan has {} inputs and {} outputs, so give them by name",
                plan.inputs().size(), plan.outputs().size());
  }
  (*this)(Views{{plan.inputs().begin()->first, input}},
          Views{{plan.outputs().begin()->first, output}}, stream);
}

void Plan::set_values(const View& values) {
  const std::string name = state_->plan.graph_operand();
  const Shape wanted = state_->plan.with_plan([&](const sptune::Plan& plan) {
    const std::optional<Tensor>& old = plan.workload().structures.at(name).values;
    return old ? old->shape : values.shape;
  });
  state_->plan.set_values(name, tensor_of(name, values, wanted));
}

std::vector<int64_t> Plan::shape(const std::string& operand) const {
  for (const auto* shapes : {&state_->plan.inputs(), &state_->plan.outputs()}) {
    if (const auto found = shapes->find(operand); found != shapes->end()) return found->second;
  }
  throw Error("{} is neither an input nor an output of this plan", operand);
}

std::string Plan::source() const { return std::string(to_string(state_->plan.source())); }
std::string Plan::reason() const { return state_->plan.reason(); }
std::string Plan::schedule() const {
  return to_string(state_->plan.with_plan(&sptune::Plan::schedule));
}

void tune(const std::string& op, const std::optional<Graph>& graph, const Sizes& dims,
          double seconds, const PlanOptions& options) {
  const Request request(op, graph, dims, options);
  TuneOptions tuning{.db = log_of(options),
                     .graph_name = request.graph_name,
                     .threads = options.threads,
                     .seconds = seconds,
                     .calls = options.calls,
                     .programs = programs_folder()};
  tuning.target = options.target;
  sptune::tune(request.workload, tuning);
}

}  // namespace sptune::api
