#include "core/io/edge_columns.h"

#include <algorithm>
#include <tuple>

#include "core/io/edge_header.h"
#include "core/io/words.h"

namespace sptune {
namespace {

bool is_whole(std::string_view field) { return parse_whole(field).has_value(); }

/// Whole numbers of nine digits or more count seconds far more often than they weigh an edge.
bool is_timestamp(std::string_view field) {
  return parse_integer(field) >= 100'000'000 || parse_whole(field) >= 100'000'000;
}

/// Whether a column numbers the rows, as an index does.
bool counts_rows(SampleRows rows, size_t column) {
  const int64_t first = parse_integer(rows[0][column]) == 1 ? 1 : 0;
  return std::ranges::all_of(rows, [&](const SampleRow& row) {
    return parse_integer(row[column]) == first + (&row - rows.data());
  });
}

constexpr std::string_view kWeightNames = "weight edgeweight w value val";
constexpr std::string_view kRelationNames = "relation rel predicate type edgetype";
constexpr std::string_view kIndexNames = "id index edgeid unnamed0";

/// Works on a sample of a file's lines.
class ColumnFinder {
 public:
  ColumnFinder(EdgeSample sample, std::string_view extension, const GraphOptions& options)
      : sample_(std::move(sample)), extension_(extension), options_(options) {
    found_.separator = find_separator(sample_);
    rows_ = split_rows(sample_.lines, found_.separator);
    found_.usual_fields = usual_size(rows_);
    std::tie(header_, edges_) = find_header(sample_, rows_, found_.separator, options_.columns);
    if (!options_.columns.empty()) {
      take_given_columns();
    } else if (header_) {
      take_named_columns();
    } else {
      take_unnamed_columns();
    }
    describe();
  }

  EdgeColumns found() const { return found_; }

  /// The number of the last line that is no edge.
  int64_t last_line_above() const {
    if (header_) return header_->line.number;
    return edges_.empty() ? 0 : edges_[0].line.number - 1;
  }

 private:
  bool is_delimited() const { return found_.separator != kBlanks; }

  // The columns.

  void take_edges(size_t source, size_t target, std::optional<size_t> weight) {
    found_.ids = {target, source};
    found_.weight = weight;
  }

  void take_triples(size_t head, size_t relation, size_t tail) {
    found_.ids = {relation, tail, head};
    found_.names_relations = !holds_numbers(edges_, relation);
  }

  bool wants_triples() const { return options_.format == "triples" || extension_ == ".triples"; }

  void take_given_columns() {
    ColumnList given;
    for (const std::string& word : options_.columns) {
      const std::optional<size_t> column = given_column(word, header_ ? *header_ : EdgeRow());
      if (!column) {
        throw Error("--columns has {}, which is neither a number from 1 nor a name in {}",
                    excerpt(word), header_ ? excerpt(header_->line.text) : "a header");
      }
      if (std::ranges::count(given, *column) > 0) throw Error("--columns has a column twice");
      given.push_back(*column);
    }
    if (given.size() != 3 && (given.size() != 2 || wants_triples())) {
      throw Error("--columns needs {}",
                  wants_triples() ? "HEAD,RELATION,TAIL" : "SOURCE,TARGET or SOURCE,TARGET,WEIGHT");
    }
    if (wants_triples()) return take_triples(given[0], given[1], given[2]);
    take_edges(given[0], given[1], given.size() == 3 ? std::optional(given[2]) : std::nullopt);
  }

  void take_named_columns() {
    const EdgeRow& header = *header_;
    const std::optional<size_t> weight = find_column(header, kWeightNames);
    std::optional<size_t> source = find_column(header, kSourceNames);
    std::optional<size_t> target = find_column(header, kTargetNames);
    std::optional<size_t> relation = find_column(header, kRelationNames);
    const bool has_triples =
        wants_triples() || (relation && options_.format.empty() &&
                            (options_.prefers_triples || find_column(header, "head subject")));
    if (!has_triples) relation.reset();

    ColumnList rest = filled_columns({&*header_, 1});
    if (rest.size() > 2) std::erase(rest, find_column(header, kIndexNames).value_or(SIZE_MAX));
    for (const auto& taken : {weight, source, target, relation}) {
      if (taken) std::erase(rest, *taken);
    }
    const bool is_guess = !source || !target || (has_triples && !relation);
    const auto take = [&](std::optional<size_t> known) {
      if (known) return *known;
      if (rest.empty()) {
        throw Error("line {}: the header {} names too few columns; --columns chooses them",
                    header_->line.number, excerpt(header_->line.text));
      }
      const size_t column = rest.front();
      rest.erase(rest.begin());
      return column;
    };
    source = take(source);
    if (has_triples) relation = take(relation);
    target = take(target);
    if (has_triples) {
      take_triples(*source, *relation, *target);
      if (weight) rest.push_back(*weight);
    } else {
      take_edges(*source, *target, weight);
    }
    if (is_guess) {
      note("line {} is taken for a header, and edges send from {} to {}", header_->line.number,
           name_of(*source), name_of(*target));
    }
    note_left_out(rest);
  }

