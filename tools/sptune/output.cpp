#include "tools/sptune/output.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <sstream>

namespace sptune {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const JsonObject& object) {
  Json json = Json::object();
  for (const auto& [name, value] : object) {
    json[name] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  return json;
}

/// File names need not be UTF-8.
void print(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

void print_json(const JsonObject& object) { print(to_json(object)); }

void print_json(const std::vector<JsonObject>& objects) {
  Json array = Json::array();
  for (const JsonObject& object : objects) array.push_back(to_json(object));
  print(array);
}

std::string duration_text(double seconds) {
  const auto [number, unit] = seconds >= 1      ? std::pair(seconds, "s")
                              : seconds >= 1e-3 ? std::pair(seconds * 1e3, "ms")
                                                : std::pair(seconds * 1e6, "us");
  const int decimals = static_cast<int>(number < 100) + static_cast<int>(number < 10);
  return fmt::format("{:.{}f} {}", number, decimals, unit);
}

std::string indented(const std::string& text) {
  std::string moved;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) moved += fmt::format("  {}\n", line);
  return moved;
}

}  // namespace sptune
