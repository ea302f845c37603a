#include "schedule/nest/loop_nest.h"

#include <bit>
#include <cmath>

namespace sptune {

std::vector<Expr*> expressions_of(Stmt& stmt) {
  using List = std::vector<Expr*>;
  return std::visit(Overloaded{
                        [](For& loop) { return List{&loop.begin, &loop.end}; },
                        [](If& branch) { return List{&branch.condition}; },
                        [](Let& let) { return List{&let.value}; },
                        [](Allocate&) { return List{}; },
                        [](Barrier&) { return List{}; },
                        [](Shuffle&) { return List{}; },
                        [](Prefetch& prefetch) { return List{&prefetch.target}; },
                        [](auto& write) { return List{&write.target, &write.value}; },
                    },
                    stmt);
}

std::vector<Block*> blocks_of(Stmt& stmt) {
  return std::visit(
      [](auto& node) -> std::vector<Block*> {
        if constexpr (requires { node.otherwise; }) {
          return {&node.body, &node.otherwise};
        } else if constexpr (requires { node.body; }) {
          return {&node.body};
        } else {
          return {};
        }
      },
      stmt);
}

void visit(Block& block, const std::function<void(Stmt&)>& visitor) {
  for (Stmt& stmt : block) {
    visitor(stmt);
    for (Block* inner : blocks_of(stmt)) visit(*inner, visitor);
  }
}

void append(Block& block, Block more) {
  block.insert(block.end(), std::move_iterator(more.begin()), std::move_iterator(more.end()));
}

Expr identity(Op op) {
  switch (op) {
    case Op::Mul: return real(1);
    case Op::Max: return real(-HUGE_VAL);
    case Op::Min: return real(HUGE_VAL);
    default: return real(-0.0);  // Adding +0 would lose the sign of -0, so LLVM would keep the add.
  }
}

int64_t lanes_for(int64_t limit) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(limit)));
}

}  // namespace sptune
