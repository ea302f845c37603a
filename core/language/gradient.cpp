// Reverse-mode differentiation, from stages to stages. The result is printed and parsed again, so
// it meets every check that a user's operator does.
#include "core/language/gradient.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/error.h"
#include "core/io/words.h"
#include "core/language/derivative.h"
#include "core/language/stages.h"
#include "core/language/suggestion.h"

namespace sptune {
namespace {

using Variables = std::vector<Variable>;

Expr element_of(const std::string& name, const Variables& variables) {
  std::vector<Expr> indices;
  for (const Variable& variable : variables) indices.push_back(var(variable.name));
  return load(Type::Real, name, std::move(indices));
}

/// Variables with these names, one for each axis, that cover the operand.
Variables covering(const Operand& operand, const std::vector<std::string>& names) {
  Variables variables;
  std::vector<Expr> path;
  for (const std::string& name : names) {
    const auto level = std::ssize(path);
    variables.push_back({name, operand.axes[level].extent});
    if (level > 0 && level < operand.levels) variables.back().walk = Walk{operand.structure, path};
    path.push_back(var(name));
  }
  return variables;
}

/// Each walk after the variables of its path, and else in the order given.
Variables in_binding_order(Variables left) {
  Variables ordered;
  const auto is_ready = [&](const Variable& variable) {
    return !variable.walk || std::ranges::none_of(left, [&](const Variable& other) {
      const auto uses = [&](const Expr& step) { return depends_on(step, other.name); };
      return std::ranges::any_of(variable.walk->path, uses);
    });
  };
  while (!left.empty()) {
    const auto next = std::ranges::find_if(left, is_ready);
    SPTUNE_ASSERT(next != left.end());
    ordered.push_back(*next);
    left.erase(next);
  }
  return ordered;
}

/// Makes `column` dense, and lets the variable of its row walk the transpose in its place. The
/// points stay the same. Does nothing where there is no such transpose.
void turn_outward(const Program& program, Variables& scope, Variable& column) {
  if (!column.walk || column.walk->level() != 1 || column.walk->path[0]->op != Op::Var) return;
  const std::string structure = column.walk->structure;
  const bool is_transposed = structure.ends_with('\'');
  const std::string base = structure.substr(0, structure.size() - (is_transposed ? 1 : 0));
  const Operand* owner = program.find_operand(base);
  if (owner == nullptr || !owner->owns_structure() || owner->axes[1].kind == AxisKind::Ragged)
    return;
  const auto row = std::ranges::find(scope, column.walk->path[0]->name, &Variable::name);
  if (row == scope.end() || row->extent != owner->axes[is_transposed ? 1 : 0].extent) return;
  turn_outward(program, scope, *row);
  if (row->walk) return;
  row->walk = Walk{is_transposed ? base : base + "'", {var(column.name)}};
  column.walk.reset();
}

class Differentiator {
 public:
  explicit Differentiator(const Program& forward) : forward_(forward), made_(forward) {
    taken_ = dimension_names(forward);
    for (const Operand& operand : forward.operands) taken_.insert(operand.name);
    for (const View& view : forward.views) taken_.insert(view.name);
    for (const Stage& stage : forward.stages) {
      for (const Variable& variable : all_variables(stage)) taken_.insert(variable.name);
    }
  }

  Program differentiate(const Names& wanted) {
    declare_gradients(wanted);
    varying_ = wanted;
    made_.stages.clear();
    for (const Stage& stage : forward_.stages) recompute(stage);
    const std::vector<Stage> stages = made_.stages;
    std::for_each(stages.rbegin(), stages.rend(), [&](const Stage& stage) { reverse(stage); });
    for (const Operand& input : forward_.operands) {
      if (wanted.contains(input.name)) add_up(input, "d" + input.name);
    }
    return std::move(made_);
  }

 private:
  /// A part of an operand's gradient, in a temporary or an input of that name.
  struct Part {
    std::string name;
    Variables variables;
  };

  std::string new_name(std::string stem) {
    std::ranges::replace(stem, '.', '_');
    std::string name = stem;
    for (int count = 2; !taken_.insert(name).second; ++count) {
      name = fmt::format("{}_{}", stem, count);
    }
    return name;
  }

