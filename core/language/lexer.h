// Cuts an operator's text into tokens.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/language/program.h"

namespace sptune {

struct Token {
  enum class Kind : uint8_t { Name, Keyword, Number, Symbol, End };
  Kind kind = Kind::End;
  std::string_view text;  ///< A name keeps the mark of a transpose: `A'`.
  Place place;
};

/// Without comments and white space, and closed by an `End`. The tokens point into `text`.
std::vector<Token> tokenize(std::string_view text, std::string_view origin);

}  // namespace sptune
