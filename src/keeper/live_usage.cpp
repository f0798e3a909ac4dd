#include "keeper/live_usage.h"

#include <unistd.h>

#include <cstdlib>

#include "base/text.h"
#include "os/process_files.h"

namespace gangway::keeper {
namespace {

// Places in /proc/PID/stat, counted from the state.
constexpr std::size_t kUserTicks = 11;
constexpr std::size_t kSystemTicks = 12;
constexpr std::size_t kChildrensUserTicks = 13;
constexpr std::size_t kChildrensSystemTicks = 14;
constexpr std::size_t kAddressSpace = 20;

std::uint64_t number_after(std::string_view label, const std::string& text) {
  const std::size_t place = text.find(label);
  return place == std::string::npos ? 0 : std::strtoull(&text[place + label.size()], nullptr, 10);
}

}  // namespace

Usage usage_so_far(pid_t pid) {
  const std::vector<std::string> fields = os::process_statistics(pid);
  if (fields.size() <= kAddressSpace) return {};
  const auto time = [&](std::size_t place) {
    return Duration{std::chrono::seconds{parse_number<std::int64_t>(fields[place]).value_or(0)}} /
           ::sysconf(_SC_CLK_TCK);
  };
  const std::string io = os::process_file(pid, "io");
  return {.user_cpu = time(kUserTicks) + time(kChildrensUserTicks),
          .system_cpu = time(kSystemTicks) + time(kChildrensSystemTicks),
          .peak_memory = {number_after("\nVmHWM:", os::process_file(pid, "status")) << 10U},
          .read = {number_after("\nread_bytes:", io)},
          .written = {number_after("\nwrite_bytes:", io)},
          .peak_address_space = {parse_number<std::uint64_t>(fields[kAddressSpace]).value_or(0)}};
}

}  // namespace gangway::keeper
