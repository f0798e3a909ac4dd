#include "config/setting.h"

#include "base/host_list.h"
#include "base/limits.h"

namespace gangway::config {

Result<> read_hosts(const Setting& setting, Names& hosts) {
  auto read = setting.read_names(hosts, [&](std::string_view text) -> Result<Names> {
    Result<Names> names = expand_host_list(text).and_then(all_names);
    if (names && names->size() > setting.reading.hosts_left) {
      return fail(Fault::TooLarge, fmt::format("the file lists more than {} hosts", kMaxHostListNames),
                  "list fewer; a partition without 'nodes' has them all");
    }
    if (names) setting.reading.hosts_left -= names->size();
    return names;
  });
  if (read && hosts.empty()) return setting.refuse("no host is named", "write a host list like n[1-4]");
  std::sort(hosts.begin(), hosts.end(), host_name_less);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  return read;
}

Result<> read_hosts_or_all(const Setting& setting, Names& hosts) {
  return equal_ignoring_case(setting.value.text, "all") ? Result<>{} : read_hosts(setting, hosts);
}

}  // namespace gangway::config
