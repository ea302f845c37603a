#include "core/data/hash.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace sptune {

std::string hex_digest(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

}  // namespace sptune
