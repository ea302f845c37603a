// The lines of a table of edges, once its columns are known.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/io/edge_columns.h"
#include "core/io/edge_list.h"
#include "core/io/node_names.h"
#include "core/io/plain_lines.h"

namespace sptune {
namespace {

struct EdgeBlock {
  EntryTable table;  ///< An axis that has names is left empty.
  std::array<NameList, 3> names;
};

std::string name_in(std::string_view field, bool has_whole_ids) {
  if (field.find('.') != std::string_view::npos) {
    if (field.size() <= 11 && field.find("E+") != std::string_view::npos &&
        parse_real(field) > 1e6) {
      throw Error("a spreadsheet has rounded the id {}; save the column as text", excerpt(field));
    }
    const std::optional<int64_t> whole = parse_whole(field);
    if (whole && has_whole_ids) return std::to_string(*whole);
  }
  std::string name;
  for (size_t k = 0; k < field.size(); k += field.substr(k).starts_with("\"\"") ? 2 : 1) {
    name += field[k];
  }
  return name;
}

/// `{'weight': 2.5, 'colour': 'red'}`. To NetworkX, an edge without a weight has 1.
double weight_in_attributes(std::string_view attributes) {
  constexpr std::string_view kKey = "'weight': ";
  const size_t key = attributes.find(kKey);
  if (key == std::string_view::npos) return 1;
  std::string_view value = attributes.substr(key + kKey.size());
  if (value.starts_with("np.")) value.remove_prefix(value.find('(') + 1);
  const std::optional<double> weight = parse_real(value.substr(0, value.find_first_of(",)}")));
  if (!weight) throw Error("the weight in {} is not a number", excerpt(attributes));
  return *weight;
}

class EdgeParser {
 public:
  /// `named` says of each axis whether its words are names.
  EdgeParser(const EdgeColumns& columns, const std::vector<bool>& named)
      : columns_(columns), named_(named) {
    if (std::ranges::count(named, true) > 0 || columns.has_decimal_commas ||
        columns.usual_fields < columns.least_fields || columns.usual_fields > columns.most_fields) {
      return;
    }
    plain_ = {.uses = std::vector(columns.usual_fields, PlainLines::kUnused),
              .format = {.extents = Shape(named.size(), kMaxExtent),
                         .value = columns.has_values() ? LineValue::Real : LineValue::None},
              .separator = columns.separator,
              .may_quote = true,
              .ending = columns.has_attributes ? " {}" : ""};
    for (int axis = 0; axis < std::ssize(named); ++axis) plain_.uses[columns.ids[axis]] = axis;
    if (columns.weight) plain_.uses[*columns.weight] = PlainLines::kValue;
  }

  EdgeBlock operator()(std::string_view block, int64_t& lines) const {
    EdgeBlock edges{
        EntryTable::reserved(named_.size(), columns_.has_values(), std::ssize(block) / 10)};
    EdgeRow row;
    while (lines += plain_.take(block, edges.table), !block.empty()) {
      ++lines;
      parse_line(take_line(block), row, edges);
    }
    return edges;
  }

 private:
  bool has_right_size(const EdgeRow& row) const {
    return row.size() >= columns_.least_fields && row.size() <= columns_.most_fields;
  }

  /// A name may start with a comment's mark, as a hashtag does.
  bool is_comment(std::string_view line, const EdgeRow& row) const {
    if (!has_comment_mark(line)) return false;
    return !columns_.names_nodes || line.size() < 2 || is_space(line[1]) || line[1] == line[0] ||
           !has_right_size(row);
  }

  void parse_line(std::string_view line, EdgeRow& row, EdgeBlock& edges) const {
    row.split(line, columns_.separator);
    line = trimmed(line);
    if ((row.size() == 0 && row.attributes.empty()) || is_comment(line, row)) return;
    if (line == columns_.header) return;
    if (row.has_stray_quote) {
      throw Error("a field in quotes must end with one, on the same line: {}", excerpt(line));
    }
    if (!has_right_size(row)) {
      throw Error(
          "expected {} fields, but found {} in {}; --columns chooses some, and --format another "
          "format than an edge list",
          row.size() < columns_.least_fields ? columns_.least_fields : columns_.most_fields,
          row.size(), excerpt(line));
    }
    for (size_t axis = named_.size(); axis-- > 0;) {
      const std::string_view field = row[columns_.ids[axis]];
      if (field.empty()) {
        throw Error("column {} is empty in {}", columns_.ids[axis] + 1, excerpt(line));
      }
      if (starts_with_failed_formula(field)) {
        throw Error("column {} has a spreadsheet's error, {}", columns_.ids[axis] + 1,
                    excerpt(field));
      }
      if (named_[axis]) {
        const bool is_plain =
            std::ranges::none_of(field, [](char c) { return c == '.' || c == '"'; });
        is_plain ? edges.names[axis].add(field)
                 : edges.names[axis].add(name_in(field, columns_.has_whole_ids));
      } else {
        edges.table.coordinates[axis].push_back(id_in(field, axis + 2 < named_.size()));
      }
    }
    if (columns_.weight) edges.table.values.push_back(weight_in(row[*columns_.weight]));
    if (columns_.has_attributes) edges.table.values.push_back(weight_in_attributes(row.attributes));
  }

  static int32_t id_in(std::string_view field, bool is_relation) {
    const int64_t id = parse_whole(field).value_or(-1);
    if (id >= 0 && id < kMaxExtent) return static_cast<int32_t>(id);
    if (is_relation) throw Error("expected a relation's number, but found {}", excerpt(field));
    throw Error("{}", not_an_id(field));
  }

