#include "kube/api/timestamps.h"

#include <array>
#include <ctime>

namespace gangway::kube {

std::string timestamp_text(Instant moment) {
  const std::time_t seconds = unix_seconds(moment);
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

std::optional<Instant> parse_timestamp(std::string_view text) {
  std::tm parts{};
  if (::strptime(std::string{text}.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr) return std::nullopt;
  return Instant{std::chrono::seconds{::timegm(&parts)}};
}

}  // namespace gangway::kube
