#include "cli/slurm/listing_json.h"

#include <fmt/core.h>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/common/json.h"
#include "cli/common/terminal.h"
#include "cli/slurm/listing.h"
#include "dialect/slurm/accounting.h"
#include "dialect/slurm/job_values.h"
#include "dialect/slurm/node_values.h"
#include "dialect/slurm/shown_exit.h"
#include "model/member_clusters.h"
#include "os/signal_words.h"

namespace gangway::cli {
namespace {

using namespace slurm;
using slurm::Account;

// Keys that are the same for every job or node, for features that Gangway does not have.
Json& set_each(Json& object, std::string_view keys, const Json& value) {
  for (const std::string_view key : split(keys, ' ')) object.set(key, value);
  return object;
}

Json null_if_zero(std::uint64_t count) { return count == 0 ? Json{} : Json{count}; }
Json null_if_empty(std::string_view text) { return text.empty() ? Json{} : Json{text}; }

std::int64_t seconds(Duration length) { return std::chrono::floor<std::chrono::seconds>(length).count(); }

Json minutes(Duration length) {
  return length == kUnlimited ? Json{} : Json{std::chrono::ceil<std::chrono::minutes>(length).count()};
}

Json task_index(const Job& job) { return job.array->is_task ? Json{job.array->indices.front()} : Json{}; }
std::string range_text(const Job& job) { return job.array->is_task ? "" : array_task_text(job); }

Json job_resources(const Job& job) {
  if (!job.run.is_set()) return Json::object();
  Json nodes = Json::array();
  for (const Slot& slot : job.run->slots) {
    Json cores = Json::object();
    slot.cpu_ids.for_each([&](IndexSet::Index cpu) { cores.set(std::to_string(cpu), "allocated"); });
    nodes.push(Json::object({{"sockets", Json::object({{"0", Json::object({{"cores", cores}})}})},
                             {"nodename", slot.node},
                             {"cpus_used", slot.resources.cpus.whole()},
                             {"memory_used", 0},
                             {"memory_allocated", slot.resources.memory.mib()}}));
  }
  return Json::object({{"nodes", node_list_text(job)},
                       {"allocated_cpus", cpu_count(job)},
                       {"allocated_hosts", node_count(job)},
                       {"allocated_nodes", nodes}});
}

Json gres_detail(const Job& job) {
  Json detail = Json::array();
  for (const Slot& slot : job.run->slots) {
    std::vector<std::string> kinds;
    kinds.reserve(slot.device_ids.size());
    for (const DeviceIds& held : slot.device_ids) {
      kinds.push_back(fmt::format("{}:{}(IDX:{})", held.kind, held.ids.size(), held.ids.to_string()));
    }
    if (!kinds.empty()) detail.push(join(kinds, ","));
  }
  return detail;
}

void set_request(Json& json, const Job& job) {
  const Group& group = first_group(job);
  const MinMemory memory = min_memory(job);
  json.set("cpus", cpu_count(job)).set("node_count", node_count(job)).set("tasks", task_count(job));
  json.set("max_nodes", group.nodes.max).set("tasks_per_node", group.tasks_per_node);
  json.set("cpus_per_task", null_if_zero(group.per_task.cpus.whole()));
  json.set("minimum_cpus_per_node", min_cpus_per_node(job));
  json.set("memory_per_node", null_if_zero(memory.per_cpu ? 0 : memory.amount.mib()));
  json.set("memory_per_cpu", null_if_zero(memory.per_cpu ? memory.amount.mib() : 0));
  json.set("features", group.constraint).set("prefer", group.preference);
  json.set("required_nodes", fold_host_list(group.required_nodes));
  json.set("excluded_nodes", fold_host_list(group.excluded_nodes));
  json.set("shared", group.sharing == Sharing::Shared      ? Json{}
                     : group.sharing == Sharing::Exclusive ? "none"
                                                           : "user");
  json.set("licenses", licenses_text(job)).set("resv_name", job.request->reservation);
  json.set("nice", job.request->nice == 0 ? Json{} : Json{job.request->nice});
  json.set("time_limit", minutes(job.terms->time_limit));
  json.set("time_minimum", minutes(job.request->min_time.value_or(Duration{})));
  json.set("cpus_per_tres", cpus_per_tres_text(job)).set("memory_per_tres", memory_per_tres_text(job));
  json.set("tres_per_job", tres_per_job_text(job)).set("tres_per_node", tres_per_node_text(job));
  json.set("tres_per_task", tres_per_task_text(job)).set("tres_req_str", tres_text(requested_tres(job)));
}

Json exit_json(ExitStatus exit, State state) {
  if (exit.signal != 0) {
    return Json::object(
        {{"status", "SIGNALED"},
         {"return_code", nullptr},
         {"signal", Json::object({{"signal_id", exit.signal}, {"name", os::signal_words(exit.signal)}})}});
  }
  const char* status = !has_ended(state) && exit.ok() ? "PENDING" : exit.ok() ? "SUCCESS" : "ERROR";
  return Json::object({{"status", status}, {"return_code", exit.code}});
}

Json cpu_time_json(Duration length) {
  return Json::object({{"seconds", seconds(length)}, {"microseconds", length.count() % 1000 * 1000}});
}

Json times_json(const Account& account, const Usage& usage) {
  return Json::object({{"elapsed", seconds(account.elapsed)},
                       {"start", epoch_seconds(account.start)},
                       {"end", epoch_seconds(account.end)},
                       {"suspended", seconds(account.suspended)},
                       {"system", cpu_time_json(usage.system_cpu)},
                       {"user", cpu_time_json(usage.user_cpu)},
                       {"total", cpu_time_json(usage.user_cpu + usage.system_cpu)}});
}

// Slurm numbers its own kinds of resource the same everywhere, and a site's from 1001.
Json tres_entry(std::string_view type, std::string_view name, int id, std::uint64_t count) {
  return Json::object({{"type", type}, {"name", null_if_empty(name)}, {"id", id}, {"count", count}});
}

Json tres_json(const Tres& tres) {
  Json list = Json::array();
  if (tres.nodes == 0) return list;
  const Resources& resources = tres.resources;
  list.push(tres_entry("cpu", "", 1, resources.cpus.whole()));
  list.push(tres_entry("mem", "", 2, resources.memory.mib())).push(tres_entry("node", "", 4, tres.nodes));
  if (tres.billing) list.push(tres_entry("billing", "", 5, tres.billed.value_or(resources.cpus).whole()));
  int id = 1001;
  for (const DeviceCount& device : resources.devices) {
    const std::string name = device.model.empty() ? device.kind : device.kind + ':' + device.model;
    list.push(tres_entry("gres", name, id++, device.count.whole()));
  }
  for (const PoolCount& pool : tres.pools) list.push(tres_entry("license", pool.name, id++, pool.count));
  return list;
}

Json usage_json(const Json& most, const Json& total) {
  return Json::object({{"max", most}, {"min", Json::array()}, {"average", Json::array()}, {"total", total}});
}

Json step_tres_json(const Step& step, const std::vector<Slot>& slots) {
  const Usage& usage = step.outcome.usage;
  Json peak = Json::array();
  Json taken = Json::array();
  Json given = Json::array();
  if (has_ended(step.state)) {
    peak.push(tres_entry("mem", "", 2, usage.peak_memory.count));
    taken.push(tres_entry("cpu", "", 1, (usage.user_cpu + usage.system_cpu).count()));
    taken.push(tres_entry("fs", "disk", 6, usage.read.count));
    given.push(tres_entry("fs", "disk", 6, usage.written.count));
  }
  const Tres held{total_resources(slots), static_cast<std::uint32_t>(slots.size()), {}, false};
  return Json::object({{"requested", usage_json(peak, taken)},
                       {"consumed", usage_json(Json::array(), given)},
                       {"allocated", tres_json(held)}});
}

Json step_json(const Job& job, const Step& step, Instant now) {
  const Account account = account_of(job, step, now);
  const std::vector<Slot> slots = step_slots(job, step);
  const std::vector<std::string> nodes = node_names(slots);
  const Json id = step.key.step == kBatchStep ? Json{"batch"} : Json{number(step.key.step)};
  return Json::object(
      {{"step", Json::object({{"job_id", number(job.id)}, {"id", id}, {"name", step_name(step)}})},
       {"state", state_text(account.state)},
       {"exit_code", exit_json(account.exit, account.state)},
       {"nodes", Json::object({{"list", nodes}, {"count", nodes.size()}, {"range", fold_host_list(nodes)}})},
       {"tasks", Json::object({{"count", step_task_count(step)}})},
       {"task", Json::object({{"distribution", layout_text(step)}})},
       {"time", times_json(account, step.outcome.usage)},
       {"tres", step_tres_json(step, slots)}});
}

// JSON leaves DEL and the C1 controls bare, and a terminal may act on them.
void print_element(std::string_view json) {
  output_is_terminal() ? print(without_controls(json)) : print(json);
}

}  // namespace

std::string queued_job_json(const JobView& view, std::string_view cluster) {
  const Job& job = view.job;
  const Program& program = *job.program;
  Json json =
      Json::object({{"job_id", number(job.id)}, {"name", job.name}, {"job_state", state_text(job.state)}});
  json.set("state_reason", reason_text(view)).set("state_description", job.outcome->detail);
  json.set("array_job_id", number(job.array->array)).set("array_task_id", task_index(job));
  json.set("array_max_tasks", job.array->throttle).set("array_task_string", range_text(job));
  json.set("user_name", job.user->name).set("user_id", job.user->uid);
  json.set("group_name", job.user->group).set("group_id", job.user->gid);
  json.set("account", job.terms->account).set("partition", partition_text(job)).set("qos", qos_text(job));
  json.set("cluster", cluster_of_job(view.job, cluster)).set("priority", view.priority);
  json.set("dependency", dependency_text(*job.dependencies));
  json.set("submit_time", epoch_seconds(job.submitted)).set("deadline", epoch_seconds(job.rules->deadline));
  set_each(json, "eligible_time accrue_time", epoch_seconds(eligible_time(job)));
  json.set("start_time", epoch_seconds(start_time(view))).set("end_time", epoch_seconds(end_time(view)));
  json.set("suspend_time", epoch_seconds(job.run->suspended_since));
  json.set("nodes", node_list_text(job)).set("batch_host", batch_host(job));
  json.set("job_resources", job_resources(job)).set("gres_detail", gres_detail(job));
  json.set("tres_alloc_str", tres_text(allocated_tres(job)));
  json.set("billable_tres", job.run.is_set() ? Json{cpu_count(job)} : Json{});
  set_request(json, job);
  json.set("batch_flag", job.kind == JobKind::Batch).set("command", command_text(job));
  json.set("current_working_directory", program.work_dir).set("comment", program.comment);
  json.set("standard_input", stream_path(job, Stream::Input, false));
  json.set("standard_output", stream_path(job, Stream::Output, false));
  json.set("standard_error", stream_path(job, Stream::Error, false));
  json.set("exit_code", wait_status(slurm::shown_exit(job)));
  json.set("derived_exit_code", wait_status(job.outcome->worst_step_exit));
  json.set("requeue", job.rules->may_requeue.value_or(false)).set("restart_cnt", restart_count(job));
  json.set("wckey", recorded(job, "wckey")).set("admin_comment", recorded(job, "admin-comment"));
  json.set("system_comment", job.outcome->detail);
  set_each(json,
           "batch_features burst_buffer burst_buffer_state cluster_features container federation_origin "
           "federation_siblings_active federation_siblings_viable het_job_id_set mcs_label tres_bind "
           "tres_freq tres_per_socket",
           "");
  set_each(
      json,
      "association_id delay_boot het_job_id het_job_offset last_sched_evaluation max_cpus "
      "minimum_tmp_disk_per_node preempt_time pre_sus_time resize_time sockets_per_board tasks_per_board",
      0);
  set_each(json,
           "core_spec thread_spec cores_per_socket cpu_frequency_minimum cpu_frequency_maximum "
           "cpu_frequency_governor profile sockets_per_node tasks_per_core tasks_per_socket threads_per_core",
           nullptr);
  set_each(json, "contiguous reboot", false);
  return set_each(json, "flags show_flags", Json::array()).text();
}

std::string accounted_job_json(const JobView& view, std::span<const Step> steps, std::string_view cluster,
                               Instant now) {
  const Job& job = view.job;
  const Account account = account_of(job, now);
  const Tres asked = requested_tres(job);
  const Tres granted = allocated_tres(job);
  Json json = Json::object({{"job_id", number(job.id)}, {"name", job.name}, {"user", job.user->name}});
  json.set("group", job.user->group)
      .set("account", job.terms->account)
      .set("cluster", cluster_of_job(job, cluster));
  json.set("association", Json::object({{"account", job.terms->account},
                                        {"cluster", cluster},
                                        {"partition", nullptr},
                                        {"user", job.user->name}}));
  json.set("partition", partition_text(job)).set("qos", qos_text(job)).set("priority", view.priority);
  json.set("state", Json::object({{"current", state_text(account.state)},
                                  {"reason", wait_reason_text(recorded_reason(job, now))}}));
  json.set("exit_code", exit_json(account.exit, account.state));
  json.set("derived_exit_code", exit_json(job.outcome->worst_step_exit, account.state));
  json.set("kill_request_user",
           account.cancelled_by_uid ? Json{std::to_string(*account.cancelled_by_uid)} : Json{});
  const Json running = Json::object({{"running", Json::object({{"tasks", job.array->throttle}})}});
  json.set("array", Json::object({{"job_id", number(job.array->array)},
                                  {"limits", Json::object({{"max", running}})},
                                  {"task", null_if_empty(range_text(job))},
                                  {"task_id", task_index(job)}}));
  json.set("comment", Json::object({{"administrator", null_if_empty(recorded(job, "admin-comment"))},
                                    {"job", null_if_empty(job.program->comment)},
                                    {"system", null_if_empty(job.outcome->detail)}}));
  json.set("time", times_json(account, job.outcome->usage)
                       .set("submission", epoch_seconds(job.submitted))
                       .set("eligible", epoch_seconds(account.eligible))
                       .set("limit", minutes(job.terms->time_limit)));
  json.set("nodes", job.run.is_set() ? fold_host_list(node_names(job.run->slots)) : "None assigned");
  json.set("allocation_nodes", granted.nodes).set("constraints", first_group(job).constraint);
  json.set("required",
           Json::object({{"CPUs", asked.resources.cpus.whole()}, {"memory", asked.resources.memory.mib()}}));
  json.set("tres", Json::object({{"allocated", tres_json(granted)}, {"requested", tres_json(asked)}}));
  json.set("reservation", Json::object({{"id", 0}, {"name", job.request->reservation}}));
  json.set("wckey", Json::object({{"wckey", recorded(job, "wckey")}, {"flags", Json::array()}}));
  json.set("het", Json::object({{"job_id", 0}, {"job_offset", nullptr}}));
  json.set("mcs", Json::object({{"label", ""}})).set("container", nullptr).set("flags", Json::array());
  json.set("working_directory", job.program->work_dir);
  Json listed = Json::array();
  for (const Step& step : steps) listed.push(step_json(job, step, now));
  return json.set("steps", listed).text();
}

std::string node_json(const NodeView& view) {
  const Node& node = view.node;
  const NodeSpec& spec = node.spec;
  std::vector<std::string> words = node_state_words(node_state(view));
  Json json = Json::object({{"name", spec.name}, {"state", lower_case(words.front())}});
  words.erase(words.begin());
  json.set("state_flags", words).set("partitions", view.partitions);
  json.set("reason", node_reason_text(view)).set("reason_changed_at", epoch_seconds(node.reason_time));
  json.set("reason_set_by_user", null_if_empty(node.reason_user)).set("comment", node.comment);
  set_each(json, "hostname address", spec.host_name);
  set_each(json, "features active_features", join(view.labels, ","));
  json.set("architecture", spec.architecture).set("operating_system", spec.operating_system);
  json.set("slurmd_version", spec.agent_version).set("slurmd_start_time", epoch_seconds(spec.agent_started));
  json.set("boot_time", epoch_seconds(spec.booted)).set("last_busy", epoch_seconds(view.last_busy));
  json.set("sockets", spec.sockets)
      .set("cores", cores_per_socket(view))
      .set("threads", spec.threads_per_core);
  json.set("cpus", node_cpus(view)).set("alloc_cpus", allocated_cpus(view));
  json.set("idle_cpus", idle_cpus(view)).set("cpu_load", view.load_hundredths);
  json.set("real_memory", spec.capacity.memory.mib()).set("alloc_memory", view.allocated.memory.mib());
  json.set("free_memory", view.free_memory.mib());
  json.set("gres", gres_text(view)).set("gres_used", gres_used_text(view)).set("gres_drained", "N/A");
  json.set("tres", tres_text({.resources = spec.capacity}));
  json.set("tres_used", null_if_empty(tres_text({.resources = view.allocated, .billing = false})));
  json.set("tres_weighted", allocated_cpus(view)).set("owner", nullptr);
  json.set("next_state_after_reboot", "invalid").set("next_state_after_reboot_flags", Json::array());
  set_each(json, "burstbuffer_network_address extra mcs_label", "");
  set_each(json, "cpu_binding port temporary_disk", 0);
  return set_each(json, "boards weight", 1).text();
}

void print_json_listing(std::string_view key, std::span<const std::string_view> elements, JsonApi api) {
  const bool is_queue = api == JsonApi::Queue;
  const Json plugin =
      Json::object({{"type", is_queue ? "openapi/v0.0.38" : "openapi/dbv0.0.38"},
                    {"name", is_queue ? "Slurm OpenAPI v0.0.38" : "Slurm OpenAPI DB v0.0.38"}});
  const Json version = Json::object({{"major", 22}, {"micro", 8}, {"minor", 5}});
  const Json meta = Json::object(
      {{"plugin", plugin}, {"Slurm", Json::object({{"version", version}, {"release", "22.05.8"}})}});
  print(fmt::format("{{\n  \"meta\": {},\n  \"errors\": [],\n  \"{}\": [", meta.text(), key));
  for (const std::string_view& element : elements) {
    print(&element == elements.data() ? "\n    " : ",\n    ");
    print_element(element);
  }
  print("\n  ]\n}\n");
}

}  // namespace gangway::cli
