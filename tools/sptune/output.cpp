#include "tools/sptune/output.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "db/record.h"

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

/// Some spreadsheets split at semicolons or tabs, and then see no quotes, so a cell may start
/// there.
std::string csv_text(std::string_view text) {
  const auto among = [](char c, std::string_view set) { return set.find(c) != std::string::npos; };
  std::string cell = "\"";
  bool at_start = true;
  for (const char c : text) {
    if (at_start && among(c, "=+-@")) cell += '\'';
    cell.append(c == '"' ? 2 : 1, c);
    at_start = among(c, ";\t\r\n") || (at_start && among(c, " \""));
  }
  return cell + '"';
}

std::string csv_cell(const JsonValue& value) {
  const auto text = []<typename Held>(const Held& held) -> std::string {
    if constexpr (std::is_arithmetic_v<Held>) {
      return fmt::format("{}", held);
    } else if constexpr (std::is_same_v<Held, std::string>) {
      return csv_text(held);
    } else if constexpr (std::is_same_v<Held, Dims> || std::is_same_v<Held, Settings>) {
      return csv_text(assignments_text(held));
    } else if constexpr (std::is_same_v<Held, std::nullptr_t>) {
      return "";
    } else {
      return csv_text(Json(held).dump());
    }
  };
  return std::visit(text, value);
}

}  // namespace

void print_json(const JsonObject& object) { print(to_json(object)); }

void print_json(const std::vector<JsonObject>& objects) {
  Json array = Json::array();
  for (const JsonObject& object : objects) array.push_back(to_json(object));
  print(array);
}

void print_csv(const JsonObject& columns, const std::vector<JsonObject>& objects) {
  const auto print_line = [](const JsonObject& object, const auto& cell) {
    std::string line;
    for (const auto& field : object) line += cell(field) + ",";
    line.pop_back();
    fmt::print("{}\n", line);
  };
  print_line(columns, [](const auto& field) { return field.first; });
  for (const JsonObject& object : objects) {
    print_line(object, [](const auto& field) { return csv_cell(field.second); });
  }
}

std::string indented(const std::string& text) {
  std::string moved;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    moved.append("  ").append(text, start, end - start) += '\n';
    start = end + 1;
  }
  return moved;
}

}  // namespace sptune
