#include "cluster/policy_edit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cluster/authority.h"
#include "cluster/machines.h"
#include "cluster/nodes.h"
#include "cluster/queries.h"
#include "cluster/reservations.h"
#include "cluster/reserved_jobs.h"
#include "cluster/waiting.h"
#include "model/policy_check.h"
#include "sched/diagnosis.h"

namespace gangway::cluster {
namespace {

Result<> check_word(std::string_view name, std::string_view kind) {
  constexpr std::size_t kLongest = 255;
  const auto is_plain = [](unsigned char c) {
    return c > ' ' && c != 0x7F &&
           std::string_view{",|=@*\"'"}.find(static_cast<char>(c)) == std::string_view::npos;
  };
  if (!name.empty() && name.size() <= kLongest && std::ranges::all_of(name, is_plain)) return {};
  return fail(Fault::Invalid, fmt::format("'{:.80}' cannot be the name of {}", name, kind),
              "use letters, digits, '_', '-' and '.'");
}

// Applies one kind of change to what commands own.
template <class Named>
Result<> merge(std::vector<Named>& owned, const std::vector<Named>& of_file, std::vector<Named> given,
               const std::vector<std::string>& removed, std::string_view kind, Fault unknown) {
  const auto check_owner = [&](const std::string& name) -> Result<> {
    if (find_named(of_file, name) == nullptr) return {};
    return fail(Fault::Denied, fmt::format("{} {} belongs to gangway.yaml", kind, name),
                "change it there, and run `scontrol reconfigure`");
  };
  for (const std::string& name : removed) {
    if (auto allowed = check_owner(name); !allowed) return allowed;
    if (std::erase_if(owned, [&](const Named& one) { return one.name == name; }) == 0)
      return fail(unknown, fmt::format("there is no {} '{:.200}'", kind, name));
  }
  for (Named& one : given) {
    if (auto allowed = check_word(one.name, kind).and_then([&] { return check_owner(one.name); }); !allowed)
      return allowed;
    one.owner = Owner::Command;
    const auto same = std::ranges::find(owned, one.name, &Named::name);
    (same == owned.end() ? owned.emplace_back() : *same) = std::move(one);
  }
  return {};
}

// A coordinator decides who is in their account, and all about the accounts below it.
bool may_coordinate(const ClusterState& state, const Caller& caller, const Account& changed,
                    const EditPolicy& command) {
  const AccountTree& tree = state.accounts;
  const Account* before = tree.find(changed.name);
  if (before != nullptr && !tree.is_coordinator(caller, tree.parent(*before))) {
    Account rest = changed;
    rest.members = before->members;
    rest.each_user = before->each_user;
    rest.owner = before->owner;
    if (rest.parent == kRootAccount) rest.parent.clear();
    return rest == *before && tree.is_coordinator(caller, before);
  }
  // Its parent may come in the same edit, and is then checked in its turn.
  const bool parent_is_new =
      tree.find(changed.parent) == nullptr && find_named(command.accounts, changed.parent) != nullptr;
  const std::vector<std::string> none;
  const bool keeps_classes =
      changed.priority_classes == (before == nullptr ? none : before->priority_classes);
  // A guarantee takes from everyone else, so a coordinator can only hand on what the account above has.
  const Account* parent = tree.of_job(changed.parent);
  const auto is_handed_on = [&](const Amount& amount) {
    return parent != nullptr && !parent_is_new &&
           std::ranges::any_of(parent->guarantee, [&](const Amount& above) {
             return above.resource == amount.resource && above.is_share == amount.is_share;
           });
  };
  const bool keeps_guarantee =
      before != nullptr && before->guarantee == changed.guarantee && tree.parent(*before) == parent;
  if (!(keeps_guarantee || std::ranges::all_of(changed.guarantee, is_handed_on)) ||
      (!changed.lend.empty() && !(keeps_guarantee && before->lend == changed.lend))) {
    return false;
  }
  return keeps_classes && changed.name != kRootAccount &&
         (parent_is_new || tree.is_coordinator(caller, tree.of_job(changed.parent)));
}

// A reserver makes, changes and removes plain reservations of their own, and nothing beside them.
bool may_reserve(const ClusterState& state, const Caller& caller, const EditPolicy& command) {
  const auto is_own = [&](const std::string& name) {
    const Reservation* before = find_named(state.policy.reservations, name);
    return before == nullptr || before->made_by == caller.user.name;
  };
  const auto is_plain = [&](const Reservation& one) {
    return is_own(one.name) && !one.is_maintenance && !one.lifts_widest_job;
  };
  return caller.compute_node.empty() && admits(state.policy.reservers, caller) && !command.ignore_jobs &&
         !command.allow_overlap && command.accounts.empty() && command.removed_accounts.empty() &&
         std::ranges::all_of(command.reservations, is_plain) &&
         std::ranges::all_of(command.removed_reservations, is_own);
}

Result<> check_rights(const ClusterState& state, const Caller& caller, const EditPolicy& command) {
  if ((!command.priority_classes.empty() || !command.removed_priority_classes.empty()) &&
      !is_administrator(state, caller)) {
    return fail(Fault::Denied, "only an administrator may change priority classes",
                "they are listed under `administrators` in gangway.yaml");
  }
  if (is_operator(state, caller)) return {};
  if (!command.reservations.empty() || !command.removed_reservations.empty())
    return may_reserve(state, caller, command) ? Result<>{}
           : admits(state.policy.reservers, caller)
               ? require_operator(state, caller, "change reservations so")
               : fail(Fault::Denied, "only an operator may change reservations",
                      "others need to be listed under `reservers` in gangway.yaml");
  const auto refuse = [](const std::string& name) {
    return fail(
        Fault::Denied,
        fmt::format(
            "only an operator, or a coordinator of an account above it, may change account {:.200} so", name),
        "ask one");
  };
  for (const Account& account : command.accounts) {
    if (!may_coordinate(state, caller, account, command)) return refuse(account.name);
  }
  for (const std::string& name : command.removed_accounts) {
    const Account* account = state.accounts.find(name);
    if (account == nullptr || !state.accounts.is_coordinator(caller, state.accounts.parent(*account)))
      return refuse(name);
    // What is left of a removed account no longer counts against those above it.
    const auto has_used = [&](const Share& row) {
      return row.account == name && (row.usage > 0 || row.spent > 0);
    };
    if (!select(state, {.accounts = {name}}).empty() ||
        std::ranges::any_of(sched::list_shares(state.scheduler.state()), has_used))
      return fail(Fault::Denied,
                  fmt::format("account {} has jobs or usage, so only an operator may remove it", name),
                  "remove its members instead");
  }
  return command.accounts.empty() && command.removed_accounts.empty()
             ? require_operator(state, caller, "change the policy")
             : Result<>{};
}

Result<> check_unused(const ClusterState& state, const EditPolicy& command, const Additions& edited) {
  for (const std::vector<Account>* accounts : {&edited.accounts, &state.file_policy.accounts}) {
    for (const Account& account : *accounts) {
      if (account.parent == kRootAccount || !contains(command.removed_accounts, account.parent)) continue;
      return fail(Fault::InUse, fmt::format("account {} has account {} in it", account.parent, account.name),
                  "move or remove that first");
    }
  }
  if (command.removed_reservations.empty()) return {};
  const std::vector<JobId> users = select(state, {.reservations = command.removed_reservations});
  if (!users.empty()) {
    const Job& job = state.jobs.find(users.front())->job;
    return fail(Fault::InUse,
                fmt::format("job {} uses reservation {}", job_label(job), job.request->reservation),
                "cancel it, or wait until it has ended");
  }
  return {};
}

// `with_additions` would quietly put such an account under the root.
Result<> check_parents(const ClusterState& state, const EditPolicy& command, const Additions& edited) {
  for (const Account& account : command.accounts) {
    const std::string& parent = account.parent;
    if (parent.empty() || parent == kRootAccount || find_named(edited.accounts, parent) != nullptr ||
        find_named(state.file_policy.accounts, parent) != nullptr) {
      continue;
    }
    return fail(Fault::UnknownAccount,
                fmt::format("there is no account '{:.200}' to put {} in", parent, account.name),
                "`gangway account` lists them");
  }
  return {};
}

}  // namespace

void adopt_policy(ClusterState& state) {
  const Duration data_wait = state.policy.placement.data_wait;
  const std::vector<Reservation> reservations = state.policy.reservations;
  state.policy = with_additions(state.file_policy, state.additions);
  state.accounts = AccountTree{state.policy.accounts};
  state.jobs.count_with(Headcount{state.policy, state.accounts});
  state.has_limits_on_time = false;
  for_each_limits(state.policy,
                  [&](const Limits& limits) { state.has_limits_on_time |= limits.longest_job.has_value(); });
  adopt_groups(state);
  state.hosts_changed = true;
  sync_hosts(state);
  if (reservations != state.policy.reservations) follow_reservations(state);
  if (data_wait == state.policy.placement.data_wait) return;
  for (const JobId id : select(state, {.states = {State::Pending}})) unsettle(state, *state.jobs.find(id));
}

Result<Done> edit_policy(ClusterState& state, const Caller& caller, EditPolicy command) {
  if (auto allowed = check_rights(state, caller, command); !allowed) return fail(allowed.error());
  if (command.revision != state.additions.revision)
    return fail(Fault::Stale, "someone else has changed the accounts, classes or reservations meanwhile",
                "try again");
  for (Reservation& one : command.reservations) {
    const Reservation* before = find_named(state.policy.reservations, one.name);
    one.made_by = before != nullptr ? before->made_by : caller.user.name;
  }
  Additions edited = state.additions;
  std::erase_if(edited.reservations, [&](const Reservation& one) {
    return !window_at(one, state.now, state.policy.zone) && !contains(command.removed_reservations, one.name);
  });
  const Policy& file = state.file_policy;
  const Result<> merged =
      settle_reservations(state, command)
          .and_then([&] {
            return merge(edited.accounts, file.accounts, command.accounts, command.removed_accounts,
                         "account", Fault::UnknownAccount);
          })
          .and_then([&] {
            return merge(edited.priority_classes, file.priority_classes, command.priority_classes,
                         command.removed_priority_classes, "priority class", Fault::UnknownPriorityClass);
          })
          .and_then([&] {
            return merge(edited.reservations, file.reservations, command.reservations,
                         command.removed_reservations, "reservation", Fault::UnknownReservation);
          })
          .and_then([&] { return check_unused(state, command, edited); })
          .and_then([&] { return check_parents(state, command, edited); });
  if (!merged) return fail(merged.error());
  if (auto fault = check_policy(with_additions(file, edited), true)) return fail(std::move(fault->error));

  ++edited.revision;
  state.outbox.changes.additions = state.additions = std::move(edited);
  adopt_policy(state);
  return Done{};
}

}  // namespace gangway::cluster