  double weight_in(std::string_view field) const {
    if (columns_.has_decimal_commas && field.find('.') != std::string_view::npos) {
      throw Error("the weight {} has a point, but others have a decimal comma", excerpt(field));
    }
    if (const std::optional<double> weight = parse_real(field); weight && !std::isnan(*weight)) {
      return *weight;
    }
    const std::optional<double> weight = parse_decimal_comma(field);
    if (!weight) throw Error("expected a weight, but found {}", excerpt(field));
    if (columns_.has_decimal_commas || columns_.separator == ';' ||
        is_surely_decimal_comma(field)) {
      return *weight;
    }
    throw Error("the comma in {} may mark decimals or thousands; write it with a point or without",
                excerpt(field));
  }

  const EdgeColumns& columns_;
  const std::vector<bool>& named_;
  PlainLines plain_;
};

/// In triples the first and last columns run over the same ids, and the middle over far fewer.
bool are_triples(const EntryTable& edges) {
  const auto is_id = [](double n) { return n >= 0 && n < kMaxExtent && std::trunc(n) == n; };
  if (edges.size() == 0 || !std::ranges::all_of(edges.values, is_id)) return false;
  const double heads = std::ranges::max(edges.coordinates[1]) + 1.0;
  const double relations = std::ranges::max(edges.coordinates[0]) + 1.0;
  const double tails = std::ranges::max(edges.values) + 1;
  return 4 * relations <= std::min(heads, tails) && heads <= 2 * tails && tails <= 2 * heads;
}

/// Whether the first "edge" is `NODES EDGES` or `ROWS COLUMNS ENTRIES`, of the others.
bool starts_with_counts(const EntryTable& edges) {
  constexpr int64_t kFewestToTell = 8;
  const std::vector<int32_t>& sources = edges.coordinates[1];
  const std::vector<int32_t>& targets = edges.coordinates[0];
  if (edges.size() <= kFewestToTell) return false;
  const double last = edges.values.empty() ? targets[0] : edges.values[0];
  const int32_t most_targets = edges.values.empty() ? sources[0] : targets[0];
  return last == static_cast<double>(edges.size() - 1) && std::ranges::max(sources) == sources[0] &&
         std::ranges::max(std::span(targets).subspan(1)) <= most_targets;
}

void turn_into_triples(EdgeList& edges) {
  std::vector<std::vector<int32_t>>& axes = edges.table.coordinates;
  axes.emplace(axes.begin() + 1, edges.table.values.begin(), edges.table.values.end());
  edges.table.values = {};
  edges.graph.notes = {kTriplesNote};
  edges.graph.format = "triples, from column 1 to column 3";
}

}  // namespace

EdgeList read_edge_list(LineReader& lines, std::string_view extension,
                        const GraphOptions& options) {
  const EdgeColumns columns = find_edge_columns(lines, extension, options);
  const bool has_triples = columns.ids.size() == 3;
  std::vector<bool> named(columns.ids.size(),
                          options.relabel || (has_triples && columns.names_nodes));
  if (has_triples) named[0] = columns.names_relations;

  const int64_t likely = lines.file().known_bytes().value_or(0) / 8;
  EdgeList edges{EntryTable::reserved(named.size(), columns.has_values(), likely)};
  std::vector<std::vector<int32_t>>& axes = edges.table.coordinates;
  Numbering nodes;
  Numbering relations;
  lines.parse_blocks(EdgeParser(columns, named), [&](EdgeBlock block) {
    edges.table.append(block.table);
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      Numbering& numbering = has_triples && axis == 0 ? relations : nodes;
      numbering.number(block.names[axis], axes[axis]);
    }
  });
  if (edges.table.size() == 0 && !options.nodes) {
    throw Error("it has no edges; for a graph without any, --nodes gives the number of nodes");
  }

  if (!has_triples && !named.back() && columns.header.empty() && options.columns.empty() &&
      starts_with_counts(edges.table)) {
    throw Error(
        "line {} seems to count the nodes and edges; put # before it, or give --columns to keep it "
        "as an edge",
        columns.first_line);
  }

  LoadedGraph& graph = edges.graph;
  graph.format = (has_triples ? "triples, " : "edge list, ") + columns.description;
  graph.notes = columns.notes;
  if (named.back()) graph.node_names = nodes.sort(std::span(axes).last(2));
  if (columns.names_relations) graph.relation_names = relations.sort(std::span(axes).first(1));
  for (const auto* names : {&graph.node_names, &graph.relation_names}) {
    if (const auto note = note_on_look_alikes(*names)) graph.notes.push_back(*note);
  }
  if (!columns.names_nodes && !graph.node_names.empty()) {
    const std::string& last = graph.node_names.back();
    if (last.find_first_not_of("-.0123456789") != std::string::npos) {
      graph.notes.push_back(fmt::format("{} counts as a node, among numbers", excerpt(last)));
    }
  }
  if (!named.back()) edges.nodes = columns.stated_nodes;
  if (columns.stated_edges > edges.table.size()) {
    graph.notes.push_back(fmt::format("a comment announces {} edges, but {} follow",
                                      *columns.stated_edges, edges.table.size()));
  }
  if (columns.has_attributes && std::ranges::count(edges.table.values, 1) == edges.table.size()) {
    edges.table.values = {};
  }
  if (columns.may_be_triples && are_triples(edges.table)) turn_into_triples(edges);
  return edges;
}

}  // namespace sptune
