// Literals, operators and calls: their types, and the folding of parameters.
#include <algorithm>
#include <charconv>
#include <utility>

#include "core/language/functions.h"
#include "core/language/scope.h"
#include "core/language/suggestion.h"

namespace sptune {
namespace {

using Kind = Syntax::Kind;

bool is_logic(std::string_view symbol) {
  return symbol == "and" || symbol == "or" || symbol == "not";
}

bool is_comparison(const Syntax& syntax) {
  return syntax.kind == Kind::Operator && syntax.text.find_first_of("<>=") != std::string::npos;
}

bool is_zero(const Expr& expr) {
  return expr->op == Op::Constant && expr->integer == 0 && expr->real == 0;
}

/// Like `make`, and also folds real constants, so that conditions on real parameters are decided.
Expr combine(Op op, const Expr& a, const Expr& b) {
  const Expr made = make(op, {a, b});
  if (made->op != op || a->op != Op::Constant || b->op != Op::Constant) return made;
  if (made->args[0]->type != Type::Real) return made;
  const double x = made->args[0]->real;
  const double y = made->args[1]->real;
  switch (op) {
    case Op::Add: return real(x + y);
    case Op::Sub: return real(x - y);
    case Op::Mul: return real(x * y);
    case Op::Div: return real(x / y);
    case Op::Less: return boolean(x < y);
    case Op::LessEqual: return boolean(x <= y);
    case Op::Equal: return boolean(x == y);
    default: return made;
  }
}

Expr compare(std::string_view symbol, const Expr& left, const Expr& right) {
  if (symbol == "==") return combine(Op::Equal, left, right);
  if (symbol == "!=") return make(Op::Not, {combine(Op::Equal, left, right)});
  const Op op = symbol.ends_with('=') ? Op::LessEqual : Op::Less;
  return symbol.starts_with('<') ? combine(op, left, right) : combine(op, right, left);
}

}  // namespace

Expr Scope::expression(const Syntax& syntax, Want want) {
  switch (syntax.kind) {
    case Kind::Literal: return literal(syntax);
    case Kind::Name: return name(syntax);
    case Kind::Stored: return stored(syntax);
    case Kind::If: return conditional(syntax, want);
    case Kind::Call: return call(syntax, want);
    case Kind::Access: return access(syntax);
    case Kind::Reduce: return reduction(syntax);
    default: SPTUNE_ASSERT(syntax.kind == Kind::Operator);
  }
  if (is_logic(syntax.text)) return logic(syntax);
  return is_comparison(syntax) ? comparison(syntax) : arithmetic(syntax, want);
}

Expr Scope::number(const Syntax& syntax, Want want) {
  const Expr value = expression(syntax, want);
  if (value->type == Type::Bool) {
    fail(syntax.place, "expected a number, but this is a condition; write if c then 1 else 0");
  }
  return value;
}

Expr Scope::integer(const Syntax& syntax) {
  const bool outer = std::exchange(in_index_, true);
  const Expr value = number(syntax, Want::Any);
  in_index_ = outer;
  if (value->type != Type::Int) fail(syntax.place, "expected an integer, but this is a real");
  return value;
}

Expr Scope::condition(const Syntax& syntax) {
  const Expr value = expression(syntax, Want::Any);
  if (value->type != Type::Bool) fail(syntax.place, "expected a condition, but this is a number");
  return value;
}

Expr Scope::literal(const Syntax& syntax) const {
  const std::string& text = syntax.text;
  if (text == "true" || text == "false") return boolean(text == "true");
  const auto read = [&](auto value) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (stop != end) fail(syntax.place, "'{:.64}' is not a number", text);
    if (error != std::errc()) fail(syntax.place, "{:.64} is out of range", text);
    return value;
  };
  const bool whole = text.find_first_not_of("0123456789") == std::string::npos;
  return whole ? Expr(read(int64_t{})) : real(read(double{}));
}

Expr Scope::logic(const Syntax& syntax) {
  const Expr left = condition(syntax[0]);
  if (syntax.text == "not") return make(Op::Not, {left});
  const Op op = syntax.text == "and" ? Op::And : Op::Or;
  if (left == boolean(op == Op::Or)) return left;
  return make(op, {left, condition(syntax[1])});
}

