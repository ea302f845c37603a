// The derivative of a real expression.
#pragma once

#include <optional>

#include "core/language/expr.h"

namespace sptune {

/// How `expr` changes with the element `load`, or nothing if it does not. Conditions count as
/// constant. At a kink the slope is PyTorch's for `abs`, `relu`, `leaky_relu` and `elu`.
std::optional<Expr> derivative(const Expr& expr, const Expr& load);

}  // namespace sptune
