#include "agent/machine.h"

#include <fmt/core.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <algorithm>
#include <map>

#include "agent/gpu_hiding.h"
#include "agent/gpu_watch.h"
#include "agent/node_layout.h"
#include "agent/stray_watch.h"
#include "base/version.h"
#include "os/clock.h"

namespace gangway::agent {
namespace {

struct sysinfo system_figures() {
  struct sysinfo figures{};
  ::sysinfo(&figures);
  return figures;
}

std::vector<Device> find_gpus() {
  std::vector<Device> gpus = find_nvidia_gpus();
  // Beside NVIDIA's cards, an AMD GPU is most often the one in the processor, and not meant for jobs.
  return gpus.empty() ? find_amd_gpus() : gpus;
}

// How many CPUs each core or socket has, if all have as many.
std::optional<std::uint32_t> cpus_in_each(std::uint32_t slurm::HardwareThread::* part,
                                          const NodeLayout& layout) {
  std::map<std::uint32_t, std::uint32_t> counts;
  for (const slurm::Threads& cpu : layout.cpus) ++counts[cpu.front().*part];
  const std::uint32_t first = counts.begin()->second;
  const bool is_even = std::ranges::all_of(counts, [&](const auto& one) { return one.second == first; });
  return is_even ? std::optional{first} : std::nullopt;
}

void describe_layout(NodeSpec& spec, const NodeLayout& layout) {
  const auto cpus = static_cast<std::uint32_t>(layout.cpus.size());
  spec.capacity = {.cpus = Quantity::of(cpus), .memory = layout.memory};
  spec.sockets = cpus / cpus_in_each(&slurm::HardwareThread::socket, layout).value_or(cpus);
  spec.threads_per_core = cpus_in_each(&slurm::HardwareThread::core, layout).value_or(1);
  spec.numa_nodes = static_cast<std::uint32_t>(layout.memory_domains.size());
  std::vector<DeviceCount>& counts = spec.capacity.devices;
  for (const auto& [kind, devices] : layout.devices) {
    for (const Device& device : devices) {
      if (counts.empty() || counts.back().kind != kind || counts.back().model != device.model)
        counts.push_back({.kind = kind, .model = device.model});
      counts.back().count.thousandths += Quantity::of(1).thousandths;
    }
  }
}

std::vector<std::string> list_unenforced(const Confinement& wanted, const NodeLayout& layout,
                                         const wire::Unenforced& by_keeper) {
  std::vector<std::string> lines;
  const auto add = [&](std::string_view limit, bool is_wanted, const std::string& believed,
                       const std::string& lacking) {
    const std::string why = !is_wanted          ? fmt::format("isolation.{} is off", limit)
                            : !believed.empty() ? believed
                                                : lacking;
    if (!why.empty()) lines.push_back(fmt::format("{}: {}", limit, why));
  };
  add("cpus", wanted.cpus, layout.why_cpus_are_believed, by_keeper.cpus);
  add("memory", wanted.memory, "", by_keeper.memory);
  if (!layout.devices.empty())
    add("devices", wanted.devices, layout.why_devices_are_believed, by_keeper.devices);
  return lines;
}

}  // namespace

struct Machine::Inner {
  Inner(net::Loop& loop, Options given)
      : options{std::move(given)},
        gpu_watch{loop,
                  [this](wire::GpuSamples samples) {
                    if (keeper && keeper_is_current) keeper(std::move(samples));
                  }},
        stray_watch{loop, options, [this] { on_strays(); }},
        hider{loop, options.directory.spool(options.name)} {}

