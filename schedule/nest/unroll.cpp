// Rebuilds the tree from the top, carrying what is known about variables and tiles. Expressions
// fold as they are rebuilt, and with them go the branches and loops that cannot run.
#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "schedule/nest/passes.h"

namespace sptune {
namespace {

/// What holds at one place in the new tree.
struct Known {
  Bindings variables;
  std::unordered_map<Expr, Expr, ExprHash> tiles;

  Expr apply(const Expr& expr) const {
    return rewrite(expr, [&](const Expr& node) {
      if (node->op == Op::Var) {
        const auto found = variables.find(node->name);
        if (found != variables.end()) return found->second;
      } else if (node->op == Op::Tile) {
        const auto found = tiles.find(node);
        if (found != tiles.end()) return found->second;
      }
      return node;
    });
  }

  Known with(const std::string& variable, const Expr& value) const {
    Known result = *this;
    result.variables[variable] = value;
    return result;
  }

  Known with_tile(const Expr& tile, const Expr& size) const {
    Known result = *this;
    result.tiles[tile] = size;
    return result;
  }
};

/// A tile that can be told full or short here, and that sets the extent of an unrolled or vector
/// loop in `block`. `inner` names the variables that are bound between here and `block`.
std::optional<Expr> open_tile(Block& block, const Known& known, const Names& inner) {
  std::optional<Expr> tile;
  for (Stmt& stmt : block) {
    Names bound = inner;
    if (const auto* let = std::get_if<Let>(&stmt)) bound.insert(let->variable);
    if (const auto* loop = std::get_if<For>(&stmt)) {
      bound.insert(loop->variable);
      if (loop->kind == LoopKind::Unrolled || loop->kind == LoopKind::Vector) {
        visit(loop->end, [&](const Expr& node) {
          const auto reads = [&](const std::string& name) { return depends_on(node, name); };
          if (tile || node->op != Op::Tile || std::ranges::any_of(inner, reads)) return;
          if (const Expr size = known.apply(node); size->op == Op::Tile) tile = size;
        });
      }
    }
    for (Block* body : blocks_of(stmt)) {
      if (!tile) tile = open_tile(*body, known, bound);
    }
    if (tile) break;
  }
  return tile;
}

/// If `loop` steps through an extent in tiles of the size `tile`, that extent.
std::optional<Expr> tiled_extent(const For& loop, const Expr& tile) {
  const auto factor = as_constant(tile->args[0]);
  const Expr whole = substitute(tile->args[1], {{loop.variable, 0}});
  const bool steps = factor && stride_along(tile->args[1], loop.variable) == -*factor &&
                     loop.kind == LoopKind::Serial && as_constant(loop.begin) == 0 &&
                     loop.end == ceil_div(whole, *factor);
  return steps ? std::optional(whole) : std::nullopt;
}

class Unroller {
 public:
  /// `block`, directly inside a new variable.
  Block scope(Block& block, const Known& known) {
    const auto tile = open_tile(block, known, {});
    if (!tile) return statements(block, known);
    const Expr& factor = (*tile)->args[0];
    const Expr& remaining = (*tile)->args[1];
    const Expr& last = (*tile)->args[2];
    Block result;
    result.emplace_back(
        If{less_equal(factor, remaining), scope(block, known.with_tile(*tile, factor)),
           scope(block, known.with_tile(*tile, as_constant(last) ? last : remaining))});
    return result;
  }

 private:
  Block statements(Block& block, const Known& known) {
    Block result;
    for (Stmt& stmt : block) {
      std::visit([&](auto& node) { expand(node, known, result); }, stmt);
    }
    return result;
  }

