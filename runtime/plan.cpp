#include "runtime/plan.h"

#include <algorithm>

#include "codegen/kernel.h"
#include "core/error.h"
#include "runtime/call_checks.h"
#include "runtime/packer.h"
#include "runtime/threads.h"
#include "schedule/lower.h"

namespace sptune {
namespace {

using Kind = Source::Kind;

constexpr int64_t kDynamicTasksPerThread = 16;

/// What a kernel is given that stays the same from call to call.
struct Prepared {
  std::vector<Argument> arguments;
  std::vector<Tensor> arrays;
  std::map<std::string, SortedLevel> sorted;  ///< For look-ups in values that come with a call.
  Dims scalars;
  double seconds = 0;
  int64_t bytes = 0;

  /// A place in the memory of a call. Each thread has its own of those that are private.
  struct Workspace {
    size_t argument;
    int64_t offset, thread_stride;
  };
  std::vector<Workspace> workspaces;
  int64_t workspace_bytes = 0;
};

int64_t row_width(const Parameter& parameter, const Workload& workload) {
  return evaluate(product({parameter.shape.begin() + 1, parameter.shape.end()}), workload.dims);
}

/// Nothing for a parameter that each call supplies.
std::optional<Packed> pack(const Workload& workload, const LoopNest& nest,
                           const Parameter& parameter, Packer& packer, Prepared& prepared) {
  const Source& source = parameter.source;
  switch (source.kind) {
    case Kind::Argument:
    case Kind::Workspace:
    case Kind::ThreadWorkspace: return std::nullopt;
    case Kind::Size:
      return Packed{.scalar = packer.get(nest.parameters.at(source.of), nest.layouts).array.size()};
    case Kind::SortedValues: {
      const SortedLevel& level = packer.sorted(source.structure);
      if (workload.inputs.contains(source.of)) {
        prepared.sorted[source.of] = level;
        return std::nullopt;
      }
      const auto values = workload.values == ValuesKind::Fixed
                              ? workload.structures.at(source.of).values
                              : std::nullopt;
      return Packed{sum_by_place(level, values, row_width(parameter, workload), parameter.dtype), 0,
                    true};
    }
    default: return packer.get(parameter, nest.layouts);
  }
}

void place_workspaces(const LoopNest& nest, int threads, Prepared& prepared) {
  constexpr int64_t kApart = 128;  // Two cache lines, which some chips fetch together.
  size_t argument = 0;
  for (const auto& [name, parameter] : nest.parameters) {
    const bool is_private = parameter.source.kind == Kind::ThreadWorkspace;
    if (is_private || parameter.source.kind == Kind::Workspace) {
      const Expr padded = (product(parameter.shape) + kMaxLanes) * byte_size(parameter.dtype);
      const int64_t bytes = evaluate(ceil_div(padded, kApart) * kApart, prepared.scalars);
      prepared.workspaces.push_back({argument, prepared.workspace_bytes, is_private ? bytes : 0});
      prepared.workspace_bytes += bytes * (is_private ? threads : 1);
    }
    ++argument;
  }
}

Prepared prepare(const Workload& workload, const LoopNest& nest, int threads, Packer& packer) {
  Prepared prepared;
  for (const auto& [structure, layout] : nest.layouts) {
    prepared.seconds += packer.layout_seconds(structure, layout);
  }
  for (const auto& [name, parameter] : nest.parameters) {
    Argument& argument = prepared.arguments.emplace_back();
    const auto packed = pack(workload, nest, parameter, packer, prepared);
    if (!packed) continue;
    if (parameter.source.is_scalar()) {
      argument.scalar = prepared.scalars[name] = packed->scalar;
    } else {
      argument.buffer = prepared.arrays.emplace_back(packed->array).data;
    }
    prepared.seconds += packed->seconds;
    prepared.bytes += packed->copied ? packed->array.bytes() : 0;
  }
  place_workspaces(nest, threads, prepared);
  return prepared;
}

}  // namespace

struct Plan::State {
  Workload workload;
  Schedule schedule;
  Target target;
  LoopNest nest;
  Prepared prepared;
  Kernel kernel;
  DiskCache cache;

