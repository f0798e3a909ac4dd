#include "os/host_name.h"

#include <unistd.h>

#include <array>
#include <climits>

namespace gangway::os {

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string short_host_name() {
  const std::string name = host_name();
  return name.substr(0, name.find('.'));
}

}  // namespace gangway::os
