// What a plan promises its caller, with and without a layout.
#include "runtime/plan.h"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "core/error.h"
#include "core/io/graph_source.h"
#include "core/workload/arguments.h"
#include "ops/catalogue.h"
#include "runtime/cases.h"

namespace sptune::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

std::vector<double> numbers(const Tensor& tensor) {
  const Tensor copy = contiguous(tensor, DType::F64);
  return {copy.elements<double>().begin(), copy.elements<double>().end()};
}

Tensor floats(const std::vector<double>& elements) {
  return make_tensor(DType::F32, {std::ssize(elements)}, elements);
}

std::vector<double> result_of(const Plan& plan, const Tensors& inputs) {
  const Tensors outputs = allocate_outputs(plan.workload());
  plan(inputs, outputs);
  return numbers(outputs.at("Y"));
}

TEST(Streaming, ReachesTheMachineCodeInEveryType) {
  const std::string tile = "split f 16 -> tile lane; reorder tile j lane; vectorize lane";
  for (const DType dtype : {DType::F32, DType::F64, DType::BF16, DType::F16}) {
    const Workload workload = make_workload({.program = load_operator("spmm"),
                                             .graph = load_graph("gen:mesh,nodes=16").tensor,
                                             .dims = {{"F", 32}},
                                             .dtype = dtype});
    const auto code = [&](const std::string& more) {
      return show_stage(workload, parse_schedule(tile + "; cache_write tile" + more), "asm");
    };
    EXPECT_THAT(code("; stream"), HasSubstr("movnt")) << to_string(dtype);
    EXPECT_THAT(code(""), Not(HasSubstr("movnt"))) << to_string(dtype);
  }
}

TEST(Streaming, LeavesRowsThatShareCacheLines) {
  const Workload workload = make_workload({.program = load_operator("spmm"),
                                           .graph = load_graph("gen:mesh,nodes=16").tensor,
                                           .dims = {{"F", 20}}});
  const Schedule schedule = parse_schedule(
      "split f 4 -> tile lane; reorder tile j lane; vectorize lane; cache_write tile; stream");
  EXPECT_THAT(show_stage(workload, schedule, "asm"), Not(HasSubstr("movnt")));
}

/// SpMM on two threads, under the parameter's schedule.
class Calls : public ::testing::TestWithParam<const char*> {
 protected:
  static constexpr int64_t kNodes = 300;
  static constexpr int64_t kWidth = 48;

  /// Room for an operand with these strides, which starts `offset` bytes into a block.
  static Tensor placed(const Shape& strides, int64_t offset) {
    Tensor tensor = allocate_tensor(DType::F32, {4 * kNodes * kWidth});
    tensor.shape = {kNodes, kWidth};
    tensor.strides = strides;
    tensor.data = static_cast<char*>(tensor.data) + offset;
    return tensor;
  }

  const Workload workload =
      workload_of("spmm", load_graph("gen:social,nodes=300").tensor, {{"F", kWidth}});
  const Plan plan{workload, parse_schedule(GetParam()), host_target(2)};
  const Tensors inputs = generate_inputs(workload, 1);
  const std::vector<double> expected = result_of(plan, inputs);
};

TEST_P(Calls, TakeAnyStridesAndAlignment) {
  constexpr int64_t kLastRow = (kNodes - 1) * kWidth * sizeof(float);
  const std::vector<std::pair<Shape, int64_t>> places = {
      {{}, 4}, {{}, 1}, {{1, kNodes}, 0}, {{2 * kWidth + 1, 2}, 4}, {{-kWidth, 1}, kLastRow}};
  for (const auto& [strides, offset] : places) {
    const Tensor x = placed(strides, offset);
    const Tensor y = placed(strides, offset);
    copy_elements(inputs.at("X"), x);
    plan({{"X", x}}, {{"Y", y}});
    EXPECT_EQ(numbers(y), expected) << to_string(strides) << " at byte " << offset;
  }
}

TEST_P(Calls, MayComeFromSeveralThreadsAtOnce) {
  std::vector<std::jthread> callers;
  for (uint64_t seed = 0; seed < 4; ++seed) {
    const Tensors own = generate_inputs(workload, seed);
    callers.emplace_back([this, own, alone = result_of(plan, own)] {
      for (int call = 0; call < 20; ++call) EXPECT_EQ(result_of(plan, own), alone);
    });
  }
}

TEST_P(Calls, GoOnInAForkedChildAndItsParent) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(result_of(plan, inputs) == expected ? 0 : 1);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(result_of(plan, inputs), expected);
}

INSTANTIATE_TEST_SUITE_P(
    Schedules, Calls,
    ::testing::Values("split f 16 -> tile lane; reorder j lane; vectorize lane; cache_write tile;"
                      "bind i entries; stream",
                      "row_order A community; row_groups A 2 0; split_hubs A 8; column_blocks A 2;"
                      "bind i.window dynamic; cache_read X root"));

