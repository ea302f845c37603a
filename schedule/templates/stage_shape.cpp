#include "schedule/templates/stage_shape.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "schedule/steps/steps.h"

namespace sptune {
namespace {

// In the time of one load or one multiply-add.
constexpr double kFunctionCost = 15;
constexpr double kMergeLanesCost = 4;
constexpr double kShuffleCost = 2;
constexpr double kLaneCost = 2;  ///< Of each lane of a gather or a scatter.

double mean_trips(const Workload& workload, const Variable& variable) {
  if (!variable.walk) return static_cast<double>(evaluate(variable.extent, workload.dims));
  const SparseTensor& tensor = workload.structures.at(variable.walk->structure);
  const int level = variable.walk->level();
  return static_cast<double>(tensor.positions(level)) /
         std::max(static_cast<double>(tensor.positions(level - 1)), 1.0);
}

int count_nodes(const Expr& expr, bool (*counts)(Op)) {
  int count = 0;
  visit(expr, [&](const Expr& node) { count += counts(node->op) ? 1 : 0; });
  return count;
}

}  // namespace

int count_functions(const Expr& expr) {
  return count_nodes(expr, [](Op op) { return op >= Op::Exp && op <= Op::Sigmoid; });
}

double scalar_cost(const Workload& workload, const Stage& stage) {
  const Expr& body = stage.reduction ? stage.reduction->body : stage.value;
  double cost = 1 + count_nodes(body, [](Op op) { return op == Op::Load; }) +
                kFunctionCost * count_functions(body);
  for (const Variable& variable : all_variables(stage))
    cost *= std::max(mean_trips(workload, variable), 1.0);
  return cost;
}

const Stage& main_stage(const Workload& workload) {
  return *std::ranges::max_element(workload.program.stages, {}, [&](const Stage& stage) {
    return scalar_cost(workload, stage);
  });
}

StageShape::StageShape(const Tables& tables, std::string name)
    : tables_(tables), name_(std::move(name)) {
  for (const Loop& loop : table().loops) trips[loop.name] = 1;
  for (const Cursor& cursor : table().cursors) {
    trips[cursor.variable.name] = mean_trips(*tables.workload, cursor.variable);
  }
}

const StageTable& StageShape::table() const {
  return *std::ranges::find(tables_.stages, name_, &StageTable::name);
}

int64_t StageShape::bytes_of(const std::string& buffer) const {
  const Workload& workload = *tables_.workload;
  const Operand* operand = workload.program.find_operand(buffer);
  if (!operand || !tables_.parameters.contains(buffer)) return 0;
  if (operand->axes.empty()) return row_bytes(buffer);
  return row_bytes(buffer) *
         (operand->levels > 0
              ? workload.structures.at(operand->structure).positions(operand->levels - 1)
              : evaluate(operand->axes[0].extent, workload.dims));
}

int64_t StageShape::row_bytes(const std::string& buffer) const {
  const Workload& workload = *tables_.workload;
  const Operand& operand = workload.program.operand(buffer);
  Expr bytes = byte_size(workload.dtype);
  for (const Axis& axis : operand.axes | std::views::drop(std::max(operand.levels, 1)))
    bytes = bytes * axis.extent;
  return evaluate(bytes, workload.dims);
}

int64_t StageShape::gathered_bytes() const {
  int64_t bytes = 0;
  for (const Expr& read : reads()) bytes += is_gathered(read) ? bytes_of(read->name) : 0;
  return bytes;
}

std::vector<Expr> StageShape::reads() const {
  std::vector<Expr> reads;
  visit(table().body(), [&](const Expr& node) {
    if (node->op == Op::Load && node->type == Type::Real && std::ranges::count(reads, node) == 0) {
      reads.push_back(node);
    }
  });
  return reads;
}

std::optional<int64_t> StageShape::stride(const Expr& access, const std::string& loop) const {
  const Expr index = flat_index(tables_.shape_of(access->name), access->args);
  if (const auto stride = stride_along(index, loop)) return stride;
  constexpr int kLanes = 16;
  const Expr aligned = substitute(index, {{loop, var("shape.vector") * kLanes + var(loop)}});
  return offsets_along(aligned, loop, kLanes, kLanes) ? std::optional(1) : std::nullopt;
}

bool StageShape::is_dense_along(const std::string& loop) const {
  const auto is_near = [&](const Expr& access) { return stride(access, loop).value_or(2) <= 1; };
  return is_near(table().sinks[0].target) && std::ranges::all_of(reads(), is_near);
}

std::optional<Expr> StageShape::read_of(const Expr& expr, Source::Kind kind) const {
  std::optional<Expr> found;
  visit(expr, [&](const Expr& node) {
    if (node->op == Op::Load && node->type == Type::Int &&
        tables_.parameters.at(node->name).source.kind == kind) {
      found = node;
    }
  });
  return found;
}

bool StageShape::is_gathered(const Expr& access) const {
  return read_of(access, Source::Kind::Coordinates) || read_of(access, Source::Kind::Columns);
}

std::string StageShape::loop_that_moves(const Expr& index) const {
  for (const Loop& loop : std::views::reverse(table().loops)) {
    if (!loop.limit && depends_on(index, loop.name)) return loop.name;
  }
  for (const Cursor& cursor : std::views::reverse(table().cursors)) {
    const std::string& name = cursor.variable.name;
    if (table().is_fixed(name) && depends_on(index, name)) return name;
  }
  for (const Loop& loop : std::views::reverse(table().loops)) {
    if (loop.kind == LoopKind::Serial && is_gathered(index) && depends_on(index, loop.name))
      return loop.name;
  }
  return "";
}

double StageShape::reuse(const Expr& access) const {
  const std::vector<Loop> behind = loops_behind(table(), access, 0);
  double times = 1;
  for (const Loop& loop : table().loops) {
    if (std::ranges::count(behind, loop.name, &Loop::name) == 0) times *= trips.at(loop.name);
  }
  return times;
}

bool StageShape::walks_structure() const {
  return std::ranges::any_of(table().cursors,
                             [](const Cursor& cursor) { return cursor.variable.walk.has_value(); });
}

bool StageShape::walks(const std::string& loop) const {
  const Cursor* cursor = table().cursor(loop);
  return cursor ? cursor->variable.walk.has_value() : this->loop(loop).run.has_value();
}

bool StageShape::is_free(const Loop& loop) const {
  const auto bounds = [&](const Loop& other) {
    return depends_on(other.begin, loop.name) || depends_on(other.end, loop.name);
  };
  const auto shares = [&](const StageTable* guest) {
    return std::ranges::any_of(guest->attachment->fixed, [&](const std::string& fixed) {
      return depends_on(table().definitions.at(fixed), loop.name);
    });
  };
  return std::ranges::none_of(table().loops, bounds) &&
         std::ranges::none_of(tables_.guests_of(table()), shares);
}

double StageShape::vector_cost(const Loop& loop, int lanes, double operations) const {
  const double length = trips.at(loop.name);
  const double vectors = loop.limit ? std::ceil(length / lanes) : length / lanes + 0.7;
  double reduced_points = 1;
  for (const Loop& other : table().loops)
    reduced_points *= other.reduces ? std::max(trips.at(other.name), 1.0) : 1;

  double cost = operations * vectors / length;
  for (const Expr& read : reads()) {
    const int64_t step = stride(read, loop.name).value_or(-1);
    if (step == 0 || step == 1) continue;
    if (step == 2) {
      cost += kShuffleCost / lanes;
      continue;
    }
    const bool packs = !loop.reduces && !walks_structure() && table().accumulation;
    cost += kLaneCost / (packs ? reuse(read) : 1);
  }
  if (loop.reduces) return cost + kMergeLanesCost / reduced_points;
  return cost + (stride(table().sinks[0].target, loop.name) == 1 ? 0 : kLaneCost / reduced_points);
}

std::vector<StageShape::VectorChoice> StageShape::vector_choices(int lanes) const {
  const StageTable& stage = table();
  const double operations =
      1 + static_cast<double>(reads().size()) + kFunctionCost * count_functions(stage.body());
  std::vector<VectorChoice> choices = {{"", operations}};
  for (const Loop& loop : stage.loops) {
    if (loop.of_layout || trips.at(loop.name) <= 1 || !is_free(loop) ||
        searches_along(stage, loop.name) || (loop.reduces && !stage.accumulation->merge)) {
      continue;
    }
    choices.push_back({loop.name, vector_cost(loop, lanes, operations)});
  }
  std::ranges::stable_sort(choices, {}, &VectorChoice::cost);
  return choices;
}

std::vector<StageShape::Side> StageShape::sides(const std::string& vector) const {
  std::vector<Side> sides;
  for (const Loop& loop : table().loops) {
    if (loop.reduces || loop.of_layout || loop.name == vector || trips.at(loop.name) <= 1 ||
        !is_free(loop))
      continue;
    const auto shared = [&](const Expr& read) {
      return depends_on(read, vector) && !depends_on(read, loop.name);
    };
    sides.insert(sides.begin(), {loop.name, std::ranges::any_of(reads(), shared)});
  }
  std::ranges::stable_partition(sides, &Side::saves_loads);
  return sides;
}

}  // namespace sptune
