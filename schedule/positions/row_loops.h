// The loops that stand for a row variable and an entry variable under a layout: the formulas of
// `PackedRows` as expressions.
#pragma once

#include <string>

#include "schedule/table.h"

namespace sptune {

class RowLoops {
 public:
  RowLoops(Tables& tables, std::string structure, std::string row);

  /// Adds the loops `i.window`, `i.class`, `i` (over groups) and `i.row` (within a group).
  void add_row(StageTable& stage, const Variable& row, bool reduces);
  /// Adds the loops `j.block`, `j.set` and `j` (over the columns of a set).
  void add_entry(StageTable& stage, const Variable& entry, bool reduces);

  /// Whether the row is a piece of a hub, and then its number.
  Expr is_piece() const;
  Expr piece();

  Source source(Source::Kind kind) const;
  Expr read(Source::Kind kind, const Expr& index);

 private:
  /// A property of the class being visited.
  Expr of_class(const std::function<int(const RowClass&)>& property) const;
  /// This window's and class's place in `row_starts` and `segment_starts`.
  Expr part() const;

  Parameters& parameters_;
  std::string structure_;
  const Layout& layout_;
  std::vector<RowClass> classes_;
  Expr window_, class_, group_, member_;
};

}  // namespace sptune
