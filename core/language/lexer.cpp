#include "core/language/lexer.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/language/habits.h"

namespace sptune {
namespace {

using namespace std::string_view_literals;

constexpr std::array kKeywords{"and"sv,    "by"sv,   "dim"sv,  "else"sv,  "false"sv,  "fixed"sv,
                               "from"sv,   "if"sv,   "in"sv,   "inf"sv,   "let"sv,    "not"sv,
                               "of"sv,     "op"sv,   "or"sv,   "param"sv, "ragged"sv, "require"sv,
                               "sparse"sv, "then"sv, "true"sv, "tuple"sv};
constexpr std::array kPairs{"->"sv, "<="sv, ">="sv, "=="sv, "!="sv};
constexpr std::string_view kSingles = "()[]{},:=<>+-*/%?|";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

size_t name_length(std::string_view rest) {
  size_t end = 0;
  while (end < rest.size() && (is_letter(rest[end]) || is_digit(rest[end]))) ++end;
  return rest.substr(end).starts_with('\'') ? end + 1 : end;
}

/// Takes letters too, so that `3x` is one bad number rather than two good tokens.
size_t number_length(std::string_view rest) {
  size_t end = 1;
  for (; end < rest.size(); ++end) {
    const char c = rest[end];
    const bool sign = (c == '-' || c == '+') && (rest[end - 1] == 'e' || rest[end - 1] == 'E');
    if (!is_digit(c) && !is_letter(c) && c != '.' && !sign) break;
  }
  return end;
}

Token next_token(std::string_view rest, Place place, std::string_view origin) {
  const char first = rest.front();
  if (is_digit(first)) return {Token::Kind::Number, rest.substr(0, number_length(rest)), place};
  if (is_letter(first)) {
    const std::string_view name = rest.substr(0, name_length(rest));
    if (name.size() > kMaxNameLength) {
      fail_at(origin, place, fmt::format("a name has at most {} letters", kMaxNameLength));
    }
    const bool keyword = std::ranges::count(kKeywords, name) > 0;
    return {keyword ? Token::Kind::Keyword : Token::Kind::Name, name, place};
  }
  if (std::ranges::count(kPairs, rest.substr(0, 2)) > 0) {
    return {Token::Kind::Symbol, rest.substr(0, 2), place};
  }
  if (kSingles.find(first) != std::string_view::npos) {
    return {Token::Kind::Symbol, rest.substr(0, 1), place};
  }
  fail_at(origin, place,
          first > ' ' && first <= '~'
              ? fmt::format("unexpected character '{}'{}", first,
                            remedy_for_habit("", rest.substr(0, 1), ""))
              : fmt::format("unexpected byte 0x{:02x}", static_cast<uint8_t>(first)));
}

}  // namespace

std::vector<Token> tokenize(std::string_view text, std::string_view origin) {
  std::vector<Token> tokens;
  Place place{1, 1};
  while (!text.empty()) {
    size_t length = 1;
    if (text.front() == '\n') {
      place = {place.line + 1, 0};
    } else if (text.front() == '#') {
      length = std::min(text.find('\n'), text.size());
    } else if (text.front() != ' ' && text.front() != '\t' && text.front() != '\r') {
      length = tokens.emplace_back(next_token(text, place, origin)).text.size();
    }
    place.column += static_cast<int>(length);
    text.remove_prefix(length);
  }
  tokens.push_back({Token::Kind::End, {}, place});
  return tokens;
}

}  // namespace sptune
