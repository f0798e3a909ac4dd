#include "model/program.h"

#include <algorithm>

namespace gangway {

std::optional<std::string_view> DialectRecord::find(std::string_view key) const {
  const auto entry = std::ranges::find(entries, key, &Entry::key);
  if (entry == entries.end()) return std::nullopt;
  return entry->value;
}

void DialectRecord::set(std::string_view key, std::string_view value) {
  const auto entry = std::ranges::find(entries, key, &Entry::key);
  if (entry == entries.end()) {
    entries.push_back({std::string{key}, std::string{value}});
  } else {
    entry->value = value;
  }
}

}  // namespace gangway
