#include "controller/membership.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/spoken.h"
#include "base/text.h"
#include "model/policy_syntax.h"
#include "os/clock.h"

namespace gangway::controller {
namespace {

constexpr Duration kLongestTokenLife = std::chrono::days{7};
// A certificate's limit on a common name.
constexpr std::size_t kMostNameBytes = 64;
// No joined host has it: theirs are digests.
constexpr std::string_view kPassingId = "passing";
// Nor one with this beginning, which the time of a start of a group's node follows.
constexpr std::string_view kStartId = "start-";
constexpr std::string_view kNewToken = "get a new line with `gangway node invite` on the controller's host";

Instant instant_in(std::string_view milliseconds) {
  return Instant{Duration{parse_number<std::int64_t>(milliseconds).value_or(0)}};
}

std::string id_of_start(Instant begun) {
  return fmt::format("{}{}", kStartId, begun.time_since_epoch().count());
}

}  // namespace

Result<> Membership::check_host_name(const std::string& name) {
  if (name.size() > kMostNameBytes)
    return fail(Fault::TooLarge, fmt::format("a host's name may have {} bytes", kMostNameBytes),
                "give --name");
  return parse_name(name).map([](const std::string&) {});
}

Result<> Membership::check_has_authority() const {
  if (authority_) return {};
  return fail(Fault::Invalid, "this cluster was made for one machine, and has no certificate authority",
              "stop it with `gangway down`, and run `gangway init` on its directory");
}

Membership::Membership(DurableCluster& cluster, std::optional<net::Authority> authority, std::string address,
                       const std::vector<Enrolment>& enrolments)
    : cluster_{cluster},
      authority_{std::move(authority)},
      address_{std::move(address)},
      started_{os::monotonic_now()} {
  for (const Enrolment& row : enrolments) {
    if (!row.nodes.empty()) note_credential(row);
  }
  for (const Enrolment& row : enrolments) {
    if (row.nodes.empty()) note(row);
  }
}

void Membership::note(const Enrolment& host) {
  by_id_[host.id] = host;
  if (host.revoked == Instant{}) {
    current_[host.name] = host.id;
    return;
  }
  if (const auto named = current_.find(host.name); named != current_.end() && named->second == host.id)
    current_.erase(named);
  // A revoked credential stands for all its hosts.
  if (host.expires > os::now() && (host.credential.empty() || names_allowed_.contains(host.credential)))
    revoked_ids_.push_back(certificate_id(host));
  // One that had run out, and was only replaced, ends no tokens. Nor does one that never had any.
  if (host.revoked < host.expires && host.credential.empty())
    last_revocation_ = std::max(last_revocation_, host.revoked);
}

// PIN.ROLE.MADE.EXPIRES.SEAL, which the controller can check without having stored it.
Result<wire::Invitation> Membership::invite(const wire::InviteHosts& call) const {
  if (const Result<> possible = check_has_authority(); !possible) return fail(possible.error());
  if (call.life <= Duration{} || call.life > kLongestTokenLife || call.role > Role::Login) {
    return fail(Fault::Invalid, fmt::format("a token cannot last {}", spoken(call.life)),
                fmt::format("give it up to {}", spoken(kLongestTokenLife)));
  }
  const Instant made = std::max(os::now(), last_revocation_ + Duration{1});
  const Instant expires = made + call.life;
  const std::string terms = fmt::format("{}.{}.{}.{}", authority_->pin(), net::role_name(call.role),
                                        made.time_since_epoch().count(), expires.time_since_epoch().count());
  return wire::Invitation{terms + '.' + authority_->seal("token " + terms), address_, expires};
}

Result<Role> Membership::read_token(std::string_view token) const {
  const std::vector<std::string_view> parts = split(token, '.');
  if (parts.size() != 5 || !authority_ ||
      !authority_->has_sealed(fmt::format("token {}", token.substr(0, token.rfind('.'))), parts[4])) {
    return fail(Fault::Denied, "the token is not one of this cluster's", "copy the whole of it");
  }
  if (instant_in(parts[3]) <= os::now())
    return fail(Fault::Denied, "the token has expired", std::string{kNewToken});
  if (instant_in(parts[2]) <= last_revocation_)
    return fail(Fault::Denied, "the token ended when a host was revoked", std::string{kNewToken});
  return parts[1] == net::role_name(Role::Login) ? Role::Login : Role::Compute;
}

// It has the form of any token, and its seal covers the node's name too.
std::string Membership::token_for(const MachineOrder& start) const {
  if (!authority_) return {};
  const std::string terms =
      fmt::format("{}.{}.{}.{}", authority_->pin(), net::role_name(Role::Compute),
                  start.begun.time_since_epoch().count(), start.busy_until.time_since_epoch().count());
  return terms + '.' + authority_->seal(fmt::format("start {} {}", start.node, terms));
}

// The token ends with the node's first report, before any job could read it on that machine.
Result<wire::Admission> Membership::join_group(const wire::Join& request, const GroupMachine& machine) const {
  const std::string_view token = request.token;
  const std::vector<std::string_view> parts = split(token, '.');
  if (parts.size() != 5 || !authority_ ||
      !authority_->has_sealed(fmt::format("start {} {}", request.name, token.substr(0, token.rfind('.'))),
                              parts[4])) {
    return fail(Fault::Denied,
                fmt::format("node {} is in group {}, and this is not its token", request.name, machine.group),
                "use the $GANGWAY_TOKEN that its start command got, or give another --name");
  }
  if (machine.phase != GroupMachine::Phase::Starting || instant_in(parts[2]) != machine.begun)
    return fail(Fault::Denied,
                fmt::format("the start of node {} that this token was for is over", request.name));
  return issue_for_start(request.name, machine.begun, request.public_key).map([&](std::string certificate) {
    return wire::Admission{.certificate = std::move(certificate), .authority = authority_->certificate()};
  });
}

// It is not stored, and needs no revoking: it holds only while that start's machine does.
Result<std::string> Membership::issue_for_start(const std::string& node, Instant begun,
                                                std::string_view public_key) const {
  const Instant now = os::now();
  const Instant expires = std::chrono::ceil<std::chrono::seconds>(now + cluster_->policy().certificate_life);
  return authority_->issue({node, Role::Compute, id_of_start(begun), now, expires}, public_key);
}

Result<wire::Admission> Membership::join(const wire::Join& request) {
  if (const GroupMachine* machine = cluster_->find_machine(request.name))
    return join_group(request, *machine);
  const Result<Role> role = check_host_name(request.name).and_then([&] { return read_token(request.token); });
  if (!role) return fail(role.error());
  if (cluster_->find_pod(request.name) != nullptr)
    return fail(Fault::InUse, fmt::format("{} is the name of a job's pod", request.name), "give --name");
  // From the key, so that a host whose answer was lost may ask again.
  const Enrolment host{.id = net::short_digest(
                           fmt::format("{} {} {}", request.name, net::role_name(*role), request.public_key)),
                       .name = request.name,
                       .role = *role,
                       .joined = os::now()};
  if (const auto known = by_id_.find(host.id); known != by_id_.end() && known->second.revoked != Instant{})
    return fail(Fault::Denied, "that key has been revoked", "join again, which makes a new one");
  if (const Enrolment* earlier = find_host(host.name);
      earlier != nullptr && earlier->id != host.id && earlier->expires > host.joined) {
    return fail(Fault::InUse, fmt::format("a host named {} has joined already", host.name),
                fmt::format("give --name, or first run `gangway node revoke {}` on the controller's host",
                            host.name));
  }
  retire_namesake(host);
  return issue(host, request.public_key).map([&](std::string certificate) {
    return wire::Admission{.certificate = std::move(certificate), .authority = authority_->certificate()};
  });
}

void Membership::retire_namesake(const Enrolment& host) {
  const Enrolment* found = find_host(host.name);
  if (found == nullptr || found->id == host.id) return;
  Enrolment earlier = *found;
  earlier.revoked = host.joined;
  note(earlier);
  cluster_.add(std::move(earlier));
}

Result<std::string> Membership::issue(Enrolment host, std::string_view public_key) {
  if (!authority_) return fail(Fault::Invalid, "this cluster has no certificate authority");
  const Instant now = os::now();
  const Instant expires = std::chrono::ceil<std::chrono::seconds>(now + cluster_->policy().certificate_life);
  Result<std::string> certificate =
      authority_->issue({host.name, host.role, certificate_id(host), now, expires}, public_key);
  if (!certificate) return certificate;
  // An earlier one may outlast it, if the site has shortened their life.
  host.expires = std::max(host.expires, expires);
  note(host);
  cluster_.add(std::move(host));
  return certificate;
}

Result<std::string> Membership::renew(const net::Identity& holder, std::string_view public_key) {
  if (is_passing(holder)) return fail(Fault::Denied, "a pod's certificate is not renewed");
  return check(&holder).and_then([&] {
    return holder.id.starts_with(kStartId)
               ? issue_for_start(holder.name, cluster_->find_machine(holder.name)->begun, public_key)
               : issue(by_id_.at(enrolment_id(holder)), public_key);
  });
}

Result<net::Credentials> Membership::passing_credentials(const std::string& name, Role role) const {
  if (!authority_) return fail(Fault::Invalid, "this cluster has no certificate authority");
  const std::string key = net::new_key();
  return authority_->issue({name, role, std::string{kPassingId}, os::now(), kNever}, net::public_half(key))
      .map([&](std::string certificate) {
        return net::Credentials{key, std::move(certificate), authority_->certificate()};
      });
}

bool Membership::is_passing(const net::Identity& holder) { return holder.id == kPassingId; }

Result<> Membership::revoke(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (std::ranges::none_of(by_id_, [&](const auto& entry) { return entry.second.name == name; })) {
      if (cluster_->find_machine(name) != nullptr)
        return fail(Fault::Invalid, fmt::format("node {} is in a group", name),
                    "`gangway node down` stops it, which ends its certificate");
      return fail(Fault::UnknownNode, fmt::format("no host named '{:.200}' has joined", name),
                  "`gangway node hosts` lists those that have");
    }
  }
  for (const std::string& name : names) {
    if (!current_.contains(name)) continue;
    Enrolment host = by_id_.at(current_.at(name));
    host.revoked = std::max(os::now(), last_revocation_ + Duration{1});
    note(host);
    cluster_.add(std::move(host));
  }
  return {};
}

