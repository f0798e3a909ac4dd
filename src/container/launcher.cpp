#include "container/launcher.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/environment_block.h"
#include "base/text.h"
#include "container/holder.h"
#include "container/runtime_command.h"
#include "os/descriptor.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/own_variables.h"
#include "os/paths.h"

namespace gangway::container {
namespace {

using namespace std::string_view_literals;

// Beginnings of the names that describe the task, of which no image can know better.
constexpr std::array kTaskNames{"SLURM"sv,
                                "PMI_"sv,
                                "PMIX_"sv,
                                "TMPDIR"sv,
                                "CUDA_VISIBLE_DEVICES"sv,
                                "ROCR_VISIBLE_DEVICES"sv,
                                "GPU_DEVICE_ORDINAL"sv,
                                "ZE_AFFINITY_MASK"sv};

// Tells this run of the job on this node from all others, since a site may let jobs share a TMPDIR.
std::string job_label() {
  std::string label = "gangway";
  for (const char* name : {"SLURM_JOB_ID", "SLURM_JOB_START_TIME", "SLURMD_NODENAME"})
    label += '.' + os::variable(name).value_or("");
  return label;
}

std::string step_label() { return job_label() + '.' + os::variable("SLURM_STEP_ID").value_or("batch"); }

// It goes when the job's TMPDIR does.
Result<std::string> open_store() {
  std::string path = fmt::format("{}/{}.containers", scratch_directory(), job_label());
  ::mkdir(path.c_str(), 0700);
  struct stat facts{};
  if (::lstat(path.c_str(), &facts) != 0) return os::system_failure("cannot make " + path);
  if (facts.st_uid == ::geteuid() && S_ISDIR(facts.st_mode)) return path;
  return fail(Fault::Denied, path + " is not the user's own directory", "set TMPDIR to a private one");
}

// Who is in a step's container: a file of "ROLE PID" lines, which is locked while this lasts.
class Roster {
 public:
  static constexpr std::string_view kTask = "task";
  static constexpr std::string_view kHolder = "holder";
  // The task that asked Podman for the container.
  static constexpr std::string_view kPodman = "podman";

  static Result<Roster> open(const std::string& store) {
    const std::string path = fmt::format("{}/{}", store, step_label());
    Roster roster;
    roster.file_ = os::Descriptor{::open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600)};
    if (!roster.file_ || ::flock(roster.file_.get(), LOCK_EX) != 0)
      return os::system_failure("cannot lock " + path);
    return os::read_all(roster.file_.get(), path).map([&](std::string lines) {
      roster.lines_ = std::move(lines);
      return std::move(roster);
    });
  }

  [[nodiscard]] std::vector<pid_t> all(std::string_view role) const {
    std::vector<pid_t> pids;
    for (const std::string_view line : split(lines_, '\n')) {
      const std::vector<std::string_view> words = split(line, ' ');
      const pid_t pid = parse_number<pid_t>(words.back()).value_or(0);
      if (words.front() == role && pid > 0) pids.push_back(pid);
    }
    return pids;
  }
  void add(std::string_view role, pid_t pid) const {
    os::write_all(file_.get(), fmt::format("{} {}\n", role, pid));
  }
  void clear() const { static_cast<void>(::ftruncate(file_.get(), 0) == 0); }

