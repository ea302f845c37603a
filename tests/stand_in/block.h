// Runs the threads of one block as fibres. A thread runs until it must wait, so whatever the kernel
// does not order, such as a read and a write without a barrier between them, shows in its results.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "races.h"

namespace stand_in {

using Triple = std::array<unsigned, 3>;

/// Threads get their turns in `order`, and skip each barrier whose number modulo 2 is
/// `dropped_barrier`. Throws `Failure` on a fault, and where threads wait for
/// others that have ended or wait elsewhere, which on a GPU is undefined. `races` may be null.
void run_block(const Triple& block, const Triple& threads, std::span<const unsigned> order,
               int dropped_barrier, Races* races, const std::function<void()>& kernel);

/// What the running thread's code calls in the place of the GPU's instructions.
namespace thread {

unsigned index(unsigned axis);
unsigned block_index(unsigned axis);
unsigned lane();
void barrier();
uint32_t shuffle_butterfly(uint32_t members, uint32_t value, uint32_t distance, uint32_t clamp);
/// Checks an access to global or shared memory, and gives its place on the host.
void* locate(uint64_t address, uint64_t bytes, uint64_t alignment, uint32_t writes,
             uint32_t shared);

}  // namespace thread
}  // namespace stand_in
