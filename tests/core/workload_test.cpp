#include "core/workload/workload.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "core/error.h"
#include "core/workload/arguments.h"
#include "core/workload/reference.h"

namespace sptune {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::IsNan;

Program program(std::string_view text, const Settings& settings = {}) {
  return parse_program(text, "f.sp", settings);
}

Tensor reals(Shape shape, const std::vector<double>& elements) {
  return make_tensor(DType::F64, std::move(shape), elements);
}
Tensor integers(Shape shape, const std::vector<double>& elements) {
  return make_tensor(DType::I64, std::move(shape), elements);
}
Tensor shaped(Shape shape) { return {.shape = std::move(shape)}; }

SparseTensor entries(const Shape& shape, const std::vector<std::vector<int32_t>>& coordinates,
                     std::optional<Tensor> values = {}) {
  const std::vector<Array<int32_t>> arrays(coordinates.begin(), coordinates.end());
  return from_coordinates(shape, arrays, std::move(values));
}

/// In the caller's order: (2, 3), (0, 1), (2, 0), (0, 1) again, (2, 1). Row 1 is empty.
SparseTensor graph(std::optional<Tensor> values = {}) {
  return entries({3, 4}, {{2, 0, 2, 0, 2}, {3, 1, 0, 1, 1}}, std::move(values));
}
SparseTensor weighted_graph() { return graph(reals({5}, {1, 2, 3, 4, 5})); }

std::vector<double> elements_of(const Tensor& tensor) {
  const Tensor wide = contiguous(tensor, DType::F64);
  return {wide.elements<double>().begin(), wide.elements<double>().end()};
}

/// The output Y, by the interpreter.
std::vector<double> run(const WorkloadRequest& request) {
  return elements_of(interpret(make_workload(request), request.operands).at("Y"));
}

std::string error_of(const WorkloadRequest& request) {
  try {
    make_workload(request);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

Program spmm(const std::string& reduce = "sum") {
  return program(R"(
    param reduce = sum | mean | max | min | prod | last
    dim F = 8
    op spmm(A: [M, sparse N, H?], X: [N, H?, F?]) -> (Y: [M, H?, F?]) {
      Y[i, h, f] = reduce(j in A[i]) A[i, j, h] * X[j, h, f]
    })",
                 {{"reduce", reduce}});
}

Program typed() {
  return program(R"(op f(A: [M, sparse N], type: [A] of R, W: [R]) -> (Y: [M]) {
    let G = A by type
    Y[i] = sum(r in G[i], j in G[i, r]) A[i, j] * W[r]
  })");
}

Program hetero() {
  return program(R"(dim R = 2 op f(A: [R, sparse M, sparse N], W: [R]) -> (Y: [M]) {
    Y[i] = sum(r in A'[i], j in A[r, i]) A[r, i, j] * W[r]
  })");
}

Program segments() {
  return program(R"(op f(offsets: [S, ragged L], X: [offsets]) -> (Y: [S]) {
    Y[i] = mean(j in offsets[i]) X[i, j]
  })");
}

Program scatter() {
  return program(R"(op f(data: [D, F], indices: [U] of tuple D, updates: [U, F]) -> (Y: [D, F]) {
    Y[i, f] = last(u in indices'[i] from data[i, f]) updates[u, f]
  })");
}

Program blocks() {
  return program(R"(dim R = 2, C = 2 op f(A: [M, sparse N, R, C]) -> (Y: [M]) {
    Y[i] = sum(j in A[i], r, c) A[i, j, r, c]
  })");
}

TEST(Dimensions, ComeFromTheGraphTheOperandsAndTheDefaults) {
  const Workload plain = make_workload({.program = spmm(), .graph = graph()});
  EXPECT_EQ(plain.dims, (Dims{{"F", 8}, {"H", 1}, {"M", 3}, {"N", 4}}));
  EXPECT_EQ(plain.graph_dims, (Names{"M", "N"}));
  EXPECT_EQ(plain.inputs.at("X"), (Shape{4, 8}));
  EXPECT_EQ(
      make_workload({.program = spmm(), .graph = graph(), .dims = {{"H", 2}}}).outputs.at("Y"),
      (Shape{3, 2, 8}));
}

