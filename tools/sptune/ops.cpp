#include <fmt/core.h>

#include "ops/catalogue.h"
#include "tools/sptune/output.h"
#include "tools/sptune/verbs.h"

namespace sptune {
namespace {

JsonObject to_json(const Program& program) {
  return {{"name", program.name},
          {"summary", std::string(BuiltIn{program.name, program.text}.summary())},
          {"parameters", program.settings},
          {"default_dims", program.default_dims},
          {"definition", program.text}};
}

}  // namespace

int ops_verb(const Options& options) {
  std::vector<JsonObject> objects;
  if (!options.op.empty()) {
    const Program program = load_operator(options.op, options.settings);
    objects.push_back(to_json(program));
    if (!options.json) fmt::print("{}", program.text);
  } else {
    for (const BuiltIn& built_in : built_in_operators()) {
      objects.push_back(to_json(load_operator(built_in.name)));
      if (!options.json) fmt::print("{:<23} {}\n", built_in.name, built_in.summary());
    }
  }
  if (options.json) print_json(objects);
  return 0;
}

}  // namespace sptune
