#include "cli/native/shell.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/terminal.h"
#include "os/descriptor.h"
#include "os/environment.h"
#include "os/paths.h"
#include "os/process.h"

namespace gangway::cli {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kUsage = R"(Usage: gangway shell [JOB] [OPTION...] [-- COMMAND...]

Gives you your shell, or runs the command, on a node.

With no JOB it waits for a new allocation, whose size the options give as they do for salloc:
-N, -n, -c, --mem, --gpus, -t, -p and the rest. The shell runs on the first node, srun and mpirun
in it reach the others, and the allocation ends with it.

With a JOB of yours that is running (12, 12_3), the shell joins it beside its steps, with all that
the job has on one node. The options are srun's, such as -w NODE to choose the node.
)";

bool is_job(std::string_view word) {
  const std::vector<std::string_view> parts = split(word, '_');
  return parts.size() <= 2 &&
         std::ranges::all_of(parts, [](auto part) { return parse_number<std::uint64_t>(part).has_value(); });
}

// "-N" and "--nodes" may have their value in the next word; "-N2" and "--nodes=2" do not.
bool may_await_value(std::string_view word) {
  constexpr std::string_view kFlags =
      "-v --verbose -Q --quiet -H --hold -I --immediate -O --overcommit -s --oversubscribe -l --label -u "
      "--unbuffered --exclusive --overlap --exact --whole --pty --spread-job --use-min-nodes --nice";
  if (contains(split(kFlags, ' '), word)) return false;
  return word.starts_with("--") ? !contains(word, '=') : word.starts_with('-') && word.size() == 2;
}

// Takes it from before or after the options. Empty if there is none.
Result<std::string> take_job(Words& options) {
  std::string job;
  for (std::size_t i = options.size(); i-- > 0;) {
    if (options[i].starts_with('-') || (i > 0 && may_await_value(options[i - 1]))) continue;
    if (!is_job(options[i]) || !job.empty()) {
      return fail(Fault::Invalid, fmt::format("'{}' is not an option or the one job", options[i]),
                  "give a job's id, such as 12 or 12_3, and put a command after --");
    }
    job = options[i];
    options.erase(options.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return job;
}

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

Result<> open_shell(const Words& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  Words options{arguments.begin(), dashes};
  Words command{dashes + (dashes == arguments.end() ? 0 : 1), arguments.end()};
  if (contains(options, "--help") || contains(options, "-h")) {
    print(kUsage);
    return {};
  }
  if (command.empty()) command.push_back(os::variable("SHELL").value_or("/bin/sh"));
  const Result<std::string> job = take_job(options);
  if (!job) return fail(job.error());
  const Result<std::string> self = os::real_path("/proc/self/exe");
  if (!self) return fail(self.error());

  // The step holds nothing and leaves the job's counts in the environment, for the steps that the user
  // starts.
  Words step{*self, "srun", "--overlap", "--whole", "--nodes=1", "--ntasks=1", "--preserve-env"};
  if (::isatty(STDIN_FILENO) == 1) step.emplace_back("--pty");
  Words line;
  if (job->empty()) {
    line = {*self, "salloc"};
    append(line, options);
    append(line, step);
  } else {
    line = step;
    line.push_back("--jobid=" + *job);
    append(line, options);
  }
  append(line, command);

  ::execv(self->c_str(), os::pointers_to(line).data());
  return os::system_failure("cannot run " + *self);
}

}  // namespace

int shell_main(int argc, char** argv) {
  return exit_status("gangway shell", open_shell({argv + 1, argv + argc}));
}

}  // namespace gangway::cli
