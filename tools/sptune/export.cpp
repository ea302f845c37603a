#include "runtime/export/export.h"

#include <filesystem>

#include "core/io/file.h"
#include "core/language/gradient.h"
#include "tools/sptune/output.h"
#include "tools/sptune/request.h"
#include "tools/sptune/verbs.h"

namespace sptune {

int export_verb(const Options& options) {
  WorkloadRequest request = read_request(options);
  request.generate_missing = false;
  const Workload workload = make_workload(request);
  const ChosenSchedule choice = choose_schedule(workload, options);
  const Program& program = workload.program;
  const char* suffix = program.settings.contains(kGradientSetting) ? "_gradient" : "";
  const std::string name = options.name.empty() ? program.name + suffix : options.name;
  const auto files =
      export_files(workload, choice.schedule, choice.target, name, DiskCache::of_user());

  const std::filesystem::path folder = options.output_file;
  naming_the_file(options.output_file, [&] { create_directories(folder); });
  std::map<std::string, FileWriter> writers;
  for (const auto& file : files) {
    writers[folder / file.first] = [&](std::FILE* out) { write_bytes(out, file.second); };
  }
  write_together(writers);
  for (const auto& [path, writer] : writers) {
    if (!options.json) fmt::print("wrote {}\n", path);
  }
  if (options.json) {
    print_json(JsonObject{{"source", std::string(to_string(choice.source))},
                          {"op", program.name},
                          {"name", name},
                          {"dims", workload.dims},
                          {"schedule", to_string(choice.schedule)}});
  }
  return 0;
}

}  // namespace sptune
