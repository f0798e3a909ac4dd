#include "cli/map/allocation.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/base_name.h"
#include "base/spoken.h"
#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/terminal.h"
#include "cli/map/job_size.h"
#include "cli/map/worker.h"
#include "cli/native/job_words.h"
#include "dialect/pbs/job_environment.h"
#include "dialect/pbs/values.h"
#include "dialect/slurm/resource_limits.h"
#include "model/retry.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/host_name.h"
#include "os/soft_limit.h"

namespace gangway::cli::map {
namespace {

constexpr std::uint32_t kWidestJob = 1U << 20U;
// So that the next command finds the job ended and its CPUs free. A node that is away can take far longer.
constexpr Duration kTimeForJobToEnd = std::chrono::seconds{3};
constexpr Duration kTimeForController = std::chrono::seconds{15};

Result<std::optional<Job>> surrounding_job() {
  Client client;
  std::string named;
  if (const auto id = parse_number<std::uint64_t>(os::variable("SLURM_JOB_ID").value_or(""))) {
    const Result<JobView> view = client.call(wire::WatchJob{.job = JobId{*id}});
    if (view && holds_resources(view->job.state)) return view->job;
    if (!view && view.error().fault == Fault::Unreachable) return fail(view.error());
    named = fmt::format("SLURM_JOB_ID={}", *id);
  }
  const std::string pbs_id = os::variable("PBS_JOBID").value_or("");
  if (const auto name = pbs::parse_job_name(pbs_id)) {
    const auto page =
        fetch_jobs(client, wire::ListJobs{.filter = {.jobs = {name->ref}, .states = {State::Running}}});
    if (!page) return fail(page.error());
    if (!page->jobs.empty()) return page->jobs.front().job;
    named = "PBS_JOBID=" + pbs_id;
  }
  if (named.empty()) return std::nullopt;
  return fail(Fault::JobEnded, named + " names a job that is not running", "unset it, or add --new-job");
}

std::string name_for(const Need& need) {
  if (!need.settings.job.spec.name.empty()) return need.settings.job.spec.name;
  const CommandSpec& command = need.plan.command;
  const std::string_view program = split(trim(command.words[command.hidden_words]), ' ').front();
  return fmt::format("map-{:.64}", base_name(program));
}

Program program_for(const Need& need) {
  const CommandSpec& command = need.plan.command;
  const Words words{command.words.begin() + command.hidden_words, command.words.end()};
  Program program{.work_dir = need.settings.job.spec.program.work_dir,
                  .umask = ::umask(0),
                  .submit_dir = need.plan.directory,
                  .submit_host = os::host_name(),
                  .submit_line = fmt::format("gangway map {:.2000}", join(words, " ")),
                  .comment = need.settings.job.spec.program.comment};
  ::umask(program.umask);
  program.record.set(kMapKey, need.record);
  return program;
}

JobSpec job_for(const Need& need) {
  JobSpec spec{.kind = JobKind::Allocation,
               .name = name_for(need),
               .request = need.settings.job.spec.request,
               .program = program_for(need)};
  Group& group = spec.request.groups.front();
  group.per_task = need.settings.per_task();
  group.per_node = group.total = {};
  return spec;
}

// It holds nothing, so that tasks can run steps of their own.
StepSpec step_for(const Need& need, const Job& job, bool is_own) {
  StepSpec step{.name = name_for(need), .overlap = true, .program = program_for(need)};
  if (!is_own) step.time_limit = need.settings.job.spec.request.time_limit;
  Program& program = step.program;
  program.arguments = {"gangway", std::string{kWorkerCommand}};
  // The worker enters the tasks' directory itself, and does not make do with another.
  program.work_dir.assign(1, '/');
  program.record.set("mpi", "none");
  program.record.set("cpu-bind", "none");
  static_cast<void>(slurm::record_limits(program.record, os::soft_limit));
  if (job.program->dialect == Dialect::Pbs) {
    program.dialect = Dialect::Pbs;
    program.record.set(pbs::kDirectoryKey, "");
  }
  return step;
}

std::vector<Slot> one_slot_for_each_node(const Job& job) {
  std::vector<Slot> nodes;
  for (const Slot& slot : job.run->slots) {
    if (nodes.empty() || nodes.back().node != slot.node) nodes.push_back({.node = slot.node});
    nodes.back().resources += slot.resources;
  }
  return nodes;
}

}  // namespace

Result<> Allocation::await(Client& client) {
  signal_ = 0;
  while (signal_ == 0 || signal_ == SIGUSR1 || signal_ == SIGUSR2) {
    const Wakening woken = await_answer(&client, signals_);
    if (woken.answered) signal_ = 0;
    if (woken.answered) return {};
    signal_ = woken.signal;
  }
  return fail(Error{});
}

// True if it had to wait.
Result<bool> Allocation::submit_and_wait(JobSpec spec, const Need& need) {
  const std::uint32_t tasks = spec.request.groups.front().tasks.min;
  watch_ = Client{};
  const auto admitted = watch_.call(wire::Submit{.command = {.spec = std::move(spec)}});
  if (!admitted) return fail(admitted.error());
  label_ = std::to_string(number(admitted->id));
  job_ = {.id = admitted->id};
  // The job outlasts any restart of the controller, and so must its client.
  watch_.set_patience(kUnlimited);
  if (auto sent = watch_.send(wire::WatchJob{.job = job_.id, .attach = true}); !sent)
    return fail(sent.error());
  is_watching_ = true;
  bool has_waited = false;
  while (job_.state == State::Pending) {
    Result<JobView> view = await(watch_).and_then([&] { return watch_.receive<JobView>(); });
    if (!view) return fail(view.error());
    job_ = std::move(view->job);
    if (job_.state != State::Pending || std::exchange(has_waited, true)) continue;
    if (need.settings.shows_progress.value_or(wants_advice())) {
      screen_.say(fmt::format("job {0} waits for room for {1} at once; `gangway why {0}` says more", label_,
                              counted(tasks, "task")));
    }
  }
  is_watching_ = !has_ended(job_.state);
  if (!job_.outcome.is_set()) return has_waited;
  const std::string cause = ending_text(job_);
  return fail(Fault::JobEnded,
              fmt::format("job {} ended as {} before any task ran{}{}", label_,
                          state_name(job_.outcome->state), cause.empty() ? "" : ": ", cause));
}

Result<> Allocation::obtain(const Need& need) {
  const CountRange asked = need.settings.at_once;
  const auto most = static_cast<std::uint32_t>(
      std::min<std::uint64_t>({need.most_tasks, asked.max == 0 ? kWidestJob : asked.max, kWidestJob}));
  // After a first job, it must not wait for a node that has failed.
  const CountRange wanted{label_.empty() ? std::clamp(asked.min, 1U, most) : 1, most};
  const JobSpec spec = job_for(need);
  Client client;
  for (bool may_widen = true;; may_widen = false) {
    const Result<std::uint32_t> tasks = choose_size(client, spec, wanted);
    if (!tasks) return fail(tasks.error());
    if (*tasks < wanted.min) {
      screen_.say(fmt::format("the cluster has room for only {} at once, not {}", counted(*tasks, "task"),
                              wanted.min));
    }
    const Result<bool> has_waited = submit_and_wait(sized(spec, *tasks), need);
    if (!has_waited) return fail(has_waited.error());
    // It asked for little because the cluster was full, and would crawl on one that has emptied since.
    if (!*has_waited || !may_widen || 2 * *tasks > most || !would_start_now(client, spec, *tasks)) return {};
    release(0);
  }
}

Result<StartedStep> Allocation::start(const Need& need) {
  const auto surrounding = need.settings.wants_new_job ? std::optional<Job>{} : surrounding_job();
  if (!surrounding) return fail(surrounding.error());
  is_own_ = !*surrounding;
  if (is_own_) {
    if (auto obtained = obtain(need); !obtained) return fail(obtained.error());
  } else {
    job_ = **surrounding;
    for (const TypedOption& option : need.plan.options) {
      if (contains(split("partition account class qos reservation constraint pool comment", ' '),
                   option.name))
        screen_.say(
            fmt::format("--{} has no effect inside job {}; add --new-job", option.name, job_label(job_)));
    }
  }

  const std::vector<Slot> nodes = one_slot_for_each_node(job_);
  const CountRange at_once = need.settings.at_once;
  const auto most = static_cast<std::uint32_t>(std::min<std::uint64_t>(at_once.max, need.most_tasks));
  const auto dealt =
      deal_slots(nodes, need.settings.per_task(), most, !is_own_ && at_once.min == at_once.max);
  if (!dealt) return fail(dealt.error());
  StepSpec step = step_for(need, job_, is_own_);
  std::map<std::string_view, std::uint32_t> slots_on;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    slots_on[nodes[node].node] = (*dealt)[node];
    if ((*dealt)[node] > 0) step.node_of_rank.push_back(nodes[node].node);
  }
  const auto workers = static_cast<std::uint32_t>(step.node_of_rank.size());
  step.shape = {.tasks = {workers, workers}, .overcommit = true};
  step.distribution = Distribution::Listed;

