// The innermost loops of a stage: as many independent accumulators as the registers hold.
#include <algorithm>
#include <bit>
#include <cmath>

#include "schedule/steps/steps.h"
#include "schedule/templates/stage_planner.h"

namespace sptune {
namespace {

/// Registers that the terms need beside the accumulators.
constexpr int kSpareRegisters = 3;
/// Accumulators that keep two multiply-add units busy.
constexpr int kEnoughAccumulators = 8;
/// A reduction this short is unrolled whole.
constexpr int kShortReduction = 4;

int divide_up(int64_t a, int64_t b) { return static_cast<int>((a + b - 1) / b); }

/// The least size that covers `total` in as few tiles as `most` does.
int even_tile(int64_t total, int most) { return divide_up(total, divide_up(total, most)); }

std::string loop_ending(const StageTable& table, std::string_view suffix) {
  const auto found = std::ranges::find_if(
      table.loops, [&](const Loop& loop) { return loop.name.ends_with(suffix); });
  return found == table.loops.end() ? "" : found->name;
}

}  // namespace

std::string StagePlanner::member_loop() const { return loop_ending(table(), ".row"); }
std::string StagePlanner::set_loop() const { return loop_ending(table(), ".set"); }

/// How many vectors of the vector loop go into the tile.
int StagePlanner::choose_vectors(const char* knob, int most, int usual) {
  const auto limit = shape_.loop(vector_).limit;
  // The sets of a group are many and short, and each has its own copy of the tile.
  if (!limit && group_rows() > 1) most = 1;
  const auto fit = [&](int vectors) {
    vectors = std::clamp(vectors, 1, most);
    return limit ? even_tile(divide_up(*limit, lanes_), vectors) : vectors;
  };
  std::vector<int> values;
  for (const int vectors : {2, 3, 4, 6, 8, 13, 16, 32}) values.push_back(fit(vectors));
  return choose(knob, values, fit(usual));
}

/// A group keeps a tile for each of its rows, so larger groups get narrower tiles.
std::vector<int> StagePlanner::vectors_for_each_group_size() {
  const int registers = target_.vector_registers;
  // A sum of plain loads takes them straight from memory.
  const DType dtype = draft_.tables().workload->dtype;
  const bool bare = table().body()->op == Op::Load && table().accumulation->merge == Op::Add &&
                    dtype == compute_type(dtype) && group_rows() == 1;
  std::vector<int> vectors = {
      choose_vectors("tile", registers, bare ? registers : registers - kSpareRegisters)};
  const std::string member = member_loop();
  once_ = !member.empty() && !set_loop().empty() && shape_.loop(set_loop()).reduces &&
          !shape_.loop(member).reduces && !changes_terms(draft_.tables(), table(), member) &&
          choose("once", {0, 1}, 0) == 1;
  // The rows' own results are then touched once a set, and need not stay in registers.
  if (once_) return vectors;
  if (group_rows() >= 2) {
    // A pair takes more of the registers if it then needs no second pass.
    const int most = registers / 2 - 2;
    const bool fits = shape_.loop(vector_).limit.value_or(INT64_MAX) <= int64_t{most} * lanes_;
    vectors.push_back(choose_vectors("pair_tile", most, fits ? most : registers / 4));
  }
  if (group_rows() >= 4)
    vectors.push_back(choose_vectors("four_tile", registers / 4 - 1, registers / 8));
  // One packed copy serves every size of group only if their tiles agree.
  if (!packed_.empty()) return {vectors.back()};
  // Outside the loop over classes, the size of the group is not known yet.
  const auto inside = std::span(table().loops).subspan(table().index_of(vector_));
  if (std::ranges::count(inside, table().class_loop, &Loop::name) > 0) return {vectors.back()};
  return vectors;
}

/// Puts `loop` into the tile as whole vectors, of which it has at most `most_vectors`.
void StagePlanner::add_vectors(const std::string& loop, int most_vectors) {
  vector_ = loop;
  if (most_vectors > 1) {
    const auto [vectors, lane] = split(loop, {lanes_}, "vector", "lane");
    registers_.push_back(vectors);
    vector_ = lane;
  }
  add_group_rows();
  registers_.push_back(vector_);
}

/// The rows of a group go just outside the lanes, where they share each load.
void StagePlanner::add_group_rows() {
  const std::string member = member_loop();
  if (!member.empty() && !shape_.loop(member).reduces && shape_.is_free(shape_.loop(member)))
    registers_.push_back(member);
}

std::vector<StageShape::Side> StagePlanner::sides() const {
  std::vector<StageShape::Side> sides = shape_.sides(vector_);
  std::erase_if(sides, [&](const StageShape::Side& side) { return side.loop == panel_; });
  return sides;
}

/// Adds other spatial loops to the tile, until it has about as many accumulators as registers
/// allow. Gives their new number.
int StagePlanner::tile_sides(int accumulators, size_t most_sides) {
  std::vector<StageShape::Side> sides = this->sides();
  // Merged lanes are stored together if they are neighbours, which are those of the inner loop.
  if (shape_.loop(vector_).reduces && shape_.walks_structure()) {
    std::ranges::sort(sides, std::greater(),
                      [&](const auto& s) { return table().index_of(s.loop); });
  }
  sides.resize(std::min(sides.size(), most_sides));
  const int registers = target_.vector_registers - kSpareRegisters;
  for (size_t index = 0; index < sides.size(); ++index) {
    auto [loop, saves_loads] = sides[index];
    if (order_ == 2 && !shape_.walks_structure() && table().index_of(loop) > 0) {
      const Loop& above = table().loops[table().index_of(loop) - 1];
      if (index == 0 && sides.size() == 1 && above.name != vector_ && above.name != panel_ &&
          shape_.is_free(above)) {
        loop = fuse(std::string(above.name), loop);
      }
    }
    const auto limit = shape_.loop(loop).limit;
    const bool on_entries = !limit && shape_.walks(loop);
    const int room = std::max(registers / accumulators, 1);
    // Each set of a group's rows unrolls its own copy of the entries.
    const auto most_entries = std::bit_floor<unsigned>(std::min(room, 8 / group_rows()));
    const int most = index + 1 < sides.size() ? std::min(room, 4)
                     : on_entries             ? static_cast<int>(most_entries)
                                              : room;
    const auto fit = [&](int size) {
      return limit ? even_tile(*limit, std::min(size, most)) : std::min(size, most);
    };
    const bool worthwhile =
        on_entries ? shape_.trips.at(loop) >= 8 && group_rows() == 1 : saves_loads || limit;
    const int usual = !worthwhile   ? 1
                      : on_entries  ? std::clamp(kEnoughAccumulators / accumulators, 1, 4)
                      : saves_loads ? most
                                    : std::max(kEnoughAccumulators / accumulators, 1);
    std::vector<int> values;
    for (const int size : {1, 2, 3, 4, 6, 8, 12}) {
      if (!on_entries || size % 3 != 0) values.push_back(fit(size));
    }
    const int size = choose(index == 0 ? "side" : "other_side", values, fit(usual));
    if (size == 1) continue;
    const auto [tile, within] = split(loop, {size}, "tile", "in");
    tiles_.insert(tiles_.begin(), tile);
    registers_.insert(registers_.begin(), within);
    accumulators *= size;
    if (on_entries) unrolled_entries_ = size;
  }
  return accumulators;
}

/// Whether an index moves both with `loop` and within the tile, as a convolution's does.
bool StagePlanner::slides(const std::string& loop) const {
  for (const Expr& read : shape_.reads()) {
    for (const Expr& index : read->args) {
      const auto moves = [&](const std::string& name) { return depends_on(index, name); };
      if (moves(loop) && std::ranges::any_of(registers_, moves)) return true;
    }
  }
  return false;
}

/// Unrolls the innermost reducing loop, with partial results if the tile leaves room for them.
void StagePlanner::unroll_reduction(int accumulators) {
  const auto last = std::find_if(table().loops.rbegin(), table().loops.rend(),
                                 [](const Loop& loop) { return loop.reduces && loop.limit != 1; });
  if (last == table().loops.rend() || once_ || last->kind != LoopKind::Serial ||
      !shape_.is_free(*last))
    return;
  std::string loop = last->name;
  const auto limit = last->limit;
  const double trips = shape_.trips.at(loop);
  const bool on_entries = !limit || shape_.walks(loop);
  // Unrolled, a sliding window's loads would be kept for the next step, in registers that a full
  // tile does not have.
  if (accumulators + kSpareRegisters + 1 >= target_.vector_registers && slides(loop)) return;
  if (!limit || *limit > kShortReduction) {
    const bool starved = accumulators <= 2 && trips >= 24;
    const int usual = !limit && shape_.walks_structure()   ? (starved ? 4 / accumulators : 1)
                      : accumulators < kEnoughAccumulators ? 2
                                                           : 4;
    const int factor = group_rows() == 1 ? choose("unroll", {1, 2, 4}, usual)
                       : 2 * accumulators * group_rows() <= target_.vector_registers
                           ? choose("group_unroll", {1, 2}, 1)
                           : 1;
    if (factor == 1) return;
    loop = split(loop, {factor}, "step", "unrolled").second;
    if (table().accumulation->merge && accumulators * factor <= kEnoughAccumulators)
      add("rfactor", {loop});
    if (on_entries) unrolled_entries_ = factor;
  }
  add("unroll", {loop});
}

/// Each lane has a result of its own.
void StagePlanner::tile_spatial_vector() {
  std::vector<int> vectors = {1};
  int accumulators = 1;
  if (!table().accumulation) {
    const bool is_long = shape_.trips.at(vector_) >= 32 * lanes_ && shape_.is_dense_along(vector_);
    if ((shape_.loop(vector_).limit || is_long) && count_functions(table().body()) == 0)
      vectors = {choose_vectors("tile", 4, 4)};
  } else {
    const std::vector<StageShape::Side> sides = this->sides();
    const bool outer_product = group_rows() == 1 && !sides.empty() && sides[0].saves_loads;
    const int registers = target_.vector_registers;
    const int side =
        outer_product ? static_cast<int>(std::min(shape_.trips.at(sides[0].loop), 6.0)) : 0;
    vectors = outer_product
                  ? std::vector{choose_vectors("tile", registers / 2,
                                               std::max(registers / 8, registers / (2 * side)))}
                  : vectors_for_each_group_size();
    accumulators = group_rows() == 1 ? tile_sides(vectors[0], 1) : vectors.back();
  }
  std::vector<int> widths = vectors;
  for (int& width : widths) width *= lanes_;
  const auto [tile, within] = split(vector_, widths, "tile", "in");
  tiles_.push_back(tile);
  add_vectors(within, std::ranges::max(vectors));
  if (table().accumulation) unroll_reduction(accumulators);
}

/// The lanes hold partial results, which are merged at the end: more cheaply the more there are.
void StagePlanner::tile_reducing_vector() {
  const bool constant = shape_.loop(vector_).limit.has_value();
  // Short vectors waste less on a short run, and are put together from a gather's lanes sooner.
  const bool gathers = !constant && !shape_.is_dense_along(vector_);
  if (!constant) {
    lanes_ = choose("lanes", {std::min(4, lanes_), std::min(8, lanes_), lanes_},
                    gathers ? std::min(4, lanes_) : lanes_);
  }
  const double length = shape_.trips.at(vector_) / lanes_;
  // A gather is a load for each lane, and the 15 sets of a group of four each have a copy.
  const size_t most_sides = gathers && group_rows() == 4 ? 0 : 2;
  const int accumulators = tile_sides(member_loop().empty() ? 1 : group_rows(), most_sides);
  const int most = constant ? std::clamp(static_cast<int>(length / 2), 1, 4) : 4;
  const int usual = std::clamp(std::min(static_cast<int>(length / 4), 4 / accumulators), 1, 4);
  const int partials = choose("partials", {1, std::min(2, most), most}, usual);
  const auto [step, within] = split(vector_, {partials * lanes_}, "step", "in");
  // Inside the tile's other loops, a short tile skips each missing result with one test.
  const bool whole = constant && length <= 16 && length * accumulators <= 128;
  const Loops sides = registers_;
  add_vectors(within, partials);
  for (const std::string& loop : registers_) {
    if (shape_.loop(loop).reduces) add("rfactor", {loop});
  }
  if (whole) registers_.insert(registers_.begin() + std::ssize(sides), step);
}

}  // namespace sptune
