#include "schedule/templates/gpu/team_planner.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace sptune {
namespace {

/// With this many threads in a block, each may still have 255 registers.
constexpr int kMostBlockThreads = 256;
constexpr int kMostAccumulators = 32;
/// A dense reduction this short is unrolled whole.
constexpr int64_t kShortReduction = 8;
constexpr int kUsualDepth = 4;

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

std::vector<int> powers_of_two(int most) {
  std::vector<int> values;
  for (int value = 1; value <= most; value *= 2) values.push_back(value);
  return values;
}

/// The least power of two that covers `count`, or else `most`.
int covering(int64_t count, int most) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(count, 1, most)));
}

}  // namespace

int widest_vector(int64_t extent, DType dtype) {
  return static_cast<int>(std::gcd(extent, 16 / byte_size(dtype)));
}

Team TeamPlanner::plan() {
  for (const Loop& loop : table().loops) {
    if (loop.name.ends_with(".piece")) {
      roots_[loop.name] = "piece";
      shape_.trips[loop.name] = 256;
      has_few_rows_ = true;
    }
  }
  fuse_runs();
  if (const std::string loop = contiguous_loop(); !loop.empty()) spread_lanes(loop);
  const Loops rows = row_loops();
  if (const std::string loop = longest_loop(rows); !loop.empty()) spread_ways(loop);
  arrange(rows);
  spread_teams(rows);
  return team_;
}

void TeamPlanner::plan_inside(const Team& team) {
  if (!table().accumulation || !table().accumulation->merge || team.empty()) return;
  std::string loop = longest_loop({});
  if (loop.empty()) return;
  team_ = team;
  const int depth =
      covering(static_cast<int64_t>(shape_.trips.at(loop) / team_threads() / 2), kUsualDepth);
  if (depth > 1) loop = split(loop, {depth * team_threads()}, "step", "in").second;
  std::string step;
  std::tie(step, loop) = split(loop, {team_threads()}, depth > 1 ? "unrolled" : "step", "team");
  if (depth > 1) add("unroll", {step});
  if (team.size() > 1) {
    const auto [way, lane] = split(loop, {team[0]}, "way", "lane");
    bind(way, 1);
    loop = lane;
  }
  bind(loop, 0);
}

/// The dense loop along which most accesses are contiguous, if that outweighs those that are not.
std::string TeamPlanner::contiguous_loop() const {
  std::string best;
  double best_score = 0;
  for (const Loop& loop : table().loops) {
    if (loop.of_layout || as_constant(loop.extent()) <= 1 || !shape_.is_free(loop) ||
        (loop.reduces && !table().accumulation->merge)) {
      continue;
    }
    const auto score_of = [&](const Expr& access) {
      const auto stride = shape_.stride(access, loop.name);
      return stride == 1 ? 1.0 : stride == 0 ? 0.0 : -1.0;
    };
    double score = score_of(table().sinks[0].target) * (table().accumulation ? 0.75 : 1.25);
    for (const Expr& read : shape_.reads()) score += score_of(read);
    if (score <= best_score) continue;
    best = loop.name;
    best_score = score;
  }
  return best;
}

void TeamPlanner::spread_lanes(std::string loop) {
  const bool reduces = shape_.loop(loop).reduces;
  const int64_t extent = *as_constant(shape_.loop(loop).extent());
  const int widest =
      searches_along(table(), loop) ? 1 : widest_vector(extent, draft_.tables().workload->dtype);
  const int width = choose("width", powers_of_two(widest), widest);
  if (width > 1) {
    std::tie(loop, vector_) = split(loop, {width}, "vectors", "element");
    if (reduces) add("rfactor", {vector_});
    add("vectorize", {vector_});
  }
  const int64_t vectors = extent / width;
  const int most = covering(vectors, kWarpThreads);
  // Fewer lanes make fewer shuffles, but eight still read whole lines of 128 bytes.
  const int usual =
      reduces ? std::clamp(covering(vectors / 4, most), std::min(8, most), most) : most;
  std::vector<int> offered = powers_of_two(most);
  std::erase_if(offered, [&](int lanes) { return lanes < most / 8; });
  const int lanes = choose("lanes", offered, has_few_rows_ ? std::min(8, most) : usual);
  if (!reduces) {
    spread_spatial_lanes(loop, vectors, lanes, width);
    return;
  }
  const auto [step, lane] = split(loop, {lanes}, "step", "lane");
  trailing_ = unroll_some(step);
  trailing_.push_back(lane);
  bind_to_team(lane, lanes);
}

