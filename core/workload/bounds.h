// Proves by interval analysis that no index of a program can leave its operand.
#pragma once

#include "core/language/program.h"

namespace sptune {

/// Throws `Error` at the access or the integer division that cannot be proved safe. What an `if`,
/// an `and`, an `or` or a reduction's guard has tested counts as known.
void check_bounds(const Program& program, const Dims& dims);

}  // namespace sptune
