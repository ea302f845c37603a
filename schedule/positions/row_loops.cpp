#include "schedule/positions/row_loops.h"

namespace sptune {
namespace {

using Kind = Source::Kind;

Loop layout_loop(const Expr& variable, const Expr& extent, int64_t limit, bool reduces) {
  return {.name = variable->name,
          .end = extent,
          .limit = limit,
          .reduces = reduces,
          .kind = LoopKind::Unrolled,
          .of_layout = true};
}

/// Appends `loop` to the stage, as one of the loops of `cursor`.
void add_loop(StageTable& stage, Cursor& cursor, Loop loop) {
  cursor.loops.push_back(loop.name);
  stage.loops.push_back(std::move(loop));
}

}  // namespace

RowLoops::RowLoops(Tables& tables, std::string structure, std::string row)
    : parameters_(tables.parameters),
      structure_(std::move(structure)),
      layout_(tables.layouts.at(structure_)),
      classes_(row_classes(layout_)),
      window_(var(row + ".window")),
      class_(var(row + ".class")),
      member_(layout_.group_rows > 1 ? var(row + ".row") : 0) {
  group_ = var(std::move(row));
}

void RowLoops::add_row(StageTable& stage, const Variable& row, bool reduces) {
  const Expr rows = of_class(&RowClass::rows);
  const Expr first = read(Kind::RowStarts, part());
  Cursor cursor{.variable = row, .slot = first + group_ * rows + member_, .layout = structure_};
  cursor.coordinate = read(Kind::Rows, cursor.slot);

  add_loop(stage, cursor,
           {.name = window_->name,
            .end = scalar(parameters_, source(Kind::Windows)),
            .reduces = reduces,
            .work = element(parameters_, source(Kind::Work), DType::I64, window_)});
  add_loop(stage, cursor, layout_loop(class_, std::ssize(classes_), std::ssize(classes_), reduces));
  add_loop(
      stage, cursor,
      {.name = group_->name,
       .end = (read(Kind::RowStarts, part() + 1) - first) / rows,
       .limit = layout_.window_groups > 0 ? std::optional(layout_.window_groups) : std::nullopt,
       .reduces = reduces});
  if (layout_.group_rows > 1) {
    cursor.region = {cursor.loops, member_, layout_.group_rows};
    add_loop(stage, cursor, layout_loop(member_, rows, layout_.group_rows, reduces));
  }

  stage.cursors.push_back(std::move(cursor));
  stage.class_loop = class_->name;
  stage.class_rows.clear();
  for (const RowClass& row_class : classes_) stage.class_rows.push_back(row_class.rows);
}

void RowLoops::add_entry(StageTable& stage, const Variable& entry, bool reduces) {
  const bool grouped = layout_.group_rows > 1;
  const Expr block = layout_.column_blocks > 1 ? var(entry.name + ".block") : 0;
  const Expr set = grouped ? var(entry.name + ".set") : 0;
  const Expr column = var(entry.name);
  const Expr sets = of_class(&RowClass::sets);
  const Expr first_segment = block * scalar(parameters_, source(Kind::Segments)) +
                             read(Kind::SegmentStarts, part()) + group_ * sets;
  const Expr segment = first_segment + set;
  const Expr begin = read(Kind::SegmentOffsets, segment);
  const Expr length = of_class(&RowClass::length);

  Cursor cursor{.variable = entry, .slot = column, .layout = structure_};
  cursor.coordinate = element(parameters_, source(Kind::Columns),
                              layout_.narrow ? DType::U16 : DType::U32, column) +
                      block * scalar(parameters_, source(Kind::BlockWidth));
  std::vector<std::string> group_loops = {window_->name, class_->name, group_->name};
  if (layout_.column_blocks > 1) {
    group_loops.push_back(block->name);
    add_loop(stage, cursor,
             {.name = block->name,
              .end = layout_.column_blocks,
              .limit = layout_.column_blocks,
              .reduces = reduces});
  }
  if (!grouped && layout_.column_blocks == 1) {
    cursor.position = read(Kind::FirstPositions, segment) + (column - begin);
  }
  if (grouped) {
    const Expr members = set + 1;
    const Expr bit = make(Op::Pick, {member_, 1, 2, 4, 8});
    cursor.slot = read(Kind::Slots, segment) + (column - begin) * make(Op::Popcount, {members}) +
                  make(Op::Popcount, {members % bit});
    stage.guards.push_back(equal(members / bit % 2, 1));
    add_loop(stage, cursor, layout_loop(set, sets, classes_.front().sets(), reduces));
  }
  add_loop(stage, cursor,
           {.name = entry.name,
            .begin = begin,
            .end = select(less(0, length), begin + length, read(Kind::SegmentOffsets, segment + 1)),
            .reduces = reduces,
            .kind = layout_.buckets > 0 ? LoopKind::Unrolled : LoopKind::Serial});

  const Expr first_slot = read(grouped ? Kind::Slots : Kind::SegmentOffsets, first_segment);
  cursor.region = {group_loops, cursor.slot - first_slot,
                   scalar(parameters_, source(Kind::MostSlots))};
  stage.cursors.push_back(std::move(cursor));
}

Expr RowLoops::is_piece() const { return equal(of_class(&RowClass::piece), 1); }

Expr RowLoops::piece() { return read(Kind::PieceStarts, window_) + group_; }

Source RowLoops::source(Kind kind) const { return {kind, structure_, 1, true}; }

Expr RowLoops::read(Kind kind, const Expr& index) {
  return element(parameters_, source(kind), DType::U32, index);
}

Expr RowLoops::of_class(const std::function<int(const RowClass&)>& property) const {
  std::vector<Expr> args = {class_};
  for (const RowClass& row_class : classes_) args.emplace_back(property(row_class));
  return make(Op::Pick, std::move(args));
}

Expr RowLoops::part() const { return window_ * std::ssize(classes_) + class_; }

}  // namespace sptune
