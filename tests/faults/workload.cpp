#include "faults/workload.h"

#include <algorithm>
#include <csignal>

#include "faults/storm.h"

namespace gangway::faults {
namespace {

constexpr std::uint32_t kRoot = 0;
constexpr std::uint32_t kFirstUser = 61001;
// Time enough for every node to have joined, unless a fault is in the way.
constexpr Time kFirstCommand = 100ms;
// No outage takes as long.
constexpr Duration kAmpleLimit = 2h;

Duration in_milliseconds(Time time) { return std::chrono::ceil<Duration>(time); }

Work random_work(Random& random) {
  return {.length = in_milliseconds(random.up_to(random.one_in(4) ? 1min : 10s)),
          .exit_code = random.one_in(4) ? 1 + random.below(9) : 0,
          .ignores_sigterm = random.one_in(4)};
}

}  // namespace

Workload::Workload(Site& site, Audit& audit) : site_{site}, audit_{audit} {
  const auto plan = [&](std::uint32_t count, const std::function<void()>& act) {
    for (; count > 0; --count) {
      const Time at = busy_times_.empty() || random_.one_in(2)
                          ? random_.between(kFirstCommand, kStormLength - 10s)
                          : busy_times_[random_.below(busy_times_.size())] + random_.up_to(4s);
      world().after(busy_times_.emplace_back(std::min(at, kStormLength)), nullptr, act);
    }
  };
  plan(2 + random_.below(9), [this] { submit_random_job(); });
  plan(random_.below(8), [this] { control_random_job(); });
  plan(random_.one_in(4) ? 2 : 0, [this] {
    const std::string& node = site_.nodes[random_.below(site_.nodes.size())].host.name;
    if (random_.one_in(2)) return control_node(node, "drain", NodeAction::Drain);
    audit_.may_lose_jobs = true;
    control_node(node, "down", NodeAction::Down);
  });
  audit_.on_script = [this](const Submission& job, JobId id) { run_steps(job, id); };
}

bool Workload::has_open_commands() const {
  return commands_.size() < commands_begun_ || !std::ranges::all_of(commands_, &Command::is_over);
}

void Workload::start_command(std::uint32_t uid, const std::string& words, const wire::Call& call,
                             const std::function<bool(Command&, std::string_view)>& on_answer) {
  Process& process = world().add_process(Part::Command, fmt::format("command-{}", ++commands_begun_),
                                         random_.one_in(2) ? site_.login : site_.head, uid);
  world().after({}, &process, [=, this, &process] {
    world().trace("on {}, as {}: {}", process.host.name, uid, words);
    Command& command =
        commands_.emplace_back(call, [=, this, place = commands_.size()](std::string_view answer) {
          return on_answer(commands_[place], answer);
        });
    if (world().now() >= kStormLength || !random_.one_in(20)) return;
    world().after(random_.up_to(10s), &process, [&command] {
      if (!command.is_over()) world().trace("is interrupted");
      command.interrupt();
    });
  });
}

template <class Call, class Then>
void Workload::call(std::uint32_t uid, const std::string& words, Call call, Then then) {
  start_command(uid, words, std::move(call), [then](Command& command, std::string_view bytes) mutable {
    const auto answer = wire::decode<wire::Answer<typename Call::Reply>>(bytes).value();
    if (answer.error) world().trace("{}: {}", answer.more ? "waits" : "is refused", answer.error->text());
    if (!answer.error || !answer.more) then(answer, command);
    return answer.more;
  });
}

Submission& Workload::new_submission() {
  Submission& job = audit_.submissions.emplace_back();
  job.uid = kFirstUser + random_.below(3);
  job.spec = {.name = fmt::format("j{}", audit_.submissions.size() - 1),
              .request = {.groups = {Group{}}, .time_limit = kAmpleLimit},
              .program = {.work_dir = "/"},
              .rules = {.cancel_if_dependency_fails = true}};
  return job;
}

void Workload::shape(JobSpec& spec) const {
  Group& group = spec.request.groups.front();
  group.per_task.cpus = Quantity::of(1 + random_.below(2));
  group.per_node.memory = Bytes::from_mib(random_.pick({256, 1024, 3072}));
  if (random_.one_in(3)) {
    group.nodes.min = group.nodes.max = 1 + random_.below(site_.nodes.size());
  } else if (random_.one_in(4)) {
    group.per_node.devices = {{.kind = std::string{kGpu}, .count = Quantity::of(1 + random_.below(2))}};
  }
  if (random_.one_in(8)) group.sharing = Sharing::Exclusive;
  if (random_.one_in(6)) spec.request.pools = {{"licence", 1 + random_.below(Site::kLicences)}};
  if (random_.one_in(4)) spec.request.priority_class = "urgent";
}

void Workload::submit_random_job() {
  const Submission* earlier =
      audit_.submissions.empty() ? nullptr : &audit_.submissions[random_.below(audit_.submissions.size())];
  Submission& job = new_submission();
  JobSpec& spec = job.spec;
  shape(spec);
  job.work = random_work(random_);
  if (random_.one_in(5)) {
    spec.kind = random_.pick({JobKind::Allocation, JobKind::SingleStep});
    spec.request.time_limit = 20s;
    job.steps = spec.kind == JobKind::SingleStep ? 1 : random_.below(3);
    return submit(job);
  }
  if (random_.one_in(8)) {
    spec.request.time_limit = 1s + in_milliseconds(random_.up_to(5s));
    job.work.length = kAmpleLimit;
  }
  if (random_.one_in(5)) {
    spec.array_indices = IndexSet::range(0, random_.below(4));
    spec.array_throttle = random_.below(3);
  }
  if (earlier != nullptr && earlier->acknowledged_as && random_.one_in(3)) {
    job.depends_on = earlier;
    spec.dependencies.terms = {{.kind = random_.pick({DependencyKind::Ended, DependencyKind::Succeeded}),
                                .target = *earlier->acknowledged_as}};
  }
  if (random_.one_in(10)) {
    spec.rules.retries = 1;
    spec.rules.retry_delay = 1s;
  }
  spec.rules.may_requeue = !random_.one_in(4);
  spec.held = random_.one_in(10);
  job.steps = random_.one_in(4) ? 1 + random_.below(2) : 0;
  submit(job);
}

void Workload::submit_whole_cluster_job() {
  Submission& job = new_submission();
  const auto nodes = static_cast<std::uint32_t>(site_.nodes.size());
  job.spec.request.groups = {{.nodes = {nodes, nodes}, .all_memory = true, .sharing = Sharing::Exclusive}};
  job.spec.request.pools = {{"licence", Site::kLicences}};
  job.spec.rules.may_requeue = true;
  job.must_be_accepted = true;
  submit(job);
}

void Workload::submit(Submission& job) {
  const bool is_batch = job.spec.kind == JobKind::Batch;
  const std::string_view program = is_batch                               ? "sbatch"
                                   : job.spec.kind == JobKind::SingleStep ? "srun"
                                                                          : "salloc";
  call(job.uid, fmt::format("{} {}, for {} ms", program, job.spec.name, job.work.length.count()),
       wire::Submit{{job.spec}, is_batch ? job.spec.name : "", job.work.environment()},
       [this, &job, is_batch](const wire::Answer<Admitted>& answer, const Command& command) {
         if (answer.error) {
           job.was_refused = command.answer_is_final();
           return world().expect(!job.must_be_accepted, "a job for the whole cluster is refused");
         }
         audit_.acknowledged(job, answer.reply.id);
         if (!is_batch) return attach(job);
         if (!random_.one_in(4)) return;
         call(job.uid, "wait for " + job.spec.name, wire::AwaitJob{{.id = answer.reply.id}},
              [this, &job](const wire::Answer<wire::Ending>& ending, const Command&) {
                audit_.told_of_end(job, ending.error ? 0 : ending.reply.total);
              });
       });
}

void Workload::attach(Submission& job) {
  const JobId id = *job.acknowledged_as;
  call(job.uid, "attach to " + job.spec.name, wire::WatchJob{id, true},
       [this, &job, id, has_begun = false](const wire::Answer<JobView>& answer, const Command&) mutable {
         if (answer.error || answer.reply.job.state != State::Running || std::exchange(has_begun, true))
           return;
         run_steps(job, id);
         if (job.spec.kind == JobKind::SingleStep) return;
         world().after(job.work.length, nullptr, [this, &job, id] {
           call(job.uid, "end " + job.spec.name, ReleaseAllocation{id}, [](const auto&, const Command&) {});
         });
       });
}

void Workload::run_steps(const Submission& job, JobId id) {
  for (std::uint32_t left = job.steps; left > 0; --left) {
    StepSpec spec{.name = fmt::format("s{}", ++steps_begun_),
                  .overlap = random_.one_in(2),
                  .program = {.arguments = {"task"}, .work_dir = "/"}};
    if (random_.one_in(6)) spec.time_limit = 1s;
    call(job.uid, fmt::format("srun {} in job {}", spec.name, number(id)),
         wire::RunStep{{id, spec}, random_work(random_).environment(), true},
         [this](const wire::Answer<StartedStep>& answer, const Command&) {
           if (!answer.error) audit_.acknowledged(answer.reply.step);
         });
  }
}

void Workload::control_random_job() {
  if (audit_.submissions.empty()) return;
  // The latest are the likeliest to be under way.
  Submission& job =
      audit_.submissions.rbegin()[random_.below(std::min<std::size_t>(audit_.submissions.size(), 3))];
  if (!job.acknowledged_as) return;
  switch (random_.below(10)) {
    case 0: return control(job, "hold", action::Hold{});
    case 1: return control(job, "release", action::Release{});
    case 2: return control(job, "suspend", action::Suspend{});
    case 3:
      return control(
          job, "signal",
          action::Signal{random_.pick<std::uint32_t>({SIGUSR1, SIGKILL}), SignalTarget::Everything});
    case 4: return control(job, "shorten", action::Update{{.time_limit = 3s}});
    case 5:
    case 6: return control(job, "requeue", action::Requeue{.hold = random_.one_in(4)});
    default: return control(job, "cancel", action::Cancel{});
  }
}

void Workload::control(Submission& job, const std::string& verb, JobAction action) {
  job.was_released = job.was_released || verb == "release";
  job.was_requeued = job.was_requeued || verb == "requeue";
  job.was_suspended = job.was_suspended || verb == "suspend";
  job.was_disturbed =
      job.was_disturbed || (verb != "hold" && verb != "release" && verb != "suspend" && verb != "resume");
  const bool needs_operator = verb == "suspend" || verb == "resume";
  const JobId id = job.acknowledged_as.value_or(audit_.id_of(job));
  call(needs_operator ? kRoot : job.uid, verb + ' ' + job.spec.name,
       ControlJobs{{.jobs = {{.id = id}}}, std::move(action)},
       [this, &job, cancels = verb == "cancel"](const wire::Answer<Controlled>& answer, const Command&) {
         if (cancels && !answer.error && answer.reply.count > 0) audit_.acknowledged_cancel(job);
       });
}

void Workload::control_node(const std::string& node, const std::string& verb, NodeAction action) {
  call(kRoot, verb + ' ' + node, ControlNodes{{node}, action, verb}, [](const auto&, const Command&) {});
}

void Workload::tidy_up() {
  if (world().now() < next_tidying_) return;
  next_tidying_ = world().now() + 10s;
  for (const auto& [name, node] : audit_.nodes()) {
    if (node.down || (node.drained && !node.drained_by_check))
      control_node(name, "resume", NodeAction::Resume);
  }
  for (Submission& job : audit_.submissions) {
    const std::vector<const Job*> rows = audit_.latest_rows(job);
    const auto is_held = [](const Job* row) { return row->state == State::Pending && row->holds.any(); };
    const auto is_suspended = [&](const Job* row) {
      return row->state == State::Suspended && job.was_suspended;
    };
    if (std::ranges::any_of(rows, is_held)) control(job, "release", action::Release{});
    if (std::ranges::any_of(rows, is_suspended)) control(job, "resume", action::Resume{});
  }
}

}  // namespace gangway::faults
