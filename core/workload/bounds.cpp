#include "core/workload/bounds.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/error.h"
#include "core/workload/workload.h"

namespace sptune {
namespace {

/// Integers are held in doubles, which are exact below this and cannot wrap above it.
constexpr double kLargest = 0x1p52;

struct Interval {
  double low = 0;
  double high = 0;
};

/// `constant + sum of factor * term`, where a term is whatever is not a sum or a multiple.
struct Linear {
  std::vector<std::pair<Expr, double>> terms;
  double constant = 0;

  Linear plus(const Linear& other, double factor) const {
    Linear sum = *this;
    sum.constant += factor * other.constant;
    for (const auto& [term, own] : other.terms) {
      auto found = std::ranges::find(sum.terms, term, &std::pair<Expr, double>::first);
      if (found == sum.terms.end()) found = sum.terms.insert(found, {term, 0});
      found->second += factor * own;
    }
    return sum;
  }
};

/// What is known at one point of a stage.
struct Knowledge {
  std::unordered_map<Expr, Interval, ExprHash> ranges;  ///< Of terms.
  std::vector<Linear> facts;                            ///< Each is at most 0.
  bool reachable = true;
};

double highest(const Linear& sum, const Knowledge& known) {
  double high = sum.constant;
  for (const auto& [term, factor] : sum.terms) {
    const Interval& range = known.ranges.at(term);
    high += factor * (factor > 0 ? range.high : range.low);
  }
  return high;
}

/// Since a fact is at most 0, taking it away cannot lower a sum, but it may cancel terms.
double upper_bound(const Linear& sum, const Knowledge& known) {
  double high = highest(sum, known);
  for (const Linear& fact : known.facts) high = std::min(high, highest(sum.plus(fact, -1), known));
  return high;
}

Interval range_of(const Linear& sum, const Knowledge& known) {
  return {0 - upper_bound(Linear().plus(sum, -1), known), upper_bound(sum, known)};
}

void add_fact(const Linear& fact, Knowledge& known) {
  const double slack = highest(Linear().plus(fact, -1), known);
  if (slack < 0) known.reachable = false;
  if (!known.reachable) return;
  for (const auto& [term, factor] : fact.terms) {
    Interval& range = known.ranges.at(term);
    if (factor > 0) range.high = std::min(range.high, range.low + std::floor(slack / factor));
    if (factor < 0) range.low = std::max(range.low, range.high - std::floor(slack / -factor));
  }
  known.facts.push_back(fact);
}

class StageChecker {
 public:
  StageChecker(const Program& program, const Dims& dims, const Stage& stage)
      : program_(program), dims_(dims), stage_(stage) {}

  void check_stage() const {
    Knowledge known;
    enter(stage_.variables, known);
    check(stage_.value, known);
    if (!stage_.reduction) return;
    const Reduction& reduction = *stage_.reduction;
    if (reduction.start) check(*reduction.start, known);
    enter(reduction.variables, known);
    check(reduction.body, branches(reduction.guard, known).if_true);
  }

 private:
  struct Branches {
    Knowledge if_true, if_false;
  };

  [[noreturn]] void fail(const Expr& culprit, const std::string& message) const {
    const auto found = std::ranges::find_if(program_.mentions, [&](const Mention& mention) {
      return mention.place >= stage_.place && mention.expr == culprit;
    });
    fail_at(program_.origin, found == program_.mentions.end() ? stage_.place : found->place,
            message);
  }

  void enter(std::span<const Variable> variables, Knowledge& known) const {
    for (const Variable& variable : variables) {
      if (!known.reachable) return;
      if (variable.walk)
        check(make(Op::Length, variable.walk->path, variable.walk->structure), known);
      const double extent = range_of(linear(variable.extent, known), known).high;
      if (extent < 0) {
        fail(variable.extent, fmt::format("the extent of {} is {}", to_string(variable), extent));
      }
      known.ranges[var(variable.name)] = {0, extent - 1};
      if (extent == 0) known.reachable = false;
    }
  }

  void check(const Expr& expr, Knowledge known) const {
    if (known.reachable) check_within(expr, known);
  }

  /// Of a real, or of an access.
  void check_within(const Expr& expr, Knowledge& known) const {
    if (expr->op == Op::Load || expr->op == Op::Stored || expr->op == Op::Length) {
      check_access(expr, known);
    } else if (expr->type == Type::Int) {
      linear(expr, known);
    } else if (expr->op == Op::Select) {
      const auto [if_true, if_false] = branches(expr->args[0], known);
      check(expr->args[1], if_true);
      check(expr->args[2], if_false);
    } else {
      for (const Expr& arg : expr->args) check_within(arg, known);
    }
  }

  void check_access(const Expr& access, Knowledge& known) const {
    const std::vector<Axis> axes = access->op == Op::Load ? program_.operand(access->name).axes
                                                          : level_axes(program_, access->name);
    for (size_t k = 0; k < access->args.size(); ++k) {
      const Interval range = range_of(linear(access->args[k], known), known);
      const auto extent = static_cast<double>(evaluate(axes[k].extent, dims_));
      // Past the end of a ragged run is a miss, wherever the longest run ends.
      if (range.low >= 0 && (range.high < extent || axes[k].kind == AxisKind::Ragged)) continue;
      fail(access, fmt::format("the index {} of {} can be {}, which is outside [0, {})",
                               to_string(access->args[k]), access->name,
                               range.low < 0 ? range.low : range.high, extent));
    }
  }

