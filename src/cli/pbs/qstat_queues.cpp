#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/pbs/layouts.h"
#include "cli/pbs/qstat.h"

namespace gangway::pbs {
namespace {

using cli::Align;

// An array counts as one job.
struct Load {
  std::string states;
  Resources assigned;
  std::int64_t nodes = 0;

  [[nodiscard]] std::int64_t count(std::string_view letters) const {
    return std::ranges::count_if(states, [&](char state) { return contains(letters, state); });
  }
  [[nodiscard]] std::string text(std::string_view letters) const { return std::to_string(count(letters)); }

  void describe(Attributes& out) const {
    out.add_count("total_jobs", std::ssize(states));
    out.add("state_count",
            fmt::format("Transit:0 Queued:{} Held:{} Waiting:{} Running:{} Exiting:{} Begun:{}", count("Q"),
                        count("H"), count("W"), count("RS"), count("E"), count("B")));
    out.add("resources_assigned.mem", size_text({assigned.memory, 1}));
    out.add_count("resources_assigned.ncpus", assigned.cpus.whole());
    out.add_count("resources_assigned.nodect", nodes);
  }
};

// By queue, and under no name for all.
using Loads = std::map<std::string, Load>;

Checked<Loads> fetch_loads(Server& server) {
  JobListing listing{server, {}};
  if (auto listed = listing.add_queue({}); !listed) return refuse(listed.error());
  Loads loads;
  for (const Entry& entry : listing.entries) {
    for (const std::string& queue : {queue_of(entry.job()), std::string{}})
      loads[queue].states += state_letter(entry, listing.now);
  }
  const Result<> read = server.client.each_page(
      wire::ListJobs{.filter = {.states = {State::Running}}}, [&](wire::JobPage& page) {
        for (const JobView& view : page.jobs) {
          for (const std::string& queue : {queue_of(view.job), std::string{}}) {
            loads[queue].assigned += total_resources(view.job.run->slots);
            loads[queue].nodes += std::ssize(node_names(view.job.run->slots));
          }
        }
      });
  return read ? Checked<Loads>{std::move(loads)} : refuse(read.error());
}

bool is_enabled(const Partition& queue) {
  return queue.state == PartitionState::Up || queue.state == PartitionState::Down;
}
bool is_started(const Partition& queue) {
  return queue.state == PartitionState::Up || queue.state == PartitionState::Draining;
}

// A reservation is a queue that is started while it is under way.
std::vector<Partition> queues_of(const wire::ClusterInfo& info) {
  const Policy& policy = info.cluster.policy;
  std::vector<Partition> queues = policy.partitions;
  for (const Reservation& reservation : policy.reservations) {
    const auto window = window_at(reservation, info.now, policy.zone);
    queues.push_back(
        {.name = reservation.name,
         .state = window && window->start <= info.now ? PartitionState::Up : PartitionState::Down,
         .max_time = reservation.length,
         .users = reservation.users});
  }
  return queues;
}

Attributes attributes_of(const Partition& queue, const Load& load) {
  Attributes out;
  out.add("queue_type", queue.routes.empty() ? "Execution" : "Route");
  if (queue.tier != 0) out.add_count("Priority", queue.tier);
  load.describe(out);
  if (queue.limits.running_jobs) out.add_count("max_running", *queue.limits.running_jobs);
  out.add("acl_users", join(queue.users, ","));
  if (queue.max_nodes != 0) out.add_count("resources_max.nodect", queue.max_nodes);
  if (queue.max_time != kUnlimited) out.add("resources_max.walltime", duration_text(queue.max_time));
  if (const Duration time = queue.default_time.value_or(kUnlimited); time != kUnlimited)
    out.add("resources_default.walltime", duration_text(time));
  out.add("route_destinations", join(queue.routes, ","));
  out.add("enabled", boolean_text(is_enabled(queue)));
  out.add("started", boolean_text(is_started(queue)));
  return out;
}

constexpr Column count_column(std::string_view heading) { return {heading, 5, Align::Right}; }

void print_queues(const std::vector<Partition>& queues, Loads& loads) {
  constexpr auto kColumns = std::to_array<Column>({{"Queue", 16},
                                                   count_column("Max"),
                                                   count_column("Tot"),
                                                   {"Ena", 3, Align::Right},
                                                   {"Str", 3, Align::Right},
                                                   count_column("Que"),
                                                   count_column("Run"),
                                                   count_column("Hld"),
                                                   count_column("Wat"),
                                                   count_column("Trn"),
                                                   count_column("Ext"),
                                                   {"Type", 4}});
  cli::print(headings_text(kColumns));
  for (const Partition& queue : queues) {
    const Load& load = loads[queue.name];
    cli::print_line(
        row_text(kColumns, {queue.name, std::to_string(queue.limits.running_jobs.value_or(0)),
                            std::to_string(load.states.size()), is_enabled(queue) ? "yes" : "no",
                            is_started(queue) ? "yes" : "no", load.text("Q"), load.text("RS"), load.text("H"),
                            load.text("W"), "0", load.text("E"), queue.routes.empty() ? "Exec" : "Rout"}));
  }
}

void print_queue_limits(const std::vector<Partition>& queues, Loads& loads, std::string_view server) {
  constexpr auto kColumns = std::to_array<Column>({{"Queue", 16},
                                                   {"Memory", 6, Align::Right},
                                                   {"CPU Time", 8, Align::Right},
                                                   {"Walltime", 8, Align::Right},
                                                   {"Node", 4, Align::Right},
                                                   count_column("Run"),
                                                   count_column("Que"),
                                                   {"Lm", 4, Align::Right},
                                                   count_column("State")});
  cli::print(fmt::format("\nserver: {}\n\n{}", server, headings_text(kColumns)));
  const auto or_dashes = [](std::uint32_t limit) { return limit == 0 ? "--" : std::to_string(limit); };
  Load all;
  for (const Partition& queue : queues) {
    const Load& load = loads[queue.name];
    all.states += load.states;
    cli::print_line(
        row_text(kColumns,
                 {queue.name, "--", "--", queue.max_time == kUnlimited ? "--" : duration_text(queue.max_time),
                  or_dashes(queue.max_nodes), load.text("RS"), load.text("QHW"),
                  or_dashes(queue.limits.running_jobs.value_or(0)),
                  fmt::format("{} {}", is_enabled(queue) ? 'E' : 'D', is_started(queue) ? 'R' : 'S')}));
  }
  cli::print(fmt::format("{0:47}----- -----\n{0:47}{1:>5} {2:>5}\n", "", all.count("RS"), all.count("QHW")));
}

}  // namespace

Checked<int> show_queues(const Invocation& invocation) {
  Checked<BlockPrinter> printer =
      BlockPrinter::make(invocation, {.title = "Queue: ", .key = "Queue", .wraps = !invocation.has('w')});
  if (!printer) return refuse(printer.error());
  Server server;
  const auto info = server.info();
  Checked<Loads> loads = info.and_then([&](const wire::ClusterInfo*) { return fetch_loads(server); });
  if (!loads) return refuse(loads.error());
  const std::vector<Partition> all = queues_of(**info);
  std::vector<Partition> queues = invocation.operands.empty() ? all : std::vector<Partition>{};
  const int status = for_each_operand(invocation, invocation.operands, [&](const std::string& operand) {
    return server.destination(operand).and_then([&](const Destination& named) -> Checked<> {
      const std::string name = named.partition + named.reservation;
      if (!name.empty() && find_named(all, name) == nullptr)
        return refuse(Status::UnknownQueue, "Unknown queue " + operand);
      std::ranges::copy_if(all, std::back_inserter(queues), [&](const Partition& queue) {
        return (name.empty() || queue.name == name) && find_named(queues, queue.name) == nullptr;
      });
      return {};
    });
  });
  const std::string& name = (*info)->cluster.policy.cluster_name;
  if (invocation.has('f')) {
    printer->begin(name, (*info)->now);
    for (const Partition& queue : queues)
      printer->print(queue.name, attributes_of(queue, (*loads)[queue.name]));
    printer->end();
  } else if (!queues.empty()) {
    invocation.has('Q') ? print_queues(queues, *loads) : print_queue_limits(queues, *loads, name);
  }
  return status;
}

Checked<int> show_server(const Invocation& invocation) {
  Checked<BlockPrinter> printer =
      BlockPrinter::make(invocation, {.title = "Server: ", .key = "Server", .wraps = !invocation.has('w')});
  if (!printer) return refuse(printer.error());
  Server server;
  for (const std::string& operand : invocation.operands) {
    if (auto known = server.check_name(operand); !known) return refuse(known.error());
  }
  const auto info = server.info();
  Checked<Loads> loads = info.and_then([&](const wire::ClusterInfo*) { return fetch_loads(server); });
  if (!loads) return refuse(loads.error());
  const Policy& policy = (*info)->cluster.policy;
  const Load& load = (*loads)[""];
  if (!invocation.has('f')) {
    constexpr auto kColumns = std::to_array<Column>({{"Server", 16},
                                                     count_column("Max"),
                                                     count_column("Tot"),
                                                     count_column("Que"),
                                                     count_column("Run"),
                                                     count_column("Hld"),
                                                     count_column("Wat"),
                                                     count_column("Trn"),
                                                     count_column("Ext"),
                                                     {"Status", 11}});
    cli::print(headings_text(kColumns));
    cli::print_line(
        row_text(kColumns, {policy.cluster_name, "0", std::to_string(load.states.size()), load.text("Q"),
                            load.text("RS"), load.text("H"), load.text("W"), "0", load.text("E"), "Active"}));
    return 0;
  }
  Attributes out;
  out.add("server_state", "Active");
  out.add("server_host", (*info)->controller_host);
  out.add("scheduling", "True");
  load.describe(out);
  out.add("operators", join(policy.operators, ","));
  out.add("managers", join(policy.administrators, ","));
  out.add("default_queue", std::ranges::find_if(policy.partitions, &Partition::is_default)->name);
  for (const PoolCount& pool : policy.pools)
    out.add("resources_available." + pool.name, std::to_string(pool.count));
  out.add("default_chunk.ncpus", "1");
  out.add_count("max_array_size", policy.max_array_tasks);
  out.add("job_history_enable", "True");
  out.add("pbs_version", kPbsVersion);
  printer->begin(policy.cluster_name, (*info)->now);
  printer->print(policy.cluster_name, out);
  printer->end();
  return 0;
}

}  // namespace gangway::pbs
