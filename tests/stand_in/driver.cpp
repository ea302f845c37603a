// The driver API, with the rules that its documentation states and none of the leniency of a real
// driver. Work on a stream runs only when something waits for that stream, so a missing wait
// shows. A fault makes every later call fail. The environment makes it misbehave, for tests:
//
//   STAND_IN_FAIL=cuLaunchKernel    that function fails
//   STAND_IN_FAULT=TEXT             a kernel faults if its image holds the text
//   STAND_IN_DROP_BARRIER=0|1       the first or second of each pair of barriers is left out
//   STAND_IN_ALLOW_RACES=1          a data race is no fault, and shows only in the results
//   STAND_IN_CAPABILITY=70          in the place of 90
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <mutex>
#include <optional>

#include "emulator.h"
#include "failure.h"
#include "memory.h"

namespace stand_in {
namespace {

using Address = unsigned long long;  // NOLINT(google-runtime-int): as CUdeviceptr is.
using Handle = void*;
using Clock = std::chrono::steady_clock;
using Stream = std::deque<std::function<void()>>;

struct Event {
  bool recorded = false;
  std::optional<Clock::time_point> reached;
};

struct Loaded {
  Module module;
  bool faults = false;
};

struct Device {
  std::mutex mutex;
  bool initialised = false;
  Code fault = kSuccess;
  int context = 0, pool = 0;  ///< Their addresses are the handles.
  std::map<Handle, Stream> streams = {{nullptr, {}}};
  std::map<Handle, std::shared_ptr<Event>> events;
  std::map<Handle, Loaded> modules;
  std::map<Handle, std::pair<Handle, std::string>> functions;
  uintptr_t handles = 0x1000;

