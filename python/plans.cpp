// Plans, and the look-ups that give them.
#include <sys/stat.h>

#include <functional>
#include <mutex>
#include <shared_mutex>

#include "arrays.h"
#include "bindings.h"
#include "core/error.h"
#include "core/workload/arguments.h"
#include "runtime/find_target.h"
#include "runtime/lookup.h"

namespace sptune {
namespace {

/// Python threads may call a plan and set its values at any time, so this keeps the two apart.
class PythonPlan {
 public:
  explicit PythonPlan(FoundPlan found)
      : found_(std::move(found)),
        workload_(found_.plan.workload()),
        device_(found_.plan.target().device()) {
    workload_.structures.clear();
    for (const Operand& operand : workload().program.operands) {
      if (workload().outputs.contains(operand.name)) output_names_.push_back(operand.name);
    }
  }

  /// New values replace the whole of the plan's state, so this is the only way to it.
  template <typename Use>
  auto with_plan(Use use) const {
    const nb::gil_scoped_release release;
    const std::shared_lock lock(values_mutex_);
    return std::invoke(use, found_.plan);
  }

  const Workload& workload() const { return workload_; }
  std::string_view source() const { return to_string(found_.source); }
  const std::string& reason() const { return found_.reason; }
  int device() const { return device_; }
  bool provisional() const { return found_.provisional; }

  nb::object call(nb::handle out, const nb::kwargs& operands) const {
    if (device() != kHost) return call_on_gpu(out, operands);
    Tensors inputs;
    bool to_torch = false;
    for (const auto [key, array] : operands) {
      const auto name = nb::cast<std::string_view>(key);
      inputs.emplace(name, import_anywhere(array, name));
      to_torch = to_torch || is_torch_tensor(array);
    }
    const Tensors outputs = out.is_none() ? allocate_outputs(workload()) : import_outputs(out);
    run(inputs, outputs, /*stream=*/nullptr);
    if (!out.is_none()) return nb::borrow(out);
    if (outputs.size() == 1) return export_tensor(outputs.begin()->second, to_torch);
    nb::list results;
    for (const std::string& name : output_names_)
      results.append(export_tensor(outputs.at(name), to_torch));
    return nb::tuple(results);
  }

  void queue(const nb::dict& operands, nb::handle out, uintptr_t stream) const {
    Tensors inputs;
    for (const auto [key, array] : operands) {
      const auto name = nb::cast<std::string_view>(key);
      inputs.emplace(name, import_anywhere(array, name));
    }
    run(inputs, import_outputs(out),
        reinterpret_cast<void*>(stream));  // NOLINT(performance-no-int-to-ptr)
  }

  void set_values(nb::handle values, const std::optional<std::string>& operand) {
    const std::string name = operand ? *operand : first_structure();
    const Tensor copy =
        copy_of(import_tensor(is_torch_tensor(values) ? values.attr("cpu")() : values, name));
    without_gil([&] {
      const std::unique_lock lock(values_mutex_);
      found_.plan.set_values(name, copy);
    });
  }

  /// In the order of the operator's signature.
  nb::dict shapes(const decltype(Workload::inputs)& by_name) const {
    nb::dict shapes;
    for (const Operand& operand : workload().program.operands) {
      const auto found = by_name.find(operand.name);
      if (found != by_name.end()) shapes[operand.name.c_str()] = nb::tuple(nb::cast(found->second));
    }
    return shapes;
  }

 private:
  void run(const Tensors& inputs, const Tensors& outputs, void* stream) const {
    with_plan([&](const Plan& plan) { plan(inputs, outputs, stream); });
  }

  /// Memory and streams on a GPU are the caller's library's, so `_gpu.py` sees to them.
  nb::object call_on_gpu(nb::handle out, const nb::kwargs& operands) const {
    return nb::module_::import_("sptune._gpu").attr("call")(nb::find(this), out, operands);
  }

  Tensors import_outputs(nb::handle out) const {
    const nb::tuple arrays =
        nb::isinstance<nb::tuple>(out) ? nb::borrow<nb::tuple>(out) : nb::make_tuple(out);
    if (arrays.size() != output_names_.size()) {
      throw Error("{} has {} outputs, but out holds {}; pass a tuple in the order of plan.outputs",
                  workload().program.name, output_names_.size(), arrays.size());
    }
    Tensors outputs;
    for (size_t k = 0; k < arrays.size(); ++k) {
      outputs[output_names_[k]] = import_anywhere(arrays[k], output_names_[k], Use::Write);
    }
    return outputs;
  }

