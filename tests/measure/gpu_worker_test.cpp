// Trials on the stand-in GPU.
#include <gmock/gmock.h>

#include "core/io/graph_source.h"
#include "measure/worker.h"
#include "ops/catalogue.h"
#include "runtime/workload_file.h"
#include "stand_in.h"

namespace sptune::test {
namespace {

using ::testing::HasSubstr;

constexpr const char* kSharing =
    "split j 2 -> a b; split f 5 -> c e; reorder i h a b c e; cache_write h;"
    "bind i block.x; bind c thread.x; cache_read X a shared";

class GpuWorker : public ::testing::Test {
 protected:
  Measurement trial(const std::string& schedule) {
    return worker.measure(schedule, /*best_ratio=*/1e6).value();
  }

  const Environment driver{"LD_LIBRARY_PATH", std::filesystem::path(SPTUNE_STAND_IN).parent_path()};
  const Descriptor file =
      write_workload_file(make_workload({.program = load_operator("spmm"),
                                         .graph = load_graph("gen:social,nodes=40,degree=3").tensor,
                                         .dims = {{"F", 35}}}));
  Worker worker{file, {.program = executable_folder() / "sptune-worker", .target = "cuda"}};
};

TEST_F(GpuWorker, AFaultingKernelCostsOneTrial) {
  const Environment faulting("STAND_IN_FAULT", ".reqntid 35, 1, 1");
  const Measurement fault = trial("bind i block.x; bind f thread.x");
  EXPECT_EQ(fault.status, Status::Crashed);
  EXPECT_THAT(fault.message, HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"));
  const Measurement next = trial("bind i block.x");
  EXPECT_EQ(next.status, Status::Ok) << next.message;
  EXPECT_GT(next.seconds, 0);
}

TEST_F(GpuWorker, AKernelThatDiffersFromTheCpuIsNotTimed) {
  const Environment racing("STAND_IN_ALLOW_RACES", "1");
  const Environment dropped("STAND_IN_DROP_BARRIER", "1");
  EXPECT_EQ(trial(kSharing).status, Status::Wrong);
}

TEST_F(GpuWorker, TheEmulatorFaultsOnADataRace) {
  const Environment dropped("STAND_IN_DROP_BARRIER", "0");
  const Measurement race = trial(kSharing);
  EXPECT_EQ(race.status, Status::Crashed);
  EXPECT_THAT(race.message, HasSubstr("CUDA_ERROR_LAUNCH_FAILED"));
}

TEST_F(GpuWorker, BarriersKeepSharedMemoryFromRacing) {
  EXPECT_EQ(trial(kSharing).status, Status::Ok);
}

TEST_F(GpuWorker, NeedsNoPoolForAKernelWithoutTemporaries) {
  const Environment failing("STAND_IN_FAIL", "cuMemPoolCreate");
  EXPECT_EQ(trial("bind i block.x").status, Status::Ok);
}

TEST_F(GpuWorker, AScheduleForTheCpuIsRefused) {
  EXPECT_EQ(trial("bind i rows").status, Status::Refused);
}

}  // namespace
}  // namespace sptune::test