  void declare_gradients(const Names& wanted) {
    for (Operand& operand : made_.operands) {
      if (operand.role == Role::Output) operand.role = Role::Temporary;
    }
    for (Operand gradient : forward_.operands) {
      const std::string name = gradient.name;
      if (gradient.role != Role::Output && !wanted.contains(name)) continue;
      gradient.name = "d" + name;
      if (!taken_.insert(gradient.name).second) {
        fail_at(forward_.origin, gradient.place,
                fmt::format("the gradient of {0} is called d{0}, so nothing else may be", name));
      }
      if (gradient.role == Role::Output) parts_[name].push_back({gradient.name});
      gradient.role = gradient.role == Role::Output ? Role::Input : Role::Output;
      gradient.tiling.reset();
      made_.operands.push_back(std::move(gradient));
    }
  }

  // The forward pass.

  /// Adds a stage that writes a new temporary, and returns the element that it writes.
  Expr define(const std::string& stem, Variables variables, Expr value,
              std::optional<Reduction> reduction = {}) {
    return add(
        {new_name(stem), std::move(variables), std::move(value), std::move(reduction), place_});
  }

  Expr add(Stage stage) {
    if (made_.find_operand(stage.target) == nullptr) {
      made_.operands.push_back(operand_over(made_, stage));
    }
    for (const Expr& expr : all_expressions(stage)) {
      if (!varying_loads(expr).empty()) varying_.insert(stage.target);
    }
    made_.stages.push_back(stage);
    return element_of(stage.target, stage.variables);
  }

  /// Leaves each reduction a stage to itself, and each temporary a name that can be typed.
  void recompute(Stage stage) {
    place_ = stage.place;
    if (stage.target.find('.') != std::string::npos) {
      stage.target = renamed_[stage.target] = new_name(stage.target);
    }
    stage.value = with_new_names(stage.value);
    if (stage.reduction) {
      Reduction& reduction = *stage.reduction;
      reduction.count.reset();
      reduction.guard = with_new_names(reduction.guard);
      reduction.body = with_new_names(reduction.body);
      if (reduction.start) reduction.start = with_new_names(*reduction.start);
      if (reduction.reducer == Reducer::Max || reduction.reducer == Reducer::Min) {
        keep_points(stage, reduction);
      }
      if (stage.value != reduced()) {
        const Expr total = define(stage.target + "_reduced", stage.variables, reduced(),
                                  std::exchange(stage.reduction, {}));
        stage.value =
            rewrite(stage.value, [&](const Expr& x) { return x == reduced() ? total : x; });
      }
    }
    add(std::move(stage));
  }

  Expr with_new_names(const Expr& expr) const {
    return rewrite(expr, [&](const Expr& node) {
      const auto found = node->op == Op::Load ? renamed_.find(node->name) : renamed_.end();
      return found == renamed_.end() ? node : load(Type::Real, found->second, node->args);
    });
  }

  /// Winners are found by comparing each point with the result. A value that is rounded more than
  /// once may come out differently in two loops, one of which fuses a multiplication with an
  /// addition; so it is stored, by a sum of one term, which no schedule can inline.
  void keep_points(const Stage& stage, Reduction& reduction) {
    if (roundings(reduction.body) <= 1 || varying_loads(reduction.body).empty()) return;
    Variables points = all_variables(stage);
    const auto is_in_structure = [points](const Variable& variable) {
      return variable.walk || std::ranges::any_of(points, [&](const Variable& other) {
               return other.walk && other.walk->path[0] == var(variable.name);
             });
    };
    std::ranges::stable_partition(points, is_in_structure);
    const Reduction once{Reducer::Sum, {{new_name("once"), 1}}, reduction.guard, reduction.body};
    reduction.body = define(stage.target + "_points", points, reduced(), once);
  }

  /// Those of the temporaries that could be inlined count too.
  int roundings(const Expr& expr) const {
    int count = 0;
    visit(expr, [&](const Expr& node) {
      if (node->type != Type::Real) return;
      if (node->op >= Op::Add && node->op <= Op::Div) count += 1;
      if (node->op >= Op::Sqrt && node->op <= Op::Sigmoid) count += 2;
      const auto source = std::ranges::find(made_.stages, node->name, &Stage::target);
      if (source != made_.stages.end() && !source->reduction) count += 2;
    });
    return count;
  }

