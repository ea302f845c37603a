#include <algorithm>

#include "schedule/positions/addresses.h"
#include "schedule/positions/positions.h"
#include "schedule/positions/row_loops.h"

namespace sptune {
namespace {

using Kind = Source::Kind;

/// What starting a row costs, in entries, when threads are given equal shares.
constexpr int64_t kRowCost = 2;

/// The variables of a stage that a layout replaces.
struct LaidOut {
  std::string structure;
  std::string row, entry;
};

/// A stage that only has the row variable follows the layout too, so that it can be computed
/// inside the others. Hub rows would then be visited once for each piece, which rules that out.
std::optional<LaidOut> find_laid_out(const Tables& tables, const Stage& stage) {
  for (const auto& [structure, layout] : tables.layouts) {
    if (const auto walk = find_row_walk(*tables.workload, stage, structure)) {
      return LaidOut{structure, walk->row.name, walk->entry.name};
    }
  }
  const std::vector<Variable> variables = all_variables(stage);
  for (const auto& [structure, layout] : tables.layouts) {
    if (layout.hub_entries > 0) continue;
    for (const Stage& other : tables.program.stages) {
      const auto walk = find_row_walk(*tables.workload, other, structure);
      if (walk && std::ranges::find(variables, walk->row) != variables.end()) {
        return LaidOut{structure, walk->row.name};
      }
    }
  }
  return std::nullopt;
}

void add_dense(Tables& tables, StageTable& table, const Variable& variable, bool reduces) {
  const Expr extent = Addresses(tables, table).lower(variable.extent);
  table.loops.push_back(
      {.name = variable.name, .end = extent, .limit = as_constant(extent), .reduces = reduces});
  table.cursors.push_back({variable, {variable.name}, var(variable.name)});
}

void add_walk(Tables& tables, StageTable& table, const Variable& variable, bool reduces) {
  Addresses addresses(tables, table);
  const std::string& structure = variable.walk->structure;
  const int level = variable.walk->level();
  const auto source = [&](Kind kind) { return Source{kind, structure, level}; };
  const Expr position = var(variable.name);
  const Expr parent = addresses.position(structure, variable.walk->path);
  const Expr begin = addresses.run_begin(structure, level, parent);
  const auto length = addresses.fixed_length(structure, level);
  const Expr parent_of = length ? position / *length
                                : element(tables.parameters, source(Kind::Parents),
                                          addresses.position_type(), position);

  std::vector<std::string> within;
  for (const Loop& loop : loops_behind(table, parent, 0)) within.push_back(loop.name);
  const Expr coordinate =
      addresses.axis_kind(structure, level) == AxisKind::Ragged
          ? position - begin
          : element(tables.parameters, source(Kind::Coordinates), DType::I32, position);
  const Expr longest = length ? *length : scalar(tables.parameters, source(Kind::Longest));
  table.loops.push_back({.name = variable.name,
                         .begin = begin,
                         .end = addresses.run_begin(structure, level, parent + 1),
                         .limit = length,
                         .reduces = reduces,
                         .run = Loop::Run{parent, parent_of}});
  table.cursors.push_back({.variable = variable,
                           .loops = {variable.name},
                           .coordinate = coordinate,
                           .slot = position,
                           .region = Cursor::Region{within, position - begin, longest}});
}

/// A loop's work counts the positions of every level that is walked below it.
void add_work(std::vector<Loop>& loops) {
  for (auto child = loops.rbegin(); child != loops.rend(); ++child) {
    if (!child->run || child->run->parent->op != Op::Var) continue;
    const auto parent = std::ranges::find(loops, child->run->parent->name, &Loop::name);
    if (parent == loops.end()) continue;
    const Expr below = child->work.value_or(var(child->name));
    parent->work = substitute(below, {{child->name, child->begin}}) + var(parent->name) * kRowCost;
  }
}

StageTable make_table(Tables& tables, const Stage& stage) {
  StageTable table{.name = stage.target};
  const auto laid_out = find_laid_out(tables, stage);
  for (const Variable& variable : all_variables(stage)) {
    const bool reduces = table.cursors.size() >= stage.variables.size();
    if (laid_out && variable.name == laid_out->row) {
      RowLoops(tables, laid_out->structure, laid_out->row).add_row(table, variable, reduces);
    } else if (laid_out && variable.name == laid_out->entry) {
      RowLoops(tables, laid_out->structure, laid_out->row).add_entry(table, variable, reduces);
    } else if (variable.walk) {
      add_walk(tables, table, variable, reduces);
    } else {
      add_dense(tables, table, variable, reduces);
    }
  }
  add_work(table.loops);
  for (const Loop& loop : table.loops) table.definitions[loop.name] = var(loop.name);
  return table;
}

}  // namespace

std::optional<RowWalk> find_row_walk(const Workload& workload, const Stage& stage,
                                     std::string_view structure) {
  const std::vector<Variable> variables = all_variables(stage);
  for (const Variable& entry : variables) {
    if (!entry.walk || entry.walk->structure != structure || entry.walk->level() != 1) continue;
    for (const Variable& row : variables) {
      if (!row.walk && entry.walk->path[0] == var(row.name) &&
          evaluate(row.extent, workload.dims) ==
              workload.structures.find(structure)->second.rows()) {
        return RowWalk{row, entry};
      }
    }
  }
  return std::nullopt;
}

void make_loops(Tables& tables) {
  for (const Stage& stage : tables.program.stages) {
    tables.stages.push_back(make_table(tables, stage));
  }
}

}  // namespace sptune
