// Look-ups whose coordinates follow from the structures alone, so that packing can do the
// searching.
#pragma once

#include <string_view>
#include <vector>

#include "core/workload/workload.h"

namespace sptune {

/// The table of a located look-up is row-major over the positions of `chain.back()`, then `dense`.
struct LookUp {
  Expr access;
  std::vector<Variable> chain;  ///< A row, and the walk of each level of one structure under it.
  std::vector<Variable> dense;  ///< The other variables that the coordinates depend on.
  /// For each coordinate, a constant and then its stride along each of `chain` and `dense`.
  std::vector<std::vector<int64_t>> affine;
  int64_t points = 1;  ///< Of `dense`.
  /// How many of `chain` keep their loops when misses are skipped: the row, and in a sum every
  /// further one that has results of its own.
  int own = 1;
};

/// The distinct reads of the sparse input `name` at entries that no variable of the stage walks.
std::vector<Expr> look_ups_of(const Program& program, const Stage& stage, std::string_view name);

/// The look-up of `operand` in the stage `stage`. Throws `Error`, saying why, unless there is just
/// one and a table can hold its results.
LookUp find_look_up(const Workload& workload, std::string_view stage, std::string_view operand);

/// Throws `Error`, saying why, unless the stage can leave out the points at which its look-up
/// misses: it is a sum that they add nothing to, or an output that can be filled beforehand.
void check_misses_are_idle(const Program& program, const Stage& stage, const LookUp& look_up);

}  // namespace sptune