  /// The different elements that it reads of whatever depends on the wanted inputs.
  std::vector<Expr> varying_loads(const Expr& expr) const {
    std::vector<Expr> loads;
    visit(expr, [&](const Expr& node) {
      const bool varies = node->op == Op::Load && varying_.contains(node->name);
      if (varies && std::ranges::count(loads, node) == 0) loads.push_back(node);
    });
    return loads;
  }

  // The backward pass.

  void reverse(const Stage& stage) {
    if (!varying_.contains(stage.target) || parts_[stage.target].empty()) return;
    place_ = stage.place;
    const Variables& own = stage.variables;
    const std::vector<Part>& parts = parts_[stage.target];
    const std::string total = parts.size() == 1 ? parts[0].name : new_name("d" + stage.target);
    if (parts.size() > 1) add_up(Operand(made_.operand(stage.target)), total);
    Expr gradient = element_of(total, own);
    if (!stage.reduction) {
      spread(stage.value, own, boolean(true), gradient);
      return;
    }

    const Reduction& reduction = *stage.reduction;
    if (reduction.reducer == Reducer::Product || reduction.reducer == Reducer::Last) {
      fail(fmt::format("'{}' has no gradient", to_string(reduction.reducer)));
    }
    Expr guard = reduction.guard;
    Expr start_counts = boolean(true);
    Expr share = gradient;
    if (reduction.reducer != Reducer::Sum) {
      // All points share the gradient of a mean, and the winners that of a maximum or a minimum.
      if (reduction.reducer != Reducer::Mean) {
        const Expr& point = reduction.body;
        const Expr is_nan = make(Op::Not, {equal(point, point)});
        guard = both(guard, make(Op::Or, {equal(point, element_of(stage.target, own)), is_nan}));
      }
      const Expr count = define(stage.target + "_count", own, reduced(),
                                Reduction{Reducer::Sum, reduction.variables, guard, real(1)});
      share = define(stage.target + "_share", own, gradient / maximum(count, real(1)));
      start_counts = equal(count, real(0));
    }
    spread(reduction.body, all_variables(stage), guard, share);
    if (reduction.start) spread(*reduction.start, own, start_counts, gradient);
  }

  /// Passes `gradient`, that of `expr` at each point of `scope`, on to the elements that it reads.
  void spread(const Expr& expr, const Variables& scope, const Expr& guard, const Expr& gradient) {
    for (const Expr& element : varying_loads(expr)) {
      if (const auto term = derivative(expr, element, gradient)) {
        gather(element, scope, guard, *term);
      }
    }
  }

  /// Sums `term` over the points that read each element. That exchanges the loops: the element's
  /// indices come first, and what is left of `scope` reduces.
  void gather(const Expr& element, Variables scope, Expr guard, const Expr& term) {
    const Operand operand = made_.operand(element->name);
    std::vector<std::string> names;
    for (const Expr& index : element->args) {
      const bool is_type = index->op == Op::Load && made_.operand(index->name).levels > 0;
      if (is_type || as_constant(index)) {
        // Such an axis is short, so each of its coordinates can try every point.
        scope.push_back({new_name("at"), operand.axes[names.size()].extent});
        guard = both(equal(index, var(scope.back().name)), guard);
        names.push_back(scope.back().name);
      } else {
        names.push_back(index->op == Op::Var ? index->name : "");
      }
    }

    const Variables own = covering(operand, names);
    for (const Variable& needed : own) {
      const auto found = std::ranges::find(scope, needed.name, &Variable::name);
      if (found != scope.end() && !needed.walk) turn_outward(made_, scope, *found);
    }
    for (const Variable& needed : own) {
      const auto found = std::ranges::find(scope, needed.name, &Variable::name);
      if (found == scope.end() || found->walk != needed.walk) {
        fail(
            fmt::format("there is no gradient through {}: the points that read one element cannot "
                        "be walked from it",
                        to_string(element)));
      }
      if (found->extent != needed.extent)
        guard = both(less(var(found->name), found->extent), guard);
      scope.erase(found);
    }

    const std::string stem = "d" + operand.name + "_part";
    const Expr part =
        scope.empty()
            ? define(stem, own, select(guard, term, real(0)))
            : define(stem, own, reduced(),
                     Reduction{Reducer::Sum, in_binding_order(std::move(scope)), guard, term});
    parts_[operand.name].push_back({part->name, own});
  }

