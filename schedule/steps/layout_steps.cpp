// The steps that choose how a sparse matrix is repacked.
#include <algorithm>

#include "core/error.h"
#include "core/target.h"
#include "schedule/layout/packed_rows.h"
#include "schedule/positions/positions.h"
#include "schedule/steps/steps.h"

namespace sptune {
namespace {

bool keeps_last(const Stage& stage) {
  return stage.reduction && stage.reduction->reducer == Reducer::Last;
}

/// The layout of the structure that the step names, begun if this is its first step.
Layout& layout_of(Tables& tables, const Step& step) {
  const Workload& workload = *tables.workload;
  const std::string& name = step.arguments[0];
  if (!step.stage.empty()) throw Error("a layout holds for every stage; leave the stage out");
  const auto structure = workload.structures.find(name);
  if (structure == workload.structures.end()) {
    throw Error("there is no structure {}; the structures are: {}", name,
                list_of(workload.structures, &Structures::value_type::first));
  }
  const auto walks = [&](const Stage& stage) {
    return find_row_walk(workload, stage, name).has_value();
  };
  if (std::ranges::none_of(tables.program.stages, walks)) {
    throw Error("no stage walks every row of {}", name);
  }
  if (structure->second.positions(1) > kMaxPackedEntries) {
    throw Error("{} has {} entries, and a layout holds at most {}", name,
                structure->second.positions(1), kMaxPackedEntries);
  }
  for (const Stage& stage : tables.program.stages) {
    if (!keeps_last(stage)) continue;
    const auto& reducing = stage.reduction->variables;
    const auto is_row = [&](const Variable& variable) {
      return !variable.walk && evaluate(variable.extent, workload.dims) == structure->second.rows();
    };
    if (std::ranges::any_of(reducing, is_row)) {
      throw Error("{} keeps the last row, so rows must stay in order", stage.target);
    }
  }
  return tables.layouts[name];
}

/// As `layout_of`, for a step that changes the order of a row's entries.
Layout& reordering_layout_of(Tables& tables, const Step& step) {
  Layout& layout = layout_of(tables, step);
  for (const Stage& stage : tables.program.stages) {
    if (keeps_last(stage) && find_row_walk(*tables.workload, stage, step.arguments[0])) {
      throw Error("{} keeps the last entry of a row, so entries must stay in order", stage.target);
    }
  }
  return layout;
}

void check_blocks(const Tables& tables, const Step& step, const Layout& layout) {
  if (layout.buckets > 0 && layout.column_blocks > 1) {
    throw Error("column_blocks cut the rows whose lengths degree_buckets rely on");
  }
  const int64_t columns = tables.workload->structures.at(step.arguments[0]).columns();
  if (layout.narrow && columns > int64_t{layout.column_blocks} << 16) {
    throw Error("{} columns in {} blocks do not fit in 16 bits; use more column_blocks first",
                columns, layout.column_blocks);
  }
}

bool has_fixed_weights(const Tables& tables, std::string_view structure) {
  const View* view = tables.program.find_view(structure);
  const auto base = tables.workload->structures.find(view ? view->base : structure);
  if (tables.workload->values != ValuesKind::Fixed || base == tables.workload->structures.end() ||
      (view && view->kind != View::Kind::Transpose)) {
    return false;
  }
  const SparseTensor& matrix = base->second;
  return matrix.rank() == 2 && matrix.values && matrix.values->size() == matrix.entries();
}

}  // namespace

namespace steps {

void row_order(Tables& tables, const Step& step) {
  const std::string& order = step.arguments[1];
  if (order != "natural" && order != "community") {
    throw Error("the orders are natural and community");
  }
  layout_of(tables, step).order = order == "natural" ? RowOrder::Natural : RowOrder::Community;
}

void row_ranges(Tables& tables, const Step& step) {
  layout_of(tables, step).ranges = static_cast<int>(number(step.arguments[1], 2, kMaxThreads));
}

void sort_degrees(Tables& tables, const Step& step) {
  layout_of(tables, step).degree_window = number(step.arguments[1], 2, kMaxExtent);
}

void row_groups(Tables& tables, const Step& step) {
  Layout& layout = reordering_layout_of(tables, step);
  if (step.arguments[1] != "2" && step.arguments[1] != "4") throw Error("groups have 2 or 4 rows");
  layout.group_rows = static_cast<int>(number(step.arguments[1], 2, 4));
  layout.group_saving = static_cast<int>(number(step.arguments[2], 0, 50));
}

void degree_buckets(Tables& tables, const Step& step) {
  Layout& layout = layout_of(tables, step);
  layout.buckets = static_cast<int>(number(step.arguments[1], 1, 8));
  check_blocks(tables, step, layout);
}

void split_hubs(Tables& tables, const Step& step) {
  reordering_layout_of(tables, step).hub_entries = number(step.arguments[1], 2, kMaxPackedEntries);
}

void column_blocks(Tables& tables, const Step& step) {
  Layout& layout = reordering_layout_of(tables, step);
  layout.column_blocks = static_cast<int>(number(step.arguments[1], 2, 64));
  check_blocks(tables, step, layout);
}

void windows(Tables& tables, const Step& step) {
  layout_of(tables, step).window_groups = static_cast<int>(number(step.arguments[1], 1, 1024));
}

void narrow_indices(Tables& tables, const Step& step) {
  Layout& layout = layout_of(tables, step);
  layout.narrow = true;
  check_blocks(tables, step, layout);
}

void factor_values(Tables& tables, const Step& step) {
  Layout& layout = layout_of(tables, step);
  if (!has_fixed_weights(tables, step.arguments[0])) {
    throw Error("{} does not have one fixed value for each entry", step.arguments[0]);
  }
  layout.factored = true;
}

}  // namespace steps

}  // namespace sptune
