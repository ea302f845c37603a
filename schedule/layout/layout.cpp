#include "schedule/layout/layout.h"

namespace sptune {

std::vector<RowClass> row_classes(const Layout& layout) {
  std::vector<RowClass> classes;
  for (int rows = layout.group_rows; rows > 1; rows /= 2) classes.push_back({.rows = rows});
  for (int length = 1; length <= layout.buckets; ++length) classes.push_back({.length = length});
  classes.emplace_back();
  if (layout.hub_entries > 0) classes.push_back({.piece = true});
  return classes;
}

}  // namespace sptune
