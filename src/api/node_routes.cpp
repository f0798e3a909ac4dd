// The routes for nodes, and for the hosts that have joined.

#include "api/route.h"
#include "base/host_list.h"
#include "cli/native/answers.h"
#include "cli/native/clusters.h"
#include "cli/native/json_values.h"
#include "cli/native/node_groups.h"

namespace gangway::api {
namespace {

Json empty(Done /*done*/) { return Json::object(); }

Result<std::vector<std::string>> names_in(const Call& call) {
  Result<std::vector<std::string>> names = expand_host_list(call.path.front());
  if (names && names->empty()) return fail(Fault::Invalid, "no node is named");
  return names;
}

Result<Json> list_nodes(Call& call) {
  std::vector<std::string> lists;
  for (const auto& [name, list] : call.fields) lists.push_back(list);
  return cli::nodes_json(call.client, lists).map([](const std::vector<Json>& all) {
    return Json::object({{"nodes", all}});
  });
}

Result<Json> show_node(Call& call) {
  return cli::nodes_json(call.client, call.path).and_then([](const std::vector<Json>& all) -> Result<Json> {
    if (all.size() == 1) return all.front();
    return fail(Fault::Invalid, "that is not the name of one node", "use /nodes?name= for several");
  });
}

template <NodeAction kAction>
Result<Json> control(Call& call) {
  Result<std::vector<std::string>> names = names_in(call);
  if (!names) return fail(names.error());
  const Result<std::int64_t> at_once = call.number("at_once", 1, 1, UINT32_MAX);
  if (!at_once) return fail(at_once.error());
  ControlNodes command{.nodes = std::move(*names),
                       .action = kAction,
                       .comment = call.text("comment"),
                       .at_once = static_cast<std::uint32_t>(*at_once),
                       .expects_reboot = call.is_on("reboot", true)};
  if (kAction == NodeAction::Drain || kAction == NodeAction::Down)
    command.reason = call.text("reason").value_or("No reason given");
  return call.client.call(std::move(command)).map(empty);
}

Result<Json> list_clusters(Call& call) { return cli::clusters_json(call.client); }
Result<Json> list_groups(Call& call) { return cli::node_groups_json(call.client, {}); }

Result<Json> list_hosts(Call& call) {
  return call.client.call(wire::ListHosts{}).map([](const wire::Hosts& all) {
    Json hosts = Json::array();
    for (const wire::HostView& host : all.hosts) hosts.push(cli::host_json(host));
    return Json::object({{"hosts", hosts}});
  });
}

Result<Json> invite_hosts(Call& call) {
  return call.length("valid_for", std::chrono::hours{1})
      .and_then([&](Duration life) {
        return call.client.call(wire::InviteHosts{call.is_on("login") ? Role::Login : Role::Compute, life});
      })
      .map([](const wire::Invitation& line) {
        return Json::object(
            {{"address", line.address}, {"token", line.token}, {"expires_at", cli::time_json(line.expires)}});
      });
}

Result<Json> revoke_hosts(Call& call) {
  return names_in(call)
      .and_then([&](std::vector<std::string> names) {
        return call.client.call(wire::RevokeHosts{std::move(names)});
      })
      .map(empty);
}

template <NodeAction kAction>
Route action_route(const std::string& verb, std::string summary, std::vector<Field> body = {}) {
  return {"POST",
          "/nodes/{nodes}/" + verb,
          verb + "Nodes",
          std::move(summary),
          control<kAction>,
          "Empty",
          {},
          std::move(body),
          200,
          true};
}

}  // namespace

std::vector<Route> node_routes() {
  const Field reason{"reason", "string", "Why."};
  return {
      {"GET",
       "/nodes",
       "listNodes",
       "List nodes, as `gangway nodes --json` does",
       list_nodes,
       "Nodes",
       {{"name", "[string]", "Only these; n[1-4] names four."}}},
      {"GET", "/nodes/{nodes}", "getNode", "One node", show_node, "Node"},
      {"PATCH",
       "/nodes/{nodes}",
       "updateNodes",
       "Change their comment",
       control<NodeAction::None>,
       "Empty",
       {},
       {{"comment", "string", "A note to keep with them."}},
       200,
       true},
      action_route<NodeAction::Drain>("drain", "Give them no new jobs", {reason}),
      action_route<NodeAction::Down>("down", "End their jobs too, which are requeued if they allow it",
                                     {reason}),
      action_route<NodeAction::Resume>("resume", "Put them back in service"),
      action_route<NodeAction::Remove>("remove", "Forget nodes whose agents have stopped"),
      action_route<NodeAction::Roll>(
          "roll", "Run the site's roll.command on a few at a time",
          {{"at_once", "integer", "How many may be out of service together; 1 unless given."},
           {"reboot", "boolean", "Whether the command reboots; true unless given."}}),
      action_route<NodeAction::CancelRoll>("spare",
                                           "Take them out of a roll, where its command has not begun"),
      action_route<NodeAction::Interrupt>(
          "interrupt", "Their provider is taking them back: requeue their jobs, and stop them"),
      {"GET", "/node-groups", "listNodeGroups",
       "The groups of nodes on demand, as `gangway node groups --json` has them", list_groups, "NodeGroups"},
      {"GET", "/clusters", "listClusters",
       "The clusters that share the queue, as `gangway clusters --json` has them", list_clusters,
       "MemberClusters"},
      {"GET", "/hosts", "listHosts", "The hosts that have joined", list_hosts, "Hosts"},
      {"POST",
       "/hosts/invitations",
       "inviteHosts",
       "The address and token for `gangway join`; for administrators",
       invite_hosts,
       "Invitation",
       {},
       {{"login", "boolean", "For login nodes."},
        {"valid_for", "string", "Such as 30m; an hour unless given."}},
       201},
      {"POST", "/hosts/{nodes}/revoke", "revokeHosts",
       "End their certificates, and every invitation; for administrators", revoke_hosts},
  };
}

}  // namespace gangway::api
