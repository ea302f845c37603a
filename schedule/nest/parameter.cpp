#include "schedule/nest/parameter.h"

#include "core/error.h"

namespace sptune {
namespace {

using Kind = Source::Kind;

std::string_view word(Kind kind) {
  switch (kind) {
    case Kind::Offsets:
    case Kind::SegmentOffsets: return "offsets";
    case Kind::Coordinates: return "coordinates";
    case Kind::Parents: return "parents";
    case Kind::Positions: return "positions";
    case Kind::Entries: return "entries";
    case Kind::Fixed: return "values";
    case Kind::SortedOffsets: return "sorted_offsets";
    case Kind::SortedCoordinates: return "sorted_coordinates";
    case Kind::SortedValues: return "sorted_values";
    case Kind::SortedStarts: return "sorted_starts";
    case Kind::SortedEntries: return "sorted_entries";
    case Kind::Located: return "located";
    case Kind::HitOffsets: return "hit_offsets";
    case Kind::HitPoints: return "hit_points";
    case Kind::HitPlaces: return "hit_places";
    case Kind::Work: return "work";
    case Kind::RowStarts: return "row_starts";
    case Kind::SegmentStarts: return "segment_starts";
    case Kind::Rows: return "rows";
    case Kind::Lengths: return "lengths";
    case Kind::FirstPositions: return "first_positions";
    case Kind::Slots: return "slots";
    case Kind::Columns: return "columns";
    case Kind::PieceStarts: return "piece_starts";
    case Kind::HubRows: return "hub_rows";
    case Kind::HubPieces: return "hub_pieces";
    case Kind::RowScales: return "row_scales";
    case Kind::ColumnScales: return "column_scales";
    case Kind::Count: return "count";
    case Kind::Longest: return "longest";
    case Kind::Windows: return "windows";
    case Kind::Segments: return "segments";
    case Kind::BlockWidth: return "block_width";
    case Kind::MostSlots: return "most_slots";
    case Kind::Hubs: return "hubs";
    case Kind::Pieces: return "pieces";
    default: return "size";
  }
}

}  // namespace

std::string name_of(const Source& source) {
  if (source.kind == Kind::Size) return source.of + ".size";
  if (source.structure.empty()) return source.of;
  std::string name = source.structure + (source.packed ? ".packed." : ".");
  name += word(source.kind);
  if (source.level > 1) name += std::to_string(source.level);
  if (!source.of.empty() && source.of != source.structure) name += "." + source.of;
  return name;
}

Expr scalar(Parameters& parameters, const Source& source) {
  return var(parameters.try_emplace(name_of(source), Parameter{source}).first->first);
}

Expr element(Parameters& parameters, const Source& source, DType dtype, const Expr& index) {
  const std::string name = name_of(source);
  const Expr size = scalar(parameters, {.kind = Kind::Size, .of = name});
  parameters.try_emplace(name, Parameter{source, dtype, {size}});
  return load(is_real(dtype) ? Type::Real : Type::Int, name, {index});
}

Expr flat_index(const std::vector<Expr>& shape, const std::vector<Expr>& indices) {
  SPTUNE_ASSERT(shape.size() == indices.size());
  Expr index = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) index = index * shape[axis] + indices[axis];
  return index;
}

Expr product(const std::vector<Expr>& extents) {
  Expr size = 1;
  for (const Expr& extent : extents) size = size * extent;
  return size;
}

}  // namespace sptune
