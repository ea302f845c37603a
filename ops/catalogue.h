// The built-in operators, embedded at build time, and users' own `.sp` files.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/language/program.h"

namespace sptune {

struct BuiltIn {
  std::string_view name;
  std::string_view text;

  /// The first line of the opening comment.
  std::string_view summary() const;
};

/// In alphabetical order.
std::span<const BuiltIn> built_in_operators();

/// The text of a built-in operator, or of the file if `name_or_path` ends in `.sp`. Throws `Error`
/// on an unknown name, with the nearest one.
std::string operator_text(std::string_view name_or_path);

Program load_operator(std::string_view name_or_path, const Settings& settings = {});

}  // namespace sptune
