// Gives tests the stand-in driver of tests/stand_in, whatever GPU the machine has.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "core/error.h"
#include "runtime/find_target.h"

namespace sptune::test {

/// Once it is open, the runtime finds it by its name.
inline Target stand_in_gpu() {
  SPTUNE_ASSERT(dlopen(SPTUNE_STAND_IN, RTLD_NOW));
  return find_target("cuda");
}

/// Sets an environment variable while it lives.
class Environment {
 public:
  Environment(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  Environment(const Environment&) = delete;
  ~Environment() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace sptune::test
