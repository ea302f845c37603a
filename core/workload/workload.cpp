#include "core/workload/workload.h"

#include <algorithm>

#include "core/error.h"
#include "core/workload/arguments.h"
#include "core/workload/bounds.h"
#include "core/workload/dimensions.h"
#include "core/workload/given.h"
#include "core/workload/indices.h"
#include "core/workload/stand_ins.h"
#include "core/workload/structures.h"
#include "core/workload/values.h"

namespace sptune {
namespace {

/// The extents of structures, and those of index operands unless they are widths of features too,
/// which kernels want as constants.
Names find_graph_dims(const Program& program) {
  Names names;
  for (const Operand& operand : program.operands) {
    if (!operand.index_range) continue;
    names.insert((*operand.index_range)->name);
    for (const Axis& axis : operand.axes) names.insert(axis.extent->name);
  }
  for (const Operand& operand : program.operands) {
    if (operand.axes.size() < 2) continue;
    if (operand.axes.back().kind == AxisKind::Dense) names.erase(operand.axes.back().extent->name);
  }
  for (const Operand& operand : program.operands) {
    if (!operand.owns_structure()) continue;
    for (const Axis& axis : level_axes(program, operand.name)) names.insert(axis.extent->name);
  }
  names.erase("");  // Of the extents that are not plain.
  return names;
}

class Builder {
 public:
  explicit Builder(const WorkloadRequest& request)
      : request_(request),
        program_(request.program),
        dimensions_(program_, request.dims),
        given_(sort_request(request, dimensions_)),
        workload_{
            .program = program_, .graph_dims = find_graph_dims(program_), .dtype = request.dtype} {
    for (const Operand& operand : program_.operands) {
      if (operand.is_sparse() && is_read(program_, operand.name)) weighted_.push_back(&operand);
    }
  }

  Workload build() && {
    match_operands();
    check_structures_present();
    workload_.dims = dimensions_.solve();
    check_bounds(program_, workload_.dims);
    for (const Operand& operand : program_.operands) {
      if (operand.owns_structure()) workload_.structures[operand.name] = structure(operand);
      if (operand.index_range) workload_.indices[operand.name] = indices(operand);
    }
    add_values();
    for (const View& view : program_.views) {
      workload_.structures[view.name] = derive_view(workload_, view);
    }
    add_shapes();
    return std::move(workload_);
  }

 private:
  int64_t value_of(const Expr& extent) const { return evaluate(extent, workload_.dims); }

  const Tensor* given(const Operand& operand) const {
    const auto found = given_.operands.find(operand.name);
    return found == given_.operands.end() ? nullptr : &found->second;
  }

  // Dimensions.

  bool has_values_per_call() const {
    if (request_.values) return request_.values == ValuesKind::Call;
    return std::ranges::any_of(weighted_,
                               [&](const Operand* one) { return given(*one) != nullptr; });
  }

  /// What was given for a sparse operand, or else what its structure came with.
  std::optional<Tensor> given_values(const Operand& operand) const {
    if (given(operand) != nullptr) return *given(operand);
    const auto found = given_.structures.find(operand.name);
    if (found == given_.structures.end() || generated_.contains(operand.name)) return std::nullopt;
    return found->second.values;
  }

  void match_operands() {
    for (const bool tuples : {true, false}) {
      for (const Operand& operand : program_.operands) {
        const Tensor* tensor = given(operand);
        if (tensor == nullptr || operand.holds_tuples != tuples || operand.is_sparse()) continue;
        dimensions_.match_shape(operand, tensor->shape);
        if (!operand.index_range || tuples) continue;
        dimensions_.prefer(*operand.index_range, index_bound(operand.name, *tensor));
      }
    }
    for (const Operand* operand : weighted_) match_values(*operand);
  }

