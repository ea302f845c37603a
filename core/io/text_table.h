// Text with a sparse entry on each line: the body of Matrix Market and .tns files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/sparse_tensor.h"
#include "core/io/file.h"

namespace sptune {

inline constexpr int64_t kMaxLineBytes = 1 << 20;

class LineReader {
 public:
  explicit LineReader(InputFile& file);

  /// The next line that is not blank and does not start with one of `comment_marks`, without the
  /// space around it. It is valid until the next call.
  std::optional<std::string_view> next_line(std::string_view comment_marks = "%#");
  /// Leaves the line that was just returned to be read again.
  void put_back();
  /// Of the line last returned, from 1.
  int64_t line_number() const { return line_number_; }

  /// As many whole lines as are at hand; empty at the end. They are not counted.
  std::string next_block();

 private:
  bool refill();

  InputFile& file_;
  std::string block_;       ///< Whole lines, each with its '\n'.
  std::string unfinished_;  ///< The start of the line after them.
  size_t next_ = 0;
  size_t previous_ = 0;
  int64_t line_number_ = 0;
};

/// The words between `separators`, without the space around them. Empty ones are left out.
std::vector<std::string_view> split_words(std::string_view line,
                                          std::string_view separators = " \t");
/// Nothing unless the whole word is such a number.
std::optional<int64_t> parse_integer(std::string_view word);
std::optional<double> parse_real(std::string_view word);
/// In quotes, short and printable, for a message.
std::string excerpt(std::string_view text);
std::string lower_case(std::string_view text);

/// Entries in the order of a file.
struct EntryTable {
  std::vector<std::vector<int32_t>> coordinates;  ///< One list for each axis.
  std::vector<double> values;                     ///< Empty if the file has none.
};

struct LineFormat {
  Shape extents;      ///< One coordinate for each, which lies in [first, first + extent).
  int64_t first = 0;  ///< Subtracted from every coordinate.
  bool has_value = true;
  int64_t expected_entries = 0;  ///< Only a hint.
};

/// Parses the remaining lines, on several threads. Errors start with the line's number.
EntryTable read_entry_table(LineReader& lines, const LineFormat& format);

SparseTensor from_entry_table(const Shape& shape, EntryTable table);

}  // namespace sptune
