// How a stage reaches operands that outgrow the caches: streaming stores and prefetches.
#include <algorithm>

#include "schedule/steps/steps.h"
#include "schedule/templates/stage_planner.h"

namespace sptune {
namespace {

using Kind = Source::Kind;

}  // namespace

void StagePlanner::choose_memory_steps() {
  const Expr target = table().sinks[0].target;
  const int64_t bytes = table().attachment ? 0 : shape_.bytes_of(target->name);
  const Operand& result = draft_.tables().workload->program.operand(name_);
  // What fits in the caches is best left there for whatever reads it next.
  const int64_t room =
      result.role == Role::Temporary ? target_.l3_bytes / 2 : target_.l2_bytes * target_.threads;
  const bool streams = bytes > room && result.levels == 0 && !vector_.empty() &&
                       shape_.stride(target, vector_) == 1 &&
                       has_rows_of_whole_lines(draft_.tables(), target->name) &&
                       choose("stream", {0, 1}, bytes > target_.l3_bytes ? 1 : 0) == 1;
  if (streams) add("stream", {});
  if (!streams && bytes > 0) choose_prefetch(target);
  for (const Expr& read : shape_.reads()) {
    if (std::ranges::count(packed_, read->name) == 0) choose_prefetch(read);
  }
}

/// Knowing nothing of the graph, a stage prefetches what is in memory, and long rows from the last
/// cache.
int StagePlanner::usual_prefetch() const {
  const auto is_wide = [&](const Expr& read) {
    return shape_.is_gathered(read) && shape_.bytes_of(read->name) > 4 * target_.l2_bytes &&
           shape_.row_bytes(read->name) > kLineBytes;
  };
  if (shape_.gathered_bytes() > target_.l3_bytes) return 32;
  return std::ranges::any_of(shape_.reads(), is_wide) ? 16 : 0;
}

/// Hardware prefetches what is read in order, though not from one page to the next.
void StagePlanner::choose_prefetch(const Expr& access) {
  const int64_t bytes = shape_.bytes_of(access->name);
  if (bytes <= target_.l2_bytes / 2) return;
  const bool in_memory = bytes > target_.l3_bytes;
  const bool by_entry = draft_.tables().workload->program.operand(access->name).levels > 0;
  for (const Expr& index : access->args) {
    const auto first = shape_.read_of(index, Kind::FirstPositions);
    const std::string loop = shape_.loop_that_moves(first.value_or(index));
    if (loop.empty()) continue;
    int distance = 0;
    if (shape_.is_gathered(index)) {
      distance = choose("prefetch", {0, 8, 16, 32, 64}, usual_prefetch()) / unrolled_entries_;
    } else if (bytes <= target_.l2_bytes) {
      continue;
    } else if (shape_.read_of(index, Kind::Entries)) {
      distance = choose("entries_ahead", {0, 32}, in_memory ? 32 : 0) / unrolled_entries_;
    } else if (first || shape_.read_of(index, Kind::Rows) || (in_memory && !by_entry)) {
      distance = choose("rows_ahead", {0, 2, 4, 8}, 4);
    } else {
      continue;
    }
    if (distance > 0)
      draft_.try_add({name_, "prefetch", {access->name, loop, std::to_string(distance)}});
    return;
  }
}

}  // namespace sptune
