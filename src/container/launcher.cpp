#include "container/launcher.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.h"
#include "container/entry.h"
#include "container/image.h"
#include "container/tools.h"
#include "os/descriptor_passing.h"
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

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }
void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

std::string scratch_directory() { return os::variable("TMPDIR").value_or("/tmp"); }
bool has_gpus(const std::string& driver_file) {
  return os::variable("SLURM_GPUS_ON_NODE") && exists(driver_file);
}

// It goes when the job's TMPDIR does. Its name is for a site whose jobs share one.
Result<std::string> open_store() {
  std::string path = scratch_directory() + "/gangway-containers";
  for (const char* name : {"SLURM_JOB_ID", "SLURM_JOB_START_TIME", "SLURMD_NODENAME"})
    path += '.' + os::variable(name).value_or("");
  ::mkdir(path.c_str(), 0700);
  struct stat facts{};
  if (::lstat(path.c_str(), &facts) != 0) return os::system_failure("cannot make " + path);
  if (facts.st_uid == ::geteuid() && S_ISDIR(facts.st_mode)) return path;
  return fail(Fault::Denied, path + " is not the user's own directory", "set TMPDIR to a private one");
}

bool may_mount_unasked(const std::string& path) {
  const auto covers = [&](std::string_view folder) {
    return (path + '/').starts_with(std::string{folder} + '/');
  };
  return path.starts_with('/') && path != "/" && path != "/var" && path != "/opt" && !contains(path, ':') &&
         !contains(path, ',') && exists(path) && std::ranges::none_of(kSystemFolders, covers);
}

// Outer ones first.
Result<std::vector<Mount>> mounts_for(const Request& request, const std::string& job_dir) {
  std::vector<Mount> mounts = request.mounts;
  for (const Mount& mount : mounts) {
    if (!mount.source.empty() && !exists(mount.source))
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
  std::ranges::stable_sort(mounts, {}, [](const Mount& mount) { return mount.target.size(); });
  return mounts;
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
    const bool is_file = !mount.source.empty() && !exists(mount.source + "/.");
    static_cast<void>(os::make_directories(is_file ? os::parent_directory(point) : point, 0755));
    if (is_file)
      os::Descriptor{::open(point.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644)}.close();
  }
}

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
  if (request.remaps_root && ::geteuid() != 0) words.emplace_back("--fakeroot");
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

// Podman changes these two limits unless it is told them. The others are inherited.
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

// Leaves the container in the job's cgroup. Podman's own --cgroups=disabled insists on a PID namespace,
// across which MPI's ranks share no memory.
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

Words podman_command(const Request& request, const ReadyImage& image, const std::vector<Mount>& mounts) {
  // With no limits or namespaces of its own beyond its files, it stays a part of the job.
  Words words = podman_run();
  append(words, {"--rm", "--interactive", "--log-driver=none"});
  append(words, {"--cgroups=no-conmon", "--cgroupns=host",
                 ulimit_option("nofile", RLIMIT_NOFILE, "/proc/sys/fs/nr_open"),
                 ulimit_option("nproc", RLIMIT_NPROC, "/proc/sys/kernel/pid_max"), "--network=host",
                 "--pid=host", "--uts=host", "--security-opt=label=disable", "--pull=never",
                 "--label=gangway", fmt::format("--preserve-fds={}", kEnvironmentFd - STDERR_FILENO)});
  // Podman shares the host's IPC only together with that directory.
  words.emplace_back(exists("/dev/mqueue") ? "--ipc=host" : "--volume=/dev/shm:/dev/shm");
  if (::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1) append(words, {"--tty", "--detach-keys="});
  if (request.remaps_root || ::geteuid() == 0) {
    words.emplace_back("--user=0:0");
  } else {
    append(words, {"--userns=keep-id", fmt::format("--user={}:{}", ::geteuid(), ::getegid())});
  }
  words.emplace_back("--group-add=keep-groups");
  if (!request.runs_entrypoint) words.emplace_back("--entrypoint=");
  if (!request.work_dir.empty()) words.push_back("--workdir=" + request.work_dir);
  if (!request.is_writable.value_or(true)) words.emplace_back("--read-only");
  if (has_gpus("/dev/nvidiactl")) words.emplace_back("--device=nvidia.com/gpu=all");
  if (has_gpus("/dev/kfd")) append(words, {"--device=/dev/kfd", "--device=/dev/dri"});
  if (exists("/dev/infiniband")) words.emplace_back("--device=/dev/infiniband");
  for (const Mount& mount : mounts)
    words.push_back(mount.source.empty() ? "--tmpfs=" + mount.target : "--volume=" + volume_of(mount));
  for (const std::string& name : request.variables) words.push_back("--env=" + name);
  // Only a named container keeps its changes.
  if (image.is_directory) words.emplace_back("--rootfs");
  words.push_back(image.source + (image.is_directory && request.name.empty() ? ":O" : ""));
  return words;
}

// At kEnvironmentFd, with something in the place before it, since Podman passes on only an unbroken run.
Result<> leave_environment() {
  std::string block;
  for (char** entry = environ; *entry != nullptr; ++entry) block.append(*entry).push_back('\0');
  if (::fcntl(kEnvironmentFd - 1, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  return os::file_in_memory(block).and_then([](os::Descriptor file) -> Result<> {
    if (file.get() != kEnvironmentFd) ::dup2(file.get(), kEnvironmentFd);
    if (file.get() == kEnvironmentFd) file.release();
    if (::fcntl(kEnvironmentFd, F_SETFD, 0) != 0) return os::system_failure("cannot pass on the environment");
    return {};
  });
}

Error launch(std::span<char*> arguments) {
  if (auto left = leave_environment(); !left) return left.error();
  // A job need not have exported a PATH, and the runtimes have helpers of their own to find.
  const std::string path =
      os::variable("PATH").value_or("") + ":/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
  ::setenv("PATH", path.c_str() + (path.starts_with(':') ? 1 : 0), 1);  // NOLINT(concurrency-mt-unsafe)

  const std::string job_dir = os::current_directory().value_or("/");
  const Result<Request> request = read_request(arguments, job_dir);
  if (!request) return request.error();
  const Result<std::vector<Mount>> mounts = mounts_for(*request, job_dir);
  if (!mounts) return mounts.error();
  const Result<ReadyImage> image =
      open_store().and_then([&](const std::string& store) { return prepare_image(*request, store); });
  if (!image) return image.error();

  Entry entry{image->is_bare, request->work_dir.empty() ? job_dir : "/", request->variables,
              request->command};
  entry.variables.emplace_back("TERM");
  if (request->mounts_home) entry.variables.emplace_back("HOME");
  Words command =
      (image->runtime == Runtime::Podman ? podman_command : apptainer_command)(*request, *image, *mounts);
  command.emplace_back(kSelfInside);
  append(command, entry.words());
  return become(command);
}

}  // namespace

int launch_main(int argc, char** argv) {
  const Error failure = launch({argv + 1, argv + argc});
  os::write_all(STDERR_FILENO, "slurmstepd: error: cannot start the container: " + failure.text() + '\n');
  return 1;
}

}  // namespace gangway::container
