#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/unit_syntax.h"

// The forms that a value takes in gangway.yaml. Errors have no place.
namespace gangway::config {

Result<bool> parse_switch(std::string_view text);
// From 1 to `most`.
Result<std::uint32_t> parse_count(std::string_view text, std::uint32_t most);
// A word that is safe in lists, constraints and file names.
Result<std::string> parse_name(std::string_view text);

// "did you mean 'x'?", or else all the choices.
std::string suggest(std::string_view typed, const std::vector<std::string_view>& choices);

}  // namespace gangway::config
