#pragma once

#include <cstdint>
#include <string_view>

namespace gangway::keeper {

// FNV-1a, for sums that a later keeper must arrive at too.
constexpr std::uint64_t fnv(std::string_view bytes, std::uint64_t sum = 0xcbf2'9ce4'8422'2325) {
  for (const char byte : bytes) sum = (sum ^ static_cast<unsigned char>(byte)) * 0x100'0000'01b3;
  return sum;
}

}  // namespace gangway::keeper