/// Coarsening gives each lane several vectors, a row of lanes apart, for one reading of the
/// indices.
void TeamPlanner::spread_spatial_lanes(const std::string& vectors, int64_t count, int lanes,
                                       int width) {
  std::vector<int> offered = {1};
  for (int each = 2; each <= 4 && !has_few_rows_; ++each) {
    if (count % (int64_t{lanes} * each) == 0 && each * width * group_rows() <= kMostAccumulators) {
      offered.push_back(each);
    }
  }
  const int each = choose("coarsen", offered, offered[std::min<size_t>(offered.size() - 1, 1)]);
  auto [tile, lane] = split(vectors, {lanes * each}, "tile", each > 1 ? "in" : "lane");
  if (each > 1) {
    std::string part;
    std::tie(part, lane) = split(lane, {lanes}, "part", "lane");
    add("unroll", {part});
    trailing_ = {part};
  }
  leading_ = {lane};
  bind_to_team(lane, lanes);

  // The GPU starts blocks in the order of z, so one slice of the features at a time needs the L2.
  const int64_t tiles = *shape_.loop(tile).limit;
  if (tiles > 1 && tiles <= kMaxBlocksAlong[2] && shape_.walks_structure() &&
      choose("slices", {0, 1}, 0) == 1) {
    slices_ = tile;
  }
}

const Cursor* TeamPlanner::laid_out_row() const {
  for (const Cursor& cursor : table().cursors) {
    if (!cursor.layout.empty() && !cursor.variable.walk) {
      return shape_.loop(cursor.loops.front()).reduces ? nullptr : &cursor;
    }
  }
  return nullptr;
}

TeamPlanner::Loops TeamPlanner::row_loops() const {
  const Cursor* row = laid_out_row();
  Loops rows;
  if (row) rows.push_back(row->variable.name);
  for (const Loop& loop : table().loops) {
    if (loop.reduces || loop.kind != LoopKind::Serial || loop.name == slices_ ||
        contains(leading_, loop.name) || (row && contains(row->loops, loop.name)) ||
        table().depth_of(loop.begin + loop.end) > 0) {
      continue;
    }
    rows.push_back(loop.name);
  }
  return rows;
}

/// Of those not yet placed. A reducing loop keeps its place, and any other must be free to move.
std::string TeamPlanner::longest_loop(const Loops& taken) const {
  std::string longest;
  double most_trips = 1;
  for (const Loop& loop : table().loops) {
    const bool plain =
        loop.kind == LoopKind::Serial || (loop.kind == LoopKind::Unrolled && !loop.limit);
    if (!plain || contains(taken, loop.name) || contains(leading_, loop.name) ||
        contains(trailing_, loop.name) || loop.name == slices_ || loop.name.ends_with(".window") ||
        (!loop.reduces && !shape_.is_free(loop))) {
      continue;
    }
    // A sparse loop comes first, for its mean says little about its longest run.
    const double trips = shape_.trips.at(loop.name) * (loop.limit ? 1 : 64);
    if (trips <= most_trips) continue;
    longest = loop.name;
    most_trips = trips;
  }
  return longest;
}

void TeamPlanner::spread_ways(const std::string& loop) {
  const Loop whole = shape_.loop(loop);
  const double trips = shape_.trips.at(loop);
  const bool ordered = whole.reduces && !table().accumulation->merge;
  const int most =
      ordered ? 1 : covering(whole.limit.value_or(kWarpThreads), kWarpThreads / team_threads());
  const double each_way = whole.reduces && team_threads() > 1 ? 4 : 2;
  const int ways = choose("ways", powers_of_two(most),
                          covering(static_cast<int64_t>(trips / each_way / 1.5), most));

  // Unrolling keeps several loads in flight, which is what hides their latency.
  const int deepest = group_rows() > 1 ? 2 : whole.reduces ? 8 : 4;
  const int usual =
      has_few_rows_ ? deepest : covering(static_cast<int64_t>(trips / ways), deepest / 2);
  const int depth = choose("unroll", powers_of_two(deepest), usual);
  if (ways * depth == 1) return;

  Loops parts = {split(loop, {ways * depth}, "step",
                       depth == 1  ? "way"
                       : ways == 1 ? "unrolled"
                                   : "in")
                     .second};
  if (ways > 1 && depth > 1) {
    const auto [unrolled, way] = split(parts[0], {ways}, "unrolled", "way");
    parts = {unrolled, way};
  }
  if (depth > 1) add("unroll", {parts.front()});
  if (ways > 1) bind_to_team(parts.back(), ways);
  if (!whole.reduces) leading_.insert(leading_.end(), parts.begin(), parts.end());
}

