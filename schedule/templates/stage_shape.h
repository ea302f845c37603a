// What the template reads from a stage: how long its loops are, what is contiguous, what is reused.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "schedule/table.h"

namespace sptune {

/// How many of exp, log, tanh and sigmoid `expr` calls.
int count_functions(const Expr& expr);

/// Rough cycles for the whole stage, were it scalar.
double scalar_cost(const Workload& workload, const Stage& stage);

/// The one that costs most.
const Stage& main_stage(const Workload& workload);

/// Follows the table as steps change it.
class StageShape {
 public:
  StageShape(const Tables& tables, std::string name);

  const StageTable& table() const;
  const Loop& loop(const std::string& name) const { return table().loops[table().index_of(name)]; }

  /// The mean number of iterations. Steps that make loops record theirs.
  std::map<std::string, double> trips;

  /// Of an operand that is in memory as a whole. Anything else counts as nothing.
  int64_t bytes_of(const std::string& buffer) const;
  /// The same for one coordinate of its first axis, or for one entry.
  int64_t row_bytes(const std::string& buffer) const;
  /// Of the operands that it reads where the graph's coordinates say.
  int64_t gathered_bytes() const;
  /// The distinct loads of reals that each point makes.
  std::vector<Expr> reads() const;
  /// In elements, if it is constant. Any pattern within one vector counts as 1.
  std::optional<int64_t> stride(const Expr& access, const std::string& loop) const;
  /// Whether vectors along the loop need no gather and no scatter.
  bool is_dense_along(const std::string& loop) const;
  /// Whether the graph's coordinates say where `access` is.
  bool is_gathered(const Expr& access) const;
  /// Where `expr` reads an array of integers of that kind, if it does.
  std::optional<Expr> read_of(const Expr& expr, Source::Kind kind) const;
  /// The innermost loop of the graph's length that changes `index`, a host's too; else, as in
  /// ELL, the innermost serial one through which the graph does. Empty if none.
  std::string loop_that_moves(const Expr& index) const;
  /// How often each element of `access` is read by loops that it does not depend on.
  double reuse(const Expr& access) const;
  bool walks_structure() const;
  /// Whether the loop runs over entries.
  bool walks(const std::string& loop) const;

  /// Whether the loop may move into the register tile: no other loop or stage hangs on it.
  bool is_free(const Loop& loop) const;

  /// A loop to vectorize, or none, with rough cycles for each point.
  struct VectorChoice {
    std::string loop;
    double cost = 0;
  };
  /// Cheapest first.
  std::vector<VectorChoice> vector_choices(int lanes) const;

  /// Spatial loops that could share the register tile with `vector`, those that save loads first.
  struct Side {
    std::string loop;
    bool saves_loads = false;
  };
  std::vector<Side> sides(const std::string& vector) const;

 private:
  double vector_cost(const Loop& loop, int lanes, double operations) const;

  const Tables& tables_;
  std::string name_;
};

}  // namespace sptune