  /// Writes the whole gradient of `operand` to `target`.
  void add_up(const Operand& operand, const std::string& target) {
    const std::vector<Part>& parts = parts_[operand.name];
    if (parts.size() == 1 && !parts[0].variables.empty()) {
      std::ranges::find(made_.stages, parts[0].name, &Stage::target)->target = target;
      return;
    }
    Variables own = parts.empty() ? Variables{} : parts.back().variables;
    if (parts.empty()) {
      std::vector<std::string> names(operand.axes.size());
      std::ranges::generate(names, [&] { return new_name("at"); });
      own = covering(operand, names);
    }
    Expr sum = real(0);
    for (const Part& part : parts) {
      const Expr element = element_of(part.name, own);
      sum = &part == &parts.front() ? element : sum + element;
    }
    add({target, own, sum, std::nullopt, place_});
  }

  [[noreturn]] void fail(std::string_view message) const {
    fail_at(forward_.origin, place_, message);
  }

  const Program& forward_;
  Program made_;
  Place place_;  ///< Of the statement at hand.
  Names taken_;
  Names varying_;  ///< The wanted inputs, and what is computed from them.
  std::map<std::string, std::string, std::less<>> renamed_;
  std::map<std::string, std::vector<Part>, std::less<>> parts_;
};

/// Nobody has seen this text, so a place in it would only mislead.
Program parse_derived(const std::string& text, const Program& forward) try {
  return parse_program(text, "derived");
} catch (const Error& refusal) {
  const std::string_view message = refusal.what();
  throw Error("{}: the language cannot express this gradient:{}", forward.origin,
              message.substr(message.find(' ')));
}

/// In the order of the signature.
std::vector<std::string> wanted_inputs(const Program& forward, std::string_view list) {
  std::vector<std::string> names;
  for (const Operand& operand : forward.operands) {
    const bool has_values = !operand.owns_structure() || is_read(forward, operand.name);
    if (operand.role == Role::Input && !operand.index_range && has_values) {
      names.push_back(operand.name);
    }
  }
  std::vector<std::string_view> words = split_words(list, ",");
  if (words.empty()) words.push_back(list);
  for (const std::string_view word : words) {
    if (std::ranges::count(names, word) > 0) continue;
    throw Error("{} must list real inputs of {} (it has {}), not {}{}", kGradientSetting,
                forward.name, listing(names), excerpt(word), suggestion(word, names));
  }
  std::erase_if(names,
                [&](const std::string& name) { return std::ranges::count(words, name) == 0; });
  return names;
}

}  // namespace

Program gradient_of(const Program& forward, std::string_view inputs) {
  const std::vector<std::string> wanted = wanted_inputs(forward, inputs);
  std::string text;
  for (const auto& [name, size] : forward.default_dims) {
    text += fmt::format("dim {} = {}\n", name, size);
  }
  text += to_string(Differentiator(forward).differentiate({wanted.begin(), wanted.end()}));
  Program made = parse_derived(text, forward);

  // It is known by the text that the user wrote, so later messages point there.
  made.origin = forward.origin;
  made.text = forward.text;
  made.settings = forward.settings;
  made.settings.emplace(kGradientSetting, fmt::format("{}", fmt::join(wanted, ",")));
  made.requirements = forward.requirements;
  made.mentions = forward.mentions;
  const Place start = forward.operands.front().place;
  for (Stage& stage : made.stages) stage.place = start;
  for (Operand& operand : made.operands) {
    const Operand* same = forward.find_operand(operand.name);
    operand.place = same != nullptr ? same->place : start;
  }
  return made;
}

}  // namespace sptune
