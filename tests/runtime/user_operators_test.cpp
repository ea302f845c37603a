// Operators of shapes that the catalogue does not have, under random schedules.
#include "core/io/graph_source.h"
#include "runtime/cases.h"
#include "schedule/lower.h"
#include "schedule/templates/template.h"

namespace sptune::test {
namespace {

struct UserOperator {
  std::string label;
  std::string outputs;
  std::string statements;
};

void PrintTo(const UserOperator& op, std::ostream* out) { *out << op.label; }

const std::vector<UserOperator> kOperators = {
    {"pooling", "Y: [F]", "Y[f] = sum(i < M, j in A[i]) A[i, j] * X[j, f]"},
    {"transposed_result", "Y: [F, M]",
     "Y[f, i] = mean(j in A[i], k < 3) A[i, j] * X[j, (f + k) % F]"},
    {"triangles", "T: [A]", "T[i, j in A[i]] = sum(k in A[i] if k in A[j]) X[k, 0]"},
    {"symmetric_part", "B: [A]", "B[i, j in A[i]] = A[i, j] + A[j, i] * X[i, 0]"},
    {"two_outputs", "Y: [M, F], Z: [M, F]",
     "Y[i, f] = min(j in A[i]) X[j, f]\n Z[i, f] = mean(j in A[i]) abs(X[j, f] - Y[i, f])"},
    {"two_hops", "Y: [M, F]",
     "t[i, f] = sum(j in A[i]) A[i, j] * X[j, f]\n"
     "Y[i, f] = t[i, f] + mean(j in A[i]) t[j, f]"},
    {"concatenation", "Y: [M, 2 * F]",
     "t[i, f] = mean(j in A[i]) X[j, f]\n Y[i, g] = if g < F then X[i, g] else t[i, g - F]"},
    {"column_softmax", "P: [A]",
     "z[j < M] = sum(i in A'[j]) exp(A[i, j] + X[i, 0])\n"
     "P[i, j in A[i]] = exp(A[i, j] + X[i, 0]) / z[j]"},
    {"argmax", "Y: [M, F]",
     "top[i, f] = max(j in A[i]) X[j, f]\n Y[i, f] = last(j in A[i] if X[j, f] == top[i, f]) j"},
    {"guarded_siblings", "Y: [M, F]",
     "Y[i, f] = prod(j in A[i] if j != i) tanh(X[j, f])\n"
     "          + min(j in A[i] if j < i from X[i, f]) X[j, F - 1 - f]"},
};

std::string text_of(const UserOperator& op) {
  return "op user(A: [M, sparse M], X: [M, F]) -> (" + op.outputs + ") {" + op.statements + "}";
}

class UserOperators : public ::testing::TestWithParam<UserOperator> {};

TEST_P(UserOperators, AgreeWithTheReference) {
  const std::string text = text_of(GetParam());
  for (int seed = 0; seed < property_cases(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(text.size() * 1000 + seed);
    const SparseTensor graph = random_graph(random);
    const int64_t nodes = std::max(graph.rows(), graph.columns());
    const Workload workload =
        workload_of(text, from_coordinates({nodes, nodes}, to_coordinates(graph), graph.values),
                    {{"F", between(random, 1, 20)}}, {}, DType::F32, ValuesKind(seed % 3));
    ASSERT_TRUE(agrees_with_reference(workload, random_schedule(workload, random)));
  }
}

TEST_P(UserOperators, StartTheirSearchFromLegalSchedulesAtAnyWidth) {
  const Workload workload = workload_of(
      text_of(GetParam()), load_graph("gen:social,nodes=200,degree=30").tensor, {{"F", 100}});
  for (const Target& target :
       {Target{.threads = 3}, Target{.threads = 3, .vector_bytes = 64, .vector_registers = 32}}) {
    const Template schedules(workload, target);
    for (const Config& config : schedules.starting_configs()) {
      EXPECT_NO_THROW(lower(workload, schedules.schedule(config)));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Shapes, UserOperators, ::testing::ValuesIn(kOperators),
                         [](const auto& info) { return info.param.label; });

}  // namespace
}  // namespace sptune::test