void Membership::stop_if_forgotten(const net::Identity* shown) {
  if (shown == nullptr || !shown->id.starts_with(kStartId)) return;
  const GroupMachine* machine = cluster_->find_machine(shown->name);
  if (machine == nullptr || machine->phase != GroupMachine::Phase::Off ||
      instant_in(std::string_view{shown->id}.substr(kStartId.size())) <= machine->begun)
    return;
  static_cast<void>(cluster_.edit().apply(Caller{.is_administrator = true},
                                          ControlNodes{{shown->name}, NodeAction::Interrupt}, os::now()));
}

Result<> Membership::check(const net::Identity* shown) const {
  if (shown != nullptr && is_passing(*shown)) {
    if (shown->role == Role::Compute && cluster_->find_pod(shown->name) != nullptr) return {};
    return fail(Fault::Denied, fmt::format("the job of pod {} has ended", shown->name));
  }
  if (shown != nullptr && shown->id.starts_with(kStartId)) {
    using enum GroupMachine::Phase;
    const GroupMachine* machine = cluster_->find_machine(shown->name);
    if (machine != nullptr && id_of_start(machine->begun) == shown->id && machine->phase != Off &&
        machine->phase != Stopping)
      return {};
    return fail(Fault::Denied, fmt::format("this machine of node {} has been stopped", shown->name));
  }
  if (shown != nullptr && is_of_boot(*shown)) return check_boot(*shown);
  // Only who has the authority's key can make one: another controller's host.
  if (shown != nullptr && shown->role == Role::Controller) return {};
  const auto known = shown != nullptr ? by_id_.find(shown->id) : by_id_.end();
  if (known == by_id_.end())
    return fail(Fault::Denied, "this host has not joined the cluster", std::string{kNewToken});
  if (known->second.revoked == Instant{}) return {};
  return fail(Fault::Denied, fmt::format("host {} has been revoked", shown->name), std::string{kNewToken});
}

const Enrolment* Membership::find_host(const std::string& name) const {
  const auto named = current_.find(name);
  return named == current_.end() ? nullptr : &by_id_.at(named->second);
}

std::vector<Enrolment> Membership::hosts() const {
  std::map<std::string_view, const Enrolment*> latest;
  for (const auto& [id, host] : by_id_) {
    const Enrolment*& kept = latest[host.name];
    if (kept == nullptr || kept->joined < host.joined) kept = &host;
  }
  std::vector<Enrolment> all;
  all.reserve(latest.size());
  for (const auto& [name, host] : latest) all.push_back(*host);
  return all;
}

std::string Membership::ticket_for(const StepKey& key) const {
  return authority_
             ? authority_->seal(fmt::format("step {} {} {}", number(key.job), key.attempt, number(key.step)))
             : "";
}

}  // namespace gangway::controller
