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

struct Context {
  Handle context = nullptr;
  Handle pool = nullptr;
};

Context open_context(int ordinal) {
  Context opened;
  driver().retain_primary_context(&opened.context, device_of(ordinal));
  const PoolProperties properties{.location_id = ordinal};
  driver().create_pool(&opened.pool, &properties);
  uint64_t kept_bytes = UINT64_MAX;
  driver().set_pool_attribute(opened.pool, kPoolReleaseThreshold, &kept_bytes);
  return opened;
}

/// Never released, since plans may outlive `main`.
Context context_of(int ordinal) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<int, Context>;
  const std::scoped_lock lock(mutex);
  const auto found = contexts.find(ordinal);
  return found != contexts.end() ? found->second
                                 : contexts.emplace(ordinal, open_context(ordinal)).first->second;
}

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
  const Context context = context_of(ordinal);
  pool_ = context.pool;
  driver().push_context(context.context);
}

UsingDevice::~UsingDevice() {
  Handle popped = nullptr;
  driver().pop_context.unchecked(&popped);  // It fails only where the push would have.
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
