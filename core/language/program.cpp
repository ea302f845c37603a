// Questions about a `Program`.
#include "core/language/program.h"

#include <algorithm>

#include "core/error.h"

namespace sptune {
namespace {

/// The coordinates in `structure` of the entry where `variable` stands, if it stands on one.
std::vector<Expr> entry_of(const Program& program, const Variable& variable,
                           std::string_view structure) {
  if (!variable.walk) return {};
  std::vector<Expr> entry = variable.walk->path;
  entry.push_back(var(variable.name));
  if (variable.walk->structure == structure) return entry;
  const View* view = program.find_view(variable.walk->structure);
  if (view == nullptr || view->base != structure) return {};
  if (view->kind == View::Kind::Transpose) return {entry[1], entry[0]};
  if (entry.size() == 3) return {entry[0], entry[2]};
  return {};
}

}  // namespace

void fail_at(std::string_view origin, Place place, std::string_view message) {
  throw Error("{}:{}:{}: {}", origin, place.line, place.column, message);
}

bool Operand::is_sparse() const {
  return owns_structure() && std::ranges::any_of(axes, [](const Axis& axis) {
           return axis.kind == AxisKind::Sparse || axis.kind == AxisKind::SparseFixed;
         });
}

const Operand& Program::operand(std::string_view operand_name) const {
  const Operand* found = find_operand(operand_name);
  SPTUNE_ASSERT(found != nullptr);
  return *found;
}

const Operand* Program::find_operand(std::string_view operand_name) const {
  const auto found = std::ranges::find(operands, operand_name, &Operand::name);
  return found == operands.end() ? nullptr : &*found;
}

const View* Program::find_view(std::string_view view_name) const {
  const auto found = std::ranges::find(views, view_name, &View::name);
  return found == views.end() ? nullptr : &*found;
}

std::vector<Variable> all_variables(const Stage& stage) {
  std::vector<Variable> variables = stage.variables;
  if (stage.reduction) {
    const std::vector<Variable>& inner = stage.reduction->variables;
    variables.insert(variables.end(), inner.begin(), inner.end());
  }
  return variables;
}

std::vector<Expr> all_expressions(const Stage& stage) {
  std::vector<Expr> list{stage.value};
  if (const std::optional<Reduction>& reduction = stage.reduction) {
    list.insert(list.end(), {reduction->guard, reduction->body});
    if (reduction->start) list.push_back(*reduction->start);
    if (reduction->count) list.push_back(*reduction->count);
  }
  for (const Variable& variable : all_variables(stage)) {
    if (!variable.walk) continue;
    list.insert(list.end(), variable.walk->path.begin(), variable.walk->path.end());
  }
  return list;
}

bool is_read(const Program& program, std::string_view operand) {
  bool read = false;
  for (const Stage& stage : program.stages) {
    for (const Expr& expr : all_expressions(stage)) {
      visit(expr, [&](const Expr& node) { read |= node->op == Op::Load && node->name == operand; });
    }
  }
  return read;
}

std::vector<Axis> level_axes(const Program& program, std::string_view structure) {
  const View* view = program.find_view(structure);
  const Operand& base = program.operand(view != nullptr ? view->base : structure);
  if (view == nullptr) return {base.axes.begin(), base.axes.begin() + base.levels};
  const Expr rows = base.axes[0].extent;
  const Expr columns = base.index_range ? *base.index_range : base.axes[1].extent;
  if (view->kind == View::Kind::Transpose) {
    return {{AxisKind::Dense, columns}, {AxisKind::Sparse, rows}};
  }
  const Expr keys = program.operand(view->key).index_range.value();
  return {{AxisKind::Dense, rows}, {AxisKind::Sparse, keys}, {AxisKind::Sparse, columns}};
}

Names dimension_names(const Program& program) {
  Names names;
  for (const auto& dim : program.default_dims) names.insert(dim.first);
  for (const Operand& operand : program.operands) {
    for (const Axis& axis : operand.axes) names.merge(free_variables(axis.extent));
    if (operand.index_range) names.merge(free_variables(*operand.index_range));
  }
  return names;
}

const Variable* walker_at(const Program& program, std::span<const Variable> variables,
                          std::string_view structure, std::span<const Expr> coordinates) {
  if (coordinates.size() < 2) return nullptr;
  const auto found = std::ranges::find_if(variables, [&](const Variable& variable) {
    return std::ranges::equal(entry_of(program, variable, structure), coordinates);
  });
  return found == variables.end() ? nullptr : &*found;
}

}  // namespace sptune
