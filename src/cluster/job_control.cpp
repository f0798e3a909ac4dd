#include "cluster/job_control.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <limits>

#include "cluster/amendment.h"
#include "cluster/attempts.h"
#include "cluster/authority.h"
#include "cluster/job_update.h"
#include "cluster/queries.h"
#include "cluster/steps.h"
#include "cluster/waiting.h"

namespace gangway::cluster {
namespace {

constexpr std::uint32_t kHighestSignal = 64;

// The platform's hold is not for people to change.
void switch_holds(Holds& holds, const Holds& which, bool on) {
  for (bool Holds::* hold : {&Holds::by_user, &Holds::by_operator, &Holds::by_system}) {
    if (which.*hold) holds.*hold = on;
  }
}

// One action on one record, or on the indices of a range that the reference names.
class Act {
 public:
  Act(ClusterState& state, const Caller& caller, Record& record, const JobRef& ref)
      : state_{state}, caller_{caller}, record_{record}, ref_{ref} {}

  Result<> operator()(action::Cancel /*cancel*/) const {
    if (ref_.step) {
      // A step that is cancelled by itself gets no grace period.
      return named_step().map([&](Step* step) {
        order_for_step(state_, *step, SignalStep{step->key, SIGKILL});
        step->outcome.cancelled_by_uid = caller_.user.uid;
        stop_step(state_, *step, StopCause::Cancelled);
      });
    }
    if (job().state == State::Completing && job().outcome->requeue) {
      state_.jobs.edit(record_, [&](Job& job) {
        job.outcome.edit([&](Outcome& outcome) {
          outcome.state = State::Cancelled;
          outcome.requeue = false;
          outcome.cancelled_by_uid = caller_.user.uid;
        });
      });
      return {};
    }
    if (has_ended(job().state)) return ended();
    // Late news of how it really ended must not bring it back.
    if (job().state == State::Completing && job().outcome->state == State::TimedOut) {
      state_.jobs.edit(record_, [&](Job& job) {
        job.outcome.edit([&](Outcome& outcome) { outcome.cancelled_by_uid = caller_.user.uid; });
      });
    }
    stop_job(state_, named_part(), {.state = State::Cancelled, .cancelled_by_uid = caller_.user.uid});
    return {};
  }

  Result<> operator()(const action::Signal& signal) const {
    if (signal.signal > kHighestSignal)
      return fail(Fault::Invalid, fmt::format("there is no signal {}", signal.signal));
    if (ref_.step) {
      return named_step().map(
          [&](Step* step) { order_for_step(state_, *step, SignalStep{step->key, signal.signal}); });
    }
    if (has_ended(job().state)) return ended();
    if (job().state == State::Pending || job().run->is_preparing) return pending();
    signal_job(state_, job(), signal.signal, signal.target);
    return {};
  }

  Result<> operator()(action::Hold hold) const {
    if (has_ended(job().state)) return ended();
    if (hold.which && hold.which->needs_operator()) {
      if (auto allowed = require_operator(state_, caller_, "set an operator's hold"); !allowed)
        return allowed;
    }
    change_job(state_, named_part(), [&](Job& job) {
      hold.which ? switch_holds(job.holds, *hold.which, true) : put_on_hold(job, hold.as_user);
    });
    return {};
  }

  Result<> operator()(action::Release release) const {
    if (has_ended(job().state)) return ended();
    const Holds& holds = job().holds;
    const Holds which =
        release.which.value_or(Holds{.by_user = true, .by_operator = true, .by_system = true});
    if ((which.by_operator && holds.by_operator) || (which.by_system && holds.by_system)) {
      if (auto allowed = require_operator(state_, caller_, "lift an operator's hold"); !allowed)
        return allowed;
    }
    if (holds.any())
      change_job(state_, named_part(), [&](Job& job) { switch_holds(job.holds, which, false); });
    return {};
  }

  Result<> operator()(action::Requeue requeue) const {
    if (job().state == State::Pending) return pending();
    if (!job().rules->may_requeue.value_or(false)) {
      return fail(Fault::NotRequeueable, job().kind == JobKind::Batch
                                             ? "it was submitted as one that must not run twice"
                                             : "only a batch job can run again");
    }
    if (has_ended(job().state)) {
      requeue_ended(state_, record_, state_.policy.requeue_delay);
      return requeue.hold ? (*this)(action::Hold{}) : Result<>{};
    }
    change_job(state_, record_, [&](Job& job) {
      if (requeue.hold) put_on_hold(job, false);
      if (job.outcome.is_set()) job.outcome.edit([](Outcome& outcome) { outcome.requeue = true; });
    });
    stop_job(state_, record_, {.state = State::Requeued, .requeue = true});
    return {};
  }