TEST(Dimensions, OutputsLeaveOutWhatInputsLeftOut) {
  const auto output_for = [](const Shape& x) {
    return make_workload({.program = spmm(), .graph = graph(), .operands = {{"X", shaped(x)}}})
        .outputs.at("Y");
  };
  EXPECT_EQ(output_for({4}), (Shape{3}));
  EXPECT_EQ(output_for({4, 1}), (Shape{3, 1}));
  EXPECT_EQ(output_for({4, 1, 5}), (Shape{3, 1, 5}));
}

TEST(Dimensions, ConflictsNameTheOperandAndBothValues) {
  const auto error_for = [](Tensors operands, Dims dims = {}) {
    return error_of({.program = spmm(),
                     .graph = graph(),
                     .operands = std::move(operands),
                     .dims = std::move(dims)});
  };
  EXPECT_EQ(error_for({{"X", shaped({5, 8})}}),
            "N is 5 in X of shape [5, 8], but 4 in the structure of A");
  EXPECT_EQ(error_for({{"X", shaped({4, 8})}}, {{"F", 9}}),
            "F is 8 in X of shape [4, 8], but 9 in the given dimensions");
  EXPECT_EQ(error_for({{"X", shaped({4, 1, 1, 1})}}),
            "X has shape [4, 1, 1, 1], which does not fit X: [N, H?, F?]");
  EXPECT_EQ(error_for({{"A", shaped({6})}}),
            "A has shape [6], but the structure of A has 5 entries");
  EXPECT_EQ(error_for({{"x", shaped({4})}}),
            "spmm has no operand 'x' (it has A, X, Y); did you mean 'X'?");
  EXPECT_EQ(error_for({}, {{"f", 1}}),
            "spmm has no dimension 'f' (it has F, H, M, N); did you mean 'F'?");
  EXPECT_EQ(error_for({}, {{"F", -1}}), "the dimension F must lie between 0 and 2^48, not -1");
  EXPECT_EQ(error_for({}, {{"F", kMaxElements}}),
            "X would have shape [4, 281474976710656], but an operand has at most 2^48 elements");
}

TEST(Dimensions, ExtentsMayBeExpressions) {
  const Program halves = program(
      "op f(X: [N], W: [N / 2, 3]) -> (Y: [N - 4]) {\n  require N % 2 == 0\n  Y[i] = X[i] }");
  EXPECT_EQ(make_workload({.program = halves, .dims = {{"N", 6}}}).inputs.at("W"), (Shape{3, 3}));
  EXPECT_EQ(error_of({.program = halves}),
            "nothing gives the dimension N of f; give an operand that has it, or set N");
  EXPECT_EQ(error_of({.program = halves, .dims = {{"N", 5}}}),
            "f.sp:2:3: N % 2 == 0 does not hold for N = 5");
  EXPECT_EQ(error_of({.program = halves, .dims = {{"N", 2}}}),
            "f.sp:1:33: the extent N - 4 of Y is negative or undefined for N = 2");
  EXPECT_EQ(error_of({.program = halves, .operands = {{"W", shaped({4, 3})}}, .dims = {{"N", 6}}}),
            "N / 2 is 4 in W of shape [4, 3], but 3 for N = 6");
  EXPECT_EQ(error_of({.program = halves, .operands = {{"W", shaped({3, 2})}}, .dims = {{"N", 6}}}),
            "W of shape [3, 2] has an axis of 2 where 3 is needed");
}

TEST(Values, TheirKindFollowsFromWhatIsGiven) {
  const auto kind = [](const WorkloadRequest& request) { return make_workload(request).values; };
  EXPECT_EQ(kind({.program = spmm(), .graph = graph()}), ValuesKind::None);
  EXPECT_EQ(kind({.program = spmm(), .graph = graph(reals({5}, {1, 1, 1, 1, 1}))}),
            ValuesKind::None);
  EXPECT_EQ(kind({.program = spmm(), .graph = weighted_graph()}), ValuesKind::Fixed);
  EXPECT_EQ(kind({.program = spmm(), .graph = weighted_graph(), .operands = {{"A", shaped({5})}}}),
            ValuesKind::Call);
  EXPECT_EQ(kind({.program = blocks(), .graph = graph(), .generate_missing = true}),
            ValuesKind::Fixed);
}

