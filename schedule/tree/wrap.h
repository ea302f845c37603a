// Puts loops and conditions around statements.
#pragma once

#include <span>

#include "schedule/table.h"

namespace sptune {

Block block_of(Stmt stmt);
/// Nothing more than `body` if the condition always holds.
Block wrap_in_if(const Expr& condition, Block body);
Block wrap_in_loop(const Loop& loop, Block body);
/// Some of the stage's loops from `depth` inwards, with those of its guards that they decide.
Block wrap_in_loops(const StageTable& stage, size_t depth, std::span<const Loop> loops, Block body);

/// A local buffer with an axis for each of some loops.
struct LocalBuffer {
  std::string name;
  std::vector<Expr> shape, indices;
  bool padded = false;

  /// The loop must have a limit, unless it is spread over a GPU and so needs no axis.
  void add_axis(const Loop& loop);
  Expr element() const { return load(Type::Real, name, indices); }
  Block wrap(Block body) const {
    return block_of(Allocate{name, shape, std::move(body), false, padded});
  }
};

}  // namespace sptune
