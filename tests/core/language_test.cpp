#include <gmock/gmock.h>

#include <random>

#include "core/error.h"
#include "core/language/program.h"

namespace sptune {
namespace {

using testing::HasSubstr;

/// The statements start on line 2.
std::string with_signature(const std::string& statements) {
  return "op f(A: [M, sparse N], T: [M, sparse N, sparse K], t: [A] of R, X: [N, F]) -> (Y: [M]) "
         "{\n" +
         statements + "\n}";
}

/// The printed stages, without the signature.
std::string stages_of(const std::string& text, const Settings& settings = {}) {
  const std::string printed = to_string(parse_program(text, "f.sp", settings));
  const size_t first = printed.find('\n') + 1;
  return printed.substr(first, printed.size() - first - 2);
}

std::string error_of(const std::string& text, const Settings& settings = {}) {
  try {
    parse_program(text, "f.sp", settings);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string repeated(const std::string& text, size_t times) {
  std::string all;
  for (size_t k = 0; k < times; ++k) all += text;
  return all;
}

TEST(Language, InfersExtentsAndPrintsWhatItCanReadAgain) {
  const Program program = parse_program(
      R"(op f(A: [M, sparse N], type: [A] of R, X: [N, H?, F]) -> (Y: [M, H?]) {
           let G = A by type
           S[i, r in G[i], h] = max(j in G[i, r], f from -inf) (A[i, j] - X[j, h, f])
           Y[i, h] = 2 * sum(r in G[i] if r != 1) S[i, r, h] / F
         })",
      "f.sp");
  const std::string printed = to_string(program);
  EXPECT_EQ(
      printed,
      "op f(A: [M, sparse N], type: [A[:2]] of R, X: [N, H?, F]) -> (Y: [M, H?]) {\n"
      "  let G = A by type\n"
      "  S[i < M, r in G[i], h < H] = max(j in G[i, r], f < F from -inf) (A[i, j] - X[j, h, f])\n"
      "  Y[i < M, h < H] = 2.0 * (sum(r in G[i] if not r == 1) S[i, r, h] / real(F))\n"
      "}\n");
  EXPECT_EQ(to_string(parse_program(printed, "f.sp")), printed);
  EXPECT_EQ(program.operand("S").structure, "G");
  EXPECT_EQ(program.operand("S").levels, 2);
}

TEST(Language, AReductionTakesAProductButNotASum) {
  EXPECT_EQ(stages_of(with_signature("Y[i] = sum(j in A[i]) A[i, j] * 2 + 1")),
            "  Y[i < M] = (sum(j in A[i]) A[i, j] * 2.0) + 1.0\n");
}

TEST(Language, DividesIntegersOnlyInIndicesAndConditions) {
  EXPECT_EQ(stages_of(with_signature("Y[i] = if i / 2 == 0 then X[i / 2, 0] else i / 2")),
            "  Y[i < M] = if i / 2 == 0 then X[i / 2, 0] else real(i) / 2.0\n");
}

const std::string kParameters = R"(
param mode = add = sum | max
param activation = relu | tanh
param p = 0.5
param left = 1
param right = left
param on = false
op f(X: [N], B: [] if on) -> (Y: []) {
  Y[] = activation(mode(i) X[i]) * (if mode == add then right else 1 - p) + (if on then B[] else 0)
})";

TEST(Language, FoldsParameters) {
  EXPECT_EQ(stages_of(kParameters), "  Y[] = maximum((sum(i < N) X[i]), 0.0)\n");
  EXPECT_EQ(stages_of(kParameters, {{"left", "3"}, {"activation", "tanh"}}),
            "  Y[] = tanh((sum(i < N) X[i])) * 3.0\n");
  EXPECT_EQ(stages_of(kParameters, {{"mode", "max"}, {"p", "0.25"}, {"on", "true"}}),
            "  Y[] = maximum((max(i < N) X[i]), 0.0) * 0.75 + B[]\n");
}

TEST(Language, SpellsEachSettingOneWay) {
  EXPECT_EQ(parse_program(kParameters, "f.sp", {{"p", "2"}, {"on", "1"}, {"left", "04"}}).settings,
            (Settings{{"activation", "relu"},
                      {"left", "4"},
                      {"mode", "add"},
                      {"on", "true"},
                      {"p", "2.0"},
                      {"right", "4"}}));
}

TEST(Language, NamesABadSetting) {
  EXPECT_EQ(error_of(kParameters, {{"mod", "add"}}),
            "f has no parameter 'mod' (it has mode, activation, p, left, right, on); did you mean "
            "'mode'?");
  EXPECT_EQ(error_of(kParameters, {{"mode", "sum"}}), "mode must be one of add, max, not 'sum'");
  EXPECT_EQ(error_of(kParameters, {{"p", "nan"}}), "p must be a number, not 'nan'");
  EXPECT_EQ(error_of(kParameters, {{"left", "1.5"}}), "left must be a 32-bit integer, not '1.5'");
  EXPECT_EQ(error_of(kParameters, {{"on", "yes"}}), "on must be true or false, not 'yes'");
}

TEST(Stages, NestedSumsMerge) {
  EXPECT_EQ(stages_of(with_signature("Y[i] = sum(k in A[i]) sum(j in A'[k]) sum(f) X[k, f]")),
            "  Y[i < M] = sum(k in A[i], j in A'[k], f < F) X[k, f]\n");
}

TEST(Stages, AnInnerReductionLiesOverTheEntriesThatItUses) {
  EXPECT_EQ(stages_of(with_signature("Y[i] = max(j in A[i]) sum(f) A[i, j] * X[j, f]")),
            "  Y.1[i < M, j in A[i]] = sum(f < F) A[i, j] * X[j, f]\n"
            "  Y[i < M] = max(j in A[i]) Y.1[i, j]\n");
}

TEST(Stages, AWalkerWhoseParentIsUnusedBecomesDense) {
  EXPECT_EQ(stages_of(with_signature("Y[i] = max(j in A[i]) sum(f) X[j, f]")),
            "  Y.1[j < N] = sum(f < F) X[j, f]\n"
            "  Y[i < M] = max(j in A[i]) Y.1[j]\n");
}

TEST(Stages, KeepTheLastReductionThatUsesEveryVariable) {
  EXPECT_EQ(stages_of(with_signature(
                "Y[i] = max(j in A[i]) A[i, j] - min(j in A[i]) A[i, j] + sum(j, f) X[j, f]")),
            "  Y.1[i < M] = max(j in A[i]) A[i, j]\n"
            "  Y.2[] = sum(j < N, f < F) X[j, f]\n"
            "  Y[i < M] = Y.1[i] - (min(j in A[i]) A[i, j]) + Y.2[]\n");
}

TEST(Stages, AReductionTakesOverTheConditionAroundIt) {
  EXPECT_EQ(stages_of(with_signature("Y[i] = if i < N then sum(f) X[i, f] else 0")),
            "  Y[i < M] = if i < N then (sum(f < F if i < N) X[i, f]) else 0.0\n");
}

TEST(Stages, CountByLengthsWhereTheyCan) {
  const auto count_of = [](const std::string& statement) {
    const Program program = parse_program(with_signature(statement), "f.sp");
    return to_string(program.stages.back().reduction.value().count.value());
  };
  EXPECT_EQ(count_of("Y[i] = mean(j in A[i], f) X[j, f]"), "length(A[i]) * F");
  EXPECT_EQ(count_of("Y[i] = max(j in A[i] if j != i) A[i, j]"), "Y.1[i]");
  EXPECT_EQ(stages_of(with_signature("Y[i] = mean(j in T[i], k in T[i, j]) T[i, j, k]")),
            "  Y.1[i < M] = sum(j in T[i], k in T[i, j]) 1.0\n"
            "  Y[i < M] = mean(j in T[i], k in T[i, j]) T[i, j, k]\n");
}

TEST(Stages, WhatNoOutputNeedsIsDropped) {
  const Program program =
      parse_program(with_signature("a[j] = sum(i in A'[j]) 1  b[j] = a[j]  Y[i] = 1"), "f.sp");
  EXPECT_EQ(program.stages.size(), 1);
  EXPECT_EQ(program.find_operand("a"), nullptr);
  EXPECT_TRUE(program.views.empty());
}

TEST(Walkers, StandOnEntriesThroughViews) {
  const Program program = parse_program(
      with_signature("let G = A by t  Y[i] = sum(r in G[i], j in G[i, r], k in A'[j]) 1"), "f.sp");
  const std::vector<Variable> variables = all_variables(program.stages[0]);
  const auto walker = [&](std::string_view structure, const char* a, const char* b) {
    const Variable* found = walker_at(program, variables, structure, {{var(a), var(b)}});
    return found == nullptr ? "look-up" : found->name;
  };
  EXPECT_EQ(walker("A", "i", "j"), "j");
  EXPECT_EQ(walker("A", "k", "j"), "k");
  EXPECT_EQ(walker("G", "i", "r"), "r");
  EXPECT_EQ(walker("A", "j", "i"), "look-up");
  EXPECT_EQ(walker("T", "i", "j"), "look-up");
}

struct Mistake {
  std::string text;
  std::string message;
};

TEST(Mistakes, InTheSyntax) {
  const std::vector<Mistake> mistakes{
      {"", "1:1: expected 'param', 'dim' or 'op', but the text ends"},
      {"op f(X: [N]) $", "1:14: unexpected character '$'"},
      {"# é\né", "2:1: unexpected byte 0xc3"},
      {"op in", "1:4: expected a name, but found 'in'"},
      {"op f(X': [N])", "1:6: expected a name without the mark of a transpose, but found 'X''"},
      {"op f(X: [N M])", "1:12: expected ',' or ']', but found 'M'"},
      {"op f(X: [N] Y", "1:13: expected ',' or ')', but found 'Y'"},
      {"op f(X: [N]) {", "1:14: expected '->', but found '{'"},
      {"op f() -> (Y: []) { Y[] = 1", "1:28: expected a statement or '}', but the text ends"},
      {"op f() -> (Y: []) { Y[] = }", "1:27: expected an expression, but found '}'"},
      {"op f() -> (Y: []) { Y[] = 1 } op", "1:31: expected the end of the text, but found 'op'"},
  };
  for (const auto& [text, message] : mistakes) EXPECT_EQ(error_of(text), "f.sp:" + message);
}

TEST(Mistakes, FromOtherLanguagesGetARemedy) {
  const std::vector<Mistake> mistakes{
      {"Y[i] = X[i, 0] ** 2", "a power is x * x"},
      {"Y[i] = X[i, 0] ^ 2", "a power is x * x"},
      {"Y[i] = pow(X[i, 0], 2)", "a power is x * x"},
      {"Y[i] += 1", "there are no loops or updates"},
      {"for i in A { }", "there are no loops or updates"},
      {"Y[i] = X[i][0]", "indices share one pair of brackets"},
      {"// a comment", "a comment starts with #"},
      {"Y[i] = i > 0 ? 1 : 0", "write if c then a else b"},
      {"Y[i] = A[i, j]", "as in sum(j in A[i])"},
      {"Y[i] = sum(j in A) 1", "name the row, as in A[i]"},
      {"n = 1", "a statement names its variables"},
      {"Y[i] = len(A[i])", "a row's length is"},
      {"Y[i] = cosh(1)", "(those are sum, mean,"},
      {"Y[i] = expp(1)", "did you mean 'exp'?"},
  };
  for (const auto& [text, message] : mistakes) {
    EXPECT_THAT(error_of(with_signature(text)), HasSubstr(message));
  }
  EXPECT_THAT(error_of("op f(A: [M, spares N])"), HasSubstr("did you mean 'sparse'?"));
}

TEST(Mistakes, InDeclarations) {
  const std::vector<Mistake> mistakes{
      {"param a = 1\nparam a = 2 op f() -> () {}", "2:7: 'a' already names a parameter"},
      {"param a = b op f() -> () {}", "1:11: unknown name 'b'"},
      {"dim N = 1, M = N op f() -> () {}", "1:16: this must be a constant or a parameter"},
      {"dim N = -1 op f() -> () {}", "1:9: a dimension is an integer that is not negative"},
      {"op f(X: [N]) -> () {}", "1:4: f has no output"},
      {"op f(X: [N]) -> (Y: [N]) {}", "1:18: the output Y is never computed"},
      {"op f(X: [N], N: []) -> () {}", "1:14: 'N' already names a dimension"},
      {"op f(X: [N] if N > 0) -> () {}", "1:16: unknown name 'N'"},
      {"op f(X: [N * 0.5]) -> () {}", "1:12: expected an integer, but this is a real"},
      {"op f(X: [2 * N?]) -> () {}", "1:10: only a plain dimension can be optional"},
      {"op f(X: [sparse N]) -> () {}",
       "1:10: a sparse axis must follow one dense axis, or another such axis"},
      {"op f(X: [M, sparse N, F, ragged L]) -> () {}",
       "1:26: a ragged axis must follow one dense axis, or another such axis"},
      {"op f() -> (Y: [M, sparse N]) {}",
       "1:12: an output cannot make a structure; lay it over an input's, as in Y: [A]"},
      {"op f(X: [N], E: [X]) -> () {}", "1:18: X declares no sparse or ragged axis"},
      {"op f(A: [M, sparse N], E: [H, A]) -> () {}", "1:31: the axes of A must come first"},
      {"op f(A: [M, sparse N], E: [A[:3]]) -> () {}",
       "1:28: A has 2 levels, so the first 3 cannot be taken"},
      {"op f(A: [M, sparse N], B: A / [R]) -> () {}",
       "1:27: tiles take a sparse matrix and two sizes, as in A / [R, C]"},
      {"op f() -> (Y: [N] of R) {}",
       "1:22: only an input without sparse or ragged axes of its own holds indices"},
      {"op f(t: [U, V] of tuple D) -> () {}",
       "1:25: tuples take two plain dimensions, as in t: [U] of tuple D"},
      {"param m = sum | max op f() -> (Y: []) { Y[] = m }",
       "1:47: 'm' is a choice of words; compare it with one, or call it"},
      {"param m = sum | max op f() -> (Y: []) { require m == min }",
       "1:54: expected a choice of 'm': sum, max"},
      {"param n = 0 op f() -> (Y: []) {\n  require n > 0  # Why.\n}",
       "2:3: the parameters do not meet this requirement: require n > 0"},
  };
  for (const auto& [text, message] : mistakes) EXPECT_EQ(error_of(text), "f.sp:" + message);
  EXPECT_EQ(error_of("param m = sum | exp op f() -> (Y: []) { Y[] = m(i < 2) i }", {{"m", "exp"}}),
            "f.sp:1:47: 'exp' is not a reducer");
  EXPECT_EQ(error_of("param m = exp | sum op f() -> (Y: []) { Y[] = m(1) }", {{"m", "sum"}}),
            "f.sp:1:47: 'sum' is not a function");
}

TEST(Mistakes, InStatements) {
  const std::vector<Mistake> mistakes{
      {"Y[i] = 3x", "8: '3x' is not a number"},
      {"Y[i] = 1e999", "8: 1e999 is out of range"},
      {"Y[i] = X[4611686018427387904 * 2, 0]",
       "30: index arithmetic on 4611686018427387904 and 2 does not fit in 64 bits"},
      {"Y[i] = XX[i, 0]", "8: unknown name 'XX'; did you mean 'X'?"},
      {"Y[i] = X", "8: the operand X needs indices: X[...]"},
      {"Y[i] = F[i]", "8: expected an operand, but 'F' is a dimension"},
      {"Y[i] = X[i]", "8: expected 2 indices for X: [N, F], but found 1"},
      {"Y[i] = X[i, 0.5]", "13: expected an integer, but this is a real"},
      {"Y[i] = i < 2", "10: expected a number, but this is a condition; write if c then 1 else 0"},
      {"Y[i] = if i then 1 else 0", "11: expected a condition, but this is a number"},
      {"Y[i] = leaky_relu(1)", "8: expected 2 arguments for leaky_relu, but found 1"},
      {"Y[i] = max(X[i, 0], 0)",
       "8: 'max' reduces over variables; for two values write maximum(a, b)"},
      {"Y[i] = sum(f; 1", "13: unexpected character ';'; statements need nothing between them"},
      {"Y[i] = sum(f 1",
       "14: expected ')' after the reduction's variables, but found '1'; the value follows them, "
       "as in sum(j in A[i]) X[j, f]"},
      {"Y[i] = sum(f) X[0, f] + f",
       "25: the variable 'f' is not bound here; a reduction ends at + or -, unless its value is in "
       "parentheses"},
      {"Y[i] = sum(i) X[i, 0]", "12: 'i' already names a variable"},
      {"Y[i] = sum(f) X[0, f + 1]",
       "12: 'f' is never an index on its own, so it needs an extent: f < N"},
      {"Y[i] = sum(f < i) 1", "16: an extent may depend on dimensions and integer parameters only"},
      {"Y[i] = mean(f from 1) X[0, f]", "20: a mean cannot start from a value"},
      {"Y[i] = X[0, if sum(f) X[0, f] > 0 then 1 else 0]",
       "16: an index or an extent cannot hold a reduction"},
      {"Y[i] = sum(j in X[i]) 1", "17: X declares no sparse or ragged axis, as in [M, sparse N]"},
      {"Y[i] = sum(j in t[i]) 1",
       "17: t declares no sparse or ragged axis; its entries are those of A"},
      {"Y[i] = sum(j in X'[i]) 1",
       "17: X has no transpose: only a sparse input or an index operand with one axis has"},
      {"Y[i] = A'[0, i]", "8: A' can only be walked; elsewhere, exchange the indices"},
      {"Y[i] = sum(j in A[i, 0]) 1",
       "17: A has 2 levels, so a walk cannot start under 2 coordinates"},
      {"Y[i] = sum(k in T[i, 0]) 1",
       "17: no variable walks the entry T[i, 0], so nothing under it can be walked"},
      {"Y[i] = if 0 in A[i, 0] then 1 else 0",
       "16: A has 2 levels, so it stores nothing under 2 coordinates"},
      {"Y[i] = t[i, 0]",
       "8: no variable walks the entry A[i, 0], and only real inputs can be looked up"},
      {"s[i, j in A[i]] = 1  Y[i] = s[i, i]",
       "29: no variable walks the entry A[i, i], and only real inputs can be looked up"},
      {"Y[i] = Y[i]", "8: Y is read before it is computed"},
      {"Y[i] = 1  Y[i] = 2", "11: Y is computed twice"},
      {"X[j, f] = 1", "1: X is an input, so it cannot be written"},
      {"Y[i, f] = 1", "1: expected 1 variables for Y: [M], but found 2"},
      {"Y[i < N] = 1", "1: these variables cover Y: [N], but the signature has Y: [M]"},
      {"s[f, i, j in A[i]] = X[j, f]",
       "1: s cannot be laid over 'j in A[i]': its first variables must descend one whole "
       "structure, as in s[i, j in A[i], k in A[i, j], ...]"},
      {"Y[i] = max(j in A[i], k in A'[j]) sum(f) A[i, j] * A[k, j] * X[j, f]",
       "1: an inner reduction needs the entry A[i, j], which its temporary cannot be laid over; "
       "give the reduction a statement of its own"},
      {"if M > 1 { }", "6: this condition may depend on parameters only"},
      {"require X[0, 0] > 0",
       "17: a requirement may depend on dimensions and integer parameters only"},
      {"let G = T by t", "9: only a sparse matrix can be grouped, not T: [M, sparse N, sparse K]"},
      {"let G = A by X", "14: the key must be an index on each entry, as in X: [A] of R"},
  };
  for (const auto& [text, message] : mistakes) {
    EXPECT_EQ(error_of(with_signature(text)), "f.sp:2:" + message) << text;
  }
}

TEST(Mistakes, ADimensionThatDropsOutOfTheSignatureNeedsASize) {
  for (const std::string body : {"require P > 0 Y[i] = 1", "Y[i] = P", "Y[i] = sum(k < P) 1"}) {
    const std::string text = "op f() -> (Y: [N + 0 * P]) { " + body + " }";
    EXPECT_THAT(error_of(text), HasSubstr("no shape depends on P, so it needs a size: dim P"));
    EXPECT_EQ(error_of("dim P = 2 " + text), "no error");
  }
}

TEST(Mistakes, BeyondTheLimits) {
  const auto numbered = [](const std::string& before, const std::string& after, size_t count) {
    std::string all;
    for (size_t k = 0; k < count; ++k) all += before + std::to_string(k) + after;
    return all;
  };
  const std::vector<Mistake> mistakes{
      {repeated(" ", kMaxTextBytes), "f.sp: an operator's text has at most 65536 bytes"},
      {repeated("y", 65), "2:1: a name has at most 64 letters"},
      {"Y[i] = " + repeated("(", 20000), "2:135: this nests more than 128 deep"},
      {"Y[i] = " + repeated("-", 20000), "this nests more than 128 deep"},
      {"Y[i] = 1" + repeated("+1", 20000), "2:263: this nests more than 128 deep"},
      {"Y[i] = " + repeated("sum(f)", 5000), "this nests more than 128 deep"},
      {repeated("if true {", 5000), "this nests more than 128 deep"},
      {"Y[i] = " + repeated("elu(", 60) + "i" + repeated(")", 60),
       "written out, this has more than 10000 terms; name a part of it"},
      {"Y[i] = sum(" + numbered("v", " < 2, ", 20) + "f) 1", "at most 16 variables can be bound"},
      {numbered("s", "[] = 1\n", 200),
       "125:1: an operator has at most 128 operands and temporaries"},
      {"Y[i] = 0" + repeated("+(" + repeated("sum(f<1)1+", 20) + "0)", 20),
       "a statement has at most 128 reductions"},
  };
  for (const auto& [text, message] : mistakes) {
    EXPECT_THAT(error_of(with_signature(text)), HasSubstr(message));
  }
  EXPECT_EQ(error_of("op f(X: [" + repeated("N, ", 16) + "N]) -> () {}"),
            "f.sp:1:6: an operand has at most 16 axes");
}

TEST(Mistakes, DamagedTextIsRefusedAtAPlaceOrAccepted) {
  const std::string text = "param p = 2 param m = sum | max\n" + with_signature(R"(
    let G = A by t  require F % p == 0
    s[i, r in G[i]] = m(j in G[i, r], f < F / p if j in A[i] from 1) elu(X[j, f * p]) * t[i, j]
    Y[i] = if 0 < i <= M then mean(r in G[i]) s[i, r] else sum(j in T[i], k in T[i, j]) -T[i, j, k])");
  ASSERT_EQ(error_of(text), "no error");
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string damaged = text;
    damaged.replace(random() % text.size(), random() % 6, text, random() % text.size(),
                    random() % 6);
    EXPECT_THAT(error_of(damaged), testing::AnyOf("no error", testing::StartsWith("f.sp:")));
  }
}

}  // namespace
}  // namespace sptune
