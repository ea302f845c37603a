// A list of steps, and its one text form: `[STAGE:] VERB ARGUMENT... [-> NAME...]` on each line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sptune {

/// Stored with each record. It rises when a schedule's text comes to mean other code.
inline constexpr int kCompilerVersion = 1;

struct Step {
  std::string stage;  ///< Empty for the last stage, and for a layout.
  std::string verb;
  std::vector<std::string> arguments;
  std::vector<std::string> results;  ///< Names for the loops that the step makes.

  bool operator==(const Step&) const = default;
};

using Schedule = std::vector<Step>;

/// Steps end at a line's end or a semicolon, and `#` starts a comment. Throws `Error` on an
/// unknown step or a wrong number of arguments.
Schedule parse_schedule(std::string_view text);

std::string to_string(const Step& step);
std::string to_string(const Schedule& schedule);

}  // namespace sptune
