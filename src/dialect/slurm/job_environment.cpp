#include "dialect/slurm/job_environment.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/environment_block.h"
#include "base/host_list.h"
#include "base/text.h"
#include "dialect/slurm/file_pattern.h"
#include "dialect/slurm/gpu_binding.h"
#include "dialect/slurm/job_values.h"
#include "model/retry.h"

namespace gangway::slurm {
namespace {

using namespace std::string_view_literals;

// These lists hold beginnings of names, less "SLURM_".
constexpr std::array kStepNames{"STEP"sv,         "PROCID"sv,       "LOCALID"sv,      "NODEID"sv,
                                "GTIDS"sv,        "TASK_PID"sv,     "SRUN_COMM_"sv,   "LAUNCH_NODE_IPADDR"sv,
                                "PTY_"sv,         "CPUS_ON_NODE"sv, "GPUS_ON_NODE"sv, "SHARDS_ON_NODE"sv,
                                "TOPOLOGY_ADDR"sv};
constexpr std::array kJobNames{"JOB"sv,           "ARRAY_"sv,   "NTASKS"sv,         "NPROCS"sv,
                               "NNODES"sv,        "NODELIST"sv, "NODE_ALIASES"sv,   "CPUS_PER_"sv,
                               "GPUS"sv,          "MEM_PER_"sv, "TASKS_PER_NODE"sv, "TRES_PER_TASK"sv,
                               "RESTART_COUNT"sv, "HET_SIZE"sv, "GET_USER_ENV"sv};
// People also set these themselves, as defaults for srun, so they go only when they come from inside a job.
constexpr std::array kSettingNames{"CPU_BIND"sv,   "CPU_FREQ_REQ"sv, "MEM_BIND"sv,   "GPU_BIND"sv,
                                   "GPU_FREQ"sv,   "DIST"sv,         "OVERCOMMIT"sv, "OPEN_MODE"sv,
                                   "EXPORT_ENV"sv, "PROFILE"sv,      "CONTAINER"sv,  "THREADS_PER_CORE"sv,
                                   "NETWORK"sv,    "UMASK"sv,        "LABELIO"sv};
constexpr std::array kGpuVariables{"CUDA_VISIBLE_DEVICES"sv, "ROCR_VISIBLE_DEVICES"sv, "GPU_DEVICE_ORDINAL"sv,
                                   "ZE_AFFINITY_MASK"sv};

struct EchoedOption {
  std::string_view option;
  std::string_view variable;
};
constexpr std::array kEchoedOptions{
    EchoedOption{"container", "SLURM_CONTAINER"},
    EchoedOption{"cpu-freq", "SLURM_CPU_FREQ_REQ"},
    EchoedOption{"gpu-bind", "SLURM_GPU_BIND"},
    EchoedOption{"gpu-freq", "SLURM_GPU_FREQ"},
    EchoedOption{"gpus", "SLURM_GPUS"},
    EchoedOption{"gpus-per-node", "SLURM_GPUS_PER_NODE"},
    EchoedOption{"gpus-per-socket", "SLURM_GPUS_PER_SOCKET"},
    EchoedOption{"gpus-per-task", "SLURM_GPUS_PER_TASK"},
    EchoedOption{"mem-bind", "SLURM_MEM_BIND"},
    EchoedOption{"network", "SLURM_NETWORK"},
    EchoedOption{"ntasks-per-core", "SLURM_NTASKS_PER_CORE"},
    EchoedOption{"ntasks-per-socket", "SLURM_NTASKS_PER_SOCKET"},
    EchoedOption{"profile", "SLURM_PROFILE"},
};

template <std::size_t kCount>
bool is_among(std::string_view name, const std::array<std::string_view, kCount>& beginnings) {
  constexpr std::string_view kPrefix = "SLURM_";
  if (!name.starts_with(kPrefix)) return false;
  name.remove_prefix(kPrefix.size());
  return std::ranges::any_of(beginnings, [&](std::string_view start) { return name.starts_with(start); });
}

bool describes_another_job(std::string_view name, bool from_inside_a_job) {
  return is_among(name, kStepNames) || is_among(name, kJobNames) || name == "SLURMD_NODENAME" ||
         (from_inside_a_job && (is_among(name, kSettingNames) || contains(kGpuVariables, name)));
}

// "2(x3),1"
std::string run_lengths(const std::vector<std::int64_t>& counts) {
  std::string text;
  for (std::size_t first = 0, next = 0; first < counts.size(); first = next) {
    while (next < counts.size() && counts[next] == counts[first]) ++next;
    if (first > 0) text += ',';
    text += std::to_string(counts[first]);
    if (next - first > 1) text += fmt::format("(x{})", next - first);
  }
  return text;
}

template <class Count>
std::string per_node(const std::vector<Slot>& slots, const Count& count) {
  std::vector<std::int64_t> counts;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (i == 0 || slots[i].node != slots[i - 1].node) counts.push_back(0);
    counts.back() += count(slots[i]);
  }
  return run_lengths(counts);
}

std::string with_commas(const std::vector<IndexSet::Index>& ids) {
  std::string text;
  for (const IndexSet::Index id : ids) text += (text.empty() ? "" : ",") + std::to_string(id);
  return text;
}

bool counts_tasks(const Group& group) {
  return group.tasks.min != 0 || group.tasks_per_node != 0 || group.tasks_per_gpu != 0;
}

// As the job's user counts them.
std::int64_t cpus_in(const Slot& slot, const Job& job) {
  return std::max<std::int64_t>(slot.resources.cpus.whole() / cpu_factor(job.program->record), 1);
}

void set_unless_zero(Variables& out, std::string_view name, std::uint64_t value) {
  if (value != 0) out.set(name, value);
}

void set_unless_empty(Variables& out, std::string_view name, std::string_view value) {
  if (!value.empty()) out.set(name, value);
}

void set_task_count(Variables& out, std::uint32_t tasks) {
  out.set("SLURM_NTASKS", tasks);
  out.set("SLURM_NPROCS", tasks);
}

void describe_array(Variables& out, const ArrayPart& part, const DialectRecord& record) {
  out.set("SLURM_ARRAY_JOB_ID", number(part.array));
  out.set("SLURM_ARRAY_TASK_ID", part.indices.front());
  out.set("SLURM_ARRAY_TASK_COUNT", part.count);
  out.set("SLURM_ARRAY_TASK_MIN", part.min);
  out.set("SLURM_ARRAY_TASK_MAX", part.max);
  out.set("SLURM_ARRAY_TASK_STEP", part.step);
  const std::vector<std::string_view> whole = split(record.find(kWholeArrayKey).value_or(""), ',');
  if (whole.size() != 4) return;
  out.set("SLURM_ARRAY_TASK_COUNT", whole[0]);
  out.set("SLURM_ARRAY_TASK_MIN", whole[1]);
  out.set("SLURM_ARRAY_TASK_MAX", whole[2]);
  out.set("SLURM_ARRAY_TASK_STEP", whole[3]);
}

void describe_job(Variables& out, const Job& job, std::string_view cluster) {
  const std::vector<std::string> nodes = node_names(job.run->slots);
  const std::string node_list = fold_host_list(nodes);
  out.set("SLURM_CLUSTER_NAME", cluster);
  out.set("SLURM_JOB_ID", number(job.id));
  out.set("SLURM_JOBID", number(job.id));
  out.set("SLURM_JOB_NAME", job.name);
  out.set("SLURM_JOB_PARTITION", job.run->partition);
  out.set("SLURM_JOB_NODELIST", node_list);
  out.set("SLURM_NODELIST", node_list);
  out.set("SLURM_JOB_NUM_NODES", nodes.size());
  out.set("SLURM_JOB_CPUS_PER_NODE",
          per_node(job.run->slots, [&](const Slot& slot) { return cpus_in(slot, job); }));
  out.set("SLURM_SUBMIT_DIR", job.program->submit_dir);
  out.set("SLURM_SUBMIT_HOST", job.program->submit_host);
  set_unless_empty(out, "SLURM_JOB_ACCOUNT", job.terms->account);
  out.set("SLURM_JOB_QOS", job.terms->priority_class.empty() ? "normal"sv : job.terms->priority_class);
  set_unless_empty(out, "SLURM_JOB_RESERVATION", job.request->reservation);
  set_unless_empty(out, "SLURM_JOB_DEPENDENCY", job.program->record.find("dependency").value_or(""));
  set_unless_empty(out, "SLURM_JOB_LICENSES", job.program->record.find("licenses").value_or(""));
  set_unless_zero(out, "SLURM_RESTART_COUNT", restart_count(job));
  out.set("SLURM_JOB_START_TIME", unix_seconds(job.run->start));
  // Slurm takes a job with no limit to end in a year.
  const Instant end = limit_reached_at(job);
  out.set("SLURM_JOB_END_TIME", unix_seconds(end == kNever ? job.run->start + std::chrono::days{365} : end));
  if (job.array->is_task) describe_array(out, *job.array, job.program->record);
}

void describe_memory(Variables& out, const Group& group, std::uint32_t factor) {
  if (group.all_memory || group.per_node.memory.count != 0) {
    out.set("SLURM_MEM_PER_NODE", group.per_node.memory.mib());
  }
  set_unless_zero(out, "SLURM_MEM_PER_CPU", Bytes{group.memory_per_cpu.count * factor}.mib());
  set_unless_zero(out, "SLURM_MEM_PER_GPU", group.memory_per_gpu.mib());
}

void describe_distribution(Variables& out, std::string_view typed) {
  constexpr std::string_view kPlane = "plane=";
  if (typed.starts_with(kPlane)) {
    out.set("SLURM_DISTRIBUTION", "plane");
    out.set("SLURM_DIST_PLANESIZE", typed.substr(kPlane.size()));
  } else {
    out.set("SLURM_DISTRIBUTION", typed);
  }
}

// Each of these is set only where its option was given.
void describe_options(Variables& out, const Group& group, const Program& program) {
  const std::uint32_t factor = cpu_factor(program.record);
  const std::int64_t cpus = group.per_task.cpus.whole() / factor;
  if (cpus != 0 && !program.record.find(kImpliedCpusKey)) {
    out.set("SLURM_CPUS_PER_TASK", cpus);
    out.set("SLURM_TRES_PER_TASK", fmt::format("cpu={}", cpus));
  }
  set_unless_zero(out, "SLURM_NTASKS_PER_NODE", group.tasks_per_node);
  set_unless_zero(out, "SLURM_NTASKS_PER_GPU", group.tasks_per_gpu);
  set_unless_zero(out, "SLURM_CPUS_PER_GPU", group.cpus_per_gpu / factor);
  set_unless_zero(out, "SLURM_THREADS_PER_CORE", threads_asked(program.record));
  if (group.overcommit) out.set("SLURM_OVERCOMMIT", "1");
  describe_memory(out, group, factor);
  for (const auto& [option, variable] : kEchoedOptions) {
    if (const auto typed = program.record.find(option)) out.set(variable, *typed);
  }
  if (const auto typed = program.record.find("distribution")) describe_distribution(out, *typed);
}

// What a script needs to know in order to start steps.
void describe_allocation(Variables& out, const Job& job) {
  const Group& group = first_group(job);
  const std::vector<Slot>& slots = job.run->slots;
  out.set("SLURM_NNODES", node_names(slots).size());
  out.set("SLURM_NODE_ALIASES", "(null)");
  if (counts_tasks(group)) set_task_count(out, total_tasks(slots));
  // With no count of tasks it tells mpirun how many would fit.
  out.set("SLURM_TASKS_PER_NODE", per_node(slots, [&](const Slot& slot) -> std::int64_t {
            if (counts_tasks(group)) return slot.tasks;
            return std::max<std::int64_t>(1, slot.resources.cpus.whole() / cpus_per_task(group).whole());
          }));
  describe_options(out, group, *job.program);
  if (!names_memory(group))
    set_unless_zero(out, "SLURM_MEM_PER_CPU", job.terms->default_memory_per_cpu.mib());
}

void describe_node(Variables& out, const Job& job, const Slot& slot) {
  out.set("SLURMD_NODENAME", slot.node);
  out.set("SLURM_TOPOLOGY_ADDR", slot.node);
  out.set("SLURM_TOPOLOGY_ADDR_PATTERN", "node");
  out.set("SLURM_CPUS_ON_NODE", cpus_in(slot, job));
  out.set("SLURM_JOB_USER", job.user->name);
  if (job.user->uid) out.set("SLURM_JOB_UID", *job.user->uid);
  if (job.user->gid) out.set("SLURM_JOB_GID", *job.user->gid);
  out.set("SLURM_PRIO_PROCESS", "0");
  out.set("SLURM_OOM_KILL_STEP", "0");
}

void ensure_scratch_directory(Variables& out, std::string_view inherited) {
  if (!find_variable(inherited, "TMPDIR")) out.set("TMPDIR", "/tmp");
}

void describe_gpus(Variables& out, std::string_view list_name, const IndexSet& gpus) {
  if (gpus.empty()) return;
  out.set(list_name, with_commas(gpus.to_vector()));
  out.set("SLURM_GPUS_ON_NODE", gpus.size());
}

void describe_step(Variables& out, const Step& step, std::size_t slot) {
  const std::vector<std::string> nodes = node_names(step.slots);
  const std::string tasks_per_node = per_node(step.slots, [](const Slot& each) { return each.tasks; });
  out.set("SLURM_STEP_ID", number(step.key.step));
  out.set("SLURM_STEPID", number(step.key.step));
  out.set("SLURM_STEP_NODELIST", fold_host_list(nodes));
  out.set("SLURM_STEP_NUM_NODES", nodes.size());
  out.set("SLURM_STEP_NUM_TASKS", total_tasks(step.slots));
  out.set("SLURM_STEP_TASKS_PER_NODE", tasks_per_node);
  out.set("SLURM_NODEID", slot);
  out.set("SLURM_GTIDS", with_commas(step.ranks[slot].to_vector()));
  const std::string_view launcher = step.spec->program.launch_address;
  for (const char* name : {"SLURM_LAUNCH_NODE_IPADDR", "SLURM_SRUN_COMM_HOST"})
    out.set(name, launcher.empty() ? "127.0.0.1"sv : launcher);
  out.set("SLURM_UMASK", fmt::format("{:04o}", step.spec->program.umask));
  if (step.spec->program.record.find(kLabelKey)) out.set("SLURM_LABELIO", "1");
  if (step.spec->program.record.find("preserve-env")) return;
  out.set("SLURM_NNODES", nodes.size());
  out.set("SLURM_TASKS_PER_NODE", tasks_per_node);
  set_task_count(out, total_tasks(step.slots));
}

bool is_from_inside_a_job(std::string_view inherited) {
  return find_variable(inherited, "SLURM_JOB_ID").has_value();
}

}  // namespace

