// Does the searches of a look-up ahead of time.
#pragma once

#include "runtime/sorted_level.h"
#include "schedule/positions/located.h"

namespace sptune {

/// For each point of the look-up, its place in `sorted`; for a miss, the place after the last.
Array<uint32_t> locate(const Workload& workload, const LookUp& look_up, const SortedLevel& sorted);

/// The points of a look-up that hit, in order.
struct Hits {
  Array<int64_t> offsets;  ///< Where they begin, for each position of `LookUp::own`'s last.
  Array<int64_t> points;   ///< Of each hit, its index in the table of `locate`.
  Array<uint32_t> places;
};

Hits find_hits(const Workload& workload, const LookUp& look_up, const SortedLevel& sorted);

}  // namespace sptune
