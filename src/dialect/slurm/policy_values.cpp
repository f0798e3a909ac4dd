#include "dialect/slurm/policy_values.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/spoken.h"
#include "base/text.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/memory_syntax.h"
#include "model/policy_syntax.h"

namespace gangway::slurm {
namespace {

// Slurm has no limits of this kind on partitions, which take them from a QOS, or on users, who take them from
// their associations.
bool counts_as_qos(const LimitReached& reached) {
  return reached.scope == Scope::PriorityClass || reached.scope == Scope::Partition;
}

// The names are irregular: only some end in "Limit", and memory has two spellings.
std::string resource_reason(const LimitReached& reached, const std::vector<PoolCount>& pools) {
  const std::string& resource = reached.resource;
  const bool is_qos = counts_as_qos(reached);
  const bool is_per_job = reached.measure == Measure::WidestJob;
  const bool is_per_user = is_qos && !is_per_job && !reached.user.empty();
  const bool is_total = !is_per_job && !is_per_user;
  const std::string_view kind = resource == kCpus     ? "Cpu"
                                : resource == kNodes  ? "Node"
                                : resource == kMemory ? (is_qos && !is_total ? "Memory" : "Mem")
                                : find_named(pools, resource) != nullptr ? "License"
                                                                         : "GRES";
  const bool says_limit = resource == kCpus || resource == kNodes || (resource == kMemory && is_total);
  return fmt::format("{}{}{}{}{}", is_qos ? "QOS" : "Assoc", is_total ? "Grp" : "Max", kind,
                     is_per_job    ? "PerJob"
                     : is_per_user ? "PerUser"
                                   : "",
                     says_limit ? "Limit" : "");
}

Result<Amount> parse_tres_amount(const std::string& resource, std::string_view value) {
  if (resource != kMemory || value.ends_with('%')) return parse_amount(resource, value);
  return parse_memory(value).map(
      [&](Bytes size) { return Amount{resource, static_cast<std::int64_t>(size.count)}; });
}

}  // namespace

std::string limit_reason_text(const LimitReached& reached, const std::vector<PoolCount>& pools) {
  const bool is_qos = counts_as_qos(reached);
  const bool is_personal = !reached.user.empty();
  const auto named = [&](const char* qos_user, const char* qos_all, const char* user, const char* all) {
    return is_qos ? (is_personal ? qos_user : qos_all) : (is_personal ? user : all);
  };
  switch (reached.measure) {
    case Measure::RunningJobs:
      return named("QOSMaxJobsPerUserLimit", "QOSGrpJobsLimit", "AssocMaxJobsLimit", "AssocGrpJobsLimit");
    case Measure::WaitingJobs:
    case Measure::UnfinishedJobs:
      return named("QOSMaxSubmitJobPerUserLimit", "QOSGrpSubmitJobsLimit", "AssocMaxSubmitJobLimit",
                   "AssocGrpSubmitJobsLimit");
    case Measure::LongestJob:
      if (reached.scope == Scope::Partition) return "PartitionTimeLimit";
      return is_qos ? "QOSMaxWallDurationPerJobLimit" : "AssocMaxWallDurationPerJobLimit";
    case Measure::Budget: return "AssocGrpBillingMinutes";
    case Measure::AtOnce:
    case Measure::WidestJob:
    case Measure::Borrowing:
    case Measure::NotLent: break;
  }
  return resource_reason(reached, pools);
}

std::string tres_name(const std::string& resource, const std::vector<PoolCount>& pools) {
  if (resource == kCpus) return "cpu";
  if (resource == kMemory) return "mem";
  if (resource == kNodes) return "node";
  return (find_named(pools, resource) != nullptr ? "license/" : "gres/") + resource;
}

std::string tres_limits_text(const Amounts& amounts, const std::vector<PoolCount>& pools) {
  std::vector<std::string> entries;
  for (const Amount& amount : amounts) {
    const std::string value = amount.is_share ? spoken_thousandths(amount.count * 100) + "%"
                              : amount.resource == kMemory
                                  ? memory_text(Bytes{static_cast<std::uint64_t>(amount.count)})
                                  : spoken_thousandths(amount.count);
    entries.push_back(tres_name(amount.resource, pools) + '=' + value);
  }
  std::ranges::sort(entries);
  return join(entries, ",");
}

Result<> change_tres_limits(Amounts& amounts, std::string_view text) {
  if (text == "-1") {
    amounts.clear();
    return {};
  }
  for (const std::string& entry : split_list(text)) {
    const std::vector<std::string_view> parts = split(entry, '=');
    const std::vector<std::string_view> path = split(parts.front(), '/');
    const bool is_known = path.size() == 1 ? is_built_in_resource(path[0])
                                           : contains(split("gres license", ' '), lower_case(path[0]));
    const Result<std::string> resource = parse_resource(path.back());
    if (parts.size() != 2 || !is_known || !resource) {
      return fail(Fault::Invalid, fmt::format("'{:.80}' is not a limit that Gangway has", entry),
                  "write it like cpu=8,mem=4G,node=2,gres/gpu=1,license/matlab=2");
    }
    std::erase_if(amounts, [&](const Amount& amount) { return amount.resource == *resource; });
    if (parts[1] == "-1") continue;
    Result<Amount> amount = parse_tres_amount(*resource, parts[1]);
    if (!amount) return fail(amount.error());
    amounts.push_back(std::move(*amount));
  }
  return {};
}

std::string billing_weights_text(const std::vector<Rate>& rates, const std::vector<PoolCount>& pools) {
  std::vector<std::string> entries;
  entries.reserve(rates.size());
  for (const Rate& rate : rates) {
    entries.push_back(fmt::format("{}={}{}", tres_name(rate.resource, pools),
                                  spoken_thousandths(rate.thousandths), rate.resource == kMemory ? "G" : ""));
  }
  return join(entries, ",");
}

std::int64_t priority_tier(const Partition& partition) { return std::int64_t{partition.tier} + 1; }

std::string_view preempt_mode_text(const Policy& policy, std::optional<WhenPreempted> own) {
  switch (policy.preemption.enabled ? own.value_or(policy.preemption.action) : WhenPreempted::Never) {
    case WhenPreempted::Requeue: return "REQUEUE";
    case WhenPreempted::Suspend: return "GANG,SUSPEND";
    case WhenPreempted::Cancel: return "CANCEL";
    case WhenPreempted::Never: break;
  }
  return "OFF";
}

std::string system_comment(const Job& job) {
  return job.outcome->detail.empty() && job.run->displacement ? job.run->displacement->why
                                                              : job.outcome->detail;
}

std::vector<std::string> users_in(const AccessList& list) {
  std::vector<std::string> users = list;
  std::erase_if(users, [](const std::string& entry) { return entry.starts_with('@'); });
  return users;
}

std::vector<std::string> groups_in(const AccessList& list) {
  std::vector<std::string> groups;
  for (const std::string& entry : list) {
    if (entry.starts_with('@')) groups.push_back(entry.substr(1));
  }
  return groups;
}

}  // namespace gangway::slurm
