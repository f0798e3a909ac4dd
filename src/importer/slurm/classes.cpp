// Slurm's QOS, as priority classes.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "dialect/slurm/time_syntax.h"
#include "importer/slurm/parts.h"
#include "model/policy_syntax.h"

namespace gangway::importer {
namespace {

using enum Verdict;

constexpr LimitKeys kOnAll{"GrpJobs", "GrpSubmit GrpSubmitJobs", "GrpTRES", "MaxTRES MaxTRESPerJob",
                           "MaxWall MaxWallDurationPerJob"};
constexpr LimitKeys kOnEachUser{"MaxJobsPU MaxJobsPerUser",
                                "MaxSubmitPU MaxSubmitJobsPerUser MaxSubmitJobsPU",
                                "MaxTRESPU MaxTRESPerUser"};

constexpr auto kRules = std::to_array<Rule>({
    {"*PA *PerAccount", Unsupported, "a class has no limits on each account; put them on the accounts", "-1"},
    {"*Mins* GrpWall", Unsupported, "only accounts have budgets", "-1"},
    {"MaxTRESPerNode", Unsupported, "limits are on a whole job, with widest_job", "-1"},
    {"PreemptExemptTime", Unsupported, "there is one preemption.protected_for for all jobs"},
    {"UsageThres* LimitFactor *Accrue* MinPrioThres*", Unsupported, "Gangway has nothing like it",
     "-1 0 0.000000"},
    {"ID", NotNeeded, "classes go by name"},
    {"Flags:DenyOnLimit", NotNeeded, "a job past widest_job or longest_job is always refused"},
    {"Flags:NoDecay Flags:UsageFactorSafe Flags:EnforceUsageThreshold", NotNeeded, "classes have no budgets"},
    {"Flags:Partition* Flags:OverPartQOS", Unsupported,
     "a class lifts no limit of a partition; give its jobs a partition of their own"},
    {"Flags:*", Unsupported, "Gangway has nothing like it"},
});

Result<std::uint32_t> parse_usage_factor(std::string_view text) {
  const auto factor = parse_number<double>(text);
  return parse_thousandths(factor ? fmt::format("{:.3f}", *factor) : std::string{text}, 1000)
      .map([](std::int64_t own) { return static_cast<std::uint32_t>(own); });
}

void read_priority(const SlurmSite& slurm, Record& record, PriorityClass& own) {
  if (slurm.weighs_classes && slurm.displacer != Displacer::Partitions) {
    std::uint32_t priority = 0;
    record.carry("Priority", parse_whole_number, priority, "priority_classes[].priority");
    own.priority = static_cast<std::int32_t>(priority);
  } else if (Setting* priority = record.take("Priority")) {
    slurm.weighs_classes && !priority->is("0")
        ? priority->unsupported("with preemption on, a higher class would displace a lower one")
        : priority->needless("Slurm gave it no weight");
  }
}

PriorityClass read_class(SlurmSite& slurm, Record& record) {
  PriorityClass own{.name = lower_case(record.name)};
  record.head->carry("priority_classes[].name");
  if (Setting* words = record.take("Description Descr")) {
    own.description = words->value;
    words->carry("priority_classes[].description");
  }
  read_priority(slurm, record, own);
  record.carry("UsageFactor", parse_usage_factor, own.billing_factor, "priority_classes[].billing_factor");
  carry_limits(slurm, record, kOnAll, own.limits, "priority_classes[].limits");
  carry_limits(slurm, record, kOnEachUser, own.each_user, "priority_classes[].each_user");
  if (Setting* least = record.take("MinTRES MinTRESPerJob")) {
    least->unsupported("only a partition has a narrowest_job");
    slurm.least_sizes[own.name] = least;
  }
  if (Setting* grace = record.take("GraceTime")) {
    const auto length =
        contains(grace->value, ':') ? grace->read(slurm::parse_duration) : grace->read(parse_seconds);
    if (length) carry_grace(slurm, *grace, *length);
  }
  if (slurm.displacer == Displacer::Classes && !record.has("PreemptMode", "cluster"))
    record.carry("PreemptMode", parse_preempt_mode, own.when_preempted, "priority_classes[].when_preempted");
  if (Setting* mode = record.take("PreemptMode")) mode->needless("the cluster's or the partition's holds");
  slurm.site.ledger.split(record, "Flags").judge_rest(kRules);
  return own;
}

// Slurm lists whom each may displace. In Gangway any higher class may, unless the lower one is never
// displaced.
void rank_by_preemption(std::vector<PriorityClass>& classes, const std::vector<Setting*>& lists) {
  Names victims;
  for (std::size_t round = 0; round <= classes.size(); ++round) {
    bool is_settled = true;
    for (std::size_t i = 0; i < classes.size(); ++i) {
      for (const std::string& name :
           lists[i] == nullptr ? Names{} : trimmed_list(lower_case(lists[i]->value))) {
        const PriorityClass* victim = find_named(classes, name);
        if (victim == nullptr || victim == &classes[i]) {
          lists[i]->unsupported(
              fmt::format("it cannot displace {}, which is itself or does not exist", name));
          continue;
        }
        add_once(victims, name);
        if (victim->priority < classes[i].priority) continue;
        classes[i].priority = victim->priority + 1;
        is_settled = false;
        if (round == classes.size()) lists[i]->unsupported("classes cannot displace one another in a circle");
      }
    }
    if (is_settled) break;
  }
  for (PriorityClass& own : classes) {
    if (!contains(victims, own.name)) own.when_preempted = WhenPreempted::Never;
  }
}

}  // namespace

void import_slurm_classes(SlurmSite& slurm, std::vector<Record> records) {
  std::vector<PriorityClass>& classes = slurm.site.policy.priority_classes;
  std::vector<Setting*> lists;
  for (Record& record : records) {
    const auto name = parse_caseless_name(record.name);
    if (!name || find_named(classes, *name) != nullptr) {
      record.judge_all(Unsupported, name ? "an earlier line defines this QOS" : name.error().text());
      continue;
    }
    classes.push_back(read_class(slurm, record));
    Setting* list = lists.emplace_back(record.take("Preempt"));
    if (list != nullptr) {
      slurm.displacer == Displacer::Classes
          ? list->carry("priority_classes[].priority",
                        "it is ranked above these, and classes on no such list are never displaced")
          : list->needless("Slurm did not preempt by QOS");
    }
    record.judge_rest(kRules);
  }
  if (slurm.displacer != Displacer::Classes) return;
  rank_by_preemption(classes, lists);
  if (!classes.empty()) return;
  // Tiers would displace jobs that Slurm left alone.
  slurm.site.policy.preemption.enabled = false;
  slurm.site.ledger.add(slurm.path, {}, "PreemptType", "preempt/qos")
      .unsupported("preemption is off, since the QOS were not given; add --qos");
}

}  // namespace gangway::importer
