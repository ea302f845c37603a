// The schedule of an untuned workload that will be called often. It is a few rules, since deploying
// has no networks; they keep to what tuning finds on most graphs.
#include <algorithm>

#include "core/data/graph_stats.h"
#include "schedule/steps/steps.h"
#include "schedule/templates/choices.h"
#include "schedule/templates/stage_shape.h"

namespace sptune {
namespace {

/// The ends of fewer rows than this are learnt by the branch predictor.
constexpr int64_t kPredictedRows = 8000;

/// What the rules ask about the main stage and the structure that it walks.
struct Traits {
  GraphStats graph;
  int64_t gathered = 0;      ///< The bytes of what it reads by column: X, in SpMM.
  int64_t row_bytes = 0;     ///< For one column, or without any, for one result.
  bool by_entry = false;     ///< Whether it has a result for each entry.
  bool alone = false;        ///< Whether it is the only stage.
  bool whole_lines = false;  ///< Whether rows of results share no cache line.
  bool weighted = false;
};

/// Prefetching pays unless rows are short or were read a moment ago. Rows that straddle cache lines
/// gain from it soonest.
bool prefetches(const Traits& of, const Target& target) {
  if (of.gathered > target.l3_bytes / 2) return true;
  if (of.row_bytes <= kLineBytes)
    return of.gathered > target.l3_bytes / 4 && of.graph.locality < 0.1;
  return of.gathered > (of.graph.locality < 0.7 ? target.l2_bytes / 2 : target.l3_bytes / 4);
}

/// An order pays where X outgrows the cache and is read again, unless the graph has a good one
/// already. It scatters the results, which costs more where they share lines.
bool orders_rows(const Traits& of, const Target& target) {
  const GraphStats& graph = of.graph;
  const double entries_a_row = of.whole_lines ? 2.5 : 8;
  return of.gathered > 2 * target.l2_bytes && of.row_bytes >= kLineBytes && graph.locality < 0.5 &&
         graph.mean_degree >= entries_a_row && 2 * graph.entries > 5 * graph.columns;
}

/// Groups pay where a load serves several sums, and rows are long enough to be cut into sets.
void guess_groups(KnobValues& values, const Traits& of, const Target& target) {
  const GraphStats& graph = of.graph;
  const int64_t row_vectors = of.row_bytes / target.vector_bytes;
  const bool shares = graph.mean_degree >= 24 && graph.partner_overlap >= 0.25;
  const bool pairs = graph.mean_degree >= kShortRowEntries && graph.partner_overlap >= 0.2 &&
                     values["community"] == 1;
  const bool sums_rows = of.gathered > 0 && of.alone && !of.by_entry;
  if (!sums_rows || row_vectors == 0 || !(shares || pairs)) return;
  // Without weights, a set is summed once for all its rows, and so needs few registers.
  const bool once = !of.weighted;
  const bool fits = row_vectors <= target.vector_registers / 4;
  values["groups"] = shares && (fits || once) ? 4 : 2;
  // Wide rows of X that are read many times are better copied, a slice at a time.
  if (shares && row_vectors > target.vector_registers / 2) values["panel"] = 32;
  values["once"] = once && (shares || fits) ? 1 : 0;
  values["community"] = graph.adjacent_overlap < 0.5 ? 1 : 0;
  if (shares && of.whole_lines) values["prefetch"] = 0;
}

/// Short rows of unlike lengths each end in a missed branch, which matters where entries are cheap.
void guess_degrees(KnobValues& values, const Traits& of) {
  const GraphStats& graph = of.graph;
  const bool scalars = of.row_bytes <= kLineBytes / 4;
  const double most_entries = of.gathered > 0 ? 16 : of.alone ? 4 : 8;
  const bool short_rows = graph.mean_degree >= 1 && graph.mean_degree < most_entries;
  const bool unlike = graph.rows >= kPredictedRows && graph.degree_spread >= 0.3;
  // Sorting also parts the rows whose wider operands and results lie together.
  const bool cheap =
      scalars || (of.row_bytes <= kLineBytes && !of.by_entry && graph.adjacent_overlap < 0.2);
  const bool one_flat_loop = of.alone && of.by_entry;
  if (one_flat_loop || values["groups"] > 1 || !short_rows || !unlike || !cheap) return;
  values["sort"] = 256;
  if (scalars) values["buckets"] = 4;
}

}  // namespace

KnobValues packing_guess(const Workload& workload, const Target& target) {
  if (target.gpu) return {};
  KnobValues values = {{"locate", 1}};
  Draft draft = draft_of(workload, {});
  const StageShape shape(draft.tables(), main_stage(workload).target);
  const StageTable& stage = shape.table();
  const auto walks = [](const Cursor& cursor) { return cursor.variable.walk.has_value(); };
  // The statistics tell of a matrix only.
  if (std::ranges::count_if(stage.cursors, walks) != 1) return values;
  const SparseTensor& matrix =
      workload.structures.at(std::ranges::find_if(stage.cursors, walks)->variable.walk->structure);

  Traits of{.graph = graph_stats(matrix),
            .gathered = shape.gathered_bytes(),
            .weighted = workload.values != ValuesKind::None};
  of.row_bytes = of.gathered > 0 ? of.gathered / std::max<int64_t>(of.graph.columns, 1)
                                 : shape.row_bytes(stage.name);
  of.by_entry = workload.program.operand(stage.name).levels > 0;
  of.alone = workload.program.stages.size() == 1;
  of.whole_lines = of.by_entry || has_rows_of_whole_lines(draft.tables(), stage.name);

  // An ordered knob takes the nearest value that it offers.
  if (!of.by_entry && of.graph.max_degree * 2 * target.threads > of.graph.entries)
    values["hubs"] = INT32_MAX;
  if (of.gathered > 0) values["prefetch"] = prefetches(of, target) ? 16 : 0;
  values["ranges"] = of.whole_lines ? 0 : 1;
  if (orders_rows(of, target)) {
    values["community"] = 1;
    if (of.gathered > target.l3_bytes / 8) values["stream"] = 1;
  }
  guess_groups(values, of, target);
  guess_degrees(values, of);
  return values;
}

}  // namespace sptune
