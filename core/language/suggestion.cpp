#include "core/language/suggestion.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace sptune {
namespace {

/// Levenshtein's, ignoring case.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t k = 1; k < row.size(); ++k) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[k - 1]));
      const size_t best = std::min({row[k] + 1, row[k - 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[k], best);
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view typed, std::span<const std::string> names) {
  std::string text;
  size_t least = std::min<size_t>(typed.size() / 2, 3) + 1;
  for (const std::string& name : names) {
    const size_t distance = edit_distance(typed, name);
    if (distance >= least) continue;
    least = distance;
    text = "; did you mean '" + name + "'?";
  }
  return text;
}

std::string listing(std::span<const std::string> names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
  return text.empty() ? "none" : text;
}

}  // namespace sptune