/// `mode == add`, where the left is a choice.
std::optional<bool> Scope::is_chosen(const Syntax& left, const Syntax& right) const {
  const auto found = left.kind == Kind::Name ? parameters_.find(left.text) : parameters_.end();
  if (found == parameters_.end() || found->second.choices.empty()) return std::nullopt;
  std::vector<std::string> words;
  for (const Choice& choice : found->second.choices) words.push_back(choice.word);
  if (right.kind != Kind::Name || std::ranges::count(words, right.text) == 0) {
    fail(right.place, "expected a choice of '{}': {}", left.text, listing(words));
  }
  return found->second.chosen.word == right.text;
}

Expr Scope::comparison(const Syntax& syntax) {
  if (syntax.text == "==" || syntax.text == "!=") {
    if (const auto chosen = is_chosen(syntax[0], syntax[1])) {
      return boolean(*chosen == (syntax.text == "=="));
    }
  }
  // `a <= b < c` means `a <= b and b < c`.
  std::vector<const Syntax*> chain{&syntax};
  while (is_comparison((*chain.back())[0])) chain.push_back(&(*chain.back())[0]);
  Expr all = boolean(true);
  Expr left = number((*chain.back())[0], Want::Any);
  for (; !chain.empty(); chain.pop_back()) {
    const Expr right = number((*chain.back())[1], Want::Any);
    all = both(all, compare(chain.back()->text, left, right));
    left = right;
  }
  return within_limit(all, syntax.place);
}

Expr Scope::arithmetic(const Syntax& syntax, Want want) {
  const char symbol = syntax.text.front();
  const auto side = [&](size_t k) {
    return symbol == '%' ? integer(syntax[k]) : number(syntax[k], want);
  };
  const Expr left = side(0);
  const Expr right = syntax.children.size() == 1 ? left : side(1);
  try {
    if (syntax.children.size() == 1) return make(Op::Neg, {left});
    switch (symbol) {
      case '+':
      case '-':
        // A term that a parameter has turned off leaves no trace.
        if (is_zero(right) && left->type == Type::Real) return left;
        if (is_zero(left) && right->type == Type::Real && symbol == '+') return right;
        return combine(symbol == '+' ? Op::Add : Op::Sub, left, right);
      case '*': return combine(Op::Mul, left, right);
      case '%': return mention(left % right, syntax.place);
      default:
        if (want == Want::Real) return combine(Op::Div, to_real(left), right);
        return mention(combine(Op::Div, left, right), syntax.place);
    }
  } catch (const Error& overflow) {
    fail(syntax.place, "{}", overflow.what());
  }
}

Expr Scope::conditional(const Syntax& syntax, Want want) {
  const Expr test = condition(syntax[0]);
  if (const auto known = as_constant(test)) return expression(syntax[known == 1 ? 1 : 2], want);
  conditions_.push_back(test);
  const Expr if_true = number(syntax[1], want);
  conditions_.back() = make(Op::Not, {test});
  const Expr if_false = number(syntax[2], want);
  conditions_.pop_back();
  return select(test, if_true, if_false);
}

Expr Scope::call(const Syntax& syntax, Want want) {
  const Function* function = find_function(meaning(syntax));
  if (function == nullptr) fail(syntax.place, "'{}' is not a function", meaning(syntax));
  if (syntax.children.size() != function->arity) {
    fail(syntax.place, "expected {} argument{} for {}, but found {}", function->arity,
         function->arity == 1 ? "" : "s", function->name, syntax.children.size());
  }
  const bool keeps_integers = function->name == "minimum" || function->name == "maximum";
  std::vector<Expr> args;
  for (const Syntax& arg : syntax.children) {
    args.push_back(number(arg, keeps_integers ? want : Want::Real));
  }
  return within_limit(function->apply(args), syntax.place);
}

/// For the forms that repeat an argument, since nesting them doubles the size at each step.
Expr Scope::within_limit(const Expr& expr, Place place) const {
  size_t terms = 0;
  visit(expr, [&](const Expr&) { ++terms; });
  if (terms > kMaxTerms) {
    fail(place, "written out, this has more than {} terms; name a part of it", kMaxTerms);
  }
  return expr;
}

}  // namespace sptune
