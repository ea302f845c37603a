// Finds rows that share columns, so that one load of a column serves several of them.
#pragma once

#include <cstdint>

#include "core/data/sparse_tensor.h"
#include "schedule/layout/layout.h"
#include "schedule/layout/lists.h"

namespace sptune {

/// Joins groups of `rows` rows two by two, greedily by the columns that they share, where that
/// saves enough of their column loads. Partners are sought nearby in the given order, in their own
/// range, and the result keeps that order. A joined group lists one partner's rows, then the
/// other's.
Lists join_groups(const SparseTensor& matrix, const Lists& groups, uint32_t rows,
                  const Layout& layout);

}  // namespace sptune
