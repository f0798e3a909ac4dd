#pragma once

#include "config/setting.h"
#include "model/policy.h"

// The readers of the file's larger parts, and the paths of their keys.
namespace gangway::config {

// node_keys.cpp
Result<> read_partitions(const Setting& setting, std::vector<Partition>& partitions);
Result<> read_nodes(const Setting& setting, std::vector<NodeSettings>& nodes);
Result<> read_placement_sets(const Setting& setting, std::vector<PlacementSet>& sets);
Result<> read_reservations(const Setting& setting, std::vector<Reservation>& reservations);
void add_node_paths(Names& paths);

// elastic_keys.cpp
Result<> read_elastic(const Setting& setting, Elastic& elastic);
void add_elastic_paths(Names& paths);

// cluster_keys.cpp
Result<> read_clusters(const Setting& setting, std::vector<MemberCluster>& clusters);
void add_cluster_paths(Names& paths);

// account_keys.cpp
Result<> read_accounts(const Setting& setting, std::vector<Account>& accounts);
Result<> read_priority_classes(const Setting& setting, std::vector<PriorityClass>& classes);
Result<> read_users(const Setting& setting, std::vector<UserLimits>& users);
void add_account_paths(Names& paths);

// limit_keys.cpp
Result<> read_amounts(const Setting& setting, Amounts& amounts);
Result<> read_rates(const Setting& setting, std::vector<Rate>& rates);
Result<> read_limits(const Setting& setting, Limits& limits);
Result<> read_pools(const Setting& setting, std::vector<PoolCount>& pools);
void add_limit_paths(Names& paths);

// execution_keys.cpp
Result<> read_confinement(const Setting& setting, Policy& policy);
Result<> read_health(const Setting& setting, Policy& policy);
Result<> read_hooks(const Setting& setting, Policy& policy);
Result<> read_roll(const Setting& setting, Policy& policy);
Result<> read_notifications(const Setting& setting, Policy& policy);
Result<> read_submit_hook(const Setting& setting, Policy& policy);
Result<> read_user_cache(const Setting& setting, Policy& policy);
void add_execution_paths(Names& paths);

// scheduling_keys.cpp
Result<> read_scheduling(const Setting& setting, Scheduling& scheduling);
Result<> read_preemption(const Setting& setting, Preemption& preemption);
void add_scheduling_paths(Names& paths);

}  // namespace gangway::config
