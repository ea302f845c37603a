#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/io/formats.h"

namespace sptune {
namespace {

using Words = std::vector<std::string_view>;

/// The ids of the nodes, or of the relations.
class Numbering {
 public:
  int32_t id_of(std::string_view word, bool is_number) {
    const int64_t id = is_number ? parse_integer(word).value_or(-1)
                                 : ids_.try_emplace(std::string(word), count_).first->second;
    if (id < 0 || id >= kMaxExtent) {
      throw Error(
          "expected an id from 0 to {}, but found {}; the columns are head, relation and tail",
          kMaxExtent - 1, excerpt(word));
    }
    count_ = std::max(count_, id + 1);
    return static_cast<int32_t>(id);
  }
  int64_t count() const { return count_; }

 private:
  std::unordered_map<std::string, int64_t> ids_;
  int64_t count_ = 0;
};

/// Names may hold spaces where tabs part them.
Words split_triple(std::string_view line) {
  Words words = split_words(line, line.find('\t') != std::string_view::npos ? "\t" : " ");
  if (words.size() != 3) {
    throw Error("expected head, relation and tail, parted by tabs or spaces, but the line is {}",
                excerpt(line));
  }
  for (std::string_view& word : words) {
    const bool is_quoted = word.size() >= 2 && word.front() == '"' && word.back() == '"';
    if (is_quoted) word = word.substr(1, word.size() - 2);
  }
  return words;
}

bool all_numbers(const Words& words) {
  return std::ranges::all_of(words, [](auto word) { return parse_real(word).has_value(); });
}

/// Throws `Error` on a title that gives the columns another order.
bool is_title(const Words& words) {
  const std::array<std::string, 3> usual = {"head", "relation", "tail"};
  std::array<std::string, 3> found;
  std::ranges::transform(words, found.begin(), lower_case);
  if (found != usual && std::ranges::is_permutation(found, usual)) {
    throw Error("the columns are {}, {} and {}, but their order must be head, relation and tail",
                found[0], found[1], found[2]);
  }
  return found == usual;
}

}  // namespace

LoadedGraph read_triples(LineReader& lines) {
  Numbering nodes;
  Numbering relations;
  EntryTable table{.coordinates = {{}, {}, {}}};
  std::optional<bool> numbered;
  // Comments come first only, since a name may start with any character.
  while (const std::optional<std::string_view> line = lines.next_line(numbered ? "" : "%#")) {
    try {
      const Words words = split_triple(*line);
      if (!numbered && is_title(words)) continue;
      if (!numbered) numbered = all_numbers(words);
      if (!*numbered && all_numbers(words)) {
        throw Error("these are numbers, but earlier lines have names; put # before a title");
      }
      table.coordinates[2].push_back(nodes.id_of(words[0], *numbered));
      table.coordinates[0].push_back(relations.id_of(words[1], *numbered));
      table.coordinates[1].push_back(nodes.id_of(words[2], *numbered));
    } catch (const Error& error) {
      throw Error("line {}: {}", lines.line_number(), error.what());
    }
  }
  if (!numbered) throw Error("it has no triples");
  return {from_entry_table({relations.count(), nodes.count(), nodes.count()}, std::move(table)),
          fmt::format("triples of {} (head relation tail), as [relation, tail, head]",
                      *numbered ? "ids" : "names")};
}

}  // namespace sptune
