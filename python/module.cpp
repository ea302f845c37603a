// sptune._core: the runtime as the Python package needs it.
#include "bindings.h"
#include "core/error.h"

NB_MODULE(_core, module) {
  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const sptune::Error& error) {
      // A message may quote bytes of a damaged file.
      PyErr_Format(PyExc_ValueError, "%s", error.what());
    }
  });
  // PyTorch keeps compiled models, and so their plans, past the end of the interpreter.
  nanobind::set_leak_warnings(false);
  module.attr("VERSION") = SPTUNE_VERSION;
  sptune::bind_structures(module);
  sptune::bind_operators(module);
  sptune::bind_workloads(module);
  sptune::bind_plans(module);
  sptune::bind_steady_plans(module);
  sptune::bind_tuning(module);
  sptune::bind_log(module);
}
