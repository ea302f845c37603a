// How long this process's threads have been ready to run, but without a CPU.
#pragma once

#include <map>
#include <string>

#include "runtime/process.h"

namespace sptune {

class CpuWaits {
 public:
  /// Of the time since construction, for the thread that has waited longest. Zero where Linux keeps
  /// no such count.
  double share() const;

 private:
  static std::map<std::string, double> seconds_by_thread();

  double start_ = clock_seconds();
  std::map<std::string, double> before_ = seconds_by_thread();
};

}  // namespace sptune
