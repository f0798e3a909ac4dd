#pragma once

// Finds look-alikes of dashes, quotes and spaces in a script's directives.

#include <optional>
#include <string>
#include <string_view>

#include "base/look_alikes.h"

namespace gangway::slurm {

// Null if the word has none that is likely to be a slip.
const LookAlike* look_alike_in(std::string_view word);

// "3: this #PBS line has a no-break space; put a space in its place", for the first such line of a script.
std::optional<std::string> look_alike_advice(std::string_view script, std::string_view prefix);

}  // namespace gangway::slurm