  void match_values(const Operand& operand) {
    const Tensor* tensor = given(operand);
    if (tensor != nullptr && request_.values == ValuesKind::None) {
      throw Error("{} is given values, but the kind of values is 'none'", operand.name);
    }
    if (has_values_per_call()) {
      if (tensor != nullptr) dimensions_.match_shape(operand, tensor->shape);
    } else if (const auto values = given_values(operand); request_.values != ValuesKind::None) {
      // One fixed number for each entry serves every head.
      if (values && values->shape.size() != 1) dimensions_.match_shape(operand, values->shape);
    }
  }

  void check_structures_present() const {
    const auto is_known = [&](const Axis& axis) { return dimensions_.is_known(axis.extent); };
    for (const Operand& operand : program_.operands) {
      if (!operand.owns_structure() || operand.tiling) continue;
      if (given_.structures.contains(operand.name)) continue;
      if (request_.generate_missing &&
          std::ranges::all_of(level_axes(program_, operand.name), is_known)) {
        continue;
      }
      throw Error("{} needs {} for {}", program_.name,
                  operand.is_sparse() ? "a graph" : "offsets or a graph", to_string(operand));
    }
  }

  // Structures and indices.

  int64_t narrow_extent(const Expr& extent) const {
    const int64_t value = value_of(extent);
    if (value <= kMaxExtent) return value;
    throw Error("{} is {}, but structures and indices reach {} at most", to_string(extent), value,
                kMaxExtent);
  }

  SparseTensor structure(const Operand& operand) {
    const std::vector<Axis> axes = level_axes(program_, operand.name);
    const auto found = given_.structures.find(operand.name);
    SparseTensor tensor = found == given_.structures.end() ? stand_in(operand) : found->second;
    if (given_.lacks_relations && workload_.structures.empty()) {
      tensor = with_relations(tensor, narrow_extent(axes[0].extent));
    }
    for (int level = 0; level < operand.levels; ++level) {
      const int64_t extent = narrow_extent(axes[level].extent);
      if (level == tensor.rank()) {
        tensor = with_random_level(std::move(tensor), axes[level].kind, extent);
        generated_.insert(operand.name);
      }
      if (tensor.levels[level].extent > extent) {
        throw Error("{} has a run of {}, but {} is {}", operand.name, tensor.levels[level].extent,
                    to_string(axes[level].extent), extent);
      }
      tensor.levels[level].extent = extent;
    }
    tensor.values.reset();
    return tensor;
  }

  /// As much of a missing structure as follows from the others.
  SparseTensor stand_in(const Operand& operand) const {
    if (const std::optional<Tiling>& tiling = operand.tiling) {
      return touched_tiles(workload_.structures.at(tiling->base), value_of(tiling->sizes[0]),
                           value_of(tiling->sizes[1]));
    }
    const auto is_same = [](const Axis& a, const Axis& b) {
      return a.kind == b.kind && a.extent == b.extent;
    };
    for (const auto& [name, other] : workload_.structures) {
      if (std::ranges::equal(level_axes(program_, name), level_axes(program_, operand.name),
                             is_same)) {
        return half_redrawn(other);
      }
    }
    return {.levels = {{narrow_extent(operand.axes[0].extent)}}};
  }

  SparseTensor with_relations(const SparseTensor& matrix, int64_t relations) const {
    if (!given_.relations) {
      return join_relations(matrix, random_indices("type", matrix.entries(), relations), relations);
    }
    if (given_.relations->shape != Shape{matrix.entries()}) {
      throw Error("type has shape {}, but the graph has {} entries",
                  to_string(given_.relations->shape), matrix.entries());
    }
    return join_relations(matrix, as_array(checked_indices("type", *given_.relations, relations)),
                          relations);
  }

