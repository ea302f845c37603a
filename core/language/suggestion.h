// The remedy for a mistyped name.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace sptune {

/// "; did you mean 'spmm'?" if one of `names` is a few edits away from `typed`, else nothing.
std::string suggestion(std::string_view typed, std::span<const std::string> names);

/// "a, b, c", or "none".
std::string listing(std::span<const std::string> names);

}  // namespace sptune
