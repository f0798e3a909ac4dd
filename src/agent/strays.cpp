#include "agent/strays.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>
#include <optional>
#include <set>

#include "base/base_name.h"
#include "base/text.h"
#include "os/files.h"
#include "os/paths.h"
#include "os/process_files.h"

namespace gangway::agent {
namespace {

constexpr std::size_t kMostForEachDevice = 4;
// The kernel keeps so much of a program's name.
constexpr std::size_t kNameBytes = 15;
constexpr int kMostAncestors = 1000;
// The kernel's constant for the namespace by whose pids drivers speak.
constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;
// A desktop's programs all draw on the GPU. One that takes this much is at work there.
constexpr Bytes kMostForDrawing = 1_GiB;

constexpr auto kDisplayServers = std::to_array<std::string_view>(
    {"X", "Xorg", "Xwayland", "gnome-shell", "kwin_wayland", "kwin_x11", "sway", "weston", "Hyprland"});
constexpr auto kHarmless = std::to_array<std::string_view>(
    {"nvidia-persistenced", "nvidia-smi", "nvidia-powerd", "nvidia-cuda-mps-server", "nvidia-settings",
     "nv-hostengine", "nv-fabricmanager", "dcgm-exporter", "nvtop", "nvitop", "rocm-smi", "amd-smi",
     "gnome-remote-desktop-daemon", "gangwayd"});

enum class Standing : std::uint8_t { Gone, OfJob, Harmless, Stray };

struct Process {
  std::string program;
  pid_t parent = 0;
  uid_t uid = 0;
};

// From the line "KEY:\tVALUE".
std::string_view field_of(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(key) && line.substr(key.size()).starts_with(':'))
      return trim(line.substr(key.size() + 1));
  }
  return {};
}

std::uint64_t first_number(std::string_view text) {
  return parse_number<std::uint64_t>(text.substr(0, text.find_first_of(" \t"))).value_or(0);
}

std::optional<Process> process_of(pid_t pid) {
  const std::string status = os::process_file(pid, "status");
  if (status.empty()) return std::nullopt;
  const std::string_view program = field_of(status, "Name");
  return Process{std::string{program.empty() ? "?" : program},
                 static_cast<pid_t>(first_number(field_of(status, "PPid"))),
                 static_cast<uid_t>(first_number(field_of(status, "Uid")))};
}

template <class Names>
bool is_among(const Names& names, std::string_view program) {
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return name.substr(0, kNameBytes) == program; });
}

// Of all its threads. Nothing where the clock counts whole ticks, which a short run may not move.
std::optional<std::int64_t> cpu_time_of(pid_t pid) {
  constexpr std::int64_t kMillisecond = 1'000'000;
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &time) != 0 ||
      time.tv_nsec % kMillisecond == 0)
    return std::nullopt;
  return time.tv_sec * 1000 * kMillisecond + time.tv_nsec;
}

// Who has each of some device files open, and by which descriptor.
class OpenFiles {
 public:
  using Holders = std::map<pid_t, std::string>;

  OpenFiles(const std::vector<std::string>& files, EmptyHanded& earlier) {
    EmptyHanded now;
    for (const std::string& file : files) {
      const std::string real = os::real_path(file).value_or(file);
      const auto number = number_of(real);
      if (!number) continue;
      by_name_[std::string{base_name(real)}][*number].insert(file);
      now.devices.emplace(base_name(real), *number);
    }
    if (by_name_.empty()) return;
    if (now.devices != earlier.devices) earlier.cpu_times.clear();
    for (const std::string& entry : os::directory_entries("/proc")) {
      const auto pid = parse_number<pid_t>(entry);
      if (!pid) continue;
      const std::optional<std::int64_t> time = cpu_time_of(*pid);
      const auto before = earlier.cpu_times.find(*pid);
      const bool has_slept = before != earlier.cpu_times.end() && time == before->second;
      if ((has_slept || !look_at(*pid)) && time) now.cpu_times.emplace(*pid, *time);
    }
    earlier = std::move(now);
  }