/// The entries (1, 1), (0, 0), (1, 0), (0, 1), in that order, with these values.
Workload square(const std::vector<double>& values, ValuesKind kind = ValuesKind::Fixed) {
  const std::vector<Array<int32_t>> coordinates = {std::vector{1, 0, 1, 0},
                                                   std::vector{1, 0, 0, 1}};
  return workload_of("spmm", from_coordinates({2, 2}, coordinates, floats(values)), {{"F", 1}}, {},
                     DType::F32, kind);
}

TEST(Plan, RefusesBadOperandsBeforeItWrites) {
  const Plan plan(square({1, 1, 1, 1}), {}, host_target(1));
  const Tensor x = floats({1, 2});
  const Tensor y = floats({7, 7});
  const auto expect_refused = [&](const Tensors& in, const Tensors& out, const char* message) {
    EXPECT_THAT([&] { plan(in, out); }, ThrowsMessage<Error>(HasSubstr(message)));
  };
  expect_refused({}, {{"Y", y}}, "the input X, of shape [2, 1], is missing");
  expect_refused({{"X", x}}, {}, "the output Y, of shape [2, 1], is missing");
  expect_refused({{"X", x}, {"Z", x}}, {{"Y", y}},
                 "Z is not an input of this plan; its inputs are");
  expect_refused({{"X", floats({1, 2, 3})}}, {{"Y", y}}, "X has shape [3], but the plan is for [2");
  expect_refused({{"X", contiguous(x, DType::F64)}}, {{"Y", y}},
                 "X has type f64, but the plan is for f32");
  expect_refused({{"X", y}}, {{"Y", y}}, "the output Y overlaps X");
  expect_refused({{"X", x}}, {{"Y", {DType::F32, {2}, {0}, y.data}}},
                 "the elements of the output Y overlap each other");
  EXPECT_THAT(numbers(y), ElementsAre(7, 7));
}

TEST(Plan, TellsOverlapFromNeighbours) {
  const Plan plan(square({1, 1, 1, 1}), {}, host_target(1));
  std::array<float, 4> memory = {1, 2, 0, 0};
  const Tensor x{DType::F32, {2}, {}, memory.data()};
  EXPECT_THROW(plan({{"X", x}}, {{"Y", {DType::F32, {2}, {-1}, &memory[2]}}}), Error);
  plan({{"X", x}}, {{"Y", {DType::F32, {2}, {}, &memory[2]}}});
  EXPECT_THAT(memory, ElementsAre(1, 2, 3, 3));
}

TEST(Plan, TakesNewValuesInTheCallersOrder) {
  const Tensors inputs = {{"X", floats({1, 10})}};
  for (const char* schedule : {"", "row_groups A 2 0", "factor_values A"}) {
    SCOPED_TRACE(schedule);
    const Workload workload = square({1, 1, 1, 1});
    Plan plan(workload, parse_schedule(schedule), host_target(1));
    plan.set_values("A", floats({8, 1, 4, 2}));  // These factor, and the next do not.
    EXPECT_THAT(result_of(plan, inputs), ElementsAre(21, 84));
    plan.set_values("A", floats({5, 1, 0, -2}));
    EXPECT_THAT(result_of(plan, inputs), ElementsAre(-19, 50));
    EXPECT_THAT(result_of(Plan(workload, {}, host_target(1)), inputs), ElementsAre(11, 11));
  }
}

TEST(Plan, RefusesValuesThatItCannotUse) {
  Plan fixed(square({1, 2, 3, 4}), {}, host_target(1));
  EXPECT_THAT([&] { fixed.set_values("A", floats({1, 2, 3})); },
              ThrowsMessage<Error>(HasSubstr("A has shape [3], but the plan is for [4")));
  Plan per_call(square({1, 2, 3, 4}, ValuesKind::Call), {}, host_target(1));
  EXPECT_THAT([&] { per_call.set_values("A", floats({1, 2, 3, 4})); },
              ThrowsMessage<Error>(HasSubstr("the plan has no fixed values for A")));
  EXPECT_THAT([] { Plan(square({1, 2, 3, 4}), parse_schedule("factor_values A"), host_target(1)); },
              ThrowsMessage<Error>(HasSubstr("its values are not a row's scale times a column's")));
}

TEST(Plan, OffsetsDoNotWrapUnderALayout) {
  constexpr int32_t kColumn = 1 << 24;
  constexpr int64_t kWidth = 256;
  const Workload workload =
      workload_of("spmm", from_csr(kColumn + 1, std::vector<int64_t>{0, 1}, std::vector{kColumn}),
                  {{"F", kWidth}});
  Tensor x{DType::F32, {kColumn + 1, kWidth}};
  x.data = mmap(nullptr, x.bytes(), PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(x.data, MAP_FAILED);
  std::ranges::fill(x.elements<float>().last(kWidth), 5);
  for (const char* schedule : {"row_groups A 2 0", "column_blocks A 64"}) {
    EXPECT_EQ(result_of(Plan(workload, parse_schedule(schedule), host_target(1)), {{"X", x}}),
              std::vector<double>(kWidth, 5));
  }
  munmap(x.data, x.bytes());
}

}  // namespace
}  // namespace sptune::test