std::string allocation_environment(std::string_view inherited, const Job& job, std::string_view cluster) {
  Variables out;
  describe_job(out, job, cluster);
  describe_allocation(out, job);
  const bool nested = is_from_inside_a_job(inherited);
  return out.over(inherited, [&](std::string_view name) { return describes_another_job(name, nested); });
}

std::string batch_environment(std::string_view inherited, const Job& job, const Host& host) {
  const Program& program = *job.program;
  const Slot& slot = job.run->slots.front();
  Variables out;
  describe_job(out, job, host.cluster);
  describe_allocation(out, job);
  describe_node(out, job, slot);
  // A login environment brings its own.
  if (!program.login_environment) ensure_scratch_directory(out, inherited);
  for (const char* name : {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_GTIDS"})
    out.set(name, "0");
  out.set("ENVIRONMENT", "BATCH");
  out.set("HOSTNAME", host.node);
  describe_gpus(out, "SLURM_JOB_GPUS", gpus_in(slot));
  if (program.append || program.record.find("open-mode"))
    out.set("SLURM_OPEN_MODE", program.append ? "a" : "t");
  if (program.login_environment) out.set("SLURM_GET_USER_ENV", "1");
  set_unless_empty(out, "SLURM_EXPORT_ENV", program.record.find("export").value_or(""));

  const bool nested = is_from_inside_a_job(inherited);
  return out.over(inherited, [&](std::string_view name) {
    return describes_another_job(name, nested) || (host.has_gpus && contains(kGpuVariables, name));
  });
}

std::string step_environment(std::string_view inherited, const Job& job, const Step& step, std::size_t slot,
                             const Host& host) {
  const bool nested = is_from_inside_a_job(inherited);
  const bool same_job = find_variable(inherited, "SLURM_JOB_ID") == std::to_string(number(job.id));
  const Group& shape = step.spec->shape;
  Variables out;
  describe_job(out, job, host.cluster);
  // Lightning's users rename the job in its environment, to be taken for interactive.
  if (const auto name = find_variable(inherited, "SLURM_JOB_NAME"); name && same_job) {
    out.set("SLURM_JOB_NAME", *name);
  }
  if (!same_job) {
    Group asked = first_group(job);
    if (names_memory(shape)) asked = shape;
    describe_options(out, asked, *job.program);
  }
  describe_options(out, shape, step.spec->program);
  describe_node(out, job, step.slots[slot]);
  ensure_scratch_directory(out, inherited);
  describe_step(out, step, slot);
  describe_gpus(out, "SLURM_STEP_GPUS", step_gpus(job, step, slot));

  return out.over(inherited, [&](std::string_view name) {
    if (host.has_gpus && contains(kGpuVariables, name)) return true;
    if (!same_job) return describes_another_job(name, nested);
    return is_among(name, kStepNames) || (names_memory(shape) && name.starts_with("SLURM_MEM_PER_"));
  });
}

std::string task_environment(std::uint32_t local_rank, std::uint32_t rank) {
  Variables out;
  out.set("SLURM_PROCID", rank);
  out.set("SLURM_LOCALID", local_rank);
  return out.block();
}

}  // namespace gangway::slurm
