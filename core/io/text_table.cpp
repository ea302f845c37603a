#include "core/io/text_table.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <deque>
#include <future>
#include <thread>
#include <utility>

#include "core/data/memory.h"

namespace sptune {
namespace {

constexpr std::string_view kSpace = " \t\r";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r'; }
bool ends_word(char c) { return is_space(c) || c == '\n'; }

/// Walks a block of whole lines, so a '\n' stops every scan before the block's end.
class BlockParser {
 public:
  BlockParser(const std::string& block, const LineFormat& format)
      : at_(block.data()), end_(at_ + block.size()), format_(format) {}

  bool done() const { return at_ == end_; }

  void parse_line(EntryTable& table) {
    line_ = at_;
    skip_space();
    if (*at_ == '%' || *at_ == '#') at_ = std::find(at_, end_, '\n');
    if (*at_ != '\n') {
      for (size_t axis = 0; axis < format_.extents.size(); ++axis) {
        table.coordinates[axis].push_back(coordinate(format_.extents[axis]));
      }
      if (format_.has_value) table.values.push_back(value());
      if (*at_ != '\n') fail_on_count();
    }
    ++at_;
  }

 private:
  void skip_space() {
    while (is_space(*at_)) ++at_;
  }

  int32_t coordinate(int64_t extent) {
    const char* after = at_;
    int64_t number = 0;
    for (; *after >= '0' && *after <= '9' && number <= kMaxExtent; ++after) {
      number = 10 * number + (*after - '0');
    }
    number -= format_.first;
    if (after == at_ || !ends_word(*after) || number < 0 || number >= extent) {
      fail_on_word(
          fmt::format("an index from {} to {}", format_.first, format_.first + extent - 1));
    }
    at_ = after;
    skip_space();
    return static_cast<int32_t>(number);
  }

  double value() {
    double number = 0;
    const auto [after, error] = fast_float::from_chars(at_ + (*at_ == '+' ? 1 : 0), end_, number);
    if (error == std::errc::invalid_argument || !ends_word(*after)) fail_on_word("a number");
    at_ = after;
    skip_space();
    return number;
  }

  [[noreturn]] void fail_on_word(const std::string& wanted) const {
    if (*at_ == '\n') fail_on_count();
    throw Error("expected {}, but found {}", wanted,
                excerpt({at_, std::find_if(at_, end_, ends_word)}));
  }

  [[noreturn]] void fail_on_count() const {
    throw Error("expected {} indices and {} value, but the line is {}", format_.extents.size(),
                format_.has_value ? "a" : "no",
                excerpt(trimmed({line_, std::find(line_, end_, '\n')})));
  }

  const char* at_;
  const char* end_;
  const char* line_ = nullptr;
  const LineFormat& format_;
};

struct ParsedBlock {
  EntryTable table;
  int64_t lines = 0;  ///< Up to the one that failed, if any.
  std::string failure;
};

EntryTable empty_table(const LineFormat& format, int64_t capacity) {
  EntryTable table{.values = reserved_vector<double>(format.has_value ? capacity : 0)};
  while (table.coordinates.size() < format.extents.size()) {
    table.coordinates.push_back(reserved_vector<int32_t>(capacity));
  }
  return table;
}

ParsedBlock parse_block(const std::string& block, const LineFormat& format) {
  ParsedBlock parsed{empty_table(format, std::ssize(block) / 12)};
  try {
    for (BlockParser parser(block, format); !parser.done(); parser.parse_line(parsed.table)) {
      ++parsed.lines;
    }
  } catch (const Error& error) {
    parsed.failure = error.what();
  }
  return parsed;
}

void append(EntryTable& table, const EntryTable& more) {
  const auto extend = [](auto& list, const auto& tail) {
    list.insert(list.end(), tail.begin(), tail.end());
  };
  extend(table.values, more.values);
  for (size_t axis = 0; axis < table.coordinates.size(); ++axis) {
    extend(table.coordinates[axis], more.coordinates[axis]);
  }
}

}  // namespace

LineReader::LineReader(InputFile& file) : file_(file) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (refill() && block_.starts_with(kByteOrderMark)) next_ = kByteOrderMark.size();
}

