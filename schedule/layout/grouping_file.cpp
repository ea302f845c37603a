#include "schedule/layout/grouping_file.h"

#include <fmt/core.h>

#include <cstring>

#include "core/data/hash.h"
#include "schedule/schedule.h"

namespace sptune {
namespace {

constexpr int64_t kFewestEntries = 20'000;

template <typename Numbers>
std::string_view bytes_of(const Numbers& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(numbers[0])};
}

std::vector<uint32_t> numbers_in(std::string_view bytes) {
  std::vector<uint32_t> numbers(bytes.size() / sizeof(uint32_t));
  std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(uint32_t));
  return numbers;
}

}  // namespace

GroupingFile::GroupingFile(const DiskCache& cache, const SparseTensor& matrix, const Layout& layout)
    : rows_(matrix.rows()) {
  const bool costly = layout.order != RowOrder::Natural || layout.group_rows > 1;
  if (!costly || !cache.keeps_anything() || matrix.positions(1) < kFewestEntries) return;
  cache_ = cache;
  const Level& level = matrix.levels[1];
  key_ =
      fmt::format("rows {} {} {} {} {} {} {} {}", kCompilerVersion, static_cast<int>(layout.order),
                  layout.ranges, layout.group_rows, layout.group_saving, level.extent,
                  hex_digest(bytes_of(level.offsets)), hex_digest(bytes_of(level.coordinates)));
}

std::optional<Lists> GroupingFile::read() const {
  const std::optional<std::string> stored = cache_.read(key_);
  const size_t item_bytes = rows_ * sizeof(uint32_t);
  if (!stored || stored->size() <= item_bytes) return std::nullopt;
  const std::string_view bytes = *stored;
  return Lists{numbers_in(bytes.substr(item_bytes)), numbers_in(bytes.substr(0, item_bytes))};
}

void GroupingFile::write(const Lists& groups) const {
  if (!cache_.keeps_anything()) return;
  cache_.write(key_, std::string(bytes_of(groups.items)).append(bytes_of(groups.starts)));
}

}  // namespace sptune
