#include "container/runtime_command.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.h"
#include "container/launcher.h"
#include "os/descriptor.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/paths.h"

namespace gangway::container {
namespace {

using namespace std::string_view_literals;
using Mount = slurm::ContainerMount;

constexpr const char* kSelfInside = "/.gangway";
// To mount one of these, or anything in one, would hide the image's own system.
constexpr std::array kSystemFolders{"/bin"sv,  "/dev"sv,  "/etc"sv, "/lib"sv, "/lib64"sv,
                                    "/proc"sv, "/sbin"sv, "/sys"sv, "/usr"sv};

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

bool has_gpus(const std::string& driver_file) {
  return os::variable("SLURM_GPUS_ON_NODE") && os::exists(driver_file);
}

bool may_mount_unasked(const std::string& path) {
  const auto covers = [&](std::string_view folder) {
    return (path + '/').starts_with(std::string{folder} + '/');
  };
  return path.starts_with('/') && path != "/" && path != "/var" && path != "/opt" && !contains(path, ':') &&
         !contains(path, ',') && os::exists(path) && std::ranges::none_of(kSystemFolders, covers);
}

std::string volume_of(const Mount& mount) {
  return fmt::format("{}:{}{}", mount.source, mount.target, mount.is_read_only ? ":ro" : "");
}

// Apptainer makes none in a directory that it may write to.
void make_mount_points(const std::string& root, const std::vector<Mount>& mounts) {
  for (const char* folder : {"/dev", "/etc", "/proc", "/sys", "/tmp", "/var/tmp"})
    static_cast<void>(os::make_directories(root + folder, 0755));
  for (const Mount& mount : mounts) {
    const std::string point = root + mount.target;
    const bool is_file = !mount.source.empty() && !os::exists(mount.source + "/.");
    static_cast<void>(os::make_directories(is_file ? os::parent_directory(point) : point, 0755));
    if (is_file)
      os::Descriptor{::open(point.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644)}.close();
  }
}

bool keeps_user(const Request& request) { return !request.remaps_root && ::geteuid() != 0; }

Words apptainer_command(const Request& request, const ReadyImage& image, const std::vector<Mount>& mounts) {
  Words words = apptainer({request.runs_entrypoint && !image.is_bare ? "run" : "exec"});
  append(words, {"--cleanenv", "--no-eval", "--no-mount", "home,cwd", "--pwd",
                 request.work_dir.empty() ? "/" : request.work_dir});
  if (!request.name.empty() && request.is_writable.value_or(true)) {
    make_mount_points(image.source, mounts);
    words.emplace_back("--writable");
  } else if (request.is_writable.value_or(false)) {
    words.emplace_back("--writable-tmpfs");
  }
  // Tasks could not join the namespaces that its setuid helper makes.
  if (::geteuid() != 0) words.emplace_back(request.remaps_root ? "--fakeroot" : "--userns");
  if (!image.is_directory && ::access("/dev/fuse", R_OK | W_OK) != 0) words.emplace_back("--unsquash");
  if (has_gpus("/dev/nvidiactl")) words.emplace_back("--nv");
  if (has_gpus("/dev/kfd")) words.emplace_back("--rocm");
  for (const Mount& mount : mounts)
    append(words,
           mount.source.empty() ? Words{"--scratch", mount.target} : Words{"--bind", volume_of(mount)});
  for (const std::string& name : request.variables) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    if (const auto value = os::variable(name.c_str()))
      ::setenv(("APPTAINERENV_" + name).c_str(), value->c_str(), 1);
  }
  words.push_back(image.source);
  return words;
}

// Podman would ask for more of these two than a node may be able to give.
std::string ulimit_option(std::string_view name, decltype(RLIMIT_NOFILE) resource,
                          const std::string& ceiling_file) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  // It cuts its own down to the kernel's ceiling, and may then be unable to raise them.
  const rlim_t ceiling =
      parse_number<rlim_t>(trim(os::read_file(ceiling_file).value_or(""))).value_or(limit.rlim_max);
  return fmt::format("--ulimit={}={}:{}", name, std::min(limit.rlim_cur, ceiling),
                     std::min(limit.rlim_max, ceiling));
}

