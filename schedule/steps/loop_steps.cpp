// The steps that change which loops there are, and their order.
#include <algorithm>
#include <bit>
#include <cctype>
#include <sstream>

#include "core/error.h"
#include "schedule/steps/steps.h"

namespace sptune {
namespace {

/// A loop that the step may replace.
size_t plain_loop(const StageTable& stage, const std::string& name) {
  const size_t index = stage.index_of(name);
  const Loop& loop = stage.loops[index];
  if (loop.of_layout) throw Error("{} belongs to a layout, which keeps it unrolled", name);
  const bool in_buckets = loop.kind == LoopKind::Unrolled && !loop.limit;
  if ((loop.kind != LoopKind::Serial && !in_buckets) || loop.factored) {
    throw Error("{} is already bound, unrolled, vectorized or factored", name);
  }
  if (stage.once && (stage.once->between == name || stage.once->within == name)) {
    throw Error("{} takes part in reduce_once; do this first", name);
  }
  return index;
}

void claim_name(const Tables& tables, StageTable& stage, const std::string& name) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (!std::ranges::all_of(name, is_word)) {
    throw Error("`{}` is not a name of letters, digits and underscores", name);
  }
  if (name == kRoot || tables.workload->dims.contains(name) || tables.program.find_operand(name) ||
      !stage.definitions.try_emplace(name, var(name)).second) {
    throw Error("the name {} is taken", name);
  }
}

/// Points what was placed in loop `from` at loop `to`.
void move_placements(StageTable& stage, const std::string& from, const std::string& to) {
  if (stage.cache_write == from) stage.cache_write = to;
  for (CacheRead& cache : stage.cache_reads) cache.loop = cache.loop == from ? to : cache.loop;
  for (PrefetchAhead& ahead : stage.prefetches) ahead.loop = ahead.loop == from ? to : ahead.loop;
}

void check_order(const std::vector<Loop>& loops) {
  for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
    for (const Loop& inner : std::span(loop + 1, loops.end())) {
      if (depends_on(loop->begin, inner.name) || depends_on(loop->end, inner.name)) {
        throw Error("the range of {0} depends on {1}, so {0} must stay inside {1}", loop->name,
                    inner.name);
      }
    }
  }
}

struct Factor {
  Expr value;
  int64_t least = 0, most = 0;
};

/// `8`, or `8/4/2` for single rows, pairs and fours. None exceeds a constant extent.
Factor parse_factor(const StageTable& stage, const Loop& loop, const std::string& text) {
  const int64_t most = std::max<int64_t>(as_constant(loop.extent()).value_or(kMaxExtent), 1);
  std::vector<int64_t> by_size;
  std::istringstream parts(text + '/');
  for (std::string part; std::getline(parts, part, '/');) {
    by_size.push_back(std::min(number(part, 1, kMaxExtent), most));
  }
  if (by_size.size() == 1) return {by_size[0], by_size[0], by_size[0]};

  if (stage.class_rows.empty() || by_size.size() != std::bit_width<size_t>(stage.class_rows[0])) {
    throw Error("several factors need row_groups, and one factor for each size of group");
  }
  std::vector<Expr> by_class = {var(stage.class_loop)};
  for (const size_t rows : stage.class_rows) by_class.emplace_back(by_size[std::countr_zero(rows)]);
  return {make(Op::Pick, by_class), std::ranges::min(by_size), std::ranges::max(by_size)};
}

/// One loop over the positions under all of `outer`'s.
Loop fuse_runs(const Loop& outer, const Loop& inner, const Expr& fused, Bindings& bindings) {
  const Expr parent = substitute(inner.run->parent_of, {{inner.name, fused}});
  bindings = {{outer.name, parent}, {inner.name, fused}};
  return {.begin = substitute(inner.begin, {{outer.name, outer.begin}}),
          .end = substitute(inner.begin, {{outer.name, outer.end}}),
          .work = inner.work,
          .run = outer.run};
}

