#include <algorithm>

#include "core/error.h"
#include "schedule/positions/addresses.h"
#include "schedule/positions/positions.h"
#include "schedule/positions/row_loops.h"

namespace sptune {
namespace {

using Kind = Source::Kind;

std::optional<Op> merge_of(Reducer reducer) {
  switch (reducer) {
    case Reducer::Max: return Op::Max;
    case Reducer::Min: return Op::Min;
    case Reducer::Product: return Op::Mul;
    case Reducer::Last: return std::nullopt;
    default: return Op::Add;
  }
}

/// An empty sum is +0.
Expr default_start(std::optional<Op> merge) {
  return merge && merge != Op::Add ? identity(*merge) : real(0);
}

/// The stage's value, with the reduction's finish: the mean's division, and 0 for no points.
Expr finished_value(const Stage& stage) {
  if (!stage.reduction || !stage.reduction->count) return stage.value;
  const Expr& count = *stage.reduction->count;
  return with_reduced(stage.value, stage.reduction->reducer == Reducer::Mean
                                       ? reduced() / maximum(count, 1)
                                       : select(less(0, count), reduced(), real(0)));
}

std::vector<Expr> own_coordinates(const Stage& stage) {
  std::vector<Expr> coordinates;
  coordinates.reserve(stage.variables.size());
  for (const Variable& variable : stage.variables) coordinates.push_back(var(variable.name));
  return coordinates;
}

Sink make_sink(Addresses& addresses, const Stage& stage) {
  Sink sink{.target = addresses.lower(load(Type::Real, stage.target, own_coordinates(stage))),
            .value = to_real(addresses.lower(finished_value(stage)))};
  if (stage.reduction) {
    sink.start = to_real(addresses.lower(
        stage.reduction->start.value_or(default_start(merge_of(stage.reduction->reducer)))));
  }
  return sink;
}

/// Lowers a product, leaving out the row scale of factored values and giving that to `row_scale`.
Expr lower_without_row_scale(Addresses& addresses, const Expr& term, Expr& row_scale) {
  if (term->op == Op::Mul && term->type == Type::Real) {
    const Expr left = lower_without_row_scale(addresses, term->args[0], row_scale);
    return left * lower_without_row_scale(addresses, term->args[1], row_scale);
  }
  const auto scales = addresses.scales(term);
  if (!scales) return addresses.lower(term);
  row_scale = row_scale * scales->first;
  return scales->second;
}

/// The row of a layout whose entries the stage reduces, each row to a result of its own.
const Cursor* reduced_row(const StageTable& table, const Stage& stage) {
  const auto own = std::span(table.cursors).first(stage.variables.size());
  for (const Cursor& entry : std::span(table.cursors).subspan(own.size())) {
    if (entry.layout.empty() || !entry.variable.walk) continue;
    const auto row = std::ranges::find(own, entry.layout, &Cursor::layout);
    if (row != own.end()) return &*row;
  }
  return nullptr;
}

/// Sends the results of hub pieces to a buffer of their own, and gives the stage that merges them.
StageTable split_off_hubs(Tables& tables, StageTable& table, const Stage& stage,
                          const Cursor& row) {
  RowLoops rows(tables, row.layout, row.variable.name);
  const Expr hub = var(row.variable.name);
  const Expr piece = var(row.variable.name + ".piece");
  StageTable merge{.name = table.name + ".hubs"};
  Parameter partial{{Kind::Workspace},
                    compute_type(tables.workload->dtype),
                    {scalar(tables.parameters, rows.source(Kind::Pieces))}};
  std::vector<Expr> indices = {piece};

  for (const Cursor& cursor : std::span(table.cursors).first(stage.variables.size())) {
    if (cursor.variable.walk) {
      throw Error("split_hubs: {} has a result for each {}, so its pieces cannot be merged",
                  table.name, cursor.variable.name);
    }
    if (&cursor == &row) {
      merge.loops.push_back({hub->name, 0, scalar(tables.parameters, rows.source(Kind::Hubs))});
      merge.cursors.push_back({cursor.variable, {hub->name}, rows.read(Kind::HubRows, hub)});
    } else {
      merge.loops.push_back(table.loops[table.index_of(cursor.variable.name)]);
      merge.cursors.push_back(cursor);
      partial.shape.push_back(merge.loops.back().end);
      indices.push_back(cursor.coordinate);
    }
  }
  merge.loops.push_back({.name = piece->name,
                         .begin = rows.read(Kind::HubPieces, hub),
                         .end = rows.read(Kind::HubPieces, hub + 1),
                         .reduces = true});
  for (const Loop& loop : merge.loops) merge.definitions[loop.name] = var(loop.name);

  const Expr result = load(Type::Real, table.name + ".pieces", indices);
  tables.parameters[result->name] = partial;
  Addresses addresses(tables, merge);
  merge.sinks = {make_sink(addresses, stage)};
  merge.accumulation = {table.accumulation->merge, boolean(true), result};

  table.sinks[0].when = make(Op::Not, {rows.is_piece()});
  table.sinks.push_back({rows.is_piece(), substitute(result, {{piece->name, rows.piece()}}),
                         reduced(), default_start(table.accumulation->merge)});
  return merge;
}

/// The stage that overwrites, where the look-up hits, what `stage` has stored for a miss.
StageTable overwrite_hits(Tables& tables, const Stage& stage) {
  StageTable table = make_table(tables, stage, /*walks_hits=*/true);
  Addresses addresses(tables, table);
  table.sinks = {make_sink(addresses, stage)};
  table.name += ".hits";
  return table;
}

/// Fills in `table`. Gives the stage that must follow it, if it needs one.
std::optional<StageTable> make_statement(Tables& tables, StageTable& table, const Stage& stage) {
  Addresses addresses(tables, table);
  if (tables.program.operand(stage.target).role == Role::Temporary) {
    std::vector<Expr> shape = addresses.temporary(table, own_coordinates(stage)).shape;
    if (table.attachment) {
      table.local_shape = std::move(shape);
    } else {
      tables.parameters[table.name] = {
          {Kind::Workspace}, compute_type(tables.workload->dtype), std::move(shape)};
    }
  }
  table.sinks = {make_sink(addresses, stage)};
  if (!stage.reduction) {
    if (tables.hits.contains(table.name)) return overwrite_hits(tables, stage);
    return std::nullopt;
  }

  const Reduction& reduction = *stage.reduction;
  const auto merge = merge_of(reduction.reducer);
  table.accumulation = {merge, addresses.lower(reduction.guard),
                        to_real(addresses.lower(reduction.body))};
  const Cursor* row = reduced_row(table, stage);
  if (!row) return std::nullopt;
  if (tables.layouts.at(row->layout).hub_entries > 0) {
    return split_off_hubs(tables, table, stage, *row);
  }
  if (merge == Op::Add && !reduction.start) {
    Expr row_scale = real(1);
    table.accumulation->term =
        to_real(lower_without_row_scale(addresses, reduction.body, row_scale));
    table.sinks[0].value = with_reduced(table.sinks[0].value, row_scale * reduced());
  }
  return std::nullopt;
}

}  // namespace

void make_statements(Tables& tables) {
  for (size_t index = 0; index < tables.stages.size(); ++index) {
    StageTable& table = tables.stages[index];
    if (auto merge = make_statement(tables, table, tables.source_of(table))) {
      tables.stages.insert(tables.stages.begin() + static_cast<int64_t>(++index),
                           std::move(*merge));
    }
  }
}

}  // namespace sptune
