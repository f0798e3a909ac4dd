#include "dialect/slurm/job_values.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "dialect/slurm/policy_values.h"
#include "dialect/slurm/shown_exit.h"

namespace gangway::slurm {
namespace {

std::uint32_t whole(Quantity quantity) { return static_cast<std::uint32_t>(quantity.whole()); }

LeastSize least_size_of(const Job& job) { return least_size(*job.request, *job.terms); }

// Slurm leaves a job that is cancelled while it waits with the reason that it had.
WaitReason reason_when_cancelled(const Job& job) {
  if (job.run.is_set()) return WaitReason::None;
  if (job.holds.needs_operator()) return WaitReason::HeldByOperator;
  if (job.holds.by_user) return WaitReason::HeldByUser;
  if (job.dependencies->status() != DependencyStatus::Met) return WaitReason::Dependency;
  return job.not_before > job.outcome->end ? WaitReason::BeginTime : WaitReason::None;
}

std::string_view end_reason_text(const Job& job) {
  const Outcome& outcome = *job.outcome;
  switch (outcome.state) {
    case State::Failed: return shown_exit(job).signal != 0 ? "JobLaunchFailure" : "NonZeroExitCode";
    case State::TimedOut: return "TimeLimit";
    case State::NodeFailed: return "NodeDown";
    case State::OutOfMemory: return "OutOfMemory";
    case State::MissedDeadline: return "DeadLine";
    case State::Cancelled: return wait_reason_text(reason_when_cancelled(job));
    default: return "None";
  }
}

bool counts(const Job& job, const Slot& slot) { return job.state != State::Completing || !slot.released; }

std::vector<std::string> held_nodes(const Job& job) {
  std::vector<std::string> names;
  for (const Slot& slot : job.run->slots) {
    if (counts(job, slot) && (names.empty() || names.back() != slot.node)) names.push_back(slot.node);
  }
  return names;
}

}  // namespace

const Group& first_group(const Job& job) {
  static const Group kNone;
  return job.request->groups.empty() ? kNone : job.request->groups.front();
}

std::string_view recorded(const Job& job, std::string_view option) {
  return job.program->record.find(option).value_or("");
}

std::string array_task_text(const Job& job) {
  if (!job.array.is_set()) return {};
  const ArrayPart& part = *job.array;
  return part.is_task ? std::to_string(part.indices.front()) : indices_text(part.indices, part.throttle);
}

std::string job_id_text(const Job& job) {
  std::string text = std::to_string(number(submission_id(job)));
  if (!job.array.is_set()) return text;
  return job.array->is_task ? text + '_' + array_task_text(job) : text + "_[" + array_task_text(job) + ']';
}

std::string partition_text(const Job& job) {
  return job.run.is_set() ? job.run->partition : join(job.terms->partitions, ",");
}

std::string_view qos_text(const Job& job) {
  return job.terms->priority_class.empty() ? kDefaultQos : job.terms->priority_class;
}

std::string_view wait_reason_text(WaitReason reason) {
  switch (reason) {
    case WaitReason::None: return "None";
    case WaitReason::Priority: return "Priority";
    case WaitReason::Resources: return "Resources";
    case WaitReason::Dependency: return "Dependency";
    case WaitReason::DependencyNeverSatisfied: return "DependencyNeverSatisfied";
    case WaitReason::HeldByUser: return "JobHeldUser";
    case WaitReason::HeldByOperator: return "JobHeldAdmin";
    case WaitReason::BeginTime: return "BeginTime";
    case WaitReason::ArrayThrottle: return "JobArrayTaskLimit";
    case WaitReason::NodesUnavailable: return "ReqNodeNotAvail";
    case WaitReason::PartitionDown: return "PartitionDown";
    case WaitReason::Unsatisfiable: return "BadConstraints";
    case WaitReason::Limit: return "AccountingPolicy";
    case WaitReason::Reservation: return "Reservation";
    case WaitReason::NodesReserved: return "ReqNodeNotAvail";
    case WaitReason::Pool: return "Licenses";
    case WaitReason::Preempting:
    case WaitReason::PreferredNodes: return "Resources";
    case WaitReason::Platform: return "Kubernetes";
    case WaitReason::NodesStarting: return "NodesStarting";
    case WaitReason::StrayProcess: return "StrayProcess";
    case WaitReason::UserLookup: return "UserLookup";
  }
  return "None";
}

std::vector<std::string_view> wait_reason_names() {
  std::vector<std::string_view> names;
  for (std::uint8_t code = 0; code <= number(kLastWaitReason); ++code) {
    names.push_back(wait_reason_text(WaitReason{code}));
  }
  return names;
}

std::string reason_text(const JobView& view) {
  if (view.job.outcome.is_set()) return std::string{end_reason_text(view.job)};
  if (view.job.run->is_preparing) return "Prolog";
  if (view.reason == WaitReason::NodesUnavailable) {
    return "ReqNodeNotAvail, UnavailableNodes:" + view.nodes_in_question;
  }
  if (view.reason == WaitReason::Limit && view.limit.is_set())
    return limit_reason_text(*view.limit, view.job.request->pools);
  if (view.reason == WaitReason::NodesReserved) return "ReqNodeNotAvail, May be reserved for other job";
  if (view.reason == WaitReason::HeldByUser && view.job.attempt > 0) return "job requeued in held state";
  return std::string{wait_reason_text(view.reason)};
}

std::string command_text(const Job& job) {
  const Program& program = *job.program;
  if (job.kind != JobKind::Batch) {
    return program.command.empty() && !program.arguments.empty() ? program.arguments.front()
                                                                 : program.command;
  }
  if (program.command.empty()) return {};
  const bool stays_as_typed = program.command.starts_with('/') || program.command.starts_with('.');
  std::string text = stays_as_typed ? "" : program.submit_dir + '/';
  text += program.command;
  for (const std::string& argument : program.arguments) text += ' ' + argument;
  return text;
}

std::string_view oversubscribe_text(const Job& job) {
  if (first_group(job).sharing == Sharing::Exclusive) return "NO";
  if (first_group(job).sharing == Sharing::SameUser) return "USER";
  return job.program->record.find("oversubscribe") ? "YES" : "OK";
}

std::string licenses_text(const Job& job) { return licenses_text(job.request->pools); }

std::string licenses_text(const std::vector<PoolCount>& pools) {
  std::vector<std::string> parts;
  parts.reserve(pools.size());
  for (const PoolCount& pool : pools) parts.push_back(fmt::format("{}:{}", pool.name, pool.count));
  return join(parts, ",");
}

std::uint32_t cpu_count(const Job& job) {
  if (!job.run.is_set()) return whole(least_size_of(job).resources.cpus);
  std::uint32_t cpus = 0;
  for (const Slot& slot : job.run->slots) cpus += counts(job, slot) ? whole(slot.resources.cpus) : 0;
  return cpus;
}

std::uint32_t task_count(const Job& job) {
  return job.run.is_set() ? total_tasks(job.run->slots) : least_size_of(job).tasks;
}

std::uint32_t node_count(const Job& job, std::uint32_t most_node_cpus) {
  if (job.run.is_set()) return static_cast<std::uint32_t>(held_nodes(job).size());
  const LeastSize size = least_size_of(job);
  if (most_node_cpus == 0 || first_group(job).nodes.min > 0) return size.nodes;
  const std::uint32_t tasks_on_a_node = std::max(most_node_cpus / task_cpus(job), 1U);
  return first_group(job).overcommit
             ? size.nodes
             : std::max(size.nodes, (size.tasks + tasks_on_a_node - 1) / tasks_on_a_node);
}

std::uint32_t task_cpus(const Job& job) { return whole(cpus_per_task(first_group(job))); }

std::uint32_t min_cpus_per_node(const Job& job) {
  const Group& group = first_group(job);
  const std::uint32_t tasks = group.overcommit ? 1 : std::max(group.tasks_per_node, 1U);
  return std::max(whole(group.per_node.cpus), task_cpus(job) * tasks);
}

std::string node_list_text(const Job& job) {
  const std::vector<Slot>& slots = job.run->slots;
  if (slots.empty()) return {};
  return slots.size() == 1 && counts(job, slots.front()) ? slots.front().node
                                                         : fold_host_list(held_nodes(job));
}

std::string batch_host(const Job& job) { return job.run->slots.empty() ? "" : job.run->slots.front().node; }

MinMemory min_memory(const Job& job) {
  const Group& group = first_group(job);
  const Bytes per_cpu = names_memory(group) ? group.memory_per_cpu : job.terms->default_memory_per_cpu;
  return per_cpu.count > 0 ? MinMemory{per_cpu, true} : MinMemory{group.per_node.memory, false};
}

Tres requested_tres(const Job& job) {
  LeastSize size = least_size_of(job);
  return {.resources = std::move(size.resources), .nodes = size.nodes, .pools = job.request->pools};
}

Tres allocated_tres(const Job& job) {
  if (!job.run.is_set()) return {};
  return {.resources = total_resources(job.run->slots),
          .nodes = static_cast<std::uint32_t>(node_names(job.run->slots).size()),
          .pools = job.request->pools,
          .billed = Quantity{job.run->billing}};
}

Tres current_tres(const Job& job) { return job.run.is_set() ? allocated_tres(job) : requested_tres(job); }

std::string tres_per_job_text(const Job& job) {
  return devices_text(first_group(job).total.devices, "gres:");
}

std::string tres_per_node_text(const Job& job) {
  return devices_text(first_group(job).per_node.devices, "gres:");
}

std::string tres_per_task_text(const Job& job) {
  return devices_text(first_group(job).per_task.devices, "gres:");
}

std::string cpus_per_tres_text(const Job& job) {
  const std::uint32_t cpus = first_group(job).cpus_per_gpu;
  return cpus > 0 ? fmt::format("gres:gpu:{}", cpus) : "";
}

std::string memory_per_tres_text(const Job& job) {
  const Bytes memory = first_group(job).memory_per_gpu;
  return memory.count > 0 ? fmt::format("gres:gpu:{}", memory.mib()) : "";
}

Instant eligible_time(const Job& job) { return job.eligible != Instant{} ? job.eligible : job.not_before; }

Instant start_time(const JobView& view) {
  const Job& job = view.job;
  if (job.run.is_set()) return job.run->start;
  if (job.outcome.is_set()) return job.outcome->end;
  if (view.expected_start != Instant{} && view.expected_start != kNever) return view.expected_start;
  const bool yet_to_begin =
      view.reason == WaitReason::BeginTime || (job.holds.any() && job.not_before > job.submitted);
  return yet_to_begin ? job.not_before : Instant{};
}

Instant end_time(const JobView& view) {
  const Job& job = view.job;
  if (job.outcome.is_set()) return job.outcome->end;
  if (job.run.is_set()) return after(job.run->start + job.run->suspended_for, job.terms->time_limit);
  const Instant start = start_time(view);
  return start == Instant{} || job.terms->time_limit == kUnlimited ? Instant{}
                                                                   : start + job.terms->time_limit;
}

Duration time_used(const Job& job, Instant now) {
  if (!job.run.is_set()) return {};
  return whole_seconds_between(job.run->start, job.run->start + run_time(job, now));
}

Duration time_left(const Job& job, Instant now) {
  const Duration limit = job.terms->time_limit;
  return limit == kUnlimited ? kUnlimited : limit - time_used(job, now);
}

}  // namespace gangway::slurm
