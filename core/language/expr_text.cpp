// Prints expressions, with the parentheses that precedence needs.
#include <fmt/format.h>

#include "core/language/expr.h"

namespace sptune {
namespace {

enum Precedence : uint8_t { kIf, kOr, kAnd, kNot, kCompare, kSum, kProduct, kSign, kAtom };

struct Notation {
  std::string_view symbol;
  Precedence precedence = kAtom;  ///< `kAtom` for a function.
};

Notation notation(Op op) {
  switch (op) {
    case Op::Add: return {"+", kSum};
    case Op::Sub: return {"-", kSum};
    case Op::Mul: return {"*", kProduct};
    case Op::Div: return {"/", kProduct};
    case Op::Mod: return {"%", kProduct};
    case Op::Less: return {"<", kCompare};
    case Op::LessEqual: return {"<=", kCompare};
    case Op::Equal: return {"==", kCompare};
    case Op::And: return {"and", kAnd};
    case Op::Or: return {"or", kOr};
    case Op::Not: return {"not ", kNot};
    case Op::Neg: return {"-", kSign};
    case Op::Select: return {"if", kIf};
    case Op::Stored: return {"in", kCompare};
    case Op::Min: return {"minimum"};
    case Op::Max: return {"maximum"};
    case Op::ToReal: return {"real"};
    case Op::Abs: return {"abs"};
    case Op::Sqrt: return {"sqrt"};
    case Op::Exp: return {"exp"};
    case Op::Log: return {"log"};
    case Op::Tanh: return {"tanh"};
    case Op::Sigmoid: return {"sigmoid"};
    case Op::Popcount: return {"popcount"};
    default: return {};
  }
}

std::string operand(const Expr& expr, int least) {
  const std::string text = to_string(expr);
  return notation(expr->op).precedence < least ? "(" + text + ")" : text;
}

std::string constant(const Node& node) {
  if (node.type == Type::Bool) return node.integer != 0 ? "true" : "false";
  if (node.type == Type::Int) return std::to_string(node.integer);
  const std::string text = fmt::format("{}", node.real);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

}  // namespace

std::string to_string(const Expr& expr) {
  const std::vector<Expr>& args = expr->args;
  switch (expr->op) {
    case Op::Constant: return constant(*expr);
    case Op::Var: return expr->name;
    case Op::Load: return fmt::format("{}[{}]", expr->name, to_string(args));
    case Op::Reduced: return "reduced";
    case Op::Length: return fmt::format("length({}[{}])", expr->name, to_string(args));
    case Op::Aligned: return fmt::format("aligned({})", expr->name);
    case Op::Tile: return fmt::format("minimum({}, {})", to_string(args[0]), to_string(args[1]));
    case Op::Stored:
      return fmt::format("{} in {}[{}]", operand(args.back(), kSum), expr->name,
                         to_string(std::vector(args.begin(), args.end() - 1)));
    case Op::Pick:
      return fmt::format("({})[{}]", to_string(std::vector(args.begin() + 1, args.end())),
                         to_string(args[0]));
    case Op::Search:
      return fmt::format("first({} in {}..{}: {})", expr->name, to_string(args[0]),
                         to_string(args[1]), to_string(args[2]));
    case Op::Select:
      return fmt::format("if {} then {} else {}", to_string(args[0]), operand(args[1], kOr),
                         to_string(args[2]));
    default: break;
  }
  const auto [symbol, precedence] = notation(expr->op);
  if (precedence == kAtom) return fmt::format("{}({})", symbol, to_string(args));
  if (args.size() == 1) return fmt::format("{}{}", symbol, operand(args[0], precedence));
  if (expr->op == Op::Add && args[1]->integer < 0) {
    return fmt::format("{} - {}", operand(args[0], kSum), to_string(args[1]).substr(1));
  }
  return fmt::format("{} {} {}", operand(args[0], precedence), symbol,
                     operand(args[1], precedence + 1));
}

std::string to_string(const std::vector<Expr>& list) {
  std::string text;
  for (const Expr& expr : list) text += (text.empty() ? "" : ", ") + to_string(expr);
  return text;
}

}  // namespace sptune