// Leaves the holder in the job's cgroup. Podman's own --cgroups=disabled insists on a PID namespace, whose
// /proc would not show the tasks.
Words podman_run() {
  Words words{"podman", "--cgroup-manager=cgroupfs"};
  // crun refuses a host that has controllers in both versions of cgroups.
  if (trim(os::read_file("/sys/fs/cgroup/unified/cgroup.controllers").value_or("")).empty()) {
    append(words, {"--runtime=crun", "--runtime-flag=cgroup-manager=disabled", "run"});
  } else {
    append(words, {"--runtime=runc", "run"});
    // runc makes no cgroup for a user. For root it does, and a relative path puts that inside the job's.
    if (::geteuid() == 0) append(words, {"--cgroup-parent=.", "--pids-limit=0"});
  }
  return words;
}

Words podman_command(const Request& request, const ReadyImage& image, const std::vector<Mount>& mounts,
                     const std::string& name) {
  Words words = podman_run();
  append(words, {"--detach", "--replace", "--name=" + name, "--pull=never", "--log-driver=none",
                 "--preserve-fds=1"});
  // The tasks share all but their files with the host. The job's cgroup says which devices they may open.
  append(words, {"--cgroups=no-conmon", "--cgroupns=host", "--network=host", "--pid=host", "--uts=host",
                 "--volume=/dev:/dev", "--security-opt=label=disable", "--user=0:0"});
  append(words, {ulimit_option("nofile", RLIMIT_NOFILE, "/proc/sys/fs/nr_open"),
                 ulimit_option("nproc", RLIMIT_NPROC, "/proc/sys/kernel/pid_max")});
  if (keeps_user(request)) words.push_back(fmt::format("--hostuser={}", ::geteuid()));
  if (!request.runs_entrypoint) words.emplace_back("--entrypoint=");
  if (!request.work_dir.empty()) words.push_back("--workdir=" + request.work_dir);
  if (!request.is_writable.value_or(true)) words.emplace_back("--read-only");
  if (has_gpus("/dev/nvidiactl")) words.emplace_back("--device=nvidia.com/gpu=all");
  for (const Mount& mount : mounts)
    words.push_back(mount.source.empty() ? "--tmpfs=" + mount.target : "--volume=" + volume_of(mount));
  for (const std::string& variable : request.variables) words.push_back("--env=" + variable);
  // Only a named container keeps its changes.
  if (image.is_directory) words.emplace_back("--rootfs");
  words.push_back(image.source + (image.is_directory && request.name.empty() ? ":O" : ""));
  return words;
}

}  // namespace

Result<std::vector<Mount>> mounts_for(const Request& request, const std::string& job_dir) {
  std::vector<Mount> mounts = request.mounts;
  for (const Mount& mount : mounts) {
    if (!mount.source.empty() && !os::exists(mount.source))
      return os::system_failure("cannot mount " + mount.source);
  }
  const std::string home = os::variable("HOME").value_or("");
  const bool shows_job_dir = request.work_dir.empty() && (request.mounts_home || job_dir != home);
  for (const std::string& path :
       {scratch_directory(), request.mounts_home ? home : "", shows_job_dir ? job_dir : ""}) {
    if (may_mount_unasked(path) && std::ranges::find(mounts, path, &Mount::target) == mounts.end())
      mounts.push_back({path, path});
  }
  const Result<std::string> self = os::real_path("/proc/self/exe");
  if (!self) return fail(self.error());
  mounts.push_back({*self, kSelfInside, true});
  // Outer ones first.
  std::ranges::stable_sort(mounts, {}, [](const Mount& mount) { return mount.target.size(); });
  return mounts;
}

Words runtime_command(const Request& request, const ReadyImage& image, const std::vector<Mount>& mounts,
                      const std::string& name) {
  const bool is_podman = image.runtime == Runtime::Podman;
  Words words =
      is_podman ? podman_command(request, image, mounts, name) : apptainer_command(request, image, mounts);
  append(words, {kSelfInside, std::string{kHoldCommand}});
  // Podman's --userns=keep-id would first copy the image, and leave the user unable to change it.
  if (is_podman && keeps_user(request))
    append(words, {std::to_string(::geteuid()), std::to_string(::getegid())});
  return words;
}

}  // namespace gangway::container
