#include "core/io/edge_header.h"

#include <algorithm>
#include <cctype>

#include "core/io/words.h"

namespace sptune {
namespace {

constexpr size_t kMaxTitleRows = 10;

/// Its letters and digits, in lower case.
std::string plain_name(std::string_view name) {
  std::string plain = lower_case(name);
  std::erase_if(plain, [](char c) { return c >= 0 && std::isalnum(c) == 0; });
  return plain;
}

class HeaderFinder {
 public:
  HeaderFinder(const EdgeSample& sample, SampleRows rows, char separator,
               std::span<const std::string> given)
      : comments_(sample.comments),
        rows_(rows),
        separator_(separator),
        usual_fields_(usual_size(rows)),
        given_(given) {}

  std::pair<std::optional<SampleRow>, SampleRows> find() && {
    find_header();
    check_header();
    return {std::move(header_), edges_};
  }

 private:
  /// Whether it has the names that the user gives, or the usual ones of a source and a target.
  bool names_the_ends(const EdgeRow& row) const {
    const bool is_prose = separator_ == kBlanks && row.size() > usual_fields_;
    if (is_prose) return false;
    const auto is_here = [&](const std::string& word) {
      return given_column(word, row).has_value();
    };
    const auto is_known = [&](const std::string& word) {
      return given_column(word, {}).has_value();
    };
    if (!std::ranges::all_of(given_, is_known)) {
      return std::ranges::all_of(given_, is_here);
    }
    return find_column(row, kSourceNames) && find_column(row, kTargetNames);
  }

  /// How many rows stand above edges that are numbers. Nothing if the nodes have names.
  std::optional<size_t> rows_above_numbers() const {
    ColumnList ends;
    for (const std::string& word : given_) {
      if (const auto column = given_column(word, {})) ends.push_back(*column);
    }
    if (ends.size() < given_.size()) ends.clear();
    const auto is_edge = [&](const SampleRow& row) { return numbers_in(row, ends) == 2; };
    for (size_t k = 0; k < std::min(rows_.size(), kMaxTitleRows); ++k) {
      if (is_edge(rows_[k])) {
        return mostly(rows_.subspan(k), is_edge) ? std::optional(k) : std::nullopt;
      }
      // That is an edge with a name or a mistake, and not to be passed over.
      if (rows_[k].size() == usual_fields_ && numbers_in(rows_[k], ends) == 1) break;
    }
    return std::nullopt;
  }

  /// Whether the first of `rows` is unlike the others: pandas gives its index no name, and other
  /// headers have words above numbers.
  static bool starts_with_header(SampleRows rows) {
    if (rows.size() < 2) return false;
    if (rows[0][0].empty() && rows[0].size() > 2 && !rows[1][0].empty()) return true;
    if (std::ranges::any_of(rows[0].fields, is_number)) return false;
    for (size_t column = rows.size() > 2 ? 0 : 2; column < rows[0].size(); ++column) {
      if (all_cells(rows.subspan(1), column, is_number)) return true;
    }
    return false;
  }

  void take_header(size_t row) {
    header_ = rows_[row];
    edges_ = rows_.subspan(row + 1);
  }

  void find_header() {
    const std::optional<size_t> above = rows_above_numbers();
    size_t first = 0;
    for (; first < std::min(rows_.size(), above.value_or(kMaxTitleRows)); ++first) {
      if (names_the_ends(rows_[first])) return take_header(first);
      const size_t filled = filled_columns({&rows_[first], 1}).size();
      if (!above && filled >= std::max<size_t>(usual_fields_, 2)) break;
    }
    if (!above) {
      const auto is_title = [](const SampleRow& row) { return row.size() < 2 && !numbers_in(row); };
      first = std::ranges::find_if_not(rows_, is_title) - rows_.begin();
      if (first == rows_.size() || first > kMaxTitleRows) first = 0;
    }
    edges_ = rows_.subspan(first);
    const size_t size_above = first > 0 ? rows_[first - 1].size() : 0;
    if (starts_with_header(edges_)) {
      take_header(first);
    } else if (size_above >= 2 && (size_above == usual_fields_ ||
                                   (size_above > usual_fields_ && separator_ != kBlanks))) {
      take_header(first - 1);
    } else if (first == 0) {
      find_header_in_comments();
    }
  }

  void find_header_in_comments() {
    for (const char separator : {separator_, kBlanks}) {
      for (const SampleRow& row : split_rows(comments_, separator)) {
        if (row.size() == usual_fields_ && names_the_ends(row)) header_ = row;
      }
      if (header_) return;
    }
  }

  void check_header() const {
    if (!header_) return;
    const auto is_number = [](const std::string& word) { return parse_integer(word).has_value(); };
    const bool goes_by_names = given_.empty() || !std::ranges::all_of(given_, is_number);
    if (goes_by_names && header_->size() < usual_size(edges_)) {
      throw Error(
          "line {}: the header has {} names for {} fields, as above an index; give --columns their "
          "numbers",
          header_->line.number, header_->size(), usual_size(edges_));
    }
    if (given_.empty() && find_column(*header_, "row") && find_column(*header_, "col column") &&
        !names_the_ends(*header_)) {
      throw Error(
          "line {}: to SciPy a row is an edge's target, and to PyG its source; say which with "
          "--columns SOURCE,TARGET[,WEIGHT]",
          header_->line.number);
    }
  }

  std::span<const SampleLine> comments_;
  SampleRows rows_;
  char separator_;
  size_t usual_fields_;
  std::span<const std::string> given_;
  std::optional<SampleRow> header_;
  SampleRows edges_;
};

}  // namespace

std::optional<size_t> find_column(const EdgeRow& header, std::string_view names) {
  std::vector<std::string> plain(header.size());
  std::ranges::transform(header.fields, plain.begin(), plain_name);
  for (const std::string_view start : split_words(names)) {
    for (const char* ending : {"", "id", "nodeid", "index", "idx", "s", "node", "vertex", "name"}) {
      const auto found = std::ranges::find(plain, std::string(start) + ending);
      if (found != plain.end()) return found - plain.begin();
    }
  }
  return std::nullopt;
}

std::optional<size_t> given_column(const std::string& word, const EdgeRow& header) {
  if (const auto number = parse_integer(word); number && *number > 0) {
    return std::min(*number, kMaxLineBytes) - 1;
  }
  const auto named = std::ranges::find(header.fields, plain_name(word), plain_name);
  if (named == header.fields.end()) return std::nullopt;
  return named - header.fields.begin();
}

std::pair<std::optional<SampleRow>, SampleRows> find_header(const EdgeSample& sample,
                                                            SampleRows rows, char separator,
                                                            std::span<const std::string> given) {
  return HeaderFinder(sample, rows, separator, given).find();
}

}  // namespace sptune
