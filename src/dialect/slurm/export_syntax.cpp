#include "dialect/slurm/export_syntax.h"

#include <algorithm>
#include <vector>

#include "base/environment_block.h"
#include "base/text.h"

namespace gangway::slurm {
namespace {

// A comma between quotes does not separate, and the quotes stay in the value.
std::vector<std::string_view> entries_of(std::string_view list) {
  std::vector<std::string_view> entries;
  char quote = 0;
  for (std::size_t start = 0, at = 0; at <= list.size(); ++at) {
    if (at == list.size() || (list[at] == ',' && quote == 0)) {
      entries.push_back(list.substr(start, at - start));
      start = at + 1;
    } else if (list[at] == quote) {
      quote = 0;
    } else if (quote == 0 && (list[at] == '"' || list[at] == '\'')) {
      quote = list[at];
    }
  }
  return entries;
}

}  // namespace

Exported apply_export(std::string_view list, std::string inherited, OnClash on_clash) {
  if (equal_ignoring_case(list, "ALL")) return {.environment = std::move(inherited)};
  const std::vector<std::string_view> entries = entries_of(list);
  const bool all =
      std::ranges::any_of(entries, [](std::string_view entry) { return equal_ignoring_case(entry, "ALL"); });
  Variables assigned;
  for (const std::string_view entry : entries) {
    const std::size_t equals = entry.find('=');
    if (equals == std::string_view::npos || equals == 0) continue;
    const std::string_view name = entry.substr(0, equals);
    if (all && on_clash == OnClash::Inherited && find_variable(inherited, name)) continue;
    assigned.set(name, entry.substr(equals + 1));
  }
  const auto is_left_out = [&](std::string_view name) {
    return !all && !name.starts_with("SLURM") && !contains(entries, name);
  };
  return {.environment = assigned.over(inherited, is_left_out),
          .needs_login = !all && !equal_ignoring_case(list, "NIL")};
}

}  // namespace gangway::slurm
