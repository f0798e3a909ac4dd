#pragma once

// What a word processor or a web page puts in the place of a directive's dashes, quotes and spaces.

#include <optional>
#include <string>
#include <string_view>

namespace gangway::slurm {

struct LookAlike {
  std::string_view character;
  std::string_view name;
  std::string_view meant;
};

// Null if the word has none that is likely to be a slip.
const LookAlike* look_alike_in(std::string_view word);

// "3: this #PBS line has a no-break space; put a space in its place", for the first such line of a script.
std::optional<std::string> look_alike_advice(std::string_view script, std::string_view prefix);

}  // namespace gangway::slurm
