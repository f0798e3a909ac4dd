#include "cli/native/json_values.h"

#include <fmt/core.h>

#include <array>
#include <ctime>

#include "dialect/slurm/display.h"

namespace gangway::cli {

Json time_json(Instant time) {
  if (time == Instant{} || time == kNever) return nullptr;
  const std::time_t seconds = slurm::epoch_seconds(time);
  std::tm fields{};
  ::gmtime_r(&seconds, &fields);
  std::array<char, 64> text{};
  const std::size_t size = std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &fields);
  return fmt::format("{}.{:03}Z", std::string_view{text.data(), size},
                     time.time_since_epoch().count() % 1000);
}

Json text_or_null(std::string_view text) { return text.empty() ? Json{} : Json{text}; }

}  // namespace gangway::cli
