// Nodes that keep nothing join at every boot, by a credential. Each name has one row, which a boot replaces.
// A certificate's id is boot-CREDENTIAL-MILLISECONDS, and only that of the latest boot holds.

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/spoken.h"
#include "base/text.h"
#include "controller/membership.h"
#include "model/policy_syntax.h"
#include "os/clock.h"

namespace gangway::controller {
namespace {

constexpr std::string_view kBootId = "boot-";
constexpr std::size_t kIdDigits = 16;
// A live node that has lost its connection is back within this time, also after the controller's restart.
constexpr Duration kLongestWaitForHolder = std::chrono::seconds{30};
constexpr std::string_view kNewCredential = "make a new one with `gangway node provision`";

std::string row_id(const std::string& name) { return fmt::format("{}{}", kBootId, name); }
std::string prefix_of(const std::string& credential) { return fmt::format("{}{}-", kBootId, credential); }

std::string credential_in(const net::Identity& holder) { return holder.id.substr(kBootId.size(), kIdDigits); }

Instant boot_in(const net::Identity& holder) {
  return Instant{Duration{parse_number<std::int64_t>(split(holder.id, '-').back()).value_or(0)}};
}

Result<> check_stands(const std::map<std::string, Enrolment>& credentials, const std::string& id) {
  const auto found = credentials.find(id);
  if (found == credentials.end()) {
    return fail(Fault::Denied, "the store is from before this host's credential was made",
                std::string{kNewCredential});
  }
  if (found->second.revoked == Instant{}) return {};
  return fail(Fault::Denied, fmt::format("credential {} has been revoked", found->second.name),
              std::string{kNewCredential});
}

}  // namespace

bool Membership::is_credential(std::string_view token) { return split(token, '.').size() == 4; }
bool Membership::is_of_boot(const net::Identity& holder) { return holder.id.starts_with(kBootId); }

std::string Membership::enrolment_id(const net::Identity& holder) {
  return is_of_boot(holder) ? row_id(holder.name) : holder.id;
}

std::string Membership::certificate_id(const Enrolment& host) {
  if (host.credential.empty()) return host.id;
  return prefix_of(host.credential) + std::to_string(host.joined.time_since_epoch().count());
}

void Membership::note_credential(const Enrolment& credential) {
  credentials_[credential.id] = credential;
  if (credential.revoked != Instant{}) {
    names_allowed_.erase(credential.id);
    revoked_ids_.push_back(prefix_of(credential.id));
    return;
  }
  const std::vector<std::string> names =
      expand_host_list(credential.nodes).value_or(std::vector<std::string>{});
  names_allowed_[credential.id] = {names.begin(), names.end()};
}

// PIN.compute.ID.SEAL. The store has only the id, so it gives nobody the credential.
Result<wire::Invitation> Membership::provision(const wire::ProvisionHosts& call) {
  if (const Result<> possible = check_has_authority(); !possible) return fail(possible.error());
  if (const Result<std::string> name = parse_name(call.name); !name) return fail(name.error());
  if (call.nodes.empty()) return fail(Fault::Invalid, "no node is named", "name some, as in n[1-64]");
  for (const std::string& node : call.nodes) {
    if (const Result<> valid = check_host_name(node); !valid) return fail(valid.error());
  }
  std::vector<std::string> nodes = call.nodes;
  std::ranges::sort(nodes, host_name_less);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  Enrolment made{.id = net::short_digest(net::new_key()).substr(0, kIdDigits),
                 .name = call.name,
                 .joined = os::now(),
                 .nodes = fold_host_list(nodes)};
  const auto earlier = std::ranges::find_if(credentials_, [&](const auto& entry) {
    return entry.second.name == call.name && entry.second.revoked == Instant{};
  });
  if (earlier == credentials_.end()) {
    note_credential(made);
    cluster_.add(made);
  } else if (earlier->second.nodes == made.nodes) {
    made = earlier->second;
  } else {
    return fail(Fault::InUse, fmt::format("credential {} is for {:.200}", call.name, earlier->second.nodes),
                "give this one another --credential NAME");
  }
  const std::string terms =
      fmt::format("{}.{}.{}", authority_->pin(), net::role_name(Role::Compute), made.id);
  return wire::Invitation{terms + '.' + authority_->seal("credential " + terms), address_, kNever};
}

// Two machines cannot have one address, so the name's last holder has gone if the claim comes from there.
Result<> Membership::check_claim(const std::string& name, const std::string& address,
                                 bool is_connected) const {
  if (cluster_->find_machine(name) != nullptr || cluster_->find_pod(name) != nullptr)
    return fail(Fault::InUse, fmt::format("{} is the name of a group's node or of a job's pod", name));
  const Enrolment* holder = find_host(name);
  if (holder != nullptr && holder->credential.empty() && holder->expires > os::now()) {
    return fail(Fault::InUse, fmt::format("a host named {} has joined by a token", name),
                fmt::format("first run `gangway node revoke {}` on the controller's host", name));
  }
  const auto heard = heard_at_.find(name);
  const Duration silence = os::monotonic_now() - (heard == heard_at_.end() ? started_ : heard->second);
  const bool may_return = holder != nullptr && holder->address != address &&
                          silence < std::min(kLongestWaitForHolder, cluster_->policy().node_timeout);
  if (!is_connected && !may_return) return {};
  return fail(Fault::Busy,
              fmt::format("the machine{} that has the name {} {}",
                          holder == nullptr || holder->address.empty() ? "" : " at " + holder->address, name,
                          is_connected ? "is connected" : "was there a moment ago"),
              "unless that is this one before its boot, give each machine a name of its own");
}

Result<wire::Admission> Membership::join_by_credential(const wire::Join& request, const std::string& address,
                                                       const std::function<bool()>& is_connected) {
  const std::string_view token = request.token;
  const std::vector<std::string_view> parts = split(token, '.');
  if (!is_credential(token) || !authority_ ||
      !authority_->has_sealed(fmt::format("credential {}", token.substr(0, token.rfind('.'))), parts[3])) {
    return fail(Fault::Denied, "the credential is not one of this cluster's", "copy the whole file");
  }
  const std::string id{parts[2]};
  if (const Result<> stands = check_stands(credentials_, id); !stands) return fail(stands.error());
  if (!names_allowed_.at(id).contains(request.name)) {
    const Enrolment& credential = credentials_.at(id);
    return fail(Fault::Denied,
                fmt::format("credential {} is for {:.200}, and this host is named '{:.100}'", credential.name,
                            credential.nodes, request.name),
                "set the host's name before it joins, or give --name");
  }
  if (const Result<> free = check_claim(request.name, address, is_connected()); !free)
    return fail(free.error());

  Enrolment host{.id = row_id(request.name),
                 .name = request.name,
                 .joined = os::now(),
                 .credential = id,
                 .address = address};
  // Another controller's clock may have been ahead.
  if (const auto last = by_id_.find(host.id); last != by_id_.end())
    host.joined =
        std::max({host.joined, last->second.joined + Duration{1}, last->second.revoked + Duration{1}});
  retire_namesake(host);
  return issue(std::move(host), request.public_key).map([&](std::string certificate) {
    heard_at_[request.name] = os::monotonic_now();
    return wire::Admission{.certificate = std::move(certificate), .authority = authority_->certificate()};
  });
}

// A boot later than its row's is from after the backup that the store was restored from.
Result<> Membership::check_boot(const net::Identity& shown) const {
  if (const Result<> stands = check_stands(credentials_, credential_in(shown)); !stands) return stands;
  const auto row = by_id_.find(row_id(shown.name));
  const Enrolment* holder = find_host(shown.name);
  if ((holder != nullptr && holder->credential.empty() && holder->joined > boot_in(shown)) ||
      (row != by_id_.end() && row->second.joined > boot_in(shown))) {
    return fail(Fault::Denied,
                fmt::format("node {} has joined again since this certificate was made", shown.name),
                "give each machine a name of its own");
  }
  if (row == by_id_.end() || row->second.joined < boot_in(shown) || row->second.revoked == Instant{})
    return {};
  return fail(Fault::Denied, fmt::format("host {} has been revoked", shown.name),
              "reboot it, or run `gangway join --credential` there");
}

void Membership::heard_from(const net::Identity& holder) {
  if (!is_of_boot(holder) || !check_boot(holder)) return;
  heard_at_[holder.name] = os::monotonic_now();
  const auto row = by_id_.find(row_id(holder.name));
  if (row != by_id_.end() && row->second.joined == boot_in(holder)) return;
  const Enrolment host{.id = row_id(holder.name),
                       .name = holder.name,
                       .joined = boot_in(holder),
                       .expires = holder.expires,
                       .credential = credential_in(holder),
                       .address = row == by_id_.end() ? "" : row->second.address};
  retire_namesake(host);
  note(host);
  cluster_.add(host);
}

Result<std::vector<std::string>> Membership::revoke_credential(const std::string& name) {
  if (std::ranges::none_of(credentials_, [&](const auto& entry) { return entry.second.name == name; })) {
    return fail(Fault::Invalid, fmt::format("there is no credential '{:.100}'", name),
                "`gangway node credentials` lists them");
  }
  std::vector<std::string> hosts;
  for (Enrolment& credential : credentials()) {
    if (credential.name != name || credential.revoked != Instant{}) continue;
    credential.revoked = os::now();
    note_credential(credential);
    for (const auto& [host, id] : current_) {
      if (by_id_.at(id).credential == credential.id) hosts.push_back(host);
    }
    cluster_.add(std::move(credential));
  }
  return revoke(hosts).map([&] { return hosts; });
}

std::vector<Enrolment> Membership::credentials() const {
  std::vector<Enrolment> all;
  all.reserve(credentials_.size());
  for (const auto& [id, credential] : credentials_) all.push_back(credential);
  std::ranges::sort(all, {}, &Enrolment::joined);
  return all;
}

}  // namespace gangway::controller
