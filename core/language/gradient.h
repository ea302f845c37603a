// The backward pass of an operator, as another operator.
#pragma once

#include <string_view>

#include "core/language/program.h"

namespace sptune {

/// The parameter that every operator has, unless it declares one of this name.
inline constexpr std::string_view kGradientSetting = "gradient";

/// The program that takes the inputs of `forward` and a `dY` for each output `Y`, and gives a `dX`
/// for each `X` in the list `inputs`, such as "X,W". It recomputes what it needs of `forward`.
/// Throws `Error` with the place of a statement whose gradient cannot be written as a gather.
Program gradient_of(const Program& forward, std::string_view inputs);

}  // namespace sptune
