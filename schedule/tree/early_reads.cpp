#include "schedule/tree/early_reads.h"

#include <algorithm>
#include <ranges>

#include "core/error.h"
#include "schedule/geometry.h"
#include "schedule/tree/wrap.h"

namespace sptune {
namespace {

Expr replace(const Expr& expr, const Expr& from, const Expr& to) {
  return rewrite(expr, [&](const Expr& node) { return node == from ? to : node; });
}

EarlyRead statements_at(size_t depth, Block first, std::optional<LocalBuffer> buffer = {}) {
  return {depth, [first = std::move(first), buffer = std::move(buffer)](Block body) {
            Block block = first;
            append(block, std::move(body));
            return buffer ? buffer->wrap(std::move(block)) : block;
          }};
}

/// Every thread makes the whole of an early read for itself.
std::vector<Loop> serial(std::vector<Loop> loops) {
  for (Loop& loop : loops)
    loop.kind = loop.kind == LoopKind::Parallel ? LoopKind::Serial : loop.kind;
  return loops;
}

/// The copy has an axis for each inner loop that the read depends on, in the order of those loops,
/// so the stage reads it front to back. An axis that the graph's data indexes is copied whole.
EarlyRead cache(const Tables& tables, StageTable& stage, const Expr& read, size_t depth,
                const std::string& name) {
  struct Axis {
    size_t depth;
    Loop loop;
    Expr index;
  };
  std::vector<Axis> axes;
  std::vector<Expr> source = read->args;
  for (size_t axis = 0; axis < source.size(); ++axis) {
    const std::vector<Loop> loops = serial(loops_behind(stage, source[axis], depth));
    if (std::ranges::all_of(loops, [](const Loop& loop) { return loop.limit.has_value(); })) {
      for (const Loop& loop : loops) {
        const size_t place = stage.depth_inside(loop.name);
        if (std::ranges::any_of(axes, [&](const Axis& a) { return a.loop.name == loop.name; }))
          continue;
        axes.push_back({place, loop, var(loop.name) - loop.begin});
      }
    } else {
      const Loop whole{fmt::format("{}.axis{}", name, axis), 0, tables.shape_of(read->name)[axis]};
      axes.push_back({0, whole, source[axis]});
      source[axis] = var(whole.name);
    }
  }
  std::ranges::stable_sort(axes, {}, &Axis::depth);

  LocalBuffer buffer{name};
  std::vector<Loop> loops;
  std::vector<Expr> indices;
  for (const Axis& axis : axes) {
    if (axis.loop.limit) {
      buffer.add_axis(axis.loop);
    } else {
      buffer.shape.push_back(axis.loop.end);
      buffer.indices.push_back(var(axis.loop.name));
    }
    loops.push_back(axis.loop);
    if (!axis.loop.is_spread()) indices.push_back(axis.index);
  }
  const Store copy{buffer.element(), load(Type::Real, read->name, source)};
  stage.body() = replace(stage.body(), read, load(Type::Real, name, indices));
  return statements_at(depth, wrap_in_loops(stage, depth, loops, block_of(copy)), buffer);
}

/// The threads of a block take the elements of the copy in turns, so that neighbours read
/// neighbouring memory.
Block fetch_together(const SharedCopy& copy, const Store& store, const Geometry& geometry) {
  constexpr int64_t kMostUnrolled = 16;
  const auto& [x, y, z] = geometry.threads;
  const std::string turn = store.target->name + ".turn";
  const Expr at = ((var(turn) * z + var(kThreadIndex[2])) * y + var(kThreadIndex[1])) * x +
                  var(kThreadIndex[0]);
  Bindings offsets;
  int64_t points = 1;
  for (const Loop& loop : std::views::reverse(copy.fetch_order)) {
    if (*loop.limit == 0) return {};
    offsets[loop.name] = at / points % *loop.limit;
    points *= *loop.limit;
  }
  Block body = block_of(store);
  for (const Loop& loop : std::views::reverse(copy.loops)) {
    const Expr& offset = offsets.at(loop.name);
    body = block_of(Let{loop.name, loop.begin + offset, std::move(body)});
    if (loop.extent() != *loop.limit)
      body = wrap_in_if(less(offset, loop.extent()), std::move(body));
  }
  const int64_t threads = geometry.block_threads();
  if (points % threads != 0) body = wrap_in_if(less(at, points), std::move(body));
  const int64_t turns = (points + threads - 1) / threads;
  const LoopKind kind = turns <= kMostUnrolled ? LoopKind::Unrolled : LoopKind::Serial;
  return block_of(For{turn, 0, turns, kind, turns, std::move(body)});
}

/// All shared copies at one depth. One barrier parts their fetching from their use, and another
/// their use from the next fetching.
EarlyRead share(const Tables& tables, StageTable& stage, size_t depth) {
  const Geometry geometry = *geometry_of(tables, stage);
  std::vector<Allocate> buffers;
  Block fetches;
  for (const CacheRead& request : stage.cache_reads) {
    if (!request.shared || stage.depth_inside(request.loop) != depth) continue;
    for (const Expr& read : reads_of(stage.body(), request.buffer)) {
      const SharedCopy copy(stage, read, depth);
      const std::string name =
          fmt::format("{}.{}.shared{}", stage.name, request.buffer, buffers.size());
      const Expr element = load(Type::Real, name, copy.indices);
      buffers.push_back({.buffer = name, .shape = copy.shape, .shared = true});
      append(fetches, fetch_together(copy, {element, read}, geometry));
      stage.body() = replace(stage.body(), read, element);
    }
  }
  return {depth, [buffers, fetches](Block body) {
            Block block = fetches;
            block.emplace_back(Barrier{});
            append(block, std::move(body));
            block.emplace_back(Barrier{});
            for (Allocate buffer : buffers) {
              buffer.body = std::move(block);
              block = block_of(std::move(buffer));
            }
            return block;
          }};
}

/// `read` as it will be `distance` iterations later. Its address may be anything, but the index
/// arrays behind the address are really read, so their indices and any divisor are kept in range.
Expr ahead(const Tables& tables, const Expr& read, const PrefetchAhead& prefetch) {
  const Expr later = var("prefetch.at");
  const Expr kept_in_range =
      rewrite(substitute(read, {{prefetch.loop, later}}), [&](const Expr& node) {
        if (node->type != Type::Int || !depends_on(node, later->name)) return node;
        if ((node->op == Op::Div || node->op == Op::Mod) && depends_on(node->args[1], later->name))
          return make(node->op, {node->args[0], maximum(node->args[1], 1)});
        if (node->op != Op::Load) return node;
        const Parameter& array = tables.parameters.at(node->name);
        std::vector<Expr> indices = node->args;
        for (size_t axis = 0; axis < indices.size(); ++axis) {
          const auto stride = stride_along(indices[axis], later->name);
          const bool plain = indices[axis] == later;
          if (stride == 0 || (plain && array.source.kind == Source::Kind::Columns)) continue;
          indices[axis] = minimum(plain ? later : maximum(indices[axis], 0), array.shape[axis] - 1);
        }
        return load(Type::Int, node->name, indices);
      });
  return substitute(kept_in_range, {{later->name, var(prefetch.loop) + prefetch.distance}});
}

EarlyRead prefetch(const Tables& tables, const StageTable& stage, const Expr& read,
                   const PrefetchAhead& request) {
  const size_t depth = stage.is_fixed(request.loop) ? 0 : stage.depth_inside(request.loop);
  std::vector<Loop> loops = serial(loops_behind(stage, read, depth));
  // A run of the graph's length gets its start fetched, and a vector its two ends.
  Bindings starts;
  std::optional<Bindings> last_lane;
  for (Loop& loop : loops) {
    if (loop.kind == LoopKind::Vector) {
      last_lane = {{loop.name, loop.end - 1}};
    } else if (!loop.limit) {
      starts[loop.name] = substitute(loop.begin, starts);
    } else {
      continue;
    }
    loop.end = loop.begin + minimum(loop.extent(), 1);
    loop.kind = LoopKind::Unrolled;
    loop.limit = 1;
  }
  const Expr later = ahead(tables, substitute(read, starts), request);
  Block body = block_of(Prefetch{later});
  if (last_lane) body.emplace_back(Prefetch{substitute(later, *last_lane)});
  return statements_at(depth, wrap_in_loops(stage, depth, loops, std::move(body)));
}

/// Names each search that is certain to run, outside the loops that it does not depend on.
void hoist_searches(const Tables& tables, StageTable& stage, std::vector<EarlyRead>& reads) {
  Expr& evaluated = stage.is_guarded() ? stage.accumulation->guard : stage.body();
  Bindings searches;
  for (;;) {
    std::optional<Expr> search;
    visit_certain(evaluated, [&](const Expr& node) {
      if (!search && node->op == Op::Search) search = node;
    });
    if (!search) return;
    const std::string name = fmt::format("{}.found{}", stage.name, searches.size());
    searches[name] = substitute(*search, searches);
    reads.push_back({tables.depth_of(stage, searches[name]), [name, value = *search](Block body) {
                       return block_of(Let{name, value, std::move(body)});
                     }});
    evaluated = replace(evaluated, *search, var(name));
    stage.body() = replace(stage.body(), *search, var(name));
  }
}

}  // namespace

std::vector<EarlyRead> take_early_reads(const Tables& tables, StageTable& stage) {
  std::vector<EarlyRead> reads;
  for (const PrefetchAhead& request : stage.prefetches) {
    for (const Expr& read : stage.accesses(request.buffer)) {
      reads.push_back(prefetch(tables, stage, read, request));
    }
  }
  std::set<size_t> shared_depths;
  for (const auto& [buffer, loop, shared] : stage.cache_reads) {
    if (shared) {
      const size_t depth = stage.depth_inside(loop);
      if (shared_depths.insert(depth).second) reads.push_back(share(tables, stage, depth));
      continue;
    }
    for (const Expr& read : reads_of(stage.body(), buffer)) {
      const std::string name = fmt::format("{}.{}.copy{}", stage.name, buffer, reads.size());
      reads.push_back(cache(tables, stage, read, stage.depth_inside(loop), name));
    }
  }
  hoist_searches(tables, stage, reads);
  return reads;
}

}  // namespace sptune