  Result<> operator()(action::Suspend /*suspend*/) const {
    if (auto allowed = require_operator(state_, caller_, "suspend a job"); !allowed) return allowed;
    if (job().state == State::Pending) return pending();
    if (job().state == State::Suspended) return {};
    if (job().state != State::Running) return ended();
    suspend(state_, record_);
    return {};
  }

  Result<> operator()(action::Resume /*resume*/) const {
    if (auto allowed = require_operator(state_, caller_, "resume a job"); !allowed) return allowed;
    if (job().state == State::Pending) return pending();
    if (has_ended(job().state)) return ended();
    if (job().state != State::Suspended) return fail(Fault::JobNotSuspended, "it is not suspended");
    if (job().run->displacement && job().run->displacement->action == WhenPreempted::Suspend)
      return fail(Fault::Busy, "it is " + job().run->displacement->why,
                  "it goes on by itself when its CPUs are free");
    resume(state_, record_);
    return {};
  }

  // Its owner's other jobs step back behind it, all by as much, so nobody else's job loses its place.
  Result<> operator()(action::MoveToTop /*top*/) const {
    if (job().state != State::Pending) return fail(Fault::JobNotPending, "it is not waiting");
    const JobId top = named_part().job.id;
    std::vector<JobId> others = select(state_, {.users = {job().user->name}, .states = {State::Pending}});
    std::erase(others, top);
    if (others.empty()) return {};
    // What its owner can make up for: the wait and what that has earned, less `nice`.
    const auto merit_of = [&](JobId id) {
      const Record& record = *state_.jobs.find(id);
      const PriorityParts parts = *view(state_, record, {.priority_parts = true}).priority_parts;
      return parts.age + parts.overdue + parts.width + parts.short_run - record.job.request->nice;
    };
    const auto nice_of = [&](JobId id) { return state_.jobs.find(id)->job.request->nice; };
    const auto set_nice = [&](JobId id, std::int64_t nice) {
      change_job(state_, *state_.jobs.find(id), [&](Job& job) {
        job.request.edit([&](Request& request) {
          request.nice = static_cast<std::int32_t>(
              std::min<std::int64_t>(nice, std::numeric_limits<std::int32_t>::max()));
        });
        state_.jobs.intern(job);
      });
    };
    const std::int32_t least_nice = std::min(nice_of(top), nice_of(std::ranges::min(others, {}, nice_of)));
    const std::int64_t own = merit_of(top) + nice_of(top) - least_nice;
    const std::int64_t lead = merit_of(std::ranges::max(others, {}, merit_of)) - own;
    set_nice(top, least_nice);
    // Each part is rounded down to a minute.
    if (lead < -2) return {};
    for (const JobId id : others)
      set_nice(id, nice_of(id) + std::max<std::int64_t>(lead, 0) + (own == -least_nice && lead <= 0 ? 1 : 3));
    return {};
  }

  Result<> operator()(const action::Update& update) const {
    if (has_ended(job().state) && update.changes.also_if_ended) {
      const bool is_end_reported = !record_.unsaved;
      state_.jobs.edit(record_, [&](Job& ended) {
        set_record_entries(ended, update.changes.record);
        if (is_end_reported) mark_amended(ended);
      });
      return {};
    }
    if (has_ended(job().state)) return ended();
    // Tried on a copy, so that a refused change splits no range.
    auto changed = with_changes(state_, caller_, narrowed_to({ref_}, job()), update.changes);
    if (!changed) return fail(changed.error());
    // A throttle belongs to the whole array, whichever part is named.
    if (update.changes.array_throttle)
      set_throttle(state_, job().array->array, *update.changes.array_throttle);
    replace_job(state_, named_part(), std::move(*changed));
    return {};
  }

 private:
  [[nodiscard]] const Job& job() const { return record_.job; }
  static Result<> ended() { return fail(Fault::JobEnded, "it has ended"); }
  static Result<> pending() { return fail(Fault::JobPending, "it has not started"); }

  [[nodiscard]] Record& named_part() const {
    if (ref_.indices.empty() || job().state != State::Pending) return record_;
    return split_off(state_, record_, job().array->indices & ref_.indices);
  }

