#include "schedule/positions/addresses.h"

#include <algorithm>

#include "core/error.h"
#include "schedule/positions/located.h"

namespace sptune {
namespace {

using Kind = Source::Kind;

/// A source that is indexed by the slots of `cursor`.
Source by_slot(Kind kind, const Cursor& cursor, const std::string& of) {
  const Walk& walk = *cursor.variable.walk;
  return {kind, walk.structure, walk.level(), !cursor.layout.empty(), of};
}

bool all_fixed(const StageTable& stage, const std::vector<std::string>& loops) {
  return std::ranges::all_of(loops, [&](const std::string& loop) { return stage.is_fixed(loop); });
}

}  // namespace

Addresses::Addresses(Tables& tables, const StageTable& stage)
    : tables_(tables), workload_(*tables.workload), stage_(stage) {
  for (const Cursor& cursor : stage.cursors) variables_.push_back(cursor.variable);
}

Expr Addresses::lower(const Expr& expr) {
  switch (expr->op) {
    case Op::Constant:
    case Op::Reduced: return expr;
    case Op::Var:
      if (const Cursor* cursor = stage_.cursor(expr->name)) return cursor->coordinate;
      if (!workload_.graph_dims.contains(expr->name)) return workload_.dims.at(expr->name);
      return scalar(tables_.parameters, {.kind = Kind::Dimension, .of = expr->name});
    case Op::Load: return access(expr);
    case Op::Stored: return look_up(expr->name, expr->args).hit;
    case Op::Length: return length(expr);
    default: return make(expr->op, lower_all(expr->args));
  }
}

std::vector<Expr> Addresses::lower_all(std::span<const Expr> exprs) {
  std::vector<Expr> lowered;
  for (const Expr& expr : exprs) lowered.push_back(lower(expr));
  return lowered;
}

Expr Addresses::access(const Expr& node) {
  const Operand& operand = tables_.program.operand(node->name);
  if (operand.role == Role::Temporary) {
    return load(Type::Real, operand.name,
                temporary(tables_.stage(operand.name), node->args).indices);
  }
  const auto path = std::span(node->args).first(operand.levels);
  const std::vector<Expr> dense = lower_all(std::span(node->args).subspan(operand.levels));
  const bool is_sparse =
      operand.owns_structure() && operand.axes[operand.levels - 1].kind != AxisKind::Ragged;
  const ValuesKind values = operand.index_range ? ValuesKind::Fixed
                            : is_sparse         ? workload_.values
                                                : ValuesKind::Call;
  const DType fixed_type = operand.index_range ? DType::I32 : compute_type(workload_.dtype);
  const Source argument = {.kind = Kind::Argument, .of = operand.name};
  if (path.empty()) {
    return values == ValuesKind::Call
               ? declare(argument, workload_.dtype, operand, 0, dense)
               : declare({.kind = Kind::Fixed, .of = operand.name}, fixed_type, operand, 0, dense);
  }

  const Cursor* cursor = walker(operand.structure, path);
  if (!cursor) {
    const Source sorted = {Kind::SortedValues, operand.structure, operand.levels - 1, false,
                           operand.name};
    if (const auto hits = tables_.hits.find(stage_.name); hits != tables_.hits.end()) {
      const LookUp look_up = find_look_up(workload_, stage_.name, hits->second);
      if (node == look_up.access) {
        if (!stage_.walks_hits) return real(0);  // The stage that fills in the misses.
        const Expr place = hit(Kind::HitPlaces, DType::U32, var(look_up.chain.back().name));
        return declare(sorted, fixed_type, operand, place, dense);
      }
    }
    if (const auto place = located(node))
      return declare(sorted, fixed_type, operand, *place, dense);
    const Found found = look_up(operand.structure, path);
    return select(found.hit, declare(sorted, fixed_type, operand, found.position, dense), real(0));
  }
  if (values == ValuesKind::None) return real(1);
  if (values == ValuesKind::Call) {
    const Expr entry = mapped_slot(*cursor, Kind::Entries, operand.structure);
    return declare(argument, workload_.dtype, operand, entry, dense);
  }
  if (const auto factors = scales(node)) return factors->first * factors->second;
  return declare(by_slot(Kind::Fixed, *cursor, operand.name), fixed_type, operand, cursor->slot,
                 dense);
}

/// Declares the buffer, and reads it. `entry` counts only if the operand lies on a structure.
Expr Addresses::declare(const Source& source, DType dtype, const Operand& operand, Expr entry,
                        std::vector<Expr> indices) {
  Parameter parameter{source, dtype};
  if (operand.levels > 0) {
    parameter.shape.push_back(count(operand.structure, operand.levels - 1));
    indices.insert(indices.begin(), std::move(entry));
  }
  for (const Axis& axis : std::span(operand.axes).subspan(operand.levels)) {
    parameter.shape.push_back(lower(axis.extent));
  }
  const auto declared = tables_.parameters.try_emplace(name_of(source), parameter).first;
  return load(is_real(dtype) ? Type::Real : Type::Int, declared->first, std::move(indices));
}

Addresses::Storage Addresses::temporary(const StageTable& producer,
                                        std::span<const Expr> coordinates) {
  const Operand& operand = tables_.program.operand(producer.name);
  Storage storage;
  const auto add = [&](const Expr& extent, const Expr& index) {
    storage.shape.push_back(extent);
    storage.indices.push_back(index);
  };
  for (int axis = std::max(operand.levels - 1, 0); axis < std::ssize(operand.axes); ++axis) {
    const Cursor& own = producer.cursors[axis];
    if (all_fixed(producer, own.loops)) continue;
    if (producer.attachment && producer.attachment->shared.contains(own.variable.name) &&
        own.region && all_fixed(producer, own.region->within)) {
      add(own.region->extent, own.region->index);
    } else if (axis < operand.levels) {
      const Cursor* reader = walker(operand.structure, coordinates.first(axis + 1));
      SPTUNE_ASSERT(reader);
      add(count(operand.structure, axis), mapped_slot(*reader, Kind::Entries, operand.structure));
    } else {
      add(lower(operand.axes[axis].extent), lower(coordinates[axis]));
    }
  }
  return storage;
}

std::optional<std::pair<Expr, Expr>> Addresses::scales(const Expr& access) {
  if (access->op != Op::Load || access->args.size() < 2) return std::nullopt;
  const Operand& operand = tables_.program.operand(access->name);
  if (!operand.owns_structure() || operand.levels != 2) return std::nullopt;
  const Cursor* entry = walker(operand.name, std::span(access->args).first(2));
  if (!entry || entry->layout.empty() || !tables_.layouts.at(entry->layout).factored) {
    return std::nullopt;
  }
  const Cursor* row = stage_.cursor(entry->variable.walk->path[0]->name);
  const auto read = [&](Kind kind, const Expr& index) {
    return element(tables_.parameters, by_slot(kind, *entry, operand.name),
                   compute_type(workload_.dtype), index);
  };
  return std::pair(read(Kind::RowScales, row->slot), read(Kind::ColumnScales, entry->coordinate));
}

const Cursor* Addresses::walker(std::string_view structure,
                                std::span<const Expr> coordinates) const {
  const Variable* variable = walker_at(tables_.program, variables_, structure, coordinates);
  return variable ? stage_.cursor(variable->name) : nullptr;
}

/// The slot itself wherever the map would be the identity.
Expr Addresses::mapped_slot(const Cursor& cursor, Kind map, const std::string& structure) {
  const Walk& walk = *cursor.variable.walk;
  const SparseTensor& tensor = workload_.structures.at(structure);
  const bool renumbered = map == Kind::Entries && !tables_.program.find_view(structure) &&
                          !tensor.origin.empty() && walk.level() == tensor.rank() - 1;
  if (walk.structure == structure && !renumbered) {
    if (cursor.layout.empty()) return cursor.slot;
    if (cursor.position) return *cursor.position;
  }
  return element(tables_.parameters, by_slot(map, cursor, structure), position_type(), cursor.slot);
}

Expr Addresses::position(const std::string& structure, std::span<const Expr> path) {
  if (path.size() == 1) return lower(path[0]);
  const Cursor* cursor = walker(structure, path);
  SPTUNE_ASSERT(cursor);
  return mapped_slot(*cursor, Kind::Positions, structure);
}

Expr Addresses::hit(Kind array, DType dtype, const Expr& index) {
  return element(tables_.parameters, {array, tables_.hits.at(stage_.name), 0, false, stage_.name},
                 dtype, index);
}

/// The place of `access` among the sorted values, if a table holds it.
std::optional<Expr> Addresses::located(const Expr& access) {
  if (!tables_.located.contains({stage_.name, access->name})) return std::nullopt;
  const LookUp look_up = find_look_up(workload_, stage_.name, access->name);
  if (access != look_up.access) return std::nullopt;  // Another came with an inlined stage.
  const Variable& last = look_up.chain.back();
  Expr index = mapped_slot(*stage_.cursor(last.name), Kind::Positions, last.walk->structure);
  for (const Variable& variable : look_up.dense) {
    index = index * lower(variable.extent) + lower(var(variable.name));
  }
  return element(tables_.parameters, {Kind::Located, access->name, 0, false, stage_.name},
                 DType::U32, index);
}

Addresses::Found Addresses::look_up(const std::string& structure,
                                    std::span<const Expr> coordinates) {
  const int level = static_cast<int>(coordinates.size()) - 1;
  const auto above = coordinates.first(level);
  const Found parent = level == 1 || walker(structure, above)
                           ? Found{boolean(true), position(structure, above)}
                           : look_up(structure, above);
  const bool last = level == workload_.structures.at(structure).rank() - 1;
  const auto offset = [&](const Expr& index) {
    const Source offsets = {last ? Kind::SortedOffsets : Kind::Offsets, structure, level};
    return select(parent.hit, element(tables_.parameters, offsets, DType::I64, index), 0);
  };
  const auto coordinate = [&](const Expr& index) {
    const Source stored = {last ? Kind::SortedCoordinates : Kind::Coordinates, structure, level};
    return element(tables_.parameters, stored, DType::I32, index);
  };
  const Expr begin = offset(parent.position);
  const Expr end = offset(parent.position + 1);
  const Expr key = lower(coordinates.back());
  if (axis_kind(structure, level) == AxisKind::Ragged) return {less(begin + key, end), begin + key};
  const Expr at = var(fmt::format("{}.at{}", structure, level));
  const Expr found = make(Op::Search, {begin, end, less_equal(key, coordinate(at))}, at->name);
  return {both(less(found, end), equal(coordinate(found), key)), found};
}

Expr Addresses::length(const Expr& node) {
  const int level = static_cast<int>(node->args.size());
  const Cursor* row = node->args[0]->op == Op::Var ? stage_.cursor(node->args[0]->name) : nullptr;
  if (level == 1 && row && !row->variable.walk && row->layout == node->name) {
    return element(tables_.parameters, {Kind::Lengths, node->name, 1, true}, DType::U32, row->slot);
  }
  const Expr parent = position(node->name, node->args);
  return run_begin(node->name, level, parent + 1) - run_begin(node->name, level, parent);
}

Expr Addresses::run_begin(const std::string& structure, int level, const Expr& parent) {
  if (const auto length = fixed_length(structure, level)) return parent * *length;
  return element(tables_.parameters, {Kind::Offsets, structure, level}, DType::I64, parent);
}

std::optional<int64_t> Addresses::fixed_length(const std::string& structure, int level) const {
  if (axis_kind(structure, level) != AxisKind::SparseFixed) return std::nullopt;
  const Array<int64_t>& offsets = workload_.structures.at(structure).levels[level].offsets;
  if (offsets.back() == 0) return std::nullopt;
  const auto differs = [&](int64_t begin, int64_t end) { return end - begin != offsets[1]; };
  if (std::ranges::adjacent_find(offsets, differs) != offsets.end()) return std::nullopt;
  return offsets[1];
}

AxisKind Addresses::axis_kind(const std::string& structure, int level) const {
  if (tables_.program.find_view(structure)) return AxisKind::Sparse;
  return tables_.program.operand(structure).axes[level].kind;
}

DType Addresses::position_type() const {
  for (const auto& [name, tensor] : workload_.structures) {
    for (int level = 0; level < tensor.rank(); ++level) {
      if (tensor.positions(level) > UINT32_MAX) return DType::I64;
    }
  }
  return DType::U32;
}

Expr Addresses::count(const std::string& structure, int level) {
  return scalar(tables_.parameters, {Kind::Count, structure, level});
}

}  // namespace sptune
