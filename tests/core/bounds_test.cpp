// The proof that no access leaves its operand, as `make_workload` runs it.
#include <gmock/gmock.h>

#include <random>

#include "core/workload_examples.h"

namespace sptune::examples {
namespace {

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

}  // namespace
}  // namespace sptune::examples
