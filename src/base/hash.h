#pragma once

#include <concepts>
#include <cstddef>
#include <string>

namespace gangway {

// For hash tables in memory. It is quick, and no defence against chosen keys.
struct Hash {
  Hash& add(std::integral auto number) {
    value = value * 1'000'003 + static_cast<std::size_t>(number);
    return *this;
  }
  Hash& add(const std::string& text) { return text.empty() ? *this : add(std::hash<std::string>{}(text)); }

  std::size_t value = 0;
};

}  // namespace gangway
