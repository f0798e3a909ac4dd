#pragma once

#include <string>

namespace gangway::config {

// With each top key on a line of its own. Only a file in braces, such as JSON, is changed.
std::string in_block_style(const std::string& yaml);

}  // namespace gangway::config
