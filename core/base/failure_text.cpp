#include "core/base/failure_text.h"

#include <new>
#include <system_error>

#include "core/base/text.h"

namespace ql {

std::string failureTextOf(const std::exception& failure) {
  if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) {
    return tr(
        "out of memory: the system has no room for this work. Use fewer threads or smaller inputs, or "
        "close other programs");
  }
  const auto* ofSystem = dynamic_cast<const std::system_error*>(&failure);
  if (ofSystem != nullptr && ofSystem->code() == std::errc::resource_unavailable_try_again)
    return tr("out of memory or threads: the system cannot start another thread. Use fewer threads");
  return failure.what();
}

}  // namespace ql