 private:
  os::Descriptor file_;
  std::string lines_;
};

// The step's first task on the node starts it, while the others wait.
Result<pid_t> find_holder(const Request& request, const ReadyImage& image, const std::string& store,
                          const std::string& job_dir) {
  const Result<Roster> roster = Roster::open(store);
  if (!roster) return fail(roster.error());
  roster->add(Roster::kTask, ::getpid());
  if (const std::vector<pid_t> holders = roster->all(Roster::kHolder); !holders.empty())
    return holders.front();
  const auto mounts = mounts_for(request, job_dir);
  if (!mounts) return fail(mounts.error());
  if (image.runtime == Runtime::Podman) roster->add(Roster::kPodman, ::getpid());
  Result<pid_t> holder = start_holder(runtime_command(request, image, *mounts, step_label()));
  if (holder) roster->add(Roster::kHolder, *holder);
  return holder;
}

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread
void set(std::string_view entry, bool replaces = true) {
  const std::size_t sign = entry.find('=');
  if (sign == std::string_view::npos) return;
  ::setenv(std::string{entry.substr(0, sign)}.c_str(), std::string{entry.substr(sign + 1)}.c_str(), replaces);
}

void replace_variables(std::string_view block) {
  ::clearenv();
  for_each_variable(block, [](std::string_view, std::string_view entry) { set(entry); });
}
// NOLINTEND(concurrency-mt-unsafe)

// A job need not have exported a PATH, and the runtimes have helpers of their own to find.
void widen_path() {
  const std::optional<std::string> path = os::variable("PATH");
  set(fmt::format("PATH={}/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", path ? *path + ':' : ""));
}

void set_bare_images_variables() {
  for (std::string& line : split_list(os::read_file("/etc/environment").value_or(""), '\n')) {
    const std::size_t sign = line.find('=');
    if (sign == std::string::npos || line.starts_with('#')) continue;
    if (line.size() > sign + 2 && line[sign + 1] == '"' && line.ends_with('"')) {
      line.pop_back();
      line.erase(sign + 1, 1);
    }
    set(line);
  }
}

// As under Pyxis, the image's value for a name wins unless the user says otherwise.
void add_jobs_variables(std::string_view block, const Request& request) {
  for_each_variable(block, [&](std::string_view name, std::string_view entry) {
    const auto begins = [name](std::string_view start) { return name.starts_with(start); };
    set(entry, contains(request.variables, name) || std::ranges::any_of(kTaskNames, begins) ||
                   name == "TERM" || (name == "HOME" && request.mounts_home));
  });
}

// Returns the command.
Result<Words> enter(std::span<char*> arguments) {
  const std::string jobs_variables = os::own_variables();
  widen_path();
  const std::string job_dir = os::current_directory().value_or("/");
  const Result<Request> request = read_request(arguments, job_dir);
  if (!request) return fail(request.error());
  const Result<std::string> store = open_store();
  if (!store) return fail(store.error());
  const Result<ReadyImage> image = prepare_image(*request, *store);
  if (!image) return fail(image.error());
  const Result<std::string> images_variables =
      find_holder(*request, *image, *store, job_dir).and_then(join_holder);
  if (!images_variables) return fail(images_variables.error());

  replace_variables(*images_variables);
  if (image->is_bare) set_bare_images_variables();
  add_jobs_variables(jobs_variables, *request);
  // The image names no directory. If the job's could not be mounted, the task stays at the root.
  if (request->work_dir.empty() && os::current_directory() == std::string{"/"})
    static_cast<void>(::chdir(job_dir.c_str()) == 0);
  set("PWD=" + os::current_directory().value_or("/"));
  return request->command;
}

// A user's first call of Podman leaves a process behind, which would sit out the grace period of a step that
// is stopped. Those of this step have its limit on file locks (keeper/processes.h).
void end_podmans_pause() {
  rlimit own{};
  ::getrlimit(RLIMIT_LOCKS, &own);
  for (const std::string& entry : os::directory_entries("/proc")) {
    const pid_t pid = parse_number<pid_t>(entry).value_or(0);
    rlimit theirs{};
    if (pid == 0 || ::prlimit(pid, RLIMIT_LOCKS, nullptr, &theirs) != 0 || theirs.rlim_cur != own.rlim_cur)
      continue;
    const std::string name = os::read_file(fmt::format("/proc/{}/comm", pid)).value_or("");
    if (own.rlim_cur != RLIM_INFINITY && (name == "podman pause\n" || name == "catatonit\n"))
      ::kill(pid, SIGKILL);
  }
}

void remove_if_deserted(const Roster& roster) {
  if (std::ranges::any_of(roster.all(Roster::kTask), [](pid_t task) { return ::kill(task, 0) == 0; })) return;
  for (const pid_t holder : roster.all(Roster::kHolder)) ::kill(holder, SIGKILL);
  if (!roster.all(Roster::kPodman).empty()) {
    widen_path();
    static_cast<void>(
        run_tool({"podman", "--cgroup-manager=cgroupfs", "rm", "--force", "--time=0", step_label()}));
  }
  end_podmans_pause();
  roster.clear();
}

void complain(std::string_view lead, const Error& error) {
  os::write_all(STDERR_FILENO, fmt::format("slurmstepd: error: {}: {}\n", lead, error.text()));
}

}  // namespace

int launch_main(int argc, char** argv) {
  const Result<Words> command = enter({argv + 1, argv + argc});
  if (!command) {
    complain("cannot start the container", command.error());
    return 1;
  }
  const Error failure = become(*command);
  const int status = errno;
  complain("in the container", failure);
  return status;
}

int leave_main(int argc, char** argv) {
  const std::string variables = os::own_variables();
  static_cast<void>(open_store().and_then(Roster::open).map(remove_if_deserted));
  if (argc == 1) return 0;
  replace_variables(variables);
  complain("--task-epilog", become({argv + 1, argv + argc}));
  return 1;
}

}  // namespace gangway::container
