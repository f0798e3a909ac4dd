// `gangway node`: what administrators do to nodes.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/host_list.h"
#include "base/shell_quoted.h"
#include "base/spoken.h"
#include "base/text.h"
#include "base/unit_syntax.h"
#include "cli/common/json.h"
#include "cli/common/options.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/native/answers.h"
#include "cli/native/commands.h"
#include "cli/native/json_values.h"
#include "cli/native/node_credentials.h"
#include "cli/native/node_groups.h"
#include "cli/native/up_directory.h"
#include "client/client.h"
#include "model/policy_syntax.h"
#include "os/clock.h"

namespace gangway::cli {
namespace {

using Names = std::vector<std::string>;
using Value = std::string_view;

constexpr useconds_t kMicrosecondsBetweenLooks = 500'000;

struct NodeOptions {
  std::optional<std::string> reason;
  std::optional<std::string> credential;
  std::uint32_t at_once = 1;
  Duration token_life = std::chrono::hours{1};
  bool no_reboot = false;
  bool cancel = false;
  bool wait = false;
  bool login = false;
  bool json = false;
  bool help = false;
};

constexpr std::string_view kUsage = R"(Usage: gangway node ACTION [NODES...] [OPTION...]

  drain NODES    give them no new jobs
  down NODES     end their jobs too, which are requeued if they allow it
  resume NODES   put them back in service
  remove NODES   forget nodes whose agents have stopped
  roll [NODES]   run the site's roll.command on a few at a time, as their jobs end, and
                 return each when it has rebooted and is healthy (default: all nodes)
  invite         print a line with which hosts can join
  provision NODES
                 print a credential with which nodes that keep nothing join at each boot
  revoke NODES   end their certificates, and every line that has been printed
  revoke --credential NAME
                 end it, and the certificates of the hosts that joined by it
  hosts          list the hosts that have joined
  credentials    list the credentials, and the hosts that joined by each
  groups         list the groups of nodes on demand, with what they cost now
  interrupt NODES
                 their provider is taking them back: requeue their jobs, and stop them

NODES are names or lists, such as n[1-4].

)";

constexpr auto kOptions = std::to_array<Option<NodeOptions>>({
    {{"reason", 'r', "TEXT", "drain, down: why"},
     [](NodeOptions& o, Value value) -> Result<> {
       o.reason = value;
       return {};
     }},
    {{"at-once", 0, "N", "roll: how many may be out of service together (default: 1)"},
     [](NodeOptions& o, Value value) {
       return parse_whole_number(value).map([&](std::uint32_t count) { o.at_once = count; });
     }},
    {{"no-reboot", 0, "", "roll: the command does not reboot, so return a node when it ends"},
     set_flag<NodeOptions, &NodeOptions::no_reboot>},
    {{"wait", 0, "", "roll: tell of each node, and return when all are through or one has failed"},
     set_flag<NodeOptions, &NodeOptions::wait>},
    {{"cancel", 0, "", "roll: spare those on which the command has not begun"},
     set_flag<NodeOptions, &NodeOptions::cancel>},
    {{"login", 0, "", "invite: for login nodes, which run no jobs and may speak for any user"},
     set_flag<NodeOptions, &NodeOptions::login>},
    {{"valid-for", 0, "TIME", "invite: how long the line works (default: 1h)"},
     [](NodeOptions& o, Value value) {
       return parse_duration(value).map([&](Duration life) { o.token_life = life; });
     }},
    {{"credential", 0, "NAME", "provision, revoke: the credential's name (provision's default: diskless)"},
     [](NodeOptions& o, Value value) {
       return parse_name(value).map([&](std::string name) { o.credential = std::move(name); });
     }},
    {{"json", 0, "", "hosts, credentials, groups: print JSON"}, set_flag<NodeOptions, &NodeOptions::json>},
    {{"help", 'h', "", "show this help"}, set_flag<NodeOptions, &NodeOptions::help>},
});

template <class Call>
Result<> carry_out(Call call) {
  return Client{}.call(std::move(call)).map([](const Done&) {});
}

template <NodeAction kAction>
Result<> control(Names nodes, const NodeOptions& options) {
  ControlNodes command{.nodes = std::move(nodes), .action = kAction};
  if (kAction == NodeAction::Drain || kAction == NodeAction::Down)
    command.reason = options.reason.value_or("No reason given");
  return carry_out(std::move(command));
}

Result<> follow_roll(Client& client, const Names& nodes) {
  client.set_patience(kUnlimited);
  std::map<std::string, std::string> told;
  for (const std::string& name : nodes) told[name] = {};
  for (; !told.empty(); ::usleep(told.empty() ? 0 : kMicrosecondsBetweenLooks)) {
    const auto info = client.call(wire::DescribeCluster{});
    if (!info) return fail(info.error());
    std::map<std::string, std::string> rolling;
    for (const NodeView& view : info->cluster.nodes) {
      const Node& node = view.node;
      const auto earlier = told.find(node.spec.name);
      if (earlier == told.end()) continue;
      if (node.roll.phase == Roll::Phase::Failed) {
        return fail(Fault::System, fmt::format("{}: {}", node.spec.name, node.reason),
                    "it keeps its place in the roll until `gangway node resume " + node.spec.name + '`');
      }
      const std::string stage = node.roll.phase == Roll::Phase::None      ? "done"
                                : node.roll.phase == Roll::Phase::Waiting ? ""
                                                                          : node.reason;
      if (stage != earlier->second) print_line(printable(fmt::format("{}: {}", node.spec.name, stage)));
      if (node.roll.phase != Roll::Phase::None) rolling[node.spec.name] = stage;
    }
    flush_output();
    told = std::move(rolling);
  }
  return {};
}

Result<> roll(Names nodes, const NodeOptions& options) {
  Client client;
  if (nodes.empty()) {
    const auto info = client.call(wire::DescribeCluster{});
    if (!info) return fail(info.error());
    for (const NodeView& view : info->cluster.nodes) {
      if (!view.node.machine.is_elastic()) nodes.push_back(view.node.spec.name);
    }
  }
  const auto begun =
      client.call(ControlNodes{.nodes = nodes,
                               .action = options.cancel ? NodeAction::CancelRoll : NodeAction::Roll,
                               .at_once = options.at_once,
                               .expects_reboot = !options.no_reboot});
  if (!begun) return fail(begun.error());
  if (options.wait) return follow_roll(client, nodes);
  if (!options.cancel)
    print_line(fmt::format("Rolling {}, {} at a time; `gangway nodes` shows how far it is.",
                           fold_host_list(nodes), options.at_once));
  return {};
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): as the other actions take it
Result<> invite(Names /*nodes*/, const NodeOptions& options) {
  return Client{}
      .call(wire::InviteHosts{options.login ? Role::Login : Role::Compute, options.token_life})
      .map([](const wire::Invitation& line) {
        print_line(fmt::format("gangway join {} {}", shell_quoted(line.address), line.token));
      });
}

Result<> provision(Names nodes, const NodeOptions& options) {
  return provision_nodes(options.credential.value_or("diskless"), std::move(nodes));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): as the other actions take it
Result<> revoke(Names nodes, const NodeOptions& options) {
  if (!options.credential)
    return carry_out(wire::RevokeHosts{nodes}).map([&] { warn_of_credentials(nodes); });
  if (nodes.empty()) return carry_out(wire::RevokeCredential{*options.credential});
  return fail(Fault::Invalid, "a credential is revoked for all its nodes",
              "name either nodes or --credential");
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): as the other actions take it
Result<> list_credentials(Names /*nodes*/, const NodeOptions& options) {
  return print_credentials(options.json);
}

const char* role_of(const Enrolment& host) { return host.role == Role::Login ? "login" : "compute"; }

const char* state_of(const wire::HostView& host) {
  if (host.enrolment.revoked != Instant{}) return "revoked";
  if (host.connected) return "connected";
  return host.enrolment.expires <= os::now() ? "expired" : "away";
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): as the other actions take it
Result<> list_hosts(Names nodes, const NodeOptions& options) {
  const auto all = Client{}.call(wire::ListHosts{});
  if (!all) return fail(all.error());
  Table table{{{"NAME"}, {"ROLE"}, {"STATE"}, {"ADDRESS"}, {"CERTIFICATE LASTS"}}};
  Json hosts = Json::array();
  for (const wire::HostView& view : all->hosts) {
    const Enrolment& host = view.enrolment;
    if (!nodes.empty() && !contains(nodes, host.name)) continue;
    const Duration left = host.expires - os::now();
    table.add_row({host.name, role_of(host), state_of(view), view.connected ? view.address : "-",
                   host.revoked != Instant{} || left <= Duration{} ? "-" : spoken(left)});
    hosts.push(host_json(view));
  }
  options.json ? print_line(printable(Json::object({{"hosts", hosts}}).text())) : print(table.text());
  return {};
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): as the other actions take it
Result<> list_groups(Names names, const NodeOptions& options) {
  return print_node_groups(names, options.json);
}

struct NodeDeed {
  std::string_view name;
  Result<> (*run)(Names, const NodeOptions&);
  bool needs_nodes;
  // Between blanks.
  std::string_view options;
};

constexpr auto kDeeds = std::to_array<NodeDeed>({
    {"drain", control<NodeAction::Drain>, true, "reason"},
    {"down", control<NodeAction::Down>, true, "reason"},
    {"resume", control<NodeAction::Resume>, true, ""},
    {"remove", control<NodeAction::Remove>, true, ""},
    {"roll", roll, false, "at-once no-reboot wait cancel"},
    {"invite", invite, false, "login valid-for"},
    {"provision", provision, true, "credential"},
    {"revoke", revoke, true, "credential"},
    {"credentials", list_credentials, false, "json"},
    {"hosts", list_hosts, false, "json"},
    {"groups", list_groups, false, "json"},
    {"interrupt", control<NodeAction::Interrupt>, true, ""},
});

Result<> node(int argc, char** argv) {
  const CommandLine line = scan_options(argc, argv, option_names(kOptions), Operands::Anywhere);
  if (line.malformed) return fail(Error{});
  NodeOptions options;
  for (const GivenOption& given : line.options) {
    Result<> applied = kOptions.at(given.row).apply(options, given.value);
    if (!applied) applied.error().place = fmt::format("--{}", kOptions.at(given.row).name);
    if (!applied) return applied;
  }
  if (options.help || line.operands.empty()) {
    print(std::string{kUsage} + option_help(kOptions));
    return options.help ? Result<>{} : fail(Error{});
  }
  const auto* deed = std::ranges::find(kDeeds, line.operands.front(), &NodeDeed::name);
  if (deed == kDeeds.end()) {
    std::vector<std::string_view> names(kDeeds.size());
    std::ranges::transform(kDeeds, names.begin(), &NodeDeed::name);
    return fail(Fault::Invalid, fmt::format("'{}' is not an action", line.operands.front()),
                suggest(line.operands.front(), names));
  }
  for (const GivenOption& given : line.options) {
    if (const char* name = kOptions.at(given.row).name; !contains(split(deed->options, ' '), name))
      return fail(Fault::Invalid, fmt::format("--{} is not an option of {}", name, deed->name),
                  "see gangway node --help");
  }
  Result<Names> nodes = expand_host_list(join({line.operands.begin() + 1, line.operands.end()}, ","));
  if (!nodes) return fail(nodes.error());
  // An empty variable in a script must not mean every node.
  const bool needs_nodes = deed->needs_nodes && !(deed->run == revoke && options.credential);
  if (nodes->empty() && (needs_nodes || line.operands.size() > 1))
    return fail(Fault::Invalid, "no node is named",
                fmt::format("name some, as in gangway node {} n[1-4]", deed->name));
  return deed->run(std::move(*nodes), options);
}

}  // namespace

Json host_json(const wire::HostView& host) {
  return Json::object({{"name", host.enrolment.name},
                       {"role", role_of(host.enrolment)},
                       {"state", state_of(host)},
                       {"address", text_or_null(host.address)},
                       {"joined", time_json(host.enrolment.joined)},
                       {"expires", time_json(host.enrolment.expires)}});
}

int node_main(int argc, char** argv) { return exit_status("gangway node", node(argc, argv)); }

}  // namespace gangway::cli
