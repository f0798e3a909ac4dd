#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wire/calls.h"

namespace gangway::pbs {

// What qsub would send for the script on standard input, for another to send. `words` begins with its name.
// Refusals and warnings are printed.
std::optional<wire::Submit> qsub_call(std::vector<std::string> words);

}  // namespace gangway::pbs
