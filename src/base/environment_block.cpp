#include "base/environment_block.h"

#include <algorithm>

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
  const std::size_t hash = std::hash<std::string_view>{}(name);
  const auto place = std::lower_bound(name_hashes_.begin(), name_hashes_.end(), hash);
  if (place == name_hashes_.end() || *place != hash) {
    name_hashes_.insert(place, hash);
  } else if (const auto old = find_variable(block_, name)) {
    const auto value_at = static_cast<std::size_t>(old->data() - block_.data());
    block_.erase(value_at - name.size() - 1, name.size() + old->size() + 2);
  }
  // A zero byte would begin another entry.
  block_.append(name).append(1, '=').append(value.substr(0, value.find('\0'))).push_back('\0');
}

bool Variables::has(std::string_view name) const {
  return std::binary_search(name_hashes_.begin(), name_hashes_.end(), std::hash<std::string_view>{}(name)) &&
         find_variable(block_, name);
}

}  // namespace gangway
