// Plans, and the look-ups that give them.
#include "core/error.h"
#include "python_plan.h"
#include "runtime/find_target.h"

namespace sptune {
namespace {

template <typename Member>
auto of_plan(const PythonPlan& self, Member member) {
  return without_gil([&] { return self.shared().with_plan(member); });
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
      .def_prop_ro(
          "source", [](Self self) { return to_string(self.shared().source()); },
          "tuned, similar, default or given.")
      .def_prop_ro(
          "reason", [](Self self) { return self.shared().reason(); },
          "Why the look-up found no tuned schedule.")
      .def("_queue", &PythonPlan::queue)
      .def_prop_ro("target",
                   [](Self self) {
                     return self.device() == kHost ? "cpu" : fmt::format("cuda:{}", self.device());
                   })
      .def_prop_ro("_provisional", [](Self self) { return self.shared().provisional(); })
      .def_prop_ro("schedule", [](Self self) { return to_string(of_plan(self, &Plan::schedule)); })
      .def_prop_ro("pack_seconds", [](Self self) { return of_plan(self, &Plan::pack_seconds); })
      .def_prop_ro("packed_bytes", [](Self self) { return of_plan(self, &Plan::packed_bytes); })
      .def_prop_ro("dims", [](Self self) { return self.dims(); })
      .def_prop_ro("dtype", [](Self self) { return to_string(self.dtype()); })
      .def_prop_ro("inputs", [](Self self) { return self.shapes(self.shared().inputs()); })
      .def_prop_ro("outputs", [](Self self) { return self.shapes(self.shared().outputs()); })
      .def("__repr__", [](Self self) {
        return fmt::format("<sptune.Plan {} {}, {}>", self.op(), assignments_text(self.dims()),
                           to_string(self.shared().source()));
      });

  module.attr("DEFAULT_CALLS") = kDefaultCalls;
  module.def("default_log_path", &default_log_path);
  module.def("tuned_is_required", &tuned_is_required);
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
