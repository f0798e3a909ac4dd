#include "cli/native/logs.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/native/answers.h"
#include "cli/native/commands.h"
#include "cli/native/job_choice.h"
#include "cli/native/job_words.h"
#include "cli/native/wait.h"
#include "dialect/pbs/job_files.h"
#include "model/retry.h"
#include "os/clock.h"
#include "os/descriptor.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kCommand = "gangway logs";
constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;
// Shared file systems do not announce what other hosts write, so the file is looked at this often.
constexpr Duration kLookPause{100};
constexpr Duration kLongestStartPause{1000};

struct Settings : LogRequest {
  bool help = false;
};

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"follow", 'f', "", "wait for the job to start, and print what it writes until it ends"},
     [](Settings& settings, std::string_view) -> Result<> {
       settings.follow = true;
       return {};
     }},
    {{"stderr", 'e', "", "its standard error, where that has a file of its own"},
     [](Settings& settings, std::string_view) -> Result<> {
       settings.stream = slurm::Stream::Error;
       return {};
     }},
    {{"lines", 'n', "COUNT", "begin this many lines before the end"},
     [](Settings& settings, std::string_view text) -> Result<> {
       settings.last_lines = parse_number<std::uint64_t>(text);
       if (settings.last_lines) return {};
       return fail(at("--lines", {.problem = fmt::format("'{:.80}' is not a count", text),
                                  .fix = "give a whole number, such as 20"}));
     }},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kUsage = R"(Usage: gangway logs [OPTION...] JOB

Prints the output of a batch job (12) or an array task (12_3), wherever the job was told to
write it. The file is read from here, so this machine must share the job's file system.
Of a map, it prints every task's (12) or one task's (12_3).

)";

// Where the last `count` lines begin.
off_t start_of_last_lines(int fd, off_t size, std::uint64_t count) {
  if (count == 0) return size;
  std::string block(kBlockBytes, '\0');
  // The last byte ends the last line, whatever it is.
  for (off_t end = size - 1; end > 0;) {
    const off_t start = std::max<off_t>(0, end - static_cast<off_t>(kBlockBytes));
    for (ssize_t i = ::pread(fd, block.data(), static_cast<std::size_t>(end - start), start); i > 0; --i) {
      if (block[static_cast<std::size_t>(i - 1)] == '\n' && --count == 0) return start + i;
    }
    end = start;
  }
  return 0;
}

class LogFile {
 public:
  LogFile(std::string path, std::string spool, std::optional<std::uint64_t> last_lines, bool is_own)
      : path_{std::move(path)}, spool_{std::move(spool)}, last_lines_{last_lines}, is_own_{is_own} {}

  // Prints what has been added since the last time. The file is opened anew, as NFS needs to show it whole.
  Result<> catch_up(bool must_exist) {
    constexpr int kFlags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    const int spooled = spool_.empty() ? -1 : ::open(spool_.c_str(), kFlags);
    const os::Descriptor file{spooled >= 0 ? spooled : ::open(path_.c_str(), kFlags)};
    if (!file && errno == ENOENT && !must_exist) return {};
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0) return os::system_failure("cannot read " + path_);
    if (!S_ISREG(status.st_mode))
      return fail(Fault::Invalid, fmt::format("the output went to {}, which keeps nothing to read", path_));
    if (last_lines_) offset_ = start_of_last_lines(file.get(), status.st_size, *last_lines_);
    last_lines_.reset();
    // A requeued job starts its file again.
    if (status.st_size < offset_) offset_ = 0;
    std::string block(kBlockBytes, '\0');
    for (ssize_t size = 0; (size = ::pread(file.get(), block.data(), block.size(), offset_)) != 0;
         offset_ += size) {
      if (size < 0) return os::system_failure("cannot read " + path_);
      show({block.data(), static_cast<std::size_t>(size)});
      if (!flush_output()) return os::system_failure("cannot write the output");
    }
    return {};
  }

 private:
  // One's own colours and progress bars are wanted; another user's escape codes are not.
  void show(std::string_view text) const {
    if (is_own_ || !output_is_terminal()) return print(text);
    for (std::size_t end = 0; (end = text.find_first_of("\n\t")) != std::string_view::npos;
         text.remove_prefix(end + 1))
      print(without_controls(text.substr(0, end)) + text[end]);
    print(without_controls(text));
  }

  std::string path_;
  // Where a job from qsub may write until it ends.
  std::string spool_;
  std::optional<std::uint64_t> last_lines_;
  bool is_own_;
  off_t offset_ = 0;
};

Result<Job> find_one(Client& client, const JobRef& ref) {
  auto found = find_records(client, ref);
  if (!found) return fail(found.error());
  Job& job = found->jobs.front().job;
  if (found->jobs.size() > 1 || job.array->indices.size() > 1) {
    return fail(Fault::Invalid, fmt::format("{} is more than one task", to_string(ref)),
                fmt::format("name one, such as {}_{}", number(job.array->array), job.array->indices.front()));
  }
  if (job.kind != JobKind::Batch) {
    return fail(Fault::Invalid, fmt::format("job {} is not a batch job", to_string(ref)),
                "its output went to the srun or salloc that made it");
  }
  return std::move(job);
}