  void expand(For& loop, const Known& known, Block& result) {
    const Expr begin = known.apply(loop.begin);
    const Expr end = known.apply(loop.end);
    const auto extent = as_constant(end - begin);
    const auto copies = extent ? extent : loop.limit;
    if (extent.value_or(2) <= 1 || (loop.kind == LoopKind::Unrolled && copies)) {
      Block* rest = &result;
      for (int64_t k = 0; k < *copies; ++k) {
        count_statement();
        if (!extent) rest = &std::get<If>(rest->emplace_back(If{less(begin + k, end)})).body;
        append(*rest, scope(loop.body, known.with(loop.variable, begin + k)));
      }
      return;
    }
    const std::string name = fresh(loop.variable);
    if (loop.kind == LoopKind::Vector) {
      add(For{name, 0, end - begin, loop.kind, loop.limit,
              scope(loop.body, known.with(loop.variable, begin + var(name)))},
          result);
      return;
    }
    For kept{name, begin, end, loop.kind == LoopKind::Unrolled ? LoopKind::Serial : loop.kind,
             loop.limit};
    const Known inside = known.with(loop.variable, var(name));
    const auto tile = open_tile(loop.body, inside, {});
    const auto whole = tile ? tiled_extent(kept, *tile) : std::nullopt;
    if (!whole) {
      kept.body = scope(loop.body, inside);
      add(std::move(kept), result);
      return;
    }
    // The short tile can only be the last, so it follows the loop instead of being tested for.
    const Expr& factor = (*tile)->args[0];
    const Expr rest = *whole % factor;
    kept.end = *whole / factor;
    kept.body = scope(loop.body, inside.with_tile(*tile, factor));
    const std::string last = fresh(loop.variable);
    const Known in_last = known.with(loop.variable, var(last));
    Block tail = scope(loop.body, in_last.with_tile(substitute(*tile, {{name, var(last)}}), rest));
    add(std::move(kept), result);
    Block& then =
        as_constant(rest) > 0 ? result : std::get<If>(result.emplace_back(If{less(0, rest)})).body;
    then.emplace_back(Let{last, *whole / factor, std::move(tail)});
  }

  static void add(For loop, Block& result) {
    if (!loop.body.empty()) result.emplace_back(std::move(loop));
  }

  void expand(If& branch, const Known& known, Block& result) {
    const Expr condition = known.apply(branch.condition);
    if (const auto holds = as_constant(condition)) {
      append(result, statements(*holds != 0 ? branch.body : branch.otherwise, known));
    } else {
      result.emplace_back(
          If{condition, statements(branch.body, known), statements(branch.otherwise, known)});
    }
  }

  /// Only a search is worth a name: the rest is inlined, for strides to show.
  void expand(Let& let, const Known& known, Block& result) {
    const Expr value = known.apply(let.value);
    if (value->op != Op::Search) {
      append(result, scope(let.body, known.with(let.variable, value)));
      return;
    }
    const std::string name = fresh(let.variable);
    result.emplace_back(Let{name, value, scope(let.body, known.with(let.variable, var(name)))});
  }

  void expand(Allocate& allocate, const Known& known, Block& result) {
    result.emplace_back(Allocate{allocate.buffer, allocate.shape, statements(allocate.body, known),
                                 allocate.shared, allocate.padded});
  }

  template <typename Leaf>
  void expand(Leaf& leaf, const Known& known, Block& result) {
    count_statement();
    for (Expr* expr : expressions_of(result.emplace_back(leaf))) *expr = known.apply(*expr);
  }

  void count_statement() {
    if (++statements_ > kMaxStatements) {
      throw Error("the schedule unrolls to more than {} statements; unroll fewer or shorter loops",
                  kMaxStatements);
    }
  }

  std::string fresh(const std::string& name) {
    const int uses = uses_[name]++;
    return uses == 0 ? name : fmt::format("{}#{}", name, uses);
  }

  int64_t statements_ = 0;
  std::map<std::string, int> uses_;
};

}  // namespace

void unroll(LoopNest& nest) {
  Unroller unroller;
  for (Launch& launch : nest.launches) launch.body = unroller.scope(launch.body, {});
}

}  // namespace sptune
