#include "cluster/admission.h"

#include <fmt/core.h>

#include <algorithm>

#include "cluster/authority.h"
#include "cluster/dependencies.h"
#include "cluster/nodes.h"
#include "cluster/prospects.h"
#include "cluster/reserved_jobs.h"
#include "cluster/rivals.h"
#include "cluster/terms.h"
#include "cluster/waiting.h"
#include "model/member_clusters.h"
#include "sched/diagnosis.h"

namespace gangway::cluster {
namespace {

constexpr std::size_t kMostGroups = 128;
// They are admitted in one turn, in which nothing else is done.
constexpr std::size_t kMostJobsAtOnce = 20'000;
constexpr std::int64_t kMostCount = std::int64_t{1} << 30U;
constexpr Bytes kMostMemory{std::uint64_t{1} << 56U};
constexpr Duration kLongestLimit = std::chrono::years{10'000};

bool is_sane(Quantity amount) { return amount.thousandths >= 0 && amount <= Quantity::of(kMostCount); }

Result<> check_bounds(const Resources& resources) {
  if (!is_sane(resources.cpus)) {
    return fail(Fault::TooManyCpusPerNode,
                fmt::format("no node has {} CPUs", resources.cpus.thousandths / 1000), "ask for fewer");
  }
  if (resources.memory > kMostMemory) {
    return fail(Fault::TooMuchMemoryPerNode,
                fmt::format("no node has {} MiB of memory", resources.memory.mib()), "ask for less");
  }
  for (const DeviceCount& device : resources.devices) {
    if (!is_sane(device.count)) {
      return fail(Fault::Unsatisfiable,
                  fmt::format("no node has {} of {}", device.count.thousandths / 1000, device.kind),
                  "ask for fewer");
    }
  }
  return {};
}

Result<> check_request(const Request& request, JobKind kind) {
  if (request.groups.empty() || request.groups.size() > kMostGroups) {
    return fail(Fault::Invalid, fmt::format("it has {} groups of tasks", request.groups.size()),
                fmt::format("give it from 1 to {}", kMostGroups));
  }
  for (const Group& group : request.groups) {
    if (auto sane = cluster::check_bounds(group); !sane) return sane;
    if (group.filter.empty() == (kind == JobKind::Pods))
      return fail(Fault::Invalid, "only the pods of Kubernetes have filters");
  }
  if (auto sane = check_length(request.time_limit.value_or(kUnlimited), "time limit"); !sane) return sane;
  if (auto sane = check_length(request.min_time.value_or(kUnlimited), "least time"); !sane) return sane;
  for (auto pool = request.pools.begin(); pool != request.pools.end(); ++pool) {
    if (pool->count > kMostCount ||
        std::ranges::count(request.pools.begin(), pool, pool->name, &PoolCount::name) > 0)
      return fail(Fault::UnknownPool,
                  fmt::format("it asks for pool '{:.200}' twice, or for more than any has", pool->name),
                  "give one count for each");
  }
  return {};
}

Result<ArrayPart> whole_array(const Policy& policy, const JobSpec& spec, JobId id) {
  const IndexSet& indices = spec.array_indices;
  if (spec.kind != JobKind::Batch) return fail(Fault::BadArray, "only a batch job can be an array");
  if (indices.size() > policy.max_array_tasks) {
    return fail(
        Fault::BadArray,
        fmt::format("the array has {} tasks, and the most is {}", indices.size(), policy.max_array_tasks),
        "split it into several");
  }
  return ArrayPart{.array = id,
                   .indices = indices,
                   .throttle = spec.array_throttle,
                   .count = static_cast<std::uint32_t>(indices.size()),
                   .min = indices.front(),
                   .max = indices.back(),
                   .step = indices.uniform_step().value_or(1)};
}

Result<Job> job_from(ClusterState& state, const Caller& caller, JobSpec& spec, JobId id) {
  if (auto sane = check_name(spec.name); !sane) return fail(sane.error());
  if (spec.kind > JobKind::DetachedAllocation)
    return fail(Fault::Invalid, "this controller does not know that kind of job");
  if (spec.request.nice < 0) {
    if (auto allowed = require_operator(state, caller, "give a negative nice value"); !allowed)
      return fail(allowed.error());
  }
  if (auto allowed = check_times_given(state, caller, spec.rules.cpu_time, spec.rules.expected_run); !allowed)
    return fail(allowed.error());
  spec.rules.may_requeue =
      spec.kind == JobKind::Batch
          ? spec.rules.may_requeue.value_or(state.policy.requeue_by_default)
          : spec.kind == JobKind::DetachedAllocation && spec.rules.may_requeue.value_or(false);
  Job job{.id = id,
          .kind = spec.kind,
          .holds = {.by_user = spec.held},
          .name = std::move(spec.name),
          .submitted = state.now,
          .not_before = spec.not_before};
  state.jobs.set_parts(job, caller.user, spec);
  if (!spec.array_indices.empty()) {
    auto part = whole_array(state.policy, spec, job.id);
    if (!part) return fail(part.error());
    job.array = std::move(*part);
  }
  if (!spec.dependencies.terms.empty() || spec.dependencies.awaited > 0 ||
      !spec.dependencies.rivals.empty()) {
    auto dependencies = admit_dependencies(state, std::move(spec.dependencies));
    if (!dependencies) return fail(dependencies.error());
    if (auto known = admit_rivals(state, job, *dependencies); !known) return fail(known.error());
    job.dependencies = std::move(*dependencies);
  }
  if (auto admitted = admit(state, caller, job); !admitted) return fail(admitted.error());
  if (state.policy.scheduling.predictor == Predictor::LastTwo) job.predicted = state.scheduler.predict(job);
  if (job.rules->expected_run != Duration{}) job.predicted = job.rules->expected_run;
  if (auto allowed = job.rules->reserves_its_nodes ? check_may_reserve(state, caller, job) : Result<>{};
      !allowed)
    return fail(allowed.error());
  if (std::max(state.now, job.not_before) > latest_start(job)) {
    return fail(Fault::TimeLimitTooLong,
                "it could not end by its deadline even if it started at the first chance",
                "give it a later deadline or a shorter time limit");
  }
  return job;
}

// `earlier` are to enter the queue before it.
Result<Job> job_among(ClusterState& state, const Caller& caller, SubmitJobs::Entry& entry,
                      const std::vector<Job>& earlier) {
  if (entry.spec.kind != JobKind::Batch)
    return fail(Fault::Invalid, "only batch jobs are submitted together");
  std::vector<Dependency> terms;
  for (const Dependency& asked : entry.on_earlier) {
    if (number(asked.target) >= earlier.size() || asked.kind >= DependencyKind::Singleton || asked.index ||
        asked.delay != Duration{})
      return fail(Fault::BadDependency, "a dependency is malformed");
    const Job& target = earlier[number(asked.target)];
    terms.push_back({.kind = asked.kind, .target = target.id, .target_is_array = target.array.is_set()});
  }
  Result<Job> job = job_from(state, caller, entry.spec, JobId{number(state.jobs.next_id()) + earlier.size()});
  if (job && !terms.empty()) {
    job->dependencies.edit(
        [&](Dependencies& all) { all.terms.insert(all.terms.end(), terms.begin(), terms.end()); });
  }
  return job;
}

JobId enter_queue(ClusterState& state, Job&& job) {
  const JobId id = state.jobs.issue_id();
  if (job.array.is_set()) {
    Array& array = state.jobs.array(id);
    array.indices = array.unfinished = job.array->indices;
  }
  link_rivals(state, add_job(state, std::move(job)).job);
  return id;
}

}  // namespace

Result<> check_name(std::string_view name) {
  if (name.size() <= kMaxJobNameBytes) return {};
  return fail(Fault::TooLarge,
              fmt::format("its name has {} bytes, and the most is {}", name.size(), kMaxJobNameBytes),
              "shorten it");
}

Result<> check_length(Duration length, std::string_view what) {
  if (length == kUnlimited || (length > Duration{} && length <= kLongestLimit)) return {};
  return fail(Fault::TimeLimitTooLong,
              fmt::format("{} minutes is not a usable {}", length / std::chrono::minutes{1}, what),
              "give a length above zero and under 10,000 years");
}

Result<> check_times_given(const ClusterState& state, const Caller& caller, Duration cpu_time,
                           Duration expected_run) {
  if (auto sane = cpu_time == Duration{} ? Result<>{} : check_length(cpu_time, "CPU time"); !sane)
    return sane;
  if (expected_run == Duration{}) return {};
  // A short one would earn its job an earlier start.
  return require_operator(state, caller, "say how long a job is expected to run").and_then([&] {
    return check_length(expected_run, "expected run time");
  });
}

Result<> check_bounds(const Group& group) {
  for (const Resources* resources : {&group.per_task, &group.per_node, &group.total}) {
    if (auto sane = check_bounds(*resources); !sane) return sane;
  }
  if (auto sane = check_bounds(
          Resources{Quantity::of(group.cpus_per_gpu), std::max(group.memory_per_cpu, group.memory_per_gpu)});
      !sane) {
    return sane;
  }
  if (group.nodes.min > kMaxHostListNames) {
    return fail(Fault::TooManyNodes, fmt::format("no cluster has {} nodes", group.nodes.min),
                "ask for fewer");
  }
  const std::uint32_t tasks = std::max({group.tasks.min, group.tasks_per_node, group.tasks_per_gpu});
  if (tasks > kMaxArrayTasks) {
    return fail(Fault::TooManyCpus, fmt::format("it has {} tasks, and the most is {}", tasks, kMaxArrayTasks),
                "ask for fewer");
  }
  if (group.nodes.max != 0 && group.nodes.max < group.nodes.min) {
    return fail(Fault::TooManyNodes,
                fmt::format("the node count {}-{} runs backwards", group.nodes.min, group.nodes.max),
                "put the smaller number first");
  }
  if (group.total.devices.size() > 1) {
    return fail(Fault::UnknownDevice, "it asks for more than one kind or model of device in total",
                "ask for the others per node or per task");
  }
  return {};
}

Result<> admit(ClusterState& state, const Caller& caller, Job& job) {
  if (auto sane = check_request(*job.request, job.kind); !sane) return sane;
  state.jobs.intern(job);
  const Job* before = job.terms.is_set() ? &state.jobs.find(job.id)->job : nullptr;
  // A job that waits passes over clusters that have gone since it named them.
  if (const std::vector<std::string>& named = job.request->groups.front().clusters;
      !named.empty() && !state.policy.clusters.empty() &&
      (before == nullptr || before->request->groups.front().clusters != named)) {
    if (auto known = chosen_clusters(named, cluster_names(state.policy)); !known) return fail(known.error());
  }
  if (auto entered = set_terms(state, caller, job); !entered) return entered;
  // A change must not be refused for a count that it does not add to.
  if (before != nullptr && before->terms->account == job.terms->account &&
      before->terms->priority_class == job.terms->priority_class &&
      before->terms->partitions == job.terms->partitions) {
    return {};
  }
  Headcount& headcount = state.jobs.headcount();
  if (before != nullptr) headcount.count(*before, -1);
  const std::optional<LimitReached> reached = headcount.refusal(job);
  if (before != nullptr) headcount.count(*before, 1);
  if (reached) return fail(Fault::OverLimit, to_string(*reached), "submit it when some have ended");
  return {};
}

Result<Admitted> submit(ClusterState& state, const Caller& caller, SubmitJob& command) {
  auto job = job_from(state, caller, command.spec, state.jobs.next_id());
  if (!job) return fail(job.error());
  if (command.dry_run) {
    auto estimate = estimate_for_new(state, *job);
    if (!estimate) {
      const bool has_room =
          sched::nodes_free_for(state.scheduler.state(), *job, is_patient(state, *job)).has_value();
      estimate = {has_room ? state.now : kNever, job->terms->partitions.front(),
                  sched::slots_when_idle(state.scheduler.state(), *job)};
      estimate->start = std::min(estimate->start, start_on_demand(state, estimate->slots));
    }
    return Admitted{job->id, std::max(estimate->start, job->not_before), std::move(estimate->partition),
                    std::move(estimate->slots), state.policy.cluster_name};
  }
  return Admitted{.id = enter_queue(state, std::move(*job)), .cluster_name = state.policy.cluster_name};
}

Result<JobId> submit(ClusterState& state, const Caller& caller, SubmitJobs& command) {
  if (command.jobs.empty() || command.jobs.size() > kMostJobsAtOnce) {
    return fail(command.jobs.empty() ? Fault::Invalid : Fault::TooLarge,
                fmt::format("{} jobs cannot be submitted at once", command.jobs.size()),
                fmt::format("give from 1 to {}", kMostJobsAtOnce));
  }
  const JobId first = state.jobs.next_id();
  std::vector<Job> admitted;
  admitted.reserve(command.jobs.size());
  Result<JobId> outcome = first;
  // Each is counted against the limits while the later ones are checked.
  for (SubmitJobs::Entry& entry : command.jobs) {
    Result<Job> job = job_among(state, caller, entry, admitted);
    if (!job) {
      job.error().place = std::to_string(admitted.size());
      outcome = fail(std::move(job.error()));
      break;
    }
    state.jobs.headcount().count(admitted.emplace_back(std::move(*job)), 1);
  }
  for (Job& job : admitted) {
    state.jobs.headcount().count(job, -1);
    if (outcome) enter_queue(state, std::move(job));
  }
  return outcome;
}

}  // namespace gangway::cluster