bool LineReader::refill() {
  block_ = std::move(unfinished_);
  const auto kept = std::ssize(block_);
  block_.resize(kept + kMaxLineBytes);
  const int64_t got = file_.read(block_.data() + kept, kMaxLineBytes);
  block_.resize(kept + got);
  if (got < kMaxLineBytes && !block_.empty()) block_ += '\n';
  const size_t whole = block_.rfind('\n') + 1;
  if (whole == 0 && !block_.empty()) {
    throw Error("it has a line of more than {} bytes, so it is not a text of entries",
                kMaxLineBytes);
  }
  unfinished_ = block_.substr(whole);
  block_.resize(whole);
  next_ = 0;
  return !block_.empty();
}

std::optional<std::string_view> LineReader::next_line(std::string_view comment_marks) {
  while (next_ < block_.size() || refill()) {
    previous_ = next_;
    next_ = block_.find('\n', next_) + 1;
    ++line_number_;
    const std::string_view line = trimmed({&block_[previous_], next_ - 1 - previous_});
    if (!line.empty() && comment_marks.find(line[0]) == std::string_view::npos) return line;
  }
  return std::nullopt;
}

void LineReader::put_back() {
  next_ = previous_;
  --line_number_;
}

std::string LineReader::next_block() {
  if (next_ == block_.size()) refill();
  block_.erase(0, std::exchange(next_, 0));
  return std::exchange(block_, {});
}

std::vector<std::string_view> split_words(std::string_view line, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t start = 0; start < line.size();) {
    const size_t end = std::min(line.find_first_of(separators, start), line.size());
    const std::string_view word = trimmed(line.substr(start, end - start));
    if (!word.empty()) words.push_back(word);
    start = end + 1;
  }
  return words;
}

std::optional<int64_t> parse_integer(std::string_view word) {
  int64_t number = 0;
  const auto [after, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && after == word.end() ? std::optional(number) : std::nullopt;
}

std::optional<double> parse_real(std::string_view word) {
  double number = 0;
  const auto [after, error] = fast_float::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && after == word.end() ? std::optional(number) : std::nullopt;
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  std::string shown;
  for (const unsigned char c : text.substr(0, kLongest)) {
    shown += std::isprint(c) != 0 || c == '\t' ? std::string(1, static_cast<char>(c))
                                               : fmt::format("\\x{:02x}", c);
  }
  return fmt::format("'{}{}'", shown, text.size() > kLongest ? "..." : "");
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

EntryTable read_entry_table(LineReader& lines, const LineFormat& format) {
  // Plain threads, not OpenMP's, which would hang in a forked child.
  const size_t at_once = std::min(std::thread::hardware_concurrency(), 16U) + 1;
  std::deque<std::future<ParsedBlock>> pending;
  // A header may claim anything, so only so much is reserved on its word.
  EntryTable table = empty_table(format, std::min<int64_t>(format.expected_entries, 1 << 25));
  int64_t line = lines.line_number();
  const auto collect = [&] {
    ParsedBlock parsed = pending.front().get();
    pending.pop_front();
    line += parsed.lines;
    if (!parsed.failure.empty()) throw Error("line {}: {}", line, parsed.failure);
    append(table, parsed.table);
  };
  for (std::string block = lines.next_block(); !block.empty(); block = lines.next_block()) {
    if (pending.size() == at_once) collect();
    pending.push_back(std::async(parse_block, std::move(block), format));
  }
  while (!pending.empty()) collect();
  return table;
}

SparseTensor from_entry_table(const Shape& shape, EntryTable table) {
  const std::vector<Array<int32_t>> coordinates(std::move_iterator(table.coordinates.begin()),
                                                std::move_iterator(table.coordinates.end()));
  std::optional<Tensor> values;
  if (!table.values.empty()) values = adopt_tensor(DType::F64, std::move(table.values));
  return from_coordinates(shape, coordinates, std::move(values));
}

}  // namespace sptune
