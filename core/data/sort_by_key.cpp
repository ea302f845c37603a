#include "core/data/sort_by_key.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>
#include <utility>

#include "core/data/hash.h"
#include "core/data/shares.h"

namespace sptune {
namespace {

/// Between the two passes, the low bits of an entry's key lie above those of its number.
constexpr int kNumberBits = 40;

/// Whether most keys lie near the one before, as in a mesh or a batch of small graphs.
bool are_local(const Array<int32_t>& keys) {
  constexpr int kSamples = 64;
  constexpr int64_t kNear = 1024;
  int far = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    const auto entry = static_cast<int64_t>(mix_bits(sample) % (keys.size() - 1));
    far += std::abs(int64_t{keys[entry]} - keys[entry + 1]) > kNear ? 1 : 0;
  }
  return far < kSamples / 8;
}

/// Writing to more runs at once than the caches hold would miss them for every entry. So the first
/// pass leaves this many bits of the keys to a second, which has one bucket in cache at a time.
int bits_for_later(const Array<int32_t>& keys, int64_t extent) {
  constexpr int kBucketBits = 9;
  constexpr int64_t kCachedEntries = 1 << 17;
  constexpr int64_t kCachedRuns = 1 << 11;
  if (keys.size() <= kCachedEntries || extent <= kCachedRuns || are_local(keys)) return 0;
  return static_cast<int>(std::bit_width<uint64_t>(extent - 1)) - kBucketBits;
}

/// Sorts by the keys without their last `shift` bits.
SortedByKey into_buckets(const Array<int32_t>& keys, int64_t buckets, int shift,
                         const Array<int32_t>& items, const Array<int64_t>& numbers) {
  const int64_t count = keys.size();
  // Each share needs a counter for each bucket, which is to take no more memory than the result.
  const auto shares =
      static_cast<int>(std::clamp<int64_t>(2 * count / (buckets + 1), 1, shares_for(2 * count)));
  const int64_t stride = buckets + 16;  // Keeps the shares' counters on lines of their own.
  const FreshArray<int64_t> counters(shares * stride);
  in_shares(shares, count, [&, shift](int share, int64_t first, int64_t end) {
    int64_t* const counts = &counters.elements[share * stride];
    std::fill_n(counts, buckets, 0);
    for (const int32_t key : std::span(keys.data() + first, end - first)) ++counts[key >> shift];
  });
  const FreshArray<int64_t> starts(buckets + 1);
  starts.elements[0] = 0;
  for (int64_t bucket = 0, place = 0; bucket < buckets; starts.elements[++bucket] = place) {
    for (int share = 0; share < shares; ++share) {
      place += std::exchange(counters.elements[share * stride + bucket], place);
    }
  }
  SortedByKey sorted{starts.filled(), FreshArray<int64_t>(count), FreshArray<int32_t>(count)};
  in_shares(shares, count, [&](int share, int64_t first, int64_t end) {
    int64_t* const places = &counters.elements[share * stride];
    int64_t* const to_numbers = sorted.numbers.elements.data();
    int32_t* const to_items = sorted.items.elements.data();
    const int low_bits = shift;
    const int64_t low = (int64_t{1} << low_bits) - 1;
    const int64_t* const given = numbers.empty() ? nullptr : numbers.data();
    for (int64_t entry = first; entry < end; ++entry) {
      const int32_t key = keys[entry];
      const int64_t place = places[key >> low_bits]++;
      to_numbers[place] = (given != nullptr ? given[entry] : entry) | (key & low) << kNumberBits;
      to_items[place] = items[entry];
      __builtin_prefetch(to_numbers + place + 8, 1);
      __builtin_prefetch(to_items + place + 16, 1);
    }
  });
  return sorted;
}

/// Sorts the places [first, end) by the low bits, and sets where each of their runs ends.
void finish_bucket(const SortedByKey& sorted, int64_t first, int64_t end, std::span<int64_t> ends,
                   int64_t* spare_numbers, int32_t* spare_items) {
  int64_t* const numbers = sorted.numbers.elements.data();
  int32_t* const items = sorted.items.elements.data();
  std::copy(numbers + first, numbers + end, spare_numbers);
  std::copy(items + first, items + end, spare_items);
  std::ranges::fill(ends, 0);
  const int64_t count = end - first;
  for (int64_t k = 0; k < count; ++k) ++ends[spare_numbers[k] >> kNumberBits];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), first);
  for (int64_t k = 0; k < count; ++k) {
    const int64_t place = ends[spare_numbers[k] >> kNumberBits]++;
    numbers[place] = spare_numbers[k] & ((int64_t{1} << kNumberBits) - 1);
    items[place] = spare_items[k];
  }
}

}  // namespace

SortedByKey sort_by_key(const Array<int32_t>& keys, int64_t extent, const Array<int32_t>& items,
                        const Array<int64_t>& numbers) {
  const int shift = bits_for_later(keys, extent);
  const int64_t width = int64_t{1} << shift;
  const int64_t buckets = (extent + width - 1) / width;
  SortedByKey sorted = into_buckets(keys, buckets, shift, items, numbers);
  if (shift == 0) return sorted;

  const Array<int64_t> starts = sorted.offsets;
  const int64_t fullest = longest_run({.offsets = starts});
  const auto shares =
      static_cast<int>(std::min<int64_t>(shares_for(keys.size()), keys.size() / fullest));
  const FreshArray<int64_t> offsets(extent + 1);
  const FreshArray<int64_t> spare_numbers(shares * fullest);
  const FreshArray<int32_t> spare_items(shares * fullest);
  offsets.elements[0] = 0;
  std::atomic<int64_t> next = 0;
  in_shares(shares, shares, [&](int share, int64_t, int64_t) {
    for (int64_t bucket = next++; bucket < buckets; bucket = next++) {
      const int64_t key = bucket * width;
      finish_bucket(sorted, starts[bucket], starts[bucket + 1],
                    offsets.elements.subspan(key + 1, std::min(width, extent - key)),
                    &spare_numbers.elements[share * fullest],
                    &spare_items.elements[share * fullest]);
    }
  });
  sorted.offsets = offsets.filled();
  return sorted;
}

Array<int32_t> spread_over_runs(const Array<int64_t>& offsets, const Array<int32_t>& of_parents) {
  constexpr int kAtOnce = 8;
  const FreshArray<int32_t> spread(offsets.back());
  int32_t* const to = spread.elements.data();
  in_shares(shares_for(offsets.back()), offsets.size() - 1, [&](int, int64_t first, int64_t end) {
    const int64_t last = offsets[end];
    for (int64_t parent = first; parent < end; ++parent) {
      const int32_t value = of_parents.empty() ? static_cast<int32_t>(parent) : of_parents[parent];
      int64_t p = offsets[parent];
      // Short runs take no branch on their length: the next ones write over what is too much.
      if (p + kAtOnce <= last) p = std::fill_n(to + p, kAtOnce, value) - to;
      for (; p < offsets[parent + 1]; ++p) to[p] = value;
    }
  });
  return spread.filled();
}

SparseTensor exchange_axes(const Level& rows, const Array<int64_t>& numbers) {
  const SortedByKey sorted =
      sort_by_key(rows.coordinates, rows.extent, spread_over_runs(rows.offsets), numbers);
  return {
      .levels = {{rows.extent}, {rows.offsets.size() - 1, sorted.offsets, sorted.items.filled()}},
      .origin = sorted.numbers.filled()};
}

}  // namespace sptune
