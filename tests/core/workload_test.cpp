#include "core/workload/workload.h"

#include <gmock/gmock.h>

#include "core/workload/arguments.h"
#include "core/workload_examples.h"

namespace sptune::examples {
namespace {

using testing::ElementsAre;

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
  EXPECT_EQ(
      error_of({.program = halves}),
      "nothing gives the dimension N of f; give an operand that has it, or its size as N=...");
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
}  // namespace sptune::examples
