#include "cluster/authority.h"

#include <fmt/core.h>

namespace gangway::cluster {

bool is_administrator(const ClusterState& state, const Caller& caller) {
  return caller.compute_node.empty() &&
         (caller.is_administrator || admits(state.policy.administrators, caller));
}

bool is_operator(const ClusterState& state, const Caller& caller) {
  return is_administrator(state, caller) ||
         (caller.compute_node.empty() && admits(state.policy.operators, caller));
}

bool owns(const Caller& caller, const User& owner) {
  return caller.user.uid && owner.uid ? caller.user.uid == owner.uid : caller.user.name == owner.name;
}

Result<> authorise(const ClusterState& state, const Caller& caller, const User& owner) {
  if (owns(caller, owner) || is_operator(state, caller)) return {};
  return fail(Fault::Denied, fmt::format("it belongs to {}", owner.name), "ask its owner or an operator");
}

Result<> authorise_control(const ClusterState& state, const Caller& caller, const Job& job) {
  if (!owns(caller, *job.user) && caller.compute_node.empty() &&
      state.accounts.is_coordinator(caller, state.accounts.of_job(job.terms->account)))
    return {};
  return authorise(state, caller, *job.user);
}

Result<> require_operator(const ClusterState& state, const Caller& caller, std::string_view deed) {
  if (is_operator(state, caller)) return {};
  return fail(Fault::Denied, fmt::format("only an operator may {}", deed),
              caller.compute_node.empty() ? "they are listed under `operators` in gangway.yaml"
                                          : "nobody is one on a compute node, so use a login node");
}

Result<> authorise_nodes(const ClusterState& state, const Caller& caller, const ControlNodes& command) {
  const bool is_own_care = caller.user.uid == 0U && command.nodes == std::vector{caller.compute_node} &&
                           (command.action < NodeAction::Remove || command.action == NodeAction::Interrupt);
  return is_own_care ? Result<>{} : require_operator(state, caller, "change nodes");
}

}  // namespace gangway::cluster