  /// Checks a condition, and returns what is known on either side of it.
  Branches branches(const Expr& condition, Knowledge known) const {
    if (!known.reachable) return {known, known};
    const std::vector<Expr>& args = condition->args;
    if (condition->op == Op::Not) {
      Branches inner = branches(args[0], known);
      return {std::move(inner.if_false), std::move(inner.if_true)};
    }
    if (condition->op == Op::And) {
      return {branches(args[1], branches(args[0], known).if_true).if_true, known};
    }
    if (condition->op == Op::Or) {
      return {known, branches(args[1], branches(args[0], known).if_false).if_false};
    }
    if (condition->op == Op::Stored || args.empty() || args[0]->type != Type::Int) {
      check_within(condition, known);
      return {known, known};
    }
    const Linear excess = linear(args[0], known).plus(linear(args[1], known), -1);
    return compared(condition->op, excess, known);
  }

  /// `excess` is the left side less the right.
  static Branches compared(Op op, const Linear& excess, const Knowledge& known) {
    const auto shifted = [&](double constant, double sign) {
      return Linear{.constant = constant}.plus(excess, sign);
    };
    Branches both{known, known};
    add_fact(shifted(op == Op::Less ? 1 : 0, 1), both.if_true);
    if (op != Op::Equal) {
      add_fact(shifted(op == Op::Less ? 0 : 1, -1), both.if_false);
      return both;
    }
    add_fact(shifted(0, -1), both.if_true);
    const Interval range = range_of(excess, known);
    if (range.low == 0) add_fact(shifted(1, -1), both.if_false);
    if (range.high == 0) add_fact(shifted(1, 1), both.if_false);
    return both;
  }

  /// Checks an integer, and notes the ranges of its terms.
  Linear linear(const Expr& expr, Knowledge& known) const {
    const Linear sum = unchecked_linear(expr, known);
    if (std::max(highest(sum, known), highest(Linear().plus(sum, -1), known)) > kLargest) {
      fail(expr, fmt::format("the integer {} can pass 2^52", to_string(expr)));
    }
    return sum;
  }

  Linear unchecked_linear(const Expr& expr, Knowledge& known) const {
    switch (expr->op) {
      case Op::Constant: return {.constant = static_cast<double>(expr->integer)};
      case Op::Var:
        if (!dims_.contains(expr->name)) return {{{expr, 1}}};
        return {.constant = static_cast<double>(dims_.at(expr->name))};
      case Op::Load: {
        check_access(expr, known);
        const int64_t range = evaluate(program_.operand(expr->name).index_range.value(), dims_);
        return term(expr, {0, static_cast<double>(range - 1)}, known);
      }
      case Op::Select: return term(expr, select_range(expr, known), known);
      default: break;
    }
    const Linear left = linear(expr->args[0], known);
    const Linear right = linear(expr->args[1], known);
    if (expr->op == Op::Add) return left.plus(right, 1);
    if (expr->op == Op::Sub) return left.plus(right, -1);
    if (expr->op == Op::Mul && right.terms.empty()) return Linear().plus(left, right.constant);
    if (expr->op == Op::Mul && left.terms.empty()) return Linear().plus(right, left.constant);
    return term(expr, binary_range(expr, range_of(left, known), range_of(right, known)), known);
  }

  static Linear term(const Expr& expr, Interval range, Knowledge& known) {
    Interval& noted = known.ranges.try_emplace(expr, range).first->second;
    noted = {std::max(noted.low, range.low), std::min(noted.high, range.high)};
    if (noted.low == noted.high) return {.constant = noted.low};
    return {{{expr, 1}}};
  }

  Interval select_range(const Expr& expr, const Knowledge& known) const {
    Branches sides = branches(expr->args[0], known);
    std::optional<Interval> all;
    for (Knowledge* side : {&sides.if_true, &sides.if_false}) {
      if (!side->reachable) continue;
      const Interval one =
          range_of(linear(expr->args[side == &sides.if_true ? 1 : 2], *side), *side);
      all = all ? Interval{std::min(all->low, one.low), std::max(all->high, one.high)} : one;
    }
    return all.value_or(Interval{});
  }

  Interval binary_range(const Expr& expr, Interval a, Interval b) const {
    if (expr->op == Op::Min) return {std::min(a.low, b.low), std::min(a.high, b.high)};
    if (expr->op == Op::Max) return {std::max(a.low, b.low), std::max(a.high, b.high)};
    if (expr->op == Op::Mul) {
      const auto [low, high] =
          std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
      return {low, high};
    }
    SPTUNE_ASSERT(expr->op == Op::Div || expr->op == Op::Mod);
    if (a.low < 0) {
      fail(expr, fmt::format("{} can be {}, but only integers that are not negative can be divided",
                             to_string(expr->args[0]), a.low));
    }
    if (b.low <= 0) {
      fail(expr, fmt::format("the divisor {} can be {}, but it must be positive",
                             to_string(expr->args[1]), b.low));
    }
    if (expr->op == Op::Div) return {std::floor(a.low / b.high), std::floor(a.high / b.low)};
    if (a.low == a.high && b.low == b.high)
      return {std::fmod(a.low, b.low), std::fmod(a.low, b.low)};
    return {0, std::min(a.high, b.high - 1)};
  }

  const Program& program_;
  const Dims& dims_;
  const Stage& stage_;
};

}  // namespace

void check_bounds(const Program& program, const Dims& dims) {
  for (const Stage& stage : program.stages) StageChecker(program, dims, stage).check_stage();
}

}  // namespace sptune
