#include "tools/sptune/output.h"
#include "tools/sptune/request.h"
#include "tools/sptune/verbs.h"

namespace sptune {

int show_verb(const Options& options) {
  const WorkloadRequest request = read_request(options);
  JsonObject object{{"stage", options.stage}};
  std::string text = to_string(request.program);
  // The program is the one stage that needs no graph.
  if (options.stage != "program") {
    const Workload workload = make_workload(request);
    const ChosenSchedule shown = choose_schedule(workload, options);
    object.emplace_back("source", std::string(to_string(shown.source)));
    text = show_stage(workload, shown.schedule, options.stage, shown.target);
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
