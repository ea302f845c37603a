// The knobs of each sparse matrix's layout. Their usual values leave it as the caller has it.
#include <algorithm>

#include "schedule/positions/positions.h"
#include "schedule/templates/choices.h"
#include "schedule/templates/gpu/choose.h"

namespace sptune {
namespace {

/// Whether the stage reads a dense operand by the entry's column: what orders and groups speed up.
bool gathers(const Program& program, const Stage& stage, const Variable& entry) {
  bool found = false;
  for (const Expr& expr : all_expressions(stage)) {
    visit(expr, [&](const Expr& node) {
      found = found || (node->op == Op::Load && program.operand(node->name).levels == 0 &&
                        depends_on(node, entry.name));
    });
  }
  return found;
}

/// What a hub row is cut to, or 0 if no row is long enough to keep threads waiting.
int piece_entries(const SparseTensor& matrix, const Target& target) {
  const int64_t piece =
      std::max<int64_t>(matrix.positions(1) / (16 * int64_t{target.threads}), 256);
  const bool has_hub = target.threads > 1 && longest_run(matrix.levels[1]) > 2 * piece;
  return has_hub ? static_cast<int>(piece) : 0;
}

void choose_layout(Draft& draft, Choices& choices, const Target& target, const std::string& name,
                   bool factorable) {
  const Workload& workload = *draft.tables().workload;
  const Program& program = workload.program;
  const SparseTensor& matrix = workload.structures.at(name);
  int walkers = 0;
  bool gathered = false;
  bool dense_results = true;
  for (const Stage& stage : program.stages) {
    const auto walk = find_row_walk(workload, stage, name);
    if (!walk) continue;
    ++walkers;
    gathered = gathered || gathers(program, stage, walk->entry);
    dense_results =
        dense_results && std::ranges::none_of(stage.variables, [&](const Variable& variable) {
          return variable.walk && variable != walk->entry;
        });
  }
  if (walkers == 0) return;

  const auto applies = [&](const std::string& verb, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), name);
    return Draft(draft).try_add({"", verb, std::move(arguments)});
  };
  const auto add = [&](const std::string& verb, auto... numbers) {
    return draft.try_add({"", verb, {name, std::to_string(numbers)...}});
  };
  const auto choose = [&](const char* knob, std::vector<int> values) {
    const int usual = values[0];
    return choices.choose({name + "." + knob, std::move(values), true, true}, usual);
  };
  if (!applies("row_order", {"natural"})) return;
  const bool reorders = applies("row_groups", {"2", "0"});
  // Partial results cannot feed a stage that shares the row's visit.
  const bool partial = reorders && walkers == 1 && dense_results;
  const double degree = static_cast<double>(matrix.positions(1)) /
                        static_cast<double>(std::max<int64_t>(matrix.rows(), 1));

  std::vector<int> pieces = {0};
  if (target.gpu && reorders && dense_results) pieces = gpu_piece_entries(matrix, *target.gpu);
  if (!target.gpu && partial) pieces.push_back(piece_entries(matrix, target));
  if (const int piece = choose("hubs", pieces); piece > 0) add("split_hubs", piece);
  const bool short_rows = degree < kShortRowEntries;
  if (!gathered && (!short_rows || !dense_results || matrix.rank() > 2 || target.gpu)) return;
  const bool community = gathered && choose("community", {0, 1}) == 1;
  if (community) draft.add({"", "row_order", {name, "community"}});
  if (const int window = choose("sort", {0, 256, 4096}); window > 0) add("sort_degrees", window);
  // Groups of 4 unroll 15 copies of every stage that walks them.
  const int rows = gathered && reorders && matrix.rank() == 2
                       ? choose("groups", {1, 2, walkers > 6 ? 2 : 4})
                       : 1;
  if (rows > 1)
    add("row_groups", rows, choices.choose({name + ".saving", {0, 5, 15, 30}, true, true}, 5));
  // Threads whose rows interleave take cache lines of the results from each other.
  if (target.threads > 1 && (community || rows > 1) && choose("ranges", {0, 1}) == 1)
    add("row_ranges", target.threads);
  if (short_rows && rows == 1 && choose("buckets", {0, 4}) > 0) add("degree_buckets", 4);
  if (degree >= 24 && partial && !target.gpu && workload.dtype == compute_type(workload.dtype)) {
    if (const int blocks = choose("blocks", {1, 2, 4, 8, 16}); blocks > 1)
      add("column_blocks", blocks);
  }
  if (factorable && choices.choose({name + ".factor", {0, 1}}, 0) == 1) add("factor_values");
  if (draft.tables().layouts.contains(name)) add("narrow_indices");
}

}  // namespace

void choose_layouts(Draft& draft, Choices& choices, const Target& target, const Names& factorable) {
  const Workload& workload = *draft.tables().workload;
  for (const auto& [name, structure] : workload.structures) {
    const View* view = workload.program.find_view(name);
    const std::string& base = view ? view->base : name;
    choose_layout(draft, choices, target, name,
                  factorable.contains(base) && is_read(workload.program, base));
  }
}

}  // namespace sptune
