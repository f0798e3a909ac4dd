#pragma once

// An environment as one string: NAME=VALUE entries, each ended by a zero byte.

#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gangway {

// Calls `visit(name, entry)` for each entry, which comes without its zero byte.
template <class Visit>
void for_each_variable(std::string_view block, const Visit& visit) {
  while (!block.empty()) {
    const std::string_view entry = block.substr(0, block.find('\0'));
    if (!entry.empty()) visit(entry.substr(0, entry.find('=')), entry);
    block.remove_prefix(entry.size() == block.size() ? entry.size() : entry.size() + 1);
  }
}

std::optional<std::string_view> find_variable(std::string_view block, std::string_view name);

// Variables to lay over an environment.
class Variables {
 public:
  // The last value for a name stands.
  void set(std::string_view name, std::string_view value);
  void set(std::string_view name, std::integral auto value) { set(name, std::to_string(value)); }

  [[nodiscard]] std::string block() const;

  // `base` with these in it, and without those for which `drop(name)` holds.
  template <class Drop>
  [[nodiscard]] std::string over(std::string_view base, const Drop& drop) const {
    const std::string own = block();
    std::string all;
    all.reserve(base.size() + 1 + own.size());
    for_each_variable(base, [&](std::string_view name, std::string_view entry) {
      if (!places_.contains(name) && !drop(name)) all.append(entry).push_back('\0');
    });
    return all += own;
  }
  [[nodiscard]] std::string over(std::string_view base) const {
    return over(base, [](std::string_view) { return false; });
  }

 private:
  // In the order set, each with its zero byte. One that was set again is empty.
  std::vector<std::string> entries_;
  std::map<std::string, std::size_t, std::less<>> places_;
};

}  // namespace gangway
