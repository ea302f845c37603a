#include "core/workload/dimensions.h"

#include <algorithm>

#include "core/error.h"
#include "core/language/suggestion.h"
#include "core/workload/workload.h"

namespace sptune {
namespace {

/// "H = 2, R = 3"
std::string values_in(const Expr& expr, const Dims& dims) {
  std::vector<std::string> items;
  for (const std::string& name : free_variables(expr)) {
    items.push_back(fmt::format("{} = {}", name, dims.at(name)));
  }
  return listing(items);
}

std::optional<int64_t> try_evaluate(const Expr& expr, const Dims& dims) {
  return as_constant(rewrite(expr, [&](const Expr& node) {
    const auto found = node->op == Op::Var ? dims.find(node->name) : dims.end();
    return found == dims.end() ? node : Expr(found->second);
  }));
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

[[noreturn]] void fail_on_rank(const Operand& operand, const Shape& shape) {
  throw Error("{} has shape {}, which does not fit {}", operand.name, to_string(shape),
              to_string(operand));
}

}  // namespace

int64_t evaluate(const Expr& expr, const Dims& dims) {
  const auto value = try_evaluate(expr, dims);
  if (!value) throw Error("{} has no value for these dimensions", to_string(expr));
  return *value;
}

int64_t checked_size(std::string_view operand, const Shape& shape) {
  int64_t bound = 1;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(bound, std::max<int64_t>(extent, 1), &bound) ||
        bound > kMaxElements) {
      throw Error("{} would have shape {}, but an operand has at most 2^48 elements", operand,
                  to_string(shape));
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bound;
}

Dimensions::Dimensions(const Program& program, const Dims& given) : program_(program) {
  const Names known = dimension_names(program);
  for (const auto& [name, value] : given) {
    if (!known.contains(name)) {
      const std::vector<std::string> names(known.begin(), known.end());
      throw Error("{} has no dimension '{}' (it has {}){}", program.name, name, listing(names),
                  suggestion(name, names));
    }
    if (value < 0 || value > kMaxElements) {
      throw Error("the dimension {} must lie between 0 and 2^48, not {}", name, value);
    }
    sizes_[name] = {value, "the given dimensions"};
  }
  for (const Operand& operand : program.operands) {
    if (!operand.holds_tuples) continue;
    folded_ranks_[operand.axes[0].extent->name] = 1;
    folded_ranks_[operand.index_range.value()->name] = 1;
  }
}

void Dimensions::match(const Expr& extent, int64_t value, const std::string& source) {
  if (extent->op != Op::Var) {
    derived_.emplace_back(extent, Size{value, source});
    return;
  }
  const Size& size = sizes_.try_emplace(extent->name, Size{value, source}).first->second;
  if (size.value != value) {
    throw Error("{} is {} in {}, but {} in {}", extent->name, value, source, size.value,
                size.source);
  }
}

void Dimensions::prefer(const Expr& extent, int64_t value) {
  if (extent->op == Op::Var) preferred_[extent->name] = std::max(preferred_[extent->name], value);
}

void Dimensions::match_shape(const Operand& operand, const Shape& shape) {
  if (operand.holds_tuples) return match_tuples(operand, shape);
  const auto axes = std::span(operand.axes).subspan(operand.levels);
  const auto is_folded = [&](const Axis& axis) {
    return folded_ranks_.contains(axis.extent->name);
  };
  if (operand.levels == 0 && std::ranges::any_of(axes, is_folded)) {
    return match_folded(operand, axes, shape);
  }

  size_t next = operand.levels > 0 ? 1 : 0;
  int64_t missing = std::ssize(axes) + static_cast<int64_t>(next) - std::ssize(shape);
  if (missing < 0 || missing > std::ranges::count_if(axes, &Axis::optional)) {
    fail_on_rank(operand, shape);
  }
  const std::string source = fmt::format("{} of shape {}", operand.name, to_string(shape));
  for (const Axis& axis : axes) {
    const bool is_left_out = axis.optional && missing-- > 0;
    if (axis.optional) (is_left_out ? left_out_ : written_).insert(axis.extent->name);
    match(axis.extent, is_left_out ? 1 : shape[next++], source);
  }
}

void Dimensions::match_tuples(const Operand& operand, const Shape& shape) {
  if (shape.empty() || shape[0] == 0) {
    throw Error("{} has shape {}, but its first axis must hold the index tuple", operand.name,
                to_string(shape));
  }
  const Expr& count = operand.axes[0].extent;
  folded_ranks_[operand.index_range.value()->name] = shape[0];
  folded_ranks_[count->name] = std::ssize(shape) - 1;
  fold(count, {shape.begin() + 1, shape.end()},
       fmt::format("{} of shape {}", operand.name, to_string(shape)));
}

/// The dimensions of a tuple take their number of axes, and the last one takes what remains.
void Dimensions::match_folded(const Operand& operand, std::span<const Axis> axes,
                              const Shape& shape) {
  const std::string source = fmt::format("{} of shape {}", operand.name, to_string(shape));
  auto next = shape.begin();
  for (const Axis& axis : axes) {
    const int64_t remaining = shape.end() - next;
    int64_t rank = &axis == &axes.back() ? remaining : 1;
    const auto found = folded_ranks_.find(axis.extent->name);
    if (found != folded_ranks_.end()) rank = found->second;
    if (rank > remaining) {
      throw Error("{} has too few axes: the index tuples need {} for {}", source, rank,
                  to_string(axis.extent));
    }
    fold(axis.extent, {next, next + rank}, source);
    next += rank;
  }
  if (next != shape.end()) fail_on_rank(operand, shape);
}

void Dimensions::fold(const Expr& extent, const Shape& axes, const std::string& source) {
  if (extent->op == Op::Var) {
    const Folded& first = folded_.try_emplace(extent->name, Folded{axes, source}).first->second;
    if (squeezed(first.axes) != squeezed(axes)) {
      throw Error("{} is {} in {}, but {} in {}", extent->name, to_string(axes), source,
                  to_string(first.axes), first.source);
    }
  }
  match(extent, checked_size(source, axes), source);
}

std::optional<int64_t> Dimensions::fallback(const std::string& name) const {
  for (const Dims* dims : {&preferred_, &program_.default_dims}) {
    if (const auto found = dims->find(name); found != dims->end()) return found->second;
  }
  for (const Operand& operand : program_.operands) {
    for (const Axis& axis : operand.axes) {
      if (axis.optional && axis.extent->name == name) return 1;
    }
  }
  return std::nullopt;
}

bool Dimensions::is_known(const Expr& extent) const {
  return std::ranges::all_of(free_variables(extent), [&](const std::string& name) {
    return sizes_.contains(name) || fallback(name);
  });
}

Dims Dimensions::solve() {
  for (const std::string& name : dimension_names(program_)) {
    const auto value = sizes_.contains(name) ? sizes_.at(name).value : fallback(name);
    if (!value) {
      throw Error(
          "nothing gives the dimension {0} of {1}; give an operand that has it, or its size as "
          "{0}=...",
          name, program_.name);
    }
    solved_[name] = *value;
  }
  for (const auto& [condition, place] : program_.requirements) {
    if (try_evaluate(condition, solved_) == 1) continue;
    fail_at(program_.origin, place,
            fmt::format("{} does not hold for {}", to_string(condition),
                        values_in(condition, solved_)));
  }
  const auto check = [&](const Expr& extent, const Operand& operand) {
    if (try_evaluate(extent, solved_).value_or(-1) >= 0) return;
    fail_at(program_.origin, operand.place,
            fmt::format("the extent {} of {} is negative or undefined for {}", to_string(extent),
                        operand.name, values_in(extent, solved_)));
  };
  for (const Operand& operand : program_.operands) {
    for (const Axis& axis : operand.axes) check(axis.extent, operand);
    if (operand.index_range) check(*operand.index_range, operand);
  }
  for (const auto& [extent, size] : derived_) {
    const int64_t value = evaluate(extent, solved_);
    if (value == size.value) continue;
    if (as_constant(extent))
      throw Error("{} has an axis of {} where {} is needed", size.source, size.value, value);
    throw Error("{} is {} in {}, but {} for {}", to_string(extent), size.value, size.source, value,
                values_in(extent, solved_));
  }
  return solved_;
}

Shape Dimensions::unfolded(const Expr& extent) const {
  const auto found = folded_.find(extent->name);
  return found == folded_.end() ? Shape{evaluate(extent, solved_)} : found->second.axes;
}

Shape Dimensions::caller_shape(const Operand& operand) const {
  Shape shape;
  for (const Axis& axis : std::span(operand.axes).subspan(operand.levels)) {
    const std::string& name = axis.extent->name;
    if (axis.optional && solved_.at(name) == 1 && !written_.contains(name) &&
        (left_out_.contains(name) || !program_.default_dims.contains(name))) {
      continue;
    }
    const Shape axes = unfolded(axis.extent);
    shape.insert(shape.end(), axes.begin(), axes.end());
  }
  return shape;
}

}  // namespace sptune
