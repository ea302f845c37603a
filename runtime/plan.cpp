#include "runtime/plan.h"

#include <algorithm>

#include "codegen/gpu/ptx.h"
#include "codegen/kernel.h"
#include "core/data/copy_elements.h"
#include "core/data/hash.h"
#include "core/error.h"
#include "runtime/call_checks.h"
#include "runtime/cuda/launcher.h"
#include "runtime/cuda/memory.h"
#include "runtime/prepared.h"
#include "runtime/threads.h"
#include "schedule/lower.h"

namespace sptune {
namespace {

using Kind = Source::Kind;

}  // namespace

struct Compiled {
  Schedule schedule;
  Target target;
  LoopNest nest;
  Kernel kernel;
};

struct Plan::State {
  Workload workload;
  std::shared_ptr<const Compiled> compiled;
  const Target& target = compiled->target;
  const LoopNest& nest = compiled->nest;
  Prepared prepared;
  DiskCache cache;
  std::optional<cuda::Launcher> launcher;  ///< On a GPU, in the place of a kernel.

  void adopt(Prepared next) {
    if (launcher) launcher->upload(next);
    prepared = std::move(next);
  }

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
        all[index].buffer = given.data;
        if (!given.is_contiguous()) {
          all[index].buffer = kept.emplace_back(allocate_tensor(given.dtype, given.shape)).data;
          copy_on_threads(given, kept.back(), target.threads);
        }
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
      const int64_t tasks = task_count(nest.launches[index], target.threads);
      run_tasks(target.threads, tasks, compiled->kernel.launches[index], all.data(), stride);
    }
  }
};

Plan::Plan(const Workload& workload, const Schedule& schedule, const Target& target,
           const DiskCache& cache)
    : Plan(workload, schedule, target, *make_packer(workload, cache), cache) {}

Plan::Plan(const Workload& workload, const Schedule& schedule, const Target& target, Packer& packer,
           const DiskCache& cache) {
  const auto compiled =
      std::make_shared<Compiled>(Compiled{schedule, target, lower_for(workload, schedule, target)});
  state_.reset(new State{workload, compiled});  // NOLINT(modernize-make-unique)
  Prepared prepared = prepare(workload, compiled->nest, target.threads, packer);
  if (target.gpu) {
    state_->launcher.emplace(compiled->nest, target.gpu->ordinal, cache);
  } else {
    compiled->kernel = compile(compiled->nest, target.cpu, cache);
  }
  state_->adopt(std::move(prepared));
  state_->cache = cache;
}

Plan::Plan(const Workload& workload, std::shared_ptr<const Compiled> compiled)
    : state_(new State{workload, std::move(compiled)}) {
  Packer packer(workload);
  state_->adopt(prepare(workload, state_->nest, state_->target.threads, packer));
}

Plan::Plan(Plan&&) noexcept = default;
Plan& Plan::operator=(Plan&&) noexcept = default;
Plan::~Plan() = default;

void Plan::operator()(const Tensors& inputs, const Tensors& outputs, void* stream) const {
  check_call(state_->workload, inputs, outputs, state_->target.device());
  if (state_->launcher) {
    (*state_->launcher)(state_->prepared, inputs, outputs, stream);
    return;
  }
  if (std::ranges::all_of(outputs,
                          [](const auto& entry) { return entry.second.is_contiguous(); })) {
    state_->run(inputs, outputs);
    return;
  }
  Tensors results;
  for (const auto& [name, output] : outputs)
    results[name] = allocate_tensor(output.dtype, output.shape);
  state_->run(inputs, results);
  for (const auto& [name, output] : outputs) {
    copy_on_threads(results.at(name), output, state_->target.threads);
  }
}

