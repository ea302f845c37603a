// The first lines of a table of edges, and what their cells are like.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/io/edge_row.h"
#include "core/io/lines.h"

namespace sptune {

struct SampleLine {
  int64_t number = 0;
  std::string_view text;
};

struct EdgeSample {
  std::vector<SampleLine> lines;     ///< Neither empty nor comments.
  std::vector<SampleLine> comments;  ///< Those above the first line, without their marks.
};

/// Valid until `lines` has passed what it has at hand.
EdgeSample take_sample(const LineReader& lines);

/// The one that makes the most rows start with two numbers, else the first that splits most rows.
char find_separator(const EdgeSample& sample);

struct SampleRow : EdgeRow {
  SampleLine line;
};

using SampleRows = std::span<const SampleRow>;
using ColumnList = std::vector<size_t>;

std::vector<SampleRow> split_rows(std::span<const SampleLine> lines, char separator);

template <typename Test>
bool mostly(SampleRows rows, Test test) {
  return 2 * std::ranges::count_if(rows, test) >= std::ssize(rows);
}

template <typename Test>
bool all_cells(SampleRows rows, size_t column, Test test) {
  return std::ranges::all_of(rows, [&](const SampleRow& row) { return test(row[column]); });
}

/// The commonest number of fields; of two, that which comes last, since titles come first.
size_t usual_size(SampleRows rows);
ColumnList filled_columns(SampleRows rows);

/// With a decimal point or a decimal comma.
bool is_number(std::string_view field);
/// In most rows.
bool holds_numbers(SampleRows rows, size_t column);
/// How many of two columns hold a number: those given, else the first two that are not empty.
size_t numbers_in(const SampleRow& row, ColumnList ends = {});

}  // namespace sptune
