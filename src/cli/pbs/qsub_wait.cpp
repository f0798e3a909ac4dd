#include "cli/pbs/qsub_wait.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/environment_block.h"
#include "cli/common/terminal.h"
#include "cli/slurm/srun_run.h"
#include "cli/slurm/submit_process.h"
#include "dialect/pbs/attributes.h"
#include "os/environment.h"

namespace gangway::pbs {
namespace {

constexpr int kDeletedStatus = 3;
constexpr int kStatusBits = 0xFF;

template <class Reply>
Checked<Reply> receive_unless_signalled(Server& server, const JobName& job, cli::HeldSignals& signals) {
  if (const int signal = cli::await_answer(&server.client, signals).signal; signal != 0) {
    static_cast<void>(Server{}.control(job, action::Cancel{}));
    return refuse(Status::Usage,
                  fmt::format("wait for job {} interrupted by signal {}", to_string(job, {}), signal),
                  "the job has been deleted");
  }
  Result<Reply> reply = server.client.receive<Reply>();
  if (!reply) return refuse(reply.error());
  return std::move(*reply);
}

void tell(const JobName& job, std::string_view before, std::string_view after) {
  cli::print_line(fmt::format("{}job {} {}", before, to_string(job, {}), after));
  cli::flush_output();
}

// The job lasts as long as the server's client stays connected.
Checked<Job> await_start(Server& server, const JobName& job) {
  cli::HeldSignals signals;
  if (auto sent = server.client.send(wire::WatchJob{.job = job.ref.id, .attach = true}); !sent)
    return refuse(sent.error());
  tell(job, "qsub: waiting for ", "to start");
  while (true) {
    Checked<JobView> view = receive_unless_signalled<JobView>(server, job, signals);
    if (!view) return refuse(view.error());
    if (view->job.outcome.is_set())
      return refuse(Status::Failed, fmt::format("job {} apparently deleted", to_string(job, {})),
                    view->job.outcome->detail);
    if (view->job.state != State::Pending) return std::move(view->job);
    cli::advise("qsub", comment_text({&*view}, nullptr));
  }
}

}  // namespace

Checked<int> await_end(Server& server, const JobName& job) {
  server.client.set_patience(kUnlimited);
  cli::HeldSignals signals;
  if (auto sent = server.client.send(wire::AwaitJob{job.ref}); !sent) return refuse(sent.error());
  const auto ending = receive_unless_signalled<wire::Ending>(server, job, signals);
  if (!ending) return refuse(ending.error());
  if (ending->failed == 0) return 0;
  cli::advise("qsub", ending->worst.outcome->detail);
  const std::optional<int> status = exit_status_of(ending->worst);
  if (status) return *status & kStatusBits;
  cli::print_error(fmt::format("qsub: job {} was deleted before it ran", to_string(job, {})));
  return kDeletedStatus;
}

Checked<int> run_session(Server& server, const JobName& job, std::string environment,
                         const std::optional<cli::LocalDisplay>& display) {
  server.client.set_patience(kUnlimited);
  const Checked<Job> started = await_start(server, job);
  if (!started) return refuse(started.error());

  const cli::SrunSettings settings{.pty = ::isatty(STDIN_FILENO) == 1,
                                   .quiet = true,
                                   .command = "qsub",
                                   .tells_failures = false,
                                   .display = display ? &*display : nullptr};
  StepSpec session{.name = "interactive",
                   .shape = {.tasks = {1, 1}, .required_nodes = {started->run->slots.front().node}},
                   .overlap = true,
                   .program = *started->program};
  session.program.output.clear();
  session.program.error.clear();
  if (auto ready = cli::prepare_step(settings, session.program); !ready) return refuse(ready.error());
  Variables terminal;
  if (const auto type = os::variable("TERM")) terminal.set("TERM", *type);
  environment = terminal.over(environment);
  Server other;
  const auto step = other.call(wire::RunStep{.command = {.job = started->id, .spec = std::move(session)},
                                             .environment = std::move(environment),
                                             .wait = true});
  if (!step) return refuse(step.error());
  tell(job, "qsub: ", "ready\n");
  const auto status = static_cast<std::uint32_t>(cli::run_step(*step, settings));
  static_cast<void>(other.call(ReleaseAllocation{.job = started->id, .exit = {.code = status}}));
  tell(job, "\nqsub: ", "completed");
  return 0;
}

}  // namespace gangway::pbs
