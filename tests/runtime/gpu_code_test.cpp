// What the speed of a GPU's kernels rests on, as far as their code shows it.
#include <gmock/gmock.h>

#include "core/io/graph_source.h"
#include "ops/catalogue.h"
#include "runtime/assembler.h"
#include "runtime/cases.h"
#include "runtime/plan.h"
#include "schedule/templates/template.h"
#include "stand_in.h"

namespace sptune::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

SparseTensor social() { return load_graph("gen:social,nodes=3000,degree=20").tensor; }

std::string default_stage(const Workload& workload, std::string_view stage) {
  const Target gpu = generic_gpu_target();
  return show_stage(workload, default_schedule(workload, gpu), stage, gpu);
}

TEST(GpuCode, MovesSixteenBytesAtATime) {
  EXPECT_THAT(
      default_stage(workload_of("spmm", social(), {{"F", 128}}, {}, DType::F32, ValuesKind::Fixed),
                    "ptx"),
      AllOf(HasSubstr("ld.global.nc.v4.f32"), HasSubstr("st.global.v4.f32"),
            HasSubstr("fma.rn.f32"), Not(HasSubstr(".local")), Not(HasSubstr("atom.")),
            Not(HasSubstr("red."))));
  EXPECT_THAT(default_stage(workload_of("spmm", social(), {{"F", 128}}, {}, DType::BF16), "ptx"),
              ContainsRegex("ld.global.nc.v4.[ub]32"));
  EXPECT_THAT(default_stage(workload_of("sddmm", social(), {{"F", 128}}), "ptx"),
              AllOf(HasSubstr("ld.global.nc.v4.f32"), HasSubstr("shfl.sync.bfly"),
                    Not(HasSubstr("ld.global.nc.f32"))));
  EXPECT_THAT(default_stage(workload_of("gemm", {}, {{"M", 1024}, {"N", 1024}}), "ptx"),
              HasSubstr("ld.shared.v4.f32"));
}

TEST(GpuCode, FusesGraphAttentionIntoOneLaunchUnlessHubsAreCut) {
  const std::string loops = default_stage(
      workload_of("gat", load_graph("gen:mesh").tensor, {{"H", 4}, {"D", 32}}), "loops");
  EXPECT_EQ(loops.rfind("launch "), 0) << loops;
}

TEST(GpuCode, LeavesRegistersForHalfOfAMultiprocessorsThreads) {
  if (!has_assembler()) GTEST_SKIP() << "the CUDA Toolkit is not installed";
  for (const int64_t width : {32, 128}) {
    const Workload workload =
        workload_of("spmm", social(), {{"F", width}}, {}, DType::F32, ValuesKind::Fixed);
    EXPECT_THAT(
        assemble(workload, default_schedule(workload, generic_gpu_target()), "sm_90").report,
        AllOf(HasSubstr("Used "), Not(ContainsRegex("Used (6[5-9]|[7-9].|[12]..) "))));
  }
}

TEST(GpuCode, DefaultsAssembleAndKeepEverythingInRegisters) {
  if (!has_assembler()) GTEST_SKIP() << "the CUDA Toolkit is not installed";
  for (const BuiltIn& op : built_in_operators()) {
    const std::string name(op.name);
    const bool sparse = std::ranges::any_of(load_operator(name).operands, &Operand::is_sparse);
    const Workload workload = workload_of(name, sparse ? std::optional(social()) : std::nullopt);
    const Schedule schedule = default_schedule(workload, generic_gpu_target());
    for (const char* architecture : {"sm_80", "sm_90"}) {
      const Assembled assembled = assemble(workload, schedule, architecture);
      EXPECT_TRUE(assembled.succeeded) << op.name;
      EXPECT_THAT(assembled.report, AllOf(HasSubstr(" 0 bytes spill stores"),
                                          Not(ContainsRegex("[1-9][0-9]* bytes (spill|stack)"))))
          << op.name;
    }
  }
}

/// As FlexTensor would schedule it, with tails along every axis.
class GpuTiles : public ::testing::Test {
 protected:
  ::testing::AssertionResult agrees() const {
    return agrees_with_reference(workload, schedule, Inputs::Finite, stand_in_gpu());
  }

  const Workload workload = workload_of("gemm", {}, {{"M", 21}, {"N", 38}, {"K", 27}});
  const Schedule schedule = parse_schedule(R"(
      split i 16 -> ib it; split it 8 -> iv ix
      split j 16 -> jb jt; split jt 2 -> jx je
      split k 8 -> ks kk
      reorder ib jb ks kk iv ix jx je
      bind ib block.y; bind jb block.x; bind ix thread.y; bind jx thread.x; bind iv vthread.y
      vectorize je; cache_write jb
      cache_read A ks shared; cache_read B ks shared)");
};

TEST_F(GpuTiles, IsRight) { EXPECT_TRUE(agrees()); }

TEST_F(GpuTiles, IsWrongWithoutTheBarrierAfterFetching) {
  const Environment racing("STAND_IN_ALLOW_RACES", "1");
  const Environment dropped("STAND_IN_DROP_BARRIER", "0");
  EXPECT_FALSE(agrees());
}

TEST_F(GpuTiles, IsWrongWithoutTheBarrierBeforeFetchingAgain) {
  const Environment racing("STAND_IN_ALLOW_RACES", "1");
  const Environment dropped("STAND_IN_DROP_BARRIER", "1");
  EXPECT_FALSE(agrees());
}

TEST(GpuSpace, IsRightFromEveryStartOnAGraphWithHubs) {
  const Target gpu = stand_in_gpu();
  const SparseTensor graph = load_graph("gen:social,nodes=400,degree=12").tensor;
  for (const auto& [op, dims] : {std::pair<std::string, Dims>{"spmm", {{"F", 256}}},
                                 {"sddmm", {{"F", 32}}},
                                 {"gat", {{"H", 2}, {"D", 8}}}}) {
    const Workload workload = workload_of(op, graph, dims, {}, DType::F32, ValuesKind::Fixed);
    const Template space(workload, gpu);
    bool cuts_hubs = false;
    for (const Config& config : space.starting_configs()) {
      const Schedule schedule = space.schedule(config);
      cuts_hubs = cuts_hubs || std::ranges::count(schedule, "split_hubs", &Step::verb) > 0;
      ASSERT_TRUE(agrees_with_reference(workload, schedule, Inputs::Finite, gpu));
    }
    EXPECT_TRUE(cuts_hubs) << op;
  }
}

}  // namespace
}  // namespace sptune::test