TEST(Values, OneFixedNumberServesEveryHeadButNotABlock) {
  const Workload heads =
      make_workload({.program = spmm(), .graph = weighted_graph(), .dims = {{"H", 2}}});
  EXPECT_THAT(heads.structures.at("A").values.value().elements<float>(),
              ElementsAre(1, 1, 2, 2, 3, 3, 4, 4, 5, 5));
  EXPECT_EQ(error_of({.program = blocks(), .graph = weighted_graph()}),
            "A needs values of shape [5, 2, 2], but has [5]");
}

TEST(Values, AreRefusedWhereTheyWouldBeIgnored) {
  const Program degree = program("op f(A: [M, sparse N]) -> (Y: [M]) { Y[i] = sum(j in A[i]) 1 }");
  EXPECT_EQ(make_workload({.program = degree, .graph = weighted_graph()}).values, ValuesKind::None);
  EXPECT_EQ(error_of({.program = degree, .graph = graph(), .operands = {{"A", shaped({5})}}}),
            "f uses only the structure of A, so it takes no values");
  EXPECT_EQ(error_of({.program = spmm(),
                      .graph = graph(),
                      .operands = {{"A", shaped({5})}},
                      .values = ValuesKind::None}),
            "A is given values, but the kind of values is 'none'");
}

TEST(Structures, MustBeThereAndFit) {
  const SparseTensor cube = entries({1, 1, 1}, {{0}, {0}, {0}});
  EXPECT_EQ(error_of({.program = spmm(), .generate_missing = true}),
            "spmm needs a graph for A: [M, sparse N, H?]");
  EXPECT_EQ(error_of({.program = segments()}),
            "f needs offsets or a graph for offsets: [S, ragged L]");
  EXPECT_EQ(error_of({.program = program("op f() -> (Y: []) { Y[] = 1 }"), .graph = graph()}),
            "f takes no graph");
  EXPECT_EQ(error_of({.program = spmm(), .graph = cube}),
            "the structure given for A has 3 levels, but A: [M, sparse N, H?] has 2");
  EXPECT_EQ(
      error_of({.program = hetero(), .graph = graph()}),
      "the structure given for A has 2 levels, but A: [R, sparse M, sparse N] has 3; give each "
      "entry's relation as the operand 'type'");
  EXPECT_EQ(error_of({.program = spmm(), .structures = {{"X", graph()}}}),
            "spmm has no sparse or ragged input 'X'");
  EXPECT_EQ(error_of({.program = spmm(), .graph = graph(), .structures = {{"A", graph()}}}),
            "A is given twice: as the graph, and by name");
  EXPECT_EQ(
      error_of({.program = typed(), .graph = cube, .operands = {{"type", integers({1}, {0})}}}),
      "type is given twice: the graph holds it already");
}

TEST(Structures, RelationsServeAsALevelOrAsAnOperand) {
  const Tensor types = integers({5}, {1, 0, 0, 1, 1});
  const Tensor weights = reals({2}, {1, 100});
  const SparseTensor cube = entries({2, 3, 4}, {{1, 0, 0, 1, 1}, {2, 0, 2, 0, 2}, {3, 1, 0, 1, 1}},
                                    weighted_graph().values);
  for (const Program& form : {typed(), hetero()}) {
    EXPECT_THAT(run({.program = form, .graph = cube, .operands = {{"W", weights}}}),
                ElementsAre(402, 0, 603));
    EXPECT_THAT(run({.program = form,
                     .graph = weighted_graph(),
                     .operands = {{"W", weights}, {"type", types}}}),
                ElementsAre(402, 0, 603));
  }
}

TEST(Structures, TilesDefaultToThoseThatTheMatrixTouches) {
  const Program tiles = program(R"(op f(A: [M, sparse N], B: A / [2, 3]) -> (Y: [B]) {
    Y[i, j in B[i]] = 10 * i + j
  })");
  EXPECT_THAT(run({.program = tiles, .graph = graph()}), ElementsAre(0, 10, 11));
}

