#include "cli/host/workstation.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/topology.h"
#include "base/spoken.h"
#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/host/node_checks.h"
#include "config/config.h"
#include "os/files.h"
#include "os/paths.h"

namespace gangway::cli {
namespace {

constexpr std::uint64_t kStepMib = 256;
constexpr std::uint64_t kMostReservedMib = 16384;

std::uint32_t usual_reserved_cpus(std::uint32_t all) { return all < 2 ? 0 : all < 8 ? 1 : all < 64 ? 2 : 4; }

std::uint64_t usual_reserved_mib(std::uint64_t all) {
  return std::min(std::clamp(all / 8 / kStepMib * kStepMib, kStepMib, kMostReservedMib), all / 2);
}

std::string size_value(std::uint64_t mib) {
  return mib != 0 && mib % 1024 == 0 ? fmt::format("{}G", mib / 1024) : fmt::format("{}M", mib);
}

Result<> check_leaves_room(const WorkstationOptions& options, std::uint32_t cpus, std::uint64_t mib) {
  if (options.reserved_cpus >= cpus) {
    return fail(Fault::Invalid,
                fmt::format("--reserve-cpus {} would leave jobs none of this host's {}",
                            *options.reserved_cpus, cpus),
                "reserve fewer");
  }
  if (options.reserved_memory.value_or(Bytes{}).mib() < mib) return {};
  return fail(Fault::Invalid,
              fmt::format("--reserve-mem {} would leave jobs none of this host's {} MiB",
                          size_value(options.reserved_memory->mib()), mib),
              "reserve less");
}

// Less a little, since a new kernel may keep more for itself.
std::uint64_t share_of_each(std::uint32_t cpus, std::uint64_t mib) {
  return std::max<std::uint64_t>(mib * 49 / 50 / cpus, 1);
}

// Or a job that names no memory could no longer have every CPU. Nothing if the site has chosen its own.
std::optional<std::uint64_t> new_share(const Policy& policy, const WorkstationOptions& options,
                                       std::uint32_t cpus, std::uint64_t mib) {
  if (policy.nodes.size() != 1 || policy.partitions.size() != 1) return std::nullopt;
  const std::uint32_t kept_cpus = policy.nodes.front().reserved_cpus.value_or(0);
  const Bytes kept_memory = policy.nodes.front().reserved_memory.value_or(Bytes{});
  if (kept_cpus >= cpus || kept_memory.mib() >= mib) return std::nullopt;
  const std::uint64_t ours = share_of_each(cpus - kept_cpus, mib - kept_memory.mib());
  const std::uint64_t written = policy.partitions.front().default_memory_per_cpu.mib();
  if (std::max(ours, written) - std::min(ours, written) > ours / 100) return std::nullopt;
  return share_of_each(cpus - options.reserved_cpus.value_or(kept_cpus),
                       mib - options.reserved_memory.value_or(kept_memory).mib());
}

// False unless the key begins exactly one line.
bool set_line(std::vector<std::string>& lines, const std::string& key, const std::string& value) {
  const auto has_key = [&](const std::string& line) { return trim(line).starts_with(key + ':'); };
  if (std::ranges::count_if(lines, has_key) != 1) return false;
  std::string& line = *std::ranges::find_if(lines, has_key);
  const std::size_t rest = line.substr(0, line.find(" #")).find_last_not_of(" \r") + 1;
  line = fmt::format("{}{}: {}{}", line.substr(0, line.find(key)), key, value, line.substr(rest));
  return true;
}

}  // namespace

Result<std::string> workstation_config(const WorkstationOptions& options, const std::string& node,
                                       const agent::HostSettings& sizes) {
  const Result<agent::Topology> found = agent::find_topology();
  if (!found) return fail(found.error());
  const auto cpus = std::max(static_cast<std::uint32_t>(found->threads.size()), sizes.cpus.value_or(0));
  const std::uint64_t mib = std::max<std::uint64_t>(found->memory.count >> 20U, sizes.memory_mib.value_or(0));
  if (const Result<> fits = check_leaves_room(options, cpus, mib); !fits) return fail(fits.error());
  const std::uint32_t kept_cpus = options.reserved_cpus.value_or(usual_reserved_cpus(cpus));
  const std::uint64_t kept_mib =
      options.reserved_memory ? options.reserved_memory->mib() : usual_reserved_mib(mib);
  const std::uint64_t offered_mib =
      std::min<std::uint64_t>(mib - kept_mib, sizes.memory_mib.value_or(UINT32_MAX));
  const std::uint64_t share =
      share_of_each(std::min(cpus - kept_cpus, sizes.cpus.value_or(cpus)), offered_mib);
  return fmt::format(R"(# So that the machine may stay switched off for years.
certificate_life: 3650d

nodes:
  - names: "{}"
    # Kept back from jobs, for logins.
    reserved_cpus: {}
    reserved_memory: {}
    # With true, only jobs can open the GPUs that drive no display.
    hide_gpus: {}

partitions:
  - name: batch
    # For a job that names no memory, so that it cannot starve its neighbours.
    default_memory_per_cpu: {}M
)",
                     node, kept_cpus, size_value(kept_mib), options.hide_gpus.value_or(false), share);
}

