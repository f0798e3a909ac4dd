#include "cli/slurm/srun_step.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/slurm/slurm_errors.h"

namespace gangway::cli {
namespace {

// Option names are between blanks here.
constexpr std::string_view kOnlyForJobs =
    "account begin comment constraint deadline dependency hold licenses nice partition prefer qos "
    "reservation "
    "signal spread-job time-min";
// A step that names no GPUs sees all that its job has on its nodes, however few of the nodes it uses.
constexpr std::string_view kNotInherited = "job-name gpus gpus-per-node gpus-per-socket";
constexpr std::string_view kSizeOfJob =
    "nodes ntasks ntasks-per-node ntasks-per-gpu mem mem-per-cpu mem-per-gpu cpus-per-gpu gpus-per-task "
    "distribution overcommit";

struct Rivals {
  std::string_view variable;
  std::string_view options;
};
constexpr auto kRivals = std::to_array<Rivals>({
    {"cpus-per-gpu", "cpus-per-task"},
    {"cpus-per-task", "cpus-per-gpu"},
    {"exact", "whole"},
    {"exclusive", "overlap whole"},
    {"gpus-per-task", "gpus gpus-per-node gres ntasks-per-gpu"},
    {"ntasks-per-gpu", "gpus-per-task gres ntasks-per-node"},
    {"ntasks-per-node", "ntasks-per-gpu"},
    {"overlap", "exclusive"},
    {"whole", "exact exclusive"},
});

bool is_among(std::string_view name, std::string_view names) { return contains(split(names, ' '), name); }

bool is_displaced(std::string_view variable, const Submission& typed) {
  const auto* rivals = std::ranges::find(kRivals, variable, &Rivals::variable);
  return rivals != kRivals.end() && std::ranges::any_of(typed.given, [&](const Given& given) {
           return is_among(given.option->name, rivals->options);
         });
}

bool names_devices(const Group& group) {
  return group.per_task.devices.size() + group.per_node.devices.size() + group.total.devices.size() != 0;
}

// Those that the step must have come first.
std::vector<const Slot*> usable_slots(const Group& group, const Job& job) {
  std::vector<const Slot*> slots;
  for (const Slot& slot : job.run->slots) {
    if (!contains(group.excluded_nodes, slot.node)) slots.push_back(&slot);
  }
  std::ranges::stable_partition(slots,
                                [&](const Slot* slot) { return contains(group.required_nodes, slot->node); });
  return slots;
}

Checked<> check_nodes(const Submission& submission, const Group& group, std::size_t usable) {
  if (usable == 0) return refuse("Hostlist is empty!  Can't run job.", "--exclude names all the job's nodes");
  const bool is_inherited = submission.has("nodes", Origin::Variable) && group.nodes == submission.nodes;
  const std::string advice =
      is_inherited ? "the count of nodes is the job's; give the step its own with -N" : "";
  if (group.nodes.min > usable) {
    auto refusal =
        refuse(fmt::format("Only allocated {} nodes asked for {}", usable, group.nodes.min), advice);
    if (!group.excluded_nodes.empty()) {
      refusal.value().lines.emplace_back("error: Are required nodes explicitly excluded?");
    }
    return refusal;
  }
  const std::size_t nodes = std::max(group.nodes.min, 1U);
  if (submission.relative_node + nodes <= usable) return {};
  return refuse(
      fmt::format("--relative and {} option incompatible with count of allocated nodes ({}+{}>{})",
                  is_inherited ? "SLURM_JOB_NUM_NODES" : "--nodes", submission.relative_node, nodes, usable),
      advice);
}

// With -c and no count of tasks, Slurm starts as many as fit.
void fill_with_tasks(Group& group, std::span<const Slot* const> slots) {
  const std::int64_t each = group.per_task.cpus.whole();
  if (each == 0 || group.tasks.min + group.tasks_per_node + group.tasks_per_gpu != 0 || group.overcommit ||
      !group.per_task.devices.empty()) {
    return;
  }
  const std::size_t nodes = group.nodes.max != 0 ? group.nodes.max : group.required_nodes.size();
  if (nodes != 0) slots = slots.first(std::min(nodes, slots.size()));
  for (const Slot* slot : slots) {
    group.tasks.min +=
        static_cast<std::uint32_t>(std::max<std::int64_t>(1, slot->resources.cpus.whole() / each));
  }
  group.tasks.max = group.tasks.min;
}

// The job was made for this step, which takes it as it was granted.
void take_whole_job(Group& group, const Job& job) {
  const std::vector<Slot>& slots = job.run->slots;
  group.nodes.min = group.nodes.max = static_cast<std::uint32_t>(slots.size());
  fill_with_tasks(group, usable_slots(group, job));
  if (group.tasks.min == 0) group.tasks.min = group.tasks.max = total_tasks(slots);
  group.per_node.devices.clear();
  group.total.devices.clear();
  group.cpus_per_gpu = 0;
}

Checked<> fit_into_job(Group& group, const Submission& submission, const Job& job) {
  const std::vector<const Slot*> usable = usable_slots(group, job);
  if (auto checked = check_nodes(submission, group, usable.size()); !checked) return checked;
  const auto left = std::span{usable}.subspan(submission.relative_node);
  group.nodes.max = std::min(group.nodes.max, static_cast<std::uint32_t>(left.size()));
  fill_with_tasks(group, left);
  for (const Given& given : submission.given) {
    if (given.origin == Origin::CommandLine && is_among(given.option->name, kOnlyForJobs)) {
      advise("srun",
             fmt::format("--{} has no effect on a step of job {}", given.option->name, number(job.id)));
    }
  }
  return {};
}

}  // namespace

void drop_unfit_variables(std::vector<Given>& variables, const Submission& typed) {
  std::string_view own_job;
  for (const Given& given : variables) {
    if (given.option->name == std::string_view{"jobid"}) own_job = given.value;
  }
  const Given* named_job = typed.find("jobid");
  const bool is_step = named_job != nullptr || !own_job.empty();
  const bool is_elsewhere = named_job != nullptr && !own_job.empty() && named_job->value != own_job;
  std::erase_if(variables, [&](const Given& given) {
    const std::string_view name = given.option->name;
    if (name == "jobid") return own_job.empty();
    return is_displaced(name, typed) || (is_step && is_among(name, kNotInherited)) ||
           (is_elsewhere && is_among(name, kSizeOfJob));
  });
}

Checked<StepSpec> step_of(const Submission& submission, Shape shape, const Job& job) {
  const bool owns_job = submission.job.id == JobId{};
  Group& group = shape.group;
  const bool asks_for_devices =
      submission.gres.size() + submission.gpus.size() + submission.gpus_per_node.size() != 0;
  StepSpec step{
      .distribution = shape.node_of_rank.empty() ? submission.layout.distribution : Distribution::Listed,
      .plane_size = submission.layout.plane_size,
      .node_of_rank = std::move(shape.node_of_rank),
      .relative_node = submission.relative_node,
      .overlap = submission.overlap,
      .no_devices = !owns_job && asks_for_devices && !names_devices(group)};
  // Counting CPUs implies --exact, and so does --exclusive within a job.
  const bool counts_cpus =
      group.per_task.cpus.whole() != 0 || (!owns_job && group.cpus_per_gpu != 0 && names_devices(group));
  step.exact = submission.exact ||
               (!submission.whole && (counts_cpus || (!owns_job && submission.sharing != Sharing::Shared)));
  if (owns_job) {
    take_whole_job(group, job);
  } else {
    if (auto fitted = fit_into_job(group, submission, job); !fitted) return refuse(fitted.error());
    step.time_limit = submission.time_limit;
  }
  group.per_node.cpus = {};
  // The job's CPUs were not dealt to its nodes by this list.
  if (step.distribution == Distribution::Listed) group.overcommit = true;
  step.shape = std::move(group);
  return step;
}

tl::unexpected<Refusal> refuse_step(const StepSpec& step, const Job& job, const Error& error) {
  const bool lacks_devices = error.fault == Fault::Unsatisfiable && names_devices(step.shape);
  const std::string words =
      lacks_devices                                ? slurm_words({.fault = Fault::UnknownDevice})
      : error.fault == Fault::TooManyCpusPerNode   ? slurm_words({.fault = Fault::TooManyCpus})
      : error.fault == Fault::TooMuchMemoryPerNode ? "Memory required by task is not available"
                                                   : slurm_words(error);
  auto refusal = refuse(fmt::format("Unable to create step for job {}: {}", number(job.id), words),
                        words == error.text() ? "" : error.text());
  if (lacks_devices && total_resources(job.run->slots).devices.empty()) {
    std::vector<std::string>& lines = refusal.value().lines;
    lines.emplace(lines.begin(), "error: Step requested GRES but job doesn't have GRES");
  }
  if (error.fault == Fault::Busy) refusal.value().status = chosen_status("SLURM_EXIT_IMMEDIATE");
  return refusal;
}

}  // namespace gangway::cli
