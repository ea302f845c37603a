// The two ways to fail: `Error` for a user's mistake, `SPTUNE_ASSERT` for one of ours.
#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace sptune {

/// A mistake in what the user gave. The message names the place, the values and the remedy.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

[[noreturn]] void assertion_failed(const char* condition, const char* file, int line);

}  // namespace sptune

/// Checked in every build; throws std::logic_error.
#define SPTUNE_ASSERT(condition) \
  ((condition) ? void() : ::sptune::assertion_failed(#condition, __FILE__, __LINE__))
