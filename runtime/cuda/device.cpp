#include "runtime/cuda/device.h"

#include <map>
#include <mutex>

#include "core/error.h"

namespace sptune::cuda {
namespace {

int device_of(int ordinal) {
  int count = 0;
  driver().device_count(&count);
  if (ordinal < 0 || ordinal >= count)
    throw Error("there is no GPU {}; this machine shows {}", ordinal, count);
  int device = 0;
  driver().device(&device, ordinal);
  return device;
}

/// One handle for each GPU, made at its first use. Never released, since plans may outlive `main`.
class OnePerGpu {
 public:
  Handle get(int ordinal, const std::function<void(Handle*)>& make) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = handles_.find(ordinal); found != handles_.end()) return found->second;
    Handle made = nullptr;
    make(&made);
    return handles_[ordinal] = made;
  }

 private:
  std::mutex mutex_;
  std::map<int, Handle> handles_;
};

}  // namespace

Target gpu_target(int ordinal) {
  const int device = device_of(ordinal);
  const auto attribute = [&](Constant which) {
    int value = 0;
    driver().device_attribute(&value, which, device);
    return value;
  };
  std::array<char, 256> name{};
  driver().device_name(name.data(), name.size() - 1, device);
  const int major = attribute(kCapabilityMajor);
  const int minor = attribute(kCapabilityMinor);
  if (std::pair(major, minor) < std::pair(7, 5)) {
    throw Error("{} has compute capability {}.{}, but sptune needs 7.5 or later", name.data(),
                major, minor);
  }
  Target target = generic_gpu_target();
  target.gpu = {ordinal, attribute(kMultiprocessorCount)};
  target.l2_bytes = attribute(kL2CacheSize);
  target.chip = fmt::format("{} (sm_{}{}, {} multiprocessors)", name.data(), major, minor,
                            target.gpu->multiprocessors);
  return target;
}

UsingDevice::UsingDevice(int ordinal) {
  static auto& contexts = *new OnePerGpu;
  driver().push_context(contexts.get(ordinal, [&](Handle* context) {
    driver().retain_primary_context(context, device_of(ordinal));
  }));
}

UsingDevice::~UsingDevice() {
  Handle popped = nullptr;
  driver().pop_context.unchecked(&popped);  // It fails only where the push would have.
}

Handle memory_pool(int ordinal) {
  static auto& pools = *new OnePerGpu;
  return pools.get(ordinal, [&](Handle* pool) {
    const UsingDevice device(ordinal);
    const PoolProperties properties{.location_id = ordinal};
    driver().create_pool(pool, &properties);
    uint64_t kept_bytes = UINT64_MAX;
    driver().set_pool_attribute(*pool, kPoolReleaseThreshold, &kept_bytes);
  });
}

void release_when_idle(int ordinal, const std::function<void()>& release) noexcept {
  try {
    const UsingDevice device(ordinal);
    driver().synchronize();
    release();
  } catch (const Error&) {
    return;
  }
}

}  // namespace sptune::cuda
