#pragma once

#include <string_view>

namespace gangway {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

}  // namespace gangway
