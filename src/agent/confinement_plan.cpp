#include "agent/confinement_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/device_plan.h"
#include "agent/node_layout.h"
#include "agent/pbs_plan.h"
#include "base/text.h"
#include "dialect/slurm/gpu_binding.h"
#include "model/slot_sum.h"

namespace gangway::agent {
namespace {

using slurm::Binding;
using slurm::Threads;

// A shell and a few commands must fit, whatever was asked. Slurm has the same least limit.
constexpr Bytes kLeastMemoryLimit = 30_MiB;

// A step on this node.
struct Placement {
  const LaunchStep& order;
  std::uint32_t slot = 0;
  const Slot& of_job;
  const LaunchSite& site;
  const NodeLayout& layout = site.machine->layout();
  const Confinement& wanted = site.rules.execution.confinement;

  [[nodiscard]] bool is_batch() const { return order.step.key.step == kBatchStep; }
  [[nodiscard]] const Slot& of_step() const { return is_batch() ? of_job : order.step.slots[slot]; }
  [[nodiscard]] const DialectRecord& record() const {
    return is_batch() ? order.job.program->record : order.step.spec->program.record;
  }
  [[nodiscard]] bool has_real_cpus() const { return layout.why_cpus_are_believed.empty(); }
};

bool hides_devices(const LaunchSite& site) {
  return site.rules.execution.confinement.devices &&
         site.machine->layout().why_devices_are_believed.empty() &&
         site.machine->keeper_lacks().devices.empty();
}

Threads threads_of(const Slot& slot, const NodeLayout& layout) {
  Threads threads;
  slot.cpu_ids.for_each([&](IndexSet::Index id) {
    if (id < layout.cpus.size())
      threads.insert(threads.end(), layout.cpus[id].begin(), layout.cpus[id].end());
  });
  return threads;
}

void plan_memory_notices(wire::KeeperLaunch& launch, const Placement& place, Bytes limit) {
  if (is_from_pbs(place.order)) {
    launch.out_of_memory_notice = fmt::format("{}job killed: mem {}mb exceeded limit {}mb\n",
                                              launch.error_prefix, wire::kPeakBlank, limit.mib());
    launch.full_node_notice =
        fmt::format("{}job killed: node {} ran out of memory, while the job's peak was {}mb\n",
                    launch.error_prefix, place.site.node, wire::kPeakBlank);
    return;
  }
  const StepKey& key = place.order.step.key;
  const std::string opening = fmt::format(
      "{0}Detected {1} oom-kill event(s) in StepId={2}.{3}. Some of your processes may have been killed by "
      "the cgroup out-of-memory handler.\n{0}On {4}",
      launch.error_prefix, wire::kKillsBlank, number(key.job),
      place.is_batch() ? "batch" : std::to_string(number(key.step)), place.site.node);
  launch.out_of_memory_notice = fmt::format(
      "{} the job ran out of memory, with a limit of {}M and a peak of {}M; ask for more with --mem\n",
      opening, limit.mib(), wire::kPeakBlank);
  launch.full_node_notice = fmt::format(
      "{} the node ran out of memory, while the job's peak was {}M; {}\n", opening, wire::kPeakBlank,
      limit.count == 0 ? "reserve what it needs with --mem"
                       : "that is within its limit, so tell an administrator");
}

// What follows the job's own directory in TMPDIR. Empty if the submitter has chosen another place.
std::optional<std::string_view> private_tmp_suffix(std::string_view environment) {
  const std::string_view inherited = find_variable(environment, "TMPDIR").value_or("");
  if (inherited.empty() || inherited == "/tmp" || inherited == "/tmp/") return "";
  // It is within another job's, or this job's on another node: PLACE/PREFIX.../JOB/SUFFIX.
  const std::size_t home = inherited.find(fmt::format("/{}", wire::kScratchPrefix));
  const std::size_t job = home == std::string_view::npos ? home : inherited.find('/', home + 1);
  if (job == std::string_view::npos) return std::nullopt;
  return inherited.substr(std::min(inherited.find('/', job + 1), inherited.size()));
}

wire::EnclosureOrder enclosure_for(const Job& job, const Slot& of_job, std::string_view environment,
                                   const LaunchSite& site) {
  const Confinement& wanted = site.rules.execution.confinement;
  const NodeLayout& layout = site.machine->layout();
  wire::EnclosureOrder enclosure;
  enclosure.ends_with_steps = job.kind == JobKind::SingleStep ||
                              (job.kind == JobKind::Batch && of_job.node == job.run->slots.front().node);
  if (const auto suffix = wanted.private_tmp ? private_tmp_suffix(environment) : std::nullopt) {
    enclosure.tmp_place = wanted.tmp_dir;
    enclosure.tmp_suffix = *suffix;
    enclosure.tmp_tag = site.cluster_tag;
  }
  if (!wanted.cpus && !wanted.memory && !wanted.devices) return enclosure;
  wire::JobBounds& bounds = enclosure.bounds.emplace();
  if (wanted.cpus && layout.why_cpus_are_believed.empty())
    bounds.cpus = slurm::ids_of(threads_of(of_job, layout));
  if (wanted.memory && of_job.resources.memory.count != 0)
    bounds.memory = std::max(of_job.resources.memory, kLeastMemoryLimit);
  if (hides_devices(site)) bounds.hidden_devices = devices_to_hide(layout, of_job);
  return enclosure;
}

// All that the job has on the node.
std::optional<Slot> share_of(const Job& job, std::string_view node) {
  std::optional<Slot> share;
  for (const Slot& one : job.run->slots) {
    if (one.node != node) continue;
    if (share) {
      add_to_slot(*share, one);
    } else {
      share = one;
    }
  }
  return share;
}

// CUDA would otherwise count the fastest first.
void order_gpus(Variables& out, const NodeLayout& layout) {
  const auto all = layout.devices.find(kGpu);
  if (all != layout.devices.end() && all->second.front().maker == Device::Maker::Nvidia)
    out.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
}

slurm::StepCpus step_cpus(const Placement& place, std::size_t tasks) {
  const DialectRecord& record = place.record();
  const bool has_own_say = record.find("hint") || record.find("threads-per-core");
  const std::uint32_t per_core = slurm::threads_asked(has_own_say ? record : place.order.job.program->record);
  Threads all = threads_of(place.of_step(), place.layout);
  slurm::StepCpus step{.threads = slurm::thinned(all, per_core), .tasks = static_cast<std::uint32_t>(tasks)};
  if (place.is_batch() || all.empty()) return step;
  const Group& shape = place.order.step.spec->shape;
  const auto cpus = static_cast<std::uint32_t>(cpus_per_task(shape).whole()) / slurm::cpu_factor(record);
  const auto threads_per_cpu =
      static_cast<std::uint32_t>(step.threads.size() / place.of_step().cpu_ids.size());
  step.threads_per_task = std::max(cpus, 1U) * std::max(threads_per_cpu, 1U);
  // Tasks that must share a core are better off on a thread each.
  if (tasks * step.threads_per_task > step.threads.size()) step.threads = std::move(all);
  return step;
}

// A script is bound to nothing smaller than its job: its options are defaults for its steps.
Result<Binding> binding_asked(const Placement& place, std::string_view option,
                              Result<Binding> (*parse)(std::string_view)) {
  return place.is_batch() ? Binding{} : parse(place.record().find(option).value_or(""));
}

std::string binding_report(std::string_view what, std::string_view how, const Placement& place,
                           const wire::TaskLaunch& task, std::size_t local_rank, const IndexSet& members) {
  return fmt::format("{}={} - {}, task {:2} {:2} [{}]: mask {}{}\n", what, how, place.site.node, task.rank,
                     local_rank, wire::kPidBlank, lower_case(slurm::mask_text(members)),
                     how == "NONE" ? "" : " set");
}

Result<std::vector<Threads>> plan_cpus(wire::KeeperLaunch& launch, const Placement& place,
                                       Variables& shared) {
  const Result<Binding> binding = binding_asked(place, "cpu-bind", slurm::parse_cpu_binding);
  if (!binding) return fail(binding.error());
  Result<std::vector<Threads>> bound = slurm::bind_cpus(*binding, step_cpus(place, launch.tasks.size()));
  if (!bound) return bound;
  const bool is_given = binding->kind != Binding::Kind::NotGiven;
  const bool is_none = binding->kind == Binding::Kind::None;
  const bool applies = place.has_real_cpus() && (place.wanted.cpus || (is_given && !is_none));
  for (std::size_t i = 0; i < launch.tasks.size(); ++i) {
    wire::TaskLaunch& task = launch.tasks[i];
    const IndexSet ids = slurm::ids_of((*bound)[i]);
    // A cpuset binds those that enter it.
    const bool is_implied = launch.enclosure->bounds && ids == launch.enclosure->bounds->cpus &&
                            place.site.machine->keeper_lacks().cpus.empty();
    if (applies && !is_implied) task.cpus = ids;
    if (binding->is_verbose)
      task.greeting += binding_report("cpu-bind", is_none ? "NONE" : "MASK", place, task, i, ids);
  }
  if (is_given || binding->is_verbose) {
    std::uint32_t width = 0;
    for (const Threads& cpu : place.layout.cpus) width = std::max(width, cpu.back().id + 1);
    slurm::describe_cpu_binding(shared, *binding, *bound, width);
  }
  return bound;
}

Result<> plan_memory(wire::KeeperLaunch& launch, const Placement& place, const std::vector<Threads>& bound,
                     Variables& shared) {
  if (place.is_batch() || !place.record().find("mem-bind")) return {};
  const Result<Binding> binding = binding_asked(place, "mem-bind", slurm::parse_memory_binding);
  if (!binding) return fail(binding.error());
  const IndexSet& all = place.layout.memory_domains;
  for (std::uint32_t i = 0; i < launch.tasks.size(); ++i) {
    wire::TaskLaunch& task = launch.tasks[i];
    const Result<IndexSet> domains = slurm::bind_memory(*binding, i, bound[i], all);
    if (!domains) return fail(domains.error());
    // With one domain there is nothing to choose, and the kernel may not know the call.
    if (place.has_real_cpus() && all.size() > 1) task.memory_nodes = *domains;
    task.only_prefers_memory = binding->only_prefers;
    if (!binding->is_verbose) continue;
    task.greeting += domains->empty() ? binding_report("mem-bind", "NONE", place, task, i, all)
                                      : binding_report("mem-bind", "MASK", place, task, i, *domains);
  }
  slurm::describe_memory_binding(shared, *binding);
  return {};
}

Result<> plan_gpus(wire::KeeperLaunch& launch, const Placement& place, const std::vector<Threads>& bound,
                   Variables& shared) {
  const LaunchStep& order = place.order;
  const auto all = place.layout.devices.find(kGpu);
  launch.gpus =
      place.is_batch() ? slurm::gpus_in(place.of_job) : slurm::step_gpus(order.job, order.step, place.slot);
  if (launch.gpus.empty() || all == place.layout.devices.end()) return {};
  const Result<Binding> binding = binding_asked(place, "gpu-bind", slurm::parse_gpu_binding);
  if (!binding) return fail(binding.error());
  std::vector<slurm::StepGpu> gpus;
  launch.gpus.for_each([&](IndexSet::Index id) {
    gpus.push_back({id, id < all->second.size() ? all->second[id].domain : std::nullopt});
  });
  const Result<std::vector<IndexSet>> chosen =
      slurm::bind_gpus(*binding, place.is_batch() ? Group{} : order.step.spec->shape, gpus, bound);
  if (!chosen) return fail(chosen.error());

  order_gpus(shared, place.layout);
  const IndexSet reachable = hides_devices(place.site) ? slurm::gpus_in(place.of_job) : IndexSet{};
  for (std::size_t i = 0; i < launch.tasks.size(); ++i) {
    const IndexSet& own = (*chosen)[i];
    Variables variables;
    const std::string list = show_gpus(variables, place.layout, own, reachable);
    launch.tasks[i].environment += variables.block();
    if (!binding->is_verbose) continue;
    launch.tasks[i].greeting +=
        fmt::format("gpu-bind: usable_gres={}; bit_alloc={}; local_inx={}; global_list={}; local_list={}\n",
                    slurm::mask_text(own), slurm::mask_text(launch.gpus), gpus.size(), own.to_string(), list);
  }
  return {};
}

}  // namespace

wire::EnclosureOrder plan_whole_job(Variables& out, const Job& job, const LaunchSite& site) {
  const Slot of_job = share_of(job, site.node).value_or(Slot{});
  const NodeLayout& layout = site.machine->layout();
  show_listed_devices(out, layout, of_job);
  if (const IndexSet gpus = slurm::gpus_in(of_job); !gpus.empty()) {
    order_gpus(out, layout);
    show_gpus(out, layout, gpus, hides_devices(site) ? gpus : IndexSet{});
  }
  return enclosure_for(job, of_job, {}, site);
}

void plan_confinement(wire::KeeperLaunch& launch, const LaunchStep& order, std::uint32_t slot,
                      const LaunchSite& site) {
  const std::optional<Slot> of_job = share_of(order.job, site.node);
  if (!of_job) return;
  const Placement place{.order = order, .slot = slot, .of_job = *of_job, .site = site};
  launch.enclosure = enclosure_for(order.job, *of_job, launch.environment, site);
  if (launch.enclosure->bounds) plan_memory_notices(launch, place, launch.enclosure->bounds->memory);

  Variables shared;
  show_listed_devices(shared, place.layout, place.of_step());
  const Result<> planned = plan_cpus(launch, place, shared).and_then([&](const std::vector<Threads>& bound) {
    return plan_memory(launch, place, bound, shared).and_then([&] {
      return plan_gpus(launch, place, bound, shared);
    });
  });
  if (!planned) launch.refusal = planned.error().text();
  if (!shared.block().empty()) launch.environment = shared.over(launch.environment);
}

}  // namespace gangway::agent
