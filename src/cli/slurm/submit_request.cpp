#include "cli/slurm/submit_request.h"

#include <fmt/core.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>
#include <system_error>

#include "base/host_list.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/slurm/slurm_errors.h"
#include "cli/slurm/submit_threads.h"
#include "dialect/slurm/dependency_syntax.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/resource_limits.h"
#include "model/member_clusters.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/host_name.h"
#include "os/soft_limit.h"

namespace gangway::cli {
namespace {

using Devices = std::vector<DeviceCount>;

constexpr std::string_view kBadDevices = "error: Invalid generic resource (gres) specification";

Checked<> set_memory(Group& group, const Submission& submission) {
  // Options are rivals among themselves, and so are variables. An option displaces the variables.
  int options = 0;
  int variables = 0;
  for (const char* name : {"mem", "mem-per-cpu", "mem-per-gpu"}) {
    if (const Given* given = submission.find(name))
      ++(given->origin == Origin::Variable ? variables : options);
  }
  if (options > 1) return refuse_fatally("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.");
  if (options == 0 && variables > 1) {
    return refuse_fatally(
        "SLURM_MEM_PER_CPU, SLURM_MEM_PER_GPU, and SLURM_MEM_PER_NODE are mutually exclusive.");
  }
  const auto set = [&](Bytes& field, const std::optional<Bytes>& asked, std::string_view name) {
    if (!asked || (options > 0 && submission.has(name, Origin::Variable))) return;
    field = *asked;
    group.all_memory = asked->count == 0;
  };
  set(group.per_node.memory, submission.memory, "mem");
  set(group.memory_per_cpu, submission.memory_per_cpu, "mem-per-cpu");
  set(group.memory_per_gpu, submission.memory_per_gpu, "mem-per-gpu");
  return {};
}

Checked<std::vector<std::string>> read_hosts(const Submission& submission, std::string_view text,
                                             bool is_file) {
  const auto listed = is_file ? os::read_file(std::string{text}, kMaxMessageBytes) : std::string{text};
  if (!listed) {
    const int cause = listed.error().fault == Fault::TooLarge ? EFBIG : errno;
    auto refusal = refuse(fmt::format("slurm_allocate_resources error opening file {}, {}", text,
                                      std::generic_category().message(cause)),
                          listed.error().text());
    if (text == submission.node_file) {
      refusal.value().lines.emplace_back("error: Invalid --nodefile node file");
      refusal.value().status = kBadOptionStatus;
    } else if (text == os::variable("SLURM_HOSTFILE")) {
      refusal.value().lines.emplace_back("error: Failure getting NodeNames from hostfile");
    }
    return refusal;
  }
  auto hosts = slurm::parse_hosts(*listed);
  if (!hosts) return refuse_job(submission, hosts.error());
  return std::move(*hosts);
}

std::vector<std::string> without_repeats(const std::vector<std::string>& names) {
  std::set<std::string_view> seen;
  std::vector<std::string> kept;
  for (const std::string& name : names) {
    if (seen.insert(name).second) kept.push_back(name);
  }
  return kept;
}

Checked<> set_hosts(Shape& shape, const Submission& submission) {
  if (!submission.excluded.empty()) {
    const auto hosts = read_hosts(submission, submission.excluded, contains(submission.excluded, '/'));
    if (!hosts) return refuse(hosts.error());
    shape.group.excluded_nodes = without_repeats(*hosts);
  }
  bool is_listed = submission.layout.distribution == Distribution::Listed;
  std::string source{submission.node_file.empty() ? submission.node_list : submission.node_file};
  bool is_file = !submission.node_file.empty() || contains(source, '/');
  if (source.empty()) {
    source = os::variable("SLURM_HOSTFILE").value_or("");
    is_file = true;
    is_listed = is_listed || !source.empty();
  }
  if (source.empty() && !is_listed) return {};
  auto hosts = source.empty() ? std::vector<std::string>{} : read_hosts(submission, source, is_file);
  if (!hosts) return refuse(hosts.error());
  if (is_listed) {
    if (hosts->empty()) {
      return refuse(
          "With Arbitrary distribution you need to specify a nodelist or hostfile with the -w option");
    }
    if (shape.group.tasks.min > hosts->size()) {
      return refuse(fmt::format("Too few NodeNames in Slurm Hostfile: {} for {} tasks", hosts->size(),
                                shape.group.tasks.min));
    }
    if (shape.group.tasks.min != 0) hosts->resize(shape.group.tasks.min);
    shape.group.tasks.min = shape.group.tasks.max = static_cast<std::uint32_t>(hosts->size());
    shape.node_of_rank = *hosts;
  }
  shape.group.required_nodes = without_repeats(*hosts);
  return {};
}

Checked<> settle_counts(Group& group, const Submission& submission) {
  auto named = static_cast<std::uint32_t>(group.required_nodes.size());
  if (group.nodes.max != 0 && named > group.nodes.max && submission.command == Srun) {
    print_slurm_error("srun",
                      fmt::format("Required nodelist includes more nodes than permitted by max-node count "
                                  "({} > {}). Eliminating nodes from the nodelist.",
                                  named, group.nodes.max));
    named = group.nodes.max;
    group.required_nodes.resize(named);
  } else if (group.nodes.max != 0 && named > group.nodes.max) {
    return refuse(fmt::format("invalid number of nodes (-N {}-{})", named, group.nodes.max),
                  "a job gets every node that --nodelist names; name fewer, or use --exclude");
  }
  const std::uint32_t tasks = group.tasks.min;
  const std::uint32_t nodes = std::max(group.nodes.min, named);
  if (tasks != 0 && tasks < nodes) {
    // Slurm prints this even with --quiet.
    print_error(fmt::format("{}: Warning: can't run {} processes on {} nodes, setting nnodes to {}",
                            command_name(submission.command), tasks, nodes, tasks));
    group.nodes = {tasks, tasks};
    group.required_nodes.resize(std::min(named, tasks));
  } else if (tasks != 0 && submission.layout.distribution == Distribution::Plane && nodes > 1 &&
             std::uint64_t{nodes - 1} * submission.layout.plane_size >= tasks) {
    return refuse("Too few processes for the requested {plane,node} distribution");
  }
  if (submission.fewest_nodes) group.nodes.max = group.nodes.min;
  return {};
}

// For srun, counts of tasks and nodes win over tasks per node, whichever of them a job handed down.
Checked<> settle_tasks_per_node(Group& group, const Submission& submission) {
  const std::uint32_t tasks = group.tasks.min;
  const std::uint32_t each = group.tasks_per_node;
  if (each == 0 || tasks == 0 || group.nodes.max == 0) return {};
  const bool overflows = tasks > std::uint64_t{each} * group.nodes.max;
  if (!overflows && (submission.job.id == JobId{} || tasks / each >= group.nodes.min)) return {};
  if (submission.command != Srun) {
    return refuse_job(
        submission, {.fault = Fault::Unsatisfiable,
                     .problem = fmt::format("--ntasks={} is more than --nodes={} times --ntasks-per-node={}",
                                            tasks, group.nodes.max, each),
                     .fix = "leave out one of the three"});
  }
  group.tasks_per_node = 0;
  if (tasks <= each) return {};
  print_error(
      fmt::format("srun: Warning: can't honor --ntasks-per-node set to {} which doesn't match the requested "
                  "tasks {} with the "
                  "number of requested nodes {}. Ignoring --ntasks-per-node.",
                  each, tasks, group.nodes.min));
  return {};
}

bool is_gpu(const DeviceCount& device) { return device.kind == kGpu; }

Result<> read_devices(Group& group, const Submission& submission) {
  auto per_task = slurm::parse_task_resources(submission.task_resources);
  if (!per_task) return fail(per_task.error());
  group.per_task.devices = std::move(per_task->devices);
  if (submission.cpus_per_task == 0) group.per_task.cpus = per_task->cpus;
  auto per_node = slurm::parse_gres(submission.gres);
  if (!per_node) return fail(per_node.error());
  group.per_node.devices = std::move(*per_node);

  const auto set_gpus = [](Devices& devices, std::string_view text, std::int64_t times = 1) -> Result<> {
    if (text.empty()) return {};
    auto gpus = slurm::parse_gpus(text);
    if (!gpus) return fail(gpus.error());
    std::erase_if(devices, is_gpu);
    for (DeviceCount& gpu : *gpus) {
      if (__builtin_mul_overflow(gpu.count.thousandths, times, &gpu.count.thousandths)) {
        return fail(Fault::UnknownDevice, fmt::format("'{}' on each of {} sockets is too many", text, times));
      }
      devices.push_back(std::move(gpu));
    }
    return {};
  };
  return set_gpus(group.per_node.devices, submission.gpus_per_socket, submission.sockets_per_node)
      .and_then([&] { return set_gpus(group.per_node.devices, submission.gpus_per_node); })
      .and_then([&] { return set_gpus(group.per_task.devices, submission.gpus_per_task); })
      .and_then([&] { return set_gpus(group.total.devices, submission.gpus); });
}

tl::unexpected<Refusal> refuse_devices(std::string_view cause) {
  return refuse({.lines = {fmt::format("error: {}", cause), std::string{kBadDevices}}});
}

Checked<> check_gpu_options(const Group& group, const Submission& submission) {
  const auto gpus = [](const Resources& resources) { return resources.devices_of(kGpu).whole(); };
  const bool names_gpus = gpus(group.total) + gpus(group.per_node) + gpus(group.per_task) > 0;
  const bool counts_tasks = group.tasks.min + group.nodes.min + group.tasks_per_node > 0;
  if (group.tasks_per_gpu != 0 && (gpus(group.per_task) != 0 || group.tasks_per_node != 0)) {
    return refuse_fatally(
        fmt::format("{} is mutually exclusive with --ntasks-per-gpu and SLURM_NTASKS_PER_GPU",
                    gpus(group.per_task) != 0 ? "--gpus-per-task" : "--ntasks-per-node"));
  }
  if (!submission.gpus_per_socket.empty() && submission.sockets_per_node == 0) {
    return refuse_devices("--gpus-per-socket option requires --sockets-per-node specification");
  }
  if (group.cpus_per_gpu != 0 && submission.cpus_per_task != 0) {
    return refuse_devices("--cpus-per-gpu is mutually exclusive with --cpus-per-task");
  }
  // A step has its job's GPUs and nodes without naming them.
  if (submission.job.id != JobId{}) return {};
  if (!submission.gpus_per_task.empty() && gpus(group.per_task) != 0 && !counts_tasks &&
      gpus(group.total) == 0) {
    return refuse_devices(
        "Failed to validate job spec. --gpus-per-task used without either --gpus or -n/--ntasks is not "
        "allowed.");
  }
  if (group.tasks_per_gpu != 0 && !names_gpus && !counts_tasks) {
    return refuse_devices(
        "gres_job_state_validate: --ntasks-per-tres needs either a GRES GPU specification or a node/ntask "
        "specification");
  }
  if (group.memory_per_gpu.count != 0 && !names_gpus && group.tasks_per_gpu == 0) {
    return refuse_devices(fmt::format("Requested mem_per_tres=gres:gpu:{} but did not request any GPU.",
                                      group.memory_per_gpu.mib()));
  }
  if (group.cpus_per_gpu != 0 && !names_gpus && group.tasks_per_gpu == 0) {
    advise(command_name(submission.command), "--cpus-per-gpu has no effect on a job that asks for no GPU");
  }
  if (gpus(group.total) != 0 && gpus(group.total) < group.nodes.min) {
    return refuse_devices("Failed to validate job spec, --gpus < -N");
  }
  return {};
}

// Slurm's ways to count GPUs describe the same ones, while a group's add up. So all but one become counts of
// tasks or nodes.
Checked<> count_gpus_once(Group& group) {
  const std::int64_t total = group.total.devices_of(kGpu).whole();
  const std::int64_t per_node = group.per_node.devices_of(kGpu).whole();
  const std::int64_t per_task = group.per_task.devices_of(kGpu).whole();
  const auto settle = [](CountRange& count, std::int64_t whole, std::int64_t each) {
    const std::int64_t parts = whole / each;
    if (whole % each != 0 || parts > INT32_MAX ||
        (count.max != 0 && (parts < count.min || parts > count.max))) {
      return false;
    }
    count.min = count.max = static_cast<std::uint32_t>(parts);
    return true;
  };
  if (total != 0 && per_node != 0 && !settle(group.nodes, total, per_node)) {
    return refuse_devices(
        "Failed to validate job spec. --gpus is not --gpus-per-node times the number of nodes");
  }
  if (total != 0 && per_task != 0 && !settle(group.tasks, total, per_task)) {
    return refuse_devices(
        "Failed to validate job spec. --gpus is not --gpus-per-task times the number of tasks");
  }
  if (per_node != 0 && per_task != 0) {
    CountRange tasks{group.tasks_per_node, group.tasks_per_node};
    if (!settle(tasks, per_node, per_task)) {
      return refuse_devices(
          "Failed to validate job spec. --gpus-per-node is not --gpus-per-task times the tasks on a node");
    }
    group.tasks_per_node = tasks.min;
    std::erase_if(group.per_node.devices, is_gpu);
  }
  if (per_node + per_task != 0) group.total.devices.clear();
  if (group.tasks_per_gpu != 0 && total + per_node == 0 && group.tasks.min + group.nodes.min != 0) {
    const std::uint32_t gpus = (group.tasks.min + group.tasks_per_gpu - 1) / group.tasks_per_gpu;
    group.total.devices = {{std::string{kGpu}, "", Quantity::of(std::max(gpus, group.nodes.min))}};
  }
  return {};
}

std::string file_pattern(const Submission& submission, std::string_view typed) {
  return std::string{submission.command == Sbatch && equal_ignoring_case(typed, "none") ? "/dev/null"
                                                                                        : typed};
}

std::uint32_t file_mask() {
  if (const auto chosen = os::variable("SLURM_UMASK")) {
    return static_cast<std::uint32_t>(std::strtoul(chosen->c_str(), nullptr, 0)) & 0777U;
  }
  const mode_t mask = ::umask(022);
  if (mask != 022) ::umask(mask);
  return mask;
}

Result<> read_lists(JobSpec& spec, const Submission& submission) {
  auto pools = slurm::parse_licenses(submission.licenses);
  if (!pools) return fail(pools.error());
  spec.request.pools = std::move(*pools);
  auto dependencies = slurm::parse_dependencies(submission.dependency);
  if (!dependencies) return fail(dependencies.error());
  spec.dependencies = std::move(*dependencies);
  if (submission.array.empty()) return {};
  auto array = slurm::parse_array(submission.array);
  if (!array) return fail(array.error());
  spec.array_indices = std::move(array->indices);
  spec.array_throttle = array->throttle;
  return {};
}

// A static program cannot ask the system's name services, so it knows only local groups by name.
// The controller takes identity from the kernel alone, so root has to become the user.
Checked<> change_identity(const Submission& submission, Client& client) {
  const std::string_view option = submission.user.empty() ? "--gid" : "--uid";
  if (::getuid() != 0)
    return refuse(fmt::format("{} only permitted by root user", option), "", kBadOptionStatus);
  const auto found =
      client.call(wire::FindUsers{{std::string{submission.user.empty() ? "0" : submission.user},
                                   submission.group.empty() ? "" : fmt::format("@{}", submission.group)},
                                  true});
  if (!found) return refuse("Unable to look up the user", found.error());
  const User& user = found->users.front();
  if (!user.uid || !user.gid) {
    return refuse("Invalid --uid specification", fmt::format("there is no user '{}'", submission.user),
                  kBadOptionStatus);
  }
  std::optional<gid_t> gid = submission.group.empty() ? user.gid : parse_number<gid_t>(submission.group);
  if (!gid) gid = found->users.back().gid;
  if (!gid)
    return refuse("Invalid --gid specification", fmt::format("there is no group '{}'", submission.group),
                  kBadOptionStatus);
  const std::vector<gid_t> groups = found->logins.empty() ? std::vector{*gid} : found->logins.front().groups;
  if (::setgroups(groups.size(), groups.data()) != 0 || ::setgid(*gid) != 0 || ::setuid(*user.uid) != 0) {
    return refuse(os::system_failure(fmt::format("cannot carry out {}", option)).value().text());
  }
  client = Client{client.socket_path()};
  return {};
}

std::string first_unknown_partition(const Submission& submission) {
  const std::vector<std::string> asked = split_list(submission.partitions);
  if (asked.size() <= 1) return std::string{submission.partitions};
  if (const auto info = Client{}.call(wire::DescribeCluster{.with_nodes = false})) {
    const std::vector<Partition>& known = info->cluster.policy.partitions;
    for (const std::string& name : asked) {
      if (std::ranges::find(known, name, &Partition::name) == known.end()) return name;
    }
  }
  return asked.front();
}

tl::unexpected<Refusal> refuse_with(const Submission& submission, std::string_view words,
                                    std::string advice) {
  if (!submission.test_only)
    return refuse(fmt::format("{}: {}", failure_lead(submission.command), words), std::move(advice));
  return refuse(
      {.status = 1, .advice = std::move(advice), .bare_line = fmt::format("allocation failure: {}", words)});
}

}  // namespace

Checked<Shape> shape_of(const Submission& submission) {
  if (submission.quiet && submission.find("verbose") != nullptr) {
    return refuse("don't specify both --verbose (-v) and --quiet (-Q)");
  }
  Shape shape{.group = {.tasks = {submission.tasks, submission.tasks},
                        .nodes = submission.nodes,
                        .tasks_per_node = submission.tasks_per_node,
                        .per_task = {.cpus = Quantity::of(submission.cpus_per_task)},
                        .per_node = {.cpus = Quantity::of(submission.least_cpus_per_node)},
                        .cpus_per_gpu = submission.cpus_per_gpu,
                        .tasks_per_gpu = submission.tasks_per_gpu,
                        .overcommit = submission.overcommit,
                        .spread = submission.spread,
                        .sharing = submission.sharing,
                        .constraint = std::string{submission.constraint},
                        .preference = std::string{submission.preference}}};
  Group& group = shape.group;
  if (auto read = read_devices(group, submission); !read) return refuse_job(submission, read.error());
  return set_memory(group, submission)
      .and_then([&] { return set_hosts(shape, submission); })
      .and_then([&] { return settle_counts(group, submission); })
      .and_then([&] { return settle_tasks_per_node(group, submission); })
      .and_then([&] { return check_gpu_options(group, submission); })
      .and_then([&] { return count_gpus_once(group); })
      .map([&] {
        count_idle_threads(group, submission);
        return std::move(shape);
      });
}

Checked<Program> program_of(const Submission& submission, std::span<char*> command_line) {
  auto here = os::current_directory();
  if (!here) return refuse(here.error().text(), "change to a directory that exists");
  Program program{
      .work_dir = submission.directory.empty() ? *here : os::absolute_path(submission.directory, *here),
      .input = file_pattern(submission, submission.input),
      .output = file_pattern(submission, submission.output),
      .error = file_pattern(submission, submission.error),
      .append = submission.append,
      .umask = file_mask(),
      .submit_dir = std::move(*here),
      .submit_host = os::host_name(),
      .comment = std::string{submission.comment}};
  for (const char* word : command_line) program.submit_line.append(word).push_back(' ');
  program.submit_line.pop_back();
  for (const Given& given : submission.given) {
    const std::string_view name = given.option->name;
    if (given.option->handling != Handling::Applied)
      program.record.set(name == "cpu_bind" ? "cpu-bind" : name, given.value);
  }
  record_threads(program.record, submission);
  if (submission.command == Salloc) return program;
  if (auto recorded = slurm::record_limits(program.record, os::soft_limit); !recorded) {
    return refuse(recorded.error().text());
  }
  return program;
}

Checked<JobSpec> job_of(const Submission& submission, Shape shape, Program program) {
  if (!shape.node_of_rank.empty()) program.record.set(kListedNodesKey, join(shape.node_of_rank, ","));
  give_tasks_whole_cores(shape.group, program.record);
  JobSpec spec{.name = std::string{submission.name},
               .request = {.partitions = split_list(submission.partitions),
                           .account = std::string{submission.account},
                           .priority_class = std::string{submission.qos},
                           .reservation = std::string{submission.reservation},
                           .time_limit = submission.time_limit,
                           .min_time = submission.min_time,
                           .nice = submission.nice},
               .program = std::move(program),
               .rules = {.may_requeue = submission.may_requeue,
                         .cancel_if_dependency_fails = submission.cancel_if_dependency_fails,
                         .warning = submission.warning,
                         .deadline = submission.deadline,
                         .retries = submission.retries,
                         .retry_delay = submission.retry_delay},
               .held = submission.hold,
               .not_before = submission.begin};
  shape.group.clusters = parse_cluster_list(submission.clusters);
  spec.request.groups.push_back(std::move(shape.group));
  if (spec.request.min_time == kUnlimited) spec.request.min_time.reset();
  if (spec.request.min_time > spec.request.time_limit.value_or(kUnlimited)) {
    return refuse_with(submission, "Invalid time-min specification (exceeds job's time or other limits)",
                       "--time-min must not be more than --time");
  }
  if (auto read = read_lists(spec, submission); !read) return refuse_job(submission, read.error());
  return spec;
}

Checked<std::string> prepare_client(const Submission& submission, Client& client) {
  if (!submission.user.empty() || !submission.group.empty()) {
    if (auto changed = change_identity(submission, client); !changed) return refuse(changed.error());
  }
  if (submission.clusters.empty()) return std::string{};
  const auto info = client.call(wire::DescribeCluster{.with_nodes = false});
  if (!info) return refuse("Unable to look up the cluster", info.error());
  const Policy& policy = info->cluster.policy;
  const auto chosen = clusters_named(submission.clusters, policy);
  if (chosen) return chosen->size() == 1 ? chosen->front() : policy.cluster_name;
  if (!policy.clusters.empty()) return refuse({.lines = {"error: " + chosen.error().text()}});
  return refuse(
      {.lines = {fmt::format("error: No cluster '{}' known by database.", submission.clusters),
                 fmt::format("error: '{}' can't be reached now, or it is an invalid entry for --cluster. "
                             " Use 'sacctmgr list clusters' to see available clusters.",
                             submission.clusters)},
       .advice = chosen.error().text()});
}

std::string_view failure_lead(Submitter command) {
  return command == Sbatch   ? "Batch job submission failed"
         : command == Salloc ? "Job submit/allocate failed"
                             : "Unable to allocate resources";
}

tl::unexpected<Refusal> refuse_job(const Submission& submission, const Error& error) {
  if (error.fault == Fault::UnknownDevice) {
    return refuse({.lines = {std::string{kBadDevices}}, .advice = error.text()});
  }
  const std::string words = error.fault == Fault::TooLarge
                                ? "Pathname of a file, directory or other parameter too long"
                            : error.fault == Fault::BadConstraint && submission.constraint.empty()
                                ? "Invalid preferred feature specification"
                                : slurm_words(error);
  auto refusal = refuse_with(submission, words, words == error.text() ? "" : error.text());
  std::vector<std::string>& lines = refusal.value().lines;
  if (error.fault == Fault::UnknownPartition) {
    const std::string cause = "error: invalid partition specified: " + first_unknown_partition(submission);
    if (submission.test_only) {
      refusal.value().bare_line.insert(0, fmt::format("{}: {}\n", command_name(submission.command), cause));
    } else {
      lines.insert(lines.begin(), cause);
    }
  } else if (error.fault == Fault::TooManyCpusPerNode && !submission.test_only) {
    lines.insert(lines.begin(), "error: CPU count per node can not be satisfied");
  } else if (error.fault == Fault::TooMuchMemoryPerNode && !submission.test_only) {
    lines.insert(lines.begin(), "error: Memory specification can not be satisfied");
  }
  return refusal;
}

void report_estimate(const Submission& submission, const Admitted& admitted) {
  // Slurm takes a job with no limit to end in a year.
  const Instant start =
      admitted.expected_start == kNever ? os::now() + std::chrono::days{365} : admitted.expected_start;
  inform(submission, fmt::format("Job {} to start at {} using {} processors on nodes {} in partition {}",
                                 number(admitted.id), slurm::timestamp_text(start),
                                 total_resources(admitted.slots).cpus.whole(),
                                 fold_host_list(node_names(admitted.slots)), admitted.partition));
}

}  // namespace gangway::cli
