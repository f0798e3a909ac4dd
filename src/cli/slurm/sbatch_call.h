#pragma once

#include <optional>

#include "wire/calls.h"

namespace gangway::cli {

// What sbatch would send for the script on standard input, for another to send. Refusals and warnings are
// printed.
std::optional<wire::Submit> sbatch_call(int argc, char** argv);

}  // namespace gangway::cli
