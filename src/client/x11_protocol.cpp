#include "client/x11_protocol.h"

namespace gangway::x11 {
namespace {

constexpr std::size_t kHeaderBytes = 12;

bool is_big_endian(std::string_view greeting) { return greeting.starts_with('B'); }

std::string two_bytes(std::size_t value, bool big_endian) {
  const auto high = static_cast<char>(value >> 8U);
  const auto low = static_cast<char>(value);
  return big_endian ? std::string{high, low} : std::string{low, high};
}

std::size_t number_at(std::string_view bytes, std::size_t place, bool big_endian) {
  const std::size_t first = static_cast<unsigned char>(bytes[place]);
  const std::size_t second = static_cast<unsigned char>(bytes[place + 1]);
  return big_endian ? first << 8U | second : second << 8U | first;
}

std::size_t padded_size(std::size_t size) { return (size + 3) / 4 * 4; }

std::string padded(std::string_view text) {
  return std::string{text} + std::string(padded_size(text.size()) - text.size(), '\0');
}

}  // namespace

std::string opening(std::string_view greeting, std::string_view cookie) {
  const bool big = is_big_endian(greeting);
  return std::string{greeting} + two_bytes(kCookieMethod.size(), big) + two_bytes(cookie.size(), big) +
         two_bytes(0, big) + padded(kCookieMethod) + padded(cookie);
}

std::size_t opening_size(std::string_view start) {
  if (start.size() < kHeaderBytes) return kHeaderBytes;
  const bool big = is_big_endian(start);
  return kHeaderBytes + padded_size(number_at(start, kGreetingBytes, big)) +
         padded_size(number_at(start, kGreetingBytes + 2, big));
}

std::string refusal(std::string_view greeting, std::string_view reason) {
  return std::string{'\0', static_cast<char>(reason.size())} + std::string{greeting.substr(2)} +
         two_bytes(padded_size(reason.size()) / 4, is_big_endian(greeting)) + padded(reason);
}

std::vector<Authority> parse_authorities(std::string_view file) {
  std::vector<Authority> entries;
  while (file.size() >= 2) {
    Authority entry{.family = static_cast<Authority::Family>(number_at(file, 0, true))};
    file.remove_prefix(2);
    for (std::string* field : {&entry.address, &entry.number, &entry.method, &entry.cookie}) {
      if (file.size() < 2 || file.size() - 2 < number_at(file, 0, true)) return entries;
      *field = file.substr(2, number_at(file, 0, true));
      file.remove_prefix(2 + field->size());
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::string to_bytes(const Authority& entry) {
  std::string bytes = two_bytes(static_cast<std::size_t>(entry.family), true);
  for (const std::string* field : {&entry.address, &entry.number, &entry.method, &entry.cookie})
    bytes += two_bytes(field->size(), true) + *field;
  return bytes;
}

}  // namespace gangway::x11