  /// Three columns with a name in the middle, but for an edge between names with its weight.
  bool look_like_triples(const ColumnList& filled) const {
    if (holds_numbers(edges_, filled[1])) {
      return options_.prefers_triples && all_cells(edges_, filled[2], is_whole);
    }
    return !holds_numbers(edges_, filled[2]) ||
           (holds_numbers(edges_, filled[0]) && all_cells(edges_, filled[2], is_whole));
  }

  /// Much else than an edge list has no header, and two columns to start with.
  void check_unnamed_columns(const ColumnList& filled) {
    constexpr size_t kMostColumns = 8;
    if (filled.size() < 3) return;
    const int64_t line = edges_[0].line.number;
    const bool has_spaced_names =
        !is_delimited() && !(holds_numbers(edges_, 0) && holds_numbers(edges_, 1)) &&
        (filled.size() > 3 || !holds_numbers(edges_, 2) || !edges_[0].attributes.empty());
    if (filled.size() > kMostColumns || has_spaced_names) {
      throw Error(
          "line {}: {} columns without a header may be {}; if they are edges, --columns "
          "SOURCE,TARGET[,WEIGHT] says which",
          line, filled.size(),
          has_spaced_names ? "names with spaces, which need tabs or commas between them"
                           : "a dense matrix or an edge_index, which can be read as .npy");
    }
    if (edges_.size() > 2 && counts_rows(edges_, filled[0])) {
      note("column {} counts the rows; if it is an index, give --columns {},{}", filled[0] + 1,
           filled[1] + 1, filled[2] + 1);
    }
    if (edges_[0][0] == "0" && edges_[0][1] == "1" && edges_[0][2] == "2") {
      note("line {} is taken for an edge; if it is pandas's header, put # before it", line);
    }
  }

  void take_unnamed_columns() {
    ColumnList filled = filled_columns(edges_);
    std::erase_if(filled, [&](size_t column) { return column >= found_.usual_fields; });
    // The first edge is then refused for its fields.
    while (filled.size() < (wants_triples() ? 3 : 2)) {
      filled.push_back(filled.empty() ? 0 : filled.back() + 1);
    }
    const bool is_open = options_.format.empty() && filled.size() == 3 &&
                         (extension_ == ".tsv" || extension_ == ".txt");
    if (wants_triples() || (is_open && look_like_triples(filled))) {
      take_triples(filled[0], filled[1], filled[2]);
      if (!wants_triples()) found_.notes.emplace_back(kTriplesNote);
      return note_left_out({filled.begin() + 3, filled.end()});
    }
    check_unnamed_columns(filled);
    const bool has_weight = filled.size() == 3 && holds_numbers(edges_, filled[2]) &&
                            !all_cells(edges_, filled[2], is_timestamp);
    take_edges(filled[0], filled[1], has_weight ? std::optional(filled[2]) : std::nullopt);
    if (!has_weight) return note_left_out({filled.begin() + 2, filled.end()});
    found_.may_be_triples = is_open && extension_ == ".tsv" && !options_.relabel;
    note("column {} is taken for weights; --columns {},{} leaves it out", filled[2] + 1,
         filled[0] + 1, filled[1] + 1);
  }

  // What follows from them.

  template <typename... Args>
  void note(fmt::format_string<Args...> message, Args&&... args) {
    found_.notes.push_back(fmt::format(message, std::forward<Args>(args)...));
  }

  std::string name_of(size_t column) const {
    const bool is_named = header_ && !(*header_)[column].empty();
    return is_named ? excerpt((*header_)[column]) : fmt::format("column {}", column + 1);
  }

