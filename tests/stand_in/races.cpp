#include "races.h"

#include <algorithm>

namespace stand_in {

bool Races::allow(unsigned thread, const Access& access) {
  const uint64_t end = access.address + access.bytes;
  for (uint64_t page = access.address / kPageBytes; page * kPageBytes < end; ++page) {
    const auto found = access.writes ? pages_.try_emplace(page).first : pages_.find(page);
    if (found == pages_.end()) continue;
    for (uint64_t at = std::max(access.address, page * kPageBytes);
         at < std::min(end, (page + 1) * kPageBytes); at += kElementBytes) {
      Writer& last = found->second[at % kPageBytes / kElementBytes];
      if (last.phase == phase_ && last.thread != thread) return false;
      if (!access.shared && last.phase != 0 && last.phase < block_phase_) return false;
      if (access.writes) last = {phase_, thread};
    }
  }
  return true;
}

}  // namespace stand_in
