#include "schedule/nest/passes.h"

namespace sptune {
namespace {

void expand(Block& block, const Geometry& geometry, std::array<bool, 3> apart) {
  for (Stmt& stmt : block) {
    auto* loop = std::get_if<For>(&stmt);
    const bool threads = loop && loop->kind == LoopKind::Threads;
    std::array<bool, 3> inside = apart;
    if (threads) inside[loop->axis] = true;
    for (Block* inner : blocks_of(stmt)) expand(*inner, geometry, inside);
    if (auto* shuffle = std::get_if<Shuffle>(&stmt)) shuffle->apart = apart;
    if (!threads && !(loop && loop->kind == LoopKind::Blocks)) continue;

    const Expr index = var((threads ? kThreadIndex : kBlockIndex)[loop->axis]);
    const Expr launched = threads ? geometry.threads[loop->axis] : geometry.blocks[loop->axis];
    const Expr extent = loop->end - loop->begin;
    If guard{extent == launched ? boolean(true) : less(index, extent)};
    guard.body.emplace_back(Let{loop->variable, loop->begin + index, std::move(loop->body)});
    stmt = std::move(guard);
  }
}

}  // namespace

void expand_bindings(LoopNest& nest) {
  for (Launch& launch : nest.launches) {
    if (launch.geometry) expand(launch.body, *launch.geometry, {});
  }
}

}  // namespace sptune
