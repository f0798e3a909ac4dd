#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/terminal.h"
#include "cli/pbs/commands.h"
#include "cli/pbs/layouts.h"
#include "cli/pbs/server.h"

namespace gangway::pbs {
namespace {

using cli::Align;

constexpr auto kFlags = std::to_array<Flag>({
    {{nullptr, 'a', "", "all the nodes"}},
    {{nullptr, 'v', "", "vnodes, of which each node has one"}},
    {{nullptr, 'H', "", "hosts, which are the same"}},
    {{nullptr, 'l', "", "list those that are down or offline"}},
    {{nullptr, 'S', "", "a table"}},
    {{nullptr, 'j', "", "with -S: jobs, and what is free"}},
    {{nullptr, 'L', "", "with -S: cut no column short"}},
    kFormatFlag,
    kDelimiterFlag,
    {{nullptr, 'o', "", "take the nodes offline: their jobs go on, and they get no more"}},
    {{nullptr, 'r', "", "put them back in service"}},
    {{nullptr, 'c', "", "the same"}},
    {{nullptr, 'C', "TEXT", "set their comment"}},
    {{nullptr, 's', "SERVER", "it must be this cluster"}},
    {{nullptr, 'q', "", "say nothing of nodes that are unknown"}},
    {{nullptr, 'd', "", "a node is down when its agent is; use -o"}, Support::Refused},
});

// A node, and the jobs on it with their slots there.
struct Tenancy {
  const NodeView* view = nullptr;
  std::vector<std::pair<const Job*, const Slot*>> slots;

