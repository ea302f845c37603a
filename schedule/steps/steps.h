// The steps. Each edits the tables, or throws `Error` with the reason why it cannot.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "schedule/schedule.h"
#include "schedule/table.h"

namespace sptune {

/// Steps apply phase by phase, and within a phase in the order written.
enum class Phase : uint8_t {
  Program,  ///< Layouts and `inline`, before there are loops.
  Stages,   ///< `compute_at`, before accesses have addresses.
  Loops,
};

struct Verb {
  std::string_view name;
  /// A word for each argument and, after `->`, each result. A last `...` allows more arguments,
  /// and a last word in brackets may be left out.
  std::string_view usage;
  Phase phase;
  void (*apply)(Tables&, const Step&);
};

std::span<const Verb> verbs();
/// Throws `Error` unless `step` has a known verb and follows its usage.
const Verb& verb_of(const Step& step);
/// Applies one step. A refusal names the step and the loops that exist.
void apply(Tables& tables, const Step& step);

/// Refuses what no single step can see: choices of several steps that do not go together.
void verify(const Tables& tables);
/// The part of `verify` that concerns one stage's use of a GPU.
void verify_on_gpu(const Tables& tables, const StageTable& stage);

/// Reads a whole number in [least, most].
int64_t number(std::string_view text, int64_t least, int64_t most);

/// Whether a look-up's search changes with `loop`, which then cannot be vectorized.
bool searches_along(const StageTable& stage, const std::string& loop);
/// Whether `inner` runs over the positions under `outer`, so that the two fuse into one range.
bool runs_under(const Loop& outer, const Loop& inner);

/// Whether the terms of the stage's reduction, or which there are, may differ along `loop`.
bool changes_terms(const Tables& tables, const StageTable& stage, const std::string& loop);

/// The stage of the program that `step` names, before there are loops.
std::vector<Stage>::iterator find_stage(Tables& tables, const Step& step);

/// Whether no cache line of the buffer, if that starts on one, is shared by two of its last runs.
/// A line that is stored partly past the caches and partly through them takes tens of times longer.
bool has_rows_of_whole_lines(const Tables& tables, std::string_view buffer);

namespace steps {

void row_order(Tables& tables, const Step& step);
void row_ranges(Tables& tables, const Step& step);
void sort_degrees(Tables& tables, const Step& step);
void row_groups(Tables& tables, const Step& step);
void degree_buckets(Tables& tables, const Step& step);
void split_hubs(Tables& tables, const Step& step);
void column_blocks(Tables& tables, const Step& step);
void windows(Tables& tables, const Step& step);
void narrow_indices(Tables& tables, const Step& step);
void factor_values(Tables& tables, const Step& step);

void inline_stage(Tables& tables, const Step& step);
void compute_at(Tables& tables, const Step& step);

void split(Tables& tables, const Step& step);
void reorder(Tables& tables, const Step& step);
void fuse(Tables& tables, const Step& step);

void bind(Tables& tables, const Step& step);
void unroll(Tables& tables, const Step& step);
void vectorize(Tables& tables, const Step& step);
void rfactor(Tables& tables, const Step& step);
void reduce_once(Tables& tables, const Step& step);

void locate(Tables& tables, const Step& step);
void skip_misses(Tables& tables, const Step& step);
void cache_read(Tables& tables, const Step& step);
void cache_write(Tables& tables, const Step& step);
void prefetch(Tables& tables, const Step& step);
void stream(Tables& tables, const Step& step);

}  // namespace steps
}  // namespace sptune
