// From a definition and its settings to a `Program`.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/io/words.h"
#include "core/language/gradient.h"
#include "core/language/program.h"
#include "core/language/scope.h"
#include "core/language/suggestion.h"

namespace sptune {
namespace {

using Kind = Syntax::Kind;

template <typename T>
std::optional<T> read_number(std::string_view text) {
  T value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

/// The user's `text` for a parameter whose default has the given type.
Expr read_setting(const std::string& name, const std::string& text, Type type) {
  if (type == Type::Bool) {
    if (text == "true" || text == "True" || text == "1") return boolean(true);
    if (text == "false" || text == "False" || text == "0") return boolean(false);
    throw Error("{} must be true or false, not '{}'", name, text);
  }
  if (type == Type::Int) {
    if (const auto value = read_number<int32_t>(text)) return *value;
    throw Error("{} must be a 32-bit integer, not '{}'", name, text);
  }
  const auto value = read_number<double>(text);
  if (!value || std::isnan(*value)) throw Error("{} must be a number, not '{}'", name, text);
  return real(*value);
}

Choice read_choice(const Declaration& declared, const std::string& text) {
  std::vector<std::string> words;
  for (const Choice& choice : declared.choices) {
    if (choice.word == text) return choice;
    words.push_back(choice.word);
  }
  throw Error("{} must be one of {}, not '{}'{}", declared.name, listing(words), text,
              suggestion(text, words));
}

AxisKind axis_kind(std::string_view word) {
  if (word == "sparse") return AxisKind::Sparse;
  if (word == "ragged") return AxisKind::Ragged;
  return word == "fixed" ? AxisKind::SparseFixed : AxisKind::Dense;
}

class Elaborator {
 public:
  explicit Elaborator(Program& program) : program_(program), scope_(program) {}

  void elaborate(const Definition& definition, const Settings& settings) {
    program_.name = definition.name;
    check_setting_names(definition, settings);
    for (const Declaration& declared : definition.parameters) add_parameter(declared, settings);
    for (const Declaration& declared : definition.dims) add_default_dim(declared);
    for (const OperandSyntax& declared : definition.operands) {
      if (!declared.condition.present() || scope_.holds(declared.condition)) declare(declared);
    }
    if (std::ranges::count(program_.operands, Role::Output, &Operand::role) == 0) {
      scope_.fail(definition.place, "{} has no output", definition.name);
    }
    add_statement(definition.body);
    for (const Operand& operand : program_.operands) {
      if (operand.role == Role::Output && !is_computed(operand.name)) {
        scope_.fail(operand.place, "the output {} is never computed", operand.name);
      }
    }
    drop_unread_temporaries(program_);
    drop_unwalked_views();
    check_dimensions();
  }

 private:
  // Parameters and dimensions.

  static void check_setting_names(const Definition& definition, const Settings& settings) {
    std::vector<std::string> names;
    for (const Declaration& declared : definition.parameters) names.push_back(declared.name);
    for (const auto& [name, text] : settings) {
      if (std::ranges::count(names, name) > 0) continue;
      const std::string declared = listing(names);
      names.emplace_back(kGradientSetting);
      throw Error("{} has no parameter '{}' (it has {}){}", definition.name, name, declared,
                  suggestion(name, names));
    }
  }

  void add_parameter(const Declaration& declared, const Settings& settings) {
    const auto given = settings.find(declared.name);
    const bool is_given = given != settings.end();
    ParameterValue parameter{.choices = declared.choices};
    if (declared.choices.empty()) {
      parameter.value = scope_.constant(declared.value);
      if (is_given)
        parameter.value = read_setting(declared.name, given->second, parameter.value->type);
      program_.settings[declared.name] = to_string(parameter.value);
    } else {
      parameter.chosen = is_given ? read_choice(declared, given->second) : declared.choices.front();
      program_.settings[declared.name] = parameter.chosen.word;
    }
    scope_.add_parameter(declared, std::move(parameter));
  }

  void add_default_dim(const Declaration& declared) {
    const Expr value = scope_.constant(declared.value);
    if (value->type != Type::Int || value->integer < 0) {
      scope_.fail(declared.value.place, "a dimension is an integer that is not negative");
    }
    scope_.declare(declared.name, declared.place, kDimension);
    program_.default_dims[declared.name] = value->integer;
  }

  // The signature.

  void declare(const OperandSyntax& declared) {
    scope_.declare(declared.name, declared.place, "an operand");
    Operand operand{.name = declared.name, .role = declared.role, .place = declared.place};
    const Syntax* shape = &declared.shape;
    while (shape->kind == Kind::If) shape = &(*shape)[scope_.holds((*shape)[0]) ? 1 : 2];
    if (shape->kind == Kind::Tiles) {
      add_tile_axes(operand, *shape);
    } else {
      for (const Syntax& axis : shape->children) add_axis(operand, axis);
    }
    if (operand.axes.size() > kMaxRank) {
      scope_.fail(declared.place, "an operand has at most {} axes", kMaxRank);
    }
    if (operand.role == Role::Output && operand.owns_structure()) {
      scope_.fail(declared.place,
                  "an output cannot make a structure; lay it over an input's, as in {}: [A]",
                  operand.name);
    }
    if (declared.range.present()) add_range(operand, declared);
    add_operand(program_, std::move(operand));
  }

  const Operand& structure_owner(const Syntax& name) const {
    const Operand& owner = scope_.operand(name);
    if (!owner.owns_structure()) {
      scope_.fail(name.place, "{} declares no sparse or ragged axis", owner.name);
    }
    return owner;
  }

  void add_axis(Operand& operand, const Syntax& axis) {
    const bool names_operand = axis.kind == Kind::Axis && axis.text.empty() &&
                               axis[0].kind == Kind::Name &&
                               program_.find_operand(axis[0].text) != nullptr;
    if (names_operand || axis.kind == Kind::Prefix) {
      add_borrowed_axes(operand, axis);
      return;
    }
    const Axis made{axis_kind(axis.text), scope_.extent(axis[0], /*in_signature=*/true),
                    axis.kind == Kind::OptionalAxis};
    if (made.optional && made.extent->op != Op::Var) {
      scope_.fail(axis.place, "only a plain dimension can be optional");
    }
    if (made.kind != AxisKind::Dense) {
      const bool follows_top = operand.axes.size() == 1 && !operand.axes[0].optional;
      const bool follows_level =
          operand.owns_structure() && operand.levels == std::ssize(operand.axes);
      if (!follows_top && !follows_level) {
        scope_.fail(axis.place, "a {} axis must follow one dense axis, or another such axis",
                    axis.text);
      }
      operand.structure = operand.name;
      operand.levels = static_cast<int>(operand.axes.size()) + 1;
    }
    operand.axes.push_back(made);
  }

  /// `[A, ...]` and `[A[:2], ...]`
  void add_borrowed_axes(Operand& operand, const Syntax& axis) {
    const bool is_prefix = axis.kind == Kind::Prefix;
    const Operand& owner = structure_owner(is_prefix ? axis : axis[0]);
    if (!operand.axes.empty())
      scope_.fail(axis.place, "the axes of {} must come first", owner.name);
    const Expr levels = is_prefix ? scope_.constant(axis[0]) : Expr(owner.levels);
    if (levels->type != Type::Int || levels->integer < 1 || levels->integer > owner.levels) {
      scope_.fail(axis.place, "{} has {} levels, so the first {} cannot be taken", owner.name,
                  owner.levels, to_string(levels));
    }
    operand.axes.assign(owner.axes.begin(), owner.axes.begin() + levels->integer);
    if (levels->integer == 1) return;
    operand.structure = owner.name;
    operand.levels = static_cast<int>(levels->integer);
  }

  void add_tile_axes(Operand& operand, const Syntax& shape) {
    const Operand& base = structure_owner(shape);
    if (base.levels != 2 || !base.is_sparse() || shape.children.size() != 2) {
      scope_.fail(shape.place, "tiles take a sparse matrix and two sizes, as in A / [R, C]");
    }
    Tiling tiling{base.name};
    for (const Syntax& size : shape.children) {
      const Axis& axis = base.axes[operand.axes.size()];
      tiling.sizes.push_back(scope_.extent(size, /*in_signature=*/true));
      operand.axes.push_back({operand.axes.empty() ? AxisKind::Dense : AxisKind::Sparse,
                              ceil_div(axis.extent, tiling.sizes.back())});
    }
    operand.tiling = std::move(tiling);
    operand.structure = operand.name;
    operand.levels = 2;
  }

  void add_range(Operand& operand, const OperandSyntax& declared) {
    const Place place = declared.range.place;
    if (operand.role == Role::Output || operand.owns_structure()) {
      scope_.fail(place, "only an input without sparse or ragged axes of its own holds indices");
    }
    operand.index_range = scope_.extent(declared.range, /*in_signature=*/true);
    operand.holds_tuples = declared.holds_tuples;
    if (operand.holds_tuples &&
        (operand.axes.size() != 1 || operand.axes[0].extent->op != Op::Var ||
         (*operand.index_range)->op != Op::Var)) {
      scope_.fail(place, "tuples take two plain dimensions, as in {}: [U] of tuple D",
                  operand.name);
    }
  }

  // Statements.

  bool is_computed(const std::string& name) const {
    return std::ranges::count(program_.stages, name, &Stage::target) > 0;
  }

  void add_statement(const Syntax& syntax) {
    switch (syntax.kind) {
      case Kind::If: add_statement(syntax[scope_.holds(syntax[0]) ? 1 : 2]); break;
      case Kind::Require: add_requirement(syntax); break;
      case Kind::Let: add_grouping(syntax); break;
      case Kind::Assign: add_assignment(syntax); break;
      default:
        for (const Syntax& statement : syntax.children) add_statement(statement);
    }
  }

  void add_requirement(const Syntax& syntax) {
    const Expr condition = scope_.requirement(syntax[0]);
    if (as_constant(condition) == 0) {
      scope_.fail(syntax.place, "the parameters do not meet this requirement: {}",
                  text_line(program_, syntax.place));
    }
    if (!as_constant(condition)) program_.requirements.push_back({condition, syntax.place});
  }

  void add_grouping(const Syntax& syntax) {
    const Operand& base = structure_owner(syntax[0]);
    const Operand& key = scope_.operand(syntax[1]);
    if (base.levels != 2 || !base.is_sparse()) {
      scope_.fail(syntax[0].place, "only a sparse matrix can be grouped, not {}", to_string(base));
    }
    if (!key.index_range || key.structure != base.name || key.axes.size() != 2) {
      scope_.fail(syntax[1].place, "the key must be an index on each entry, as in {}: [{}] of R",
                  key.name, base.name);
    }
    scope_.declare(syntax.text, syntax.place, "a view");
    program_.views.push_back({syntax.text, View::Kind::GroupBy, base.name, key.name});
  }

  void add_assignment(const Syntax& syntax) {
    const Operand* output = program_.find_operand(syntax.text);
    if (is_computed(syntax.text)) scope_.fail(syntax.place, "{} is computed twice", syntax.text);
    if (output != nullptr && output->role == Role::Input) {
      scope_.fail(syntax.place, "{} is an input, so it cannot be written", syntax.text);
    }
    if (output != nullptr && output->axes.size() != syntax[0].children.size()) {
      scope_.fail(syntax.place, "expected {} variables for {}, but found {}", output->axes.size(),
                  to_string(*output), syntax[0].children.size());
    }
    Stage stage = scope_.statement(syntax, output);
    Operand written = operand_over(program_, stage);
    if (output == nullptr) {
      scope_.declare(written.name, syntax.place, "an operand");
      add_operand(program_, std::move(written));
    } else if (written.structure != output->structure || written.levels != output->levels ||
               !std::ranges::equal(written.axes, output->axes, {}, &Axis::extent, &Axis::extent)) {
      scope_.fail(syntax.place, "these variables cover {}, but the signature has {}",
                  to_string(written), to_string(*output));
    }
    add_stages(program_, std::move(stage), scope_.reductions());
  }

  void drop_unwalked_views() {
    Names walked;
    for (const Stage& stage : program_.stages) {
      for (const Variable& variable : all_variables(stage)) {
        if (variable.walk) walked.insert(variable.walk->structure);
      }
    }
    std::erase_if(program_.views, [&](const View& view) { return !walked.contains(view.name); });
  }

  /// A name may have dropped out of the signature, as P does from `N + 0 * P`.
  void check_dimensions() const {
    const Names dimensions = dimension_names(program_);
    const auto check = [&](const Expr& expr, const std::vector<Variable>& bound, Place place) {
      for (const std::string& name : free_variables(expr)) {
        if (dimensions.contains(name) || std::ranges::count(bound, name, &Variable::name) > 0)
          continue;
        scope_.fail(place, "no shape depends on {0}, so it needs a size: dim {0} = ...", name);
      }
    };
    for (const auto& [condition, place] : program_.requirements) check(condition, {}, place);
    for (const Stage& stage : program_.stages) {
      const std::vector<Variable> bound = all_variables(stage);
      for (const Expr& expr : all_expressions(stage)) check(expr, bound, stage.place);
      for (const Variable& variable : bound) check(variable.extent, {}, stage.place);
    }
  }

  Program& program_;
  Scope scope_;
};

}  // namespace

Program parse_program(std::string_view text, std::string_view origin, const Settings& settings) {
  if (text.size() > kMaxTextBytes) {
    throw Error("{}: an operator's text has at most {} bytes", origin, kMaxTextBytes);
  }
  Program program{.origin = std::string(origin), .text = plain_text(text)};
  const Definition definition = parse_definition(program.text, origin);
  Settings declared = settings;
  const bool is_own =
      std::ranges::count(definition.parameters, kGradientSetting, &Declaration::name) > 0;
  Settings::node_type gradient;
  if (!is_own) gradient = declared.extract(std::string(kGradientSetting));
  Elaborator(program).elaborate(definition, declared);
  return gradient ? gradient_of(program, gradient.mapped()) : program;
}

}  // namespace sptune
