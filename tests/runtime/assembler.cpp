#include "runtime/assembler.h"

#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "codegen/gpu/ptx.h"
#include "schedule/lower.h"
#include "scratch_folder.h"

namespace sptune::test {

bool has_assembler() { return !std::string_view(SPTUNE_PTXAS).empty(); }

Assembled assemble(const Workload& workload, const Schedule& schedule,
                   const std::string& architecture) {
  const ScratchFolder folder;
  std::ofstream(folder / "kernel.ptx")
      << gpu_image(lower_for(workload, schedule, generic_gpu_target()));
  const std::string command = fmt::format("cd '{}' && '{}' --verbose -arch={} kernel.ptx 2>report",
                                          folder / "", SPTUNE_PTXAS, architecture);
  const bool succeeded = std::system(command.c_str()) == 0;
  std::ostringstream report;
  report << std::ifstream(folder / "report").rdbuf();
  if (!succeeded) fmt::print(stderr, "{}under\n{}", report.str(), to_string(schedule));
  return {succeeded, report.str()};
}

}  // namespace sptune::test
