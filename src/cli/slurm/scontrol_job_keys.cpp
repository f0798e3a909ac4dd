#include "cli/slurm/scontrol_job_keys.h"

#include <fmt/core.h>

#include <array>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/slurm/scontrol_commands.h"
#include "dialect/slurm/dependency_syntax.h"
#include "dialect/slurm/memory_syntax.h"
#include "dialect/slurm/resource_syntax.h"
#include "dialect/slurm/time_syntax.h"
#include "model/member_clusters.h"
#include "os/clock.h"
#include "os/files.h"

namespace gangway::cli::scontrol {
namespace {

// Fails with Fault::Invalid for a malformed value, else with the fault that the controller would name.
using Read = Result<> (*)(JobUpdate&, std::string_view value);

Result<std::uint32_t> parse_count(std::string_view text) {
  if (const auto count = parse_number<std::uint32_t>(text)) return *count;
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not a whole number", text));
}

Result<std::uint32_t> parse_positive(std::string_view text) {
  Result<std::uint32_t> count = parse_count(text);
  if (count == 0U) return fail(Fault::Invalid, "the least is 1");
  return count;
}

Result<bool> parse_yes_or_no(std::string_view text) {
  if (Keyword{"yes"}.matches(text)) return true;
  if (Keyword{"no"}.matches(text)) return false;
  return parse_count(text).map([](std::uint32_t number) { return number != 0; });
}

Result<std::string> parse_text(std::string_view text) { return std::string{text}; }
Result<std::string> parse_caseless(std::string_view text) { return lower_case(text); }
Result<Instant> parse_moment(std::string_view text) { return slurm::parse_instant(text, os::now()); }

Result<std::vector<std::string>> parse_nodes(std::string_view list) {
  return expand_host_list(list).map_error([](Error error) {
    error.fault = Fault::UnknownNode;
    return error;
  });
}

// "gpu:2", which scontrol also takes in the forms that it shows: "gres:gpu:2" and "gres/gpu:2".
Result<std::vector<DeviceCount>> parse_devices(std::string_view list) {
  std::vector<std::string> parts = split_list(list);
  for (std::string& part : parts) {
    if (part.starts_with("gres:") || part.starts_with("gres/")) part.erase(0, 5);
  }
  return parts.empty() ? std::vector<DeviceCount>{} : slurm::parse_gres(join(parts, ","));
}

template <auto Field, auto Parse = parse_text>
Result<> change(JobUpdate& update, std::string_view text) {
  return Parse(text).map([&](auto value) { update.changes.*Field = std::move(value); });
}

template <class Value, class Edit>
Result<> reshape(JobUpdate& update, const Result<Value>& value, Edit edit) {
  if (!value) return fail(value.error());
  update.shape_edits.emplace_back([edit, value = *value](Group& group) { edit(group, value); });
  return {};
}

template <auto Field, auto Parse = parse_text>
Result<> change_shape(JobUpdate& update, std::string_view text) {
  return reshape(update, Parse(text), [](Group& group, const auto& value) { group.*Field = value; });
}

Result<std::vector<std::string>> parse_clusters(std::string_view text) { return parse_cluster_list(text); }

template <Resources Group::* Scope>
Result<> change_cpus(JobUpdate& update, std::string_view text) {
  return reshape(update, parse_positive(text),
                 [](Group& group, std::uint32_t cpus) { (group.*Scope).cpus = Quantity::of(cpus); });
}

template <Resources Group::* Scope>
Result<> change_devices(JobUpdate& update, std::string_view text) {
  return reshape(update, parse_devices(text), [](Group& group, const std::vector<DeviceCount>& devices) {
    (group.*Scope).devices = devices;
  });
}

// Each way to ask for memory replaces the others.
template <bool PerCpu>
Result<> change_memory(JobUpdate& update, std::string_view text) {
  return reshape(update, slurm::parse_memory(text), [](Group& group, Bytes amount) {
    group.memory_per_cpu = PerCpu ? amount : Bytes{};
    group.per_node.memory = PerCpu ? Bytes{} : amount;
    group.memory_per_gpu = {};
    group.all_memory = !PerCpu && amount.count == 0;
  });
}

Result<> change_task_count(JobUpdate& update, std::string_view text) {
  return reshape(update, parse_positive(text),
                 [](Group& group, std::uint32_t tasks) { group.tasks = {tasks, tasks}; });
}

// A request has no total of CPUs, so they are dealt to its tasks; a job that named no tasks gets more of
// them.
Result<> change_cpu_count(JobUpdate& update, std::string_view text) {
  return reshape(update, parse_positive(text.substr(0, text.find('-'))),
                 [](Group& group, std::uint32_t cpus) {
                   const std::uint32_t tasks = least_size(group, {}).tasks;
                   const auto each = static_cast<std::uint32_t>(cpus_per_task(group).whole());
                   if (each == 1 && group.tasks_per_node == 0 && tasks != 1) {
                     group.tasks = {cpus, cpus};
                   } else {
                     group.per_task.cpus = Quantity::of(1 + (cpus - 1) / tasks);
                   }
                 });
}

Result<> change_sharing(JobUpdate& update, std::string_view text) {
  return reshape(update, parse_yes_or_no(text), [](Group& group, bool shares) {
    group.sharing = shares ? Sharing::Shared : Sharing::Exclusive;
  });
}

Result<> change_time_limit(JobUpdate& update, std::string_view text) {
  if (!text.starts_with('+') && (!text.starts_with('-') || text == "-1"))
    return change<&JobChanges::time_limit, slurm::parse_time_limit>(update, text);
  const Result<Duration> length = slurm::parse_duration(text.substr(1));
  if (!length) return fail(length.error());
  if (*length == kUnlimited) return fail(Fault::Invalid, "a limit cannot change by an unlimited time");
  const Duration minutes = std::chrono::ceil<std::chrono::minutes>(*length);
  update.changes.time_limit_change = text.starts_with('+') ? minutes : -minutes;
  return {};
}

Result<> change_nice(JobUpdate& update, std::string_view text) {
  update.changes.nice = parse_number<std::int32_t>(text.substr(text.starts_with('+') ? 1 : 0));
  if (update.changes.nice) return {};
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not a whole number", text));
}

Result<> change_partitions(JobUpdate& update, std::string_view list) {
  update.changes.partitions = split_list(list);
  if (update.changes.partitions.empty()) return fail(Fault::UnknownPartition, "no partition is named");
  return {};
}

Result<std::string> parse_directory(std::string_view path) {
  return os::current_directory().map([&](const std::string& here) { return os::absolute_path(path, here); });
}

Result<> check_mail_types(JobUpdate& /*update*/, std::string_view list) {
  constexpr std::string_view kTypes =
      "NONE,ALL,INVALID_DEPEND,BEGIN,END,FAIL,REQUEUE,STAGE_OUT,TIME_LIMIT,TIME_LIMIT_90,TIME_LIMIT_80,"
      "TIME_LIMIT_50,ARRAY_TASKS";
  for (const std::string& type : split_list(upper_case(list))) {
    if (!contains(split(kTypes, ','), type))
      return fail(Fault::Invalid, fmt::format("the types are {}", kTypes));
  }
  return {};
}

Result<> change_end(JobUpdate& update, std::string_view text) {
  return parse_moment(text).map([&](Instant end) { update.end = end; });
}

Result<> check_count(JobUpdate& /*update*/, std::string_view text) {
  return parse_count(text).map([](std::uint32_t) {});
}
Result<> check_yes_or_no(JobUpdate& /*update*/, std::string_view text) {
  return parse_yes_or_no(text).map([](bool) {});
}
Result<> check_nothing(JobUpdate& /*update*/, std::string_view /*text*/) { return {}; }

struct JobKey {
  Keyword keyword;
  // Null for a key that Gangway cannot change.
  Read read = nullptr;
  // The sbatch option under which the value is kept with the job, to be shown again.
  std::string_view recorded_as;
  bool has_effect = true;
};

constexpr auto kJobKeys = std::to_array<JobKey>({
    {{"Account", 1}, change<&JobChanges::account, parse_caseless>},
    {{"ArrayTaskThrottle", 10}, change<&JobChanges::array_throttle, parse_count>},
    {{"Comment", 3}, change<&JobChanges::comment>},
    {{"CPUsPerTask", 6}, change_cpus<&Group::per_task>},
    {{"Deadline", 3}, change<&JobChanges::deadline, parse_moment>},
    {{"Dependency", 1}, change<&JobChanges::dependencies, slurm::parse_dependencies>},
    {{"EligibleTime", 2}, change<&JobChanges::not_before, parse_moment>},
    {{"EndTime", 2}, change_end},
    {{"ExcNodeList", 3}, change_shape<&Group::excluded_nodes, parse_nodes>},
    {{"Extra", 3}, check_nothing, "extra"},
    {{"Clusters", 8}, change_shape<&Group::clusters, parse_clusters>},
    {{"Features", 1}, change_shape<&Group::constraint>},
    {{"Gres", 2}, change_devices<&Group::per_node>},
    {{"JobName", 4}, change<&JobChanges::name>},
    {{"Name", 2}, change<&JobChanges::name>},
    {{"Licenses", 1}, change<&JobChanges::pools, slurm::parse_licenses>},
    {{"MinCPUsNode", 4}, change_cpus<&Group::per_node>},
    {{"MinMemoryCPU", 10}, change_memory<true>},
    {{"MinMemoryNode", 10}, change_memory<false>},
    {{"Nice", 2}, change_nice},
    {{"NodeList", 8}, change_shape<&Group::required_nodes, parse_nodes>},
    {{"NumCPUs", 6}, change_cpu_count},
    {{"NumNodes", 8}, change_shape<&Group::nodes, slurm::parse_node_range>},
    {{"NumTasks", 8}, change_task_count},
    {{"OverSubscribe", 2}, change_sharing},
    {{"Partition", 2}, change_partitions},
    {{"Prefer", 3}, change_shape<&Group::preference>},
    {{"Priority", 2}, change<&JobChanges::priority, parse_count>},
    {{"QOS", 2}, change<&JobChanges::priority_class, parse_caseless>},
    {{"ReqNodeList", 8}, change_shape<&Group::required_nodes, parse_nodes>},
    {{"ReqNodes", 8}, change_shape<&Group::nodes, slurm::parse_node_range>},
    {{"ReqProcs", 8}, change_task_count},
    {{"Requeue", 4}, change<&JobChanges::may_requeue, parse_yes_or_no>},
    {{"ReservationName", 3}, change<&JobChanges::reservation>},
    {{"Shared", 2}, change_sharing},
    {{"StartTime", 2}, change<&JobChanges::not_before, parse_moment>},
    {{"StdErr", 6}, change<&JobChanges::error>},
    {{"StdIn", 5}, change<&JobChanges::input>},
    {{"StdOut", 6}, change<&JobChanges::output>},
    {{"TasksPerNode", 2}, change_shape<&Group::tasks_per_node, parse_count>},
    {{"TimeLimit", 5}, change_time_limit},
    {{"TimeMin", 5}, change<&JobChanges::min_time, slurm::parse_time_limit>},
    {{"TresPerJob", 9}, change_devices<&Group::total>},
    {{"TresPerNode", 9}, change_devices<&Group::per_node>},
    {{"TresPerTask", 9}, change_devices<&Group::per_task>},
    {{"WCKey", 1}, check_nothing, "wckey"},
    {{"WorkDir", 2}, change<&JobChanges::work_dir, parse_directory>},
    {{"MailType", 5}, check_mail_types, "mail-type"},
    {{"MailUser", 5}, check_nothing, "mail-user"},

    {{"Contiguous", 3}, check_yes_or_no, "", false},
    {{"CoreSpec", 4}, check_count, "core-spec", false},
    {{"ThreadSpec", 4}, check_count, "thread-spec", false},
    {{"MinTmpDiskNode", 5}, check_count, "tmp", false},
    {{"ReqCores", 4}, check_count, "cores-per-socket", false},
    {{"ReqSockets", 4}, check_count, "sockets-per-node", false},
    {{"ReqThreads", 4}, check_count, "threads-per-core", false},
    {{"Reboot", 3}, check_yes_or_no, "", false},
    {{"DelayBoot", 5}, check_nothing, "", false},
    {{"Switches", 5}, check_nothing, "", false},
    {{"wait-for-switch", 5}, check_count, "", false},
    {{"ResetAccrueTime", 3}, check_nothing, "", false},

    {{"AdminComment", 6}},
    {{"BurstBuffer", 1}},
    {{"ClusterFeatures", 8}},
    {{"SiteFactor", 5}},
});

void complain_of_value(Session& session, std::string_view key, std::string_view value, const Error& error) {
  if (error.problem.starts_with("Invalid time specification")) return session.complain(error.problem);
  if (key == "MailType") {
    session.complain(fmt::format("Invalid MailType: {}", value));
  } else if (key.starts_with("Time")) {
    session.refuse(fmt::format("Invalid {} value", key));
  } else {
    session.refuse(fmt::format("Invalid {} value: {}", key, value));
  }
  if (!session.quiet) advise("scontrol", error.text());
}

}  // namespace

Result<> read_job_change(Session& session, const std::string& word, JobUpdate& update) {
  auto [typed, given] = Setting{word};
  std::string value{given.value_or("")};
  // TimeLimit+=5 means TimeLimit=+5.
  const bool is_relative = given && (typed.ends_with('+') || typed.ends_with('-'));
  if (is_relative) {
    value.insert(0, 1, typed.back());
    typed.remove_suffix(1);
  }
  const JobKey* key = find_keyword(kJobKeys, typed);
  const std::string_view name = key == nullptr ? "" : key->keyword.word;
  if (!given && name == "Nice") value = "100";
  const bool lacks_value = !given && name != "Nice" && name != "ResetAccrueTime";
  if (key == nullptr || key->read == nullptr || lacks_value || (is_relative && name != "TimeLimit")) {
    abort_request(session, word);
    return fail(Error{});
  }
  if (Result<> read = key->read(update, value); !read) {
    if (read.error().fault != Fault::Invalid) return read;
    complain_of_value(session, name, value, read.error());
    return fail(Error{});
  }
  if (!key->recorded_as.empty()) update.changes.record.set(key->recorded_as, value);
  if (!key->has_effect && !session.quiet)
    print_error(fmt::format("scontrol: warning: {} has no effect in Gangway", name));
  return {};
}

}  // namespace gangway::cli::scontrol
