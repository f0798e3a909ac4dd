#include "cli/native/node_credentials.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/host_list.h"
#include "cli/common/json.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/native/json_values.h"
#include "client/client.h"
#include "os/descriptor.h"

namespace gangway::cli {

Result<> provision_nodes(std::string credential, std::vector<std::string> nodes) {
  struct stat output{};
  // The shell has made it for all to read.
  if (::fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode) && ::fchmod(STDOUT_FILENO, 0600) != 0)
    return os::system_failure("cannot close the output file to other users");
  const std::string heading = fmt::format("# Gangway's credential {}, for {}. Only root may read this file.",
                                          credential, fold_host_list(nodes));
  const auto made = Client{}.call(wire::ProvisionHosts{std::move(credential), std::move(nodes)});
  if (!made) return fail(made.error());
  print_line(heading);
  print_line("controller=" + made->address);
  for (const std::string& other : made->others) print_line("controller=" + other);
  print_line("credential=" + made->token);
  return {};
}

Result<> print_credentials(bool as_json) {
  const auto all = Client{}.call(wire::ListHosts{});
  if (!all) return fail(all.error());
  Table table{{{"NAME"}, {"STATE"}, {"NODES"}, {"JOINED"}}};
  Json rows = Json::array();
  for (const Enrolment& credential : all->credentials) {
    std::vector<std::string> hosts;
    for (const wire::HostView& host : all->hosts) {
      if (host.enrolment.credential == credential.id && host.enrolment.revoked == Instant{})
        hosts.push_back(host.enrolment.name);
    }
    std::ranges::sort(hosts, host_name_less);
    const char* state = credential.revoked == Instant{} ? "valid" : "revoked";
    table.add_row({credential.name, state, credential.nodes, hosts.empty() ? "-" : fold_host_list(hosts)});
    rows.push(Json::object({{"name", credential.name},
                            {"state", state},
                            {"nodes", credential.nodes},
                            {"joined", hosts},
                            {"made_at", time_json(credential.joined)},
                            {"revoked_at", time_json(credential.revoked)}}));
  }
  as_json ? print_line(printable(Json::object({{"credentials", rows}}).text())) : print(table.text());
  return {};
}

void warn_of_credentials(const std::vector<std::string>& hosts) {
  const std::set<std::string> named{hosts.begin(), hosts.end()};
  for (const Enrolment& credential : Client{}.call(wire::ListHosts{}).value_or(wire::Hosts{}).credentials) {
    std::vector<std::string> nodes = expand_host_list(credential.nodes).value_or(std::vector<std::string>{});
    std::erase_if(nodes, [&](const std::string& node) { return !named.contains(node); });
    if (nodes.empty() || credential.revoked != Instant{}) continue;
    print_error(
        fmt::format("{0} can join again by credential {1}, until `gangway node revoke --credential {1}`.",
                    fold_host_list(nodes), credential.name));
  }
}

}  // namespace gangway::cli
