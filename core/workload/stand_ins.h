// Seeded stand-ins for the structures and indices that a caller who only tunes has not given.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/data/sparse_tensor.h"
#include "core/language/program.h"

namespace sptune {

/// `count` numbers in [0, range). Throws `Error`, naming `operand`, if there can be none.
Array<int32_t> random_indices(std::string_view operand, int64_t count, int64_t range);

/// `tensor` with one more level, and without values. Ragged runs have any length up to `extent`;
/// sparse ones are short.
SparseTensor with_random_level(SparseTensor tensor, AxisKind kind, int64_t extent);

/// The structure of `tensor` with half of the last level's coordinates drawn again.
SparseTensor half_redrawn(const SparseTensor& tensor);

}  // namespace sptune
