#include "dialect/slurm/look_alikes.h"

#include <fmt/core.h>

#include "base/text.h"

namespace gangway::slurm {

const LookAlike* look_alike_in(std::string_view word) {
  for (const LookAlike& odd : kLookAlikes) {
    const std::size_t place = word.find(odd.character);
    // In a name or a comment, only quotes and spaces are likely to be slips.
    if (place != std::string_view::npos && (!odd.is_dash() || place < word.find('='))) return &odd;
  }
  return nullptr;
}

std::optional<std::string> look_alike_advice(std::string_view script, std::string_view prefix) {
  std::size_t number = 0;
  for (const std::string_view line : split(script, '\n')) {
    ++number;
    if (prefix.empty() || !trim(line).starts_with(prefix)) continue;
    // What follows a second '#' is a comment.
    const std::string_view options = trim(line).substr(prefix.size());
    for (const std::string_view word : split(options.substr(0, options.find('#')), ' ')) {
      if (const LookAlike* odd = look_alike_in(word))
        return fmt::format("{}: this {} line has {}; put {} in its place", number, prefix, odd->name,
                           odd->meant);
    }
  }
  return std::nullopt;
}

}  // namespace gangway::slurm
