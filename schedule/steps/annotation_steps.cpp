// The steps that say how a loop runs.
#include <algorithm>

#include "core/error.h"
#include "core/target.h"
#include "schedule/steps/steps.h"

namespace sptune {
namespace {

constexpr int64_t kMaxUnroll = 256;

Loop& named_loop(StageTable& stage, const Step& step) {
  Loop& loop = stage.loops[stage.index_of(step.arguments[0])];
  if (loop.of_layout) throw Error("{} belongs to a layout, which keeps it unrolled", loop.name);
  return loop;
}

void set_kind(Loop& loop, LoopKind kind) {
  if (loop.kind != LoopKind::Serial && (loop.kind != LoopKind::Unrolled || loop.limit)) {
    throw Error("{} is already bound, unrolled or vectorized", loop.name);
  }
  loop.kind = kind;
}

void require_limit(const Loop& loop, int64_t most) {
  if (!loop.limit) throw Error("the length of {} depends on the graph; split it first", loop.name);
  if (*loop.limit > most) {
    throw Error("{} has {} iterations, more than {}; split it first", loop.name, *loop.limit, most);
  }
}

Share parse_share(const std::string& word) {
  if (word == "rows") return Share::Rows;
  if (word == "entries") return Share::Entries;
  if (word == "dynamic") return Share::Dynamic;
  throw Error(
      "threads share a loop by rows, entries or dynamic; a GPU has block.x, vthread.x and "
      "thread.x, and likewise y and z");
}

/// Virtual threads run in step within one real thread: unrolled, as far inside as ranges allow.
void interleave(StageTable& stage, size_t index) {
  for (; index + 1 < stage.loops.size(); ++index) {
    const Loop& next = stage.loops[index + 1];
    const std::string& name = stage.loops[index].name;
    if (next.kind == LoopKind::Vector || depends_on(next.begin, name) || depends_on(next.end, name))
      return;
    std::swap(stage.loops[index], stage.loops[index + 1]);
  }
}

/// False if `word` is not a part of a GPU.
bool bind_on_gpu(StageTable& stage, Loop& loop, std::string_view word) {
  const std::string_view level = word.substr(0, word.find('.'));
  const size_t axis = std::string_view("xyz").find(word.back());
  if (word.size() != level.size() + 2 || axis > 2 ||
      (level != "block" && level != "vthread" && level != "thread"))
    return false;
  if (loop.reduces && level != "thread") {
    throw Error("{} reduces, and only the threads of a warp can merge results", loop.name);
  }
  if (level == "vthread") {
    require_limit(loop, kMaxUnroll);
    set_kind(loop, LoopKind::Unrolled);
    interleave(stage, stage.index_of(loop.name));
    return true;
  }
  if (stage.attachment && !loop.reduces) {
    throw Error("each thread of {} needs all of {}, so only reducing loops can be bound",
                stage.attachment->host, stage.name);
  }
  const LoopKind kind = level == "block" ? LoopKind::Blocks : LoopKind::Threads;
  for (const Loop& other : stage.loops) {
    if (other.kind == kind && other.axis == static_cast<int>(axis))
      throw Error("{} is bound to {} already", other.name, word);
  }
  if (kind == LoopKind::Threads) require_limit(loop, kMaxThreadsAlong[axis]);
  set_kind(loop, kind);
  loop.axis = static_cast<int>(axis);
  return true;
}

}  // namespace

bool changes_terms(const Tables& tables, const StageTable& stage, const std::string& loop) {
  const auto bounds = [&](const Loop& other) { return depends_on(other.begin + other.end, loop); };
  return depends_on(stage.body(), loop) || depends_on(stage.accumulation->guard, loop) ||
         std::ranges::any_of(stage.loops, bounds) || !tables.guests_of(stage).empty();
}

namespace steps {

void bind(Tables& tables, const Step& step) {
  StageTable& stage = tables.stage(step.stage);
  Loop& loop = named_loop(stage, step);
  if (bind_on_gpu(stage, loop, step.arguments[1])) return;
  const Share share = parse_share(step.arguments[1]);
  if (loop.reduces) throw Error("{} reduces, so threads would write to one place", loop.name);
  if (stage.attachment) {
    throw Error("{} runs on the threads of its host {}", stage.name, stage.attachment->host);
  }
  if (stage.share) throw Error("another loop of {} is already bound", stage.name);
  set_kind(loop, LoopKind::Parallel);
  stage.share = share;
}

void unroll(Tables& tables, const Step& step) {
  Loop& loop = named_loop(tables.stage(step.stage), step);
  require_limit(loop, kMaxUnroll);
  set_kind(loop, LoopKind::Unrolled);
}

void vectorize(Tables& tables, const Step& step) {
  Loop& loop = named_loop(tables.stage(step.stage), step);
  require_limit(loop, kMaxLanes);
  set_kind(loop, LoopKind::Vector);
}

void rfactor(Tables& tables, const Step& step) {
  StageTable& stage = tables.stage(step.stage);
  Loop& loop = named_loop(stage, step);
  if (!loop.reduces) throw Error("{} does not reduce", loop.name);
  if (!stage.accumulation->merge) {
    throw Error("{} keeps the last point, so partial results cannot be merged", stage.name);
  }
  require_limit(loop, kMaxUnroll);
  loop.factored = true;
}

void reduce_once(Tables& tables, const Step& step) {
  StageTable& stage = tables.stage(step.stage);
  const Loop& between = stage.loops[stage.index_of(step.arguments[0])];
  const Loop& within = stage.loops[stage.index_of(step.arguments[1])];
  if (between.reduces) throw Error("{} reduces, and has no results to share", between.name);
  if (!within.reduces) throw Error("{} does not reduce", within.name);
  if (!stage.accumulation->merge) {
    throw Error("{} keeps the last point, so partial results cannot be merged", stage.name);
  }
  if (stage.once) throw Error("{} has a reduce_once already", stage.name);
  if (changes_terms(tables, stage, between.name)) {
    throw Error("the terms of {} change with {}", stage.name, between.name);
  }
  stage.once = {between.name, within.name};
}

}  // namespace steps
}  // namespace sptune
