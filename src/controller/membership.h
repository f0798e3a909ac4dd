#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "controller/durable_cluster.h"
#include "net/certificates.h"
#include "wire/calls.h"
#include "wire/opening.h"

namespace gangway::controller {

// Which hosts belong to the cluster: tokens, certificates and revocations. What it changes is stored with the
// turn's commit, which the caller must wait for before it answers.
class Membership {
 public:
  // A cluster that `gangway up` made has no authority, and no host can join it. `address` is the
  // controller's.
  Membership(DurableCluster& cluster, std::optional<net::Authority> authority, std::string address,
             const std::vector<Enrolment>& enrolments);

  [[nodiscard]] Result<wire::Invitation> invite(const wire::InviteHosts& call) const;
  // For one start of a node of a group. Empty in a cluster of one host.
  [[nodiscard]] std::string token_for(const MachineOrder& start) const;
  Result<wire::Admission> join(const wire::Join& request);
  Result<std::string> renew(const net::Identity& holder, std::string_view public_key);
  Result<> revoke(const std::vector<std::string>& names);

  // For nodes that keep nothing, and join at every boot: see membership_credentials.cpp.
  Result<wire::Invitation> provision(const wire::ProvisionHosts& call);
  [[nodiscard]] static bool is_credential(std::string_view token);
  // `address` is the caller's. `is_connected` tells of the agent that has the name now, and is asked only
  // once the credential has passed.
  Result<wire::Admission> join_by_credential(const wire::Join& request, const std::string& address,
                                             const std::function<bool()>& is_connected);
  // Gives the names of the hosts that it cuts off.
  Result<std::vector<std::string>> revoke_credential(const std::string& name);
  // When the agent of a host that has been checked connects, and when it disconnects.
  void heard_from(const net::Identity& holder);
  [[nodiscard]] std::vector<Enrolment> credentials() const;
  // Null unless a host of that name has joined, and is not revoked.
  [[nodiscard]] const Enrolment* find_host(const std::string& name) const;
  [[nodiscard]] static std::string enrolment_id(const net::Identity& holder);

  // A new key, and a certificate that is not stored. A compute node's holds while the core has a pod of that
  // name. A login node's gets nothing from the controller, and only carries steps' streams.
  [[nodiscard]] Result<net::Credentials> passing_credentials(const std::string& name, Role role) const;
  [[nodiscard]] static bool is_passing(const net::Identity& holder);

  // `shown` is null for a peer without a certificate.
  [[nodiscard]] Result<> check(const net::Identity* shown) const;
  // A store that was restored from a backup does not know the starts since. Their machines still call.
  void stop_if_forgotten(const net::Identity* shown);
  [[nodiscard]] bool has_host(const std::string& name) const { return current_.contains(name); }
  // Those whose certificates could still be shown.
  [[nodiscard]] const std::vector<std::string>& revoked_ids() const { return revoked_ids_; }
  // The latest of each name.
  [[nodiscard]] std::vector<Enrolment> hosts() const;

  // Empty in a cluster of one host.
  [[nodiscard]] std::string ticket_for(const StepKey& key) const;
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  [[nodiscard]] Result<Role> read_token(std::string_view token) const;
  [[nodiscard]] Result<wire::Admission> join_group(const wire::Join& request,
                                                   const GroupMachine& machine) const;
  [[nodiscard]] Result<std::string> issue_for_start(const std::string& node, Instant begun,
                                                    std::string_view public_key) const;
  Result<std::string> issue(Enrolment host, std::string_view public_key);
  void note(const Enrolment& host);
  [[nodiscard]] Result<> check_has_authority() const;
  [[nodiscard]] static Result<> check_host_name(const std::string& name);
  [[nodiscard]] static bool is_of_boot(const net::Identity& holder);
  [[nodiscard]] static std::string certificate_id(const Enrolment& host);
  [[nodiscard]] Result<> check_boot(const net::Identity& shown) const;
  [[nodiscard]] Result<> check_claim(const std::string& name, const std::string& address,
                                     bool is_connected) const;
  void note_credential(const Enrolment& credential);
  // Ends the row that has this one's name now, if that is another.
  void retire_namesake(const Enrolment& host);

  DurableCluster& cluster_;
  std::optional<net::Authority> authority_;
  std::string address_;
  std::map<std::string, Enrolment> by_id_;
  // The id of each name that is not revoked.
  std::map<std::string, std::string> current_;
  std::vector<std::string> revoked_ids_;
  Instant last_revocation_;
  // Both by id.
  std::map<std::string, Enrolment> credentials_;
  std::map<std::string, std::set<std::string>> names_allowed_;
  // On the monotonic clock: by name, and for any other name this controller's start.
  std::map<std::string, Duration> heard_at_;
  Duration started_{};
};

}  // namespace gangway::controller
