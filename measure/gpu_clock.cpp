#include "measure/gpu_clock.h"

#include <algorithm>
#include <atomic>
#include <memory>

#include "runtime/cuda/device.h"
#include "runtime/process.h"

namespace sptune {
namespace {

using cuda::driver;
using cuda::Handle;

/// Two events lie a few microseconds apart with nothing between them.
constexpr double kShortCall = 100e-6;
constexpr int kShortCallsTogether = 8;

/// Holds the default stream while it lives. A call that waits for the GPU, as a first one may,
/// would never return, so the stream also goes on by itself after a while.
class Hold {
 public:
  Hold() {
    auto copy = std::make_unique<Flag>(released_);
    driver().launch_on_host(nullptr, wait, copy.get());
    std::ignore = copy.release();
  }
  Hold(const Hold&) = delete;
  ~Hold() { *released_ = true; }

 private:
  using Flag = std::shared_ptr<std::atomic<bool>>;

  static void wait(void* flag) {
    constexpr double kPatienceSeconds = 5e-3;
    const std::unique_ptr<Flag> released(static_cast<Flag*>(flag));
    for (const double start = clock_seconds();
         !**released && clock_seconds() - start < kPatienceSeconds;) {
    }
  }

  Flag released_ = std::make_shared<std::atomic<bool>>(false);
};

std::shared_ptr<void> make_event() {
  Handle event = nullptr;
  driver().create_event(&event, 0);
  return {event, driver().destroy_event.unchecked};
}

double time_calls(int calls, const std::function<void()>& queue) {
  const std::shared_ptr<void> start = make_event();
  const std::shared_ptr<void> end = make_event();
  {
    const Hold hold;
    driver().record_event(start.get(), nullptr);
    for (int call = 0; call < calls; ++call) queue();
    driver().record_event(end.get(), nullptr);
  }
  driver().synchronize_stream(nullptr);
  float milliseconds = 0;
  driver().elapsed_time(&milliseconds, start.get(), end.get());
  return 1e-3 * milliseconds / calls;
}

}  // namespace

double time_on_gpu(int ordinal, const std::function<void()>& queue) {
  const cuda::UsingDevice device(ordinal);
  const double once = time_calls(1, queue);
  // No launch is faster, and times are divided by one another.
  constexpr double kLeastSeconds = 1e-6;
  return std::max(once > kShortCall ? once : time_calls(kShortCallsTogether, queue), kLeastSeconds);
}

}  // namespace sptune