TEST(Structures, OffsetsAreChecked) {
  const auto with = [](const Tensor& offsets, Dims dims = {}) {
    return WorkloadRequest{.program = segments(),
                           .operands = {{"offsets", offsets}, {"X", reals({3}, {1, 2, 6})}},
                           .dims = std::move(dims)};
  };
  EXPECT_THAT(run(with(integers({4}, {0, 1, 1, 3}))), ElementsAre(1, 0, 4));
  EXPECT_EQ(error_of(with(integers({2}, {1, 3}))), "offsets must start at 0, not at 1");
  EXPECT_EQ(error_of(with(integers({3}, {0, 4, 3}))), "offsets falls from 4 to 3 at element 2");
  EXPECT_EQ(error_of(with(integers({2}, {0, 4}))),
            "X has shape [3], but the structure of offsets has 4 entries");
  EXPECT_EQ(error_of(with(integers({0}, {}))),
            "offsets has shape [0], but offsets have one axis and start with 0");
  EXPECT_EQ(error_of(with(reals({2}, {0, 3}))), "offsets must hold integers, not f64");
  EXPECT_EQ(error_of(with(integers({2}, {0, 3}), {{"L", 2}})),
            "offsets has a run of 3, but L is 2");
}

TEST(Structures, EachRaggedLevelTakesItsOffsets) {
  WorkloadRequest request{
      .program = program(R"(op f(T: [I, ragged J, ragged K]) -> (Y: [T[:2]]) {
        Y[i, j in T[i]] = sum(k in T[i, j]) T[i, j, k]
      })"),
      .operands = {{"T", reals({3}, {1, 2, 4})}, {"T.offsets1", integers({3}, {0, 0, 3})}}};
  EXPECT_EQ(error_of(request), "T.offsets2 is missing: each ragged level needs its offsets");
  request.operands["T.offsets2"] = integers({2}, {0, 3});
  EXPECT_EQ(error_of(request), "T.offsets2 has 2 elements, but the level above needs 4");
  request.operands["T.offsets2"] = integers({4}, {0, 2, 2, 3});
  EXPECT_THAT(run(request), ElementsAre(3, 0, 4));
}

TEST(Indices, AreCheckedAgainstTheirRange) {
  const auto error_for = [](Tensors operands) {
    return error_of({.program = typed(),
                     .graph = graph(),
                     .operands = std::move(operands),
                     .dims = {{"R", 2}}});
  };
  EXPECT_EQ(error_for({{"type", integers({5}, {0, 1, 2, 0, 0})}}),
            "element 2 of type is 2, which is outside [0, 2)");
  EXPECT_EQ(error_for({{"type", integers({5}, {-1, 0, 0, 0, 0})}}),
            "element 0 of type is -1, which is outside [0, 2)");
  EXPECT_EQ(error_for({{"type", integers({1}, {0})}}),
            "type has shape [1], but the structure of A has 5 entries");
  EXPECT_EQ(error_for({}), "f needs the integers type: [A[:2]] of R");
  EXPECT_EQ(
      error_of(
          {.program = typed(), .graph = graph(), .dims = {{"R", 0}}, .generate_missing = true}),
      "type cannot be generated: its range is empty");
}

TEST(Indices, TuplesFoldAxesWrapAndKeepTheCallersShapes) {
  const WorkloadRequest request{.program = scatter(),
                                .operands = {{"data", reals({2, 3}, {1, 2, 3, 4, 5, 6})},
                                             {"indices", integers({2, 3}, {1, 0, -1, -1, 0, 2})},
                                             {"updates", reals({3}, {7, 8, 9})}}};
  const Workload workload = make_workload(request);
  EXPECT_EQ(workload.dims, (Dims{{"D", 6}, {"F", 1}, {"U", 3}}));
  EXPECT_EQ(workload.graph_dims, (Names{"D", "U"}));
  EXPECT_EQ(workload.outputs.at("Y"), (Shape{2, 3}));
  EXPECT_THAT(run(request), ElementsAre(8, 2, 3, 4, 5, 9));
}