  void note_left_out(const ColumnList& columns) {
    constexpr size_t kMostShown = 5;
    if (columns.empty()) return;
    std::string names = name_of(columns[0]);
    for (size_t k = 1; k < std::min(columns.size(), kMostShown); ++k) {
      names += ", " + name_of(columns[k]);
    }
    note("left out: {}{}; --columns SOURCE,TARGET,WEIGHT takes a column for weights", names,
         columns.size() > kMostShown ? ", ..." : "");
  }

  void count_fields() {
    const size_t needed = std::max(std::ranges::max(found_.ids), found_.weight.value_or(0)) + 1;
    found_.usual_fields = std::max(usual_size(edges_), needed);
    found_.least_fields = found_.most_fields = found_.usual_fields;
    if (!options_.columns.empty()) {
      found_.least_fields = needed;
      found_.most_fields = SIZE_MAX;
    } else if (header_) {
      found_.most_fields = header_->size();
      found_.least_fields = is_delimited() ? needed : header_->size();
    }
  }

  void read_stated_counts() {
    for (const SampleLine& comment : sample_.comments) {
      const std::vector<std::string_view> words = split_words(comment.text);
      if (words.size() == 4 && words[0] == "Nodes:" && words[2] == "Edges:") {
        found_.stated_nodes = parse_integer(words[1]);
        found_.stated_edges = parse_integer(words[3]);
      }
    }
  }

  void note_on_first_line() {
    if (!found_.names_nodes || header_ || edges_.empty()) return;
    if (found_.ids.size() == 2) {
      note("line {} is taken for an edge; if it is a header, give its names to --columns",
           edges_[0].line.number);
    }
    for (const SampleRow& row : split_rows(sample_.comments, found_.separator)) {
      if (row.size() != found_.usual_fields || is_space(row.line.text[0])) continue;
      return note("line {} is taken for a comment; below a header it would be an edge",
                  row.line.number);
    }
  }

  void describe() {
    count_fields();
    read_stated_counts();
    const size_t source = found_.ids.back();
    const size_t target = found_.ids.end()[-2];
    found_.names_nodes = !holds_numbers(edges_, source) || !holds_numbers(edges_, target);
    found_.has_whole_ids =
        all_cells(edges_, source, is_whole) && all_cells(edges_, target, is_whole);
    if (header_) found_.header = trimmed(header_->line.text);
    if (!edges_.empty()) found_.first_line = edges_[0].line.number;
    note_on_first_line();
    found_.has_attributes = !found_.weight && options_.columns.empty() && found_.ids.size() == 2 &&
                            !edges_.empty() && !edges_[0].attributes.empty();
    if (found_.has_attributes && std::ranges::any_of(edges_, [](const SampleRow& row) {
          return std::ranges::count(row.attributes, ':') >
                 (row.attributes.find("'weight'") != row.attributes.npos ? 1 : 0);
        })) {
      note("left out: all attributes but 'weight'");
    }
    found_.has_decimal_commas =
        found_.weight && std::ranges::any_of(edges_, [&](const SampleRow& row) {
          return is_surely_decimal_comma(row[*found_.weight]);
        });

    found_.description = fmt::format("from {} to {}", name_of(source), name_of(target));
    if (found_.weight) found_.description += ", weights in " + name_of(*found_.weight);
    const int64_t titles = std::ranges::count_if(rows_, [&](const SampleRow& row) {
      return row.line.number <= last_line_above() - (header_ ? 1 : 0);
    });
    if (titles > 0 && !header_) {
      note("line {} is taken for a title: {}", rows_[titles - 1].line.number,
           excerpt(trimmed(rows_[titles - 1].line.text)));
    }
  }

  EdgeSample sample_;
  std::string_view extension_;
  const GraphOptions& options_;
  std::vector<SampleRow> rows_;
  std::optional<SampleRow> header_;
  SampleRows edges_;
  EdgeColumns found_;
};

}  // namespace

EdgeColumns find_edge_columns(LineReader& lines, std::string_view extension,
                              const GraphOptions& options) {
  EdgeSample sample = take_sample(lines);
  if (sample.lines.empty()) {  // All that is at hand is comments.
    if (lines.next_line()) lines.put_back();
    sample = take_sample(lines);
  }
  const ColumnFinder finder(std::move(sample), extension, options);
  const int64_t last = finder.last_line_above();
  while (lines.line_number() < last) lines.any_line();
  return finder.found();
}

}  // namespace sptune
