// The language's named functions and reducers.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/language/program.h"

namespace sptune {

struct Function {
  std::string_view name;
  size_t arity = 1;
  Expr (*apply)(std::span<const Expr> args) = nullptr;
};

const Function* find_function(std::string_view name);
std::optional<Reducer> find_reducer(std::string_view name);
std::vector<std::string> function_and_reducer_names();

}  // namespace sptune
