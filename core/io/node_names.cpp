#include "core/io/node_names.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "core/data/hash.h"
#include "core/data/memory.h"
#include "core/data/shares.h"
#include "core/error.h"
#include "core/io/graph_source.h"
#include "core/io/words.h"

namespace sptune {
namespace {

constexpr int kSizeShift = 56;
constexpr uint64_t kLong = uint64_t{1} << 63;

/// Whether it is text; how many digits a number has; the first bytes of those or of the text, which
/// settle most comparisons; the digits; and the name.
using SortKey = std::tuple<bool, size_t, uint64_t, std::string_view, std::string_view>;

SortKey sort_key(std::string_view name) {
  const auto start_of = [](std::string_view text) {
    uint64_t bytes = 0;
    text.copy(reinterpret_cast<char*>(&bytes), sizeof bytes);
    return __builtin_bswap64(bytes);
  };
  if (!std::ranges::all_of(name, [](char c) { return c >= '0' && c <= '9'; })) {
    return {true, 0, start_of(name), {}, name};
  }
  const std::string_view digits = name.substr(std::min(name.find_first_not_of('0'), name.size()));
  return {false, digits.size(), start_of(digits), digits, name};
}

void append_rows(std::string& text, const std::vector<std::string>& names, std::string_view end) {
  for (size_t id = 0; id < names.size(); ++id) {
    const bool is_quoted = names[id].find_first_of(",\"\r") != std::string::npos;
    text += std::to_string(id) + (is_quoted ? ",\"" : ",");
    for (const char c : names[id]) text.append(c == '"' ? 2 : 1, c);
    text.append(is_quoted ? "\"" : "").append(end);
  }
}

}  // namespace

void NameList::add(std::string_view name) {
  uint64_t key = 0;
  if (name.size() < sizeof key) {
    for (size_t k = 0; k < name.size(); ++k)
      key |= uint64_t{static_cast<uint8_t>(name[k])} << 8 * k;
    keys_.push_back(key | name.size() << kSizeShift);
    return;
  }
  keys_.push_back(std::hash<std::string_view>()(name) | kLong);
  long_text_ += name;
  long_sizes_.push_back(static_cast<uint32_t>(name.size()));
}

size_t Numbering::home_of(uint64_t key) const { return mix_bits(key) & (slots_.size() - 1); }

std::string_view Numbering::name_of(int32_t id) const {
  return {text_.data() + starts_[id], starts_[id + 1] - starts_[id]};
}

void Numbering::grow() {
  std::vector<Slot> larger = reserved_vector<Slot>(2 * std::ssize(slots_));
  larger.resize(2 * slots_.size());
  for (const Slot& slot : std::exchange(slots_, std::move(larger))) {
    if (slot.id < 0) continue;
    size_t place = home_of(slot.key);
    while (slots_[place].id >= 0) place = (place + 1) & (slots_.size() - 1);
    slots_[place] = slot;
  }
}

int32_t Numbering::id_of(uint64_t key, std::string_view name) {
  size_t place = home_of(key);
  for (; slots_[place].id >= 0; place = (place + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[place];
    if (slot.key == key && (key < kLong || name_of(slot.id) == name)) return slot.id;
  }
  const auto id = static_cast<int32_t>(starts_.size() - 1);
  if (id == kMaxExtent) throw Error("it has more than {} names", kMaxExtent);
  slots_[place] = {key, id};
  starts_.push_back(text_.append(name).size());
  if (2 * starts_.size() > slots_.size()) grow();
  return id;
}

void Numbering::number(const NameList& names, std::vector<int32_t>& ids) {
  constexpr size_t kAhead = 16;
  const std::vector<uint64_t>& keys = names.keys_;
  const char* long_name = names.long_text_.data();
  const uint32_t* long_size = names.long_sizes_.data();
  for (size_t k = 0; k < keys.size(); ++k) {
    if (k + kAhead < keys.size()) __builtin_prefetch(&slots_[home_of(keys[k + kAhead])]);
    const uint64_t& key = keys[k];
    std::string_view name(reinterpret_cast<const char*>(&key), key >> kSizeShift);
    if (key >= kLong) {
      name = {long_name, *long_size++};
      long_name += name.size();
    }
    ids.push_back(id_of(key, name));
  }
}

std::vector<std::string> Numbering::sort(std::span<std::vector<int32_t>> axes) {
  std::vector<std::pair<SortKey, int32_t>> order(starts_.size() - 1);
  for (int32_t id = 0; id < std::ssize(order); ++id) order[id] = {sort_key(name_of(id)), id};
  std::ranges::sort(order);
  std::vector<std::string> names;
  std::vector<int32_t> ranks(order.size());
  for (const auto& [key, id] : order) {
    ranks[id] = static_cast<int32_t>(names.size());
    names.emplace_back(std::get<4>(key));
  }
  for (std::vector<int32_t>& axis : axes) {
    in_shares(shares_for(std::ssize(axis)), std::ssize(axis), [&](int, int64_t first, int64_t end) {
      for (int64_t k = first; k < end; ++k) axis[k] = ranks[axis[k]];
    });
  }
  return names;
}

std::optional<std::string> note_on_look_alikes(std::span<const std::string> names) {
  std::unordered_map<std::string, std::string_view> seen;
  for (const std::string& name : names) {
    if (parse_integer(name)) continue;
    const std::string plain = lower_case(name).substr(0, name.find_last_not_of('.') + 1);
    if (const auto [other, is_new] = seen.emplace(plain, name); !is_new) {
      return fmt::format("{} and {} count as two names", excerpt(other->second), excerpt(name));
    }
  }
  return std::nullopt;
}

std::string not_an_id(std::string_view word) {
  return fmt::format(
      "expected a node's id, from 0 to {}, but found {}; for names or other ids, --relabel numbers "
      "the nodes and writes the mapping",
      kMaxExtent - 1, excerpt(word));
}

std::string mapping_text(const LoadedGraph& graph) {
  const bool has_relations = !graph.relation_names.empty();
  std::string text = has_relations ? "id,name,kind\n" : "id,name\n";
  append_rows(text, graph.node_names, has_relations ? ",node\n" : "\n");
  append_rows(text, graph.relation_names, ",relation\n");
  return text;
}

}  // namespace sptune
