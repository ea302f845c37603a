// Compiles the LLVM IR that a GPU's image carries for the host, and runs its kernels.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "block.h"

namespace stand_in {

struct Kernel {
  void (*entry)(const uint64_t* arguments) = nullptr;
  size_t arguments = 0;
  Triple threads{};                                 ///< As the PTX requires them.
  std::vector<std::pair<uint64_t, size_t>> shared;  ///< The module's buffers: address and bytes.
  int launches = 0;

  /// Blocks and threads go forwards, backwards or at random, changing from one launch to the next.
  /// Throws `Failure` on a fault.
  void run(const Triple& blocks, const std::vector<uint64_t>& values, int dropped_barrier,
           bool finds_races);
};

struct Module {
  std::map<std::string, Kernel, std::less<>> kernels;
  std::shared_ptr<void> code;
};

/// Throws `Failure` on what is not an image of sptune's.
Module load_module(const std::string& image);

}  // namespace stand_in
