// The fixed values of a sparse operand, whose shape is [entries, ...].
#pragma once

#include <optional>

#include "core/data/tensor.h"
#include "core/language/program.h"

namespace sptune {

bool is_all_ones(const Tensor& values);

/// Whether each entry holds more than one number for each head.
bool has_blocks(const Operand& operand, const Shape& shape);

/// `values`, or else ones, as a contiguous tensor with the elements of `shape`. One number for each
/// entry is repeated for every head, but for a block it throws `Error`.
Tensor spread_values(const Operand& operand, const std::optional<Tensor>& values, DType dtype,
                     const Shape& shape);

}  // namespace sptune
