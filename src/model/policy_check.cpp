#include "model/policy_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/spelling.h"
#include "base/text.h"
#include "model/policy_syntax.h"

namespace gangway {
namespace {

using Names = std::vector<std::string>;
constexpr std::int64_t kWholeCluster = 1000;

// The things of one kind that exist.
struct Known {
  std::string_view kind;
  Fault fault;
  std::unordered_set<std::string_view> names;

  [[nodiscard]] std::string fix_for(std::string_view typed) const {
    std::vector<std::string_view> all{names.begin(), names.end()};
    std::ranges::sort(all);
    if (const auto meant = nearest_word(typed, all)) return fmt::format("did you mean '{}'?", *meant);
    return "define it first, or leave it out";
  }
};

struct Entry {
  std::string_view list;
  std::string_view kind;
  std::string_view name;
};

const Amount* like(const Amounts& amounts, const Amount& other) {
  const auto found = std::ranges::find(amounts, other.resource, &Amount::resource);
  return found != amounts.end() && found->is_share == other.is_share ? &*found : nullptr;
}

std::string_view parent_of(const Account& account) {
  return account.parent.empty() ? kRootAccount : std::string_view{account.parent};
}

// Keeps the first fault, so that each check can go on as if there were none.
class Checker {
 public:
  Checker(const Policy& policy, bool is_whole) : policy_{policy}, is_whole_{is_whole} {}

  std::optional<PolicyFault> check() && {
    learn("partitions", policy_.partitions, partitions_);
    learn("accounts", policy_.accounts, accounts_);
    learn("priority_classes", policy_.priority_classes, classes_);
    check_other_names();
    accounts_.names.insert(kRootAccount);
    classes_.names.insert(kNormalClass);
    for (const Account& account : policy_.accounts) account_named_.emplace(account.name, &account);
    for (const Partition& partition : policy_.partitions)
      partition_named_.emplace(partition.name, &partition);

    if (!is_whole_) {
      look_up({"default_priority_class"}, "", {policy_.default_priority_class}, classes_);
      for (const Partition& partition : policy_.partitions) check_partition(partition);
      check_routes();
      check_placement_sets();
      check_clusters();
    }
    for (const Account& account : policy_.accounts) check_account(account);
    check_guarantees_add_up();
    for (const Reservation& reservation : policy_.reservations) check_reservation(reservation);
    return std::move(fault_);
  }

 private:
  void refuse(const Entry& entry, std::string_view key, std::string_view problem, std::string fix,
              Fault fault = Fault::Invalid) {
    if (fault_) return;
    const std::string who =
        entry.kind.empty() ? std::string{entry.list} : fmt::format("{} '{:.80}'", entry.kind, entry.name);
    fault_ = {.list = std::string{entry.list},
              .name = std::string{entry.name},
              .error = {.fault = fault, .problem = fmt::format("{} {}", who, problem), .fix = std::move(fix)},
              .key = std::string{key}};
  }

  template <class Named>
  void learn(std::string_view list, const std::vector<Named>& all, Known& known) {
    for (const Named& one : all) {
      const Entry entry{list, known.kind, one.name};
      if (auto name = parse_name(one.name); !name) refuse(entry, "name", "has a bad name", name.error().fix);
      if (!known.names.insert(one.name).second) refuse(entry, "", "is listed twice", "rename or remove one");
    }
  }

  void check_other_names() {
    const auto check = [this](std::string_view list, std::string_view kind, const auto& all) {
      Known known{kind, Fault::Invalid};
      learn(list, all, known);
    };
    check("reservations", "reservation", policy_.reservations);
    check("placement_sets", "placement set", policy_.placement.sets);
    check("pools", "pool", policy_.pools);
    for (const PoolCount& pool : policy_.pools) {
      if (is_built_in_resource(pool.name))
        refuse({"pools", "pool", pool.name}, "name", "has the name of a resource of nodes", "rename it");
    }
    std::unordered_set<std::string_view> users;
    for (const UserLimits& own : policy_.users) {
      if (!users.insert(own.user).second)
        refuse({"users", "user", own.user}, "", "is listed twice", "put all the limits in one entry");
    }
  }

