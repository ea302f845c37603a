// The steps that say how a stage reaches memory.
#include <algorithm>
#include <ranges>

#include "core/error.h"
#include "schedule/layout/packed_rows.h"
#include "schedule/positions/located.h"
#include "schedule/steps/steps.h"

namespace sptune {
namespace {

/// The buffer behind the step's operand. The stage must read it at every point, since the step
/// makes the reads ahead of time.
std::string buffer_read(const Tables& tables, const StageTable& stage, const Step& step) {
  const std::string& operand = step.arguments[0];
  const auto parameter = tables.parameters.find(operand);
  const std::vector<Expr> reads = reads_of(stage.body(), operand);
  if (reads.empty() || reads[0]->type != Type::Real || parameter == tables.parameters.end()) {
    throw Error("{} does not read {} from an array of reals outside it", stage.name, operand);
  }
  std::vector<Expr> certain;
  if (!stage.is_guarded()) {
    visit_certain(stage.body(), [&](const Expr& node) { certain.push_back(node); });
  }
  for (const Expr& read : reads) {
    if (std::ranges::count(certain, read) == 0) {
      throw Error("{} reads {} only under a condition", stage.name, operand);
    }
    visit(read, [&](const Expr& node) {
      if (node->type != Type::Real || node == read) return;
      throw Error("where {} reads {} depends on values", stage.name, operand);
    });
  }
  return operand;
}

}  // namespace

bool has_rows_of_whole_lines(const Tables& tables, std::string_view buffer) {
  const Parameter& parameter = tables.parameters.find(buffer)->second;
  for (const Expr& extent : std::views::reverse(parameter.shape)) {
    const int64_t length = as_constant(extent).value_or(0);
    if (length != 1) return length * byte_size(parameter.dtype) % kLineBytes == 0;
  }
  return false;
}

namespace steps {

void locate(Tables& tables, const Step& step) {
  const std::string& stage = find_stage(tables, step)->target;
  find_look_up(*tables.workload, stage, step.arguments[0]);
  tables.located.emplace(stage, step.arguments[0]);
}

void skip_misses(Tables& tables, const Step& step) {
  const Stage& stage = *find_stage(tables, step);
  const LookUp look_up = find_look_up(*tables.workload, stage.target, step.arguments[0]);
  check_misses_are_idle(tables.program, stage, look_up);
  if (!tables.hits.emplace(stage.target, step.arguments[0]).second)
    throw Error("{} skips misses already", stage.target);
}

void cache_read(Tables& tables, const Step& step) {
  StageTable& stage = tables.stage(step.stage);
  const std::string buffer = buffer_read(tables, stage, step);
  stage.depth_inside(step.arguments[1]);
  if (std::ranges::count(stage.cache_reads, buffer, &CacheRead::buffer) > 0) {
    throw Error("{} is cached already", buffer);
  }
  const bool shared = step.arguments.size() > 2;
  if (shared && step.arguments[2] != "shared")
    throw Error("a copy is local, unless it is `shared`");
  if (shared && stage.attachment) {
    throw Error("{} runs on the threads of its host {}", stage.name, stage.attachment->host);
  }
  stage.cache_reads.push_back({buffer, step.arguments[1], shared});
}

void cache_write(Tables& tables, const Step& step) {
  StageTable& stage = tables.stage(step.stage);
  stage.depth_inside(step.arguments[0]);
  if (!stage.accumulation) throw Error("{} has no reduction to accumulate", stage.name);
  if (stage.cache_write) throw Error("{} is cached already", stage.name);
  stage.cache_write = step.arguments[0];
}

void prefetch(Tables& tables, const Step& step) {
  StageTable& stage = tables.stage(step.stage);
  const bool own = step.arguments[0] == stage.name && !stage.attachment;
  const std::string buffer = own ? stage.name : buffer_read(tables, stage, step);
  const std::string& loop = step.arguments[1];
  const bool of_host = stage.is_fixed(loop) && stage.cursor(loop);
  if (!of_host && stage.loops[stage.index_of(loop)].of_layout) {
    throw Error("{} belongs to a layout, and has nothing ahead", loop);
  }
  const auto moves = [&](const Expr& read) { return depends_on(read, loop); };
  if (std::ranges::none_of(stage.accesses(buffer), moves)) {
    throw Error("what is read of {} does not change with {}", buffer, loop);
  }
  stage.prefetches.push_back({buffer, loop, number(step.arguments[2], 1, kMaxPrefetchDistance)});
}

void stream(Tables& tables, const Step& step) {
  StageTable& stage = tables.stage(step.stage);
  if (stage.attachment) throw Error("{} is local to its host, and belongs in cache", stage.name);
  stage.streams = has_rows_of_whole_lines(tables, stage.sinks[0].target->name);
}

}  // namespace steps
}  // namespace sptune