  Options options;
  Instant started = os::now();
  // Looked for once: running jobs hold CPUs and GPUs by their numbers.
  Result<Topology> topology = find_topology();
  std::vector<Device> gpus = find_gpus();
  NodeLayout layout;
  wire::Unenforced keeper_lacks;
  bool keeper_is_current = false;
  std::function<void(const wire::ToKeeper&)> keeper;
  GpuWatch gpu_watch;
  std::function<void()> on_strays = [] {};
  StrayWatch stray_watch;
  GpuHider hider;
};

Machine::Machine(net::Loop& loop, Options options)
    : inner_{std::make_unique<Inner>(loop, std::move(options))} {}
Machine::~Machine() = default;

void Machine::send_samples_to(std::function<void(const wire::ToKeeper&)> keeper) {
  inner_->keeper = std::move(keeper);
}

void Machine::keeper_found(const wire::Inventory& inventory) {
  const std::string old = "the keeper is from a version without cgroups";
  inner_->keeper_is_current = inventory.unenforced.has_value();
  inner_->keeper_lacks = inventory.unenforced.value_or(wire::Unenforced{old, old, old});
  inner_->gpu_watch.remove_users();
  for (const wire::KeptStep& step : inventory.running) {
    if (step.has_gpus) inner_->gpu_watch.add_user(step.key);
  }
}

Result<NodeSpec> Machine::describe(const NodeRules& rules) {
  if (!inner_->topology) return fail(inner_->topology.error());
  Result<NodeLayout> laid_out = lay_out_node(inner_->options, rules, *inner_->topology, inner_->gpus);
  if (!laid_out) return fail(laid_out.error());
  const NodeLayout& layout = inner_->layout = std::move(*laid_out);
  const auto gpus = layout.devices.find(kGpu);
  inner_->gpu_watch.watch(gpus == layout.devices.end() ? std::vector<Device>{} : gpus->second);

  utsname names{};
  ::uname(&names);
  NodeSpec spec{.name = inner_->options.name,
                .host_name = names.nodename,
                .architecture = names.machine,
                .operating_system = fmt::format("{} {} {}", names.sysname, names.release, names.version),
                .agent_version = std::string{version()},
                .booted = os::now() - std::chrono::seconds{system_figures().uptime},
                .agent_started = inner_->started,
                .unenforced = list_unenforced(rules.execution.confinement, layout, inner_->keeper_lacks)};
  describe_layout(spec, layout);
  inner_->stray_watch.watch(layout, rules.execution.health);
  for (std::string& gap : inner_->hider.follow(rules.hide_gpus, layout))
    spec.unenforced.push_back(std::move(gap));
  return spec;
}

std::string Machine::check_gpus() { return inner_->gpu_watch.check(); }

const std::vector<Stray>& Machine::strays() const { return inner_->stray_watch.strays(); }
void Machine::tell_of_strays(std::function<void()> on_change) { inner_->on_strays = std::move(on_change); }

void Machine::check_devices(const LaunchStep& order, std::function<void(const std::string& fault)> then) {
  std::vector<DeviceIds> given;
  for (const Slot& slot : order.job.run->slots) {
    if (slot.node == inner_->options.name)
      given.insert(given.end(), slot.device_ids.begin(), slot.device_ids.end());
  }
  if (given.empty()) return then({});
  inner_->stray_watch.look([this, given = std::move(given), then = std::move(then)] {
    const auto found = std::ranges::find_if(strays(), [&](const Stray& stray) {
      return std::ranges::any_of(given, [&](const DeviceIds& devices) {
        return devices.kind == stray.kind && devices.ids.contains(stray.device);
      });
    });
    then(found == strays().end() ? "" : to_string(*found));
  });
}

void Machine::step_began(const LaunchStep& order) {
  const auto has_gpus_here = [&](const Slot& slot) {
    return slot.node == inner_->options.name && slot.resources.devices_of(kGpu) != Quantity{};
  };
  if (std::ranges::any_of(order.job.run->slots, has_gpus_here)) inner_->gpu_watch.add_user(order.step.key);
}

void Machine::step_ended(const StepExited& exit) { inner_->gpu_watch.remove_user(exit.key); }

const NodeLayout& Machine::layout() const { return inner_->layout; }
const wire::Unenforced& Machine::keeper_lacks() const { return inner_->keeper_lacks; }

wire::Heartbeat measure_machine() {
  const struct sysinfo figures = system_figures();
  return {.load_hundredths = static_cast<std::uint32_t>((figures.loads[0] * 100) >> SI_LOAD_SHIFT),
          .free_memory = {std::uint64_t{figures.freeram} * figures.mem_unit}};
}

}  // namespace gangway::agent
