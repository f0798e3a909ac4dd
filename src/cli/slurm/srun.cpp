#include <fmt/core.h>

#include <algorithm>

#include "base/base_name.h"
#include "base/environment_block.h"
#include "base/text.h"
#include "cli/common/own_environment.h"
#include "cli/common/terminal.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/slurm_errors.h"
#include "cli/slurm/srun_run.h"
#include "cli/slurm/srun_step.h"
#include "cli/slurm/submit_allocation.h"
#include "cli/slurm/submit_process.h"
#include "dialect/slurm/export_syntax.h"
#include "os/environment.h"

namespace gangway::cli {
namespace {

Checked<Submission> read_submission(const Arguments& arguments) {
  Submission typed{.command = Srun};
  if (auto applied = apply_options(typed, arguments.options); !applied) return refuse(applied.error());
  std::vector<Given> variables = scan_variables(Srun);
  drop_unfit_variables(variables, typed);
  Submission submission{.command = Srun};
  return apply_options(submission, variables)
      .and_then([&] { return apply_options(submission, arguments.options); })
      .map([&] { return std::move(submission); });
}

Checked<> check_combinations(const Submission& submission) {
  if (submission.exact && submission.whole) return refuse("--exact and --whole are mutually exclusive.");
  if (submission.overlap && submission.sharing == Sharing::Exclusive) {
    return refuse("--exclusive and --overlap are mutually exclusive");
  }
  const auto is_typed = [&](std::string_view option) { return submission.has(option, Origin::CommandLine); };
  if (submission.pty && (is_typed("input") || is_typed("output") || is_typed("error"))) {
    return refuse("--error/--input/--output are incompatible with --pty");
  }
  if (!is_typed("relative")) return {};
  if (is_typed("nodelist") || is_typed("exclude")) {
    return refuse("-r,--relative not allowed with -w,--nodelist or -x,--exclude.");
  }
  if (submission.job.id != JobId{}) return {};
  return refuse_fatally("--relative option invalid for job allocation request");
}

SrunSettings settings_of(const Submission& submission) {
  return {.label = submission.label,
          .unbuffered = submission.unbuffered,
          .pty = submission.pty,
          .multi_prog = submission.multi_prog,
          .kill_on_bad_exit = submission.kill_on_bad_exit,
          .wait = std::chrono::seconds{submission.seconds_after_first_exit},
          .quiet = submission.quiet,
          .disable_status = submission.disable_status,
          .quit_on_interrupt = submission.quit_on_interrupt,
          .owns_job = submission.job.id == JobId{}};
}

std::string name_for(const Submission& submission, const std::vector<std::string>& command) {
  if (!submission.name.empty() || command.empty()) return std::string{submission.name};
  return std::string{base_name(command.front())};
}

Result<Job> look_up(Client& client, const JobRef& ref) {
  // A listing by a task's number would bring its whole array if that is the array's number too.
  if (ref.indices.empty())
    return client.call(wire::WatchJob{.job = ref.id}).map([](const JobView& view) { return view.job; });
  Result<Job> task = fail(Fault::UnknownJob, fmt::format("{} is not in the queue", to_string(ref)));
  const auto listed = client.each_page(wire::ListJobs{.filter = {.jobs = {ref}}}, [&](wire::JobPage& page) {
    if (!page.jobs.empty()) task = page.jobs.front().job;
  });
  return listed ? task : fail(listed.error());
}

Checked<Job> confirm_allocation(Client& client, const JobRef& ref) {
  Result<Job> job = look_up(client, ref);
  if (job && job->state == State::Pending)
    job = fail(Fault::JobPending, "a step needs a job that has started");
  if (job && !job->outcome.is_set()) return std::move(*job);
  const std::string id = to_string(ref);
  auto refusal = job ? refuse(fmt::format("Slurm job {} has expired", id))
                     : refuse(fmt::format("Unable to confirm allocation for job {}", id), job.error());
  refusal.value().lines.push_back("Check SLURM_JOB_ID environment variable. Expired or invalid job " + id);
  return refusal;
}

Checked<Job> make_job(const Submission& submission, Client& watch, const Shape& shape,
                      const Program& program) {
  auto spec = job_of(submission, shape, program);
  if (!spec) return refuse(spec.error());
  spec->kind = JobKind::SingleStep;
  spec->name = name_for(submission, program.arguments);
  if (!submission.test_only) return obtain_allocation(submission, watch, std::move(*spec));
  const auto admitted = watch.call(wire::Submit{.command = {.spec = std::move(*spec), .dry_run = true}});
  if (!admitted) return refuse_job(submission, admitted.error());
  report_estimate(submission, *admitted);
  return refuse({.status = 0});
}

Checked<StartedStep> start_step(const Submission& submission, const Job& job, wire::RunStep call) {
  Client client;
  const StepSpec& step = call.command.spec;
  Result<StartedStep> started = client.call(call);
  if (started) return std::move(*started);
  if (started.error().fault != Fault::Busy || wants_it_now(submission))
    return refuse_step(step, job, started.error());

  call.wait = true;
  if (auto sent = client.send(call); !sent) return refuse_step(step, job, sent.error());
  client.set_patience(kUnlimited);
  HeldSignals signals;
  if (!submission.immediate && !submission.quiet) {
    inform(submission,
           fmt::format("Job {} step creation temporarily disabled, retrying (Requested nodes are busy)",
                       number(job.id)));
    advise("srun", started.error().problem + "; --exact and --overlap let steps run side by side");
  }
  const Wakening woken = await_answer(&client, signals, give_up_time(submission));
  if (woken.signal != 0) {
    inform(submission, fmt::format("Cancelled pending job step with signal {}", woken.signal));
    return refuse_step(step, job, {.fault = Fault::JobEnded});
  }
  if (woken.answered) started = client.receive<StartedStep>();
  if (!started) return refuse_step(step, job, started.error());
  inform(submission, fmt::format("Step created for job {}", number(job.id)));
  return std::move(*started);
}

// --prolog and --epilog get the step's command as their arguments. Returns the program's exit status.
Checked<std::uint32_t> run_beside(std::string_view program, std::vector<std::string> words, const Job& job,
                                  std::uint32_t step) {
  if (program.empty() || equal_ignoring_case(program, "none")) return 0;
  const auto environment = environment_within(job);
  if (!environment) return refuse(environment.error());
  Variables own;
  own.set("SLURM_STEP_ID", step);
  own.set("SLURM_STEPID", step);
  words.emplace(words.begin(), program);
  const auto child = start_command("srun", std::move(words), own.over(*environment));
  if (!child) return refuse(child.error().text());
  const ExitStatus exit = reap(*child, true).value_or(ExitStatus{});
  return exit.signal == 0 ? exit.code : 128 + exit.signal;
}

Checked<int> run_in(const Job& job, const Submission& submission, const SrunSettings& settings,
                    StepSpec step) {
  const std::vector<std::string> command = step.program.arguments;
  const auto prolog = run_beside(submission.prolog, command, job, job.next_step);
  if (!prolog) return refuse(prolog.error());
  if (*prolog != 0) return refuse(fmt::format("srun prolog failed rc = {}. Aborting step.", *prolog));
  auto exported = slurm::apply_export(submission.exported.empty() ? "ALL" : submission.exported,
                                      own_environment(), slurm::OnClash::Inherited);
  const auto started = start_step(
      submission, job,
      {.command = {.job = job.id, .spec = std::move(step)}, .environment = std::move(exported.environment)});
  if (!started) return refuse(started.error());
  const int status = run_step(*started, settings);
  const auto ran = run_beside(submission.epilog, command, job, number(started->step.key.step));
  if (!ran) report("srun", ran.error());
  return status;
}

// A step of a job that was made with --x11 forwards too, if it has a display.
Checked<std::optional<LocalDisplay>> display_for(const Submission& submission, const Job& job,
                                                 std::string_view& nodes) {
  if (const Given* given = submission.find("x11")) {
    nodes = given->value;
    return display_to_forward().map([](LocalDisplay display) { return std::optional{std::move(display)}; });
  }
  const auto of_job = job.kind == JobKind::Batch ? std::nullopt : job.program->record.find("x11");
  if (!of_job || !os::variable("DISPLAY")) return std::nullopt;
  nodes = *of_job;
  Result<LocalDisplay> display = LocalDisplay::find();
  if (display) return std::move(*display);
  inform(submission, "warning: X11 is not forwarded: " + display.error().text());
  return std::nullopt;
}

Checked<int> run(int argc, char** argv) {
  auto arguments = scan_arguments(Srun, argc, argv);
  if (!arguments) return refuse(arguments.error());
  auto submission = read_submission(*arguments);
  if (!submission) return refuse(submission.error());
  if (arguments->operands.empty() && !submission->test_only) {
    return refuse_fatally("No command given to execute.", "name one, as in srun hostname or srun --pty bash");
  }
  if (submission->test_only) submission->job = {};
  Client client;
  const auto prepared =
      check_combinations(*submission).and_then([&] { return prepare_client(*submission, client); });
  if (!prepared) return refuse(prepared.error());

  SrunSettings settings = settings_of(*submission);
  auto job = settings.owns_job ? Job{} : confirm_allocation(client, submission->job);
  if (!job) return refuse(job.error());
  if (!settings.owns_job) client = Client{};
  if (submission->has("distribution", Origin::Variable) && submission->find("nodelist") == nullptr) {
    submission->node_list = job->program->record.find(kListedNodesKey).value_or("");
  }
  auto shape = shape_of(*submission);
  if (!shape) return refuse(shape.error());
  auto program = program_of(*submission, {argv, static_cast<std::size_t>(argc)});
  if (!program) return refuse(program.error());
  program->arguments = std::move(arguments->operands);
  const auto display = display_for(*submission, *job, settings.display_nodes);
  if (!display) return refuse(display.error());
  if (*display) settings.display = &**display;
  if (auto ready = prepare_step(settings, *program); !ready) return refuse(ready.error().text());

  // A job of its own lasts as long as `client` stays connected.
  if (settings.owns_job) job = make_job(*submission, client, *shape, *program);
  if (!job) return refuse(job.error());
  auto step = step_of(*submission, std::move(*shape), *job);
  if (!step) return refuse(step.error());
  if (!settings.owns_job) warn_of_idle_options(*submission);
  step->name = name_for(*submission, program->arguments);
  step->program = std::move(*program);
  return run_in(*job, *submission, settings, std::move(*step));
}

}  // namespace

int srun_main(int argc, char** argv) {
  fill_closed_streams();
  const Checked<int> status = run(argc, argv);
  return status ? *status : report("srun", status.error());
}

}  // namespace gangway::cli