  [[nodiscard]] Result<Step*> named_step() const {
    const auto found = state_.steps.find({job().id, job().attempt, *ref_.step});
    if (found == state_.steps.end() || is_hook(*ref_.step))
      return fail(Fault::UnknownStep, "it has no such running step");
    return &found->second;
  }

  void put_on_hold(Job& job, bool as_user) const {
    if (!as_user && !owns(caller_, *job.user) && is_operator(state_, caller_)) {
      job.holds.by_operator = true;
      return;
    }
    job.holds.by_user = true;
    if (as_user && is_operator(state_, caller_)) job.holds.by_operator = job.holds.by_system = false;
  }

  ClusterState& state_;
  const Caller& caller_;
  Record& record_;
  const JobRef& ref_;
};

Result<> act(ClusterState& state, const Caller& caller, Record& record, const JobRef& ref,
             const JobAction& action, const UpdateRule& rule) {
  if (auto allowed = authorise_control(state, caller, record.job); !allowed) return allowed;
  const bool suits_pods = std::holds_alternative<action::Cancel>(action) ||
                          std::holds_alternative<action::Hold>(action) ||
                          std::holds_alternative<action::Release>(action);
  if (record.job.kind == JobKind::Pods && !suits_pods)
    return fail(Fault::Denied, "it belongs to Kubernetes, and can only be held, released or cancelled here",
                "change its object with kubectl");
  if (!rule || !std::holds_alternative<action::Update>(action))
    return std::visit(Act{state, caller, record, ref}, action);
  return rule(record.job).and_then([&](JobChanges changes) {
    return Act{state, caller, record, ref}(action::Update{std::move(changes)});
  });
}

// Nothing is wrong with an array in which only some tasks are in a state for the action.
bool is_about_state(const Error& error) {
  return error.fault == Fault::JobEnded || error.fault == Fault::JobPending ||
         error.fault == Fault::JobNotPending || error.fault == Fault::JobNotSuspended ||
         error.fault == Fault::UnknownStep;
}

void control_named(ClusterState& state, const Caller& caller, const ControlJobs& command, const JobRef& ref,
                   const UpdateRule& rule, Controlled& result) {
  const std::vector<const Record*> records = records_named(state, ref);
  std::optional<Error> failure;
  if (records.empty()) failure = why_unknown(state, ref);
  const std::uint64_t count_before = result.count;
  for (const Record* record : records) {
    if (!matches_attributes(command.filter, record->job)) continue;
    auto done = act(state, caller, *state.jobs.find(record->job.id), ref, command.action, rule);
    if (done) {
      ++result.count;
    } else if (!failure || is_about_state(*failure)) {
      failure = std::move(done.error());
    }
  }
  if (failure && (result.count == count_before || !is_about_state(*failure))) {
    result.failures.push_back({to_string(ref), std::move(*failure)});
  }
}

}  // namespace

Result<Controlled> control_jobs(ClusterState& state, const Caller& caller, const ControlJobs& command,
                                const UpdateRule& rule) {
  Controlled result;
  for (const JobRef& ref : command.filter.jobs) control_named(state, caller, command, ref, rule, result);
  if (!command.filter.jobs.empty()) return result;

  const JobRef whole;
  for (const JobId id : select(state, command.filter)) {
    Record& record = *state.jobs.find(id);
    auto done = act(state, caller, record, whole, command.action, rule);
    if (done) {
      ++result.count;
    } else if (!is_about_state(done.error()) &&
               (!command.filter.users.empty() || authorise_control(state, caller, record.job))) {
      result.failures.push_back({job_label(record.job), std::move(done.error())});
    }
  }
  return result;
}

Result<Done> release_allocation(ClusterState& state, const Caller& caller, const ReleaseAllocation& command) {
  Record* record = state.jobs.find(command.job);
  if (record == nullptr) return fail(why_unknown(state, {.id = command.job}));
  const Job& job = record->job;
  if (auto allowed = authorise(state, caller, *job.user); !allowed) return fail(allowed.error());
  if (job.kind == JobKind::Batch || job.kind == JobKind::Pods)
    return fail(Fault::Invalid, "a batch job ends with its script or its pods", "cancel it instead");
  if (job.state == State::Pending) {
    stop_job(state, *record, {.state = State::Cancelled, .cancelled_by_uid = caller.user.uid});
  } else {
    stop_job(state, *record,
             {.state = command.exit.ok() ? State::Completed : State::Failed, .exit = command.exit});
  }
  return Done{};
}

}  // namespace gangway::cluster
