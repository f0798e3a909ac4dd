#include <fmt/core.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/simulate/settings.h"
#include "client/client.h"
#include "os/files.h"
#include "sim/readers.h"

namespace gangway::cli {
namespace {

// Memory that no job runs short of, for nodes whose size is not given.
constexpr Bytes kAmpleMemory{std::uint64_t{1} << 50U};

Result<SimulateInput> read_history() {
  Client client;
  auto info = client.call(wire::DescribeCluster{});
  if (!info) return fail(info.error());
  SimulateInput input{.policy = std::move(info->cluster.policy)};
  sim::Workload& workload = input.workload;
  for (NodeView& node : info->cluster.nodes) {
    if (!node.node.machine.is_elastic()) workload.nodes.push_back(std::move(node.node.spec));
  }
  const auto listed = client.each_page(wire::ListHistory{}, [&](const wire::JobPage& page) {
    for (const JobView& view : page.jobs) sim::add_from_history(workload, view.job);
  });
  if (!listed) return fail(listed.error());
  workload.sort_by_arrival();
  if (!workload.jobs.empty()) workload.origin = workload.jobs.front().submitted;
  return input;
}

void warn_of_title(const sim::LogFile& file) {
  for (const sim::LogFile::Line& line : file.title())
    print_error(
        fmt::format("gangway simulate: {}: '{:.80}' is passed over, since it stands above the headings",
                    line.place, line.text));
}

Result<SimulateInput> read_log(const SimulateSettings& settings, std::string& node_list) {
  auto file = sim::LogFile::read(settings.log);
  if (!file) return fail(file.error());
  const sim::LogFormat format = sim::format_of(*file);
  warn_of_title(*file);
  if (format == sim::LogFormat::Openb && node_list.empty()) {
    const std::string beside = os::parent_directory(settings.log) + "/openb_node_list_gpu_node.csv";
    if (::access(beside.c_str(), F_OK) == 0) node_list = beside;
  }
  auto workload = format == sim::LogFormat::Swf     ? sim::read_swf(*file)
                  : format == sim::LogFormat::Sacct ? sim::read_sacct(*file)
                                                    : sim::read_openb_pods(*file, settings.load > 0);
  if (!workload) return fail(workload.error());
  return SimulateInput{.workload = std::move(*workload)};
}

}  // namespace

Result<SimulateInput> read_input(const SimulateSettings& settings) {
  std::string node_list = settings.node_list;
  auto input = settings.from_history ? read_history() : read_log(settings, node_list);
  if (!input) return input;
  sim::Workload& workload = input->workload;
  if (workload.jobs.empty()) {
    std::string problem = "there is no job to replay";
    std::vector<std::string> causes;
    causes.reserve(workload.skipped.size());
    for (const auto& [why, records] : workload.skipped) causes.push_back(fmt::format("{} {}", records, why));
    if (!causes.empty()) problem += ", since " + join(causes, " and ");
    return fail(
        {.place = settings.log, .problem = problem, .fix = "give a log with jobs that ran and have ended"});
  }
  if (settings.has_no_nodes) {
    workload.nodes.clear();
    return input;
  }
  if (settings.processors > 0 || settings.cpus > 0) {
    Resources each{.cpus = Quantity::of(std::max(settings.processors, settings.cpus)),
                   .memory = settings.memory_mib > 0 ? Bytes::from_mib(settings.memory_mib) : kAmpleMemory};
    if (settings.gpus > 0) each.devices = {{std::string{kGpu}, {}, Quantity::of(settings.gpus)}};
    workload.nodes = sim::like_nodes(std::max(settings.nodes, 1U), each);
  } else if (!node_list.empty()) {
    auto nodes = sim::LogFile::read(node_list).and_then([](sim::LogFile file) {
      auto read = sim::read_openb_nodes(file);
      warn_of_title(file);
      return read;
    });
    if (!nodes) return fail(nodes.error());
    workload.nodes = std::move(*nodes);
  }
  if (workload.nodes.empty() && input->policy.elastic.groups.empty()) {
    return fail({.place = settings.log,
                 .problem = "it does not say how large the machine is",
                 .fix = "add --procs N, --nodes N --cpus N, --node-list FILE or --no-own-nodes"});
  }
  return input;
}

}  // namespace gangway::cli
