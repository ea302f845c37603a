// The parts of sptune._core, a file for each. `_core.pyi` lists what they define.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace sptune {

namespace nb = nanobind;

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

template <typename Body>
auto without_gil(Body body) {
  const nb::gil_scoped_release release;
  return body();
}

void bind_structures(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_workloads(nb::module_& module);
void bind_plans(nb::module_& module);
void bind_steady_plans(nb::module_& module);
void bind_tuning(nb::module_& module);
void bind_log(nb::module_& module);

}  // namespace sptune
