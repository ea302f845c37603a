#include "core/workload/reference.h"

#include <gmock/gmock.h>

#include <cmath>

#include "core/workload_examples.h"

namespace sptune::examples {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::IsNan;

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

}  // namespace
}  // namespace sptune::examples