  Tensor indices(const Operand& operand) const {
    const Expr& extent = operand.index_range.value();
    const int64_t range = narrow_extent(extent);
    const Shape shape = caller_shape(operand);
    if (const Tensor* tensor = given(operand)) {
      if (operand.holds_tuples)
        return checked_tuples(operand.name, *tensor, dimensions_.unfolded(extent));
      return checked_indices(operand.name, *tensor, range);
    }
    if (!request_.generate_missing) {
      throw Error("{} needs the integers {}", program_.name, to_string(operand));
    }
    const int64_t count = checked_size(operand.name, shape);
    Tensor made = as_tensor(random_indices(operand.name, count, range));
    made.shape = operand.holds_tuples ? Shape{1, count} : shape;
    return made;
  }

  // Values and shapes.

  /// Also checks that what was given has a row for each entry.
  Shape caller_shape(const Operand& operand) const {
    Shape shape = dimensions_.caller_shape(operand);
    const Tensor* tensor = given(operand);
    if (operand.levels > 0) {
      const int64_t entries =
          workload_.structures.at(operand.structure).positions(operand.levels - 1);
      if (tensor != nullptr && tensor->shape[0] != entries) {
        throw Error("{} has shape {}, but the structure of {} has {} entries", operand.name,
                    to_string(tensor->shape), operand.structure, entries);
      }
      shape.insert(shape.begin(), entries);
    }
    checked_size(operand.name, shape);
    return shape;
  }

  /// Whether its values are made up, given that they are fixed. One number for each entry cannot
  /// stand for a block.
  bool lacks_values(const Operand& operand) const {
    if (!request_.generate_missing) return false;
    const std::optional<Tensor> values = given_values(operand);
    return !values || (values->shape.size() == 1 && has_blocks(operand, caller_shape(operand)));
  }

  bool needs_fixed_values(const Operand& operand) const {
    const std::optional<Tensor> values = given_values(operand);
    if (values && !is_all_ones(*values)) return true;
    return lacks_values(operand) &&
           (generated_.contains(operand.name) || has_blocks(operand, caller_shape(operand)));
  }

  ValuesKind values_kind() const {
    if (request_.values) return *request_.values;
    if (has_values_per_call()) return ValuesKind::Call;
    const auto is_fixed = [&](const Operand* operand) { return needs_fixed_values(*operand); };
    return std::ranges::any_of(weighted_, is_fixed) ? ValuesKind::Fixed : ValuesKind::None;
  }

  void add_values() {
    if (weighted_.empty()) return;
    workload_.values = values_kind();
    if (workload_.values != ValuesKind::Fixed) return;
    for (const Operand* operand : weighted_) {
      workload_.structures.at(operand->name).values = fixed_values(*operand);
    }
  }

  Tensor fixed_values(const Operand& operand) const {
    const DType dtype = compute_type(workload_.dtype);
    const Shape shape = caller_shape(operand);
    if (lacks_values(operand)) return random_tensor(dtype, shape, /*seed=*/0);
    const Tensor values = spread_values(operand, given_values(operand), dtype, shape);
    if (given(operand) == nullptr || given(operand)->data != values.data) return values;
    // A structure's values are shared, but an operand's array may change later.
    Tensor copy = allocate_tensor(dtype, values.shape);
    copy_elements(values, copy);
    return copy;
  }

  void add_shapes() {
    for (const Operand& operand : program_.operands) {
      if (operand.index_range || (operand.owns_structure() && !is_read(program_, operand.name)))
        continue;
      if (operand.is_sparse() && workload_.values != ValuesKind::Call) continue;
      const Shape shape = caller_shape(operand);
      if (operand.role == Role::Temporary) continue;
      auto& shapes = operand.role == Role::Input ? workload_.inputs : workload_.outputs;
      shapes[operand.name] = given(operand) != nullptr ? given(operand)->shape : shape;
    }
  }

  const WorkloadRequest& request_;
  const Program& program_;
  Dimensions dimensions_;
  Given given_;
  Workload workload_;
  std::vector<const Operand*> weighted_;  ///< The sparse inputs whose values are read.
  Names generated_;                       ///< The structures whose last level is made up.
};

}  // namespace

Workload make_workload(const WorkloadRequest& request) { return Builder(request).build(); }

}  // namespace sptune