TEST(Indices, BadTuplesAreRefused) {
  const auto error_for = [](const Shape& data, const Tensor& indices, const Shape& updates) {
    return error_of(
        {.program = scatter(),
         .operands = {{"data", shaped(data)}, {"indices", indices}, {"updates", shaped(updates)}}});
  };
  EXPECT_EQ(error_for({3}, integers({1, 1}, {3}), {1}),
            "tuple 0 of indices has 3 for axis 0, which is outside [-3, 3)");
  EXPECT_EQ(error_for({3}, integers({1, 1}, {-4}), {1}),
            "tuple 0 of indices has -4 for axis 0, which is outside [-3, 3)");
  EXPECT_EQ(error_for({3}, integers({2, 1}, {0, 0}), {1}),
            "data of shape [3] has too few axes: the index tuples need 2 for D");
  EXPECT_EQ(error_for({3, 2, 5}, integers({1, 1}, {0}), {1, 5, 2}),
            "F is [5, 2] in updates of shape [1, 5, 2], but [2, 5] in data of shape [3, 2, 5]");
  EXPECT_EQ(error_for({3}, integers({}, {0}), {1}),
            "indices has shape [], but its first axis must hold the index tuple");
}

/// With M = 6 and N = 4; the value starts in column 8 of line 2.
WorkloadRequest with_value(const std::string& value) {
  return {.program = program(
              "op f(X: [N], t: [M] of N, A: [N, sparse N]) -> (Y: [M]) {\nY[i] = " + value + "}"),
          .dims = {{"M", 6}, {"N", 4}},
          .generate_missing = true};
}

TEST(Bounds, GuardsCount) {
  for (const char* value : {
           "X[i / 2] + X[i % N] + X[minimum(i, N - 1)] + X[t[i]]",
           "if i < N then X[i] else X[i - N]",
           "if 1 <= i <= N then X[i - 1] else 0",
           "if i == 0 or i > N then 0 else X[i - 1]",
           "if i < N and X[i] > 0 then 1 else 0",
           "if t[i] != 0 then X[t[i] - 1] else 0",
           "X[if i >= N then i - N else i]",
           "sum(k < N if k <= i < N + k) X[i - k]",
           "sum(k < 3 if 2 * i + k < N) X[2 * i + k]",
           "max(k < N) (if i < N then sum(l < 2) X[i] * k else 0)",
           "if M < N then X[i] else 0",
           "sum(k < 0) X[i]",
       }) {
    EXPECT_EQ(error_of(with_value(value)), "no error") << value;
  }
}

TEST(Bounds, WhatMayLeaveItsOperandIsRefusedAtItsPlace) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"1 + X[i]", "12: the index i of X can be 5, which is outside [0, 4)"},
      {"if i <= N then X[i] else 0", "23: the index i of X can be 4, which is outside [0, 4)"},
      {"if i < N or i > N then X[i] else 0",
       "31: the index i of X can be 5, which is outside [0, 4)"},
      {"X[t[i] - 1]", "8: the index t[i] - 1 of X can be -1, which is outside [0, 4)"},
      {"sum(j in A[i] if i < N) 1", "17: the index i of A can be 5, which is outside [0, 4)"},
      {"A[0, i]", "8: the index i of A can be 5, which is outside [0, 4)"},
      {"if i in A[0] then 1 else 0", "16: the index i of A can be 5, which is outside [0, 4)"},
      {"X[(i - 1) % N]",
       "18: i - 1 can be -1, but only integers that are not negative can be divided"},
      {"X[1 / i]", "12: the divisor i can be 0, but it must be positive"},
      {"sum(k < N - M) 1", "1: the extent of k < N - M is -2"},
      {"X[i * 4503599627370496 % N]", "1: the integer i * 4503599627370496 can pass 2^52"},
  };
  for (const auto& [value, message] : mistakes) {
    EXPECT_EQ(error_of(with_value(value)), "f.sp:2:" + message) << value;
  }
}

/// A random integer over the variables i and k, and the dimension N.
std::string random_index(std::mt19937& random, int depth);

