#include "measure/output_check.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "core/error.h"
#include "core/workload/reference.h"
#include "db/record.h"

namespace sptune {
namespace {

using Tolerance = OutputCheck::Tolerance;

/// Elements that a thread takes at a time.
constexpr int64_t kChunk = 1 << 14;

/// The largest relative error of one rounding.
double roundoff(DType dtype) {
  switch (dtype) {
    case DType::F64: return 0x1p-53;
    case DType::BF16: return 0x1p-8;
    case DType::F16: return 0x1p-11;
    default: return 0x1p-24;
  }
}

/// About the most terms that one reduction has.
int64_t longest_sum(const Workload& workload) {
  int64_t longest = 1;
  for (const auto& [name, size] : key_dims(workload)) longest = std::max(longest, size);
  for (const auto& [name, structure] : workload.structures) {
    for (const Level& level : structure.levels) longest = std::max(longest, longest_run(level));
  }
  return longest;
}

double largest_finite(const Tensor& tensor) {
  const int64_t size = tensor.size();
  double largest = 0;
#pragma omp parallel for reduction(max : largest) if (size > kChunk)
  for (int64_t i = 0; i < size; ++i) {
    const double magnitude = std::abs(tensor.get(i));
    if (std::isfinite(magnitude)) largest = std::max(largest, magnitude);
  }
  return largest;
}

/// Terms of mixed sign leave an error that grows with the root of their number, and does not shrink
/// when the result cancels; terms of one sign leave an error relative to the result. One dropped
/// term exceeds both up to about a million terms.
Tolerance tolerance_for(const Tensor& expected, double terms) {
  const double arithmetic = roundoff(compute_type(expected.dtype));
  const double smallest_f16 = expected.dtype == DType::F16 ? 0x1p-24 : 0;
  return {.absolute =
              arithmetic * (128 + 4 * std::sqrt(terms)) * largest_finite(expected) + smallest_f16,
          .relative = 2.5 * roundoff(expected.dtype) + std::min(arithmetic * terms / 4, 0.01)};
}

bool agree(double actual, double expected, Tolerance tolerance) {
  if (!std::isfinite(expected)) {
    return actual == expected || (std::isnan(actual) && std::isnan(expected));
  }
  return std::abs(actual - expected) <=
         tolerance.absolute + tolerance.relative * std::abs(expected);
}

/// A vectorised `agree` over a range, which leaves NaN and infinity undecided.
template <typename T>
bool plainly_agree(const Tensor& actual, const Tensor& expected, int64_t begin, int64_t end,
                   Tolerance tolerance) {
  const T* a = static_cast<const T*>(actual.data);
  const T* e = static_cast<const T*>(expected.data);
  const auto absolute = static_cast<T>(tolerance.absolute);
  const auto relative = static_cast<T>(tolerance.relative);
  T doubtful = 0;
#pragma omp simd reduction(+ : doubtful)
  for (int64_t i = begin; i < end; ++i) {
    doubtful += std::abs(a[i] - e[i]) - relative * std::abs(e[i]) <= absolute ? T{0} : T{1};
  }
  return doubtful == 0;
}

/// The first element in [begin, end) that differs, else `end`.
int64_t first_difference(const Tensor& actual, const Tensor& expected, int64_t begin, int64_t end,
                         Tolerance tolerance) {
  if (actual.dtype == DType::F32 && plainly_agree<float>(actual, expected, begin, end, tolerance)) {
    return end;
  }
  if (actual.dtype == DType::F64 &&
      plainly_agree<double>(actual, expected, begin, end, tolerance)) {
    return end;
  }
  const bool halves = byte_size(actual.dtype) == 2;  // These round alike nearly everywhere.
  const auto* a = static_cast<const uint16_t*>(actual.data);
  const auto* e = static_cast<const uint16_t*>(expected.data);
  for (int64_t i = begin; i < end; ++i) {
    if (halves && a[i] == e[i]) continue;
    if (!agree(actual.get(i), expected.get(i), tolerance)) return i;
  }
  return end;
}

/// The longest row and the shortest, in each quarter of the rows.
std::vector<int64_t> extreme_rows(const SparseTensor& structure) {
  const Array<int64_t>& offsets = structure.levels[1].offsets;
  const auto length = [&](int64_t row) { return offsets[row + 1] - offsets[row]; };
  const int64_t part = structure.rows() / 4 + 1;
  std::vector<int64_t> rows;
  for (int64_t begin = 0; begin < structure.rows(); begin += part) {
    int64_t longest = begin;
    int64_t shortest = begin;
    for (int64_t row = begin; row < std::min(begin + part, structure.rows()); ++row) {
      if (length(row) > length(longest)) longest = row;
      if (length(row) < length(shortest)) shortest = row;
    }
    rows.insert(rows.end(), {longest, shortest});
  }
  return rows;
}

std::vector<int64_t> sample_elements(const Workload& workload, const Tensor& output) {
  constexpr int kRandomElements = 48;
  const int64_t size = output.size();
  if (size == 0) return {};
  std::mt19937_64 random(size);
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  std::vector<int64_t> elements{0, size - 1};
  for (int i = 0; i < kRandomElements; ++i) elements.push_back(below(size));

  // An axis as long as a structure's rows, or as its entries, is taken to run over them.
  for (const auto& [name, structure] : workload.structures) {
    const Array<int64_t>& offsets = structure.levels[1].offsets;
    for (const int64_t row : extreme_rows(structure)) {
      int64_t stride = size;
      for (const int64_t extent : output.shape) {
        stride /= extent;
        if (extent == structure.rows()) elements.push_back(row * stride + below(stride));
        if (structure.rank() == 2 && extent == structure.entries() &&
            offsets[row] < offsets[row + 1]) {
          const int64_t last = offsets[row + 1] - 1;
          const int64_t entry = structure.origin.empty() ? last : structure.origin[last];
          elements.push_back(entry % extent * stride + below(stride));
        }
      }
    }
  }
  std::ranges::sort(elements);
  elements.erase(std::unique(elements.begin(), elements.end()), elements.end());
  return elements;
}

std::string describe(std::string_view name, int64_t element, double actual, double expected) {
  return fmt::format("element {} of {} is {:.9g}, but should be {:.9g}", element, name, actual,
                     expected);
}

}  // namespace

void poison(const Tensors& outputs) {
  for (const auto& named : outputs) {
    auto* bytes = static_cast<std::byte*>(named.second.data);
    const int64_t size = named.second.bytes();
#pragma omp parallel for if (size > 16 * kChunk)
    for (int64_t begin = 0; begin < size; begin += kChunk) {
      std::memset(bytes + begin, 0xff, std::min(kChunk, size - begin));  // NaN in every real type.
    }
  }
}

OutputCheck::OutputCheck(Workload workload, Tensors expected)
    : workload_(std::move(workload)), expected_(std::move(expected)) {
  const auto terms = static_cast<double>(longest_sum(workload_));
  for (const auto& [name, tensor] : expected_) tolerances_[name] = tolerance_for(tensor, terms);
}

std::optional<std::string> OutputCheck::against_interpreter(const Tensors& inputs) const {
  for (const auto& [name, tensor] : expected_) {
    const std::vector<int64_t> elements = sample_elements(workload_, tensor);
    const std::vector<double> exact = interpret_elements(workload_, inputs, name, elements);
    const Tensor stored = make_tensor(tensor.dtype, {std::ssize(exact)}, exact);
    for (int64_t i = 0; i < std::ssize(elements); ++i) {
      if (!agree(tensor.get(elements[i]), stored.get(i), tolerances_.at(name))) {
        return describe(name, elements[i], tensor.get(elements[i]), exact[i]);
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> OutputCheck::against(const Tensors& outputs) const {
  for (const auto& named : expected_) {
    const Tensor& expected = named.second;
    const Tensor& actual = outputs.at(named.first);
    const Tolerance tolerance = tolerances_.at(named.first);
    const int64_t size = expected.size();
    int64_t first = size;
#pragma omp parallel for reduction(min : first) if (size > 4 * kChunk)
    for (int64_t begin = 0; begin < size; begin += kChunk) {
      const int64_t end = std::min(begin + kChunk, size);
      const int64_t found = first_difference(actual, expected, begin, end, tolerance);
      if (found < end) first = std::min(first, found);
    }
    if (first < size) return describe(named.first, first, actual.get(first), expected.get(first));
  }
  return std::nullopt;
}

}  // namespace sptune
