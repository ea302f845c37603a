// A recursive-descent parser. docs/language.md gives the grammar.
#include "core/language/syntax.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "core/error.h"
#include "core/language/functions.h"
#include "core/language/habits.h"
#include "core/language/lexer.h"
#include "core/language/suggestion.h"

namespace sptune {
namespace {

using Kind = Syntax::Kind;
using Words = std::initializer_list<std::string_view>;

class Parser {
 public:
  Parser(std::string_view text, std::string_view origin)
      : origin_(origin), tokens_(tokenize(text, origin)) {}

  Definition definition() {
    while (!accept("op")) {
      if (accept("param")) {
        definition_.parameters.push_back(parameter());
      } else if (accept("dim")) {
        do {
          definition_.dims.push_back(declaration());
          definition_.dims.back().value = sum();
        } while (accept(","));
      } else {
        fail_expecting("'param', 'dim' or 'op'");
      }
    }
    definition_.place = peek().place;
    definition_.name = new_name().text;
    operands(Role::Input);
    expect("->");
    operands(Role::Output);
    definition_.body = block();
    if (peek().kind != Token::Kind::End) fail_expecting("the end of the text");
    return std::move(definition_);
  }

 private:
  using Rule = Syntax (Parser::*)();

  // Tokens.

  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() { return tokens_[next_++]; }
  bool at(Words words) const { return std::ranges::count(words, peek().text) > 0; }

  bool accept(std::string_view word) {
    if (peek().text != word) return false;
    take();
    return true;
  }

  void expect(std::string_view word, std::string_view remedy = "") {
    if (!accept(word)) fail_expecting(fmt::format("'{}'", word), remedy);
  }

  [[noreturn]] void fail_expecting(std::string_view wanted, std::string_view remedy = "") const {
    const Token& found = peek();
    const std::string_view before = next_ > 0 ? tokens_[next_ - 1].text : "";
    std::string advice = remedy_for_habit(before, found.text, peek(1).text);
    if (advice.empty()) advice = remedy;
    fail_at(origin_, found.place,
            found.kind == Token::Kind::End
                ? fmt::format("expected {}, but the text ends", wanted)
                : fmt::format("expected {}, but found '{:.64}'{}", wanted, found.text, advice));
  }

  const Token& name() {
    if (peek().kind != Token::Kind::Name) fail_expecting("a name");
    return take();
  }

  const Token& new_name() {
    if (peek().text.ends_with('\'')) fail_expecting("a name without the mark of a transpose");
    return name();
  }

  // Nodes.

  void check_nesting(int depth, Place place) const {
    if (depth <= kMaxNesting) return;
    fail_at(origin_, place, fmt::format("this nests more than {} deep", kMaxNesting));
  }

  Syntax node(Kind kind, const Token& token, std::vector<Syntax> children) const {
    Syntax made{kind, std::string(token.text), token.place, std::move(children)};
    for (const Syntax& child : made.children) made.depth = std::max(made.depth, child.depth + 1);
    check_nesting(made.depth, made.place);
    return made;
  }

  template <std::same_as<Syntax>... Children>
  Syntax node(Kind kind, const Token& token, Children... children) const {
    std::vector<Syntax> list;
    (list.push_back(std::move(children)), ...);
    return node(kind, token, std::move(list));
  }

  /// Every cycle of the grammar passes through here, which bounds the parser's own recursion.
  Syntax nested(Rule rule) {
    check_nesting(++nesting_, peek().place);
    Syntax result = (this->*rule)();
    --nesting_;
    return result;
  }

  std::vector<Syntax> separated(Rule item) {
    std::vector<Syntax> items;
    do {
      items.push_back((this->*item)());
    } while (accept(","));
    return items;
  }

  std::vector<Syntax> enclosed(std::string_view open, Rule item, std::string_view close) {
    expect(open);
    if (accept(close)) return {};
    std::vector<Syntax> items = separated(item);
    if (!accept(close)) fail_expecting(fmt::format("',' or '{}'", close));
    return items;
  }

