#include "agent/controllers.h"

#include <algorithm>

#include "base/text.h"
#include "os/files.h"

namespace gangway::agent {

std::vector<os::Endpoint> known_controllers(const os::ClusterDirectory& directory,
                                            const HostSettings& settings) {
  std::vector<os::Endpoint> all{settings.controller};
  for (const std::string& line : split_list(os::read_file(directory.controllers()).value_or(""), '\n')) {
    const Result<os::Endpoint> other = os::Endpoint::parse(line, os::kControllerPort);
    if (other && other->text() != settings.controller.text()) all.push_back(*other);
  }
  return all;
}

Result<> remember_controllers(const os::ClusterDirectory& directory,
                              const std::vector<std::string>& addresses) {
  std::vector<std::string> sorted = addresses;
  std::ranges::sort(sorted);
  const std::string text = join(sorted, "\n");
  if (os::read_file(directory.controllers()).value_or("") == text) return {};
  return os::replace_file(directory.controllers(), text, 0600);
}

}  // namespace gangway::agent