  Handle fresh_handle() { return reinterpret_cast<Handle>(++handles); }
};

Device& device = *new Device;
thread_local int contexts_pushed = 0;

std::string setting(const char* name, const char* otherwise = "") {
  const char* given = std::getenv(name);
  return given ? given : otherwise;
}

void require(bool holds, Code code, const char* reason) {
  if (!holds) throw Failure{code, reason};
}

template <typename Map>
auto& find(Map& objects, Handle handle) {
  require(objects.contains(handle), kInvalidHandle, "no such object");
  return objects.at(handle);
}

std::byte* bytes_at(Address address, size_t bytes) {
  std::byte* place = memory().find(address, bytes);
  require(place != nullptr, kInvalidValue, "the range lies in no allocation");
  return place;
}

void finish(Stream& stream) {
  try {
    for (; !stream.empty(); stream.pop_front()) stream.front()();
  } catch (const Failure& failure) {
    device.fault = failure.code;
    throw;
  }
}

enum class Needs : uint8_t { Nothing, Driver, Context };

int answer(const char* function, Needs needs, const std::function<void()>& body) {
  const std::scoped_lock lock(device.mutex);
  if (setting("STAND_IN_FAIL") == function)
    return needs == Needs::Nothing ? kNoDevice : kOutOfMemory;
  if (needs == Needs::Context && device.fault != kSuccess) return device.fault;
  try {
    require(needs == Needs::Nothing || device.initialised, kNotInitialized, "cuInit comes first");
    require(needs != Needs::Context || contexts_pushed > 0, kInvalidContext,
            "no context is current");
    body();
    return kSuccess;
  } catch (const Failure& failure) {
    if (!failure.reason.empty()) fmt::print(stderr, "stand-in: {}: {}\n", function, failure.reason);
    return failure.code;
  }
}

int describe(int result, const char** text) {
  static const std::map<int, const char*> names = {
      {kInvalidValue, "CUDA_ERROR_INVALID_VALUE"},
      {kOutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY"},
      {kNoDevice, "CUDA_ERROR_NO_DEVICE"},
      {kInvalidHandle, "CUDA_ERROR_INVALID_HANDLE"},
      {kIllegalAddress, "CUDA_ERROR_ILLEGAL_ADDRESS"},
      {kMisalignedAddress, "CUDA_ERROR_MISALIGNED_ADDRESS"},
      {kLaunchFailed, "CUDA_ERROR_LAUNCH_FAILED"}};
  *text = names.contains(result) ? names.at(result) : nullptr;
  return *text ? kSuccess : kInvalidValue;
}

void require_device(int number) { require(number == 0, kInvalidDevice, "there is one device"); }

}  // namespace

#define ENTRY(name, needs, parameters, ...)                               \
  extern "C" __attribute__((visibility("default"))) int name parameters { \
    return answer(#name, Needs::needs, [&] __VA_ARGS__);                  \
  }

extern "C" __attribute__((visibility("default"))) int cuGetErrorName(int result,
                                                                     const char** text) {
  return describe(result, text);
}
extern "C" __attribute__((visibility("default"))) int cuGetErrorString(int result,
                                                                       const char** text) {
  *text = "as the stand-in driver has it";
  return result == kSuccess ? kInvalidValue : kSuccess;
}

ENTRY(cuInit, Nothing, (unsigned flags), {
  require(flags == 0, kInvalidValue, "flags must be 0");
  device.initialised = true;
})
ENTRY(cuDeviceGetCount, Driver, (int* count), { *count = 1; })
ENTRY(cuDeviceGet, Driver, (int* number, int ordinal), { require_device(*number = ordinal); })
ENTRY(cuDeviceGetName, Driver, (char* name, int length, int number), {
  require_device(number);
  std::snprintf(name, length, "Stand-in GPU");
})
ENTRY(cuDeviceGetAttribute, Driver, (int* value, int attribute, int number), {
  require_device(number);
  const int capability = std::stoi(setting("STAND_IN_CAPABILITY", "90"));
  const std::map<int, int> values = {
      {16, 4}, {38, 1 << 20}, {75, capability / 10}, {76, capability % 10}};
  require(values.contains(attribute), kInvalidValue, "unknown attribute");
  *value = values.at(attribute);
})

ENTRY(cuDevicePrimaryCtxRetain, Driver, (Handle * context, int number), {
  require_device(number);
  *context = &device.context;
})
ENTRY(cuCtxPushCurrent_v2, Driver, (Handle context), {
  require(context == &device.context, kInvalidContext, "no such context");
  ++contexts_pushed;
})
ENTRY(cuCtxPopCurrent_v2, Driver, (Handle * context), {
  require(contexts_pushed > 0, kInvalidContext, "no context is current");
  --contexts_pushed;
  if (context) *context = &device.context;
})
ENTRY(cuCtxGetCurrent, Driver, (Handle * context),
      { *context = contexts_pushed > 0 ? &device.context : nullptr; })
ENTRY(cuCtxSynchronize, Context, (), {
  for (auto& [handle, stream] : device.streams) finish(stream);
})

ENTRY(cuStreamCreate, Context, (Handle * stream, unsigned flags), {
  require(flags == 1, kInvalidValue, "only non-blocking streams are emulated");
  device.streams[*stream = device.fresh_handle()];
})
ENTRY(cuStreamSynchronize, Context, (Handle stream), { finish(find(device.streams, stream)); })
ENTRY(cuLaunchHostFunc, Context, (Handle stream, void (*function)(void*), void* data),
      { find(device.streams, stream).emplace_back([=] { function(data); }); })

ENTRY(cuMemGetInfo_v2, Context, (size_t* free, size_t* total),
      { *free = (*total = Memory::kCapacity) - memory().used(); })
ENTRY(cuMemAlloc_v2, Context, (Address * address, size_t bytes),
      { *address = memory().allocate(bytes); })
ENTRY(cuMemFree_v2, Context, (Address address), { memory().free(address); })
ENTRY(cuMemcpyHtoD_v2, Context, (Address to, const void* from, size_t bytes), {
  bytes_at(to, bytes);
  const std::string staged(static_cast<const char*>(from), bytes);
  device.streams[nullptr].emplace_back(
      [=] { std::memcpy(bytes_at(to, bytes), staged.data(), bytes); });
})
ENTRY(cuMemcpyDtoH_v2, Context, (void* to, Address from, size_t bytes), {
  finish(device.streams[nullptr]);
  std::memcpy(to, bytes_at(from, bytes), bytes);
})
ENTRY(cuMemsetD8_v2, Context, (Address to, unsigned char byte, size_t bytes), {
  bytes_at(to, bytes);
  device.streams[nullptr].emplace_back([=] { std::memset(bytes_at(to, bytes), byte, bytes); });
})

ENTRY(cuMemPoolCreate, Context, (Handle * pool, const int* properties), {
  constexpr std::array<int, 22> kPinnedOnDevice0 = {1, 0, 1, 0};
  require(std::ranges::equal(kPinnedOnDevice0, std::span(properties, 22)), kInvalidValue,
          "bad properties");
  *pool = &device.pool;
})
ENTRY(cuMemPoolSetAttribute, Driver, (Handle pool, int attribute, void* value), {
  require(pool == &device.pool && attribute == 4 && value, kInvalidValue, "bad pool or attribute");
})
ENTRY(cuMemAllocFromPoolAsync, Context,
      (Address * address, size_t bytes, Handle pool, Handle stream), {
        require(pool == &device.pool, kInvalidValue, "no such pool");
        find(device.streams, stream);
        *address = memory().allocate(bytes);
      })
ENTRY(cuMemAllocAsync, Context, (Address * address, size_t bytes, Handle stream), {
  find(device.streams, stream);
  *address = memory().allocate(bytes);
})
ENTRY(cuMemFreeAsync, Context, (Address address, Handle stream),
      { find(device.streams, stream).emplace_back([=] { memory().free(address); }); })

ENTRY(cuModuleLoadDataEx, Context,
      (Handle * module, const char* image, unsigned count, const int* options, void** values), {
        require(count == 0 || (options && values), kInvalidValue, "options without their lists");
        const std::string marker = setting("STAND_IN_FAULT");
        Loaded loaded{load_module(image), !marker.empty() && std::strstr(image, marker.c_str())};
        device.modules[*module = device.fresh_handle()] = std::move(loaded);
      })
ENTRY(cuModuleGetFunction, Context, (Handle * function, Handle module, const char* name), {
  require(find(device.modules, module).module.kernels.contains(name), kNotFound, "no such kernel");
  device.functions[*function = device.fresh_handle()] = {module, name};
})
ENTRY(cuModuleUnload, Context, (Handle module), {
  find(device.modules, module);
  device.modules.erase(module);
})
ENTRY(cuLaunchKernel, Context,
      (Handle function, unsigned x, unsigned y, unsigned z, unsigned threads_x, unsigned threads_y,
       unsigned threads_z, unsigned shared_bytes, Handle stream, void** arguments, void** extra),
      {
        const auto place = find(device.functions, function);
        const Kernel& kernel = find(device.modules, place.first).module.kernels.at(place.second);
        require(x > 0 && y > 0 && z > 0 && x <= INT32_MAX && y <= 65535 && z <= 65535,
                kInvalidValue, "bad grid");
        require(kernel.threads == Triple{threads_x, threads_y, threads_z} && threads_z <= 64 &&
                    threads_x * threads_y * threads_z <= 1024,
                kInvalidValue, "bad block");
        require(shared_bytes == 0 && !extra, kInvalidValue, "not emulated");
        std::vector<uint64_t> values(kernel.arguments);
        for (size_t index = 0; index < values.size(); ++index)
          std::memcpy(&values[index], arguments[index], 8);
        find(device.streams, stream).emplace_back([=] {
          Loaded& loaded = find(device.modules, place.first);
          require(!loaded.faults, kIllegalAddress, "");
          loaded.module.kernels.at(place.second)
              .run({x, y, z}, values, std::stoi(setting("STAND_IN_DROP_BARRIER", "-1")),
                   setting("STAND_IN_ALLOW_RACES").empty());
        });
      })

ENTRY(cuEventCreate, Context, (Handle * event, unsigned flags), {
  require(flags == 0, kInvalidValue, "only events that keep time are emulated");
  device.events[*event = device.fresh_handle()] = std::make_shared<Event>();
})
ENTRY(cuEventRecord, Context, (Handle handle, Handle stream), {
  const std::shared_ptr<Event> event = find(device.events, handle);
  *event = {.recorded = true};
  find(device.streams, stream).emplace_back([event] { event->reached = Clock::now(); });
})
ENTRY(cuEventElapsedTime, Context, (float* milliseconds, Handle start, Handle end), {
  const Event& first = *find(device.events, start);
  const Event& last = *find(device.events, end);
  require(first.recorded && last.recorded, kInvalidHandle, "an event was not recorded");
  require(first.reached && last.reached, kNotReady, "an event has not been reached");
  *milliseconds = std::chrono::duration<float, std::milli>(*last.reached - *first.reached).count();
})
ENTRY(cuEventDestroy_v2, Context, (Handle event), {
  find(device.events, event);
  device.events.erase(event);
})

}  // namespace stand_in
