#include "core/target.h"

#include <omp.h>

#include <fstream>
#include <map>

#include "core/error.h"

namespace sptune {
namespace {

/// What Linux says of the first processor.
std::map<std::string, std::string> processor_fields() {
  std::map<std::string, std::string> fields;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const size_t colon = line.find(": ");
    if (colon == std::string::npos) continue;
    fields[line.substr(0, line.find_last_not_of(" \t", colon - 1) + 1)] = line.substr(colon + 2);
  }
  return fields;
}

/// Hypervisors give many chips one name, so the numbers of the model follow it.
std::string chip_name(int vector_bytes) {
  std::map<std::string, std::string> fields = processor_fields();
  const std::string& name = fields["model name"];
  return fmt::format("{} (family {}, model {}, {}-bit vectors)",
                     name.substr(0, name.find_last_not_of(' ') + 1), fields["cpu family"],
                     fields["model"], 8 * vector_bytes);
}

/// The caches that one core reaches; sysconf would add up the L3 of every chiplet.
void read_caches(Target& target) {
  for (int index = 0;; ++index) {
    const std::string folder = fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/", index);
    int level = 0;
    int64_t kibibytes = 0;
    std::string type;
    std::ifstream(folder + "level") >> level;
    std::ifstream(folder + "size") >> kibibytes;
    std::ifstream(folder + "type") >> type;
    if (kibibytes == 0) return;
    if (level == 1 && type == "Data") target.l1_bytes = kibibytes << 10;
    if (level == 2) target.l2_bytes = kibibytes << 10;
    if (level == 3) target.l3_bytes = kibibytes << 10;
  }
}

Target describe_host() {
  Target target;
  if (__builtin_cpu_supports("avx512f")) {
    target.vector_bytes = 64;
    target.vector_registers = 32;
  } else if (!__builtin_cpu_supports("avx")) {
    target.vector_bytes = 16;
  }
  target.chip = chip_name(target.vector_bytes);
  read_caches(target);
  return target;
}

}  // namespace

Target host_target(int threads) {
  if (threads < 0 || threads > kMaxThreads) {
    throw Error("cannot run on {} threads; give 1 to {}", threads, kMaxThreads);
  }
  static const Target host = describe_host();
  Target target = host;
  target.threads = threads > 0 ? threads : omp_get_max_threads();
  return target;
}

Target generic_gpu_target() {
  return {.chip = "no particular GPU", .vector_bytes = 16, .l2_bytes = 40 << 20, .gpu = Gpu{}};
}

}  // namespace sptune