  Client client;
  const std::string environment = need.settings.job.variables.over(need.plan.environment);
  Result<StartedStep> started =
      client
          .send(wire::RunStep{
              .command = {.job = job_.id, .spec = std::move(step)}, .environment = environment, .wait = true})
          .and_then([&] { return await(client); })
          .and_then([&] { return client.receive<StartedStep>(); });
  if (!started) return started;
  if (!is_own_) label_ = fmt::format("{}.{}", job_label(job_), number(started->step.key.step));
  slots_.clear();
  for (const Slot& slot : started->step.slots) slots_.push_back(slots_on[slot.node]);
  return started;
}

void Allocation::tend() {
  while (is_watching_ && watch_.poll_answer()) {
    const Result<JobView> view = watch_.receive<JobView>();
    is_watching_ = view && !has_ended(view->job.state);
  }
}

bool Allocation::is_displaced() const {
  const Result<JobView> view = Client{}.call(wire::WatchJob{.job = job_.id});
  return view && view->job.run->displacement;
}

void Allocation::release(std::optional<std::uint32_t> status) {
  if (!is_own_ || !is_watching_) return;
  Client client;
  client.set_patience(status ? kTimeForController : Duration{});
  const bool is_told =
      status ? client.call(ReleaseAllocation{.job = job_.id, .exit = {.code = *status}}).has_value()
             : client.call(ControlJobs{.filter = {.jobs = {{.id = job_.id}}}, .action = action::Cancel{}})
                   .has_value();
  const Duration deadline = os::monotonic_now() + kTimeForJobToEnd;
  while (is_told && is_watching_ && await_answer(&watch_, signals_, deadline).answered) tend();
  is_watching_ = false;
}

}  // namespace gangway::cli::map
