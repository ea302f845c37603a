// The derivative of a real expression.
#pragma once

#include <optional>

#include "core/language/expr.h"

namespace sptune {

/// `gradient` times how `expr` changes with the element `load`, or nothing if it does not. A branch
/// that is not taken gives 0, even where what is applied to it has an infinite slope. Conditions
/// count as constant. At a kink the slope is PyTorch's for `abs`, `relu`, `leaky_relu` and `elu`.
std::optional<Expr> derivative(const Expr& expr, const Expr& load, const Expr& gradient);

}  // namespace sptune
