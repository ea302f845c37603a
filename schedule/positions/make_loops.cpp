#include <algorithm>
#include <ranges>

#include "schedule/positions/addresses.h"
#include "schedule/positions/located.h"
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

Expr hit_point(Addresses& addresses, const LookUp& look_up) {
  return addresses.hit(Kind::HitPoints, DType::I64, var(look_up.chain.back().name));
}

/// Makes one loop over hits of those that `add_walk` has made for the look-up's last walks, and has
/// each of their variables from the hit.
void keep_hits(Tables& tables, StageTable& table, const LookUp& look_up) {
  Addresses addresses(tables, table);
  Loop hits = table.loops.back();
  Bindings positions;
  Expr position = hit_point(addresses, look_up) / look_up.points;
  for (const Variable& walk : look_up.chain | std::views::drop(look_up.own) | std::views::reverse) {
    const auto loop = std::ranges::find(table.loops, walk.name, &Loop::name);
    positions[walk.name] = position;
    position = substitute(loop->run->parent_of, {{walk.name, position}});
    hits.run = {loop->run->parent, position};
    table.loops.erase(loop);
  }
  hits.begin = addresses.hit(Kind::HitOffsets, DType::I64, hits.run->parent);
  hits.end = addresses.hit(Kind::HitOffsets, DType::I64, hits.run->parent + 1);
  hits.limit.reset();
  for (Cursor& cursor : table.cursors) {
    if (!positions.contains(cursor.variable.name)) continue;
    cursor.loops = {hits.name};
    cursor.coordinate = substitute(cursor.coordinate, positions);
    cursor.slot = substitute(cursor.slot, positions);
    cursor.region.reset();
  }
  table.loops.push_back(std::move(hits));
}

void add_hit_coordinate(Tables& tables, StageTable& table, const LookUp& look_up,
                        const Variable& variable) {
  Addresses addresses(tables, table);
  Expr point = hit_point(addresses, look_up);
  for (auto inner = look_up.dense.rbegin(); *inner != variable; ++inner)
    point = point / addresses.lower(inner->extent);
  table.cursors.push_back(
      {variable, {look_up.chain.back().name}, point % addresses.lower(variable.extent)});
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

}  // namespace

StageTable make_table(Tables& tables, const Stage& stage, bool walks_hits) {
  StageTable table{.name = stage.target, .walks_hits = walks_hits};
  const auto laid_out = walks_hits ? std::nullopt : find_laid_out(tables, stage);
  const LookUp look_up =
      walks_hits ? find_look_up(*tables.workload, stage.target, tables.hits.at(stage.target))
                 : LookUp{};
  for (const Variable& variable : all_variables(stage)) {
    const bool reduces = table.cursors.size() >= stage.variables.size();
    if (laid_out && variable.name == laid_out->row) {
      RowLoops(tables, laid_out->structure, laid_out->row).add_row(table, variable, reduces);
    } else if (laid_out && variable.name == laid_out->entry) {
      RowLoops(tables, laid_out->structure, laid_out->row).add_entry(table, variable, reduces);
    } else if (variable.walk) {
      add_walk(tables, table, variable, reduces);
      if (walks_hits && variable == look_up.chain.back()) keep_hits(tables, table, look_up);
    } else if (std::ranges::count(look_up.dense, variable) > 0) {
      add_hit_coordinate(tables, table, look_up, variable);
    } else {
      add_dense(tables, table, variable, reduces);
    }
  }
  add_work(table.loops);
  for (const Loop& loop : table.loops) table.definitions[loop.name] = var(loop.name);
  return table;
}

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
    tables.stages.push_back(
        make_table(tables, stage, stage.reduction && tables.hits.contains(stage.target)));
  }
}

}  // namespace sptune
