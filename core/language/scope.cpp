// Names, variables, accesses and reductions.
#include "core/language/scope.h"

#include <algorithm>
#include <utility>

#include "core/language/functions.h"
#include "core/language/suggestion.h"

namespace sptune {
namespace {

using Kind = Syntax::Kind;

constexpr std::string_view kVariable = "a variable";

bool has_node(const Expr& expr, const std::function<bool(const Node&)>& predicate) {
  bool found = false;
  visit(expr, [&](const Expr& node) { found = found || predicate(*node); });
  return found;
}

bool can_transpose(const Operand& operand) {
  if (operand.index_range) return operand.axes.size() == 1;
  return operand.owns_structure() && operand.axes[1].kind != AxisKind::Ragged;
}

}  // namespace

void Scope::declare(const std::string& name, Place place, std::string_view meaning) {
  const auto [known, is_new] = meanings_.emplace(name, meaning);
  if (!is_new) fail(place, "'{}' already names {}", name, known->second);
}

void Scope::add_parameter(const Declaration& declared, ParameterValue parameter) {
  declare(declared.name, declared.place, "a parameter");
  parameters_.emplace(declared.name, std::move(parameter));
}

void Scope::fail_unknown(const Syntax& syntax, std::string_view wanted) const {
  if (const auto known = meanings_.find(syntax.text); known != meanings_.end()) {
    if (known->second == kVariable && syntax.kind == Kind::Name) {
      fail(syntax.place,
           "the variable '{}' is not bound here; a reduction ends at + or -, unless its value is "
           "in parentheses",
           syntax.text);
    }
    fail(syntax.place, "expected {}, but '{}' is {}", wanted, syntax.text, known->second);
  }
  std::vector<std::string> names;
  for (const auto& known : meanings_) names.push_back(known.first);
  std::string remedy = suggestion(syntax.text, names);
  if (remedy.empty() && in_index_ && !bound_.empty()) {
    remedy = fmt::format(
        "; a variable must be the target's or a reduction's, as in sum({} in A[i])", syntax.text);
  }
  fail(syntax.place, "unknown name '{}'{}", syntax.text, remedy);
}

const Operand& Scope::operand(const Syntax& syntax) const {
  const Operand* found = program_.find_operand(syntax.text);
  if (found != nullptr) return *found;
  if (syntax.text.ends_with('\'')) {
    fail(syntax.place, "{} can only be walked; elsewhere, exchange the indices", syntax.text);
  }
  fail_unknown(syntax, "an operand");
}

Expr Scope::constant(const Syntax& syntax) {
  const Expr value = expression(syntax, Want::Any);
  if (value->op != Op::Constant) fail(syntax.place, "this must be a constant or a parameter");
  return value;
}

bool Scope::holds(const Syntax& syntax) {
  const auto value = as_constant(condition(syntax));
  if (!value) fail(syntax.place, "this condition may depend on parameters only");
  return value == 1;
}

Expr Scope::over_dimensions(const Expr& expr, Place place, std::string_view what) const {
  const auto is_foreign = [&](const Node& node) {
    if (node.op == Op::Var) return meanings_.at(node.name) != kDimension;
    return node.op == Op::Load || node.op == Op::Stored || node.type == Type::Real;
  };
  if (has_node(expr, is_foreign)) {
    fail(place, "{} may depend on dimensions and integer parameters only", what);
  }
  return expr;
}

Expr Scope::requirement(const Syntax& syntax) {
  return over_dimensions(condition(syntax), syntax.place, "a requirement");
}

Expr Scope::extent(const Syntax& syntax, bool in_signature) {
  in_signature_ = in_signature;
  const Expr value = integer(syntax);
  in_signature_ = false;
  return over_dimensions(value, syntax.place, "an extent");
}

Expr Scope::name(const Syntax& syntax) {
  if (const auto found = parameters_.find(syntax.text); found != parameters_.end()) {
    if (found->second.choices.empty()) return found->second.value;
    fail(syntax.place, "'{}' is a choice of words; compare it with one, or call it", syntax.text);
  }
  if (in_signature_ && !syntax.text.ends_with('\'')) meanings_.emplace(syntax.text, kDimension);
  const auto known = meanings_.find(syntax.text);
  const auto is_named = [&](const Bound& bound) { return bound.variable.name == syntax.text; };
  if ((known != meanings_.end() && known->second == kDimension) ||
      std::ranges::any_of(bound_, is_named)) {
    return var(syntax.text);
  }
  if (program_.find_operand(syntax.text) != nullptr) {
    fail(syntax.place, "the operand {0} needs indices: {0}[...]", syntax.text);
  }
  fail_unknown(syntax, "a value");
}

std::string Scope::meaning(const Syntax& syntax) const {
  const auto found = parameters_.find(syntax.text);
  if (found == parameters_.end() || found->second.choices.empty()) return syntax.text;
  return found->second.chosen.meaning;
}

std::vector<Variable> Scope::variables() const {
  std::vector<Variable> list;
  list.reserve(bound_.size());
  for (const Bound& bound : bound_) list.push_back(bound.variable);
  return list;
}

/// The levels of the structure that `access` names. A transpose is declared by its first use.
std::vector<Axis> Scope::structure_levels(const Syntax& access) {
  if (program_.find_view(access.text) != nullptr) return level_axes(program_, access.text);
  if (access.text.ends_with('\'')) {
    const Operand& base =
        operand({Kind::Access, access.text.substr(0, access.text.size() - 1), access.place});
    if (!can_transpose(base)) {
      fail(access.place,
           "{} has no transpose: only a sparse input or an index operand with one axis has",
           base.name);
    }
    program_.views.push_back({access.text, View::Kind::Transpose, base.name});
  } else if (const Operand& base = operand(access); !base.owns_structure()) {
    fail(access.place, "{} declares no sparse or ragged axis{}", base.name,
         base.structure.empty() ? ", as in [M, sparse N]"
                                : "; its entries are those of " + base.structure);
  }
  return level_axes(program_, access.text);
}

void Scope::bind(const Syntax& binder) {
  Bound bound{{binder.text}, binder.place, !binder.children.empty()};
  if (binder.kind == Kind::Walk) {
    const Syntax& source = binder[0];
    const std::vector<Axis> levels = structure_levels(source);
    if (source.children.empty() || source.children.size() >= levels.size()) {
      fail(source.place, "{} has {} levels, so a walk cannot start under {} coordinates",
           source.text, levels.size(), source.children.size());
    }
    const std::vector<Expr> path = indices(source.children, levels);
    if (path.size() > 1 && walker_at(program_, variables(), source.text, path) == nullptr) {
      fail(source.place, "no variable walks the entry {}[{}], so nothing under it can be walked",
           source.text, to_string(path));
    }
    mention(make(Op::Length, path, source.text), source.place);
    bound.variable = {binder.text, levels[path.size()].extent, Walk{source.text, path}};
  } else if (bound.has_extent) {
    bound.variable.extent = extent(binder[0]);
  }

  // The name of a variable that is no longer bound is free again, for variables.
  const auto known = meanings_.find(binder.text);
  if (known == meanings_.end() || known->second != kVariable ||
      std::ranges::count(variables(), binder.text, &Variable::name) > 0) {
    declare(binder.text, binder.place, kVariable);
  }
  if (bound_.size() == kMaxRank) fail(binder.place, "at most {} variables can be bound", kMaxRank);
  bound_.push_back(std::move(bound));
}

/// Ends all but the first `kept` variables, and returns them.
std::vector<Variable> Scope::unbind(size_t kept) {
  std::vector<Variable> ended;
  for (const Bound& bound : std::span(bound_).subspan(kept)) {
    if (!bound.has_extent) {
      fail(bound.place, "'{0}' is never an index on its own, so it needs an extent: {0} < N",
           bound.variable.name);
    }
    ended.push_back(bound.variable);
  }
  bound_.resize(kept);
  return ended;
}

std::vector<Expr> Scope::indices(std::span<const Syntax> list, std::span<const Axis> axes) {
  std::vector<Expr> resolved;
  for (const Syntax& index : list) {
    const Axis& axis = axes[resolved.size()];
    resolved.push_back(integer(index));
    for (Bound& bound : bound_) {
      if (bound.has_extent || resolved.back() != var(bound.variable.name)) continue;
      bound.variable.extent = axis.extent;
      bound.has_extent = true;
    }
  }
  return resolved;
}

Expr Scope::mention(const Expr& expr, Place place) {
  program_.mentions.push_back({expr, place});
  return expr;
}

Expr Scope::access(const Syntax& syntax) {
  const Operand& source = operand(syntax);
  if (source.role == Role::Output &&
      std::ranges::count(program_.stages, source.name, &Stage::target) == 0) {
    fail(syntax.place, "{} is read before it is computed", source.name);
  }
  if (syntax.children.size() != source.axes.size()) {
    fail(syntax.place, "expected {} indices for {}, but found {}", source.axes.size(),
         to_string(source), syntax.children.size());
  }
  const std::vector<Expr> at = indices(syntax.children, source.axes);
  const bool can_look_up = source.role == Role::Input && !source.index_range;
  const std::span<const Expr> entry = std::span(at).first(source.levels);
  if (!can_look_up && !entry.empty() &&
      walker_at(program_, variables(), source.structure, entry) == nullptr) {
    fail(syntax.place, "no variable walks the entry {}[{}], and only real inputs can be looked up",
         source.structure, to_string(std::vector(entry.begin(), entry.end())));
  }
  return mention(load(source.index_range ? Type::Int : Type::Real, source.name, at), syntax.place);
}

Expr Scope::stored(const Syntax& syntax) {
  const Syntax& source = syntax[1];
  const std::string& structure = operand(source).name;
  const std::vector<Axis> levels = structure_levels(source);
  std::vector<Syntax> coordinates = source.children;
  coordinates.push_back(syntax[0]);
  if (coordinates.size() < 2 || coordinates.size() > levels.size()) {
    fail(source.place, "{} has {} levels, so it stores nothing under {} coordinates", structure,
         levels.size(), source.children.size());
  }
  return mention(make(Op::Stored, indices(coordinates, levels), structure), source.place);
}

Expr Scope::reduction(const Syntax& syntax) {
  if (in_index_) fail(syntax.place, "an index or an extent cannot hold a reduction");
  const auto reducer_of = [&](const Syntax& reduce) {
    const auto reducer = find_reducer(meaning(reduce));
    if (!reducer) fail(reduce.place, "'{}' is not a reducer", meaning(reduce));
    return *reducer;
  };
  Reduction made{reducer_of(syntax)};
  if (syntax[2].present()) {
    if (made.reducer == Reducer::Mean) fail(syntax[2].place, "a mean cannot start from a value");
    made.start = to_real(number(syntax[2], Want::Real));
  }

  const size_t outer = bound_.size();
  const std::vector<Expr> outer_conditions = conditions_;
  const Syntax* body = &syntax;
  do {  // Directly nested sums are one sum.
    for (const Syntax& binder : (*body)[0].children) bind(binder);
    if ((*body)[1].present()) {
      conditions_.push_back(condition((*body)[1]));
      made.guard = both(made.guard, conditions_.back());
    }
    body = &(*body)[3];
  } while (made.reducer == Reducer::Sum && body->kind == Kind::Reduce &&
           reducer_of(*body) == Reducer::Sum && !(*body)[2].present());
  made.body = to_real(number(*body, Want::Real));
  made.variables = unbind(outer);
  conditions_ = outer_conditions;

  // A reduction runs before the conditions around it are tested, so it takes over those that may
  // be what keeps its indices in range.
  const Names used = outer_variables(made);
  const auto is_used = [&](const Node& node) {
    return node.op == Op::Var && used.contains(node.name);
  };
  const auto is_real = [](const Node& node) { return node.type == Type::Real; };
  for (size_t k = conditions_.size(); k-- > 0;) {
    const Expr& known = conditions_[k];
    if (has_node(known, is_used) && !has_node(known, is_real)) made.guard = both(known, made.guard);
  }

  const Names needed = outer_variables(made);
  std::vector<Expr> arguments;
  for (const Variable& variable : variables()) {
    if (needed.contains(variable.name)) arguments.push_back(var(variable.name));
  }
  const std::string key = fmt::format("#{}", reductions_.size());
  reductions_.emplace(key, std::move(made));
  if (reductions_.size() > kMaxOperands) {
    fail(syntax.place, "a statement has at most {} reductions", kMaxOperands);
  }
  return load(Type::Real, key, std::move(arguments));
}

Stage Scope::statement(const Syntax& syntax, const Operand* output) {
  reductions_.clear();
  for (const Syntax& binder : syntax[0].children) {
    bind(binder);
    if (output == nullptr || bound_.back().has_extent) continue;
    bound_.back().variable.extent = output->axes.at(bound_.size() - 1).extent;
    bound_.back().has_extent = true;
  }
  const Expr value = to_real(number(syntax[1], Want::Real));
  return {.target = syntax.text, .variables = unbind(0), .value = value, .place = syntax.place};
}

}  // namespace sptune
