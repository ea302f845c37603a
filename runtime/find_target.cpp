#include "runtime/find_target.h"

#include <charconv>

#include "core/error.h"
#include "runtime/cuda/device.h"

namespace sptune {

std::optional<int> gpu_named(std::string_view word) {
  if (word == "cpu") return std::nullopt;
  if (word == "cuda") return 0;
  constexpr std::string_view kPrefix = "cuda:";
  if (word.starts_with(kPrefix)) {
    uint16_t ordinal = 0;
    const auto [end, error] = std::from_chars(word.begin() + kPrefix.size(), word.end(), ordinal);
    if (error == std::errc() && end == word.end()) return ordinal;
  }
  throw Error("the target must be cpu, cuda or cuda:N, not '{}'", word.substr(0, 40));
}

Target find_target(std::string_view word, int threads) {
  const std::optional<int> ordinal = gpu_named(word);
  return ordinal ? cuda::gpu_target(*ordinal) : host_target(threads);
}

}  // namespace sptune