Result<> amend_workstation_config(const std::string& path, const WorkstationOptions& options) {
  const Result<agent::Topology> found = agent::find_topology();
  if (!found) return fail(found.error());
  const auto cpus = static_cast<std::uint32_t>(found->threads.size());
  const std::uint64_t mib = found->memory.count >> 20U;
  if (auto fits = check_leaves_room(options, cpus, mib); !fits) return fits;
  const Result<std::string> text = os::read_file(path);
  if (!text) return fail(text.error());
  std::vector<std::pair<std::string, std::string>> changes;
  if (options.reserved_cpus) changes.emplace_back("reserved_cpus", std::to_string(*options.reserved_cpus));
  if (options.reserved_memory)
    changes.emplace_back("reserved_memory", size_value(options.reserved_memory->mib()));
  if (options.hide_gpus) changes.emplace_back("hide_gpus", *options.hide_gpus ? "true" : "false");
  const std::vector<std::string_view> parts = split(*text, '\n');
  std::vector<std::string> lines{parts.begin(), parts.end()};
  for (const auto& [key, value] : changes) {
    if (set_line(lines, key, value)) continue;
    return fail(
        {.place = path,
         .problem = fmt::format("it has no one line for {}", key),
         .fix = fmt::format("write '{}: {}' in this host's entry of `nodes`, and run `scontrol reconfigure`",
                            key, value)});
  }
  if (const auto share = new_share(config::parse_policy(*text, path).value_or(Policy{}), options, cpus, mib))
    set_line(lines, "default_memory_per_cpu", fmt::format("{}M", *share));
  return os::replace_file(os::real_path(path).value_or(path), join(lines, "\n"), 0644);
}

void describe_workstation(const ClusterView& cluster, const std::string& node) {
  const auto view =
      std::ranges::find(cluster.nodes, node, [](const NodeView& one) { return one.node.spec.name; });
  if (view == cluster.nodes.end()) return;
  const NodeSpec& spec = view->node.spec;
  const NodeRules rules = rules_of_node(cluster.policy, node);
  const std::int64_t gpus = spec.capacity.devices_of(kGpu).whole();
  print_error(fmt::format("Jobs share {}, {} and {}. Logins keep {} and {} to themselves.",
                          counted(spec.capacity.cpus.whole(), "CPU"),
                          spoken_size(static_cast<std::int64_t>(spec.capacity.memory.count)),
                          counted(gpus, "GPU"), counted(rules.reserved_cpus, "CPU"),
                          spoken_size(static_cast<std::int64_t>(rules.reserved_memory.count))));
  const bool hides_all = std::ranges::none_of(
      spec.unenforced, [](const std::string& gap) { return gap.starts_with(kHidingGap); });
  if (gpus > 0 && rules.hide_gpus == GpuHiding::None) {
    print_error(
        "Logins can use the GPUs too, and no job gets one that they hold. --hide-gpus keeps them for jobs.");
  } else if (gpus > 0 && hides_all) {
    print_error("The GPUs are hidden from logins, root's and a desktop's too. --show-gpus undoes that.");
  }
  for (const std::string& gap : spec.unenforced) print_error(fmt::format("Not enforced: {}.", gap));
}

}  // namespace gangway::cli
