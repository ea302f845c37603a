// How the stand-in driver refuses a call, or reports a fault.
#pragma once

#include <string>

namespace stand_in {

/// As CUresult has them.
enum Code : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kInvalidPtx = 218,
  kInvalidHandle = 400,
  kNotFound = 500,
  kNotReady = 600,
  kIllegalAddress = 700,
  kMisalignedAddress = 716,
  kLaunchFailed = 719,
};

struct Failure {
  Code code;
  std::string reason;
};

}  // namespace stand_in
