#include "measure/output_check.h"

#include <gmock/gmock.h>

#include <cmath>

#include "core/workload/arguments.h"
#include "ops/catalogue.h"

namespace sptune {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;

constexpr int64_t kRows = 20'000;
constexpr int64_t kWidth = 8;
constexpr int64_t kHub = 7'001;
constexpr int64_t kEmpty = 12'345;

/// An SpMM in which row `kHub` holds every column, row `kEmpty` none, and any other its own.
class OutputCheckTest : public ::testing::TestWithParam<DType> {
 protected:
  OutputCheckTest() {
    for (int32_t row = 0; row < kRows; ++row) {
      for (int32_t column = 0; row == kHub && column < kRows; ++column) columns.push_back(column);
      if (row != kHub && row != kEmpty) columns.push_back(row);
      offsets.push_back(std::ssize(columns));
    }
    workload = make_workload({.program = load_operator("spmm"),
                              .graph = from_csr(kRows, offsets, columns),
                              .dims = {{"F", kWidth}},
                              .dtype = GetParam()});
    inputs = generate_inputs(workload, /*seed=*/3);
  }

  /// Sums in the precision of a kernel, leaving out the last entry of row `shortened`.
  Tensors product(bool backwards, int64_t shortened = -1) const {
    Tensors outputs = allocate_outputs(workload);
    for (int64_t i = 0; i < kRows * kWidth; ++i) {
      const int64_t begin = offsets[i / kWidth];
      const int64_t end = offsets[i / kWidth + 1] - (i / kWidth == shortened ? 1 : 0);
      double sum = 0;
      for (int64_t k = begin; k < end; ++k) {
        sum +=
            inputs.at("X").get(columns[backwards ? begin + end - 1 - k : k] * kWidth + i % kWidth);
        if (GetParam() != DType::F64) sum = static_cast<float>(sum);
      }
      outputs.at("Y").set(i, sum);
    }
    return outputs;
  }

  std::vector<int64_t> offsets{0};
  std::vector<int32_t> columns;
  Workload workload;
  Tensors inputs;
};

TEST_P(OutputCheckTest, AcceptsAnotherOrderOfSummationButNotOneDroppedEntry) {
  const OutputCheck check(workload, product(/*backwards=*/false));
  EXPECT_EQ(check.against_interpreter(inputs), std::nullopt);
  EXPECT_EQ(check.against(product(/*backwards=*/true)), std::nullopt);
  EXPECT_THAT(check.against(product(true, kRows - 1)),
              Optional(HasSubstr("of Y is 0, but should")));
  if (GetParam() != DType::BF16) {  // Whose rounding of a hub's sum exceeds one term.
    EXPECT_NE(check.against(product(true, kHub)), std::nullopt);
  }
}

TEST_P(OutputCheckTest, SeesAnElementThatWasNotWrittenUnlessNaNIsRight) {
  const Tensors expected = product(false);
  const Tensors actual = allocate_outputs(workload);
  poison(actual);
  const Tensor& y = actual.at("Y");
  for (int64_t i = 0; i < y.size(); ++i) {
    if (i != 99'999) y.set(i, expected.at("Y").get(i));
  }
  EXPECT_THAT(OutputCheck(workload, expected).against(actual),
              Optional(HasSubstr("element 99999 of Y is")));
  expected.at("Y").set(99'999, NAN);
  EXPECT_EQ(OutputCheck(workload, expected).against(actual), std::nullopt);
}

TEST_P(OutputCheckTest, TheInterpreterVisitsHubsAndEmptyRows) {
  for (const int64_t row : {kHub, kEmpty}) {
    const Tensors outputs = product(false);
    for (int64_t f = 0; f < kWidth; ++f) outputs.at("Y").set(row * kWidth + f, 1000);
    EXPECT_THAT(OutputCheck(workload, outputs).against_interpreter(inputs),
                Optional(HasSubstr("is 1000, but should be")));
  }
}

INSTANTIATE_TEST_SUITE_P(EachType, OutputCheckTest,
                         ::testing::Values(DType::F32, DType::F64, DType::BF16, DType::F16));

}  // namespace
}  // namespace sptune
