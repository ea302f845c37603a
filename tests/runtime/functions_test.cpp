// The accuracy of the generated exp, log, tanh and sigmoid, against libm's long double.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <limits>

#include "core/workload/arguments.h"
#include "runtime/cases.h"
#include "runtime/plan.h"

namespace sptune::test {
namespace {

struct Function {
  std::string name;
  long double (*exact)(long double);

  bool flushes;  ///< Whether a result below twice the least normal number may be 0.
};

void PrintTo(const Function& function, std::ostream* out) { *out << function.name; }

/// Special values, then a third each of any bits, the range of exp, and the neighbourhood of 0
/// and 1.
template <typename Real>
std::vector<Real> arguments(int count) {
  using Limits = std::numeric_limits<Real>;
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  std::vector<Real> list = {Limits::quiet_NaN()};
  const Real overflow = std::log(Limits::max());
  for (const Real size : {Real(0), Real(1), Limits::denorm_min(), Limits::min(), Limits::max(),
                          Limits::infinity(), overflow, std::nextafter(overflow, Real(0))}) {
    list.insert(list.end(), {size, -size});
  }
  Random random(1);
  std::uniform_real_distribution<Real> unit(-1, 1);
  for (int k = 0; k < count / 3; ++k) {
    list.insert(list.end(), {std::bit_cast<Real>(static_cast<Bits>(random())),
                             unit(random) * (overflow + 2), unit(random) * 3});
  }
  return list;
}

template <typename Real>
double ulps(const Function& function, Real x, Real found) {
  using Limits = std::numeric_limits<Real>;
  const long double exact = function.exact(x);
  const auto rounded = static_cast<Real>(exact);
  if (found == rounded || (std::isnan(found) && std::isnan(rounded))) return 0;
  if (function.flushes && found == 0 && exact < 2 * Limits::min()) return 0;
  if (!std::isfinite(found) || !std::isfinite(rounded)) return HUGE_VAL;
  const int exponent = std::max(std::ilogb(rounded), Limits::min_exponent - 1);
  return static_cast<double>(std::ldexp(std::abs(found - exact), Limits::digits - 1 - exponent));
}

template <typename Real>
void expect_accurate(const Function& function, DType dtype, const char* schedule) {
  const std::vector<Real> x = arguments<Real>(300'000);
  const Workload workload =
      workload_of("op f(X: [N]) -> (Y: [N]) { Y[i] = " + function.name + "(X[i]) }", {},
                  {{"N", std::ssize(x)}}, {}, dtype);
  const Tensors outputs = allocate_outputs(workload);
  Plan(workload, parse_schedule(schedule), host_target(1))({{"X", adopt_tensor(dtype, x)}},
                                                           outputs);

  const std::span<Real> y = outputs.at("Y").elements<Real>();
  std::pair<double, Real> worst;
  for (size_t k = 0; k < x.size(); ++k) worst = std::max(worst, {ulps(function, x[k], y[k]), x[k]});
  EXPECT_LE(worst.first, 4) << "at " << worst.second << " in " << to_string(dtype);
  ::testing::Test::RecordProperty("ulps_" + std::string(to_string(dtype)),
                                  std::to_string(worst.first));
}

class Accuracy : public ::testing::TestWithParam<Function> {};

TEST_P(Accuracy, IsAsDocumented) {
  for (const char* schedule : {"", "split i 16 -> tile lane; vectorize lane"}) {
    expect_accurate<float>(GetParam(), DType::F32, schedule);
    expect_accurate<double>(GetParam(), DType::F64, schedule);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Functions, Accuracy,
    ::testing::Values(Function{"exp", expl, true}, Function{"log", logl, false},
                      Function{"tanh", tanhl, false},
                      Function{"sigmoid", [](long double x) { return 1 / (1 + expl(-x)); }, true}),
    [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace sptune::test
