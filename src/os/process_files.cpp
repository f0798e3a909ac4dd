#include "os/process_files.h"

#include <fmt/core.h>

#include "base/text.h"
#include "os/files.h"

namespace gangway::os {

std::string process_file(pid_t pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

std::vector<std::string> process_statistics(pid_t pid) {
  // The name, in brackets before the other fields, may hold anything.
  const std::string stat = process_file(pid, "stat");
  return split_list(std::string_view{stat}.substr(stat.rfind(')') + 1), ' ');
}

}  // namespace gangway::os
