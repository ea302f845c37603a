#include "core/language/functions.h"

#include <algorithm>
#include <array>

namespace sptune {
namespace {

using Args = std::span<const Expr>;

template <Op kOp>
Expr primitive(Args args) {
  return make(kOp, {args.begin(), args.end()});
}

// These three are built from Min and Max, which propagate NaN and need no branch.

Expr relu(Args args) { return maximum(args[0], real(0)); }

Expr leaky_relu(Args args) {
  const Expr& x = args[0];
  const Expr slope = to_real(args[1]);
  if (slope->op == Op::Constant && slope->real > 0 && slope->real <= 1)
    return maximum(x, slope * x);
  return relu(args) + slope * minimum(x, real(0));
}

Expr elu(Args args) { return relu(args) + (make(Op::Exp, {minimum(args[0], real(0))}) - real(1)); }

constexpr std::array kFunctions{
    Function{"abs", 1, primitive<Op::Abs>},
    Function{"elu", 1, elu},
    Function{"exp", 1, primitive<Op::Exp>},
    Function{"leaky_relu", 2, leaky_relu},
    Function{"log", 1, primitive<Op::Log>},
    Function{"maximum", 2, primitive<Op::Max>},
    Function{"minimum", 2, primitive<Op::Min>},
    Function{"real", 1, primitive<Op::ToReal>},
    Function{"relu", 1, relu},
    Function{"sigmoid", 1, primitive<Op::Sigmoid>},
    Function{"sqrt", 1, primitive<Op::Sqrt>},
    Function{"tanh", 1, primitive<Op::Tanh>},
};

/// In the order of `Reducer`.
constexpr std::array<std::string_view, 6> kReducers{"sum", "mean", "max", "min", "prod", "last"};

}  // namespace

const Function* find_function(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &Function::name);
  return found == kFunctions.end() ? nullptr : found;
}

std::optional<Reducer> find_reducer(std::string_view name) {
  const auto* found = std::ranges::find(kReducers, name);
  if (found == kReducers.end()) return std::nullopt;
  return static_cast<Reducer>(found - kReducers.begin());
}

std::string_view to_string(Reducer reducer) { return kReducers.at(static_cast<size_t>(reducer)); }

std::vector<std::string> function_and_reducer_names() {
  std::vector<std::string> names(kReducers.begin(), kReducers.end());
  for (const Function& function : kFunctions) names.emplace_back(function.name);
  return names;
}

}  // namespace sptune
