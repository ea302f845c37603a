#include "core/language/habits.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/language/functions.h"
#include "core/language/suggestion.h"

namespace sptune {
namespace {

constexpr std::string_view kPower = "a power is x * x, or exp(y * log(x))";
constexpr std::string_view kNoLoops =
    "there are no loops or updates: each element is written once, as in "
    "Y[i, f] = sum(j in A[i]) X[j, f]";
constexpr std::string_view kDegree = "a row's length is (sum(k in A[i]) 1); see also mean";

/// An empty field matches any token.
struct Habit {
  std::string_view before;
  std::string_view found;
  std::string_view after;
  std::string_view remedy;
};

constexpr auto kHabits = std::to_array<Habit>({
    {"*", "*", "", kPower},
    {"", "^", "", kPower},
    {"", "+", "=", kNoLoops},
    {"for", "", "", kNoLoops},
    {"return", "", "", "the outputs are those of the signature, so nothing is returned"},
    {"]", "[", "", "indices share one pair of brackets, as in X[j, f]"},
    {"", "/", "/", "a comment starts with #"},
    {"", "?", "", "write if c then a else b"},
    {"", ";", "", "statements need nothing between them"},
    {"", ".", "", "a number starts with a digit, as in 0.5"},
    {"", "@", "", "a product of matrices is sum(k) X[i, k] * W[k, f]"},
    {"", "&", "", "write and"},
    {"", "!", "", "write not"},
});

constexpr auto kCalls = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"pow", kPower},
    {"len", kDegree},
    {"degree", kDegree},
    {"avg", "write mean"},
    {"where", "write if c then a else b"},
    {"softmax", "`sptune ops edge_softmax` shows how to write it"},
});

}  // namespace

std::string remedy_for_habit(std::string_view before, std::string_view found,
                             std::string_view after) {
  const auto fits = [](std::string_view field, std::string_view token) {
    return field.empty() || field == token;
  };
  const auto* habit = std::ranges::find_if(kHabits, [&](const Habit& known) {
    return fits(known.before, before) && fits(known.found, found) && fits(known.after, after);
  });
  return habit == kHabits.end() ? "" : fmt::format("; {}", habit->remedy);
}

std::string remedy_for_call(std::string_view name) {
  for (const auto& [known, remedy] : kCalls) {
    if (known == name) return fmt::format("; {}", remedy);
  }
  const std::vector<std::string> names = function_and_reducer_names();
  return fmt::format(" (those are {}){}", listing(names), suggestion(name, names));
}

std::vector<std::string> dense_visits(const Program& program) {
  std::vector<std::string> notes;
  for (const Stage& stage : program.stages) {
    std::vector<Variable> dense = all_variables(stage);
    std::erase_if(dense, [](const Variable& variable) { return variable.walk.has_value(); });
    for (const Operand& matrix : program.operands) {
      if (!matrix.is_sparse()) continue;
      const auto row = std::ranges::find(dense, matrix.axes[0].extent, &Variable::extent);
      const auto column = std::ranges::find_if(dense, [&](const Variable& variable) {
        return row != dense.end() && variable != *row && variable.extent == matrix.axes[1].extent;
      });
      if (column == dense.end()) continue;
      notes.push_back(fmt::format(
          "{0}:{1}:{2}: {3} visits every pair of {4} and {5}; for the stored entries alone, write "
          "{5} in {6}[{4}]",
          program.origin, stage.place.line, stage.place.column, stage.target, row->name,
          column->name, matrix.name));
      break;
    }
  }
  return notes;
}

}  // namespace sptune
