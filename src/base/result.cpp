#include "base/result.h"

namespace gangway {

std::string Error::text() const {
  std::string line = place.empty() ? problem : place + ": " + problem;
  if (!fix.empty()) line += "; " + fix;
  return line;
}

}  // namespace gangway
