// An operator as it is written: no name is resolved and no parameter is set.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/language/program.h"

namespace sptune {

/// A node of the syntax tree. Each kind's comment shows `text`, then the children as a, b, c.
struct Syntax {
  enum class Kind : uint8_t {
    Literal,   ///< `1`, `0.5`, `inf`, `true`
    Name,      ///< `text`
    Operator,  ///< `text a`, `a text b`
    Stored,    ///< `a in b`, where b is an `Access`
    If,        ///< `if a then b else c`, of values or of shapes; `if a { b } else { c }`
    Call,      ///< `text(a, ...)`
    Access,    ///< `text[a, ...]`
    Reduce,    ///< `text(a if b from c) d`: a `List` of binders, two that may be `Absent`, the body
    Range,     ///< A binder: `text`, `text < a`
    Walk,      ///< A binder: `text in a`, where a is an `Access`

    Axis,          ///< `a`, `text a`, where the text is sparse, ragged or fixed
    OptionalAxis,  ///< `a?`
    Prefix,        ///< `text[:a]`
    Tiles,         ///< `text / [a, ...]`

    Assign,   ///< `text[a] = b`, where a is a `List` of binders
    Let,      ///< `let text = a by b`
    Require,  ///< `require a`

    List,  ///< Of binders, axes or statements
    Absent,
  };

  Kind kind = Kind::Absent;
  std::string text;
  Place place;
  std::vector<Syntax> children;
  int depth = 1;

  const Syntax& operator[](size_t child) const { return children.at(child); }
  bool present() const { return kind != Kind::Absent; }
};

/// `add = sum`: the word that a user sets, and the reducer or function that it stands for.
struct Choice {
  std::string word;
  std::string meaning;
};

/// `param name = value`, `param name = choice | choice`, `dim name = value`
struct Declaration {
  std::string name;
  Place place;
  Syntax value;
  std::vector<Choice> choices;
};

/// `name: shape of range if condition`
struct OperandSyntax {
  std::string name;
  Place place;
  Role role = Role::Input;
  Syntax shape;
  Syntax range;
  bool holds_tuples = false;
  Syntax condition;
};

struct Definition {
  std::string name;
  Place place;
  std::vector<Declaration> parameters;
  std::vector<Declaration> dims;
  std::vector<OperandSyntax> operands;
  Syntax body;
};

Definition parse_definition(std::string_view text, std::string_view origin);

}  // namespace sptune
