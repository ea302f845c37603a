#include "core/error.h"

namespace sptune {

void assertion_failed(const char* condition, const char* file, int line) {
  throw std::logic_error(fmt::format("internal error at {}:{}: {}", file, line, condition));
}

}  // namespace sptune
