#include "dialect/slurm/cpu_binding.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/text.h"

namespace gangway::slurm {
namespace {

using Kind = Binding::Kind;
using Part = std::uint32_t HardwareThread::*;

IndexSet parts_of(const Threads& threads, Part part) {
  IndexSet parts;
  for (const HardwareThread& thread : threads) parts.insert(thread.*part);
  return parts;
}

Threads within(const Threads& threads, Part part, const IndexSet& parts) {
  Threads kept;
  std::ranges::copy_if(threads, std::back_inserter(kept),
                       [&](const HardwareThread& thread) { return parts.contains(thread.*part); });
  return kept;
}

std::vector<Threads> split_by(const Threads& threads, Part part) {
  std::vector<Threads> groups;
  for (const HardwareThread& thread : threads) {
    auto group = std::find_if(groups.rbegin(), groups.rend(),
                              [&](const Threads& one) { return one.front().*part == thread.*part; });
    (group == groups.rend() ? groups.emplace_back() : *group).push_back(thread);
  }
  return groups;
}

// Each task takes the next `each` units, and they start again when they run out.
std::vector<Threads> deal(const std::vector<Threads>& units, std::size_t tasks, std::size_t each) {
  std::vector<Threads> dealt(tasks);
  for (std::size_t task = 0; task < tasks; ++task) {
    for (std::size_t i = 0; i < std::min(each, units.size()); ++i) {
      const Threads& unit = units[(task * each + i) % units.size()];
      dealt[task].insert(dealt[task].end(), unit.begin(), unit.end());
    }
  }
  return dealt;
}

// Tasks share a core, a domain or a socket only when there are too few to go round.
std::vector<Threads> bind_to_whole(Part part, const StepCpus& step) {
  const std::vector<Threads> units = split_by(step.threads, part);
  const std::size_t unit_size = step.threads.size() / units.size();
  const std::size_t each = (step.threads_per_task + unit_size - 1) / unit_size;
  if (each * step.tasks <= units.size()) return deal(units, step.tasks, each);
  std::vector<Threads> tasks;
  const std::size_t needed = std::size_t{step.tasks} * step.threads_per_task;
  for (std::size_t task = 0; task < step.tasks; ++task) {
    // Spread evenly where threads are left over.
    const std::size_t first = task * std::max(needed, step.threads.size()) / step.tasks;
    IndexSet parts;
    for (std::size_t i = 0; i < std::min<std::size_t>(step.threads_per_task, step.threads.size()); ++i)
      parts.insert(step.threads[(first + i) % step.threads.size()].*part);
    tasks.push_back(within(step.threads, part, parts));
  }
  return tasks;
}

std::vector<Threads> bind_to_threads(const StepCpus& step) {
  return deal(split_by(step.threads, &HardwareThread::id), step.tasks, step.threads_per_task);
}

Result<std::vector<Threads>> bind_as_listed(const Binding& binding, Part part, const StepCpus& step) {
  std::vector<Threads> tasks;
  for (std::size_t task = 0; task < step.tasks; ++task) {
    tasks.push_back(within(step.threads, part, binding.list[task % binding.list.size()]));
    if (!tasks.back().empty()) continue;
    return fail(Fault::Invalid, "CPU binding outside of job step allocation, allocated CPUs are: " +
                                    mask_text(ids_of(step.threads)) + '.');
  }
  return tasks;
}

std::vector<Threads> bind_if_they_fit(const StepCpus& step) {
  const std::size_t needed = std::size_t{step.tasks} * step.threads_per_task;
  if (step.tasks > 1 && needed == step.threads.size()) return bind_to_threads(step);
  if (step.tasks > 1) {
    const std::vector<Threads> cores = split_by(step.threads, &HardwareThread::core);
    if (needed == cores.size()) return deal(cores, step.tasks, step.threads_per_task);
  }
  return std::vector<Threads>(step.tasks, step.threads);
}

void describe(Variables& out, std::string_view name, const Binding& binding, std::string_view type,
              const std::vector<std::string>& masks) {
  const std::string_view verbosity = binding.is_verbose ? "verbose" : "quiet";
  const std::string list = join(masks, ",");
  out.set(name, fmt::format("{},{}{}{}", verbosity, binding.only_prefers ? "prefer," : "", type, list));
  out.set(fmt::format("{}_VERBOSE", name), verbosity);
  out.set(fmt::format("{}_TYPE", name), type);
  out.set(fmt::format("{}_LIST", name), list);
}

}  // namespace

IndexSet ids_of(const Threads& threads) { return parts_of(threads, &HardwareThread::id); }

Threads thinned(Threads threads, std::uint32_t per_core) {
  if (per_core == 0) return threads;
  Threads kept;
  std::uint32_t place = 0;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    place = i > 0 && threads[i].core == threads[i - 1].core ? place + 1 : 0;
    if (place < per_core) kept.push_back(threads[i]);
  }
  return kept;
}