void Plan::set_values(std::string_view operand, const Tensor& values) {
  Workload workload = state_->workload;
  const auto structure = workload.structures.find(operand);
  if (workload.values != ValuesKind::Fixed || structure == workload.structures.end() ||
      !structure->second.values) {
    throw Error(
        "the plan has no fixed values for {}; if the graph's are absent or all 1, ask for fixed "
        "values when making the plan",
        operand);
  }
  Tensor& fixed = *structure->second.values;
  if (values.device != kHost) throw Error("the fixed values of {} must be on cpu", operand);
  check_shape(operand, values.shape, fixed.shape);
  fixed = allocate_tensor(fixed.dtype, values.shape);
  copy_elements(values, fixed);
  try {
    state_->adopt(prepare(workload, state_->nest, state_->target.threads,
                          *make_packer(workload, state_->cache)));
    state_->workload = std::move(workload);
  } catch (const Error&) {
    // The new values do not factor as the old ones did, so they need a kernel that loads them.
    Schedule schedule = this->schedule();
    std::erase_if(schedule, [](const Step& step) { return step.verb == "factor_values"; });
    *this = Plan(workload, schedule, state_->target, state_->cache);
  }
}

const Workload& Plan::workload() const { return state_->workload; }
const Schedule& Plan::schedule() const { return state_->compiled->schedule; }
const Target& Plan::target() const { return state_->target; }
const LoopNest& Plan::nest() const { return state_->nest; }
double Plan::pack_seconds() const { return state_->prepared.seconds; }
int64_t Plan::packed_bytes() const { return state_->prepared.bytes; }

std::shared_ptr<const Compiled> Plan::reusable_code() const {
  const auto is_plain = [](const auto& parameter) {
    const Kind kind = parameter.second.source.kind;
    return kind <= Kind::Fixed || (kind >= Kind::Dimension && kind <= Kind::Longest);
  };
  const bool serves =
      !target().gpu && nest().layouts.empty() && std::ranges::all_of(nest().parameters, is_plain);
  return serves ? state_->compiled : nullptr;
}

std::optional<std::string> lowering_key(const Workload& workload) {
  std::string key = hex_digest(workload.program.text);
  key.append(to_string(workload.dtype)).push_back(static_cast<char>(workload.values));
  for (const auto& [name, value] : workload.program.settings) key.append(value).push_back(' ');
  for (const auto& [name, size] : workload.dims) {
    if (!workload.graph_dims.contains(name)) key.append(std::to_string(size)).push_back(' ');
  }
  for (const auto& [name, structure] : workload.structures) {
    key.push_back(structure.origin.empty() ? '=' : '~');
    for (int level = 0; level < structure.rank(); ++level) {
      if (structure.positions(level) > UINT32_MAX) return std::nullopt;
    }
  }
  // Rows of one length are lowered with that length as a constant.
  for (const Operand& operand : workload.program.operands) {
    if (std::ranges::count(operand.axes, AxisKind::SparseFixed, &Axis::kind) > 0)
      return std::nullopt;
  }
  return key;
}

void call_from_host(const Plan& plan, const Tensors& inputs, const Tensors& outputs) {
  const int device = plan.target().device();
  if (device == kHost) {
    plan(inputs, outputs);
    return;
  }
  const Tensors sent = cuda::upload(inputs, device);
  const Tensors results = cuda::upload(outputs, device);
  plan(sent, results);
  cuda::download(results, outputs);
}

std::shared_ptr<Packer> make_packer(const Workload& workload, const DiskCache& cache) {
  return std::make_shared<Packer>(workload, cache);
}

std::string show_stage(const Workload& workload, const Schedule& schedule, std::string_view stage,
                       const Target& target) {
  if (stage == "program") return to_string(workload.program);
  if (stage == "loops") return to_string(lower(workload, schedule, NestLevel::Loops));
  const LoopNest nest = lower_for(workload, schedule, target);
  if (stage == "schedule") return to_string(schedule);
  if (stage == "flat") return to_string(nest);
  if (stage == "llvm") return target.gpu ? gpu_code(nest).llvm : llvm_text(nest, target.cpu);
  if (stage == "asm" || stage == "ptx") {
    if (target.gpu) return gpu_code(nest).ptx;
    if (stage == "ptx") throw Error("PTX is for the target cuda; for cpu the last stage is asm");
    return assembly_text(nest, target.cpu);
  }
  throw Error(
      "there is no stage `{}`; the stages are program, schedule, loops, flat, llvm, asm and ptx",
      stage);
}

}  // namespace sptune
