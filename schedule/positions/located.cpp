#include "schedule/positions/located.h"

#include <algorithm>

#include "core/error.h"
#include "schedule/table.h"

namespace sptune {
namespace {

/// Of the table, for each entry that is walked.
constexpr int64_t kMostPointsAnEntry = 1024;

/// The stage's last walk, after the variables of its path.
std::vector<Variable> last_chain(const Stage& stage) {
  const std::vector<Variable> variables = all_variables(stage);
  const auto last =
      std::find_if(variables.rbegin(), variables.rend(),
                   [](const Variable& variable) { return variable.walk.has_value(); });
  if (last == variables.rend()) throw Error("{} walks no structure", stage.target);
  std::vector<Variable> chain;
  for (const Expr& coordinate : last->walk->path) {
    const auto variable = std::ranges::find(variables, coordinate->name, &Variable::name);
    if (coordinate->op != Op::Var || variable == variables.end()) {
      throw Error("the path of {} is not made of variables", last->name);
    }
    chain.push_back(*variable);
  }
  chain.push_back(*last);
  return chain;
}

/// Whether `term` is 0 wherever `access` is, whatever else holds: NaN times 0 is not.
bool vanishes_with(const Expr& term, const Expr& access) {
  if (term->op == Op::Select)
    return vanishes_with(term->args[1], access) && vanishes_with(term->args[2], access);
  return term == access || term == real(0);
}

}  // namespace

std::vector<Expr> look_ups_of(const Program& program, const Stage& stage, std::string_view name) {
  const Operand* operand = program.find_operand(name);
  const std::vector<Variable> variables = all_variables(stage);
  std::vector<Expr> found;
  for (const Expr& expr : all_expressions(stage)) {
    for (const Expr& read : reads_of(expr, name)) {
      if (operand->owns_structure() && std::ranges::count(found, read) == 0 &&
          !walker_at(program, variables, name, std::span(read->args).first(operand->levels))) {
        found.push_back(read);
      }
    }
  }
  return found;
}

LookUp find_look_up(const Workload& workload, std::string_view stage, std::string_view operand) {
  const Program& program = workload.program;
  const auto source = std::ranges::find(program.stages, stage, &Stage::target);
  SPTUNE_ASSERT(source != program.stages.end());
  const std::vector<Expr> found = look_ups_of(program, *source, operand);
  if (found.size() != 1)
    throw Error("{} has {} look-ups of {}, not one", stage, found.size(), operand);
  LookUp result{found[0], last_chain(*source)};
  while (source->reduction && result.own < std::ssize(result.chain) &&
         std::ranges::count(source->variables, result.chain[result.own]) > 0)
    ++result.own;
  if (result.own < std::ssize(result.chain) && source->reduction &&
      !reads_of(source->value + source->reduction->start.value_or(0), operand).empty())
    throw Error("{} is also read outside the walk of {}", operand, result.chain.back().name);
  const SparseTensor& searched = workload.structures.find(operand)->second;
  if (searched.entries() >= UINT32_MAX) throw Error("{} has too many entries", operand);
  const auto coordinates = std::span(result.access->args).first(searched.rank());

  std::vector<Variable> variables = result.chain;
  int64_t& points = result.points;
  for (const Variable& variable : all_variables(*source)) {
    const auto reads = [&](const Expr& expr) { return depends_on(expr, variable.name); };
    if (variable.walk || std::ranges::count(variables, variable) > 0 ||
        std::ranges::none_of(coordinates, reads)) {
      continue;
    }
    if (const auto& walk = result.chain[0].walk; walk && std::ranges::any_of(walk->path, reads))
      throw Error("{} is not on the path of the last walk, yet leads to it", variable.name);
    points *= std::min(evaluate(variable.extent, workload.dims), kMostPointsAnEntry + 1);
    if (points > kMostPointsAnEntry) {
      throw Error("there are more than {} look-ups for each entry", kMostPointsAnEntry);
    }
    result.dense.push_back(variable);
    variables.push_back(variable);
  }

  Bindings sizes, origin;
  for (const auto& [name, size] : workload.dims) sizes[name] = size;
  for (const Variable& variable : variables) origin[variable.name] = 0;
  for (const Expr& given : coordinates) {
    const Expr coordinate = substitute(given, sizes);
    std::vector<std::optional<int64_t>> terms = {as_constant(substitute(coordinate, origin))};
    for (const Variable& variable : variables)
      terms.push_back(stride_along(coordinate, variable.name));
    std::vector<int64_t>& affine = result.affine.emplace_back();
    for (const std::optional<int64_t>& term : terms) {
      if (!term) throw Error("{} is not affine in the last walk and its path", to_string(given));
      affine.push_back(*term);
    }
  }
  return result;
}

void check_misses_are_idle(const Program& program, const Stage& stage, const LookUp& look_up) {
  for (const Variable& variable : all_variables(stage)) {
    if (variable.walk && std::ranges::count(look_up.chain, variable) == 0)
      throw Error("{} is a walk beside that of {}", variable.name, look_up.chain.back().name);
  }
  if (!stage.reduction) {
    if (program.operand(stage.target).role != Role::Output)
      throw Error("{} is neither a sum nor an output", stage.target);
    return;
  }
  const Reduction& reduction = *stage.reduction;
  if (reduction.reducer != Reducer::Sum || !vanishes_with(reduction.body, look_up.access))
    throw Error("a miss counts, unless the stage sums just what it looks up");
  const auto is_own = [&](const Variable& v) { return std::ranges::count(stage.variables, v) > 0; };
  if (is_own(look_up.chain.back()) || std::ranges::any_of(look_up.dense, is_own))
    throw Error("{} has results that only misses may reach", stage.target);
}

}  // namespace sptune
