#include "core/io/text_table.h"

#include <algorithm>
#include <numeric>

#include "core/data/memory.h"
#include "core/io/graph_options.h"
#include "core/io/plain_lines.h"

namespace sptune {
namespace {

[[noreturn]] void fail_on_form(std::string_view line, const LineFormat& format) {
  throw Error("expected {}{} indices and {} value, but the line is {}",
              format.tag.empty() ? "" : excerpt(format.tag) + ", ", format.extents.size(),
              format.value == LineValue::None ? "no" : "a", excerpt(line));
}

void parse_entry(std::string_view line, const LineFormat& format, EntryTable& table) {
  if (!line.starts_with(format.tag)) fail_on_form(line, format);
  NumberScanner numbers(line.substr(format.tag.size()));
  for (size_t axis = 0; axis < format.extents.size(); ++axis) {
    if (numbers.done()) fail_on_form(line, format);
    const int64_t last = format.first + format.extents[axis] - 1;
    const int64_t index = numbers.integer("an index", format.first, last);
    table.coordinates[axis].push_back(static_cast<int32_t>(index - format.first));
  }
  if (format.value != LineValue::None) {
    if (numbers.done()) fail_on_form(line, format);
    table.values.push_back(format.value == LineValue::Whole ? numbers.whole() : numbers.real());
  }
  if (!numbers.done()) fail_on_form(line, format);
}

}  // namespace

EntryTable EntryTable::reserved(size_t axes, bool has_values, int64_t capacity) {
  capacity = std::min(capacity, 2 * kSpareRows);
  EntryTable table{.values = reserved_vector<double>(has_values ? capacity : 0)};
  while (table.coordinates.size() < axes) {
    table.coordinates.push_back(reserved_vector<int32_t>(capacity));
  }
  return table;
}

void EntryTable::append(const EntryTable& more) {
  const auto extend = []<typename T>(std::vector<T>& list, const std::vector<T>& tail) {
    if (list.size() + tail.size() > list.capacity()) {
      // A vector that grew by itself would leave its huge pages.
      std::vector<T> larger = reserved_vector<T>(2 * (std::ssize(list) + std::ssize(tail)));
      larger.assign(list.begin(), list.end());
      list = std::move(larger);
    }
    list.insert(list.end(), tail.begin(), tail.end());
  };
  extend(values, more.values);
  for (size_t axis = 0; axis < coordinates.size(); ++axis) {
    extend(coordinates[axis], more.coordinates[axis]);
  }
}

EntryTable read_entry_table(LineReader& lines, const LineFormat& format) {
  const size_t axes = format.extents.size();
  const bool has_values = format.value != LineValue::None;
  const int64_t announced = format.announced.value_or(0);
  const std::string claim =
      fmt::format("line {} announces {} entries", lines.line_number(), announced);
  const auto shortest_line = static_cast<int64_t>(2 * (axes + (has_values ? 1 : 0)));
  lines.file().check_room(std::min(announced, kMaxEntries) * shortest_line, claim);

  PlainLines plain{std::vector<int>(axes), format};
  std::iota(plain.uses.begin(), plain.uses.end(), 0);
  if (has_values) plain.uses.push_back(PlainLines::kValue);
  const auto parse = [&](std::string_view block, int64_t& count) {
    EntryTable part = EntryTable::reserved(axes, has_values, std::ssize(block) / 12);
    while (count += plain.take(block, part), !block.empty()) {
      ++count;
      const std::string_view line = trimmed(take_line(block));
      if (line.empty() || std::ranges::count(format.comment_marks, line[0]) > 0) continue;
      parse_entry(line, format, part);
    }
    return part;
  };
  EntryTable table = EntryTable::reserved(axes, has_values, announced);
  lines.parse_blocks(parse, [&](const EntryTable& part) { table.append(part); });
  if (format.announced && table.size() != announced) {
    throw Error("{}, but {} follow", claim, table.size());
  }
  return table;
}

SparseTensor from_entry_table(const Shape& shape, EntryTable table, const GraphOptions& options) {
  check_rows(shape[0], table.size(), options);
  const std::vector<Array<int32_t>> coordinates(std::move_iterator(table.coordinates.begin()),
                                                std::move_iterator(table.coordinates.end()));
  std::optional<Tensor> values;
  if (!table.values.empty()) values = adopt_tensor(DType::F64, std::move(table.values));
  return from_coordinates(shape, coordinates, std::move(values));
}

}  // namespace sptune