std::string random_condition(std::mt19937& random, int depth) {
  if (depth > 0 && random() % 2 == 0) {
    const std::string left = random_condition(random, depth - 1);
    const char* symbol = std::array{"and", "or", "and not"}[random() % 3];
    return fmt::format("({} {} {})", left, symbol, random_condition(random, depth - 1));
  }
  const std::string left = random_index(random, depth);
  const char* symbol = std::array{"<", "<=", "==", "!=", ">"}[random() % 5];
  return fmt::format("{} {} {}", left, symbol, random_index(random, 0));
}

std::string random_index(std::mt19937& random, int depth) {
  if (depth == 0) return std::array{"i", "i", "k", "k", "N", "0", "1", "2"}[random() % 8];
  const std::string a = random_index(random, depth - 1);
  const std::string b = random_index(random, static_cast<int>(random() % depth));
  switch (random() % 8) {
    case 0: return fmt::format("minimum({}, {})", a, b);
    case 1:
      return fmt::format("(if {} then {} else {})", random_condition(random, depth - 1), a, b);
    default: return fmt::format("({} {} {})", a, "++--*/%"[random() % 7], b);
  }
}

TEST(Bounds, WhatIsAcceptedStaysInRangeAtEveryPoint) {
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    const std::string guard = random_condition(random, 2);
    const std::string index = random_index(random, 1 + trial % 2);
    const WorkloadRequest request = with_value(fmt::format("sum(k < 3 if {}) X[{}]", guard, index));
    if (error_of(request) != "no error") continue;
    ++accepted;
    const Reduction& sum = request.program.stages[0].reduction.value();
    for (int point = 0; point < 6 * 3; ++point) {
      const Dims at{{"i", point / 3}, {"k", point % 3}, {"N", 4}};
      if (evaluate(sum.guard, at) == 0) continue;
      EXPECT_THAT(evaluate(sum.body->args[0], at), testing::AllOf(testing::Ge(0), testing::Lt(4)))
          << request.program.text;
    }
  }
  EXPECT_GT(accepted, 200);
}

TEST(Interpreter, ReducesStoredEntriesAndKeepsDuplicatesApart) {
  const auto reduce = [](const std::string& reducer) {
    return run({.program = spmm(reducer),
                .graph = weighted_graph(),
                .operands = {{"X", reals({4}, {-1, -10, 7, -2})}}});
  };
  EXPECT_THAT(reduce("sum"), ElementsAre(-60, 0, -55));
  EXPECT_THAT(reduce("mean"), ElementsAre(-30, 0, -55.0 / 3));
  EXPECT_THAT(reduce("max"), ElementsAre(-20, 0, -2));
  EXPECT_THAT(reduce("min"), ElementsAre(-40, 0, -50));
  EXPECT_THAT(reduce("prod"), ElementsAre(800, 1, -300));
  EXPECT_THAT(reduce("last"), ElementsAre(-40, 0, -50));
}

TEST(Interpreter, NanReachesOnlyWhatDependsOnIt) {
  for (const char* reducer : {"max", "min"}) {
    EXPECT_THAT(run({.program = spmm(reducer),
                     .graph = graph(),
                     .operands = {{"X", reals({4}, {NAN, 1, NAN, 2})}}}),
                ElementsAre(1, 0, IsNan()));
  }
}

TEST(Interpreter, KnowsTheActivations) {
  const auto apply = [](const std::string& call) {
    return run({.program = program("op f(X: [N]) -> (Y: [N]) { Y[i] = " + call + " }"),
                .operands = {{"X", reals({3}, {-2, 3, NAN})}}});
  };
  EXPECT_THAT(apply("relu(X[i])"), ElementsAre(0, 3, IsNan()));
  EXPECT_THAT(apply("leaky_relu(X[i], 0.25)"), ElementsAre(-0.5, 3, IsNan()));
  EXPECT_THAT(apply("leaky_relu(X[i], 2)"), ElementsAre(-4, 3, IsNan()));
  EXPECT_THAT(apply("elu(X[i])"), ElementsAre(std::exp(-2) - 1, 3, IsNan()));
}

