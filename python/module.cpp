// sptune._core: the runtime as the Python package needs it. `_core.pyi` lists what is here.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <mutex>
#include <shared_mutex>

#include "arrays.h"
#include "core/data/graph_stats.h"
#include "core/error.h"
#include "core/io/graph_source.h"
#include "core/workload/arguments.h"
#include "core/workload/indices.h"
#include "ops/catalogue.h"
#include "runtime/lookup.h"
#include "runtime/tuning.h"

namespace nb = nanobind;

namespace sptune {
namespace {

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

template <typename Body>
auto without_gil(Body body) {
  const nb::gil_scoped_release release;
  return body();
}

/// What outlives a call is copied, so that no later change by the caller can undo a check.
Tensor copy_of(const Tensor& tensor) {
  Tensor copy = allocate_tensor(tensor.dtype, tensor.shape);
  without_gil([&] { copy_elements(tensor, copy); });
  return copy;
}

template <typename T>
Array<T> copied_integers(nb::handle array, DType dtype) {
  const Tensor copy = copy_of(import_tensor(array, "an index array"));
  SPTUNE_ASSERT(copy.dtype == dtype);
  return {copy.elements<const T>(), copy.owner};
}

std::optional<Tensor> copied_values(nb::handle values) {
  if (values.is_none()) return std::nullopt;
  return copy_of(import_tensor(values, "weight"));
}

void bind_structures(nb::module_& module) {
  nb::class_<SparseTensor>(module, "Structure")
      .def_prop_ro("shape", &shape_of)
      .def_prop_ro("entries", &SparseTensor::entries)
      .def("hash", &structure_hash, WithoutGil())
      .def("coordinates",
           [](const SparseTensor& self) {
             nb::list axes;
             for (const auto& axis : to_coordinates(self))
               axes.append(export_tensor(copy_of(as_tensor(axis))));
             return axes;
           })
      .def("values", [](const SparseTensor& self) {
        return self.values ? export_tensor(copy_of(*self.values)) : nb::none();
      });

  module.def(
      "load_graph", [](const std::string& source) { return load_graph(source).tensor; },
      WithoutGil());
  module.def(
      "from_csr",
      [](int64_t columns, nb::handle offsets, nb::handle coordinates, nb::handle values) {
        return from_csr(columns, copied_integers<int64_t>(offsets, DType::I64),
                        copied_integers<int32_t>(coordinates, DType::I32), copied_values(values));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def(
      "from_coordinates",
      [](const Shape& shape, const nb::list& axes, nb::handle values) {
        std::vector<Array<int32_t>> coordinates;
        for (const nb::handle axis : axes)
          coordinates.push_back(copied_integers<int32_t>(axis, DType::I32));
        const std::optional<Tensor> kept = copied_values(values);
        return without_gil([&] { return from_coordinates(shape, coordinates, kept); });
      },
      nb::arg(), nb::arg(), nb::arg().none());
}

void bind_workloads(nb::module_& module) {
  nb::enum_<ValuesKind>(module, "ValuesKind")
      .value("none", ValuesKind::None)
      .value("fixed", ValuesKind::Fixed)
      .value("call", ValuesKind::Call);
  nb::class_<Workload>(module, "Workload").def_ro("dims", &Workload::dims);

  module.def("parameters", [](std::string_view op) { return load_operator(op).settings; });
  module.def(
      "make_workload",
      [](std::string_view op, const Settings& settings, std::optional<SparseTensor> graph,
         Structures structures, const nb::dict& operands, Dims dims, std::string_view dtype,
         std::optional<ValuesKind> values, bool generate_missing) {
        WorkloadRequest request = {.program = load_operator(op, settings),
                                   .graph = std::move(graph),
                                   .structures = std::move(structures),
                                   .dims = std::move(dims),
                                   .dtype = parse_real_dtype(dtype),
                                   .values = values,
                                   .generate_missing = generate_missing};
        for (const auto [key, array] : operands) {
          const auto name = nb::cast<std::string>(key);
          request.operands[name] = import_tensor(array, name);
        }
        return without_gil([&] { return make_workload(request); });
      },
      nb::arg("op"), nb::arg("settings"), nb::arg("graph").none(), nb::arg("structures"),
      nb::arg("operands"), nb::arg("dims"), nb::arg("dtype"), nb::arg("values").none(),
      nb::arg("generate_missing"));
}

/// Python threads may call a plan and set its values at any time, so this keeps the two apart.
class PythonPlan {
 public:
  PythonPlan(Plan plan, std::string source, std::string reason)
      : plan_(std::move(plan)), source_(std::move(source)), reason_(std::move(reason)) {
    for (const Operand& operand : workload().program.operands) {
      if (workload().outputs.contains(operand.name)) output_names_.push_back(operand.name);
    }
  }

  const Plan& plan() const { return plan_; }
  const Workload& workload() const { return plan_.workload(); }
  const std::string& source() const { return source_; }
  const std::string& reason() const { return reason_; }

  nb::object call(nb::handle out, const nb::kwargs& operands) const {
    Tensors inputs;
    bool to_torch = false;
    for (const auto [key, array] : operands) {
      const auto name = nb::cast<std::string_view>(key);
      inputs.emplace(name, import_tensor(array, name));
      to_torch = to_torch || is_torch_tensor(array);
    }
    const Tensors outputs = out.is_none() ? allocate_outputs(workload()) : import_outputs(out);
    without_gil([&] {
      const std::shared_lock lock(values_mutex_);
      plan_(inputs, outputs);
    });
    if (!out.is_none()) return nb::borrow(out);
    if (outputs.size() == 1) return export_tensor(outputs.begin()->second, to_torch);
    nb::list results;
    for (const std::string& name : output_names_)
      results.append(export_tensor(outputs.at(name), to_torch));
    return nb::tuple(results);
  }

  void set_values(nb::handle values, const std::optional<std::string>& operand) {
    const std::string name = operand ? *operand : first_structure();
    const Tensor copy = copy_of(import_tensor(values, name));
    without_gil([&] {
      const std::unique_lock lock(values_mutex_);
      plan_.set_values(name, copy);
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
  Tensors import_outputs(nb::handle out) const {
    const nb::tuple arrays =
        nb::isinstance<nb::tuple>(out) ? nb::borrow<nb::tuple>(out) : nb::make_tuple(out);
    if (arrays.size() != output_names_.size()) {
      throw Error("{} has {} outputs, but out holds {}; pass a tuple in the order of plan.outputs",
                  workload().program.name, output_names_.size(), arrays.size());
    }
    Tensors outputs;
    for (size_t k = 0; k < arrays.size(); ++k) {
      outputs[output_names_[k]] = import_tensor(arrays[k], output_names_[k], Use::Write);
    }
    return outputs;
  }

  std::string first_structure() const {
    for (const Operand& operand : workload().program.operands) {
      if (operand.owns_structure()) return operand.name;
    }
    throw Error("{} has no sparse input whose values could be set", workload().program.name);
  }

  Plan plan_;
  std::string source_, reason_;
  std::vector<std::string> output_names_;
  mutable std::shared_mutex values_mutex_;
};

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
      .def_prop_ro("schedule", [](Self self) { return to_string(self.plan().schedule()); })
      .def_prop_ro("pack_seconds", [](Self self) { return self.plan().pack_seconds(); })
      .def_prop_ro("packed_bytes", [](Self self) { return self.plan().packed_bytes(); })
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
  module.def(
      "look_up",
      [](const Workload& workload, int threads, const std::string& db, int64_t calls) {
        FoundPlan found = look_up(workload, host_target(threads), {.log_path = db, .calls = calls});
        return new PythonPlan(std::move(found.plan), std::string(to_string(found.source)),
                              found.reason);
      },
      WithoutGil());
  module.def(
      "apply_schedule",
      [](const Workload& workload, int threads, const std::string& schedule) {
        return new PythonPlan(Plan(workload, parse_schedule(schedule), host_target(threads)),
                              "given", "");
      },
      WithoutGil());
}

/// Ends the run when a signal handler raises, as Ctrl-C does, and then passes its exception on.
TuneResult tune_interruptibly(const Workload& workload, TuneOptions options) {
  std::optional<nb::python_error> raised;
  options.interrupted = [&] {
    const nb::gil_scoped_acquire acquire;
    if (!raised && PyErr_CheckSignals() != 0) raised.emplace();
    return raised.has_value();
  };
  try {
    TuneResult result = without_gil([&] { return tune(workload, options); });
    if (!raised) return result;
  } catch (const Error&) {
    if (!raised) throw;
  }
  throw std::move(*raised);
}

void bind_tuning(nb::module_& module) {
  nb::class_<TuneResult>(module, "TuneResult", "The best schedule that sptune.tune found.")
      .def_ro("schedule", &TuneResult::schedule)
      .def_ro("time_us", &TuneResult::time_us)
      .def_ro("default_time_us", &TuneResult::default_time_us)
      .def_ro("pack_seconds", &TuneResult::pack_seconds)
      .def_ro("packed_bytes", &TuneResult::packed_bytes)
      .def_ro("trials", &TuneResult::trials)
      .def_ro("failures", &TuneResult::failures)
      .def_ro("seconds", &TuneResult::seconds)
      .def("__repr__", [](const TuneResult& self) {
        return fmt::format("<sptune.TuneResult {:.1f} us, default {:.1f} us, {} trials>",
                           self.time_us, self.default_time_us, self.trials);
      });
  module.def(
      "tune",
      [](const Workload& workload, const std::filesystem::path& db, const std::string& graph_name,
         int threads, std::optional<int> trials, std::optional<double> seconds,
         const std::string& strategy, uint64_t seed, int64_t calls, bool progress,
         const std::filesystem::path& programs) {
        return tune_interruptibly(workload, {.db = db,
                                             .graph_name = graph_name,
                                             .threads = threads,
                                             .trials = trials,
                                             .seconds = seconds,
                                             .strategy = strategy,
                                             .seed = seed,
                                             .calls = calls,
                                             .progress = progress,
                                             .programs = programs});
      },
      nb::arg("workload"), nb::arg("db"), nb::arg("graph_name"), nb::arg("threads"),
      nb::arg("trials").none(), nb::arg("seconds").none(), nb::arg("strategy"), nb::arg("seed"),
      nb::arg("calls"), nb::arg("progress"), nb::arg("programs"));
}

}  // namespace
}  // namespace sptune

NB_MODULE(_core, module) {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const sptune::Error& error) {
      // A message may quote bytes of a damaged file.
      PyErr_Format(PyExc_ValueError, "%s", error.what());
    }
  });
  sptune::bind_structures(module);
  sptune::bind_workloads(module);
  sptune::bind_plans(module);
  sptune::bind_tuning(module);
}
