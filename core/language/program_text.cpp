// Prints a `Program` in the operator language's notation.
#include "core/error.h"
#include "core/language/program.h"
#include "core/language/suggestion.h"

namespace sptune {
namespace {

std::string bare_list(std::span<const std::string> items) {
  return items.empty() ? "" : listing(items);
}

std::string axis_text(const Axis& axis) {
  const std::string extent = to_string(axis.extent);
  switch (axis.kind) {
    case AxisKind::Ragged: return "ragged " + extent;
    case AxisKind::Sparse: return "sparse " + extent;
    case AxisKind::SparseFixed: return "fixed " + extent;
    default: return axis.optional ? extent + "?" : extent;
  }
}

std::string variables_text(std::span<const Variable> variables) {
  std::vector<std::string> items;
  for (const Variable& variable : variables) items.push_back(to_string(variable));
  return bare_list(items);
}

std::string operands_text(const Program& program, Role role) {
  std::vector<std::string> items;
  for (const Operand& operand : program.operands) {
    if (operand.role == role) items.push_back(to_string(operand));
  }
  return bare_list(items);
}

std::string reduction_text(const Reduction& reduction) {
  std::string head = variables_text(reduction.variables);
  if (as_constant(reduction.guard) != 1) head += " if " + to_string(reduction.guard);
  if (reduction.start) head += " from " + to_string(*reduction.start);
  const Op op = reduction.body->op;
  const std::string body = to_string(reduction.body);
  const bool is_loose = op == Op::Add || op == Op::Sub || op == Op::Select;
  return fmt::format("{}({}) {}", to_string(reduction.reducer), head,
                     is_loose ? "(" + body + ")" : body);
}

std::string stage_text(const Stage& stage) {
  Expr value = stage.value;
  if (stage.reduction) {
    const std::string text = reduction_text(*stage.reduction);
    const Expr spelled(Node{Op::Var, Type::Real, value == reduced() ? text : "(" + text + ")"});
    value = rewrite(value, [&](const Expr& node) { return node == reduced() ? spelled : node; });
  }
  return fmt::format("{}[{}] = {}", stage.target, variables_text(stage.variables),
                     to_string(value));
}

}  // namespace

std::string text_line(const Program& program, Place place) {
  std::string_view rest = program.text;
  for (int line = 1; line < place.line; ++line) rest.remove_prefix(rest.find('\n') + 1);
  rest.remove_prefix(place.column - 1);
  rest = rest.substr(0, rest.find_first_of("#\r\n"));
  return std::string(rest.substr(0, rest.find_last_not_of(' ') + 1));
}

std::string to_string(const Variable& variable) {
  if (!variable.walk) return fmt::format("{} < {}", variable.name, to_string(variable.extent));
  return fmt::format("{} in {}[{}]", variable.name, variable.walk->structure,
                     to_string(variable.walk->path));
}

std::string to_string(const Operand& operand) {
  if (operand.tiling) {
    return fmt::format("{}: {} / [{}]", operand.name, operand.tiling->base,
                       to_string(operand.tiling->sizes));
  }
  std::vector<std::string> axes;
  const int borrowed = operand.owns_structure() ? 0 : operand.levels;
  if (borrowed > 0) axes.push_back(fmt::format("{}[:{}]", operand.structure, borrowed));
  for (const Axis& axis : std::span(operand.axes).subspan(borrowed))
    axes.push_back(axis_text(axis));
  std::string text = fmt::format("{}: [{}]", operand.name, bare_list(axes));
  if (operand.index_range) {
    text += (operand.holds_tuples ? " of tuple " : " of ") + to_string(*operand.index_range);
  }
  return text;
}

std::string to_string(const Program& program) {
  std::string text =
      fmt::format("op {}({}) -> ({}) {{\n", program.name, operands_text(program, Role::Input),
                  operands_text(program, Role::Output));
  for (const Mention& requirement : program.requirements) {
    text += fmt::format("  require {}\n", to_string(requirement.expr));
  }
  for (const View& view : program.views) {
    if (view.kind != View::Kind::GroupBy) continue;
    text += fmt::format("  let {} = {} by {}\n", view.name, view.base, view.key);
  }
  for (const Stage& stage : program.stages) text += fmt::format("  {}\n", stage_text(stage));
  return text + "}\n";
}

}  // namespace sptune
