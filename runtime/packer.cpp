#include "runtime/packer.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "core/error.h"

namespace sptune {
namespace {

using Kind = Source::Kind;

/// Layouts are kept until they hold this many entries together. The latest always is.
constexpr int64_t kKeptEntries = 40'000'000;
constexpr size_t kKeptLayouts = 16;

template <typename T>
Packed borrow(const Array<T>& array, DType dtype, bool copied) {
  // Kernels never write these.
  return {{dtype, {array.size()}, {}, const_cast<T*>(array.data()), array.owner()}, 0, copied};
}

Packed keep(const Array<uint32_t>& array) { return borrow(array, DType::U32, true); }
Packed number(int64_t value) { return {.scalar = value}; }

/// An array of `size` integers or reals.
template <typename Element>
Packed tabulate(DType dtype, int64_t size, Element element) {
  const Tensor array = allocate_tensor(dtype, {size});
  const auto fill = [&]<typename T>(T* out) {
    for (int64_t index = 0; index < size; ++index) out[index] = static_cast<T>(element(index));
  };
  switch (dtype) {
    case DType::U16: fill(static_cast<uint16_t*>(array.data)); break;
    case DType::U32: fill(static_cast<uint32_t*>(array.data)); break;
    case DType::I64: fill(static_cast<int64_t*>(array.data)); break;
    case DType::F32: fill(static_cast<float*>(array.data)); break;
    default: SPTUNE_ASSERT(dtype == DType::F64); fill(static_cast<double*>(array.data));
  }
  return {array, 0, true};
}

template <typename Numbers>
Packed convert(DType dtype, const Numbers& numbers) {
  return tabulate(dtype, std::ssize(numbers), [&](int64_t index) { return numbers[index]; });
}

/// Rows `order` of a contiguous tensor that has `rows` of them.
Tensor gather_rows(const Tensor& from, int64_t rows, const Array<int64_t>& order) {
  const int64_t width = rows == 0 ? 0 : from.size() / rows;
  const int64_t bytes = width * byte_size(from.dtype);
  const Tensor to = allocate_tensor(from.dtype, {order.size() * width});
  const auto copy = [&](auto row_bytes) {
    for (int64_t row = 0; row < order.size(); ++row) {
      std::memcpy(static_cast<char*>(to.data) + row * bytes,
                  static_cast<const char*>(from.data) + order[row] * bytes, row_bytes);
    }
  };
  bytes == 4 ? copy(std::integral_constant<size_t, 4>()) : copy(bytes);
  return to;
}

Packed from_layout(const Parameter& parameter, const PackedRows& rows, const Level& level) {
  switch (parameter.source.kind) {
    case Kind::Work: return borrow(rows.work, DType::I64, true);
    case Kind::RowStarts: return keep(rows.row_starts);
    case Kind::SegmentStarts: return keep(rows.segment_starts);
    case Kind::Rows: return keep(rows.rows);
    case Kind::SegmentOffsets: return keep(rows.offsets);
    case Kind::Slots: return keep(rows.slots);
    case Kind::PieceStarts: return keep(rows.piece_starts);
    case Kind::HubRows: return keep(rows.hub_rows);
    case Kind::HubPieces: return keep(rows.hub_pieces);
    case Kind::Columns:
      return parameter.dtype == DType::U32 ? keep(rows.columns)
                                           : convert(parameter.dtype, rows.columns);
    case Kind::FirstPositions:
      return tabulate(DType::U32, rows.segments, [&](int64_t segment) {
        const uint32_t first = rows.offsets[segment];
        return first < rows.offsets[segment + 1] ? rows.positions[first] : 0;
      });
    case Kind::Lengths:
      return tabulate(DType::U32, rows.rows.size(), [&](int64_t slot) {
        return level.offsets[rows.rows[slot] + 1] - level.offsets[rows.rows[slot]];
      });
    case Kind::Windows: return number(rows.windows);
    case Kind::Segments: return number(rows.segments);
    case Kind::BlockWidth: return number(rows.block_width);
    case Kind::MostSlots: return number(rows.most_slots);
    case Kind::Hubs: return number(rows.hub_rows.size());
    default:
      SPTUNE_ASSERT(parameter.source.kind == Kind::Pieces);
      return number(rows.hub_pieces.empty() ? 0 : rows.hub_pieces.back());
  }
}

}  // namespace

Packed Packer::get(const Parameter& parameter, const Layouts& layouts) {
  const Source& source = parameter.source;
  Arranged* layout =
      source.packed ? &arranged(source.structure, layouts.at(source.structure)) : nullptr;
  Made& made = layout ? layout->made : made_;
  const std::pair key(source, parameter.dtype);
  if (const auto found = made.find(key); found != made.end()) return found->second;
  const auto start = std::chrono::steady_clock::now();
  Packed packed = make(parameter, layout ? &layout->rows : nullptr);
  if (packed.copied) {
    packed.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  return made[key] = packed;
}

double Packer::layout_seconds(const std::string& structure, const Layout& layout) {
  return arranged(structure, layout).rows.seconds;
}

Packer::Arranged& Packer::arranged(const std::string& structure, Layout layout) {
  layout.narrow = layout.factored = false;
  const auto found = std::ranges::find_if(recent_, [&](const Arranged& kept) {
    return kept.structure == structure && kept.layout == layout;
  });
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
    return recent_.front();
  }
  const SparseTensor& matrix = workload_.structures.at(structure);
  const size_t room = std::clamp<size_t>(kKeptEntries / (matrix.positions(1) + 1), 1, kKeptLayouts);
  while (recent_.size() >= std::max(room, workload_.structures.size())) recent_.pop_back();
  RowPacker& packer = packers_.try_emplace(structure, matrix, cache_).first->second;
  return recent_.emplace_front(Arranged{structure, layout, packer.pack(layout)});
}

Packed Packer::make(const Parameter& parameter, const PackedRows* rows) {
  const Source& source = parameter.source;
  if (source.kind == Kind::Dimension) return number(workload_.dims.at(source.of));
  if (source.structure.empty()) return {workload_.indices.at(source.of)};
  const SparseTensor& tensor = workload_.structures.at(source.structure);
  const Level& level = tensor.levels[source.level];
  const bool derived = workload_.program.find_view(source.structure) != nullptr;
  switch (source.kind) {
    case Kind::Offsets: return borrow(level.offsets, DType::I64, derived);
    case Kind::Coordinates: return borrow(level.coordinates, DType::I32, derived);
    case Kind::Parents: return convert(parameter.dtype, parent_positions(level));
    case Kind::Positions:
    case Kind::Entries: {
      const Array<int64_t> map = slot_map(source, rows, source.of, source.kind == Kind::Entries);
      return tabulate(parameter.dtype, tensor.positions(source.level),
                      [&](int64_t slot) { return map.empty() ? slot : map[slot]; });
    }
    case Kind::Fixed: return fixed_in_slot_order(source, rows);
    case Kind::SortedOffsets: return borrow(sorted(source.structure).offsets, DType::I64, true);
    case Kind::SortedCoordinates:
      return borrow(sorted(source.structure).coordinates, DType::I32, true);
    case Kind::SortedStarts:
      return borrow(group_by_place(sorted(source.structure)).starts, DType::I64, true);
    case Kind::SortedEntries:
      return borrow(group_by_place(sorted(source.structure)).entries, DType::I64, true);
    case Kind::Located:
      return keep(locate(workload_, find_look_up(workload_, source.of, source.structure),
                         sorted(source.structure)));
    case Kind::HitOffsets: return borrow(hits(source).offsets, DType::I64, true);
    case Kind::HitPoints: return borrow(hits(source).points, DType::I64, true);
    case Kind::HitPlaces: return keep(hits(source).places);
    case Kind::RowScales:
    case Kind::ColumnScales: return make_scales(parameter, *rows);
    case Kind::Count: return number(tensor.positions(source.level));
    case Kind::Longest: return number(longest_run(level));
    default: return from_layout(parameter, *rows, level);
  }
}

const SortedLevel& Packer::sorted(const std::string& structure) {
  if (!sorted_.contains(structure))
    sorted_[structure] = sort_last_level(workload_.structures.at(structure));
  return sorted_.at(structure);
}

const Hits& Packer::hits(const Source& source) {
  const std::pair key(source.of, source.structure);
  if (!hits_.contains(key)) {
    hits_[key] = find_hits(workload_, find_look_up(workload_, source.of, source.structure),
                           sorted(source.structure));
  }
  return hits_.at(key);
}

Packed Packer::make_scales(const Parameter& parameter, const PackedRows& rows) {
  const Source& source = parameter.source;
  if (!scales_.contains(source.structure)) {
    const Tensor values = fixed_in_slot_order(source, nullptr).array;
    scales_[source.structure] = factor_values(workload_.structures.at(source.structure), values);
  }
  const std::optional<Scales>& scales = scales_.at(source.structure);
  if (!scales) {
    throw Error("cannot `factor_values {}`: its values are not a row's scale times a column's",
                source.structure);
  }
  if (source.kind == Kind::ColumnScales) return convert(parameter.dtype, scales->columns);
  return tabulate(parameter.dtype, rows.rows.size(),
                  [&](int64_t slot) { return scales->rows[rows.rows[slot]]; });
}

Packed Packer::fixed_in_slot_order(const Source& source, const PackedRows* rows) const {
  const Operand& operand = workload_.program.operand(source.of);
  const SparseTensor& owner = workload_.structures.at(operand.structure);
  const Tensor& values =
      operand.index_range ? workload_.indices.at(operand.name) : owner.values.value();
  const Array<int64_t> order = slot_map(source, rows, operand.structure, true);
  if (order.empty()) return {values};
  return {gather_rows(values, owner.positions(operand.levels - 1), order), 0, true};
}

/// From the slots of `source` to positions in the structure `to`, or on to the caller's entry
/// numbers. Empty where that is the identity.
Array<int64_t> Packer::slot_map(const Source& source, const PackedRows* rows, const std::string& to,
                                bool in_callers_order) const {
  Array<int64_t> map;
  if (rows) map = std::vector<int64_t>(rows->positions.begin(), rows->positions.end());
  const auto follow = [&](const Array<int64_t>& next) {
    if (next.empty()) return;
    std::vector<int64_t> composed(map.begin(), map.end());
    for (int64_t& position : composed) position = next[position];
    map = map.empty() ? next : std::move(composed);
  };
  const bool through_view = source.structure != to;
  if (through_view) follow(workload_.structures.at(source.structure).origin);
  const SparseTensor& target = workload_.structures.at(to);
  const int level = through_view ? 1 : source.level;
  if (in_callers_order && level == target.rank() - 1 && !workload_.program.find_view(to)) {
    follow(target.origin);
  }
  return map;
}

}  // namespace sptune
