#include "base/spoken.h"

#include <fmt/core.h>

#include <array>

namespace gangway {

std::string counted(std::int64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string spoken_thousandths(std::int64_t thousandths) {
  return fmt::format("{}", static_cast<double>(thousandths) / 1000);
}

std::string spoken_size(std::int64_t bytes) {
  constexpr std::int64_t kMib = std::int64_t{1} << 20U;
  const std::int64_t mib = bytes / kMib + (bytes % kMib > 0 ? 1 : 0);
  // People who ask for 4000 MiB do not recognise 3.9 GiB.
  if (mib < 1024 || mib % 256 != 0) return fmt::format("{} MiB", mib);
  return fmt::format("{} GiB", static_cast<double>(mib) / 1024);
}

std::string spoken(Duration length) {
  if (length == kUnlimited) return "unlimited";
  struct Unit {
    std::int64_t seconds;
    std::string_view name;
  };
  constexpr std::array<Unit, 4> kUnits{{{86400, "day"}, {3600, "hour"}, {60, "minute"}, {1, "second"}}};
  const std::int64_t seconds = length.count() / 1000;
  for (std::size_t i = 0; i + 1 < kUnits.size(); ++i) {
    if (seconds < kUnits[i].seconds) continue;
    const std::string text = counted(seconds / kUnits[i].seconds, kUnits[i].name);
    const std::int64_t rest = seconds % kUnits[i].seconds / kUnits[i + 1].seconds;
    return rest == 0 ? text : text + " " + counted(rest, kUnits[i + 1].name);
  }
  return counted(seconds, "second");
}

}  // namespace gangway
