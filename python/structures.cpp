// Graphs, and the workloads that are made of them.
#include <algorithm>

#include "arrays.h"
#include "bindings.h"
#include "core/data/graph_stats.h"
#include "core/data/hash.h"
#include "core/data/recent.h"
#include "core/data/shares.h"
#include "core/error.h"
#include "core/io/graph_source.h"
#include "core/workload/indices.h"
#include "db/record.h"
#include "ops/catalogue.h"
#include "runtime/derived_graphs.h"

namespace sptune {
namespace {

Array<int64_t> copied_offsets(nb::handle array) {
  const Tensor given = import_tensor(array, "the row pointer");
  const Tensor copy = allocate_tensor(DType::I64, given.shape);
  without_gil([&] { copy_elements(given, copy); });
  return {copy.elements<const int64_t>(), copy.owner};
}

Array<int32_t> copied_coordinates(std::string_view name, nb::handle array, int64_t extent) {
  const Tensor given = import_tensor(array, name);
  return without_gil([&] { return as_array(checked_indices(name, given, extent)); });
}

/// Of the type, the shape and every element. Nothing for an array on a GPU.
std::optional<std::string> checksum(nb::handle array) {
  Tensor tensor = import_anywhere(array, "an array");
  if (tensor.device != kHost) return std::nullopt;
  const nb::gil_scoped_release release;
  std::string text = to_string(tensor.shape).append(to_string(tensor.dtype));
  if (tensor.shape.size() == 2 && !tensor.is_contiguous()) {  // Most likely stored by columns.
    std::ranges::reverse(tensor.shape);
    std::ranges::reverse(tensor.strides);
    text += 'T';
  }
  const Tensor plain = contiguous(tensor, tensor.dtype);
  const int shares = shares_for(plain.bytes() / 16);
  const size_t start = text.size();
  text.resize(start + shares * kDigestBytes);
  in_shares(shares, plain.bytes(), [&](int share, int64_t first, int64_t end) {
    const char* const bytes = static_cast<const char*>(plain.data);
    hex_digest({bytes + first, bytes + end})
        .copy(&text[start + share * kDigestBytes], kDigestBytes);
  });
  return text;
}

/// Parsing would take longer than all else that a small graph needs. The GIL guards what is kept.
Program parsed(std::string_view op, const Settings& settings) {
  static auto& recent = *new Recent<Program>(32);
  std::string key = fmt::format("{}\n{}", op, operator_text(op));
  for (const auto& [name, value] : settings) key += fmt::format("\n{}={}", name, value);
  if (const Program* program = recent.find(key)) return *program;
  Program program = load_operator(op, settings);
  recent.add(std::move(key), program);
  return program;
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
      .def_prop_ro("rank", &SparseTensor::rank)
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
             for (const auto& axis : without_gil([&] { return to_coordinates(self); }))
               axes.append(export_tensor(copy_of(as_tensor(axis))));
             return axes;
           })
      .def("values", [](const SparseTensor& self) {
        return self.values ? export_tensor(copy_of(*self.values)) : nb::none();
      });

  module.def("empty_tensor", [](const Shape& shape, std::string_view dtype) {
    return export_tensor(allocate_tensor(parse_real_dtype(dtype), shape), /*to_torch=*/true);
  });
  module.def("checksum", &checksum);
  module.def("load_graph", &read_graph, nb::arg("source"), nb::kw_only(), nb::arg("nodes").none(),
             nb::arg("transpose"), nb::arg("undirected"), nb::arg("self_loops"), nb::arg("format"),
             nb::arg("columns"), nb::arg("relabel"), nb::arg("mapping"));
  module.def(
      "from_csr",
      [](int64_t columns, nb::handle offsets, nb::handle coordinates, nb::handle values) {
        return from_csr(columns, copied_offsets(offsets),
                        copied_coordinates("the column index", coordinates, columns),
                        copied_values(values));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def(
      "from_coordinates",
      [](const Shape& shape, const nb::dict& axes, nb::handle values) {
        std::vector<Array<int32_t>> coordinates;
        for (const auto [name, axis] : axes) {
          coordinates.push_back(copied_coordinates(nb::cast<std::string_view>(name), axis,
                                                   shape.at(coordinates.size())));
        }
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
        WorkloadRequest request = {.program = parsed(op, settings),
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
