// The loops around a stage's register tile: their order, the threads, and packed panels.
#include <algorithm>
#include <cmath>

#include "schedule/templates/stage_planner.h"

namespace sptune {
namespace {

/// Less work than this is done sooner than other threads wake.
constexpr double kParallelCycles = 15'000;
/// Vector loops that are guessed to be this much slower than the best are not offered.
constexpr double kVectorCostRange = 2.5;

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

/// The hits that overwrite a stage's results are one flat loop, on as many threads as the stage.
void plan_hits(Draft& draft, const std::string& stage) {
  const std::string name = stage + ".hits";
  const std::vector<Loop>& loops = draft.tables().stage(name).loops;
  const bool flat = draft.try_add({name, "fuse", {loops[0].name, loops[1].name}, {"hit"}});
  if (!draft.tables().stage(stage).share) return;
  draft.try_add(
      {name, "bind", {draft.tables().stage(name).loops[0].name, flat ? "rows" : "entries"}});
}

}  // namespace

StagePlanner::StagePlanner(Draft& draft, Choices& choices, const Target& target,
                           const std::string& stage, bool tunable)
    : StageEditor(draft, choices, target, stage, tunable),
      lanes_(static_cast<int>(target.vector_bytes /
                              byte_size(compute_type(draft.tables().workload->dtype)))) {}

void StagePlanner::plan() {
  if (table().loops.empty()) return;
  fuse_runs();
  fill_lanes();
  choose_vector_loop();
  for (const Loop& loop : table().loops) {
    if (loop.name.ends_with(".block")) blocks_.push_back(loop.name);
  }
  if (vector_.empty()) {
    add_group_rows();
    if (table().accumulation) unroll_reduction(1);
  } else if (shape_.loop(vector_).reduces) {
    tile_reducing_vector();
  } else {
    choose_panel();
    tile_spatial_vector();
  }
  arrange();
  choose_memory_steps();
}

/// Fuses a last spatial loop that is too short for a vector, such as a few heads, with the one
/// above.
void StagePlanner::fill_lanes() {
  const size_t depth = table().reduction_depth();
  if (depth < 2) return;
  const Loop outer = table().loops[depth - 2];
  const Loop inner = table().loops[depth - 1];
  const int64_t length = as_constant(inner.extent()).value_or(1);
  if (length < 2 || length >= lanes_ || lanes_ % length != 0 || shape_.trips.at(outer.name) <= 1 ||
      !shape_.is_free(outer) || !shape_.is_free(inner))
    return;
  Draft fused = draft_;
  const std::string name = fresh_name("lanes");
  if (fused.try_add({name_, "fuse", {outer.name, inner.name}, {name}}) &&
      StageShape(fused.tables(), name_).is_dense_along(name) &&
      choose("fill", {0, 1}, outer.limit || shape_.trips.at(outer.name) >= 8 ? 1 : 0) == 1) {
    fuse(outer.name, inner.name);
  }
}

void StagePlanner::choose_vector_loop() {
  std::vector<StageShape::VectorChoice> candidates = shape_.vector_choices(lanes_);
  std::erase_if(candidates, [best = candidates[0].cost](const auto& c) {
    return c.cost > kVectorCostRange * best;
  });
  // A loop is labelled by the variable that it comes from, so labels mean the same in any layout.
  const auto label = [&](const StageShape::VectorChoice& candidate) {
    const std::string root =
        roots_.contains(candidate.loop) ? roots_.at(candidate.loop) : candidate.loop;
    return candidate.loop.empty() ? -1
                                  : static_cast<int>(table().cursor(root) - table().cursors.data());
  };
  std::vector<int> labels(candidates.size());
  std::ranges::transform(candidates, labels.begin(), label);
  const auto chosen =
      std::ranges::find(candidates, choose("vector", labels, labels[0], false), label);
  vector_ = chosen->loop;
  cycles_ = chosen->cost;
  for (const Loop& loop : table().loops) cycles_ *= std::max(shape_.trips.at(loop.name), 1.0);
}

/// A panel is a slice of the vector loop, for which the operands that are read many times are
/// copied in the order of use. That keeps them in cache, free of conflicts between strides.
void StagePlanner::choose_panel() {
  if (!table().accumulation || table().attachment || !draft_.tables().guests_of(table()).empty())
    return;
  const auto extent = as_constant(shape_.loop(vector_).extent());
  const bool sparse = shape_.walks_structure();
  double points = 1;
  for (const Loop& loop : table().loops) points *= shape_.trips.at(loop.name);
  const Workload& workload = *draft_.tables().workload;
  bool strided = false;
  Loops operands;
  for (const Expr& read : shape_.reads()) {
    const Operand* operand = workload.program.find_operand(read->name);
    if (!operand || operand->levels > 0 || !depends_on(read, vector_) ||
        contains(operands, read->name))
      continue;
    const double elements = static_cast<double>(shape_.bytes_of(read->name)) /
                            static_cast<double>(byte_size(workload.dtype));
    const double line_bytes = elements / shape_.trips.at(vector_) * 64;
    const bool pays = sparse ? shape_.is_gathered(read) && points >= 12 * elements &&
                                   line_bytes < static_cast<double>(target_.l3_bytes) / 4
                             : shape_.reuse(read) >= 16;
    if (!pays || !Draft(draft_).try_add({name_, "cache_read", {read->name, std::string(kRoot)}}))
      continue;
    operands.push_back(read->name);
    strided = strided || shape_.stride(read, vector_) != 1;
  }
  if (!sparse) order_ = choose("order", {0, 1, 2}, 0, false);
  if (!extent || operands.empty() || order_ == 1) return;

  const auto reducing = std::ranges::count_if(table().loops, &Loop::reduces);
  const auto whole = static_cast<int>(std::min<int64_t>(*extent, 1024));
  std::vector<int> widths = {0};
  for (const int width :
       sparse ? std::vector{16, 32, 64} : std::vector{16, 32, 64, 128, 256, 512}) {
    if (!sparse || width < whole) widths.push_back(std::min(width, whole));
  }
  const int usual = sparse          ? 0
                    : strided       ? std::min(32, whole)
                    : reducing == 1 ? std::min(256, whole)
                                    : 0;
  const int width = choose("panel", widths, usual);
  if (width == 0) return;
  packed_ = operands;
  std::tie(panel_, vector_) = split(vector_, {width}, "panel", "slice");

  const std::string first = table().loops[table().reduction_depth()].name;
  if (sparse || shape_.trips.at(first) <= 384 || workload.dtype != compute_type(workload.dtype))
    return;
  blocks_.push_back(
      split(first, {choose("depth", {64, 128, 256, 512, 1024}, 256)}, "block", "within").first);
}

void StagePlanner::arrange() {
  Loops before_panel;
  Loops outer;
  Loops reducing;
  const std::vector<Expr> reads = shape_.reads();
  for (const Loop& loop : table().loops) {
    const std::string& name = loop.name;
    if (name == panel_ || contains(blocks_, name) || contains(registers_, name)) continue;
    if (order_ != 1 && contains(tiles_, name)) continue;
    const auto copied = [&](const Expr& read) {
      return contains(packed_, read->name) && depends_on(read, name);
    };
    const bool picks_panel =
        !loop.reduces && !shape_.walks_structure() && std::ranges::any_of(reads, copied);
    (loop.reduces ? reducing : picks_panel ? before_panel : outer).push_back(name);
  }
  if (order_ != 1) outer.insert(outer.end(), tiles_.begin(), tiles_.end());
  if (!panel_.empty()) before_panel.push_back(panel_);
  before_panel.insert(before_panel.end(), blocks_.begin(), blocks_.end());
  outer.insert(outer.begin(), before_panel.begin(), before_panel.end());

  Loops order = outer;
  order.insert(order.end(), reducing.begin(), reducing.end());
  order.insert(order.end(), registers_.begin(), registers_.end());
  if (!std::ranges::equal(order, table().loops, {}, {}, &Loop::name)) add("reorder", order);
  for (const std::string& loop : registers_) {
    if (!shape_.loop(loop).of_layout) add(loop == vector_ ? "vectorize" : "unroll", {loop});
  }
  if (table().accumulation) add("cache_write", {outer.empty() ? std::string(kRoot) : outer.back()});
  if (once_) add("reduce_once", {member_loop(), set_loop()});
  for (const std::string& operand : packed_) add("cache_read", {operand, before_panel.back()});
  if (!table().attachment) bind_threads(outer);
}

/// Binds the outermost loop that keeps the threads evenly busy, fusing short dense ones to get it.
void StagePlanner::bind_threads(Loops& outer) {
  for (const StageTable* guest : draft_.tables().guests_of(table())) {
    cycles_ += scalar_cost(*draft_.tables().workload, draft_.tables().source_of(*guest)) / lanes_;
  }
  if (target_.threads == 1 || cycles_ < kParallelCycles / 4) return;
  const auto balance = [&](const std::string& name) {
    const Loop& loop = shape_.loop(name);
    const double share = shape_.trips.at(name) / target_.threads;
    if (loop.reduces || loop.kind != LoopKind::Serial || name.ends_with(".block")) return 0.0;
    return loop.work ? 1.0 : share / std::max(std::ceil(share), 1.0);
  };
  const auto fusable = [&](const std::string& name) {
    return !shape_.loop(name).reduces && as_constant(shape_.loop(name).extent()) && name != panel_;
  };
  constexpr double kEven = 0.85;
  while (outer.size() > 1 && balance(outer[0]) < kEven && !shape_.walks_structure() &&
         fusable(outer[0]) && fusable(outer[1])) {
    outer[1] = fuse(outer[0], outer[1]);
    outer.erase(outer.begin());
  }
  auto bound =
      std::ranges::find_if(outer, [&](const std::string& name) { return balance(name) >= kEven; });
  if (bound == outer.end()) bound = std::ranges::max_element(outer, {}, balance);
  if (bound == outer.end() || balance(*bound) == 0) return;

  enum Threads : int8_t { kNone, kFixed, kDynamic };
  std::vector<int> values = {kFixed};
  if (cycles_ < 8 * kParallelCycles) values.push_back(kNone);
  if (cycles_ > 8 * kParallelCycles && packed_.empty()) values.push_back(kDynamic);
  const int threads = choose("threads", values, cycles_ < kParallelCycles ? kNone : kFixed);
  if (threads == kNone) return;
  add("bind", {*bound, threads == kDynamic        ? "dynamic"
                       : shape_.loop(*bound).work ? "entries"
                                                  : "rows"});
}

void choose_loops(Draft& draft, Choices& choices, const Target& target) {
  const Names tunable = tunable_stages(draft.tables());
  for (const Stage& stage : std::vector(draft.tables().program.stages)) {
    StagePlanner(draft, choices, target, stage.target, tunable.contains(stage.target)).plan();
    if (!stage.reduction && draft.tables().hits.contains(stage.target))
      plan_hits(draft, stage.target);
  }
}

}  // namespace sptune
