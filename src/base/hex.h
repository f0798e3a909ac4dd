#pragma once

#include <string>
#include <string_view>

namespace gangway {

// Two lower-case digits for each byte.
template <class Bytes>
std::string in_hex(const Bytes& bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) text.append({kDigits[byte >> 4U], kDigits[byte & 15U]});
  return text;
}

}  // namespace gangway
