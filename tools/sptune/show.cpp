#include "core/error.h"
#include "core/io/file.h"
#include "runtime/find_target.h"
#include "schedule/templates/template.h"
#include "tools/sptune/output.h"
#include "tools/sptune/request.h"
#include "tools/sptune/verbs.h"

namespace sptune {
namespace {

struct Shown {
  Target target;
  Schedule schedule;
  ScheduleSource source;
};

/// What `run` would use. Code for a GPU can be shown without one, though no record is then found.
Shown choose(const Workload& workload, const Options& options) {
  try {
    if (gpu_named(options.target)) find_target(options.target);
  } catch (const Error& missing) {
    const Target target = generic_gpu_target();
    if (!options.schedule_file.empty()) {
      const std::string text = read_short_text(options.schedule_file);
      return {target, naming_the_file(options.schedule_file, [&] { return parse_schedule(text); }),
              ScheduleSource::Given};
    }
    fmt::print(stderr, "note: default schedule for {}, since {}\n", target.chip, missing.what());
    return {target, default_schedule(workload, target), ScheduleSource::Default};
  }
  const FoundPlan found = choose_plan(workload, options);
  return {found.plan.target(), found.plan.schedule(), found.source};
}

}  // namespace

int show_verb(const Options& options) {
  const WorkloadRequest request = read_request(options);
  JsonObject object{{"stage", options.stage}};
  std::string text = to_string(request.program);
  // The program is the one stage that needs no graph.
  if (options.stage != "program") {
    const Workload workload = make_workload(request);
    const Shown shown = choose(workload, options);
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