  const Holders& of(const std::string& file) { return holders_[file]; }

 private:
  static std::optional<dev_t> number_of(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || (!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode)))
      return std::nullopt;
    return status.st_rdev;
  }

  // The name comes first, since asking about a file on a hung mount would hang. A container has its own file
  // for a device, so the number decides. True if the process has one of the files open.
  bool look_at(pid_t pid) {
    bool holds_one = false;
    const std::string folder = fmt::format("/proc/{}/fd/", pid);
    for (const std::string& descriptor : os::directory_entries(folder)) {
      const auto named = by_name_.find(base_name(os::link_target(folder + descriptor).value_or("")));
      if (named == by_name_.end()) continue;
      const auto same = named->second.find(number_of(folder + descriptor).value_or(0));
      if (same == named->second.end()) continue;
      for (const std::string& file : same->second) holders_[file].try_emplace(pid, descriptor);
      holds_one = true;
    }
    return holds_one;
  }

  std::map<std::string, std::map<dev_t, std::set<std::string>>, std::less<>> by_name_;
  std::map<std::string, Holders> holders_;
};

class Search {
 public:
  explicit Search(const StraySearch& asked) : asked_{asked} {
    struct stat space{};
    shares_drivers_pids_ = ::stat("/proc/self/ns/pid", &space) == 0 && space.st_ino == kFirstPidNamespace;
  }

  std::vector<Stray> on(const Device& device) {
    const auto users = device.users ? device.users() : std::nullopt;
    return users ? among_users(device, *users) : among_openers(device);
  }

 private:
  // Going through every process costs far more than asking a driver, so it is done only when needed.
  const OpenFiles::Holders& openers_of(const std::string& file) {
    if (!open_) {
      std::vector<std::string> files{kfd_};
      for (const auto& [kind, devices] : asked_.devices) {
        for (const Device& device : devices)
          files.insert(files.end(), device.files.begin(), device.files.end());
      }
      open_.emplace(files, *asked_.empty_handed);
    }
    return open_->of(file);
  }

  [[nodiscard]] Standing standing_of(pid_t pid) const {
    const std::optional<Process> own = process_of(pid);
    if (!own) return Standing::Gone;
    // The keeper adopts orphans. A login that was let into a job is only in its cgroup.
    std::optional<Process> ancestor = own;
    pid_t at = pid;
    for (int step = 0; ancestor && step < kMostAncestors; ++step) {
      if (asked_.keeper == 0 ? ancestor->program == "gangway-keeper" : at == asked_.keeper)
        return Standing::OfJob;
      if (at == ::getpid()) return Standing::Harmless;
      at = ancestor->parent;
      ancestor = process_of(at);
    }
    if (os::process_file(pid, "cgroup").find(fmt::format("/gangway-{}-", asked_.node)) != std::string::npos)
      return Standing::OfJob;
    const bool is_harmless = is_among(kDisplayServers, own->program) || is_among(kHarmless, own->program) ||
                             is_among(asked_.harmless_programs, own->program);
    return is_harmless ? Standing::Harmless : Standing::Stray;
  }

  void add_if_stray(std::vector<Stray>& strays, pid_t pid) const {
    const std::optional<Process> process = process_of(pid);
    if (!process || standing_of(pid) != Standing::Stray) return;
    strays.push_back({.pid = static_cast<std::uint32_t>(pid),
                      .program = process->program,
                      .user = asked_.name_user(process->uid)});
  }