Result<std::vector<Threads>> bind_cpus(const Binding& binding, const StepCpus& step) {
  if (step.threads.empty()) return std::vector<Threads>(step.tasks);
  switch (binding.kind) {
    case Kind::NotGiven: return bind_if_they_fit(step);
    case Kind::Rank: return deal(split_by(step.threads, &HardwareThread::id), step.tasks, 1);
    case Kind::Threads: return bind_to_threads(step);
    case Kind::Cores: return bind_to_whole(&HardwareThread::core, step);
    case Kind::Domains: return bind_to_whole(&HardwareThread::domain, step);
    case Kind::Sockets: return bind_to_whole(&HardwareThread::socket, step);
    case Kind::DomainByRank: return deal(split_by(step.threads, &HardwareThread::domain), step.tasks, 1);
    case Kind::Listed: return bind_as_listed(binding, &HardwareThread::id, step);
    case Kind::ListedDomains: return bind_as_listed(binding, &HardwareThread::domain, step);
    default: return std::vector<Threads>(step.tasks, step.threads);
  }
}

Result<IndexSet> bind_memory(const Binding& binding, std::uint32_t local_rank, const Threads& own,
                             const IndexSet& domains) {
  if (binding.kind == Kind::Closest) return parts_of(own, &HardwareThread::domain);
  if (binding.kind == Kind::Rank) return IndexSet{domains.to_vector()[local_rank % domains.size()]};
  if (binding.kind != Kind::Listed) return IndexSet{};
  IndexSet listed = binding.list[local_rank % binding.list.size()] & domains;
  if (!listed.empty()) return listed;
  return fail(Fault::Invalid, "--mem-bind names memory that the node lacks",
              "its memory domains are " + domains.to_string());
}

void describe_cpu_binding(Variables& out, const Binding& binding, const std::vector<Threads>& tasks,
                          std::uint32_t width) {
  // The kernel takes no variable longer than 128 KiB.
  constexpr std::size_t kMostDigits = 100'000;
  const std::size_t digits = (width + 3) / 4;
  std::vector<std::string> masks;
  if (binding.kind != Kind::None && tasks.size() * (digits + 3) < kMostDigits) {
    for (const Threads& task : tasks) masks.push_back(mask_text(ids_of(task), digits));
  }
  describe(out, "SLURM_CPU_BIND", binding, masks.empty() ? "none" : "mask_cpu:", masks);
}

void describe_memory_binding(Variables& out, const Binding& binding) {
  std::vector<std::string> masks;
  masks.reserve(binding.list.size());
  for (const IndexSet& entry : binding.list) masks.push_back(mask_text(entry));
  const std::string_view type = binding.kind == Kind::Closest  ? "local"
                                : binding.kind == Kind::Rank   ? "rank"
                                : binding.kind == Kind::Listed ? "mask_mem:"
                                                               : "none";
  describe(out, "SLURM_MEM_BIND", binding, type, masks);
  if (binding.only_prefers) out.set("SLURM_MEM_BIND_PREFER", "prefer");
}

}  // namespace gangway::slurm
