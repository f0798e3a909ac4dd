#include "cli/common/mail_warning.h"

#include <fmt/core.h>

#include "client/client.h"
#include "model/mail.h"

namespace gangway::cli {

std::optional<std::string> mail_warning(const Program& program) {
  const bool is_default = program.dialect == Dialect::Pbs && !program.record.find("Mail_Points");
  if (is_default || !mail_wishes(program).any()) return std::nullopt;
  for (const std::string& address : mail_addresses(program)) {
    if (!is_plain_address(address))
      return fmt::format("no mail is sent to '{:.80}', which is not a plain address such as ada@example.org",
                         address);
  }
  Client client;
  client.set_patience(Duration{});
  const auto info = client.call(wire::DescribeCluster{.with_nodes = false});
  if (!info || !info->cluster.policy.notifications.mail_command.empty()) return std::nullopt;
  return "no mail is sent, since this site has set no notifications.mail_command";
}

}  // namespace gangway::cli
