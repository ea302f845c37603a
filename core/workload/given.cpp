#include "core/workload/given.h"

#include <algorithm>

#include "core/error.h"
#include "core/language/suggestion.h"
#include "core/workload/indices.h"
#include "core/workload/structures.h"

namespace sptune {
namespace {

std::optional<Tensor> take(Tensors& tensors, const std::string& name) {
  auto node = tensors.extract(name);
  return node ? std::optional(node.mapped()) : std::nullopt;
}

/// A ragged operand's levels from `T.offsets1`, `T.offsets2`, ... One that is nothing but a
/// structure of two levels takes the offsets under its own name.
void take_offsets(const Program& program, const Operand& operand, Given& given) {
  const bool is_plain = operand.levels == 2 && !is_read(program, operand.name);
  SparseTensor tensor;
  for (int level = 1; level < operand.levels; ++level) {
    const std::string name =
        is_plain ? operand.name : fmt::format("{}.offsets{}", operand.name, level);
    const std::optional<Tensor> found = take(given.operands, name);
    if (!found && level == 1) return;
    if (!found) throw Error("{} is missing: each ragged level needs its offsets", name);
    const Array<int64_t> offsets = checked_offsets(name, *found);
    if (level == 1) tensor.levels.push_back({offsets.size() - 1});
    if (offsets.size() != tensor.entries() + 1) {
      throw Error("{} has {} elements, but the level above needs {}", name, offsets.size(),
                  tensor.entries() + 1);
    }
    tensor.levels.push_back({0, offsets});
  }
  given.structures[operand.name] = std::move(tensor);
}

void add_indices(const Operand& operand, Tensor indices, int64_t range, Dimensions& dimensions,
                 Given& given) {
  if (operand.holds_tuples) indices.shape.insert(indices.shape.begin(), 1);
  if (!given.operands.emplace(operand.name, std::move(indices)).second) {
    throw Error("{} is given twice: the graph holds it already", operand.name);
  }
  dimensions.match(operand.index_range.value(), range, "the graph");
}

/// An operator whose only structure is a transposed index operand takes the graph's columns.
void take_graph_as_indices(const Program& program, const SparseTensor& graph,
                           Dimensions& dimensions, Given& given) {
  if (program.views.empty()) throw Error("{} takes no graph", program.name);
  add_indices(program.operand(program.views.front().base), as_tensor(to_coordinates(graph).back()),
              graph.levels.back().extent, dimensions, given);
}

void take_graph(const Program& program, const SparseTensor& graph, Dimensions& dimensions,
                Given& given) {
  const auto owner = std::ranges::find_if(program.operands, &Operand::owns_structure);
  if (owner == program.operands.end())
    return take_graph_as_indices(program, graph, dimensions, given);
  const auto [placed, is_new] = given.structures.emplace(owner->name, graph);
  if (!is_new) throw Error("{} is given twice: as the graph, and by name", owner->name);

  const auto key = std::ranges::find_if(program.operands, [&](const Operand& operand) {
    return operand.index_range && operand.structure == owner->name && operand.axes.size() == 2;
  });
  if (graph.rank() == 3 && owner->levels == 2 && key != program.operands.end()) {
    auto [matrix, relations] = split_relations(graph);
    placed->second = std::move(matrix);
    add_indices(*key, as_tensor(relations), graph.rows(), dimensions, given);
  }
  if (graph.rank() == 2 && owner->levels == 3 && owner->is_sparse()) {
    if (program.find_operand("type") == nullptr) given.relations = take(given.operands, "type");
    given.lacks_relations = given.relations || (dimensions.is_known(owner->axes[0].extent) &&
                                                !dimensions.is_known(owner->axes[2].extent));
  }
}

void match_structure(const Operand& operand, SparseTensor& tensor, size_t first_level,
                     Dimensions& dimensions) {
  const auto axes = std::span(operand.axes).subspan(first_level);
  tensor = with_level_kinds(std::move(tensor), axes);
  for (int level = 0; level < tensor.rank(); ++level) {
    const int64_t extent = tensor.levels[level].extent;
    if (axes[level].kind == AxisKind::Ragged) {
      dimensions.prefer(axes[level].extent, extent);
    } else {
      dimensions.match(axes[level].extent, extent, "the structure of " + operand.name);
    }
  }
}

void check_operand_names(const Program& program, const Tensors& operands) {
  std::vector<std::string> names;
  for (const Operand& operand : program.operands) {
    if (operand.role != Role::Temporary) names.push_back(operand.name);
  }
  for (const auto& [name, tensor] : operands) {
    if (std::ranges::count(names, name) == 0) {
      throw Error("{} has no operand '{}' (it has {}){}", program.name, name, listing(names),
                  suggestion(name, names));
    }
    if (program.operand(name).owns_structure() && !is_read(program, name)) {
      throw Error("{} uses only the structure of {}, so it takes no values", program.name, name);
    }
  }
}

}  // namespace

Given sort_request(const WorkloadRequest& request, Dimensions& dimensions) {
  const Program& program = request.program;
  Given given{.structures = request.structures, .operands = request.operands};
  for (const View& view : program.views) given.structures.erase(view.name);
  for (const Operand& operand : program.operands) {
    if (operand.owns_structure() && !operand.is_sparse()) take_offsets(program, operand, given);
  }
  if (request.graph) take_graph(program, *request.graph, dimensions, given);
  check_operand_names(program, given.operands);

  const auto first = std::ranges::find_if(program.operands, &Operand::owns_structure);
  for (auto& [name, tensor] : given.structures) {
    const Operand* operand = program.find_operand(name);
    if (operand == nullptr || !operand->owns_structure()) {
      throw Error("{} has no sparse or ragged input '{}'", program.name, name);
    }
    const size_t first_level = given.lacks_relations && operand == &*first ? 1 : 0;
    const bool can_complete = request.generate_missing || (first_level == 1 && given.relations);
    if (tensor.rank() > operand->levels || (tensor.rank() < operand->levels && !can_complete)) {
      throw Error("the structure given for {} has {} levels, but {} has {}{}", name, tensor.rank(),
                  to_string(*operand), operand->levels,
                  first_level == 1 ? "; give each entry's relation as the operand 'type'" : "");
    }
    match_structure(*operand, tensor, first_level, dimensions);
  }
  if (given.relations)
    dimensions.prefer(first->axes[0].extent, index_bound("type", *given.relations));
  return given;
}

}  // namespace sptune
