#include "schedule/schedule.h"

#include <ranges>

#include "core/error.h"
#include "core/io/lines.h"
#include "core/io/words.h"
#include "schedule/steps/steps.h"

namespace sptune {
namespace {

constexpr size_t kMaxSteps = 2000;

/// Adds the step that `text` holds, if it holds any.
void parse_step(std::string_view text, Schedule& schedule) {
  if (const std::string_view plain = trimmed(text); printable(plain) != plain) {
    throw Error("{} has a character that is not plain ASCII", excerpt(plain));
  }
  Step step;
  if (const size_t colon = text.find(':'); colon != std::string_view::npos) {
    const std::vector<std::string_view> prefix = split_words(text.substr(0, colon));
    if (prefix.size() != 1) throw Error("expected the name of one stage before `:`");
    step.stage = prefix.front();
    text.remove_prefix(colon + 1);
  }
  const std::vector<std::string_view> words = split_words(text);
  if (words.empty() && step.stage.empty()) return;
  if (!words.empty()) step.verb = words.front();
  std::vector<std::string>* list = &step.arguments;
  for (const std::string_view word : words | std::views::drop(1)) {
    if (word == "->" && list == &step.arguments) {
      list = &step.results;
    } else {
      list->emplace_back(word);
    }
  }
  verb_of(step);
  if (schedule.size() == kMaxSteps) throw Error("a schedule has at most {} steps", kMaxSteps);
  schedule.push_back(std::move(step));
}

}  // namespace

Schedule parse_schedule(std::string_view text) {
  Schedule schedule;
  const std::string plain = plain_text(text) + '\n';
  std::string_view rest = plain;
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = take_line(rest);
    try {
      for (const auto part : split_words(line.substr(0, line.find('#')), ";"))
        parse_step(part, schedule);
    } catch (const Error& error) {
      throw Error("line {} of the schedule: {}", number, error.what());
    }
  }
  return schedule;
}

std::string to_string(const Step& step) {
  std::string text = step.stage.empty() ? step.verb : step.stage + ": " + step.verb;
  for (const std::string& argument : step.arguments) text += " " + argument;
  if (!step.results.empty()) text += " ->";
  for (const std::string& result : step.results) text += " " + result;
  return text;
}

std::string to_string(const Schedule& schedule) {
  std::string text;
  for (const Step& step : schedule) text += to_string(step) + "\n";
  return text;
}

}  // namespace sptune
