// Lowering from coordinates to positions, in two halves with `compute_at` between them.
#pragma once

#include <optional>
#include <string>

#include "schedule/table.h"

namespace sptune {

/// Gives each stage its loops and cursors: the stage's own variables, then the reduction's.
void make_loops(Tables& tables);

/// The loops and cursors of one stage, over all its points or over the hits of its look-up.
StageTable make_table(Tables& tables, const Stage& stage, bool walks_hits);

/// Gives each stage its statement, with every access turned into an index into storage.
void make_statements(Tables& tables);

/// A dense variable over all rows of a matrix, with one that walks each row: what layouts replace.
struct RowWalk {
  Variable row, entry;
};

std::optional<RowWalk> find_row_walk(const Workload& workload, const Stage& stage,
                                     std::string_view structure);

}  // namespace sptune
