#include "schedule/table.h"

#include <algorithm>

#include "core/error.h"

namespace sptune {

const Cursor* StageTable::cursor(std::string_view variable) const {
  const auto found =
      std::ranges::find_if(cursors, [&](const Cursor& c) { return c.variable.name == variable; });
  return found == cursors.end() ? nullptr : &*found;
}

bool StageTable::is_fixed(std::string_view loop) const {
  return attachment && attachment->fixed.contains(loop);
}

size_t StageTable::index_of(std::string_view loop) const {
  const auto found = std::ranges::find(loops, loop, &Loop::name);
  if (found == loops.end()) throw Error("{} has no loop {}", name, loop);
  return found - loops.begin();
}

size_t StageTable::depth_inside(std::string_view loop) const {
  return loop == kRoot ? 0 : index_of(loop) + 1;
}

size_t StageTable::depth_of(const Expr& expr) const {
  size_t depth = loops.size();
  while (depth > 0 && !depends_on(expr, loops[depth - 1].name)) --depth;
  return depth;
}

size_t StageTable::depth_of(const Attachment& guest) const {
  size_t depth = 0;
  for (const std::string& loop : guest.fixed)
    depth = std::max(depth, depth_of(definitions.at(loop)));
  return depth;
}

size_t StageTable::reduction_depth() const {
  return std::ranges::find_if(loops, &Loop::reduces) - loops.begin();
}

std::optional<size_t> StageTable::accumulator_depth() const {
  if (cache_write) return depth_inside(*cache_write);
  if (accumulation && std::ranges::is_sorted(loops, {}, &Loop::reduces)) return reduction_depth();
  return std::nullopt;
}

std::vector<Expr> StageTable::accesses(std::string_view buffer) const {
  return buffer == name ? std::vector{sinks.front().target} : reads_of(body(), buffer);
}

void substitute(StageTable& stage, const Bindings& bindings) {
  const auto update = [&](auto&... exprs) { ((exprs = substitute(exprs, bindings)), ...); };
  for (Loop& loop : stage.loops) {
    update(loop.begin, loop.end);
    if (loop.work) update(*loop.work);
    if (loop.run) update(loop.run->parent, loop.run->parent_of);
  }
  for (auto& [name, definition] : stage.definitions) update(definition);
  for (Expr& guard : stage.guards) update(guard);
  for (Sink& sink : stage.sinks) update(sink.when, sink.target, sink.value, sink.start);
  if (stage.accumulation) update(stage.accumulation->guard, stage.accumulation->term);
}

std::vector<Loop> loops_behind(const StageTable& stage, const Expr& expr, size_t depth) {
  Names needed = free_variables(expr);
  std::vector<Loop> loops;
  for (size_t index = stage.loops.size(); index-- > depth;) {
    const Loop& loop = stage.loops[index];
    if (!needed.contains(loop.name)) continue;
    needed.merge(free_variables(loop.begin));
    needed.merge(free_variables(loop.end));
    loops.insert(loops.begin(), loop);
  }
  return loops;
}

std::vector<Expr> reads_of(const Expr& expr, std::string_view buffer) {
  std::vector<Expr> reads;
  visit(expr, [&](const Expr& node) {
    if (node->op != Op::Load || node->name != buffer) return;
    if (std::ranges::find(reads, node) == reads.end()) reads.push_back(node);
  });
  return reads;
}

Expr with_reduced(const Expr& value, const Expr& replacement) {
  return rewrite(value,
                 [&](const Expr& node) { return node->op == Op::Reduced ? replacement : node; });
}

StageTable& Tables::stage(std::string_view name) {
  if (name.empty()) name = program.stages.back().target;
  const auto found = std::ranges::find(stages, name, &StageTable::name);
  if (found == stages.end()) {
    throw Error("there is no stage {}; the stages are {}", name,
                list_of(stages, &StageTable::name));
  }
  return *found;
}

const Stage& Tables::source_of(const StageTable& table) const {
  const auto found = std::ranges::find(program.stages, table.name, &Stage::target);
  SPTUNE_ASSERT(found != program.stages.end());
  return *found;
}

std::vector<const StageTable*> Tables::guests_of(const StageTable& host) const {
  std::vector<const StageTable*> guests;
  for (const StageTable& other : stages) {
    if (other.attachment && other.attachment->host == host.name) guests.push_back(&other);
  }
  return guests;
}

size_t Tables::depth_of(const StageTable& host, const Expr& expr) const {
  size_t depth = host.depth_of(expr);
  for (const StageTable* guest : guests_of(host)) {
    if (reads_of(expr, guest->name).empty()) continue;
    depth = std::max(depth, host.depth_of(*guest->attachment));
  }
  return depth;
}

const std::vector<Expr>& Tables::shape_of(std::string_view buffer) const {
  if (const auto found = parameters.find(buffer); found != parameters.end()) {
    return found->second.shape;
  }
  const auto found = std::ranges::find(stages, buffer, &StageTable::name);
  SPTUNE_ASSERT(found != stages.end());
  return found->local_shape;
}

}  // namespace sptune
