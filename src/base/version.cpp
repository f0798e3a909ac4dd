#include "base/version.h"

namespace gangway {

std::string_view version() { return GANGWAY_VERSION; }

}  // namespace gangway
