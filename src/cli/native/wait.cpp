#include "cli/native/wait.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "base/unit_syntax.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/native/commands.h"
#include "cli/native/job_choice.h"
#include "cli/native/job_words.h"
#include "os/clock.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kCommand = "gangway wait";
// As timeout(1) has it.
constexpr int kTimedOutStatus = 124;
constexpr Duration kReconnectPause{100};
constexpr Duration kLongestPoll = std::chrono::hours{1};

struct Settings {
  Duration timeout = kUnlimited;
  bool help = false;
};

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"timeout", 't', "TIME", "give up after this long, such as 90s or 2h, with status 124; the jobs go on"},
     [](Settings& settings, std::string_view text) -> Result<> {
       const Result<Duration> length = parse_duration(text);
       if (!length) return fail(at("--timeout", length.error()));
       settings.timeout = *length;
       return {};
     }},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kUsage = R"(Usage: gangway wait [OPTION...] JOB...

Waits until the jobs (12) or array tasks (12_3, 12_[4-9]) have ended, which may have been long
ago. The status is 0 if all completed. Otherwise it says how they ended, and the status is that
of the first that did not complete: its exit code, 128 plus its signal, or 1.

)";

Result<int> wait_for(int argc, char** argv) {
  Settings settings;
  const auto refs = read_options(argc, argv, kOptions, settings).and_then(parse_job_refs);
  if (!refs) return fail(refs.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return 0;
  }
  if (refs->empty()) return fail(Fault::Invalid, "no job is named", "give ids, such as 12 or 12_3");
  for (const JobRef& ref : *refs) {
    if (ref.step) return fail(Fault::Invalid, to_string(ref) + " is a step", "name its job");
  }

  Client client;
  const Duration deadline =
      settings.timeout == kUnlimited ? kUnlimited : os::monotonic_now() + settings.timeout;
  int status = 0;
  for (const JobRef& ref : *refs) {
    if (auto sent = client.send(wire::AwaitJob{ref}); !sent) return fail(sent.error());
    // However little time is left, a job that has ended gets the moment that it takes to say so.
    if (deadline != kUnlimited &&
        !await_answer(client, std::max(deadline, os::monotonic_now() + kReconnectPause))) {
      print_error(fmt::format("{}: job {} has not ended after {}", kCommand, to_string(ref),
                              length_text(settings.timeout)));
      return kTimedOutStatus;
    }
    const Result<wire::Ending> ending = client.receive<wire::Ending>();
    if (!ending) return fail(ending.error().fault == Fault::UnknownJob ? no_such_job(ref) : ending.error());
    const int own_status = report_ending(kCommand, ref, *ending);
    if (status == 0) status = own_status;
  }
  return status;
}

}  // namespace

bool await_answer(Client& client, Duration deadline) {
  while (!client.poll_answer()) {
    const Duration left = deadline - os::monotonic_now();
    if (left <= Duration{}) return false;
    pollfd watched{.fd = client.descriptor(), .events = POLLIN};
    ::poll(&watched, 1,
           static_cast<int>(std::min(left, watched.fd < 0 ? kReconnectPause : kLongestPoll).count()));
  }
  return true;
}

int report_ending(std::string_view command, const JobRef& ref, const wire::Ending& ending) {
  if (ending.failed == 0) return 0;
  const Job& worst = ending.worst;
  const std::string cause = ending_text(worst);
  const std::string among = ending.total > 1 ? fmt::format("{} of the {} tasks of {} did not complete; ",
                                                           ending.failed, ending.total, to_string(ref))
                                             : "";
  print_error(fmt::format("{}: {}job {} ended as {}{}{}", command, among, job_label(worst),
                          state_name(worst.state), cause.empty() ? "" : ": ", cause));
  return std::max(1, static_cast<int>(worst.outcome->exit.shell_code() % 256));
}

int wait_main(int argc, char** argv) {
  const Result<int> status = wait_for(argc, argv);
  return status ? *status : exit_status(kCommand, fail(status.error()));
}

}  // namespace gangway::cli