  /// `if condition then branch else branch`
  Syntax conditional(Rule branch) {
    const Token& token = take();
    Syntax condition = expression();
    expect("then");
    Syntax if_true = nested(branch);
    expect("else");
    return node(Kind::If, token, std::move(condition), std::move(if_true), nested(branch));
  }

  // Declarations.

  Declaration declaration() {
    const Token& token = new_name();
    expect("=");
    return {std::string(token.text), token.place};
  }

  Declaration parameter() {
    Declaration declared = declaration();
    if (peek(1).text != "|" && peek(1).text != "=") {
      declared.value = expression();
      return declared;
    }
    do {
      const std::string word(new_name().text);
      declared.choices.push_back({word, accept("=") ? std::string(new_name().text) : word});
    } while (accept("|"));
    return declared;
  }

  void operands(Role role) {
    expect("(", "; a signature reads op name(A: [M, sparse N], X: [N]) -> (Y: [M])");
    if (accept(")")) return;
    do {
      const Token& token = new_name();
      expect(":", "; an operand has a shape, such as [N, F], or [] for a number");
      OperandSyntax operand{std::string(token.text), token.place, role, shape()};
      if (accept("of")) {
        operand.holds_tuples = accept("tuple");
        operand.range = sum();
      }
      if (accept("if")) operand.condition = expression();
      definition_.operands.push_back(std::move(operand));
    } while (accept(","));
    if (!accept(")")) fail_expecting("',' or ')'");
  }

  Syntax shape() {
    if (at({"if"})) return conditional(&Parser::shape);
    const Token& token = peek();
    if (peek(1).text != "/") return node(Kind::List, token, enclosed("[", &Parser::axis, "]"));
    name();
    take();
    return node(Kind::Tiles, token, enclosed("[", &Parser::expression, "]"));
  }

  Syntax axis() {
    const Token& token = peek();
    if (at({"sparse", "ragged", "fixed"})) {
      take();
      return node(Kind::Axis, token, expression());
    }
    if (peek(1).text == "[" && peek(2).text == ":") {
      name();
      next_ += 2;
      Syntax levels = expression();
      expect("]");
      return node(Kind::Prefix, token, std::move(levels));
    }
    if (token.kind == Token::Kind::Name && peek(1).kind == Token::Kind::Name) {
      take();
      const std::vector<std::string> kinds{"sparse", "ragged", "fixed"};
      fail_expecting("',' or ']'", suggestion(token.text, kinds));
    }
    Syntax extent = expression();
    const Kind kind = accept("?") ? Kind::OptionalAxis : Kind::Axis;
    return node(kind, {.place = token.place}, std::move(extent));
  }

  // Statements.

  Syntax block() {
    const Token& token = peek();
    expect("{");
    std::vector<Syntax> statements;
    while (!accept("}")) statements.push_back(nested(&Parser::statement));
    return node(Kind::List, token, std::move(statements));
  }

  Syntax statement() {
    const Token& first = peek();
    if (accept("require")) return node(Kind::Require, first, expression());
    if (accept("if")) {
      Syntax condition = expression();
      Syntax if_true = block();
      Syntax if_false = !accept("else")       ? Syntax{Kind::List}
                        : peek().text == "if" ? nested(&Parser::statement)
                                              : block();
      return node(Kind::If, first, std::move(condition), std::move(if_true), std::move(if_false));
    }
    if (accept("let")) {
      const Token& view = new_name();
      expect("=");
      Syntax base = node(Kind::Name, name());
      expect("by");
      return node(Kind::Let, view, std::move(base), node(Kind::Name, name()));
    }
    if (first.kind != Token::Kind::Name) fail_expecting("a statement or '}'");
    new_name();
    if (!at({"["})) fail_expecting("'['", "; a statement names its variables, as in n[i] = ...");
    Syntax binders = node(Kind::List, first, enclosed("[", &Parser::binder, "]"));
    expect("=");
    return node(Kind::Assign, first, std::move(binders), expression());
  }

  Syntax binder() {
    const Token& token = new_name();
    if (accept("in")) return node(Kind::Walk, token, access());
    if (accept("<")) return node(Kind::Range, token, nested(&Parser::sum));
    return node(Kind::Range, token);
  }