// An array task has no number to watch until it starts, so this asks again, ever less often.
Result<Job> await_start(Client& client, const JobRef& ref) {
  for (Duration pause{5};; pause = std::min(2 * pause, kLongestStartPause)) {
    Result<Job> job = find_one(client, ref);
    if (!job || job->state != State::Pending) return job;
    if (pause < kLongestStartPause && 2 * pause >= kLongestStartPause)
      advise("gangway", fmt::format("waiting for job {} to start", to_string(ref)));
    std::this_thread::sleep_for(pause);
  }
}

// The path is the owner's choice, so root reads it with no more rights than the owner has.
Result<> become_owner(Client& client, const User& owner) {
  if (::geteuid() != 0 || owner.uid.value_or(0) == 0) return {};
  const auto found = client.call(wire::FindUsers{{std::to_string(owner.uid.value_or(0))}, true});
  if (!found) return fail(found.error());
  const std::vector<gid_t> groups =
      found->logins.empty() ? std::vector<gid_t>{} : found->logins.front().groups;
  if (::setgroups(groups.size(), groups.data()) == 0 && owner.gid && ::setgid(*owner.gid) == 0 &&
      ::setuid(*owner.uid) == 0)
    return {};
  return os::system_failure("cannot read the file as " + owner.name);
}

Error without_output(const JobRef& ref, const Job& job) {
  if (job.state == State::Pending)
    return {.problem = fmt::format("job {} has not started", to_string(ref)), .fix = "-f waits for it"};
  const std::string cause = ending_text(job);
  return {.problem = fmt::format("job {} ended as {} without running{}{}", to_string(ref),
                                 state_name(job.state), cause.empty() ? "" : ": ", cause)};
}

// A map keeps its output in its record, which `gangway tasks` reads. Returns if the job is no map.
Result<> hand_over_map(Client& client, const JobRef& ref, const LogRequest& request) {
  const auto page = client.call(wire::ListHistory{.filter = {.jobs = {{.id = ref.id}}}});
  if (!page || page->jobs.empty() || !page->jobs.front().job.program->record.find(kMapKey)) return {};
  if (request.follow || request.last_lines)
    return fail(Fault::Invalid, "a map's output is printed whole", "leave out --follow and --lines");
  const std::string job = std::to_string(number(ref.id));
  const std::string tasks = ref.indices.to_string();
  ::execl("/proc/self/exe", "gangway", "tasks",
          request.stream == slurm::Stream::Error ? "--stderr" : "--output", job.c_str(),
          tasks.empty() ? nullptr : tasks.c_str(), nullptr);
  return os::system_failure("cannot run gangway tasks");
}

Result<> logs(int argc, char** argv) {
  Settings settings;
  const auto refs = read_options(argc, argv, kOptions, settings).and_then(parse_job_refs);
  if (!refs) return fail(refs.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  if (refs->size() != 1 || refs->front().step)
    return fail(Fault::Invalid, "it takes exactly one job", "give its id, such as 12 or 12_3");
  Client client;
  Result<> printed = print_log(client, refs->front(), settings);
  if (printed || printed.error().fault == Fault::Unreachable) return printed;
  return hand_over_map(client, refs->front(), settings).and_then([&] { return printed; });
}

}  // namespace

Result<Job> job_with_output(Client& client, const JobRef& ref) {
  Result<Job> job = find_one(client, ref);
  if (!job || (job->run.is_set() && !job->outcome->could_not_start)) return job;
  const bool waits = job->state == State::Pending;
  return fail(waits ? Fault::JobPending : Fault::JobEnded, without_output(ref, *job).problem);
}

Result<> print_log(Client& client, const JobRef& ref, const LogRequest& request) {
  const Result<Job> job = request.follow ? await_start(client, ref) : find_one(client, ref);
  if (!job) return fail(job.error());
  if (!job->run.is_set() || job->outcome->could_not_start) return fail(without_output(ref, *job));
  LogFile file{slurm::batch_file(*job, request.stream), pbs::spool_file(*job, request.stream),
               request.last_lines, job->user->uid == ::geteuid()};
  if (auto lowered = become_owner(client, *job->user); !lowered) return lowered;
  if (!request.follow || has_ended(job->state)) return file.catch_up(has_ended(job->state));

  if (auto sent = client.send(wire::AwaitJob{ref}); !sent) return sent;
  do {
    if (auto copied = file.catch_up(false); !copied) return copied;
  } while (!await_answer(client, os::monotonic_now() + kLookPause));
  const Result<wire::Ending> ending = client.receive<wire::Ending>();
  if (!ending) return fail(ending.error());
  if (ending->worst.outcome->could_not_start) return fail(without_output(ref, ending->worst));
  return file.catch_up(true);
}

int logs_main(int argc, char** argv) { return exit_status(kCommand, logs(argc, argv)); }

}  // namespace gangway::cli