  void look_up(const Entry& entry, std::string_view key, const Names& names, const Known& known) {
    for (const std::string& name : names) {
      if (fault_ || name.empty() || known.names.contains(name)) continue;
      refuse(entry, key, fmt::format("names the {} '{:.80}', which does not exist", known.kind, name),
             known.fix_for(name), known.fault);
    }
  }

  // The file's entries were checked when it was read, and may name what no command has made yet.
  [[nodiscard]] bool is_in_question(Owner owner) const { return (owner == Owner::Command) == is_whole_; }
  [[nodiscard]] bool knows_accounts(Owner owner) const {
    return is_in_question(owner) && !policy_.accounts.empty();
  }
  [[nodiscard]] bool knows_classes(Owner owner) const {
    return is_in_question(owner) && (is_whole_ || !policy_.priority_classes.empty());
  }

  void check_partition(const Partition& partition) {
    const Entry entry{"partitions", "partition", partition.name};
    look_up(entry, "routes", partition.routes, partitions_);
    if (knows_accounts(Owner::File)) look_up(entry, "accounts", partition.accounts, accounts_);
    if (knows_classes(Owner::File)) look_up(entry, "priority_classes", partition.priority_classes, classes_);
    if (!partition.routes.empty() && !partition.nodes.empty())
      refuse(entry, "nodes", "has routes, and so runs no jobs itself", "remove its nodes or its routes");
    const bool rules_running_jobs =
        partition.default_time || partition.max_time != kUnlimited || partition.max_nodes != 0 ||
        partition.default_memory_per_cpu != Bytes{} || partition.state == PartitionState::Down ||
        partition.tier != 0 || partition.when_preempted || partition.limits != Limits{} ||
        partition.each_user != Limits{} || !partition.narrowest_job.empty() || !partition.billing.empty() ||
        partition.keep_free_nodes != 0 || partition.sharing != Sharing::Shared;
    if (!partition.routes.empty() && rules_running_jobs) {
      refuse(entry, "routes", "has routes, so its limits, defaults, tier and billing would hold for no job",
             "put them on the partitions that it leads to");
    }
    if (!partition.nodes.empty() && partition.keep_free_nodes > partition.nodes.size())
      refuse(entry, "keep_free_nodes", "would keep more nodes free than it has", "keep fewer");
    for (const Amount& least : partition.narrowest_job) {
      const Amount* most = like(partition.limits.widest_job, least);
      if (most == nullptr || most->count >= least.count) continue;
      refuse(entry, "narrowest_job",
             fmt::format("takes jobs of at least {} and at most {}", to_string(least), to_string(*most)),
             "lower its narrowest_job or raise its widest_job");
    }
  }

  void check_routes() {
    std::unordered_set<std::string_view> cleared;
    Names path;
    for (const Partition& partition : policy_.partitions) follow_routes(partition, path, cleared);
  }

  void follow_routes(const Partition& partition, Names& path, std::unordered_set<std::string_view>& cleared) {
    if (fault_ || partition.routes.empty() || cleared.contains(partition.name)) return;
    const Entry entry{"partitions", "partition", partition.name};
    if (const auto again = std::ranges::find(path, partition.name); again != path.end()) {
      return refuse(entry, "routes",
                    fmt::format("routes jobs back to itself: {} to {}", join({again, path.end()}, " to "),
                                partition.name),
                    "end each route in a partition that runs jobs");
    }
    if (path.size() == kMaxNesting)
      return refuse(entry, "routes", fmt::format("is more than {} routes deep", kMaxNesting), "use fewer");
    path.push_back(partition.name);
    for (const std::string& next : partition.routes) follow_routes(*partition_named_.at(next), path, cleared);
    path.pop_back();
    cleared.insert(partition.name);
  }