  [[nodiscard]] const Node& node() const { return view->node; }
  [[nodiscard]] bool is_silent() const { return !view->connected && !node().machine.is_absent(); }
  [[nodiscard]] bool is_down() const { return is_silent() || node().lost || node().down; }
  [[nodiscard]] const std::string& comment() const {
    return node().comment.empty() ? node().reason : node().comment;
  }
  [[nodiscard]] std::vector<const Job*> jobs() const {
    std::vector<const Job*> all;
    for (const auto& [job, slot] : slots) {
      if (all.empty() || all.back() != job) all.push_back(job);
    }
    return all;
  }
};

std::string state_text(const Tenancy& one) {
  std::vector<std::string> words;
  if (one.is_silent() || one.node().lost) words.emplace_back("state-unknown");
  if (one.is_down()) words.emplace_back("down");
  if (one.node().machine.is_absent())
    words.emplace_back(one.node().machine.phase == GroupMachine::Phase::Starting ? "provisioning" : "sleep");
  if (one.node().drained) words.emplace_back("offline");
  const auto is_exclusive = [](const Job* job) {
    return job->request->groups.front().sharing == Sharing::Exclusive;
  };
  if (std::ranges::any_of(one.jobs(), is_exclusive)) {
    words.emplace_back("job-exclusive");
  } else if (one.view->allocated.cpus >= one.node().spec.capacity.cpus) {
    words.emplace_back("job-busy");
  }
  if (!one.view->reservation.empty()) words.emplace_back("resv-exclusive");
  return words.empty() ? "free" : join(words, ",");
}

void add_resources(Attributes& out, std::string_view family, const Resources& amounts,
                   const Resources& capacity, std::map<std::string, std::string> all) {
  all["mem"] = size_text({amounts.memory, 1});
  all["ncpus"] = std::to_string(amounts.cpus.whole());
  for (const DeviceCount& device : capacity.devices)
    all[device.kind == kGpu ? "ngpus" : device.kind] =
        std::to_string(amounts.devices_of(device.kind).whole());
  for (const auto& [name, value] : all) out.add(fmt::format("{}.{}", family, name), value);
}

Attributes attributes_of(const Tenancy& one, std::string_view server) {
  const NodeSpec& spec = one.node().spec;
  Attributes out;
  out.add("Mom", spec.host_name.empty() ? spec.name : spec.host_name);
  out.add("pbs_version", kPbsVersion);
  out.add("ntype", "PBS");
  out.add("state", state_text(one));
  out.add_count("pcpus", spec.capacity.cpus.whole());
  if (one.view->priority != 0) out.add_count("Priority", one.view->priority);
  Attribute jobs{.name = "jobs", .shape = Attribute::Shape::List};
  for (const Job* job : one.jobs()) jobs.members.push_back(job_id_text(*job, server));
  for (const auto& [job, slot] : one.slots) {
    (slot->cpu_ids.empty() ? IndexSet{0} : slot->cpu_ids)
        .for_each([&, id = job_id_text(*job, server)](IndexSet::Index cpu) {
          jobs.value += fmt::format("{}{}/{}", jobs.value.empty() ? "" : ", ", id, cpu);
        });
  }
  if (!jobs.members.empty()) out.all.push_back(std::move(jobs));
  std::map<std::string, std::string> words;
  for (const std::string& label : one.view->labels) {
    const std::size_t equals = label.find('=');
    std::string& value = words[label.substr(0, equals)];
    value += (value.empty() ? "" : ",") + (equals == std::string::npos ? "True" : label.substr(equals + 1));
  }
  words["arch"] = "linux";
  words["host"] = words["vnode"] = spec.name;
  add_resources(out, "resources_available", spec.capacity, spec.capacity, std::move(words));
  add_resources(out, "resources_assigned", one.view->allocated, spec.capacity, {});
  if (!one.view->reservation.empty()) out.add("resv", fmt::format("{}.{}", one.view->reservation, server));
  out.add("comment", one.comment());
  out.add("resv_enable", "True");
  out.add("sharing", "default_shared");
  return out;
}

std::string memory_text(Bytes memory) {
  constexpr unsigned kGigabyte = 30;
  return memory.count >> kGigabyte > 0 ? size_text({memory, 3})
         : memory.count == 0           ? "0kb"
                                       : size_text({memory, 2});
}

template <std::size_t kCount>
std::array<Column, kCount> begin_table(std::array<Column, kCount> columns, const Invocation& invocation) {
  cli::print(headings_text(columns));
  for (Column& column : columns) {
    if (invocation.has('L') && column.align == Align::Left) column.width = 0;
  }
  columns.back().width = 0;
  return columns;
}

void print_summary(const std::vector<Tenancy>& nodes, const Invocation& invocation) {
  const auto columns = begin_table(std::to_array<Column>({{"vnode", 15},
                                                          {"state", 15},
                                                          {"OS", 8},
                                                          {"hardware", 8},
                                                          {"host", 15},
                                                          {"queue", 10},
                                                          {"mem", 8, Align::Right},
                                                          {"ncpus", 7, Align::Right},
                                                          {"nmics", 7, Align::Right},
                                                          {"ngpus", 7, Align::Right},
                                                          {"comment", 9}}),
                                   invocation);
  for (const Tenancy& one : nodes) {
    const NodeSpec& spec = one.node().spec;
    cli::print_line(
        row_text(columns, {spec.name, state_text(one), "--", "--", spec.name,
                           one.view->partitions.size() == 1 ? one.view->partitions.front() : "--",
                           memory_text(spec.capacity.memory), std::to_string(spec.capacity.cpus.whole()), "0",
                           std::to_string(spec.capacity.devices_of(kGpu).whole()),
                           one.comment().empty() ? "--" : one.comment()}));
  }
}

void print_job_summary(const std::vector<Tenancy>& nodes, const Invocation& invocation) {
  cli::print_line(std::string(56, ' ') + "mem       ncpus   nmics   ngpus");
  const auto columns = begin_table(std::to_array<Column>({{"vnode", 15},
                                                          {"state", 15},
                                                          {"njobs", 6, Align::Right},
                                                          {"run", 5, Align::Right},
                                                          {"susp", 6, Align::Right},
                                                          {"f/t", 12, Align::Right},
                                                          {"f/t", 7, Align::Right},
                                                          {"f/t", 7, Align::Right},
                                                          {"f/t", 7, Align::Right},
                                                          {"jobs", 7}}),
                                   invocation);
  for (const Tenancy& one : nodes) {
    const Resources& all = one.node().spec.capacity;
    const Resources& used = one.view->allocated;
    const auto free_of = [](Quantity taken, Quantity total) {
      return fmt::format("{}/{}", std::max<std::int64_t>(total.whole() - taken.whole(), 0), total.whole());
    };
    const std::vector<const Job*> jobs = one.jobs();
    std::vector<std::string> ids;
    ids.reserve(jobs.size());
    for (const Job* job : jobs)
      ids.push_back(job_id_text(*job, {}).substr(0, job_id_text(*job, {}).size() - 1));
    const auto suspended = std::ranges::count(jobs, State::Suspended, &Job::state);
    const Bytes free{all.memory.count - std::min(used.memory, all.memory).count};
    cli::print_line(row_text(
        columns,
        {one.node().spec.name, state_text(one), std::to_string(jobs.size()),
         std::to_string(std::ssize(jobs) - suspended), std::to_string(suspended),
         memory_text(free) + '/' + memory_text(all.memory), free_of(used.cpus, all.cpus), "0/0",
         free_of(used.devices_of(kGpu), all.devices_of(kGpu)), ids.empty() ? "--" : join(ids, ",")}));
  }
}

Checked<> show(std::vector<Tenancy> nodes, const wire::ClusterInfo& info, const Invocation& invocation,
               Server& server) {
  Checked<BlockPrinter> printer =
      BlockPrinter::make(invocation, {.key = "nodes", .indent = "     ", .wraps = false});
  if (!printer) return refuse(printer.error());
  const auto page = cli::fetch_jobs(
      server.client,
      wire::ListJobs{.filter = {.states = {State::Running, State::Suspended, State::Completing}}});
  if (!page) return refuse(page.error());
  std::map<std::string_view, Tenancy*> by_name;
  for (Tenancy& one : nodes) by_name[one.node().spec.name] = &one;
  for (const JobView& view : page->jobs) {
    for (const Slot& slot : view.job.run->slots) {
      const auto found = by_name.find(slot.machine());
      if (found != by_name.end() && !slot.released) found->second->slots.emplace_back(&view.job, &slot);
    }
  }
  if (invocation.has('l')) {
    for (const Tenancy& one : nodes) {
      if (one.is_down() || one.node().drained)
        cli::print_line(fmt::format("{:<20} {} {}", one.node().spec.name, state_text(one),
                                    cli::without_controls(one.comment())));
    }
  } else if (invocation.has('S') && !invocation.has('F')) {
    invocation.has('j') ? print_job_summary(nodes, invocation) : print_summary(nodes, invocation);
  } else {
    printer->begin(page->cluster_name, info.now);
    for (const Tenancy& one : nodes)
      printer->print(one.node().spec.name, attributes_of(one, page->cluster_name));
    printer->end();
  }
  return {};
}

Checked<> change(const std::vector<Tenancy>& nodes, const Invocation& invocation, Server& server) {
  for (const Tenancy& one : nodes) {
    ControlNodes command{.nodes = {one.node().spec.name}};
    command.comment = invocation.find('C');
    if (invocation.has('o')) {
      command.action = NodeAction::Drain;
      command.reason = command.comment.value_or("").empty() ? "taken offline with pbsnodes" : command.comment;
    } else if (invocation.has_any("rc") && (one.node().drained || one.node().down)) {
      command.action = NodeAction::Resume;
    }
    if (auto done = server.call(std::move(command)); !done) return refuse(done.error());
  }
  return {};
}

Checked<int> pbsnodes(const Invocation& invocation) {
  const bool changes = invocation.has_any("orcC");
  if (invocation.operands.empty() && (changes || !invocation.has_any("al")))
    return refuse_usage(kPbsnodes, "name some nodes, or list all with -a");
  Server server;
  const auto info = server.info(true);
  if (!info) return refuse(info.error());
  if (auto known = server.check_name(invocation.find('s').value_or("")); !known) return refuse(known.error());
  const std::vector<NodeView>& all = (*info)->cluster.nodes;
  if (all.empty()) return refuse(Status::Failed, "Server has no node list");
  std::vector<Tenancy> nodes;
  int status = 0;
  for (const std::string& name : invocation.operands) {
    const auto found =
        std::ranges::find_if(all, [&](const NodeView& view) { return view.node.spec.name == name; });
    if (found == all.end()) {
      if (!invocation.has('q')) cli::print_error(fmt::format("Node: {},  Error: Unknown node ", name));
      status = 1;
    } else if (std::ranges::count(nodes, &*found, &Tenancy::view) == 0) {
      nodes.push_back({&*found});
    }
  }
  if (invocation.operands.empty()) {
    for (const NodeView& view : all) nodes.push_back({&view});
  }
  if (nodes.empty()) return status;
  return (changes ? change(nodes, invocation, server) : show(std::move(nodes), **info, invocation, server))
      .map([&] { return status; });
}

}  // namespace

constexpr Manual kPbsnodes{"pbsnodes", "list nodes, and take them offline", "[OPTION...] (-a | -l | NODE...)",
                           kFlags, pbsnodes};

}  // namespace gangway::pbs
