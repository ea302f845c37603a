// The part of CUDA's driver API that sptune calls. It is declared here and opened at run time, so
// that one build runs with or without a GPU, and needs no toolkit.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sptune::cuda {

using Result = int;
using Address = unsigned long long;  // NOLINT(google-runtime-int): as CUdeviceptr is.
/// A context, a module, a function, a stream, an event or a pool.
using Handle = void*;

/// The values that cuda.h gives these.
enum Constant : uint8_t {
  kMultiprocessorCount = 16,
  kL2CacheSize = 38,
  kCapabilityMajor = 75,
  kCapabilityMinor = 76,
  kJitErrorLog = 5,
  kJitErrorLogSize = 6,
  kPoolReleaseThreshold = 4,
};

/// CUmemPoolProps, for pinned memory on a device.
struct PoolProperties {
  int allocation_type = 1;
  int handle_types = 0;
  int location_type = 1;
  int location_id = 0;
  uint64_t reserved[9] = {};
};

/// Throws `Error` if the driver lacks the symbol, or cannot be opened.
void* find_symbol(const char* symbol);
/// Throws `Error`, naming the function and the result, unless that is success.
void check(Result result, const char* symbol);

template <typename... Args>
struct Entry {
  const char* symbol;
  Result (*unchecked)(Args...) = reinterpret_cast<Result (*)(Args...)>(find_symbol(symbol));

  void operator()(Args... args) const { check(unchecked(args...), symbol); }
};

struct Driver {
  Entry<unsigned> init{"cuInit"};
  Entry<int*> device_count{"cuDeviceGetCount"};
  Entry<int*, int> device{"cuDeviceGet"};
  Entry<char*, int, int> device_name{"cuDeviceGetName"};
  Entry<int*, int, int> device_attribute{"cuDeviceGetAttribute"};
  Entry<Handle*, int> retain_primary_context{"cuDevicePrimaryCtxRetain"};
  Entry<Handle> push_context{"cuCtxPushCurrent_v2"};
  Entry<Handle*> pop_context{"cuCtxPopCurrent_v2"};
  Entry<> synchronize{"cuCtxSynchronize"};

  Entry<Address*, size_t> allocate{"cuMemAlloc_v2"};
  Entry<Address> free{"cuMemFree_v2"};
  Entry<Address, const void*, size_t> copy_to_device{"cuMemcpyHtoD_v2"};
  Entry<void*, Address, size_t> copy_to_host{"cuMemcpyDtoH_v2"};
  Entry<Address, unsigned char, size_t> fill{"cuMemsetD8_v2"};
  Entry<Handle*, const PoolProperties*> create_pool{"cuMemPoolCreate"};
  Entry<Handle, int, void*> set_pool_attribute{"cuMemPoolSetAttribute"};
  Entry<Address*, size_t, Handle, Handle> allocate_on_stream{"cuMemAllocFromPoolAsync"};
  Entry<Address, Handle> free_on_stream{"cuMemFreeAsync"};

  Entry<Handle*, const void*, unsigned, int*, void**> load_module{"cuModuleLoadDataEx"};
  Entry<Handle*, Handle, const char*> module_function{"cuModuleGetFunction"};
  Entry<Handle> unload_module{"cuModuleUnload"};
  Entry<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
        void**, void**>
      launch{"cuLaunchKernel"};
  Entry<Handle, void (*)(void*), void*> launch_on_host{"cuLaunchHostFunc"};
  Entry<Handle> synchronize_stream{"cuStreamSynchronize"};

  Entry<Handle*, unsigned> create_event{"cuEventCreate"};
  Entry<Handle, Handle> record_event{"cuEventRecord"};
  Entry<float*, Handle, Handle> elapsed_time{"cuEventElapsedTime"};
  Entry<Handle> destroy_event{"cuEventDestroy_v2"};
};

/// Opened and initialised at the first use. Throws `Error`, saying what is missing.
const Driver& driver();

}  // namespace sptune::cuda
