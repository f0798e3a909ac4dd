#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/host_list.h"
#include "base/limits.h"
#include "base/utf8.h"
#include "cli/common/job_list.h"
#include "cli/common/terminal.h"
#include "cli/slurm/listing_json.h"
#include "cli/slurm/scontrol_commands.h"
#include "cli/slurm/scontrol_records.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/job_values.h"
#include "os/environment.h"
#include "os/files.h"

namespace gangway::cli::scontrol {
namespace {

using Name = std::optional<std::string>;

void print_record(const Session& session, const Record& record) {
  for (const std::string& line : record) {
    if (&line != record.data()) print(session.one_line ? " " : "\n   ");
    print(printable(line));
  }
  print(session.one_line ? "\n" : "\n\n");
}

void print_as_json(std::string_view key, const std::vector<std::string>& elements) {
  print_json_listing(key, std::vector<std::string_view>{elements.begin(), elements.end()});
}

void print_jobs(Session& session, const wire::JobPage& page) {
  if (!session.json) {
    for (const JobView& view : page.jobs) print_record(session, job_record(view, page.now, session.details));
  } else if (const auto info = session.describe_cluster("slurm_load_jobs error", false)) {
    std::vector<std::string> elements;
    elements.reserve(page.jobs.size());
    for (const JobView& view : page.jobs)
      elements.push_back(queued_job_json(view, info->cluster.policy.cluster_name));
    print_as_json("jobs", elements);
  }
}

void show_all_jobs(Session& session) {
  const wire::ListJobs listing{.filter = {.states = slurm::all_states()}};
  if (session.json) {
    const auto found = fetch_jobs(session.client, listing);
    return found ? print_jobs(session, *found) : session.complain("slurm_load_jobs error", found.error());
  }
  bool any = false;
  const auto listed = session.client.each_page(listing, [&](wire::JobPage& page) {
    print_jobs(session, page);
    any = any || !page.jobs.empty();
  });
  if (!listed) return session.complain("slurm_load_jobs error", listed.error());
  if (!any) session.note("No jobs in the system");
}

void show_jobs(Session& session, const Name& name) {
  if (!name) return show_all_jobs(session);
  const Result<JobRef> ref = parse_job(*name);
  if (!ref) return session.complain("scontrol_print_job error", ref.error());
  const auto found = session.find_records(*ref);
  if (!found) return session.complain("slurm_load_jobs error", found.error());
  if (!found->unknown.empty() || (found->jobs.empty() && ref->indices.empty())) {
    return session.complain("slurm_load_jobs error",
                            {.fault = Fault::UnknownJob, .problem = "there is no job " + *name});
  }
  if (found->jobs.empty()) return session.not_found("Job", *name);
  print_jobs(session, *found);
}

void show_steps(Session& session, const Name& name) {
  constexpr std::string_view kLead = "slurm_get_job_steps error";
  wire::ListJobs listing{.filter = {.states = {State::Running, State::Suspended, State::Completing}},
                         .with_steps = true};
  std::optional<StepId> wanted;
  if (name) {
    Result<JobRef> ref = parse_job_ref(*name);
    if (!ref) return session.complain(kLead, {Fault::UnknownJob, "", ref.error().problem, ref.error().fix});
    wanted = std::exchange(ref->step, std::nullopt);
    listing.filter.jobs = {*ref};
  }
  const auto found = fetch_jobs(session.client, listing);
  if (!found) return session.complain(kLead, found.error());
  if (!found->unknown.empty()) return session.complain(kLead, {Fault::UnknownJob});

  std::map<JobId, const Job*> jobs;
  for (const JobView& view : found->jobs) jobs[view.job.id] = &view.job;
  bool any = false;
  for (const Step& step : found->steps) {
    if (wanted && step.key.step != wanted) continue;
    print_record(session, step_record(*jobs.at(step.key.job), step));
    any = true;
  }
  if (!any && name) session.not_found("Job step", wanted ? *name : *name + '.');
  if (!any && !name) session.note("No job steps in the system");
}

std::optional<std::vector<std::string>> expand(Session& session, std::string_view list) {
  Result<std::vector<std::string>> names = expand_host_list(list);
  if (names) return std::move(*names);
  session.refuse(names.error().text());
  session.complain(fmt::format("Invalid hostlist: {:.200}", list));
  return std::nullopt;
}

void show_nodes(Session& session, const Name& list) {
  const auto info = session.describe_cluster("slurm_load_node error");
  if (!info) return;
  const std::vector<NodeView>& nodes = info->cluster.nodes;
  std::vector<std::string> elements;
  const auto show_node = [&](const NodeView& node) {
    if (session.json) elements.push_back(node_json(node));
    if (!session.json) print_record(session, node_record(node, session.details));
  };
  if (!list) std::ranges::for_each(nodes, show_node);
  std::map<std::string_view, const NodeView*> by_name;
  for (const NodeView& node : nodes) by_name[node.node.spec.name] = &node;
  for (const std::string& name : expand(session, list.value_or("")).value_or(std::vector<std::string>{})) {
    const auto found = by_name.find(name);
    if (found == by_name.end()) return session.not_found("Node", name);
    show_node(*found->second);
  }
  if (session.json) return print_as_json("nodes", elements);
  if (nodes.empty()) session.note("No nodes in the system");
}

void show_partitions(Session& session, const Name& name) {
  const auto info = session.describe_cluster("slurm_load_partitions error");
  if (!info) return;
  bool any = false;
  for (const Partition& partition : info->cluster.policy.partitions) {
    if (name && partition.name != name) continue;
    print_record(session, partition_record(partition, info->cluster));
    any = true;
  }
  if (!any) session.not_found("Partition", name.value_or(""));
}

void show_config(Session& session, const Name& /*name*/) {
  if (const auto info = session.describe_cluster("slurm_load_ctl_conf error")) {
    for (const std::string& line : config_lines(*info)) print_line(printable(line));
  }
}

void show_aliases(Session& session, const Name& host) {
  const auto info = session.describe_cluster("slurm_load_node error");
  if (!info) return;
  std::string names;
  for (const NodeView& view : info->cluster.nodes) {
    const NodeSpec& spec = view.node.spec;
    if (spec.host_name == host.value_or(info->controller_host))
      names += (names.empty() ? "" : " ") + spec.name;
  }
  if (!names.empty()) print_line(printable(names));
}

void show_host_names(Session& session, const Name& given) {
  Name list = given ? given : os::variable("SLURM_JOB_NODELIST");
  if (!list) list = os::variable("SLURM_NODELIST");
  // Slurm succeeds here, and scripts that run both inside and outside jobs rely on it.
  if (!list) return print_error("scontrol: error: host list is empty");
  for (const std::string& name : expand(session, *list).value_or(std::vector<std::string>{}))
    print_line(printable(name));
}

template <bool Sorted>
void show_host_list(Session& session, const Name& given) {
  if (!given) return session.complain("invalid encode argument");
  Result<std::string> list = given->starts_with('/') ? os::read_file(*given, kMaxMessageBytes) : *given;
  if (!list) {
    session.complain("Can not open " + *given);
    return advise("scontrol", list.error().text());
  }
  *list = without_byte_order_mark(*list);
  auto names = expand(session, *list);
  if (!names) return;
  if (Sorted) std::ranges::stable_sort(*names, host_name_less);
  print_line(printable(fold_host_list(*names)));
}

void show_reservations(Session& session, const Name& name) {
  const auto info = session.describe_cluster("slurm_load_reservations error");
  if (!info) return;
  bool any = false;
  for (const Reservation& reservation : info->cluster.policy.reservations) {
    const Record record =
        name && reservation.name != name ? Record{} : reservation_record(reservation, *info);
    if (!record.empty()) print_record(session, record);
    any = any || !record.empty();
  }
  if (!any) name ? session.not_found("Reservation", *name) : session.note("No reservations in the system");
}

void show_licenses(Session& session, const Name& name) {
  const auto info = session.describe_cluster("slurm_load_licenses error", false);
  if (!info) return;
  const std::vector<PoolCount>& pools = info->cluster.policy.pools;
  if (pools.empty()) return session.note("No licenses configured in Slurm.");
  for (const PoolCount& pool : pools) {
    if (name && pool.name != name) continue;
    const PoolCount* in_use = find_named(info->cluster.pools_in_use, pool.name);
    const std::uint64_t used = in_use != nullptr ? in_use->count : 0;
    print_line(fmt::format("LicenseName={}{}Total={} Used={} Free={} Reserved=0 Remote=no", pool.name,
                           session.one_line ? " " : "\n    ", pool.count, used,
                           pool.count - std::min(used, pool.count)));
  }
}

void show_nothing(Session& /*session*/, const Name& /*name*/) {}

struct Entity {
  Keyword keyword;
  // Null for one that Gangway has no counterpart of.
  void (*show)(Session&, const Name&) = nullptr;
};

constexpr auto kEntities = std::to_array<Entity>({
    {{"jobs", 1}, show_jobs},
    {{"jobid", 1}, show_jobs},
    {{"steps", 2}, show_steps},
    {{"nodes", 1}, show_nodes},
    {{"nodename", 5}, show_nodes},
    {{"partitions", 2}, show_partitions},
    {{"partitionname", 2}, show_partitions},
    {{"config", 1}, show_config},
    {{"aliases", 1}, show_aliases},
    {{"hostnames", 5}, show_host_names},
    {{"hostlist", 5}, show_host_list<false>},
    {{"hostlistsorted", 9}, show_host_list<true>},
    {{"reservations", 1}, show_reservations},
    {{"reservationname", 1}, show_reservations},
    {{"licenses", 2}, show_licenses},
    {{"topology", 1},
     [](Session&, const Name&) { print_error("scontrol: error: No topology information available"); }},
    {{"federation", 1}, show_nothing},
    {{"burstbuffer", 2}, show_nothing},
    {{"frontendname", 2}, [](Session& session, const Name&) { session.note("No nodes in the system"); }},
    {{"assoc_mgr", 2}},
    {{"cache", 2}},
    {{"bbstat", 2}},
    {{"dwstat", 2}},
    {{"daemons", 1}},
    {{"slurmd", 2}},
});

}  // namespace

void show(Session& session, Words words) {
  const Setting first{words.front()};
  const Entity* entity = find_keyword(kEntities, first.key);
  if (entity == nullptr)
    return session.complain(fmt::format("invalid entity:{} for keyword:show ", first.key));
  if (entity->show == nullptr)
    return session.refuse(fmt::format("Gangway does not support 'show {}'", entity->keyword.word));
  if (session.json && entity->show != show_jobs && entity->show != show_nodes)
    return session.refuse("only 'show job' and 'show node' print JSON; leave out the option");
  if (words.size() > 2) return session.complain("too many arguments for keyword:show");
  Name name;
  if (words.size() == 2) name = words.back();
  if (first.value) name = *first.value;
  entity->show(session, name);
}

void list_completing(Session& session, Words /*words*/) {
  const auto found = fetch_jobs(session.client, wire::ListJobs{.filter = {.states = {State::Completing}}});
  if (!found) return session.complain("slurm_load_jobs error", found.error());
  for (const JobView& view : found->jobs) {
    const Instant end = view.job.outcome->end;
    print_line(fmt::format("JobId={} EndTime={} CompletingTime={} Nodes(COMPLETING)={} ", number(view.job.id),
                           slurm::timestamp_text(end),
                           slurm::duration_text(slurm::whole_seconds_between(end, found->now)),
                           slurm::node_list_text(view.job)));
  }
}

}  // namespace gangway::cli::scontrol