  void check_clusters() {
    std::unordered_set<std::string> names;
    std::unordered_map<std::string_view, std::string_view> owners;
    const MemberCluster* managing = nullptr;
    for (const MemberCluster& cluster : policy_.clusters) {
      const Entry entry{"clusters", "cluster", cluster.name};
      if (!names.insert(lower_case(cluster.name)).second)
        refuse(entry, "", "is listed twice", "rename or remove one");
      if (cluster.name == policy_.cluster_name && !cluster.kubeconfig.empty())
        refuse(entry, "name", "has a kubeconfig, and the controller's own cluster_name", "rename one");
      if (cluster.is_managing && std::exchange(managing, &cluster) != nullptr)
        refuse(entry, "managing", "is the second managing one", "keep 'managing: true' on one");
      for (const std::string& node : cluster.nodes) {
        if (const std::string_view owner = owners.emplace(node, cluster.name).first->second;
            owner != cluster.name)
          refuse(entry, "nodes", fmt::format("shares {} with '{}'", node, owner), "list each node once");
      }
    }
  }

  // Taken from the largest down, all of a set's nodes must so far lie in the same smallest set.
  void check_placement_sets() {
    std::vector<const PlacementSet*> sets;
    sets.reserve(policy_.placement.sets.size());
    for (const PlacementSet& set : policy_.placement.sets) sets.push_back(&set);
    std::ranges::stable_sort(sets, std::greater{}, [](const PlacementSet* set) { return set->nodes.size(); });
    // A node's smallest set so far, by its place in `sets` from 1.
    std::unordered_map<std::string_view, std::size_t> smallest;
    for (std::size_t place = 1; place <= sets.size() && !fault_; ++place) {
      const PlacementSet& set = *sets[place - 1];
      std::size_t lowest = place;
      std::size_t highest = 0;
      std::string_view shared;
      for (const std::string& node : set.nodes) {
        const std::size_t around = std::exchange(smallest[node], place);
        if (around == place) continue;
        lowest = std::min(lowest, around);
        if (around > highest) std::tie(highest, shared) = std::pair{around, std::string_view{node}};
      }
      if (lowest >= highest) continue;
      refuse({"placement_sets", "placement set", set.name}, "nodes",
             fmt::format("shares {} with '{}', but neither holds the other", shared, sets[highest - 1]->name),
             "make one a part of the other, or give them different nodes");
    }
  }

  void check_account(const Account& account) {
    const Entry entry{"accounts", "account", account.name};
    look_up(entry, "parent", {account.parent}, accounts_);
    check_ancestors(entry, account);
    if (knows_classes(account.owner)) {
      look_up(entry, "priority_classes", account.priority_classes, classes_);
      look_up(entry, "default_priority_class", {account.default_priority_class}, classes_);
    }
    if (!account.priority_classes.empty() && !account.default_priority_class.empty() &&
        !contains(account.priority_classes, account.default_priority_class)) {
      refuse(entry, "default_priority_class",
             fmt::format("may not use its default priority class, '{}'", account.default_priority_class),
             "add it to the account's priority classes, or choose one of them");
    }
    std::unordered_set<std::string_view> members;
    for (const Member& member : account.members) {
      if (!members.insert(member.user).second)
        refuse(entry, "members", fmt::format("lists '{:.80}' twice", member.user), "keep one");
      if (member.user.starts_with('@') && (member.weight != 1 || member.limits != Limits{})) {
        refuse(entry, "members", fmt::format("gives the group '{:.80}' a weight or limits", member.user),
               "give them to its users by name, or set the account's each_user");
      }
    }
    check_guarantee(entry, account);
  }

  void check_ancestors(const Entry& entry, const Account& account) {
    if (account.name == kRootAccount && !account.parent.empty())
      return refuse(entry, "parent", "is the top of the tree", "give it no parent");
    Names path{account.name};
    for (const Account* step = &account; step->name != kRootAccount;) {
      const auto parent = account_named_.find(parent_of(*step));
      if (parent == account_named_.end()) return;
      step = parent->second;
      // A loop further up is reported for an account that is part of it.
      if (step != &account && contains(path, step->name)) return;
      path.push_back(step->name);
      if (step == &account) {
        return refuse(entry, "parent", "is below itself: " + join(path, " is in "),
                      "give one of them another parent");
      }
      if (path.size() > kMaxNesting) {
        return refuse(entry, "parent", fmt::format("is more than {} levels deep", kMaxNesting),
                      "make the tree flatter");
      }
    }
  }

