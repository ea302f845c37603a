#include "core/data/copy_elements.h"

#include <algorithm>
#include <cstring>

#include "core/data/scalar.h"
#include "core/data/shares.h"
#include "core/error.h"

namespace sptune {
namespace {

/// One axis of a copy, with its steps in bytes.
struct CopyAxis {
  int64_t extent = 1;
  int64_t from_step = 0;
  int64_t to_step = 0;
};

/// Operands may have any alignment, so elements move through memcpy. Constant steps let the
/// compiler use vectors.
template <typename From, typename To>
void copy_steps(const char* from, char* to, int64_t count, auto from_step, auto to_step) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    From element;
    std::memcpy(&element, from + i * from_step, sizeof element);
    const auto converted = static_cast<To>(element);
    std::memcpy(to + i * to_step, &converted, sizeof converted);
  }
}

template <int64_t Bytes>
constexpr std::integral_constant<int64_t, Bytes> kStep;

template <typename From, typename To>
void copy_run(const char* from, char* to, CopyAxis axis) {
  const auto with_steps = [&](auto from_step, auto to_step) {
    copy_steps<From, To>(from, to, axis.extent, from_step, to_step);
  };
  constexpr auto kNextTo = kStep<sizeof(To)>;
  const bool is_dense = axis.to_step == kNextTo && axis.from_step == sizeof(From);
  if constexpr (std::is_same_v<From, To>) {
    if (is_dense) return static_cast<void>(std::memcpy(to, from, axis.extent * sizeof(To)));
    if (axis.to_step == kNextTo && axis.from_step == 0) return with_steps(kStep<0>, kNextTo);
    if (axis.to_step == kNextTo && axis.from_step == 2 * kNextTo) {
      return with_steps(kStep<2 * kNextTo>, kNextTo);
    }
  } else if constexpr (std::is_arithmetic_v<From> && std::is_arithmetic_v<To>) {
    if (is_dense) return with_steps(kStep<sizeof(From)>, kNextTo);
  }
  with_steps(axis.from_step, axis.to_step);
}

/// Four rows of four 32-bit elements become four columns.
void transpose_square(const char* from, int64_t from_step, char* to, int64_t to_step) {
  using Four = uint32_t __attribute__((vector_size(16)));
  Four a, b, c, d;
  std::memcpy(&a, from, sizeof a);
  std::memcpy(&b, from + from_step, sizeof b);
  std::memcpy(&c, from + 2 * from_step, sizeof c);
  std::memcpy(&d, from + 3 * from_step, sizeof d);
  const auto store_two = [&](Four upper, Four lower) {
    const Four first = __builtin_shufflevector(upper, lower, 0, 1, 4, 5);
    const Four second = __builtin_shufflevector(upper, lower, 2, 3, 6, 7);
    std::memcpy(to, &first, sizeof first);
    std::memcpy(to + to_step, &second, sizeof second);
    to += 2 * to_step;
  };
  store_two(__builtin_shufflevector(a, b, 0, 4, 1, 5), __builtin_shufflevector(c, d, 0, 4, 1, 5));
  store_two(__builtin_shufflevector(a, b, 2, 6, 3, 7), __builtin_shufflevector(c, d, 2, 6, 3, 7));
}

template <typename From, typename To>
void copy_rows(const char* from, char* to, CopyAxis rows, CopyAxis run) {
  for (int64_t i = 0; i < rows.extent; ++i) {
    copy_run<From, To>(from + i * rows.from_step, to + i * rows.to_step, run);
  }
}

