// The settings of slurm.conf and cgroup.conf that are about the whole cluster.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/values.h"
#include "dialect/slurm/time_syntax.h"
#include "importer/slurm/parts.h"

namespace gangway::importer {
namespace {

using enum Verdict;
using std::chrono::days;

constexpr auto kRules = std::to_array<Rule>({
    {"PrologSlurmctld EpilogSlurmctld ResvProlog ResvEpilog SrunProlog SrunEpilog UnkillableStepProgram "
     "SlurmctldPrimary*Prog",
     Unsupported, "hooks run only on nodes, around jobs and tasks"},
    {"JobSubmitPlugins CliFilterPlugins", Unsupported,
     "plugins do not run; write their rules as a submit hook, as docs/submit-hook.md shows"},
    {"Suspend* Resume* Power* CpuFreq* GpuFreqDef NodeFeaturesPlugins", Unsupported,
     "Gangway does not manage nodes' power, speed or modes", "no 0 none -1 INFINITE */none"},
    {"PrivateData", Unsupported, "everyone sees all jobs; only scripts and environments are private"},
    {"JobComp*", Unsupported, "ended jobs are in the store; read them with sacct"},
    {"AcctGather* ExtSensors*", Unsupported, "energy, network and file system use are not recorded"},
    {"BurstBufferType Federation* MCS* Scron* X11Parameters PlugStackConfig PrEp* PrioritySite* TrackWCKey "
     "SwitchType CoreSpecPlugin AllowSpecResourcesUsage SlurmctldPlugstack UsePAM VSizeFactor AuthAlt* "
     "JobDefaults PropagatePrioProcess",
     Unsupported, "Gangway has nothing like it", "no 0 none */none prep/script"},
    {"JobContainerType", Unsupported, "each job has a TMPDIR of its own, and /tmp stays shared"},
    {"DefMemPerNode DefMemPerGPU DefCpuPerGPU", Unsupported, "set a default_memory_per_cpu on each partition",
     "0 UNLIMITED INFINITE"},
    {"MaxMemPerNode MaxMemPerCPU", Unsupported, "limit a job's whole memory with widest_job",
     "0 UNLIMITED INFINITE"},
    {"OverTimeLimit ResvOverRun", Unsupported, "a job ends at its limit, after kill_grace"},
    {"RequeueExit RequeueExitHold", Unsupported, "jobs may ask for --retries"},
    {"PropagateResourceLimitsExcept", Unsupported, "users give --propagate", "MEMLOCK NONE"},
    {"KillOnBadExit WaitTime JobFileAppend MpiDefault PropagateResourceLimits InteractiveStepOptions",
     Unsupported, "users give it as an option, or by its variable", "0 none ALL pmi*"},
    {"DisableRootJobs", Unsupported, "root may run jobs"},
    {"PriorityWeightAssoc PriorityWeightTRES", Unsupported, "use priority classes or guarantees"},
    {"SlurmctldHost Control* Backup* Slurmctld* Slurmd* Slurmstepd* SlurmUser SlurmSched* StateSaveLocation "
     "PluginDir Auth* Cred* CryptoType JobCredential* Communication* *Timeout TreeWidth RoutePlugin "
     "SrunPortRange Debug* Log* ReconfigFlags Launch* EpilogMsgTime GroupUpdate* KeepAliveTime Bcast* "
     "SbcastParameters CompleteWait FastSchedule CacheGroups HashPlugin TLS* SwitchParameters MpiParams "
     "InactiveLimit",
     NotNeeded, "it is about Slurm's own daemons"},
    {"AccountingStor* JobAcctGather* MaxDBDMsgs", NotNeeded, "history is built in"},
    {"MaxJobCount MaxJobId MaxNodeCount MaxStepCount MaxTasksPerNode MaxBatchRequeue", NotNeeded,
     "Gangway needs no such bound"},
    {"ProctrackType TaskPlugin* TmpFS", NotNeeded, "see isolation, in docs/isolation.md"},
    {"GresTypes", NotNeeded, "nodes report their devices"},
    {"ReturnToService HealthCheckNodeState", NotNeeded, "every node is checked, and returns when it passes"},
    {"EnforcePartLimits", NotNeeded, "a job past its partition's limits is always refused"},
    {"PriorityCalcPeriod PriorityParameters FairShareDampeningFactor SchedulerTimeSlice SchedulerPort "
     "TopologyParam PreemptParameters",
     NotNeeded, "it tunes Slurm's own algorithms"},
});

constexpr auto kFlagRules = std::to_array<Rule>({
    {"*:bf_* *:*sched* *:defer* *:max_rpc_cnt *:*_depth *:build_queue_timeout *:*reorder_count "
     "*:max_array_tasks *:max_script_size *:max_submit_line_size *:pack_serial_at_end",
     NotNeeded, "it tunes Slurm's own passes"},
    {"*:kill_invalid_depend", Unsupported, "jobs may ask for --kill-on-invalid-dep=yes"},
    {"PrologFlags:X11", NotNeeded, "--x11 always works; see docs/x11.md"},
    {"PrologFlags:Contain", NotNeeded, "pam_gangway takes the place of pam_slurm_adopt; see docs/logins.md"},
    {"PrologFlags:*", NotNeeded, "see hooks in docs/nodes.md, and docs/isolation.md"},
    {"DependencyParameters:*", NotNeeded, "it tunes Slurm's own algorithms"},
    {"*:CR_*Memory *:CR_CPU *:CR_Pack_Nodes *:CR_CORE_DEFAULT_DIST_BLOCK", NotNeeded,
     "CPUs, and the memory that jobs ask for, are always counted"},
    {"*:CR_Core *:CR_Socket", NotNeeded, "CPUs are always counted; with `cpu: core` a CPU is a whole core"},
    {"*:CR_ONE_TASK_PER_CORE", Unsupported, "set `cpu: core`, which makes a CPU a whole core"},
    {"*:MAX_TRES*", Unsupported, "a job is billed the sum of its resources, not the largest"},
    {"PriorityFlags:*", NotNeeded, "it tunes Slurm's own arithmetic; see docs/scheduling.md for Gangway's"},
    {"*:wckeys *:nojobs *:nosteps", Unsupported, "all jobs and steps are recorded, and no wckey is checked"},
    {"*", Unsupported, "Gangway has nothing like it"},
});

constexpr auto kCgroupRules = std::to_array<Rule>({
    {"Allowed*Space Max*Percent Min*Space MemorySwappiness", Unsupported,
     "a job has just the memory that it asked for, and no swap", "0 100"},
    {"AllowedDevicesFile Cgroup* Constrain*Space Ignore* Enable* Systemd* SignalChildrenProcesses "
     "TaskAffinity",
     NotNeeded, "the keeper finds its cgroups itself, and swap adds nothing to a job's memory"},
});

void import_lifetimes(Record& cluster, Policy& policy) {
  cluster.carry("KillWait", parse_seconds, policy.kill_grace, "kill_grace");
  cluster.carry("JobRequeue", parse_switch, policy.requeue_by_default, "requeue_by_default");
  // For each of these Slurm takes zero to mean never or none.
  for (const std::string_view key : {"SlurmdTimeout", "MinJobAge", "MaxArraySize"}) {
    if (cluster.has(key, "0"))
      cluster.take(key)->unsupported("it cannot be turned off, so Gangway's default holds");
  }
  cluster.carry("SlurmdTimeout", parse_seconds, policy.node_timeout, "node_timeout");
  cluster.carry("MinJobAge", parse_seconds, policy.keep_ended, "keep_ended");
  const auto parse_tasks = [](std::string_view text) { return config::parse_count(text, kMaxArrayTasks); };
  cluster.carry("MaxArraySize", parse_tasks, policy.max_array_tasks, "max_array_tasks",
                "it limits the number of tasks, and not their indices");
}

void import_programs(Record& cluster, Execution& execution) {
  const auto carry = [&](std::string_view key, std::string& field, std::string_view target,
                         std::string_view note) {
    for (Setting* setting : cluster.take_all(key)) {
      if (setting->value.empty()) {
        setting->needless("it is empty");
      } else if (!field.empty() || contains(setting->value, '*')) {
        setting->unsupported("there is one program for each hook; write one that runs these");
      } else if (auto path = setting->read(config::parse_path)) {
        field = std::move(*path);
        setting->carry(target, note);
      }
    }
  };
  Hooks& hooks = execution.hooks;
  constexpr std::string_view kTimed = "it fails if it takes longer than hooks.timeout";
  carry("Prolog", hooks.prolog, "hooks.prolog", kTimed);
  carry("Epilog", hooks.epilog, "hooks.epilog", kTimed);
  carry("TaskProlog", hooks.task_prolog, "hooks.task_prolog", "");
  carry("TaskEpilog", hooks.task_epilog, "hooks.task_epilog", "");
  carry("RebootProgram", execution.roll.command, "roll.command", "`gangway node roll` runs it");
  HealthChecks& health = execution.health;
  carry("HealthCheckProgram", health.script, "health.script", "any exit but 0 drains the node");
  health.script_before_jobs = health.script.empty();
  if (cluster.has("HealthCheckInterval", "0"))
    cluster.take("HealthCheckInterval")->needless("nodes always check themselves");
  cluster.carry("HealthCheckInterval", parse_seconds, health.interval, "health.interval");
  if (!cluster.has("PrologEpilogTimeout", "0"))
    cluster.carry("PrologEpilogTimeout", parse_seconds, hooks.timeout, "hooks.timeout");
}

// Jobs that overstep what they asked for must go on working as they did.
Result<> import_isolation(SlurmSite& slurm) {
  auto conf = read_conf_beside(slurm.site.ledger, slurm.path, "cgroup.conf");
  if (!conf) return fail(conf.error());
  Confinement& isolation = slurm.site.policy.execution.confinement;
  Record& cgroups = conf->cluster;
  isolation.cpus = isolation.memory = isolation.devices = false;
  if (slurm.conf.cluster.has("TaskPlugin", "*cgroup*")) {
    cgroups.carry("ConstrainCores", parse_switch, isolation.cpus, "isolation.cpus");
    cgroups.carry("ConstrainRAMSpace", parse_switch, isolation.memory, "isolation.memory");
    cgroups.carry("ConstrainDevices", parse_switch, isolation.devices, "isolation.devices");
    cgroups.judge_rest(kCgroupRules);
  }
  cgroups.judge_all(NotNeeded, "Slurm did not use it, since TaskPlugin lacks task/cgroup");
  isolation.cpus |= slurm.conf.cluster.has("TaskPlugin", "*affinity*");
  if (slurm.conf.cluster.has("JobAcctGatherParams", "OverMemoryKill* *,OverMemoryKill*")) {
    isolation.memory = true;
    slurm.conf.cluster.take("JobAcctGatherParams")->carry("isolation.memory");
  }
  if (!isolation.cpus || !isolation.memory || !isolation.devices) {
    Setting* plugin = slurm.conf.cluster.take("TaskPlugin");
    if (plugin == nullptr) plugin = &slurm.site.ledger.add(slurm.path, {}, "TaskPlugin", "(not set)");
    plugin->carry("isolation",
                  "what Slurm did not enforce is off; remove `isolation` to keep jobs to what they ask for");
  }
  return {};
}

// Slurm reads these without a word in slurm.conf.
void note_other_files(SlurmSite& slurm) {
  for (const auto& [name, instead] :
       {std::pair{"plugstack.conf", "SPANK plug-ins do not run; Pyxis's options are built in"},
        {"topology.yaml", "it is not read; write placement_sets"},
        {"oci.conf", "containers run under Apptainer or Podman; see docs/containers.md"}}) {
    const std::string path = slurm.path.substr(0, slurm.path.rfind('/') + 1) + name;
    if (::access(path.c_str(), F_OK) == 0) slurm.site.ledger.add(path, {}, name).unsupported(instead);
  }
}

void import_weights(SlurmSite& slurm) {
  Record& cluster = slurm.conf.cluster;
  Ordering& order = slurm.site.policy.scheduling.order;
  const auto weight = [&](std::string_view key, std::string_view target, std::string_view note) {
    double value = 0;
    const auto parse = [](std::string_view text) -> Result<double> {
      if (const auto number = parse_number<std::uint32_t>(text)) return *number;
      return parse_whole_number(text);
    };
    cluster.carry(key, parse, value, target, note);
    return value;
  };
  constexpr std::string_view kAsTime =
      "the credit is PriorityMaxAge times the weight of fair share over that of age";
  const double age = weight("PriorityWeightAge", "scheduling.fair_share", kAsTime);
  const double share = weight("PriorityWeightFairshare", "scheduling.fair_share", kAsTime);
  Duration full_age = days{7};
  cluster.carry("PriorityMaxAge", slurm::parse_duration, full_age, "scheduling.fair_share",
                "waiting counts for ever");
  constexpr Duration kMost = days{3650};
  const double credit = share == 0 ? 0
                        : age == 0 ? 1e18
                                   : static_cast<double>(full_age.count()) * share / age;
  order.fair_share =
      Duration{static_cast<std::int64_t>(std::min(credit, static_cast<double>(kMost.count())))};

  const double size =
      weight("PriorityWeightJobSize", "scheduling.width", "any weight above 0 gives the default credit");
  bool favours_small = false;
  cluster.carry("PriorityFavorSmall", parse_switch, favours_small, "scheduling.width",
                "small jobs earn no credit");
  if (size == 0 || favours_small) order.width = 0;
  slurm.weighs_classes = weight("PriorityWeightQOS", "priority_classes[].priority",
                                "with any weight above 0, every job of a higher class goes first") > 0;
  if (Setting* partitions = cluster.take("PriorityWeightPartition")) {
    slurm.weighs_partitions = !partitions->is("0");
    partitions->needless("it matters only through each partition's PriorityJobFactor");
  }
}

void import_order(SlurmSite& slurm) {
  Record& cluster = slurm.conf.cluster;
  Policy& policy = slurm.site.policy;
  if (Setting* type = cluster.take("SchedulerType")) {
    policy.backfill = !type->is("*builtin");
    type->carry("backfill");
  }
  const auto parse_half_life = [](std::string_view text) {
    return slurm::parse_duration(text).map(
        [](Duration life) { return life == Duration{} ? kUnlimited : life; });
  };
  cluster.carry("PriorityDecayHalfLife", parse_half_life, policy.scheduling.half_life,
                "scheduling.half_life");
  if (cluster.has("PriorityUsageResetPeriod", "MONTHLY QUARTERLY YEARLY")) {
    cluster.carry("PriorityUsageResetPeriod", parse_budget_period, slurm.budget_period,
                  "accounts[].budget_period", "budgets begin afresh, and fair share's usage only decays");
  } else if (Setting* period = cluster.take("PriorityUsageResetPeriod")) {
    period->judge(period->is("NONE NOW") ? NotNeeded : Unsupported,
                  "budgets run by the month, quarter or year, or for ever");
  }

  // Whether weights count without a PriorityType depends on Slurm's release; nobody sets them for nothing.
  Setting* type = cluster.take("PriorityType");
  const bool has_weights = cluster.find("PriorityWeight*") != nullptr;
  if (has_weights && (type == nullptr || type->is("*multifactor"))) {
    if (type != nullptr) type->carry("scheduling", "priorities are times, and short jobs earn some credit");
    return import_weights(slurm);
  }
  for (Setting* unused : cluster.take_all("PriorityWeight* PriorityMaxAge PriorityFavorSmall"))
    unused->needless("Slurm did not use it");
  if (type == nullptr) return;
  policy.scheduling.order = {.fair_share = Duration{}, .most_credit = {}, .overdue = kUnlimited};
  policy.scheduling.backfill_order = BackfillOrder::Priority;
  type->carry("scheduling",
              "jobs stand in the order of arrival; see docs/mixed-clusters.md for what that costs");
}

void import_preemption(SlurmSite& slurm) {
  Record& cluster = slurm.conf.cluster;
  Preemption& preemption = slurm.site.policy.preemption;
  if (cluster.has("PreemptType", "*partition_prio")) slurm.displacer = Displacer::Partitions;
  if (cluster.has("PreemptType", "*qos")) slurm.displacer = Displacer::Classes;
  if (cluster.has("PreemptMode", "GANG"))
    cluster.take("PreemptMode")->unsupported("jobs never take turns on a CPU");
  if (slurm.displacer == Displacer::Nobody) {
    for (Setting* idle : cluster.take_all("PreemptType PreemptMode PreemptExemptTime"))
      idle->needless("no job was preempted");
    return;
  }
  preemption = {.enabled = true, .action = WhenPreempted::Never, .grace = {}};
  cluster.take("PreemptType")
      ->carry("preemption.enabled", slurm.displacer == Displacer::Classes
                                        ? "a job that may be displaced gives way to any higher class or tier"
                                        : "");
  cluster.carry("PreemptMode", parse_preempt_mode, preemption.action, "preemption.action");
  const auto parse_exempt = [](std::string_view text) {
    return slurm::parse_duration(text == "-1" ? "0" : text);
  };
  if (cluster.has("PreemptExemptTime", "UNLIMITED INFINITE NONE"))
    cluster.take("PreemptExemptTime")->needless("it is off");
  cluster.carry("PreemptExemptTime", parse_exempt, preemption.protected_for, "preemption.protected_for");
}

void import_enforcement(SlurmSite& slurm) {
  Record flags = slurm.site.ledger.split(slurm.conf.cluster, "AccountingStorageEnforce");
  slurm.enforces_limits = flags.find("*:limits *:safe *:all *:2") != nullptr;
  slurm.enforces_classes = flags.find("*:qos *:all") != nullptr;
  for (Setting* flag : flags.take_all("*:associations *:limits *:safe *:qos *:all *:1 *:2")) {
    slurm.site.policy.require_account = slurm.has_dump;
    slurm.has_dump ? flag->carry("require_account")
                   : flag->unsupported("the accounts were not given; add --dump");
  }
  for (Setting* flag : flags.take_all("*:none *:0")) flag->needless("it is off");
  flags.judge_rest(kFlagRules);
}

void import_licences(SlurmSite& slurm) {
  Setting* list = slurm.conf.cluster.take("Licenses");
  if (list == nullptr) return;
  list->carry("pools");
  std::string text = list->value;
  std::ranges::replace(text, ';', ',');
  std::vector<PoolCount>& pools = slurm.site.policy.pools;
  for (const std::string& licence : trimmed_list(text)) {
    const std::size_t mark = licence.find_first_of(":*");
    const auto name = parse_name(licence.substr(0, mark));
    const auto count = mark == std::string::npos ? 1 : parse_whole_number(licence.substr(mark + 1));
    if (!count) {
      list->unreadable(count.error());
    } else if (!name || is_built_in_resource(*name) || find_named(pools, *name) != nullptr) {
      list->unsupported(
          fmt::format("'{}' cannot be a pool's name; the rest is carried over", licence.substr(0, mark)));
    } else {
      pools.push_back({*name, *count});
    }
  }
}

}  // namespace

Result<> import_slurm_settings(SlurmSite& slurm) {
  Record& cluster = slurm.conf.cluster;
  Site& site = slurm.site;
  cluster.carry("ClusterName", parse_caseless_name, site.policy.cluster_name, "cluster_name");
  if (Setting* first = cluster.take("FirstJobId")) {
    site.next_job = JobId{first->read(parse_whole_number).value_or(0)};
    first->needless("the next id is kept in the store, where --into makes it at least this");
  }
  import_lifetimes(cluster, site.policy);
  import_programs(cluster, site.policy.execution);
  Notifications& mail = site.policy.notifications;
  cluster.carry("MailProg", config::parse_path, mail.mail_command, "notifications.mail_command");
  cluster.carry("MailDomain", parse_name, mail.mail_domain, "notifications.mail_domain");
  import_order(slurm);
  import_preemption(slurm);
  import_enforcement(slurm);
  import_licences(slurm);
  note_other_files(slurm);
  if (auto imported = import_isolation(slurm); !imported) return imported;
  for (const std::string_view key : {"SchedulerParameters", "SelectTypeParameters", "PriorityFlags",
                                     "PrologFlags", "DependencyParameters"})
    site.ledger.split(cluster, key).judge_rest(kFlagRules);

  std::vector<Setting*> for_later = cluster.take_all("DefMemPerCPU SelectType TopologyPlugin");
  cluster.judge_rest(kRules);
  cluster.settings = std::move(for_later);
  return {};
}

}  // namespace gangway::importer