  // In a container the driver's pids may be the host's, which name nothing here, or something else.
  std::vector<Stray> among_users(const Device& gpu, const std::vector<GpuUser>& users) {
    std::vector<Stray> strays;
    std::set<pid_t> matched;
    std::vector<std::uint32_t> unmatched;
    for (const GpuUser& user : users) {
      if (!user.computes && user.memory < kMostForDrawing) continue;
      const auto pid = static_cast<pid_t>(user.pid);
      if (!shares_drivers_pids_ && !openers_of(gpu.files.front()).contains(pid)) {
        unmatched.push_back(user.pid);
      } else if (matched.insert(pid).second) {
        add_if_stray(strays, pid);
      }
    }
    if (unmatched.empty()) return strays;
    std::size_t of_jobs = 0;
    std::vector<Stray> suspects;
    for (const auto& [pid, descriptor] : openers_of(gpu.files.front())) {
      if (matched.contains(pid)) continue;
      of_jobs += standing_of(pid) == Standing::OfJob ? 1 : 0;
      add_if_stray(suspects, pid);
    }
    if (unmatched.size() <= of_jobs) return strays;
    if (suspects.empty()) suspects.push_back({.pid = unmatched.back()});
    strays.insert(strays.end(), suspects.begin(), suspects.end());
    return strays;
  }

  std::vector<Stray> among_openers(const Device& device) {
    std::vector<Stray> strays;
    if (device.files.empty()) return strays;
    // A slice shares its first file with the others of its GPU.
    for (const auto& [pid, descriptor] : openers_of(device.files.back())) {
      if (device.maker != Device::Maker::Amd || works_on_amd(pid, descriptor)) add_if_stray(strays, pid);
    }
    return strays;
  }

  // ROCm's programs have its own device open too.
  bool works_on_amd(pid_t pid, const std::string& descriptor) {
    if (openers_of(kfd_).contains(pid)) return true;
    const std::uint64_t kib =
        first_number(field_of(os::process_file(pid, "fdinfo/" + descriptor), "drm-memory-vram"));
    return Bytes{kib << 10U} >= kMostForDrawing;
  }

  const StraySearch& asked_;
  std::string kfd_ = hardware_path("/dev/kfd");
  bool shares_drivers_pids_ = false;
  std::optional<OpenFiles> open_;
};

// They inherit its open files and come and go, and each change would be told and stored.
void leave_out_children(std::vector<Stray>& strays) {
  std::set<pid_t> pids;
  for (const Stray& stray : strays) pids.insert(static_cast<pid_t>(stray.pid));
  std::erase_if(strays, [&](const Stray& stray) {
    if (stray.program.empty() || pids.size() == 1) return false;
    const std::optional<Process> process = process_of(static_cast<pid_t>(stray.pid));
    return process && pids.contains(process->parent);
  });
}

std::vector<Stray> look_once(const StraySearch& search) {
  Search searching{search};
  std::vector<Stray> all;
  for (const auto& [kind, devices] : search.devices) {
    for (std::uint32_t id = 0; id < devices.size(); ++id) {
      std::vector<Stray> strays = searching.on(devices[id]);
      leave_out_children(strays);
      std::ranges::sort(strays);
      strays.resize(std::min(strays.size(), kMostForEachDevice));
      for (Stray& stray : strays) {
        stray.kind = kind;
        stray.device = id;
        all.push_back(std::move(stray));
      }
    }
  }
  return all;
}

}  // namespace

// The driver's list, a process's parents and its files are not read at one moment, so a job's process that
// starts or ends meanwhile can pass for a stray. It cannot do so twice.
std::vector<Stray> find_strays(const StraySearch& search, const std::vector<Stray>& known) {
  std::vector<Stray> first = look_once(search);
  if (first.empty() || first == known) return first;
  std::vector<Stray> second = look_once(search);
  std::erase_if(second, [&](const Stray& stray) {
    return std::ranges::none_of(
        first, [&](const Stray& one) { return one.kind == stray.kind && one.device == stray.device; });
  });
  return second;
}

bool serves_display(const Device& gpu) {
  if (gpu.files.empty()) return false;
  EmptyHanded none;
  OpenFiles open{{gpu.files.front()}, none};
  return std::ranges::any_of(open.of(gpu.files.front()), [](const auto& holder) {
    return is_among(kDisplayServers, process_of(holder.first).value_or(Process{}).program);
  });
}

}  // namespace gangway::agent
