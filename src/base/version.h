#pragma once

#include <string_view>

namespace gangway {

std::string_view version();

}  // namespace gangway
