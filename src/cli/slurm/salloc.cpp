#include <fmt/core.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/slurm_errors.h"
#include "cli/slurm/submit_allocation.h"
#include "cli/slurm/submit_process.h"
#include "cli/slurm/submit_request.h"
#include "os/environment.h"

namespace gangway::cli {
namespace {

// Takes the terminal back, as it was, from a shell that was killed before it could hand it over.
class TerminalLoan {
 public:
  TerminalLoan()
      : is_ours_{::tcgetpgrp(STDIN_FILENO) == ::getpgrp() && ::tcgetattr(STDIN_FILENO, &before_) == 0} {}
  ~TerminalLoan() {
    const pid_t holder = ::tcgetpgrp(STDIN_FILENO);
    // A holder that is alive is the user's own shell, which has put salloc in the background.
    if (!is_ours_ || (holder != ::getpgrp() && ::killpg(holder, 0) == 0)) return;
    static_cast<void>(std::signal(SIGTTOU, SIG_IGN));
    ::tcsetpgrp(STDIN_FILENO, ::getpgrp());
    ::tcsetattr(STDIN_FILENO, TCSANOW, &before_);
  }
  TerminalLoan(const TerminalLoan&) = delete;
  TerminalLoan& operator=(const TerminalLoan&) = delete;

  [[nodiscard]] bool is_interactive() const { return is_ours_; }

 private:
  termios before_{};
  bool is_ours_;
};

struct SessionEnd {
  ExitStatus exit;
  // The job is over already.
  bool revoked = false;
  bool hung_up = false;
};

// False if the job goes on.
bool tell_if_revoked(const Submission& submission, JobId id, const Result<JobView>& view) {
  if (!view) {
    report_failure("salloc", fmt::format("Lost job allocation {}", number(id)), view.error());
    return true;
  }
  if (!view->job.outcome.is_set()) return false;
  const Outcome& outcome = *view->job.outcome;
  inform(
      submission,
      outcome.state == State::TimedOut
          ? fmt::format("Job {} has exceeded its time limit and its allocation has been revoked.", number(id))
          : fmt::format("Job allocation {} has been revoked.", number(id)));
  advise("salloc", outcome.detail);
  return true;
}

Checked<SessionEnd> run_session(const Submission& submission, Client& watch, const Job& job,
                                std::vector<std::string> command) {
  auto environment = environment_within(job);
  if (!environment) return refuse(environment.error());
  const TerminalLoan terminal;
  HeldSignals signals{true};
  const auto child = start_command("salloc", std::move(command), std::move(*environment));
  if (!child) return refuse(child.error().text());

  SessionEnd end;
  while (true) {
    const Wakening woken = await_answer(end.revoked ? nullptr : &watch, signals);
    if (woken.answered) {
      end.revoked = tell_if_revoked(submission, job.id, watch.receive<JobView>());
      if (!end.revoked || !submission.kill_signal) continue;
      // An interactive shell ignores SIGTERM.
      const int usual = terminal.is_interactive() ? SIGHUP : SIGTERM;
      ::kill(*child, *submission.kill_signal == 0 ? usual : static_cast<int>(*submission.kill_signal));
    } else if (woken.signal == SIGTERM) {
      ::kill(*child, SIGTERM);
    } else if (woken.signal == SIGHUP) {
      ::kill(*child, SIGHUP);
      return SessionEnd{.exit = {.signal = SIGHUP}, .revoked = end.revoked, .hung_up = true};
    } else if (const auto exit = reap(*child, false)) {
      end.exit = *exit;
      return end;
    }
  }
}

int status_of(const SessionEnd& end) {
  if (end.hung_up) return 1;
  if (end.exit.signal == 0) return static_cast<int>(end.exit.code);
  // Slurm counts the ways in which people end a session on purpose as success.
  return contains(std::initializer_list<int>{SIGHUP, SIGINT, SIGQUIT, SIGKILL},
                  static_cast<int>(end.exit.signal))
             ? 0
             : 1;
}

void relinquish(const Submission& submission, JobId id, ExitStatus exit) {
  inform(submission, fmt::format("Relinquishing job allocation {}", number(id)));
  const auto released = Client{}.call(ReleaseAllocation{.job = id, .exit = exit});
  if (!released && released.error().fault != Fault::JobEnded) {
    report_failure("salloc", fmt::format("Unable to clean up job allocation {}", number(id)),
                   released.error());
  }
}

Checked<JobSpec> allocation_for(const Submission& submission, std::span<char*> command_line) {
  auto shape = shape_of(submission);
  if (!shape) return refuse(shape.error());
  auto program = program_of(submission, command_line);
  if (!program) return refuse(program.error());
  if (::chdir(program->work_dir.c_str()) != 0) {
    return refuse(os::system_failure(fmt::format("chdir({})", submission.directory)).value().text());
  }
  auto spec = job_of(submission, std::move(*shape), std::move(*program));
  if (!spec) return spec;
  spec->kind = submission.no_shell ? JobKind::DetachedAllocation : JobKind::Allocation;
  if (spec->name.empty()) spec->name = submission.no_shell ? "no-shell" : "interactive";
  return spec;
}

Checked<int> run(int argc, char** argv) {
  auto arguments = scan_arguments(Salloc, argc, argv);
  if (!arguments) return refuse(arguments.error());
  Submission submission{.command = Salloc};
  auto spec =
      apply_options(submission, scan_variables(Salloc))
          .and_then([&] { return apply_options(submission, arguments->options); })
          .and_then([&] { return allocation_for(submission, {argv, static_cast<std::size_t>(argc)}); });
  if (!spec) return refuse(spec.error());
  // Each srun in the allocation forwards for itself, but the user should not have to wait to hear that none
  // can.
  if (submission.find("x11") != nullptr) {
    if (const auto display = display_to_forward(); !display) return refuse(display.error());
  }
  Client watch;
  const auto job = prepare_client(submission, watch).and_then([&](const std::string& /*cluster*/) {
    return obtain_allocation(submission, watch, std::move(*spec));
  });
  if (!job) return refuse(job.error());
  inform(submission, fmt::format("Granted job allocation {}", number(job->id)));
  if (submission.no_shell) return 0;

  std::vector<std::string> command = std::move(arguments->operands);
  if (command.empty()) command.push_back(os::variable("SHELL").value_or("/bin/sh"));
  const auto end = run_session(submission, watch, *job, std::move(command));
  if (!end) return refuse(end.error());
  if (!end->revoked) relinquish(submission, job->id, end->exit);
  return status_of(*end);
}

}  // namespace

int salloc_main(int argc, char** argv) {
  const Checked<int> status = run(argc, argv);
  return status ? *status : report("salloc", status.error());
}

}  // namespace gangway::cli
