// The declarations in runtime/cuda/driver.h, against those of the CUDA Toolkit.
#include <gtest/gtest.h>

#include "runtime/cuda/driver.h"
#include "stand_in.h"

#if __has_include(<cuda.h>)
#include <cuda.h>

namespace sptune::cuda {
namespace {

template <typename Ours, typename Theirs>
constexpr bool passed_alike() {
  using Pointee = std::remove_cv_t<std::remove_pointer_t<Ours>>;
  if constexpr (std::is_pointer_v<Ours> && std::is_object_v<Pointee>) {
    return std::is_pointer_v<Theirs> && passed_alike<Pointee, std::remove_pointer_t<Theirs>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <typename... Ours, typename... Theirs>
bool takes_alike(const Entry<Ours...>& /*entry*/,
                 std::type_identity<CUresult(Theirs...)> /*type*/) {
  return (passed_alike<Ours, Theirs>() && ...);
}

// cuda.h renames a function to its present version with a macro.
#define SYMBOL(function) #function
#define EXPECT_DECLARES(entry, function)                 \
  EXPECT_STREQ(driver().entry.symbol, SYMBOL(function)); \
  EXPECT_TRUE(takes_alike(driver().entry, std::type_identity<decltype(function)>()))

TEST(GpuDriver, IsDeclaredAsTheToolkitDeclaresIt) {
  test::stand_in_gpu();
  EXPECT_DECLARES(init, cuInit);
  EXPECT_DECLARES(device_count, cuDeviceGetCount);
  EXPECT_DECLARES(device, cuDeviceGet);
  EXPECT_DECLARES(device_name, cuDeviceGetName);
  EXPECT_DECLARES(device_attribute, cuDeviceGetAttribute);
  EXPECT_DECLARES(retain_primary_context, cuDevicePrimaryCtxRetain);
  EXPECT_DECLARES(push_context, cuCtxPushCurrent);
  EXPECT_DECLARES(pop_context, cuCtxPopCurrent);
  EXPECT_DECLARES(synchronize, cuCtxSynchronize);
  EXPECT_DECLARES(allocate, cuMemAlloc);
  EXPECT_DECLARES(free, cuMemFree);
  EXPECT_DECLARES(copy_to_device, cuMemcpyHtoD);
  EXPECT_DECLARES(copy_to_host, cuMemcpyDtoH);
  EXPECT_DECLARES(fill, cuMemsetD8);
  EXPECT_DECLARES(create_pool, cuMemPoolCreate);
  EXPECT_DECLARES(set_pool_attribute, cuMemPoolSetAttribute);
  EXPECT_DECLARES(allocate_on_stream, cuMemAllocFromPoolAsync);
  EXPECT_DECLARES(free_on_stream, cuMemFreeAsync);
  EXPECT_DECLARES(load_module, cuModuleLoadDataEx);
  EXPECT_DECLARES(module_function, cuModuleGetFunction);
  EXPECT_DECLARES(unload_module, cuModuleUnload);
  EXPECT_DECLARES(launch, cuLaunchKernel);
  EXPECT_DECLARES(launch_on_host, cuLaunchHostFunc);
  EXPECT_DECLARES(synchronize_stream, cuStreamSynchronize);
  EXPECT_DECLARES(create_event, cuEventCreate);
  EXPECT_DECLARES(record_event, cuEventRecord);
  EXPECT_DECLARES(destroy_event, cuEventDestroy);
  // Its second version needs the driver of CUDA 12.8, and every driver keeps the first.
  EXPECT_TRUE(
      takes_alike(driver().elapsed_time, std::type_identity<decltype(cuEventElapsedTime)>()));
}

TEST(GpuDriver, HasTheToolkitsConstants) {
  EXPECT_EQ(+kMultiprocessorCount, +CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_EQ(+kL2CacheSize, +CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  EXPECT_EQ(+kCapabilityMajor, +CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(+kCapabilityMinor, +CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_EQ(+kJitErrorLog, +CU_JIT_ERROR_LOG_BUFFER);
  EXPECT_EQ(+kJitErrorLogSize, +CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  EXPECT_EQ(+kPoolReleaseThreshold, +CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);

  CUmemPoolProps theirs{};
  theirs.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  theirs.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  theirs.location.id = 3;
  const PoolProperties ours{.location_id = 3};
  static_assert(sizeof(ours) == sizeof(theirs));
  EXPECT_EQ(std::memcmp(&ours, &theirs, sizeof(ours)), 0);
}

}  // namespace
}  // namespace sptune::cuda
#endif
