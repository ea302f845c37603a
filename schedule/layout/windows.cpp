#include "schedule/layout/windows.h"

#include <algorithm>
#include <span>

namespace sptune {
namespace {

constexpr int64_t kWindowRows = 256;
/// A window's work is this fraction of the whole, within the two bounds that follow.
constexpr int64_t kWantedWindows = 96;
constexpr int64_t kLeastWindowWork = 256;
constexpr int64_t kMostWindowWork = 1 << 16;

int64_t work_of(int64_t rows, int64_t entries) { return kRowWork * rows + 2 * entries; }

class WindowCutter {
 public:
  WindowCutter(const Level& level, const Layout& layout)
      : level_(level), layout_(layout), classes_(row_classes(layout)) {
    const int64_t rows = level.offsets.size() - 1;
    int64_t listed_rows = 0;
    for (uint32_t row = 0; row < rows; ++row) listed_rows += pieces(length(row));
    const int64_t work = work_of(listed_rows, level.offsets.back());
    window_work_ = std::clamp(work / kWantedWindows, kLeastWindowWork, kMostWindowWork);
    const int64_t most_windows = layout.window_groups > 0
                                     ? listed_rows / layout.window_groups + 1
                                     : listed_rows / kWindowRows + work / window_work_ + 1;
    spare_words_ = spare_words_an_entry(listed_rows, most_windows);
  }

  Windows cut(const Lists& groups) const {
    std::vector<Visit> visits;
    visits.reserve(groups.size());
    for (uint32_t group = 0; group < groups.size(); ++group) add_group(groups[group], visits);
    if (layout_.degree_window > 0) sort_by_length(visits);
    if (layout_.hub_entries > 0) visits = cut_hubs(visits);

    Windows windows;
    int64_t rows = 0;
    int64_t entries = 0;
    for (size_t v = 0; v < visits.size(); ++v) {
      rows += classes_[visits[v].row_class].rows;
      entries += visits[v].entries;
      const bool full = layout_.window_groups > 0
                            ? (v + 1) % layout_.window_groups == 0
                            : rows >= kWindowRows || work_of(rows, entries) >= window_work_;
      if (!full && v + 1 < visits.size()) continue;
      std::ranges::stable_sort(std::span(visits).first(v + 1).subspan(windows.starts.back()), {},
                               &Visit::row_class);
      windows.starts.push_back(v + 1);
      rows = entries = 0;
    }
    windows.visits = std::move(visits);
    return windows;
  }

 private:
  int64_t length(uint32_t row) const { return level_.offsets[row + 1] - level_.offsets[row]; }

  int64_t pieces(int64_t entries) const {
    const bool is_hub = layout_.hub_entries > 0 && entries > layout_.hub_entries;
    return is_hub ? (entries - 1) / layout_.hub_entries + 1 : 1;
  }

  /// The 32-bit words left of twice the CSR's size when every row is single, shared between the
  /// entries. A group may spend its entries' share on its longer tables.
  double spare_words_an_entry(int64_t listed_rows, int64_t windows) const {
    const int64_t rows = level_.offsets.size() - 1;
    const int64_t entries = level_.offsets.back();
    const int64_t allowed = 2 * (rows + 1 + 2 * entries);
    const int64_t row_words = listed_rows * (1 + segment_words()) + 2 * (listed_rows - rows);
    const int64_t window_words = (windows + 1) * (3 + 2 * std::ssize(classes_));
    const int64_t used = 2 * entries + row_words + window_words + kFixedWords;
    return static_cast<double>(allowed - used) / static_cast<double>(entries + 1);
  }

  /// An offset and a slot in each block.
  int64_t segment_words() const { return int64_t{2} * layout_.column_blocks; }

  uint32_t class_of(int rows, int64_t entries) const {
    if (rows > 1) return rows == layout_.group_rows ? 0 : 1;
    if (pieces(entries) > 1) return classes_.size() - 1;
    const int64_t first_bucket = layout_.group_rows / 2;
    const bool has_bucket = entries >= 1 && entries <= layout_.buckets;
    return first_bucket + (has_bucket ? entries - 1 : layout_.buckets);
  }

  void add_group(std::span<const uint32_t> members, std::vector<Visit>& visits) const {
    const int rows = static_cast<int>(members.size());
    int64_t entries = 0;
    bool has_hub = false;
    for (const uint32_t row : members) {
      entries += length(row);
      has_hub = has_hub || pieces(length(row)) > 1;
    }
    const int64_t more_words = (RowClass{.rows = rows}.sets() - rows) * segment_words();
    const bool affordable =
        static_cast<double>(more_words) <= spare_words_ * static_cast<double>(entries);
    if (rows > 1 && (has_hub || !affordable)) {
      add_group(members.first(rows / 2), visits);
      add_group(members.last(rows / 2), visits);
      return;
    }
    Visit visit = {.entries = static_cast<uint32_t>(entries), .row_class = class_of(rows, entries)};
    std::ranges::copy(members, visit.rows.begin());
    visits.push_back(visit);
  }

  void sort_by_length(std::span<Visit> visits) const {
    while (!visits.empty()) {
      size_t count = 0;
      for (int64_t rows = 0; count < visits.size() && rows < layout_.degree_window; ++count) {
        rows += classes_[visits[count].row_class].rows;
      }
      std::ranges::stable_sort(visits.first(count), {}, &Visit::entries);
      visits = visits.subspan(count);
    }
  }

  std::vector<Visit> cut_hubs(const std::vector<Visit>& visits) const {
    std::vector<Visit> cut;
    cut.reserve(visits.size());
    for (const Visit& whole : visits) {
      const int64_t count = classes_[whole.row_class].piece ? pieces(whole.entries) : 1;
      for (int64_t piece = 0; piece < count; ++piece) {
        Visit& visit = cut.emplace_back(whole);
        visit.skipped = whole.entries * piece / count;
        visit.entries = whole.entries * (piece + 1) / count - visit.skipped;
      }
    }
    return cut;
  }

  /// The zeros after the columns, and the last element of each table.
  static constexpr int64_t kFixedWords = 72;

  const Level& level_;
  const Layout& layout_;
  std::vector<RowClass> classes_;
  int64_t window_work_ = 0;
  double spare_words_ = 0;
};

}  // namespace

uint32_t range_of(const Level& level, uint32_t row, int ranges) {
  const int64_t whole = work_of(level.offsets.size() - 1, level.offsets.back());
  return work_of(row, level.offsets[row]) * ranges / whole;
}

Windows cut_windows(const Level& level, const Lists& groups, const Layout& layout) {
  return WindowCutter(level, layout).cut(groups);
}

}  // namespace sptune
