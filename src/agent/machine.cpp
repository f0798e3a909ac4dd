#include "agent/machine.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/version.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/keeper_paths.h"
#include "os/paths.h"

namespace gangway::agent {
namespace {

struct Processors {
  std::uint32_t cpus = 1;
  std::uint32_t sockets = 1;
  std::uint32_t threads_per_core = 1;
};

std::string topology(int cpu, std::string_view fact) {
  return os::read_file(fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", cpu, fact)).value_or("");
}

// Those that this process may run on.
Processors find_processors() {
  cpu_set_t allowed{};
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return {.cpus = static_cast<std::uint32_t>(::get_nprocs())};
  std::set<std::string> sockets;
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    sockets.insert(topology(cpu, "physical_package_id"));
    cores.insert(topology(cpu, "thread_siblings_list"));
  }
  const auto cpus = static_cast<std::uint32_t>(CPU_COUNT(&allowed));
  if (cores.contains("") || cpus % cores.size() != 0 || cores.size() % sockets.size() != 0)
    return {.cpus = cpus};
  return {.cpus = cpus,
          .sockets = static_cast<std::uint32_t>(sockets.size()),
          .threads_per_core = cpus / static_cast<std::uint32_t>(cores.size())};
}

std::uint32_t count_nvidia_gpus() {
  constexpr std::string_view kPrefix = "nvidia";
  return static_cast<std::uint32_t>(
      std::ranges::count_if(os::directory_entries("/dev"), [&](std::string_view name) {
        return name.starts_with(kPrefix) && parse_number<unsigned>(name.substr(kPrefix.size()));
      }));
}

struct sysinfo system_figures() {
  struct sysinfo figures{};
  ::sysinfo(&figures);
  return figures;
}

}  // namespace

Machine::Machine(net::Loop& /*loop*/, Options options) : options_{std::move(options)}, started_{os::now()} {}

void Machine::keeper_found(const wire::Inventory& /*inventory*/) {}
std::string Machine::check_gpus() { return {}; }
void Machine::step_began(const LaunchStep& /*order*/) {}
void Machine::step_ended(StepExited& /*exit*/) {}

Result<NodeSpec> Machine::describe(const NodeRules& rules) {
  const Options& options = options_;
  const Processors processors = options.cpus ? Processors{.cpus = *options.cpus} : find_processors();
  const struct sysinfo figures = system_figures();
  const Bytes memory = Bytes::from_mib((std::uint64_t{figures.totalram} * figures.mem_unit) >> 20U);
  utsname names{};
  ::uname(&names);
  const Instant now = os::now();
  NodeSpec spec{
      .name = options.name,
      .capacity = {.cpus = Quantity::of(processors.cpus), .memory = options.memory.value_or(memory)},
      .sockets = processors.sockets,
      .threads_per_core = processors.threads_per_core,
      .host_name = names.nodename,
      .architecture = names.machine,
      .operating_system = fmt::format("{} {} {}", names.sysname, names.release, names.version),
      .agent_version = std::string{version()},
      .booted = now - std::chrono::seconds{figures.uptime},
      .agent_started = started_};
  if (const std::uint32_t gpus = options.gpus ? *options.gpus : count_nvidia_gpus(); gpus != 0)
    spec.capacity.devices.push_back(
        {.kind = std::string{kGpu}, .model = rules.gpu_model, .count = Quantity::of(gpus)});
  return spec;
}

wire::Heartbeat measure_machine() {
  const struct sysinfo figures = system_figures();
  return {.load_hundredths = static_cast<std::uint32_t>((figures.loads[0] * 100) >> SI_LOAD_SHIFT),
          .free_memory = {std::uint64_t{figures.freeram} * figures.mem_unit}};
}

}  // namespace gangway::agent
