#include "runtime/cuda/driver.h"

#include <dlfcn.h>

#include "core/error.h"

namespace sptune::cuda {
namespace {

void* library() {
  static void* const opened = [] {
    void* handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!handle)
      throw Error("the target cuda needs NVIDIA's driver, which is missing: {}", dlerror());
    return handle;
  }();
  return opened;
}

const char* describe(const char* symbol, Result result) {
  const char* text = nullptr;
  return Entry<Result, const char**>{symbol}.unchecked(result, &text) == 0 ? text : "unknown";
}

}  // namespace

void* find_symbol(const char* symbol) {
  void* found = dlsym(library(), symbol);
  if (!found)
    throw Error("NVIDIA's driver has no {}; sptune needs that of CUDA 11.2 or later", symbol);
  return found;
}

void check(Result result, const char* symbol) {
  if (result == 0) return;
  throw Error("{} failed with {} ({}): {}", symbol, describe("cuGetErrorName", result), result,
              describe("cuGetErrorString", result));
}

const Driver& driver() {
  static const Driver instance = [] {
    const Driver opened;
    try {
      opened.init(0);
    } catch (const Error& failure) {
      throw Error("the target cuda needs a GPU, and the driver has none to offer: {}",
                  failure.what());
    }
    return opened;
  }();
  return instance;
}

}  // namespace sptune::cuda