Loop fuse_ranges(const Loop& outer, const Loop& inner, const Expr& fused, Bindings& bindings) {
  if (depends_on(inner.begin, outer.name) || depends_on(inner.end, outer.name)) {
    throw Error("the range of {} depends on {}, but not as one run after another", inner.name,
                outer.name);
  }
  const Expr divisor = maximum(inner.extent(), 1);
  bindings = {{outer.name, outer.begin + fused / divisor},
              {inner.name, inner.begin + fused % divisor}};
  return {.end = outer.extent() * inner.extent(), .work = outer.work};
}

}  // namespace

bool runs_under(const Loop& outer, const Loop& inner) {
  return inner.run && inner.run->parent == var(outer.name);
}

namespace steps {

void split(Tables& tables, const Step& step) {
  StageTable& stage = tables.stage(step.stage);
  const size_t index = plain_loop(stage, step.arguments[0]);
  const Loop whole = stage.loops[index];
  const Factor factor = parse_factor(stage, whole, step.arguments[1]);
  for (const std::string& name : step.results) claim_name(tables, stage, name);

  Loop outer{step.results[0], 0, ceil_div(whole.extent(), factor.value)};
  Loop inner{step.results[1]};
  const Expr done = var(outer.name) * factor.value;
  inner.end = make(Op::Tile, {factor.value, whole.extent() - done, whole.extent() % factor.value});
  inner.limit = std::min(factor.most, whole.limit.value_or(factor.most));
  if (whole.limit) outer.limit = (*whole.limit + factor.least - 1) / factor.least;
  if (whole.work) {
    outer.work = substitute(*whole.work, {{whole.name, minimum(whole.begin + done, whole.end)}});
  }
  outer.reduces = inner.reduces = whole.reduces;

  stage.loops[index] = inner;
  stage.loops.insert(stage.loops.begin() + static_cast<int64_t>(index), outer);
  substitute(stage, {{whole.name, whole.begin + done + var(inner.name)}});
  move_placements(stage, whole.name, inner.name);
  check_order(stage.loops);
}

void reorder(Tables& tables, const Step& step) {
  StageTable& stage = tables.stage(step.stage);
  std::vector<size_t> wanted;
  for (const std::string& name : step.arguments) {
    const size_t index = stage.index_of(name);
    if (std::ranges::count(wanted, index) > 0) throw Error("{} is listed twice", name);
    wanted.push_back(index);
  }
  std::vector<size_t> places = wanted;
  std::ranges::sort(places);
  std::vector<Loop> loops = stage.loops;
  for (size_t k = 0; k < wanted.size(); ++k) loops[places[k]] = stage.loops[wanted[k]];
  check_order(loops);

  const auto reducing = [](std::vector<Loop> all) {
    std::erase_if(all, [](const Loop& loop) { return !loop.reduces; });
    return list_of(all, &Loop::name);
  };
  if (stage.accumulation && !stage.accumulation->merge &&
      reducing(loops) != reducing(stage.loops)) {
    throw Error("{} keeps the last point, so {} must stay in order", stage.name,
                reducing(stage.loops));
  }
  stage.loops = std::move(loops);
}

void fuse(Tables& tables, const Step& step) {
  StageTable& stage = tables.stage(step.stage);
  const size_t index = plain_loop(stage, step.arguments[0]);
  const Loop outer = stage.loops[index];
  const Loop inner = stage.loops[plain_loop(stage, step.arguments[1])];
  if (outer.reduces != inner.reduces) {
    throw Error("{} reduces and {} does not", outer.reduces ? outer.name : inner.name,
                outer.reduces ? inner.name : outer.name);
  }
  if (stage.index_of(inner.name) != index + 1) {
    throw Error("{} is not directly inside {}", inner.name, outer.name);
  }

  const std::string& name = step.results[0];
  Bindings bindings;
  Loop fused =
      (runs_under(outer, inner) ? fuse_runs : fuse_ranges)(outer, inner, var(name), bindings);
  claim_name(tables, stage, name);
  fused.name = name;
  fused.reduces = outer.reduces;
  if (outer.limit && inner.limit) fused.limit = as_constant(Expr(*outer.limit) * *inner.limit);

  stage.loops[index] = std::move(fused);
  stage.loops.erase(stage.loops.begin() + static_cast<int64_t>(index) + 1);
  substitute(stage, bindings);
  move_placements(stage, outer.name, name);
  move_placements(stage, inner.name, name);
}

}  // namespace steps
}  // namespace sptune