  void check_guarantee(const Entry& entry, const Account& account) {
    for (const Amount& promised : account.guarantee) {
      const Amount* most = like(account.limits.at_once, promised);
      if (most == nullptr || most->count >= promised.count) continue;
      refuse(
          entry, "guarantee",
          fmt::format("is guaranteed {}, but may use only {} at once", to_string(promised), to_string(*most)),
          "lower the guarantee or raise the limit");
    }
    for (const Amount& lent : account.lend) {
      const Amount* promised = like(account.guarantee, lent);
      if (std::ranges::count(account.guarantee, lent.resource, &Amount::resource) == 0) {
        refuse(entry, "lend", fmt::format("lends {}, but is guaranteed none", lent.resource),
               "give it a guarantee, which is what it lends from");
      } else if (promised != nullptr && promised->count < lent.count) {
        refuse(entry, "lend",
               fmt::format("lends {}, but is guaranteed only {}", to_string(lent), to_string(*promised)),
               "lend no more than the guarantee");
      }
    }
  }

  // Shares and counts are summed apart, since the cluster's size is not known here.
  void check_guarantees_add_up() {
    std::map<std::tuple<std::string_view, std::string_view, bool>, std::int64_t> sums;
    for (const Account& account : policy_.accounts) {
      if (account.name == kRootAccount) continue;
      const auto parent = account_named_.find(parent_of(account));
      for (Amount sum : account.guarantee) {
        const auto own = std::ranges::find(account.guarantee, sum.resource, &Amount::resource);
        std::int64_t& so_far = sums[{parent_of(account), own->resource, sum.is_share}];
        if (__builtin_add_overflow(so_far, sum.count, &so_far)) so_far = INT64_MAX;
        sum.count = so_far;
        const auto check = [&](const Amount* most, std::string_view what) {
          if (most == nullptr || most->count >= sum.count) return;
          refuse({"accounts", "account", account.name}, "guarantee",
                 fmt::format("brings the guarantees within '{}' to {}, above {} {}", parent_of(account),
                             to_string(sum), what, to_string(*most)),
                 "guarantee less, or give the parent more");
        };
        if (parent != account_named_.end()) {
          check(like(parent->second->guarantee, sum), "its own guarantee of");
          check(like(parent->second->limits.at_once, sum), "its limit of");
        }
        const Amount all{sum.resource, kWholeCluster, true};
        if (sum.is_share) check(&all, "all there is,");
      }
    }
  }

  void check_reservation(const Reservation& reservation) {
    using std::chrono::hours;
    const Entry entry{"reservations", "reservation", reservation.name};
    if (knows_accounts(reservation.owner)) look_up(entry, "accounts", reservation.accounts, accounts_);
    if (reservation.length <= Duration{})
      refuse(entry, "length", "ends before it has begun", "give it a length, or an end after its start");
    if (reservation.users.empty() && reservation.accounts.empty() && !reservation.is_maintenance)
      refuse(entry, "", "is for nobody", "name its users or accounts, or mark it as maintenance");
    const Recurrence recurrence = reservation.recurrence;
    const hours period{recurrence == Recurrence::Hourly ? 1 : recurrence == Recurrence::Weekly ? 7 * 24 : 24};
    if (recurrence != Recurrence::Once && reservation.length > period)
      refuse(entry, "length", "would begin again before it has ended", "shorten it, or repeat it less often");
  }

  const Policy& policy_;
  bool is_whole_;
  Known partitions_{"partition", Fault::UnknownPartition};
  Known accounts_{"account", Fault::UnknownAccount};
  Known classes_{"priority class", Fault::UnknownPriorityClass};
  std::unordered_map<std::string_view, const Account*> account_named_;
  std::unordered_map<std::string_view, const Partition*> partition_named_;
  std::optional<PolicyFault> fault_;
};

}  // namespace

std::optional<PolicyFault> check_policy(const Policy& policy, bool is_whole) {
  return Checker{policy, is_whole}.check();
}

}  // namespace gangway