TEST(Interpreter, LookUpsAddDuplicatesAndMissAsZero) {
  const Program dense = program(R"(op f(A: [M, sparse N]) -> (Y: [M, N]) {
    Y[i, j] = A[i, j] + (if j in A[i] then 100 else 0)
  })");
  EXPECT_THAT(run({.program = dense, .graph = weighted_graph()}),
              ElementsAre(0, 106, 0, 0, 0, 0, 0, 0, 103, 105, 0, 101));
}

TEST(Interpreter, EdgeDataIsInTheCallersOrder) {
  const Program edges = program(R"(op f(A: [M, sparse N], E: [A]) -> (Z: [A], Y: [A]) {
    Z[i, j in A[i]] = 100 * i + 10 * j
    Y[i, j in A[i]] = Z[i, j] + E[i, j]
  })");
  const WorkloadRequest request{
      .program = edges, .graph = graph(), .operands = {{"E", reals({5}, {1, 2, 3, 4, 5})}}};
  EXPECT_THAT(run(request), ElementsAre(231, 12, 203, 14, 215));
  EXPECT_THAT(interpret_elements(make_workload(request), request.operands, "Y", {{3, 0}}),
              ElementsAre(14, 231));
}

TEST(Interpreter, ATransposeKeepsTheCallersOrder) {
  const Program last =
      program("op f(A: [M, sparse N]) -> (Y: [N]) { Y[j] = last(i in A'[j]) A[i, j] }");
  EXPECT_THAT(run({.program = last,
                   .graph = entries({3, 1}, {{2, 0, 1}, {0, 0, 0}}, reals({3}, {5, 6, 7}))}),
              ElementsAre(7));
}

TEST(Interpreter, NestedAndStagedFormsAgree) {
  const auto hyper = [](const std::string& statements) {
    return run(
        {.program = program("op f(H: [M, sparse K], X: [M]) -> (Y: [M]) {" + statements + "}"),
         .graph = graph(),
         .operands = {{"X", reals({3}, {1, 10, 100})}}});
  };
  const std::vector<double> expected{204, 0, 302};
  EXPECT_THAT(hyper("Y[i] = sum(k in H[i]) sum(j in H'[k]) X[j]"), ElementsAreArray(expected));
  EXPECT_THAT(hyper("Y[i] = sum(k in H[i]) abs(sum(j in H'[k]) X[j])"), ElementsAreArray(expected));
  EXPECT_THAT(hyper("e[k] = sum(j in H'[k]) X[j]  Y[i] = sum(k in H[i]) e[k]"),
              ElementsAreArray(expected));
}

TEST(Interpreter, ComputesOnlyWhatTheElementsNeed) {
  const Workload huge = make_workload(
      {.program = program("op f() -> (Y: [N]) { s[a < N, b < N] = a * b  Y[i] = s[i, i] }"),
       .dims = {{"N", 10'000'000}}});
  EXPECT_THAT(interpret_elements(huge, {}, "Y", {{3, 9'000'000}}), ElementsAre(9, 81e12));
}

TEST(Interpreter, TakesNoRowsAndNoEntries) {
  EXPECT_THAT(run({.program = spmm("max"),
                   .graph = entries({2, 1}, {{}, {}}),
                   .operands = {{"X", reals({1}, {5})}}}),
              ElementsAre(0, 0));
  EXPECT_THAT(run({.program = spmm(),
                   .graph = entries({0, 0}, {{}, {}}),
                   .operands = {{"X", reals({0}, {})}}}),
              ElementsAre());
}

TEST(Arguments, AreSeededAndTheSameInEveryType) {
  const std::vector<double> expected = elements_of(random_tensor(DType::F64, {1000}, 1));
  EXPECT_THAT(expected,
              testing::Each(testing::AllOf(testing::Gt(-1), testing::Ne(0), testing::Lt(1))));
  for (const DType dtype : {DType::F32, DType::BF16, DType::F16}) {
    EXPECT_EQ(elements_of(random_tensor(dtype, {1000}, 1)), expected);
  }
  EXPECT_NE(elements_of(random_tensor(DType::F64, {1000}, 2)), expected);
}

}  // namespace
}  // namespace sptune
