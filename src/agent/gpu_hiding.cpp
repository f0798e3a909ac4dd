#include "agent/gpu_hiding.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "agent/device_plan.h"
#include "agent/strays.h"
#include "base/text.h"
#include "model/resources.h"
#include "net/certificates.h"
#include "os/files.h"

namespace gangway::agent {
namespace {

// Logins with their users' own services, and crontabs.
constexpr auto kUsersCgroups = std::to_array<std::string_view>(
    {"user.slice", "system.slice/cron.service", "system.slice/crond.service", "system.slice/atd.service"});
// Those cgroups come and go, and NVIDIA's driver makes its files only when they are first needed.
constexpr Duration kBetweenLooks = std::chrono::seconds{2};

// systemd's, which is beside those of version 1 where there are any.
std::string cgroup_tree() {
  for (const std::string_view place : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
    if (std::string tree = hardware_path(place); os::exists(tree + "/cgroup.controllers")) return tree;
  }
  return {};
}

std::string why_impossible() {
  if (cgroup_tree().empty()) return "it takes cgroups of version 2";
  if (!os::exists(cgroup_tree() + "/user.slice") && !os::exists("/run/systemd/system"))
    return "it takes systemd, which keeps logins in user.slice";
  if (os::read_file("/proc/self/cgroup").value_or("").find("0::/user.slice/") != std::string::npos)
    return "the node was started from a login, so its jobs would lose them too";
  return {};
}

}  // namespace

GpuHider::GpuHider(net::Loop& loop, const std::string& spool)
    : filter_name_{fmt::format("gangway_{:.7}", net::short_digest(spool))},
      displays_path_{spool + "/displays"},
      timer_{loop} {}

std::vector<std::string> GpuHider::follow(GpuHiding wanted, const NodeLayout& layout) {
  std::vector<std::string> gaps;
  hidden_.clear();
  const auto gpus = layout.devices.find(kGpu);
  if (wanted != GpuHiding::None && gpus != layout.devices.end()) {
    const std::string why =
        layout.why_devices_are_believed.empty() ? why_impossible() : layout.why_devices_are_believed;
    if (!why.empty()) gaps.push_back(why);
    if (why.empty()) hidden_ = gpus->second;
  }
  if (wanted == GpuHiding::ButDisplays) {
    spare_displays(gaps);
  } else {
    ::unlink(displays_path_.c_str());
  }
  if (const Result<> applied = apply(); !applied && !hidden_.empty()) gaps.push_back(applied.error().text());
  for (std::string& gap : gaps) spdlog::warn("{}", gap.insert(0, "hide_gpus: "));
  return gaps;
}

void GpuHider::spare_displays(std::vector<std::string>& gaps) {
  const std::vector<std::string> known = split_list(os::read_file(displays_path_).value_or(""), '\n');
  std::vector<std::string> displays = known;
  std::size_t id = 0;
  for (Device& gpu : std::exchange(hidden_, {})) {
    const std::string file = gpu.files.empty() ? "" : gpu.files.front();
    if (!contains(displays, file) && (gpu.has_monitor || serves_display(gpu))) displays.push_back(file);
    if (contains(displays, file)) {
      gaps.push_back(fmt::format("GPU {} drives a display, so logins can still open it", id));
    } else {
      hidden_.push_back(std::move(gpu));
    }
    ++id;
  }
  if (displays == known) return;
  if (const Result<> kept = os::replace_file(displays_path_, join(displays, "\n"), 0644); !kept)
    spdlog::warn("{}", kept.error().text());
}

Result<> GpuHider::apply() {
  const std::string tree = cgroup_tree();
  if (tree.empty()) return {};
  hidden_.empty() ? timer_.cancel() : timer_.after(kBetweenLooks, [this] { static_cast<void>(apply()); });
  const std::vector<DeviceNumber> numbers = numbers_of(hidden_);
  for (const std::string_view name : kUsersCgroups) {
    const std::string cgroup = fmt::format("{}/{}", tree, name);
    struct stat status{};
    if (::stat(cgroup.c_str(), &status) != 0) continue;
    const std::pair<std::uint64_t, std::vector<DeviceNumber>> wanted{status.st_ino, numbers};
    if (done_[cgroup] == wanted) continue;
    if (Result<> replaced = os::replace_device_filter(cgroup, filter_name_, numbers); !replaced)
      return replaced;
    done_[cgroup] = wanted;
  }
  return {};
}

}  // namespace gangway::agent
