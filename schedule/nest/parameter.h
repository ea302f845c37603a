// What a kernel is given: buffers and scalars, each with the recipe by which the runtime finds it.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/data/dtype.h"
#include "core/language/expr.h"

namespace sptune {

/// A slot is where a walk finds an entry: its position, or its place in a layout's arrays.
struct Source {
  enum class Kind : uint8_t {
    Argument,         ///< The caller's operand `of`.
    Workspace,        ///< Shared by the threads of one call.
    ThreadWorkspace,  ///< Private to a thread.

    // Of `structure` at `level`.
    Offsets,
    Coordinates,
    Parents,    ///< Position to the position above.
    Positions,  ///< Slot to position in the structure `of`.
    Entries,    ///< Slot to the row at which operands on the structure `of` store the entry.
    Fixed,      ///< The fixed operand `of`, in slot order if `structure` is set.

    // Of the last level of `structure`, sorted and with duplicates summed, for look-ups.
    SortedOffsets,
    SortedCoordinates,
    SortedStarts,   ///< Of each place's run in `SortedEntries`.
    SortedEntries,  ///< The caller's entry numbers, by place.
    SortedValues,   ///< Of the operand `of`, and then zeros for a miss.
    Located,        ///< The places that the stage `of` looks up: see `LookUp`.
    HitOffsets,     ///< Of those that it finds: see `Hits`.
    HitPoints,
    HitPlaces,

    // Of the layout of `structure`: see `PackedRows`.
    Work,
    RowStarts,
    SegmentStarts,
    Rows,
    Lengths,  ///< Of each of `Rows`.
    SegmentOffsets,
    Slots,
    FirstPositions,  ///< Of each segment's first entry.
    Columns,
    PieceStarts,
    HubRows,
    HubPieces,
    RowScales,  ///< Of each of `Rows`.
    ColumnScales,

    // Scalars.
    Dimension,  ///< Named `of`.
    Size,       ///< The length of the buffer `of`.
    Count,      ///< The positions of `structure` at `level`.
    Longest,    ///< The longest run among them.
    Windows,
    Segments,
    BlockWidth,
    MostSlots,
    Hubs,
    Pieces,
  };

  Kind kind = Kind::Argument;
  std::string structure;
  int level = 0;
  bool packed = false;  ///< Whether it belongs to the layout of `structure`.
  std::string of;

  bool is_scalar() const { return kind >= Kind::Dimension; }
  auto operator<=>(const Source&) const = default;
};

struct Parameter {
  Source source;
  DType dtype = DType::I64;
  std::vector<Expr> shape;  ///< Over scalar parameters.
};

using Parameters = std::map<std::string, Parameter, std::less<>>;

/// Declares a scalar, and gives its value.
Expr scalar(Parameters& parameters, const Source& source);
/// Declares a one-dimensional buffer, and gives its element `index`.
Expr element(Parameters& parameters, const Source& source, DType dtype, const Expr& index);
/// A name that says what the source is, such as `A.offsets`.
std::string name_of(const Source& source);

/// The row-major offset of `indices`.
Expr flat_index(const std::vector<Expr>& shape, const std::vector<Expr>& indices);
Expr product(const std::vector<Expr>& extents);

}  // namespace sptune
