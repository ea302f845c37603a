#include "schedule/tree/wrap.h"

#include <algorithm>

namespace sptune {

Block block_of(Stmt stmt) {
  Block block;
  block.push_back(std::move(stmt));
  return block;
}

Block wrap_in_if(const Expr& condition, Block body) {
  if (as_constant(condition) == 1) return body;
  return block_of(If{condition, std::move(body)});
}

Block wrap_in_loop(const Loop& loop, Block body) {
  return block_of(For{loop.name, loop.begin, loop.end, loop.kind, loop.limit, std::move(body),
                      loop.axis, loop.work});
}

Block wrap_in_loops(const StageTable& stage, size_t depth, std::span<const Loop> loops,
                    Block body) {
  const auto is_given = [&](const Loop& loop) {
    return std::ranges::count(loops, loop.name, &Loop::name) > 0;
  };
  for (const Expr& guard : stage.guards) {
    const std::vector<Loop> needed = loops_behind(stage, guard, depth);
    if (!needed.empty() && std::ranges::all_of(needed, is_given)) {
      body = wrap_in_if(guard, std::move(body));
    }
  }
  for (size_t index = loops.size(); index-- > 0;) {
    body = wrap_in_loop(loops[index], std::move(body));
  }
  return body;
}

void LocalBuffer::add_axis(const Loop& loop) {
  if (loop.is_spread()) return;
  shape.emplace_back(loop.kind == LoopKind::Vector ? lanes_for(*loop.limit) : *loop.limit);
  indices.push_back(var(loop.name) - loop.begin);
  padded = loop.kind == LoopKind::Vector && !loop.reduces;
}

}  // namespace sptune
