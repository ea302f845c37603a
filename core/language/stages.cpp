#include "core/language/stages.h"

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace sptune {
namespace {

std::vector<Expr> as_indices(std::span<const Variable> variables) {
  std::vector<Expr> indices;
  for (const Variable& variable : variables) indices.push_back(var(variable.name));
  return indices;
}

/// The variables that descend to the entry where `walker` stands, if its path is distinct
/// variables that are all in `used`.
std::vector<Variable> descent_to(const Program& program, const Variable& walker, Names used) {
  if (!walker.walk || used.erase(walker.name) == 0) return {};
  const std::vector<Axis> levels = level_axes(program, walker.walk->structure);
  std::vector<Variable> descent;
  for (const Expr& step : walker.walk->path) {
    if (step->op != Op::Var || used.erase(step->name) == 0) return {};
    Variable variable{step->name, levels[descent.size()].extent};
    if (!descent.empty()) variable.walk = Walk{walker.walk->structure, as_indices(descent)};
    descent.push_back(std::move(variable));
  }
  descent.push_back(walker);
  return descent;
}

/// The variables of a temporary that depends on `used`: down to the innermost entry, then dense.
std::vector<Variable> temporary_variables(const Program& program, std::span<const Variable> scope,
                                          Names used) {
  std::erase_if(used, [&](const std::string& name) {
    return std::ranges::count(scope, name, &Variable::name) == 0;
  });
  std::vector<Variable> variables;
  for (size_t k = scope.size(); k-- > 0 && variables.empty();) {
    variables = descent_to(program, scope[k], used);
  }
  for (const Variable& variable : variables) used.erase(variable.name);
  for (const Variable& variable : scope) {
    if (used.contains(variable.name)) variables.push_back({variable.name, variable.extent});
  }
  return variables;
}

/// The number of points, if lengths and extents give it.
std::optional<Expr> plain_count(const Reduction& reduction) {
  if (as_constant(reduction.guard) != 1) return std::nullopt;
  Expr count = 1;
  for (const Variable& variable : reduction.variables) {
    const std::optional<Walk>& walk = variable.walk;
    count = count * (walk ? make(Op::Length, walk->path, walk->structure) : variable.extent);
  }
  const auto is_used = [&](const Variable& variable) { return depends_on(count, variable.name); };
  if (std::ranges::any_of(reduction.variables, is_used)) return std::nullopt;
  return count;
}

class Splitter {
 public:
  Splitter(Program& program, const Reductions& reductions, const Stage& statement)
      : program_(program),
        reductions_(reductions),
        stem_(statement.target),
        place_(statement.place) {}

  /// Keeps the last reduction that uses every variable, since any other would be computed again
  /// and again.
  void add_statement(Stage stage) {
    std::optional<Expr> kept;
    visit(stage.value, [&](const Expr& node) {
      if (stands_for_reduction(node) && node->args.size() == stage.variables.size()) kept = node;
    });
    if (kept) {
      stage.reduction = reductions_.at((*kept)->name);
      replacements_.emplace((*kept)->name, reduced());
    }
    add(std::move(stage));
  }

 private:
  bool stands_for_reduction(const Expr& node) const {
    return node->op == Op::Load && reductions_.contains(node->name);
  }

  void add(Stage stage) {
    stage.value = hoist_all(stage.value, stage.variables);
    if (stage.reduction) {
      const std::vector<Variable> scope = all_variables(stage);
      Reduction& reduction = *stage.reduction;
      if (reduction.start) reduction.start = hoist_all(*reduction.start, stage.variables);
      reduction.guard = hoist_all(reduction.guard, scope);
      reduction.body = hoist_all(reduction.body, scope);
      set_count(reduction, stage.variables);
    }
    program_.stages.push_back(std::move(stage));
  }

  void set_count(Reduction& reduction, std::span<const Variable> scope) {
    const Reducer reducer = reduction.reducer;
    if (reduction.start) return;
    if (reducer != Reducer::Mean && reducer != Reducer::Max && reducer != Reducer::Min) return;
    reduction.count = plain_count(reduction);
    if (reduction.count) return;
    reduction.count = hoist({Reducer::Sum, reduction.variables, reduction.guard, real(1)}, scope);
  }

  Expr hoist_all(const Expr& expr, std::span<const Variable> scope) {
    return rewrite(expr, [&](const Expr& node) {
      if (!stands_for_reduction(node)) return node;
      if (!replacements_.contains(node->name)) {
        replacements_.emplace(node->name, hoist(reductions_.at(node->name), scope));
      }
      return replacements_.at(node->name);
    });
  }

  /// Computes the reduction into a new temporary, and returns the load that reads it.
  Expr hoist(const Reduction& reduction, std::span<const Variable> scope) {
    const std::string name = fmt::format("{}.{}", stem_, ++hoisted_);
    Stage stage{name, temporary_variables(program_, scope, outer_variables(reduction)), reduced(),
                reduction, place_};
    check_entries_kept(reduction, scope, stage.variables);
    add_operand(program_, operand_over(program_, stage));
    const Expr element = load(Type::Real, name, as_indices(stage.variables));
    add(std::move(stage));
    return element;
  }

  /// An entry that `scope` stands on must not turn into a look-up, which would add up duplicates.
  void check_entries_kept(const Reduction& reduction, std::span<const Variable> scope,
                          std::span<const Variable> kept) const {
    const auto check = [&](std::string_view structure, std::span<const Expr> coordinates) {
      if (walker_at(program_, scope, structure, coordinates) == nullptr) return;
      if (walker_at(program_, kept, structure, coordinates) != nullptr) return;
      fail_at(
          program_.origin, place_,
          fmt::format("an inner reduction needs the entry {}[{}], which its temporary cannot "
                      "be laid over; give the reduction a statement of its own",
                      structure, to_string(std::vector(coordinates.begin(), coordinates.end()))));
    };
    for (const Variable& variable : reduction.variables) {
      if (variable.walk) check(variable.walk->structure, variable.walk->path);
    }
    for (const Expr& expr : all_expressions({.reduction = reduction})) {
      visit(expr, [&](const Expr& node) {
        if (stands_for_reduction(node)) {
          check_entries_kept(reductions_.at(node->name), scope, kept);
        } else if (node->op == Op::Load) {
          const Operand& operand = program_.operand(node->name);
          check(operand.structure, std::span(node->args).first(operand.levels));
        }
      });
    }
  }

  Program& program_;
  const Reductions& reductions_;
  std::string stem_;
  Place place_;
  int hoisted_ = 0;
  Bindings replacements_;
};

}  // namespace

void add_stages(Program& program, Stage stage, const Reductions& reductions) {
  Splitter splitter(program, reductions, stage);
  splitter.add_statement(std::move(stage));
}

Operand operand_over(const Program& program, const Stage& stage) {
  const std::span<const Variable> variables = stage.variables;
  Operand operand{.name = stage.target, .role = Role::Temporary, .place = stage.place};
  for (const Variable& variable : variables) {
    const size_t level = operand.axes.size();
    if (!variable.walk) {
      operand.axes.push_back({AxisKind::Dense, variable.extent});
      continue;
    }
    if (level == 1) operand.structure = variable.walk->structure;
    const std::vector<Axis> levels = level_axes(program, variable.walk->structure);
    if (variable.walk != Walk{operand.structure, as_indices(variables.first(level))} ||
        variables[0].extent != levels[0].extent) {
      fail_at(program.origin, stage.place,
              fmt::format("{0} cannot be laid over '{1}': its first variables must descend one "
                          "whole structure, as in {0}[i, j in A[i], k in A[i, j], ...]",
                          stage.target, to_string(variable)));
    }
    operand.axes.push_back(levels[level]);
    operand.levels = static_cast<int>(level) + 1;
  }
  return operand;
}

void add_operand(Program& program, Operand operand) {
  if (program.operands.size() == kMaxOperands) {
    fail_at(program.origin, operand.place,
            fmt::format("an operator has at most {} operands and temporaries", kMaxOperands));
  }
  program.operands.push_back(std::move(operand));
}

Names outer_variables(const Reduction& reduction) {
  Names names;
  for (const Expr& expr : all_expressions({.reduction = reduction})) {
    names.merge(free_variables(expr));
  }
  for (const Variable& variable : reduction.variables) names.erase(variable.name);
  return names;
}

void drop_unread_temporaries(Program& program) {
  for (size_t k = program.stages.size(); k-- > 0;) {
    const std::string target = program.stages[k].target;
    if (program.operand(target).role != Role::Temporary || is_read(program, target)) continue;
    std::erase_if(program.stages, [&](const Stage& stage) { return stage.target == target; });
    std::erase_if(program.operands, [&](const Operand& operand) { return operand.name == target; });
  }
}

}  // namespace sptune
