// Decides the order of visits: which groups a layout keeps, and the window and class of each.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/data/sparse_tensor.h"
#include "schedule/layout/layout.h"
#include "schedule/layout/lists.h"

namespace sptune {

/// What a row costs beside its entries, in the units of `PackedRows::work`.
inline constexpr int64_t kRowWork = 6;

/// Which of `ranges` ranges of consecutive rows, of about equal work, holds `row`.
uint32_t range_of(const Level& level, uint32_t row, int ranges);

/// A group, a single row or a piece of a hub.
struct Visit {
  std::array<uint32_t, 4> rows = {};
  uint32_t entries = 0;
  uint32_t skipped = 0;  ///< The entries of a hub that come before this piece.
  uint32_t row_class = 0;
};

struct Windows {
  std::vector<Visit> visits;           ///< By window, then by class.
  std::vector<uint32_t> starts = {0};  ///< The first visit of each window, and the end.
};

/// Takes apart the groups that hold a hub, or too few entries to pay for their tables, cuts hubs
/// into pieces, sorts by length, and cuts the result into windows of bounded rows and work.
Windows cut_windows(const Level& level, const Lists& groups, const Layout& layout);

}  // namespace sptune
