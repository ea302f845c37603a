// Turns a stage's expressions over coordinates into expressions over its loops and buffers.
#pragma once

#include <span>

#include "schedule/table.h"

namespace sptune {

class Addresses {
 public:
  /// Sees the cursors that `stage` has now.
  Addresses(Tables& tables, const StageTable& stage);

  Expr lower(const Expr& expr);

  /// The position that `path` leads to in `structure`. Variables walk all but its first level.
  Expr position(const std::string& structure, std::span<const Expr> path);
  /// The first position of `level` that belongs to position `parent` of the level above.
  Expr run_begin(const std::string& structure, int level, const Expr& parent);
  /// The length of every run, if the axis is declared fixed and the structure bears that out.
  std::optional<int64_t> fixed_length(const std::string& structure, int level) const;
  AxisKind axis_kind(const std::string& structure, int level) const;
  /// An element of one of the arrays of the stage's `Hits`.
  Expr hit(Source::Kind array, DType dtype, const Expr& index);
  /// A type that holds every position of the workload's structures.
  DType position_type() const;

  /// The storage of the temporary that `producer` computes: for each axis, its extent and the
  /// index of the element at `coordinates`. Axes that enclosing loops fix are left out.
  struct Storage {
    std::vector<Expr> shape, indices;
  };
  Storage temporary(const StageTable& producer, std::span<const Expr> coordinates);

  /// If `access` reads values that a layout has factored, the row's scale and the column's.
  std::optional<std::pair<Expr, Expr>> scales(const Expr& access);

 private:
  struct Found {
    Expr hit, position;
  };

  Expr access(const Expr& node);
  Expr declare(const Source& source, DType dtype, const Operand& operand, Expr entry,
               std::vector<Expr> indices);
  const Cursor* walker(std::string_view structure, std::span<const Expr> coordinates) const;
  Expr mapped_slot(const Cursor& cursor, Source::Kind map, const std::string& structure);
  std::optional<Expr> located(const Expr& access);
  Found look_up(const std::string& structure, std::span<const Expr> coordinates);
  Expr length(const Expr& node);
  Expr count(const std::string& structure, int level);
  std::vector<Expr> lower_all(std::span<const Expr> exprs);

  Tables& tables_;
  const Workload& workload_;
  const StageTable& stage_;
  std::vector<Variable> variables_;
};

}  // namespace sptune
