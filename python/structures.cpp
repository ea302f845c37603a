// Graphs, and the workloads that are made of them.
#include <algorithm>

#include "arrays.h"
#include "bindings.h"
#include "core/data/graph_stats.h"
#include "core/data/hash.h"
#include "core/error.h"
#include "core/io/graph_source.h"
#include "core/workload/indices.h"
#include "db/record.h"
#include "ops/catalogue.h"
#include "runtime/derived_graphs.h"

namespace sptune {
namespace {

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

/// As bytes, since a file may have any encoding.
nb::list names_list(const std::vector<std::string>& names) {
  nb::list list;
  for (const std::string& name : names) list.append(nb::bytes(name.data(), name.size()));
  return list;
}

nb::tuple read_graph(const std::string& source, std::optional<int64_t> nodes, bool transpose,
                     bool undirected, bool self_loops, const std::string& format,
                     const std::vector<std::string>& columns, bool relabel,
                     const std::string& mapping) {
  const GraphOptions options{nodes,  transpose, undirected, self_loops,
                             format, columns,   relabel,    mapping};
  const LoadedGraph graph = without_gil([&] { return load_graph(source, options); });
  return nb::make_tuple(graph.tensor, graph.notes, names_list(graph.node_names),
                        names_list(graph.relation_names));
}

/// All that tells workloads apart but their structures: "spmm F=8 H=1 f32 values=none reduce=max".
std::string description(const Workload& workload) {
  return fmt::format("{} {} {} values={} {}", workload.program.name,
                     assignments_text(key_dims(workload)), to_string(workload.dtype),
                     to_string(workload.values), assignments_text(workload.program.settings));
}

/// What is kept with a plan must be the host's. Of the rest, only the shapes are used.
Tensor example(const WorkloadRequest& request, const std::string& name, nb::handle array) {
  Tensor tensor = import_anywhere(array, name);
  const Operand* operand = request.program.find_operand(name);
  const bool kept = !is_real(tensor.dtype) || (operand != nullptr && operand->is_sparse() &&
                                               request.values == ValuesKind::Fixed);
  return kept ? import_tensor(array, name) : tensor;
}

}  // namespace

void bind_structures(nb::module_& module) {
  nb::class_<SparseTensor>(module, "Structure")
      .def_prop_ro("shape", &shape_of)
      .def_prop_ro("entries", &SparseTensor::entries)
      .def_prop_ro(
          "value_shape",
          [](const SparseTensor& self) { return self.values ? self.values->shape : Shape{}; })
      .def("transposed", &transposed, WithoutGil())
      .def("averaged", &averaged, WithoutGil())
      .def("unweighted",
           [](const SparseTensor& self) { return SparseTensor{self.levels, self.origin}; })
      .def("ranks",
           [](const SparseTensor& self) {
             return export_tensor(adopt_tensor(DType::I32, ranks_in_rows(self)));
           })
      .def("row_lengths",
           [](const SparseTensor& self) {
             const Array<int64_t>& offsets = self.levels[1].offsets;
             std::vector<int64_t> lengths(self.rows());
             std::transform(offsets.begin() + 1, offsets.end(), offsets.begin(), lengths.begin(),
                            std::minus());
             return export_tensor(adopt_tensor(DType::I64, std::move(lengths)));
           })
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

  module.def("empty_tensor", [](const Shape& shape, std::string_view dtype) {
    return export_tensor(allocate_tensor(parse_real_dtype(dtype), shape), /*to_torch=*/true);
  });
  module.def("checksum", [](nb::handle array) {
    const Tensor given = import_tensor(array, "an array");
    return without_gil([&] {
      const Tensor plain = contiguous(given, given.dtype);
      return fmt::format(
          "{} {} {}", to_string(plain.dtype), to_string(plain.shape),
          hex_digest({static_cast<const char*>(plain.data), static_cast<size_t>(plain.bytes())}));
    });
  });
  module.def("load_graph", &read_graph, nb::arg("source"), nb::kw_only(), nb::arg("nodes").none(),
             nb::arg("transpose"), nb::arg("undirected"), nb::arg("self_loops"), nb::arg("format"),
             nb::arg("columns"), nb::arg("relabel"), nb::arg("mapping"));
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
  nb::class_<Workload>(module, "Workload")
      .def("description", &description)
      .def("size", [](const Workload& self) {
        const SparseTensor* structure = main_structure(self);
        return structure ? nb::make_tuple(structure->rows(), structure->positions(1))
                         : nb::make_tuple(0, 0);
      });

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
          request.operands[name] = example(request, name, array);
        }
        return without_gil([&] { return make_workload(request); });
      },
      nb::arg("op"), nb::arg("settings"), nb::arg("graph").none(), nb::arg("structures"),
      nb::arg("operands"), nb::arg("dims"), nb::arg("dtype"), nb::arg("values").none(),
      nb::arg("generate_missing"));
}

}  // namespace sptune
