#include <algorithm>
#include <cstring>
#include <type_traits>

#include "native.h"
#include "rivals.h"

namespace sptune {
namespace {

/// Rows [first, last), in tiles of `kTile` vectors. Where vectors do not divide the width, the last
/// one overlaps the one before; rows narrower than a vector are held in scalars.
template <int kWidth, int kTile>
void multiply_rows(const Product& product, int32_t first, int32_t last) {
  using Vector = std::conditional_t<(kWidth >= kLanes), Floats, float>;
  constexpr int kStep = kWidth >= kLanes ? kLanes : 1;
  constexpr int kVectors = (kWidth + kStep - 1) / kStep;
  const auto start = [](int vector) { return std::min(vector * kStep, kWidth - kStep); };

  const int32_t* offsets = product.offsets.data();
  const int32_t* columns = product.matrix.levels[1].coordinates.data();
  const auto* values = static_cast<const float*>(product.matrix.values.value().data);
  const auto* x = static_cast<const float*>(product.x.data);
  auto* y = static_cast<float*>(product.y.data);
  for (int64_t row = first; row < last; ++row) {
    const int32_t begin = offsets[row];
    const int32_t end = offsets[row + 1];
#pragma GCC unroll 32
    for (int tile = 0; tile < kVectors; tile += kTile) {
      Vector sums[kTile] = {};
      for (int32_t k = begin; k < end; ++k) {
        const float* source = x + int64_t{columns[k]} * kWidth;
#pragma GCC unroll 32
        for (int v = 0; v < kTile; ++v) {
          if (tile + v >= kVectors) continue;
          Vector loaded;
          std::memcpy(&loaded, source + start(tile + v), sizeof loaded);
          sums[v] += values[k] * loaded;
        }
      }
#pragma GCC unroll 32
      for (int v = 0; v < kTile; ++v) {
        if (tile + v < kVectors)
          std::memcpy(y + row * kWidth + start(tile + v), &sums[v], sizeof(Vector));
      }
    }
  }
}

template <int kWidth, int kTile>
Rival loop_rival(const Product& product) {
  std::vector<int32_t> bounds;
  for (int64_t part = 0; part < product.threads; ++part) {
    const int64_t entry = product.offsets.back() * part / product.threads;
    bounds.push_back(static_cast<int32_t>(std::ranges::lower_bound(product.offsets, entry) -
                                          product.offsets.begin()));
  }
  bounds.push_back(static_cast<int32_t>(product.matrix.rows()));
  return {"loop", [&product, bounds] {
#pragma omp parallel for num_threads(product.threads) schedule(static)
            for (int part = 0; part < product.threads; ++part) {
              multiply_rows<kWidth, kTile>(product, bounds[part], bounds[part + 1]);
            }
          }};
}

template <int kWidth>
void add_variants(const Product& product, std::vector<Rival>& rivals) {
  if (product.width() != kWidth) return;
  rivals.push_back(loop_rival<kWidth, 8>(product));
  if constexpr (kWidth > 4 * kLanes) rivals.push_back(loop_rival<kWidth, 4>(product));
  if constexpr (kWidth > 8 * kLanes) rivals.push_back(loop_rival<kWidth, 16>(product));
}

template <int... kWidths>
std::vector<Rival> variants(const Product& product) {
  std::vector<Rival> rivals;
  (add_variants<kWidths>(product, rivals), ...);
  return rivals;
}

}  // namespace

std::vector<Rival> loop_rivals(const Product& product) {
  if (product.x.dtype != DType::F32) return {};
  return variants<1, 7, 16, 32, 47, 64, 100, 128, 256, 602>(product);
}

}  // namespace sptune