  std::string first_structure() const {
    for (const Operand& operand : workload().program.operands) {
      if (operand.owns_structure()) return operand.name;
    }
    throw Error("{} has no sparse input whose values could be set", workload().program.name);
  }

  FoundPlan found_;
  Workload workload_;  ///< Without its structures, and so with nothing that new values change.
  int device_;
  std::vector<std::string> output_names_;
  mutable std::shared_mutex values_mutex_;
};

/// Changes with the default log's name, with `$SPTUNE_REQUIRE`, and when a tuning run ends.
nb::tuple log_state() {
  const std::string path = default_log_path();
  struct stat status{};
  stat(path.c_str(), &status);
  return nb::make_tuple(nb::bytes(path.c_str()), tuned_is_required(), status.st_mtim.tv_sec,
                        status.st_mtim.tv_nsec);
}

}  // namespace

void bind_plans(nb::module_& module) {
  using Self = const PythonPlan&;
  nb::class_<PythonPlan>(module, "Plan",
                         "A compiled kernel with its packed graph; see sptune.plan.")
      .def("__call__", &PythonPlan::call, nb::kw_only(), nb::arg("out") = nb::none(),
           nb::arg("operands"), "Takes inputs by name; returns `out`, or else new outputs.")
      .def("set_values", &PythonPlan::set_values, nb::arg("values"),
           nb::arg("operand") = nb::none(),
           "Replaces the fixed values, given in the caller's edge order.")
      .def_prop_ro("source", &PythonPlan::source, "tuned, similar, default or given.")
      .def_prop_ro("reason", &PythonPlan::reason, "Why the look-up found no tuned schedule.")
      .def("_queue", &PythonPlan::queue)
      .def_prop_ro("target",
                   [](Self self) {
                     return self.device() == kHost ? "cpu" : fmt::format("cuda:{}", self.device());
                   })
      .def_prop_ro("_provisional", &PythonPlan::provisional)
      .def_prop_ro("schedule", [](Self self) { return to_string(self.with_plan(&Plan::schedule)); })
      .def_prop_ro("pack_seconds", [](Self self) { return self.with_plan(&Plan::pack_seconds); })
      .def_prop_ro("packed_bytes", [](Self self) { return self.with_plan(&Plan::packed_bytes); })
      .def_prop_ro("dims", [](Self self) { return self.workload().dims; })
      .def_prop_ro("dtype", [](Self self) { return to_string(self.workload().dtype); })
      .def_prop_ro("inputs", [](Self self) { return self.shapes(self.workload().inputs); })
      .def_prop_ro("outputs", [](Self self) { return self.shapes(self.workload().outputs); })
      .def("__repr__", [](Self self) {
        return fmt::format("<sptune.Plan {} {}, {}>", self.workload().program.name,
                           assignments_text(self.workload().dims), self.source());
      });

  module.attr("DEFAULT_CALLS") = kDefaultCalls;
  module.def("default_log_path", &default_log_path);
  module.def("tuned_is_required", &tuned_is_required);
  module.def("log_state", &log_state);
  module.def(
      "look_up",
      [](const Workload& workload, const std::string& target, int threads, const std::string& db,
         int64_t calls, bool require) {
        return new PythonPlan(look_up(workload, find_target(target, threads),
                                      {.log_path = db, .calls = calls, .require_tuned = require}));
      },
      WithoutGil());
  module.def(
      "apply_schedule",
      [](const Workload& workload, const std::string& target, int threads,
         const std::string& schedule) {
        return new PythonPlan(
            {Plan(workload, parse_schedule(schedule), find_target(target, threads)),
             ScheduleSource::Given});
      },
      WithoutGil());
  nb::class_<SizeClasses>(module, "SizeClasses")
      .def(
          "__init__",
          [](SizeClasses* self, const Workload& example, const std::string& target, int threads,
             bool require) {
            new (self)
                SizeClasses(example, find_target(target, threads), {.require_tuned = require});
          },
          WithoutGil())
      .def(
          "look_up",
          [](const SizeClasses& self, const Workload& workload) {
            return new PythonPlan(self.look_up(workload));
          },
          WithoutGil());
}

}  // namespace sptune