void TeamPlanner::arrange(const Loops& rows) {
  Loops outer;
  if (!slices_.empty()) outer.push_back(slices_);
  if (const Cursor* row = laid_out_row())
    outer.insert(outer.end(), row->loops.begin(), row->loops.begin() + 2);
  outer.insert(outer.end(), rows.begin(), rows.end());
  Loops reducing;
  for (const Loop& loop : std::vector(table().loops)) {
    const std::string& name = loop.name;
    if (contains(outer, name) || contains(leading_, name) || contains(trailing_, name) ||
        name == vector_)
      continue;
    // The rows of a group share each load.
    const bool in_registers = name.ends_with(".row") && !loop.reduces && shape_.is_free(loop);
    (in_registers ? trailing_ : loop.reduces ? reducing : outer).push_back(name);
  }
  if (const Loop* last = reducing.empty() ? nullptr : &shape_.loop(reducing.back());
      last && last->kind == LoopKind::Serial && last->limit && group_rows() == 1) {
    const Loops parts = unroll_some(std::string(last->name));
    reducing.pop_back();
    reducing.insert(reducing.end(), parts.begin(), parts.end());
  }

  Loops order = outer;
  for (const Loops* part : {&leading_, &reducing, &trailing_})
    order.insert(order.end(), part->begin(), part->end());
  if (!vector_.empty()) order.push_back(vector_);
  if (!std::ranges::equal(order, table().loops, {}, {}, &Loop::name)) add("reorder", order);
  if (table().accumulation) add("cache_write", {outer.empty() ? std::string(kRoot) : outer.back()});
}

void TeamPlanner::spread_teams(Loops rows) {
  if (!slices_.empty()) add("bind", {slices_, kBlockIndex[2]});
  if (rows.empty()) return;
  const Cursor* laid_out = laid_out_row();
  const std::string window = laid_out ? laid_out->loops.front() : "";
  for (const std::string& loop : std::span(rows).subspan(1)) rows[0] = fuse(rows[0], loop);

  const size_t axis = team_.size();
  const int64_t wanted =
      laid_out ? std::max<int64_t>(shape_.loop(rows[0]).limit.value_or(kMostBlockThreads), 1)
               : choose("block", {64, 128, 256}, kUsualBlockThreads) / team_threads();
  const int teams = static_cast<int>(
      std::min<int64_t>({wanted, kMostBlockThreads / team_threads(), kMaxThreadsAlong[axis]}));
  const auto [outer, team] = split(rows[0], {teams}, laid_out ? "share" : "block", "team");
  add("bind", {laid_out ? window : outer, kBlockIndex[0]});
  bind(team, axis);
  // A loop over the parts of a window would cost registers, for all that is hoisted out of it.
  if (laid_out && shape_.loop(outer).limit.value_or(INT64_MAX) <= kMaxBlocksAlong[1])
    add("bind", {outer, kBlockIndex[1]});
}

/// Unrolls a bounded loop whole if it is short, and else in steps. Gives the loops that stand for
/// it.
TeamPlanner::Loops TeamPlanner::unroll_some(const std::string& loop) {
  Loops parts = {loop};
  if (shape_.loop(loop).limit > kShortReduction) {
    const auto [run, unrolled] = split(loop, {kUsualDepth}, "run", "each");
    parts = {run, unrolled};
  }
  add("unroll", {parts.back()});
  return parts;
}

void TeamPlanner::bind_to_team(const std::string& loop, int threads) {
  if (threads == 1) return;
  bind(loop, team_.size());
  team_.push_back(threads);
}

void TeamPlanner::bind(const std::string& loop, size_t axis) {
  if (shape_.loop(loop).reduces) add("rfactor", {loop});
  add("bind", {loop, kThreadIndex[axis]});
}

int TeamPlanner::team_threads() const {
  return std::accumulate(team_.begin(), team_.end(), 1, std::multiplies());
}

}  // namespace sptune