/// A plane whose rows lie closer together in `from` than the elements of each: in tiles, so that
/// every cache line is used up while it is at hand.
template <typename From, typename To>
void copy_tiles(const char* from, char* to, CopyAxis rows, CopyAxis run) {
  constexpr int64_t kHeight = 64;
  constexpr int64_t kWidth = 16;
  const bool by_squares =
      std::is_same_v<From, To> && sizeof(To) == 4 && rows.from_step == 4 && run.to_step == 4;
  for (int64_t top = 0; top < rows.extent; top += kHeight) {
    for (int64_t left = 0; left < run.extent; left += kWidth) {
      const int64_t height = std::min(kHeight, rows.extent - top);
      const int64_t width = std::min(kWidth, run.extent - left);
      const char* source = from + top * rows.from_step + left * run.from_step;
      char* target = to + top * rows.to_step + left * run.to_step;
      if (!by_squares || height % 4 != 0 || width % 4 != 0) {
        copy_rows<From, To>(source, target, {height, rows.from_step, rows.to_step},
                            {width, run.from_step, run.to_step});
        continue;
      }
      for (int64_t j = 0; j < width; j += 4) {
        for (int64_t i = 0; i < height; i += 4) {
          transpose_square(source + 4 * i + j * run.from_step, run.from_step,
                           target + i * rows.to_step + 4 * j, rows.to_step);
        }
      }
    }
  }
}

using CopyPlane = void (*)(const char*, char*, CopyAxis, CopyAxis);

CopyPlane plane_copier(DType from, DType to, bool in_tiles) {
  return with_scalar_type(from, [&]<typename From>(From) {
    return with_scalar_type(to, [&]<typename To>(To) -> CopyPlane {
      return in_tiles ? copy_tiles<From, To> : copy_rows<From, To>;
    });
  });
}

/// Leaves out axes of one element, and merges neighbours that both tensors store as one run.
/// At least two remain.
std::vector<CopyAxis> copy_axes(const Tensor& from, const Tensor& to) {
  const Shape from_strides = strides_of(from);
  const Shape to_strides = strides_of(to);
  std::vector<CopyAxis> axes;
  for (size_t a = 0; a < from.shape.size(); ++a) {
    CopyAxis axis{from.shape[a], from_strides[a] * byte_size(from.dtype),
                  to_strides[a] * byte_size(to.dtype)};
    if (axis.extent == 1) continue;
    if (!axes.empty() && axes.back().from_step == axis.from_step * axis.extent &&
        axes.back().to_step == axis.to_step * axis.extent) {
      axis.extent *= axes.back().extent;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  while (axes.size() < 2) axes.emplace(axes.begin());
  return axes;
}

void copy_nest(const char* from, char* to, std::span<const CopyAxis> axes, CopyPlane copy) {
  const CopyAxis& outer = axes.front();
  if (axes.size() == 2) {
    copy(from, to, outer, axes.back());
    return;
  }
  for (int64_t i = 0; i < outer.extent; ++i) {
    copy_nest(from + i * outer.from_step, to + i * outer.to_step, axes.subspan(1), copy);
  }
}

}  // namespace

void copy_on_threads(const Tensor& from, const Tensor& to, int threads) {
  SPTUNE_ASSERT(from.shape == to.shape);
  if (from.size() == 0) return;
  std::vector<CopyAxis> axes = copy_axes(from, to);
  const auto is_transposed = [](const std::vector<CopyAxis>& plane, int64_t CopyAxis::* step) {
    const int64_t between_rows = std::abs(plane.end()[-2].*step);
    return between_rows != 0 && between_rows < std::abs(plane.back().*step);
  };
  if (is_transposed(axes, &CopyAxis::to_step)) std::swap(axes.end()[-2], axes.back());
  const CopyPlane copy =
      plane_copier(from.dtype, to.dtype, is_transposed(axes, &CopyAxis::from_step));

  const int shares = shares_for(to.bytes() / 8, threads);
  auto cut = std::ranges::find_if(axes, [&](CopyAxis axis) { return axis.extent >= 8 * shares; });
  if (cut == axes.end()) cut = std::ranges::max_element(axes, {}, &CopyAxis::extent);
  std::vector<std::vector<CopyAxis>> parts(shares, axes);
  const auto copy_part = [&](int share, int64_t first, int64_t end) {
    parts[share][cut - axes.begin()].extent = end - first;
    copy_nest(static_cast<const char*>(from.data) + first * cut->from_step,
              static_cast<char*>(to.data) + first * cut->to_step, parts[share], copy);
  };
  in_shares(shares, cut->extent, copy_part, threads);
}

void copy_elements(const Tensor& from, const Tensor& to) { copy_on_threads(from, to, 0); }

}  // namespace sptune
