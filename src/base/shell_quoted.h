#pragma once

#include <string>
#include <string_view>

namespace gangway {

// One word for sh, with quotes only if it needs them.
std::string shell_quoted(std::string_view text);

}  // namespace gangway
