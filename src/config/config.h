#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/policy.h"

namespace gangway::config {

// A missing file gives the defaults. An error's place is "path:line".
Result<Policy> load_policy(const std::string& path, const Policy& defaults = {});
// The same for a file that must exist.
Result<Policy> read_policy_file(const std::string& path, const Policy& defaults = {});
// `name` is for messages.
Result<Policy> parse_policy(std::string_view text, std::string_view name, const Policy& defaults = {});

// Every key that the file may have, such as "partitions[].max_time".
std::vector<std::string> key_paths();

}  // namespace gangway::config
