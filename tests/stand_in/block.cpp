#include "block.h"

#include <fmt/core.h>
#include <ucontext.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "failure.h"
#include "memory.h"

namespace stand_in {
namespace {

constexpr unsigned kWarp = 32;
constexpr size_t kStackBytes = 512 << 10;

enum class State : uint8_t { New, Ready, AtBarrier, AtShuffle, Ended };

struct Fibre {
  State state = State::New;
  const void* site = nullptr;  ///< The instruction at which it waits.
  uint32_t members = 0, value = 0, distance = 0;
  int barriers = 0;
  ucontext_t context;
  std::unique_ptr<char[]> stack{new char[kStackBytes]};
};

/// The driver runs one block at a time.
struct Running {
  Triple block, threads;
  int dropped_barrier;
  Races* races;
  const std::function<void()>* kernel;
  std::span<Fibre> fibres;
  unsigned current = 0;
  ucontext_t scheduler;
  std::optional<Failure> failure;
} running;

void wait(State state, const void* site) {
  Fibre& fibre = running.fibres[running.current];
  fibre.state = state;
  fibre.site = site;
  swapcontext(&fibre.context, &running.scheduler);
}

/// The thread never goes on.
template <typename... Args>
void fault(Code code, fmt::format_string<Args...> reason, Args... args) {
  running.failure = {
      code, fmt::format("thread {}: ", running.current) + fmt::format(reason, std::move(args)...)};
  wait(State::Ended, nullptr);
}

void resume(unsigned thread) {
  Fibre& fibre = running.fibres[thread];
  running.current = thread;
  if (fibre.state == State::New) {
    fibre.barriers = 0;
    getcontext(&fibre.context);
    fibre.context.uc_stack = {.ss_sp = fibre.stack.get(), .ss_flags = 0, .ss_size = kStackBytes};
    makecontext(
        &fibre.context,
        [] {
          (*running.kernel)();
          wait(State::Ended, nullptr);
        },
        0);
  }
  swapcontext(&running.scheduler, &fibre.context);
  if (running.failure) throw *running.failure;
}

/// Completes the shuffle at which `thread` waits, if all its members have come.
void try_shuffle(unsigned thread) {
  const Fibre& own = running.fibres[thread];
  const std::span<Fibre> warp = running.fibres.subspan(thread / kWarp * kWarp);
  const auto is_member = [&](unsigned lane) { return (own.members >> lane & 1) != 0; };
  std::array<uint32_t, kWarp> values{};
  for (unsigned lane = 0; lane < kWarp; ++lane) {
    if (!is_member(lane)) continue;
    if (lane >= warp.size() || warp[lane].state != State::AtShuffle ||
        warp[lane].site != own.site || warp[lane].members != own.members)
      return;
    values[lane] = warp[lane].value;
  }
  for (unsigned lane = 0; lane < kWarp; ++lane) {
    if (!is_member(lane)) continue;
    warp[lane].value = values[lane ^ warp[lane].distance];
    warp[lane].state = State::Ready;
  }
}

bool try_barrier() {
  const auto waits = [](const Fibre& fibre) {
    return fibre.state == State::AtBarrier && fibre.site == running.fibres[0].site;
  };
  if (!std::ranges::all_of(running.fibres, waits)) return false;
  for (Fibre& fibre : running.fibres) fibre.state = State::Ready;
  if (running.races) running.races->pass_barrier();
  return true;
}

}  // namespace

void run_block(const Triple& block, const Triple& threads, std::span<const unsigned> order,
               int dropped_barrier, Races* races, const std::function<void()>& kernel) {
  static auto& fibres = *new std::vector<Fibre>;
  if (fibres.size() < order.size()) fibres.resize(order.size());
  running = {block, threads, dropped_barrier,
             races, &kernel, std::span(fibres).first(order.size())};
  if (races) races->start_block();
  for (Fibre& fibre : running.fibres) fibre.state = State::New;

  for (bool moved = true; moved;) {
    moved = try_barrier();
    for (const unsigned thread : order) {
      while (fibres[thread].state <= State::Ready) {
        moved = true;
        resume(thread);
        if (fibres[thread].state == State::AtShuffle) try_shuffle(thread);
      }
    }
  }
  for (const Fibre& fibre : running.fibres) {
    if (fibre.state == State::Ended) continue;
    throw Failure{
        kLaunchFailed,
        fmt::format("thread {} waits at a {} that others never reach", &fibre - fibres.data(),
                    fibre.state == State::AtBarrier ? "barrier" : "shuffle")};
  }
}

namespace thread {

unsigned index(unsigned axis) {
  unsigned rest = running.current;
  for (unsigned lower = 0; lower < axis; ++lower) rest /= running.threads[lower];
  return rest % running.threads[axis];
}

unsigned block_index(unsigned axis) { return running.block[axis]; }
unsigned lane() { return running.current % kWarp; }

void barrier() {
  if (running.fibres[running.current].barriers++ % 2 == running.dropped_barrier) return;
  wait(State::AtBarrier, __builtin_return_address(0));
}

uint32_t shuffle_butterfly(uint32_t members, uint32_t value, uint32_t distance, uint32_t clamp) {
  if (clamp != kWarp - 1 || distance >= kWarp ||
      (members >> lane() & members >> (lane() ^ distance) & 1) == 0) {
    fault(kLaunchFailed, "a shuffle over {} lanes leaves its members {:#x}", distance, members);
  }
  Fibre& fibre = running.fibres[running.current];
  fibre.members = members;
  fibre.value = value;
  fibre.distance = distance;
  wait(State::AtShuffle, __builtin_return_address(0));
  return fibre.value;
}

void* locate(uint64_t address, uint64_t bytes, uint64_t alignment, uint32_t writes,
             uint32_t shared) {
  void* place = memory().find(address, bytes);
  if (!place) fault(kIllegalAddress, "{} bytes at {:#x} lie in no allocation", bytes, address);
  if (address % alignment != 0)
    fault(kMisalignedAddress, "{:#x} is no multiple of {}", address, alignment);
  if (running.races &&
      !running.races->allow(running.current, {address, bytes, writes != 0, shared != 0})) {
    fault(kLaunchFailed, "a {} of {:#x} races with another thread's store",
          writes != 0 ? "store" : "load", address);
  }
  return place;
}

}  // namespace thread
}  // namespace stand_in