  // Expressions, from the loosest binding to the tightest.

  Syntax left_to_right(Words symbols, Rule operand) {
    Syntax left = (this->*operand)();
    while (at(symbols)) {
      const Token& symbol = take();
      left = node(Kind::Operator, symbol, std::move(left), (this->*operand)());
    }
    return left;
  }

  Syntax expression() { return nested(&Parser::disjunction); }
  Syntax disjunction() { return left_to_right({"or"}, &Parser::conjunction); }
  Syntax conjunction() { return left_to_right({"and"}, &Parser::negation); }

  Syntax negation() {
    if (!at({"not"})) return comparison();
    const Token& token = take();
    return node(Kind::Operator, token, nested(&Parser::negation));
  }

  /// `a <= b < c` is one node for each comparison, the first of them nested in the second.
  Syntax comparison() {
    Syntax left = left_to_right({"<", "<=", ">", ">=", "==", "!="}, &Parser::sum);
    if (!at({"in"})) return left;
    const Token& token = take();
    return node(Kind::Stored, token, std::move(left), access());
  }

  Syntax sum() { return left_to_right({"+", "-"}, &Parser::product); }
  Syntax product() { return left_to_right({"*", "/", "%"}, &Parser::factor); }

  Syntax factor() {
    const Token& token = peek();
    if (at({"if"})) return conditional(&Parser::disjunction);
    if (accept("-")) return node(Kind::Operator, token, nested(&Parser::factor));
    if (accept("(")) {
      Syntax inner = expression();
      expect(")");
      return inner;
    }
    if (token.kind == Token::Kind::Number || at({"true", "false", "inf"})) {
      return node(Kind::Literal, take());
    }
    if (token.kind != Token::Kind::Name) fail_expecting("an expression");
    if (peek(1).text == "[") return access();
    if (peek(1).text != "(") return node(Kind::Name, take());
    take();
    if (is_reducer(token)) return reduction(token);
    return node(Kind::Call, token, enclosed("(", &Parser::expression, ")"));
  }

  Syntax access() {
    const Token& token = name();
    if (!at({"["})) fail_expecting("'['", fmt::format("; name the row, as in {}[i]", token.text));
    return node(Kind::Access, token, enclosed("[", &Parser::expression, "]"));
  }

  /// Of a name before `(`. A parameter's choices are all of the kind of its first.
  bool is_reducer(const Token& token) const {
    std::string_view meaning = token.text;
    for (const Declaration& declared : definition_.parameters) {
      if (declared.name == token.text && !declared.choices.empty()) {
        meaning = declared.choices.front().meaning;
      }
    }
    if (find_reducer(meaning)) return true;
    if (find_function(meaning) != nullptr) return false;
    fail_at(origin_, token.place,
            fmt::format("'{}' is neither a function nor a reducer{}", meaning,
                        remedy_for_call(meaning)));
  }

  Syntax reduction(const Token& reducer) {
    expect("(");
    const bool starts_as_value = peek().kind != Token::Kind::Name || peek(1).text == "[";
    if (starts_as_value && (reducer.text == "max" || reducer.text == "min")) {
      fail_at(origin_, reducer.place,
              fmt::format("'{0}' reduces over variables; for two values write {0}imum(a, b)",
                          reducer.text));
    }
    Syntax binders = node(Kind::List, reducer, separated(&Parser::binder));
    Syntax guard = accept("if") ? expression() : Syntax{};
    Syntax start = accept("from") ? expression() : Syntax{};
    if (!accept(")")) {
      fail_expecting("')' after the reduction's variables",
                     "; the value follows them, as in sum(j in A[i]) X[j, f]");
    }
    return node(Kind::Reduce, reducer, std::move(binders), std::move(guard), std::move(start),
                nested(&Parser::product));
  }

  std::string_view origin_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  int nesting_ = 0;
  Definition definition_;
};

}  // namespace

Definition parse_definition(std::string_view text, std::string_view origin) {
  return Parser(text, origin).definition();
}

}  // namespace sptune
