#include "measure/cpu_waits.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace sptune {

std::map<std::string, double> CpuWaits::seconds_by_thread() {
  std::map<std::string, double> seconds;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    double running_ns = 0;
    double waiting_ns = 0;
    std::ifstream(thread.path() / "schedstat") >> running_ns >> waiting_ns;
    seconds[thread.path()] = waiting_ns * 1e-9;
  }
  return seconds;
}

double CpuWaits::share() const {
  double longest = 0;
  for (const auto& [thread, seconds] : seconds_by_thread()) {
    longest = std::max(longest, seconds - (before_.contains(thread) ? before_.at(thread) : 0));
  }
  return longest / (clock_seconds() - start_);
}

}  // namespace sptune
