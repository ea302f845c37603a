// A reduction accumulates in local buffers from the accumulator depth inwards. If reducing loops
// lie outside those, it also accumulates in its target, which their first pass starts and their
// last finishes. Where they may have no pass at all, the target is started and finished apart.
#include "schedule/tree/reduction.h"

#include <algorithm>
#include <utility>

#include "schedule/tree/wrap.h"

namespace sptune {
namespace {

using SinkStatement = std::function<Block(const Sink&)>;

Block for_each_sink(const StageTable& stage, const SinkStatement& statement) {
  Block block;
  for (const Sink& sink : stage.sinks) append(block, wrap_in_if(sink.when, statement(sink)));
  return block;
}

bool is_shuffled(const Loop& loop) { return loop.factored && loop.is_spread(); }

/// The loops from `depth` inwards that have results of their own. A factored loop is given whole,
/// since how far it runs may depend on other reducing loops.
std::vector<Loop> result_loops(const StageTable& stage, size_t depth, bool with_factored) {
  std::vector<Loop> loops;
  for (Loop loop : std::span(stage.loops).subspan(depth)) {
    if (loop.reduces && !(loop.factored && with_factored && !is_shuffled(loop))) continue;
    if (loop.factored) {
      loop.begin = 0;
      loop.end = *loop.limit;
    }
    loops.push_back(std::move(loop));
  }
  return loops;
}

LocalBuffer accumulators(std::string name, std::span<const Loop> loops) {
  LocalBuffer buffer{std::move(name)};
  for (const Loop& loop : loops) buffer.add_axis(loop);
  return buffer;
}

/// Stores every result of `loops`, given the value that the reduction has reached.
Block finish(const StageTable& stage, size_t depth, std::span<const Loop> loops,
             const std::function<Expr(const Sink&)>& accumulated) {
  return for_each_sink(stage, [&](const Sink& sink) {
    const Expr value = with_reduced(sink.value, accumulated(sink));
    if (value == sink.target) return Block{};
    const auto stores = [&](bool streaming) {
      return wrap_in_loops(stage, depth, loops, block_of(Store{sink.target, value, streaming}));
    };
    if (!stage.streams) return stores(false);
    return block_of(If{make(Op::Aligned, {}, sink.target->name), stores(true), stores(false)});
  });
}

/// The sink is chosen outside the result loops, unless one of them decides it. Then this takes
/// them.
std::vector<Loop> take_deciding(const StageTable& stage, size_t depth, std::vector<Loop>& loops) {
  return stage.depth_of(stage.sinks[0].when) > depth ? std::exchange(loops, {})
                                                     : std::vector<Loop>();
}

Block wrap_in_target(const StageTable& stage, size_t depth, Block body) {
  std::vector<Loop> loops = result_loops(stage, depth, false);
  const std::vector<Loop> deciding = take_deciding(stage, depth, loops);
  const auto start = [&](const Sink& sink) {
    return wrap_in_loops(stage, depth, loops, block_of(Store{sink.target, sink.start}));
  };
  Block block = wrap_in_loops(stage, depth, deciding, for_each_sink(stage, start));
  append(block, std::move(body));
  Block end = finish(stage, depth, loops, [](const Sink& sink) { return sink.target; });
  append(block, wrap_in_loops(stage, depth, deciding, std::move(end)));
  return block;
}

/// The accumulators that are left after `merged` merges: one for each factored loop of a thread,
/// then one between threads.
std::string accumulator_name(const StageTable& stage, int64_t merged) {
  const int64_t factored =
      std::ranges::count_if(stage.loops, &Loop::factored) -
      std::max<int64_t>(std::ranges::count_if(stage.loops, is_shuffled) - 1, 0);
  return stage.name + (merged == factored ? ".total" : ".part" + std::to_string(merged));
}

/// Gives the accumulators of each factored loop their own buffer around `body`, and merges it into
/// the next smaller one afterwards: vectors with each other first, then a vector's lanes, and
/// threads last.
Block wrap_in_partials(const StageTable& stage, size_t depth, Block body) {
  std::vector<Loop> loops = result_loops(stage, depth, true);
  for (int64_t merged = 0;; ++merged) {
    const auto factored = std::ranges::find_if(loops, &Loop::factored);
    const bool between_threads = factored == loops.end();
    if (between_threads && std::ranges::none_of(stage.loops, is_shuffled)) return body;
    const Op merge = *stage.accumulation->merge;
    const std::vector<Loop> all = loops;
    if (!between_threads) loops.erase(factored);
    const LocalBuffer from = accumulators(accumulator_name(stage, merged), all);
    const LocalBuffer into = accumulators(accumulator_name(stage, merged + 1), loops);
    Block block =
        wrap_in_loops(stage, depth, all, block_of(Store{from.element(), identity(merge)}));
    append(block, std::move(body));
    for (const Loop& loop : stage.loops) {
      if (between_threads && is_shuffled(loop))
        block.emplace_back(Shuffle{from.name, merge, loop.axis});
    }
    append(block, wrap_in_loops(stage, depth, all,
                                block_of(Update{into.element(), merge, from.element()})));
    body = from.wrap(std::move(block));
    if (between_threads) return body;
  }
}

/// Whether this is the first, and the last, pass of the reducing loops outside the accumulators.
struct Passes {
  Expr first = boolean(true), last = boolean(true);
};

/// Nothing unless every result is certain to get each pass.
std::optional<Passes> certain_passes(const StageTable& stage) {
  const auto depth = stage.accumulator_depth();
  if (!depth) return std::nullopt;
  Passes passes;
  for (const Loop& loop : std::span(stage.loops).first(*depth)) {
    if (!loop.reduces) continue;
    if (as_constant(loop.extent()) < 1 || loop.of_layout || stage.is_guarded()) return std::nullopt;
    passes.first = both(passes.first, equal(var(loop.name), loop.begin));
    passes.last = both(passes.last, equal(var(loop.name), loop.end - 1));
  }
  return passes;
}

Block either(const Expr& condition, Block body, Block otherwise) {
  if (const auto holds = as_constant(condition)) return *holds != 0 ? body : otherwise;
  return block_of(If{condition, std::move(body), std::move(otherwise)});
}

Block wrap_in_accumulators(const StageTable& stage, size_t depth, Block body) {
  const Passes passes = certain_passes(stage).value_or(Passes{boolean(false), boolean(false)});
  std::vector<Loop> loops = result_loops(stage, depth, false);
  const LocalBuffer total = accumulators(stage.name + ".total", loops);
  const std::vector<Loop> deciding = take_deciding(stage, depth, loops);
  const auto copy = [&](const Expr& to, const Expr& from) {
    return wrap_in_loops(stage, depth, loops, block_of(Store{to, from}));
  };
  Block block = for_each_sink(stage, [&](const Sink& sink) {
    return either(passes.first, copy(total.element(), sink.start),
                  copy(total.element(), sink.target));
  });
  block = wrap_in_loops(stage, depth, deciding, std::move(block));
  append(block, wrap_in_partials(stage, depth, std::move(body)));
  const auto put_back = [&](const Sink& sink) { return copy(sink.target, total.element()); };
  Block end =
      either(passes.last, finish(stage, depth, loops, [&](const Sink&) { return total.element(); }),
             for_each_sink(stage, put_back));
  append(block, wrap_in_loops(stage, depth, deciding, std::move(end)));
  return total.wrap(std::move(block));
}

LocalBuffer innermost_accumulators(const StageTable& stage) {
  LocalBuffer innermost{accumulator_name(stage, 0)};
  for (const Loop& loop : std::span(stage.loops).subspan(*stage.accumulator_depth())) {
    if (!loop.reduces || loop.factored) innermost.add_axis(loop);
  }
  return innermost;
}

/// The loops with results of their own in what is reduced once.
std::vector<Loop> shared_loops(const StageTable& stage) {
  std::vector<Loop> loops = result_loops(stage, stage.depth_inside(stage.once->within), false);
  std::erase_if(loops, [&](const Loop& loop) { return loop.name == stage.once->between; });
  return loops;
}

LocalBuffer shared_accumulators(const StageTable& stage) {
  return accumulators(stage.name + ".shared", shared_loops(stage));
}

Block wrap_in_sharing(const StageTable& stage, size_t depth, Block body) {
  const Op merge = *stage.accumulation->merge;
  const LocalBuffer shared = shared_accumulators(stage);
  const Update hand_out{innermost_accumulators(stage).element(), merge, shared.element()};
  Block block = wrap_in_loops(stage, depth, shared_loops(stage),
                              block_of(Store{shared.element(), identity(merge)}));
  append(block, std::move(body));
  append(block, wrap_in_loops(stage, depth, result_loops(stage, depth, false), block_of(hand_out)));
  const Loop& first = stage.loops[depth];
  return wrap_in_if(less(first.begin, first.end), shared.wrap(std::move(block)));
}

}  // namespace

Block point_statement(const StageTable& stage) {
  if (!stage.accumulation) {
    return finish(stage, stage.loops.size(), {}, [](const Sink&) { return reduced(); });
  }
  const auto update = [&](const Expr& target) {
    const auto& [merge, guard, term] = *stage.accumulation;
    return merge ? block_of(Update{target, *merge, term}) : block_of(Store{target, term});
  };
  if (!stage.accumulator_depth()) {
    return for_each_sink(stage, [&](const Sink& sink) { return update(sink.target); });
  }
  return update((stage.once ? shared_accumulators : innermost_accumulators)(stage).element());
}

Block wrap_in_reduction(const StageTable& stage, size_t depth, Block body) {
  if (!stage.accumulation) return body;
  const size_t local = stage.accumulator_depth().value_or(SIZE_MAX);
  if (stage.once && depth == stage.depth_inside(stage.once->within)) {
    body = wrap_in_sharing(stage, depth, std::move(body));
  }
  if (depth == local) return wrap_in_accumulators(stage, depth, std::move(body));
  if (depth == stage.reduction_depth() && depth < local && !certain_passes(stage)) {
    return wrap_in_target(stage, depth, std::move(body));
  }
  return body;
}

}  // namespace sptune
