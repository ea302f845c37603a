// From the word that users give for a target to its description.
#pragma once

#include <optional>
#include <string_view>

#include "core/target.h"

namespace sptune {

/// The GPU that `cuda` or `cuda:N` names, or nothing for `cpu`. Throws `Error` on any other word.
std::optional<int> gpu_named(std::string_view word);

/// Throws `Error`, saying what is missing, if kernels cannot run there. `threads` is for `cpu`.
Target find_target(std::string_view word, int threads = 0);

}  // namespace sptune
