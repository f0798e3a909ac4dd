#pragma once

#include <string>
#include <string_view>

namespace gangway::config {

// One controller's file as another would have it, whose address is its own. A file in braces or in UTF-16 is
// written anew; any other keeps its comments.
std::string with_listen(const std::string& yaml, std::string_view address);

}  // namespace gangway::config
