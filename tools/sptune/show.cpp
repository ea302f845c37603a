#include "core/error.h"
#include "tools/sptune/output.h"
#include "tools/sptune/request.h"
#include "tools/sptune/verbs.h"

namespace sptune {

int show_verb(const Options& options) {
  if (options.stage == "ptx") throw Error("this build has the CPU target only, and so no PTX");
  const WorkloadRequest request = read_request(options);
  JsonObject object{{"stage", options.stage}};
  std::string text = to_string(request.program);
  // The program is the one stage that needs no graph.
  if (options.stage != "program") {
    const Workload workload = make_workload(request);
    const FoundPlan found = choose_plan(workload, options);
    object.emplace_back("source", std::string(to_string(found.source)));
    text = show_stage(workload, found.plan.schedule(), options.stage);
  }
  object.emplace_back("text", text);
  if (options.json) {
    print_json(object);
  } else {
    fmt::print("{}{}", text, text.ends_with('\n') ? "" : "\n");
  }
  return 0;
}

}  // namespace sptune
