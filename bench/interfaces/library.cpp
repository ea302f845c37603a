// The C++ library as a module of the benchmark's process, so that it takes turns with the others.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <sptune/sptune.h>

namespace nb = nanobind;

namespace {

using Arrays = std::map<std::string, nb::ndarray<nb::c_contig>>;
using Words = std::map<std::string, std::string>;

/// Reals are f32, and integers i64.
sptune::Views views_of(const Arrays& arrays) {
  sptune::Views views;
  for (const auto& [name, array] : arrays) {
    sptune::View& view = views[name];
    view = {static_cast<float*>(array.data()),
            {array.shape_ptr(), array.shape_ptr() + array.ndim()}};
    if (array.dtype() == nb::dtype<int64_t>()) view.type = sptune::Type::I64;
  }
  return views;
}

struct BoundPlan {
  sptune::Plan plan;
  sptune::Views inputs, outputs;
};

}  // namespace

NB_MODULE(sptune_bench_library, module) {
  nb::class_<BoundPlan>(module, "BoundPlan")
      .def("schedule", [](const BoundPlan& self) { return self.plan.schedule(); })
      .def("repeat", [](const BoundPlan& self, int64_t calls) {
        for (int64_t call = 0; call < calls; ++call) self.plan(self.inputs, self.outputs);
      });
  module.def("bind", [](const std::string& op, const Words& files, const sptune::Sizes& dims,
                        const Words& settings, bool per_call, const Arrays& indices,
                        const Arrays& inputs, const Arrays& outputs, const Arrays& blocks) {
    sptune::PlanOptions options{.settings = settings, .indices = views_of(indices)};
    if (per_call) options.values = sptune::Values::PerCall;
    std::optional<sptune::Graph> graph;
    for (const auto& [name, file] : files) {
      const sptune::Graph read = sptune::Graph::read(file);
      name.empty() ? static_cast<void>(graph = read) : options.graphs.insert({{name, read}});
    }
    if (const sptune::Views given = views_of(blocks); !given.empty()) {
      graph = sptune::Graph::from_edges(dims.at("M"), dims.at("N"), given.at("columns"),
                                        given.at("rows"), given.at("values"));
    }
    return BoundPlan{{op, graph, dims, options}, views_of(inputs), views_of(outputs)};
  });
}
