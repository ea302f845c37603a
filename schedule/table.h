// What steps edit: for each stage, a list of loops over positions and the statement inside them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/workload/workload.h"
#include "schedule/nest/loop_nest.h"

namespace sptune {

struct Loop {
  std::string name;
  Expr begin, end;               ///< Over outer loops: that alone constrains the order.
  std::optional<int64_t> limit;  ///< The most iterations, if that is known now.
  bool reduces = false;
  LoopKind kind = LoopKind::Serial;
  bool of_layout = false;  ///< Unrolled by a layout, whose arithmetic needs it constant.
  bool factored = false;   ///< Each iteration has its own accumulator.
  /// The cost of the iterations before this one, for sharing the loop by entries.
  std::optional<Expr> work;

  /// Set in a loop over the positions that one position of the level above owns.
  struct Run {
    Expr parent;     ///< That position.
    Expr parent_of;  ///< The same, recovered from this loop's variable.
  };
  std::optional<Run> run;

  int axis = 0;  ///< Of the blocks or threads that it is bound to.

  Expr extent() const { return end - begin; }
  /// Whether each thread of a GPU runs at most one of its iterations.
  bool is_spread() const { return kind == LoopKind::Blocks || kind == LoopKind::Threads; }
};

/// How a variable of the program is had from the loops.
struct Cursor {
  Variable variable;
  std::vector<std::string> loops;
  Expr coordinate;
  Expr slot;  ///< Of the entry that it walks, or of a row in `PackedRows::rows`.
  /// The structure whose layout it follows, if any.
  std::string layout;
  /// The entry's position in the structure, under a layout that keeps each row's entries together.
  std::optional<Expr> position;

  /// Where the loops `within` are fixed, the variable has at most `extent` values, numbered
  /// `index`.
  struct Region {
    std::vector<std::string> within;
    Expr index, extent;
  };
  std::optional<Region> region;
};

/// One place that a stage's results go.
struct Sink {
  Expr when = boolean(true);
  Expr target;
  Expr value;  ///< With `reduced()` for the accumulated value.
  Expr start;  ///< Of the reduction.
};

struct Accumulation {
  std::optional<Op> merge;  ///< Without one, the last point wins and the order matters.
  Expr guard;
  Expr term;
};

struct CacheRead {
  std::string buffer;
  std::string loop;
  bool shared = false;  ///< One copy for a GPU's block, rather than one for each thread.
};

struct PrefetchAhead {
  std::string buffer;
  std::string loop;
  int64_t distance = 0;
};

/// Inside the loop `within`, the terms are reduced once for all iterations of `between`.
struct ReducedOnce {
  std::string between;
  std::string within;
};

/// Computed inside the stage `host`, which runs the loops `fixed` in its place.
struct Attachment {
  std::string host;
  Names fixed;
  Names shared;  ///< The variables at which every reader reads it, having the same cursor for them.
};

/// The name for "outside every loop" in steps that take a loop.
inline constexpr std::string_view kRoot = "root";

struct StageTable {
  std::string name;
  std::vector<Loop> loops;  ///< Outermost first.
  std::vector<Cursor> cursors;
  /// Every loop that the stage has had, in terms of those that it has.
  Bindings definitions;
  std::vector<Expr> guards;  ///< Points of the loops that are not points of the stage fail these.
  /// The loop over the row classes of a layout, and the rows in a group of each class.
  std::string class_loop;
  std::vector<int> class_rows;
  bool walks_hits = false;  ///< Whether the loop of its last walk counts the hits of a look-up.

  std::vector<Sink> sinks;
  std::optional<Accumulation> accumulation;

  std::optional<Attachment> attachment;
  std::vector<Expr> local_shape;  ///< Of the target, if attached.
  std::optional<Share> share;
  std::optional<std::string> cache_write;
  std::optional<ReducedOnce> once;
  std::vector<CacheRead> cache_reads;
  std::vector<PrefetchAhead> prefetches;
  bool streams = false;

  const Cursor* cursor(std::string_view variable) const;
  bool is_fixed(std::string_view loop) const;
  /// Throws `Error` if there is no such loop.
  size_t index_of(std::string_view loop) const;
  /// How many loops enclose the body of `loop`, which may be `kRoot`.
  size_t depth_inside(std::string_view loop) const;
  /// How many loops must be entered before `expr` has a value.
  size_t depth_of(const Expr& expr) const;
  /// How many loops enclose a stage that is computed inside this one.
  size_t depth_of(const Attachment& guest) const;
  /// How many loops enclose the first reducing one.
  size_t reduction_depth() const;
  /// Where local accumulators live. Without any, the reduction accumulates in its target.
  std::optional<size_t> accumulator_depth() const;
  /// Of the stage's own target, its element; of any other buffer, what every point reads.
  std::vector<Expr> accesses(std::string_view buffer) const;
  /// Whether the reduction has a condition, so that `body()` is skipped at some points.
  bool is_guarded() const { return accumulation && as_constant(accumulation->guard) != 1; }
  /// The expression that is evaluated at every point.
  const Expr& body() const { return accumulation ? accumulation->term : sinks.front().value; }
  Expr& body() { return accumulation ? accumulation->term : sinks.front().value; }
};

/// Replaces loop variables throughout the stage.
void substitute(StageTable& stage, const Bindings& bindings);

/// The loops from `depth` inwards that `expr` depends on, with those that their bounds depend on.
std::vector<Loop> loops_behind(const StageTable& stage, const Expr& expr, size_t depth);

/// The distinct loads of `buffer` in `expr`.
std::vector<Expr> reads_of(const Expr& expr, std::string_view buffer);

/// `value` with `replacement` in the place of `reduced()`.
Expr with_reduced(const Expr& value, const Expr& replacement);

struct Tables {
  explicit Tables(const Workload& given) : workload(&given), program(given.program) {}

  const Workload* workload;
  Program program;  ///< After inlining.
  Layouts layouts;
  /// The look-ups, as stage and operand, whose searches are done while packing.
  std::set<std::pair<std::string, std::string>> located;
  /// For the stages that visit only the hits of a look-up, its operand.
  std::map<std::string, std::string> hits;
  Parameters parameters;
  std::vector<StageTable> stages;

  /// The empty name is the program's last stage. Throws `Error`, listing the stages that exist.
  StageTable& stage(std::string_view name);
  const Stage& source_of(const StageTable& table) const;
  /// The stages computed directly inside `host`, in the program's order.
  std::vector<const StageTable*> guests_of(const StageTable& host) const;
  /// As `StageTable::depth_of`, and no less than the depth of any guest that `expr` reads.
  size_t depth_of(const StageTable& host, const Expr& expr) const;
  /// Of an operand, a temporary or an array of a structure.
  const std::vector<Expr>& shape_of(std::string_view buffer) const;
};

/// "a, b, c"
template <typename Range, typename Name>
std::string list_of(const Range& items, Name name) {
  std::string text;
  for (const auto& item : items) (text += text.empty() ? "" : ", ") += std::invoke(name, item);
  return text;
}

}  // namespace sptune
