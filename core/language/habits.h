// What people bring from other languages, and what to write here in its place.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/language/program.h"

namespace sptune {

/// "; write ...", or nothing, for a token that the parser cannot take and those around it.
std::string remedy_for_habit(std::string_view before, std::string_view found,
                             std::string_view after);

/// The same for a call of `name`, which is neither a function nor a reducer. Never empty.
std::string remedy_for_call(std::string_view name);

/// A note for each statement that visits every row and column of a sparse matrix, as it does if
/// `in A[i]` is forgotten. That is legal, but its cost grows with the square of the nodes.
std::vector<std::string> dense_visits(const Program& program);

}  // namespace sptune
