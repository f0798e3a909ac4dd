// The routes for the cluster as a whole.

#include "api/class_routes.h"
#include "api/route.h"
#include "base/host_list.h"
#include "cli/common/policy_edit.h"
#include "cli/native/account_settings.h"
#include "cli/native/answers.h"
#include "cli/native/job_json.h"
#include "cli/native/json_values.h"
#include "model/names.h"

namespace gangway::api {
namespace {

Result<Json> show_cluster(Call& call) {
  const auto info = call.client.call(wire::DescribeCluster{.with_nodes = false});
  if (!info) return fail(info.error());
  const Policy policy = cli::with_built_ins(info->cluster.policy);
  Json partitions = Json::array();
  for (const Partition& one : policy.partitions) {
    partitions.push(
        Json::object({{"name", one.name},
                      {"state", partition_state_name(one.state)},
                      {"default", one.is_default},
                      {"nodes", cli::text_or_null(fold_host_list(one.nodes))},
                      {"tier", one.tier},
                      {"default_time_seconds", cli::seconds_json(one.default_time.value_or(one.max_time))},
                      {"max_time_seconds", cli::seconds_json(one.max_time)},
                      {"limits", cli::limits_json(one.limits)},
                      {"each_user", cli::limits_json(one.each_user)}}));
  }
  Json classes = Json::array();
  for (const PriorityClass& one : policy.priority_classes) classes.push(class_json(one));
  Json pools = Json::array();
  for (const PoolCount& pool : policy.pools) {
    const PoolCount* used = find_named(info->cluster.pools_in_use, pool.name);
    pools.push(Json::object(
        {{"name", pool.name}, {"count", pool.count}, {"in_use", used != nullptr ? used->count : 0}}));
  }
  return Json::object({{"name", policy.cluster_name},
                       {"version", info->controller_version},
                       {"controller_host", info->controller_host},
                       {"started_at", cli::time_json(info->controller_started)},
                       {"now", cli::time_json(info->now)},
                       {"partitions", partitions},
                       {"priority_classes", classes},
                       {"pools", pools}});
}

Result<Json> reload(Call& call) {
  return call.client.call(wire::Reload{}).map([](Done) { return Json::object(); });
}

}  // namespace

std::vector<Route> cluster_routes() {
  return {
      {"GET", "/cluster", "getCluster", "The cluster, with its partitions, priority classes and pools",
       show_cluster, "Cluster"},
      {"POST", "/cluster/reload", "reloadCluster", "Read gangway.yaml again; for operators", reload},
  };
}

}  // namespace gangway::api
