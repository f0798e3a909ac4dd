#include "base/environment_block.h"

#include <utility>

namespace gangway {

std::optional<std::string_view> find_variable(std::string_view block, std::string_view name) {
  for (std::size_t at = block.find(name); at != std::string_view::npos; at = block.find(name, at + 1)) {
    const std::string_view rest = block.substr(at + name.size());
    if ((at == 0 || block[at - 1] == '\0') && rest.starts_with('=')) {
      return rest.substr(1, rest.find('\0') - 1);
    }
  }
  return std::nullopt;
}

void Variables::set(std::string_view name, std::string_view value) {
  const auto [place, is_new] = places_.emplace(name, entries_.size());
  if (!is_new) entries_[std::exchange(place->second, entries_.size())].clear();
  std::string& entry = entries_.emplace_back();
  entry.reserve(name.size() + value.size() + 2);
  // A zero byte would begin another entry.
  entry.append(name).append(1, '=').append(value.substr(0, value.find('\0'))).push_back('\0');
}

std::string Variables::block() const {
  std::string all;
  for (const std::string& entry : entries_) all += entry;
  return all;
}

}  // namespace gangway
