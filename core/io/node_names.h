// Numbers for nodes and relations that a file calls by name.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sptune {

/// Names in the order of a file, as a thread that parses it prepares them for `Numbering`.
class NameList {
 public:
  void add(std::string_view name);

 private:
  friend class Numbering;

  std::vector<uint64_t> keys_;  ///< A short name itself with its length, or a long one's hash.
  std::string long_text_;
  std::vector<uint32_t> long_sizes_;
};

class Numbering {
 public:
  /// Appends a number for each name, which holds until `sort`.
  void number(const NameList& names, std::vector<int32_t>& ids);

  /// Renumbers `axes` in the order of the names, which it returns, so that the order of the edges
  /// does not matter. Whole numbers come first, by value, and the rest byte by byte.
  std::vector<std::string> sort(std::span<std::vector<int32_t>> axes);

 private:
  struct Slot {
    uint64_t key = 0;
    int32_t id = -1;
  };

  size_t home_of(uint64_t key) const;
  std::string_view name_of(int32_t id) const;
  int32_t id_of(uint64_t key, std::string_view name);
  void grow();

  /// Open addressing, so that the slots of the next names can be fetched ahead of their turn.
  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::string text_;  ///< Every name, by number.
  std::vector<size_t> starts_ = {0};
};

/// Tells of two names that differ only in the case of their letters or in a last full stop.
std::optional<std::string> note_on_look_alikes(std::span<const std::string> names);

/// The message for a word that stands in the place of a node's id.
std::string not_an_id(std::string_view word);

}  // namespace sptune