  /// The arguments for each thread, one list after another. `kept` takes the memory of the call.
  std::vector<Argument> arguments(const Tensors& inputs, const Tensors& outputs,
                                  std::vector<Tensor>& kept) const {
    const size_t count = nest.parameters.size();
    std::vector<Argument> all = prepared.arguments;
    size_t index = 0;
    for (const auto& [name, parameter] : nest.parameters) {
      const std::string& operand = parameter.source.of;
      if (parameter.source.kind == Kind::Argument) {
        const Tensor& given = (inputs.contains(operand) ? inputs : outputs).at(operand);
        all[index].buffer = given.is_contiguous()
                                ? given.data
                                : kept.emplace_back(contiguous(given, given.dtype)).data;
      } else if (parameter.source.kind == Kind::SortedValues && inputs.contains(operand)) {
        kept.push_back(sum_by_place(prepared.sorted.at(operand), inputs.at(operand),
                                    row_width(parameter, workload), parameter.dtype));
        all[index].buffer = kept.back().data;
      }
      ++index;
    }
    if (prepared.workspaces.empty()) return all;

    auto* memory = static_cast<char*>(
        kept.emplace_back(allocate_tensor(DType::U16, {prepared.workspace_bytes / 2})).data);
    all.resize(count * target.threads);
    for (int thread = target.threads; thread-- > 0;) {
      if (thread > 0) std::copy_n(all.data(), count, &all[thread * count]);
      for (const auto& [argument, offset, stride] : prepared.workspaces) {
        all[thread * count + argument].buffer = memory + offset + thread * stride;
      }
    }
    return all;
  }

  /// The outputs must be contiguous.
  void run(const Tensors& inputs, const Tensors& outputs) const {
    std::vector<Tensor> kept;
    const std::vector<Argument> all = arguments(inputs, outputs, kept);
    const size_t stride = prepared.workspaces.empty() ? 0 : nest.parameters.size();
    for (size_t index = 0; index < nest.launches.size(); ++index) {
      const std::optional<Share> share = nest.launches[index].share;
      const int64_t tasks =
          !share ? 1 : target.threads * (share == Share::Dynamic ? kDynamicTasksPerThread : 1);
      const auto run_task = [&](int64_t task, int thread) {
        kernel.launches[index](all.data() + thread * stride, task, tasks);
      };
      run_tasks(target.threads, tasks, std::cref(run_task));
    }
  }
};

Plan::Plan(const Workload& workload, const Schedule& schedule, const Target& target,
           const DiskCache& cache)
    : Plan(workload, schedule, target, *make_packer(workload, cache)) {}

Plan::Plan(const Workload& workload, const Schedule& schedule, const Target& target, Packer& packer)
    : state_(new State{workload, schedule, target, lower(workload, schedule)}) {
  state_->prepared = prepare(workload, state_->nest, target.threads, packer);
  state_->kernel = compile(state_->nest, packer.cache());
  state_->cache = packer.cache();
}

Plan::Plan(Plan&&) noexcept = default;
Plan& Plan::operator=(Plan&&) noexcept = default;
Plan::~Plan() = default;

void Plan::operator()(const Tensors& inputs, const Tensors& outputs) const {
  check_call(state_->workload, inputs, outputs);
  if (std::ranges::all_of(outputs,
                          [](const auto& entry) { return entry.second.is_contiguous(); })) {
    state_->run(inputs, outputs);
    return;
  }
  Tensors results;
  for (const auto& [name, output] : outputs)
    results[name] = allocate_tensor(output.dtype, output.shape);
  state_->run(inputs, results);
  for (const auto& [name, output] : outputs) copy_elements(results.at(name), output);
}

void Plan::set_values(std::string_view operand, const Tensor& values) {
  Workload workload = state_->workload;
  const auto structure = workload.structures.find(operand);
  if (workload.values != ValuesKind::Fixed || structure == workload.structures.end() ||
      !structure->second.values) {
    throw Error("the plan has no fixed values for {}", operand);
  }
  Tensor& fixed = *structure->second.values;
  check_shape(operand, values.shape, fixed.shape);
  fixed = allocate_tensor(fixed.dtype, values.shape);
  copy_elements(values, fixed);
  try {
    state_->prepared = prepare(workload, state_->nest, state_->target.threads,
                               *make_packer(workload, state_->cache));
    state_->workload = std::move(workload);
  } catch (const Error&) {
    // The new values do not factor as the old ones did, so they need a kernel that loads them.
    Schedule schedule = state_->schedule;
    std::erase_if(schedule, [](const Step& step) { return step.verb == "factor_values"; });
    *this = Plan(workload, schedule, state_->target, state_->cache);
  }
}

const Workload& Plan::workload() const { return state_->workload; }
const Schedule& Plan::schedule() const { return state_->schedule; }
double Plan::pack_seconds() const { return state_->prepared.seconds; }
int64_t Plan::packed_bytes() const { return state_->prepared.bytes; }

std::shared_ptr<Packer> make_packer(const Workload& workload, const DiskCache& cache) {
  return std::make_shared<Packer>(workload, cache);
}

std::string show_stage(const Workload& workload, const Schedule& schedule, std::string_view stage) {
  if (stage == "program") return to_string(workload.program);
  if (stage == "loops") return to_string(lower(workload, schedule, NestLevel::Loops));
  const LoopNest nest = lower(workload, schedule);
  if (stage == "schedule") return to_string(schedule);
  if (stage == "flat") return to_string(nest);
  if (stage == "llvm") return llvm_text(nest);
  if (stage == "asm") return assembly_text(nest);
  throw Error("there is no stage `{}`; the stages are program, schedule, loops, flat, llvm and asm",
              stage);
}

}  // namespace sptune
