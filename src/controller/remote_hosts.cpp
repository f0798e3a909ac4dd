#include "controller/remote_hosts.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/host_list.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "controller/log.h"
#include "net/controller_tls.h"
#include "os/clock.h"
#include "os/files.h"

namespace gangway::controller {
namespace {

// Strangers must not be able to fill the log.
constexpr Duration kBetweenLoggedRefusals = std::chrono::seconds{1};

}  // namespace

std::string address_for_others(os::Endpoint listening) {
  if (listening.host == "0.0.0.0" || listening.host == "::")
    listening.host = os::own_address().value_or("localhost");
  return listening.text();
}

Result<std::optional<Network>> Network::open(const os::ClusterDirectory& directory, const Policy& policy) {
  if (::access(directory.authority().c_str(), F_OK) != 0) return std::nullopt;
  Result<net::Authority> authority = os::read_file(directory.authority()).and_then(net::Authority::from);
  if (!authority)
    return fail({.place = directory.authority(),
                 .problem = authority.error().problem,
                 .fix = "restore it from a backup"});
  Result<net::TlsContext> tls = net::controller_context(*authority);
  if (!tls) return fail(tls.error());
  const Result<os::Endpoint> endpoint = os::Endpoint::parse(policy.listen, os::kControllerPort);
  Result<os::Descriptor> listening = endpoint.and_then(os::listen_tcp);
  if (!listening)
    return fail(Fault::System, listening.error().problem, "change `listen` in " + directory.config());
  std::string address =
      address_for_others({endpoint->host, os::local_endpoint(listening->get()).value_or(*endpoint).port});
  return Network{std::move(*authority), std::move(*tls), std::move(*listening), std::move(address)};
}

void RemoteHosts::listen(Network network, std::size_t most_guests) {
  doorway_.emplace(
      context_.loop, std::move(network.listening), tls_.emplace(std::move(network.tls)), most_guests,
      [this](net::Channel& channel, const std::string& address, std::string_view message) {
        open(channel, address, message);
      },
      [this](const std::string& address, const Error& why) { log_refusal(address, why); });
  log_info("other hosts reach it at " + network.address);
}

void RemoteHosts::log_refusal(const std::string& address, const Error& why) {
  if (os::monotonic_now() < quiet_until_) return;
  quiet_until_ = os::monotonic_now() + kBetweenLoggedRefusals;
  log_warning(fmt::format("{} was turned away: {}", address, why.problem));
}

void RemoteHosts::open(net::Channel& channel, const std::string& address, std::string_view message) {
  const Result<wire::Opening> opening = wire::decode<wire::Opening>(message);
  if (!opening) return;
  if (const auto* request = std::get_if<wire::Join>(&*opening)) return join(channel, address, *request);
  const Result<> known = context_.hosts.check(channel.peer());
  if (!known) {
    log_refusal(address, known.error());
    context_.hosts.stop_if_forgotten(channel.peer());
  }
  std::visit(Overloaded{[&](wire::OpenAgent) {
                          if (known) return agents_.accept(std::move(channel), address);
                          channel.send(wire::frame(wire::ToAgent{wire::Rejection{known.error()}}));
                        },
                        [&](const wire::OpenCommand& command) {
                          if (!known) return channel.send(refusal_frame(known.error()));
                          Relayed relayed{*channel.peer(), address, command};
                          callers_.accept(std::move(channel), std::move(relayed));
                        },
                        [&](const auto& /*knock*/) {
                          wire::Admission admission{.now = os::now()};
                          if (!known) admission.error = known.error();
                          channel.send(wire::frame(admission));
                        }},
             *opening);
}

void RemoteHosts::join(net::Channel& channel, const std::string& address, const wire::Join& request) {
  Membership& hosts = context_.hosts;
  const auto credential_of_name = [&] {
    const Enrolment* host = hosts.find_host(request.name);
    return host == nullptr ? "" : host->credential;
  };
  const std::string earlier = credential_of_name();
  Result<wire::Admission> admission =
      Membership::is_credential(request.token)
          ? hosts.join_by_credential(request, address, [&] { return agents_.probe(request.name); })
          : hosts.join(request);
  if (!admission) {
    log_refusal(address, admission.error());
    return channel.send(wire::frame(wire::Admission{.error = admission.error(), .now = os::now()}));
  }
  const std::string deed = fmt::format("let host {} join from {}", request.name, address);
  // The store must not grow with each boot.
  if (earlier.empty() || earlier != credential_of_name()) commands_.record(context_.names.self(), deed);
  log_info(deed);
  const auto waiting = std::make_shared<net::Channel>(
      std::move(channel),
      net::Channel::Handlers{.on_message = [](std::string_view) {}, .on_closed = [](const Error&) {}});
  waiting->pause_reading(true);
  context_.cluster.hold(Hold::Prompt, [waiting, answer = std::move(*admission)]() mutable {
    answer.now = os::now();
    waiting->send(wire::frame(answer));
  });
}

Result<> RemoteHosts::vouch(const Peer& peer) const {
  const Relayed* relayed = peer->relayed();
  if (relayed == nullptr) return {};
  if (auto known = context_.hosts.check(&relayed->host); !known) return known;
  if (is_public(peer->call())) return {};
  const std::string& host = relayed->host.name;
  const std::string& name = peer->caller().user.name;
  if (!relayed->user.user.empty() && name != relayed->user.user && name != std::to_string(peer->uid())) {
    return fail(Fault::Denied,
                fmt::format("uid {} is {:.100} on {}, and {} on the controller's host", peer->uid(),
                            relayed->user.user, host, name),
                "give each user the same uid on every host");
  }
  const bool tends_node = peer->uid() == 0 && std::holds_alternative<ControlNodes>(peer->call());
  if (relayed->host.role != Role::Compute || tends_node) return {};
  const std::vector<std::uint32_t> gids = context_.cluster->gids_on(host, peer->uid());
  if (gids.empty()) {
    return fail(Fault::Denied, fmt::format("{} is a compute node, and {} has no job on it", host, name),
                "use a login node, which joins with the line from `gangway node invite --login`");
  }
  // Jobs on other nodes would get this group.
  const Caller& caller = peer->caller();
  const bool is_known_member =
      name != std::to_string(peer->uid()) && contains(caller.groups, caller.user.group);
  if (is_known_member || contains(gids, relayed->user.gid)) return {};
  return fail(Fault::Denied,
              fmt::format("{} is not in group {} on the controller's host", name, caller.user.group),
              "use the group of the job, or add the user to that one");
}

Result<> RemoteHosts::require_administrator(const Caller& caller) const {
  if (context_.cluster->is_administrator(caller)) return {};
  return fail(Fault::Denied, "only an administrator may invite and revoke hosts",
              "run this as root on the controller's host or a login node");
}

void RemoteHosts::answer(const Peer& peer, const wire::InviteHosts& call) {
  // A login node may speak for root, so its token is not for an administrator who is less than that.
  if (call.role == Role::Login && !peer->caller().is_administrator)
    return peer->refuse({.fault = Fault::Denied, .problem = "only root may invite a login node"});
  Result<wire::Invitation> invitation =
      require_administrator(peer->caller()).and_then([&] { return context_.hosts.invite(call); });
  if (invitation) commands_.record(peer->caller(), fmt::format("invite {} nodes", net::role_name(call.role)));
  context_.cluster.hold(Hold::Prompt,
                        [peer, frame = result_frame(std::move(invitation))] { peer->finish(frame); });
}

void RemoteHosts::answer(const Peer& peer, const wire::RevokeHosts& call) {
  const Result<> revoked =
      require_administrator(peer->caller()).and_then([&] { return context_.hosts.revoke(call.names); });
  if (!revoked) return peer->refuse(revoked.error());
  cut_off(peer, call.names, "revoke host " + fold_host_list(call.names));
}

void RemoteHosts::answer(const Peer& peer, const wire::ProvisionHosts& call) {
  Result<wire::Invitation> made =
      require_administrator(peer->caller()).and_then([&] { return context_.hosts.provision(call); });
  if (made) {
    made->others = agents_.other_controllers();
    commands_.record(peer->caller(),
                     fmt::format("provision credential {} for {}", call.name, fold_host_list(call.nodes)));
  }
  context_.cluster.hold(Hold::Prompt, [peer, frame = result_frame(std::move(made))] { peer->finish(frame); });
}

void RemoteHosts::answer(const Peer& peer, const wire::RevokeCredential& call) {
  const Result<std::vector<std::string>> hosts = require_administrator(peer->caller()).and_then([&] {
    return context_.hosts.revoke_credential(call.name);
  });
  if (!hosts) return peer->refuse(hosts.error());
  cut_off(peer, *hosts, "revoke credential " + call.name);
}

void RemoteHosts::cut_off(const Peer& peer, const std::vector<std::string>& names, const std::string& deed) {
  agents_.drop_revoked();
  for (const std::string& name : names) {
    // Neither applies to a login node.
    for (const NodeAction action : {NodeAction::Down, NodeAction::Remove}) {
      const ControlNodes command{.nodes = {name}, .action = action, .reason = "Revoked"};
      std::ignore = context_.cluster.edit().apply(peer->caller(), command, os::now());
    }
  }
  commands_.record(peer->caller(), deed);
  context_.cluster.hold(Hold::Prompt, [peer] { peer->finish(answer_frame(Done{})); });
}

void RemoteHosts::answer(const Peer& peer, wire::ListHosts /*call*/) {
  const std::map<std::string, std::string> addresses = agents_.addresses();
  wire::Hosts all{.credentials = context_.hosts.credentials()};
  for (Enrolment& host : context_.hosts.hosts()) {
    const auto found = addresses.find(host.id);
    const bool connected = found != addresses.end();
    all.hosts.push_back({std::move(host), connected, connected ? found->second : ""});
  }
  peer->finish(answer_frame(std::move(all)));
}

}  // namespace gangway::controller
