// The server's attributes, and queues as partitions.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/values.h"
#include "dialect/pbs/values.h"
#include "importer/pbs/parts.h"

namespace gangway::importer {
namespace {

using enum Verdict;

constexpr auto kRules = std::to_array<Rule>({
    {"scheduling", Unsupported, "to start nothing, set partitions' state to down", "true"},
    {"query_other_jobs", Unsupported, "everyone sees all jobs; only scripts and environments are private",
     "true"},
    {"*.ncpus *.nodect *.nodes *.nchunk", Unsupported, "a job that names no size gets one CPU", "1"},
    {"resources_default.place", Unsupported, "users give -l place", "free shared free:shared"},
    {"resources_default.* default_chunk.* default_qsub_arguments default_qdel_arguments", Unsupported,
     "a partition's defaults are a time and memory for each CPU"},
    {"resources_min.*", Unsupported,
     "narrowest_job has no such measure; a route takes the first partition that a job fits, so list short "
     "ones first"},
    {"resources_max.* resources_available.* *_res.*", Unsupported,
     "limits are on time, CPUs, memory, nodes, GPUs and pools"},
    {"*_soft* max_group_* max_array_size", Unsupported,
     "limits are hard, and on users, partitions and accounts; see accounts' guarantees"},
    {"job_sort_formula*", Unsupported, "a job's priority is its wait plus credits; see docs/scheduling.md"},
    {"backfill_depth", Unsupported, "there is one scheduling.reserved_jobs for all partitions", ""},
    {"acl_host* acl_resv_host* acl_roots", Unsupported,
     "jobs may come from any host that has joined, and from root"},
    {"from_route_only", Unsupported, "jobs may name any partition"},
    {"only_explicit_psets", Unsupported, "the nodes that are in no placement set count as one more"},
    {"mail_from mailer", Unsupported, "set notifications.mail_command to a program that is called as mail is",
     "adm"},
    {"checkpoint_min kill_delay power_provisioning partition", Unsupported, "Gangway has nothing like it"},
    {"job_history_* keep_completed", NotNeeded, "history is kept for good"},
    {"log_* scheduler_iteration pbs_* license_* max_concurrent_provision flatuid rpp_* python_* sched_* "
     "throughput_mode opt_backfill_fuzzy job_run_wait server_dyn_res_alarm "
     "jobscript_max_size "
     "eligible_time_enable max_job_sequence_id reserve_retry_* resv_post_processing_time job_requeue_timeout "
     "route_* hasnodes comment restrict_res_to_release_on_suspend attr_update_period state tcp_timeout "
     "node_check_rate",
     NotNeeded, "it is about PBS's own daemons"},
});

// Gangway's name for a resource that limits can count; empty for the rest.
std::string counted_resource(const Policy& policy, std::string_view name) {
  if (name == "ncpus") return std::string{kCpus};
  if (name == "mem") return std::string{kMemory};
  if (name == "nodect") return std::string{kNodes};
  if (name == "ngpus") return std::string{kGpu};
  return find_named(policy.pools, name) != nullptr ? std::string{name} : "";
}

Result<Amount> parse_pbs_amount(const std::string& resource, std::string_view text) {
  if (resource != kMemory) return parse_amount(resource, text);
  if (const auto size = pbs::parse_size(text))
    return Amount{resource, static_cast<std::int64_t>(size->bytes.count)};
  return fail(Fault::Invalid, fmt::format("'{:.60}' is not a size", text), "write it like 64gb");
}

// Calls `use` with each setting PREFIX.RESOURCE that limits can count.
template <class Use>
void each_counted(const Policy& policy, Record& record, std::string_view prefix, const Use& use) {
  std::erase_if(record.settings, [&](Setting* setting) {
    const std::string resource =
        setting->key.starts_with(prefix) ? counted_resource(policy, setting->key.substr(prefix.size())) : "";
    if (!resource.empty()) use(*setting, resource);
    return !resource.empty();
  });
}

void carry_amounts(const Policy& policy, Record& record, std::string_view prefix, Amounts& amounts,
                   std::string_view target) {
  each_counted(policy, record, prefix, [&](Setting& setting, const std::string& resource) {
    auto amount = setting.read([&](std::string_view text) { return parse_pbs_amount(resource, text); });
    if (amount) set_amount(amounts, std::move(*amount));
    setting.carry(target, resource == kNodes ? "it counts nodes, not chunks" : "");
  });
}

// Where the limits of a queue or of the server go. Those that it lacks are null.
struct LimitHolder {
  Limits* all = nullptr;
  Limits* each_user = nullptr;
  std::map<std::string, Limits>* users = nullptr;
  std::string_view target;
};

// "[u:PBS_GENERIC=5],[o:PBS_ALL=100]", or a bare figure for `usual`.
template <class Set>
void carry_limit(Setting& setting, const LimitHolder& holder, std::string_view usual, const Set& set) {
  for (std::string part : trimmed_list(setting.value)) {
    std::erase_if(part, [](char c) { return contains(std::string_view{"[]\" "}, c); });
    if (!contains(part, '=')) part = fmt::format("{}={}", usual, part);
    const std::string who = part.substr(0, part.rfind('='));
    Limits* limits = who == "o:PBS_ALL"                                 ? holder.all
                     : who == "u:PBS_GENERIC"                           ? holder.each_user
                     : who.starts_with("u:") && holder.users != nullptr ? &(*holder.users)[who.substr(2)]
                                                                        : nullptr;
    if (limits == nullptr) {
      setting.unsupported(
          fmt::format("the limit on {} is left out; accounts can limit groups and single users", who));
    } else if (const Result<> done = set(*limits, part.substr(who.size() + 1)); !done) {
      setting.unreadable(done.error());
    }
    setting.carry(holder.target);
  }
}

void carry_limits(const Policy& policy, Record& record, const LimitHolder& holder) {
  constexpr std::string_view kAll = "o:PBS_ALL";
  constexpr std::string_view kEach = "u:PBS_GENERIC";
  for (const auto& [keys, usual, field] : {std::tuple{"max_run max_running", kAll, &Limits::running_jobs},
                                           {"max_user_run", kEach, &Limits::running_jobs},
                                           {"max_queued max_queuable", kAll, &Limits::unfinished_jobs},
                                           {"max_user_queuable", kEach, &Limits::unfinished_jobs},
                                           {"queued_jobs_threshold", kAll, &Limits::waiting_jobs}}) {
    const auto set = [member = field](Limits& limits, std::string_view text) {
      return parse_whole_number(text).map([&](std::uint32_t count) { limits.*member = count; });
    };
    for (Setting* setting : record.take_all(keys)) carry_limit(*setting, holder, usual, set);
  }
  for (const auto& pair :
       {std::pair{"max_run_res.", kAll}, {"resources_available.", kAll}, {"max_user_res.", kEach}}) {
    each_counted(policy, record, pair.first, [&](Setting& setting, const std::string& resource) {
      carry_limit(setting, holder, pair.second, [&](Limits& limits, std::string_view text) {
        return parse_pbs_amount(resource, text).map([&](Amount amount) {
          set_amount(limits.at_once, std::move(amount));
        });
      });
    });
  }
}

// "ada@*,+grace@login". PBS admits nobody to a list that is empty.
void carry_people(Setting& list, AccessList& people, std::string_view mark, std::string_view target) {
  list.carry(target, contains(list.value, '@') ? "they count on every host" : "");
  std::set<std::string> listed{people.begin(), people.end()};
  for (std::string entry : trimmed_list(list.value)) {
    entry = entry.substr(0, entry.find('@')).substr(entry.starts_with('+') ? 1 : 0);
    if (entry.empty() || parse_access_list(entry) != Names{entry}) {
      list.unsupported("a list only admits, by name; those entries are carried over");
    } else if (const auto [name, is_new] = listed.insert(entry == "*" ? entry : std::string{mark} + entry);
               is_new) {
      people.push_back(*name);
    }
  }
}

// `stem` is "acl" or "acl_resv". Nothing where there is no bar.
std::optional<AccessList> carry_access(Record& record, std::string_view stem, std::string_view target) {
  std::optional<AccessList> people;
  for (const auto& [kind, mark] : {std::pair{"user", ""}, {"group", "@"}}) {
    bool is_on = false;
    record.carry(fmt::format("{}_{}_enable", stem, kind), parse_pbs_boolean, is_on, target);
    Setting* list = record.take(fmt::format("{}_{}s", stem, kind));
    if (!is_on) {
      if (list != nullptr) list->needless("the list was not enabled");
    } else if (people) {
      if (list != nullptr)
        list->unsupported("a job cannot be made to pass two lists, so only that of users holds");
    } else {
      people.emplace();
      if (list != nullptr) carry_people(*list, *people, mark, target);
    }
  }
  if (people && people->empty()) people = {"root"};
  return people;
}

// What the server's attributes and a queue's have in common; the queue's stand.
void carry_terms(const Policy& policy, Record& record, Partition& partition) {
  record.carry("resources_max.walltime", parse_pbs_duration, partition.max_time, "partitions[].max_time");
  record.carry("resources_default.walltime", parse_pbs_duration, partition.default_time,
               "partitions[].default_time");
  carry_amounts(policy, record, "resources_max.", partition.limits.widest_job,
                "partitions[].limits.widest_job");
  carry_amounts(policy, record, "resources_min.", partition.narrowest_job, "partitions[].narrowest_job");
  if (record.has("resources_default.place", "*excl*")) {
    partition.sharing = Sharing::Exclusive;
    record.take("resources_default.place")
        ->carry("partitions[].sharing", "jobs cannot ask to share, and only `excl` is carried over");
  }
  const auto parse_memory = [](std::string_view text) {
    return parse_pbs_amount(std::string{kMemory}, text).map([](const Amount& size) {
      return Bytes{static_cast<std::uint64_t>(size.count)};
    });
  };
  record.carry("resources_default.pmem", parse_memory, partition.default_memory_per_cpu,
               "partitions[].default_memory_per_cpu");
  if (auto people = carry_access(record, "acl", "partitions[].users")) partition.users = std::move(*people);
}

void choose_nodes(const PbsSite& pbs, Record& queue, Partition& partition) {
  Names nodes = pbs.kept_for.contains(queue.name) ? pbs.kept_for.at(queue.name) : pbs.hosts;
  if (!pbs.kept_for.contains(queue.name)) {
    std::set<std::string_view> others;
    for (const auto& [other, kept] : pbs.kept_for) others.insert(kept.begin(), kept.end());
    std::erase_if(nodes, [&](const std::string& node) { return others.contains(node); });
  }
  // Sites tie nodes to queues by a resource that each chunk asks for.
  std::erase_if(queue.settings, [&](Setting* setting) {
    if (!setting->key.starts_with("default_chunk.")) return false;
    const std::string resource = setting->key.substr(setting->key.find('.') + 1);
    const auto with = pbs.labelled.find(setting->is("true") ? resource : resource + '=' + setting->value);
    if (with == pbs.labelled.end()) return false;
    std::erase_if(nodes,
                  [&](const std::string& node) { return !std::ranges::binary_search(with->second, node); });
    setting->carry("partitions[].nodes", "its jobs cannot ask for other nodes");
    return true;
  });
  if (pbs.hosts.empty()) return;
  if (nodes.empty()) {
    partition.state = PartitionState::Inactive;
    queue.head->carry("partitions[].state", "no node is left for it, so it is inactive");
    return;
  }
  const auto exclusive =
      std::ranges::count_if(nodes, [&](const auto& node) { return pbs.exclusive_hosts.contains(node); });
  if (exclusive == std::ssize(nodes)) partition.sharing = Sharing::Exclusive;
  if (exclusive > 0 && partition.sharing != Sharing::Exclusive) {
    pbs.site.ledger.add(queue.head->place, "queue " + queue.name, "sharing")
        .unsupported("only some of its nodes were exclusive, and its jobs now share those too");
  }
  nodes = sorted_hosts(std::move(nodes));
  if (nodes.size() < pbs.hosts.size()) partition.nodes = std::move(nodes);
}

// Any higher tier displaces a lower one, so with preemption only express queues may have one.
void rank(const PbsSite& pbs, Record& queue, Partition& partition) {
  Setting* priority = queue.take("Priority");
  const std::int32_t own = priority == nullptr ? 0 : priority->read(config::parse_rank).value_or(0);
  if (priority == nullptr) return;
  if (pbs.express_priority ? own >= *pbs.express_priority : pbs.orders_by_queue) {
    partition.tier = own;
    priority->carry("partitions[].tier");
  } else if (pbs.orders_by_queue && own != 0) {
    priority->unsupported(
        "with preemption on, a higher tier would displace the jobs of other ordinary queues");
  } else {
    priority->needless("it had no bearing on the order");
  }
}

void read_routes(const PbsSite& pbs, Record& queue, Partition& partition) {
  partition = {.name = partition.name,
               .state = partition.state == PartitionState::Up ? partition.state : PartitionState::Inactive,
               .users = partition.users};
  if (auto people = carry_access(queue, "acl", "partitions[].users")) partition.users = std::move(*people);
  if (Setting* list = queue.take("route_destinations")) {
    list->carry("partitions[].routes");
    for (const std::string& name : trimmed_list(list->value)) {
      const bool is_known = name != queue.name && find_named(pbs.queues, name) != nullptr && parse_name(name);
      is_known ? add_once(partition.routes, name)
               : list->unsupported(
                     fmt::format("{} is no other queue of this server; the rest is carried over", name));
    }
  }
  if (partition.routes.empty()) partition.state = PartitionState::Inactive;
  for (Setting* own : queue.take_all("resources_* default_chunk.* max_* queued_jobs_* Priority"))
    own->unsupported("a partition with routes has no limits or defaults; put them on those that it leads to");
}

Partition read_queue(const PbsSite& pbs, Record& queue, Partition partition) {
  const Policy& policy = pbs.site.policy;
  partition.name = queue.name;
  queue.head->carry("partitions[].name");
  bool takes = false;
  bool starts = false;
  queue.carry("enabled", parse_pbs_boolean, takes, "partitions[].state");
  queue.carry("started", parse_pbs_boolean, starts, "partitions[].state");
  using enum PartitionState;
  partition.state = takes ? (starts ? Up : Down) : (starts ? Draining : Inactive);
  if (queue.name.starts_with(pbs.dedicated_prefix) && !pbs.dedicated_prefix.empty()) {
    partition.state = Inactive;
    queue.head->unsupported("a queue for dedicated time is inactive: its jobs name the reservation instead");
  }
  if (std::ranges::any_of(pbs.prime_prefixes,
                          [&](const auto& own) { return !own.empty() && queue.name.starts_with(own); }))
    queue.head->unsupported("there is no prime time, so its jobs start at any hour");
  if (!partition.users.empty() && queue.has("acl_user_enable acl_group_enable", "true")) {
    pbs.site.ledger.add(queue.head->place, "queue " + queue.name, "the server's access list")
        .unsupported("a job cannot be made to pass two lists, so only the queue's holds");
  }
  Setting* type = queue.take("queue_type");
  if (type != nullptr) type->carry("partitions[].routes");
  if (type != nullptr && type->is("r*")) {
    read_routes(pbs, queue, partition);
  } else {
    carry_terms(policy, queue, partition);
    carry_limits(policy, queue, {&partition.limits, &partition.each_user, nullptr, "partitions[].limits"});
    choose_nodes(pbs, queue, partition);
    rank(pbs, queue, partition);
  }
  queue.judge_rest(kRules);
  return partition;
}

void import_server_limits(PbsSite& pbs) {
  Policy& policy = pbs.site.policy;
  std::erase_if(pbs.server.settings, [&](Setting* setting) {
    const std::string name = setting->key.substr(setting->key.find('.') + 1);
    const auto count = parse_whole_number(setting->value);
    if (!setting->key.starts_with("resources_available.") || !counted_resource(policy, name).empty() ||
        is_built_in_resource(name) || !parse_name(name) || !count)
      return false;
    policy.pools.push_back({name, *count});
    setting->carry("pools");
    return true;
  });
  // Once there are accounts, -A is no longer a mere label, so none is made for a limit's sake.
  std::map<std::string, Limits> users;
  carry_limits(policy, pbs.server,
               {policy.accounts.empty() ? nullptr : &policy.accounts.front().limits, &policy.each_user,
                &users, "each_user"});
  for (auto& [name, own] : users) {
    for (const auto field : {&Limits::running_jobs, &Limits::waiting_jobs, &Limits::unfinished_jobs}) {
      if (!(own.*field)) own.*field = policy.each_user.*field;
    }
    for (const Amount& amount : std::exchange(own.at_once, policy.each_user.at_once))
      set_amount(own.at_once, amount);
    policy.users.push_back({name, std::move(own)});
  }
}

}  // namespace

void import_pbs_server(PbsSite& pbs) {
  Policy& policy = pbs.site.policy;
  Record& server = pbs.server;
  if (Setting* list = server.take("managers"))
    carry_people(*list, policy.administrators, "", "administrators");
  if (Setting* list = server.take("operators")) carry_people(*list, policy.operators, "", "operators");
  bool reserves = true;
  server.carry("resv_enable", parse_pbs_boolean, reserves, "reservers");
  const std::optional<AccessList> reservers = carry_access(server, "acl_resv", "reservers");
  if (reserves) policy.reservers = reservers.value_or(AccessList{"*"});
  const auto parse_tasks = [](std::string_view text) { return config::parse_count(text, kMaxArrayTasks); };
  server.carry("max_array_size", parse_tasks, policy.max_array_tasks, "max_array_tasks");
  if (server.has("node_fail_requeue", "0 -*"))
    server.take("node_fail_requeue")->unsupported("a silent node is lost after node_timeout");
  server.carry("node_fail_requeue", parse_pbs_duration, policy.node_timeout, "node_timeout");
  if (Setting* usual = server.find("default_qsub_arguments")) {
    std::string letters = join(words_of(usual->value), "");
    const bool is_keep = letters.starts_with("-k");
    std::ranges::sort(letters);
    policy.execution.spools_pbs_output = !is_keep || letters != "-deko";
    if (!policy.execution.spools_pbs_output) server.take("default_qsub_arguments")->carry("spool_pbs_output");
  }
  import_server_limits(pbs);

  Partition usual;
  carry_terms(policy, server, usual);
  Setting* chosen = server.take("default_queue");
  if (chosen != nullptr) chosen->needless("there is no such queue");
  std::vector<Partition> partitions;
  for (Record& queue : pbs.queues) {
    if (const auto name = parse_name(queue.name); !name) {
      queue.judge_all(Unsupported, name.error().text());
      continue;
    }
    pbs.site.remarks["partitions/" + queue.name] = fmt::format("From {}.", queue.head->place);
    Partition& partition = partitions.emplace_back(read_queue(pbs, queue, usual));
    partition.is_default = chosen != nullptr && chosen->value == queue.name;
    if (partition.is_default) chosen->carry("partitions[].default");
  }
  finish_partitions(pbs.site, std::move(partitions));
  server.judge_rest(kRules);
}

}  // namespace gangway::importer
