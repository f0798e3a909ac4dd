#include "controller/commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/overloaded.h"
#include "controller/audit.h"
#include "controller/job_changes.h"
#include "controller/pages.h"
#include "controller/submit_gate.h"
#include "os/clock.h"
#include "os/tcp_socket.h"
#include "store/outcomes.h"
#include "wire/call_key.h"

namespace gangway::controller {
namespace {

// A job's record, a step's and their texts must fit one launch message together.
constexpr std::size_t kMaxOptionBytes = std::size_t{4} << 20U;
// How many sweeps a new allocation's client has to attach in.
constexpr int kSweepsToAttach = 3;

Result<> check_sizes(std::size_t call_bytes, std::size_t script, std::size_t environment) {
  const auto check = [](std::string_view what, std::size_t bytes, std::size_t limit) -> Result<> {
    if (bytes <= limit) return {};
    return fail(Fault::TooLarge,
                fmt::format("{} {} bytes, past the limit of {} MiB", what, bytes, limit >> 20U),
                "put large input in a file that the job reads");
  };
  return check("the script has", script, kMaxScriptBytes)
      .and_then([&] { return check("the environment has", environment, kMaxEnvironmentBytes); })
      .and_then([&] {
        return check("the options and arguments have", call_bytes - script - environment, kMaxOptionBytes);
      });
}

store::Text text_of(std::string body) {
  std::string digest = store::digest_of(body);
  return {std::move(digest), std::move(body)};
}

const Dependencies* dependencies_in(const wire::Call& call) {
  if (const auto* submit = std::get_if<wire::Submit>(&call)) return &submit->command.spec.dependencies;
  const JobChanges* changes = changes_in(call);
  return changes != nullptr && changes->dependencies ? &*changes->dependencies : nullptr;
}

Dependencies dependencies_of(const SubmitJobs& command) {
  Dependencies all;
  for (const SubmitJobs::Entry& entry : command.jobs) {
    const std::vector<Dependency>& terms = entry.spec.dependencies.terms;
    all.terms.insert(all.terms.end(), terms.begin(), terms.end());
  }
  return all;
}

// Null unless the call is also for jobs that have ended.
const JobChanges* amendment_in(const wire::Call& call) {
  const JobChanges* changes = changes_in(call);
  return changes != nullptr && changes->also_if_ended ? changes : nullptr;
}

Result<std::vector<Job>> stored_jobs(store::Reader& reader, const std::vector<JobId>& ids) {
  std::vector<Job> jobs;
  for (const JobId id : ids) {
    Result<std::optional<Job>> found = reader.job(id);
    if (!found) return fail(found.error());
    if (std::optional<Job>& job = *found) jobs.push_back(std::move(*job));
  }
  return jobs;
}

// Once its step runs, such a client talks only to the nodes, which end the step if it goes.
bool nodes_hold_client(const Job* job) {
  return job != nullptr && job->kind == JobKind::SingleStep && job->next_step > 0;
}

// A notice explains an amendment, and so also the core's refusal of one.
template <class Reply>
std::string with_notices(const Peer& peer, Result<Reply> result) {
  wire::Answer<Reply> answer;
  if (result) answer.reply = std::move(*result);
  if (!result) answer.error = std::move(result.error());
  if (peer->screening()) answer.notices = peer->screening()->notices;
  return wire::frame(answer);
}

UpdateRule rule_for(const Peer& peer, const ControlJobs& command) {
  if (!peer->screening()) return {};
  return [screening = peer->screening(), &command](const Job& job) {
    return has_ended(job.state) ? std::get<action::Update>(command.action).changes
                                : screening->changes_for(job);
  };
}

}  // namespace

bool has_client(JobKind kind) { return kind == JobKind::Allocation || kind == JobKind::SingleStep; }

Commands::Commands(Context& context, WaitingRoom& waiting, Duration sweep_interval)
    : context_{context}, waiting_{waiting}, sweep_interval_{sweep_interval}, sweep_timer_{context.loop} {
  // Their clients may have gone while the controller was away.
  const Duration patience = context.cluster->policy().node_timeout;
  for (const JobId id : context.cluster->select({})) {
    if (has_client(context.cluster->find(id)->kind)) expect_client(id, patience);
  }
}

bool Commands::handles(const wire::Call& call) {
  return std::holds_alternative<wire::Submit>(call) || std::holds_alternative<ControlJobs>(call) ||
         std::holds_alternative<wire::RunStep>(call) || std::holds_alternative<ReleaseAllocation>(call) ||
         std::holds_alternative<ControlNodes>(call) || std::holds_alternative<EditPolicy>(call) ||
         std::holds_alternative<wire::SubmitAll>(call);
}

void Commands::receive(const Peer& peer) {
  // Over a network the first send may arrive after the second.
  const bool may_be_repeat = peer->key().resent || peer->relayed() != nullptr;
  if (!may_be_repeat || peer->key().value.empty()) return screen(peer);
  // If an earlier send was carried out, its record is stored by the time that this runs.
  context_.cluster.hold(Hold::Prompt, [this, peer] {
    if (!peer->is_open()) return;
    context_.lookups.run(
        peer->uid(),
        [uid = peer->uid(), key = peer->key().value](store::Reader& reader) { return reader.call(uid, key); },
        [this, peer](const Result<std::optional<store::CallRecord>>& earlier) {
          // It may have been carried out, so its client must ask again.
          if (!earlier && earlier.error().fault == Fault::Unreachable) return peer->close();
          if (!earlier) return peer->refuse(earlier.error());
          if (*earlier) return peer->finish((*earlier)->answer);
          if (peer->is_open()) screen(peer);
        });
  });
}

void Commands::screen(const Peer& peer) {
  if (gate_ == nullptr || !gate_->screens(peer->call())) return bring_fates(peer);
  gate_->screen(peer, [this, peer] { bring_fates(peer); });
}

void Commands::bring_fates(const Peer& peer) {
  const auto forgotten = [this, peer] {
    if (const auto* all = std::get_if<wire::SubmitAll>(&peer->call()))
      return context_.cluster->forgotten_targets(dependencies_of(all->command));
    const Dependencies* dependencies = dependencies_in(peer->call());
    return dependencies != nullptr ? context_.cluster->forgotten_targets(*dependencies)
                                   : std::vector<JobId>{};
  };
  const std::vector<JobId> looked_up = forgotten();
  if (looked_up.empty())
    return amendment_in(peer->call()) != nullptr ? bring_ended(peer) : carry_out(peer, {});
  context_.cluster.hold(Hold::Read, [this, peer, looked_up, forgotten] {
    context_.history.run(
        peer->uid(), [looked_up](store::Reader& reader) { return store::fates_of(reader, looked_up); },
        [this, peer, looked_up, forgotten](const Result<Fates>& fates) {
          if (!peer->is_open()) return;
          if (!fates) return peer->refuse(fates.error());
          if (forgotten() != looked_up) return bring_fates(peer);
          carry_out(peer, *fates);
        });
  });
}

void Commands::bring_ended(const Peer& peer) {
  std::vector<JobId> ids;
  for (const JobRef& ref : std::get<ControlJobs>(peer->call()).filter.jobs) {
    if (ref.indices.empty() && context_.cluster->find(ref.id) == nullptr) ids.push_back(ref.id);
  }
  context_.cluster.hold(Hold::Read, [this, peer, ids] {
    context_.history.run(
        peer->uid(), [ids](store::Reader& reader) { return stored_jobs(reader, ids); },
        [this, peer](const Result<std::vector<Job>>& ended) {
          if (!peer->is_open()) return;
          if (!ended) return peer->refuse(ended.error());
          if (may_change(peer)) control_jobs(peer, std::get<ControlJobs>(peer->call()), {}, *ended);
        });
  });
}

// A client hangs up before it sends a call again. So if it is still there, no other send of this call has
// been seen; and if it has gone, a later send may have been carried out already, and this one must not be.
// A relayed hang-up may be late, so there each send closes the connections of the others.
bool Commands::may_change(const Peer& peer) {
  if (peer->client_has_gone()) {
    peer->close();
    return false;
  }
  const std::optional<Error>& failure = context_.cluster.failure();
  if (!failure || context_.cluster.failure_may_pass()) return true;
  peer->refuse({.fault = failure->fault,
                .problem = "nothing can be changed until the controller can write to its store again: " +
                           Error{.place = failure->place, .problem = failure->problem}.text(),
                .fix = failure->fix});
  return false;
}

void Commands::carry_out(const Peer& peer, const Fates& fates) {
  if (!may_change(peer)) return;
  std::visit(Overloaded{[&](wire::Submit& call) { submit(peer, call, fates); },
                        [&](wire::SubmitAll& call) { submit_all(peer, call, fates); },
                        [&](ControlJobs& command) { control_jobs(peer, command, fates); },
                        [&](wire::RunStep& call) { run_step(peer, call); },
                        [&](ReleaseAllocation& command) { apply_plainly(peer, command); },
                        [&](ControlNodes& command) { apply_plainly(peer, command); },
                        [&](EditPolicy& command) { edit_policy(peer, command); }, [](auto& /*query*/) {}},
             peer->call());
}

void Commands::submit(const Peer& peer, wire::Submit& call, const Fates& fates) {
  if (auto fits = check_sizes(peer->call_bytes(), call.script.size(), call.environment.size()); !fits) {
    return peer->refuse(fits.error());
  }
  if (call.command.dry_run) {
    return answer(peer, with_notices(peer, context_.cluster.edit().apply(
                                               peer->caller(), std::move(call.command), fates, os::now())));
  }
  if (auto room = context_.cluster.check_room(); !room) return peer->refuse(room.error());

  JobSpec& spec = call.command.spec;
  const store::Text script = text_of(std::move(call.script));
  const store::Text environment = text_of(std::move(call.environment));
  spec.program.script_digest = script.digest;
  spec.program.environment_digest = environment.digest;
  const JobKind kind = spec.kind;
  const bool held = spec.held;
  const Result<Admitted> admitted =
      context_.cluster.edit().apply(peer->caller(), std::move(call.command), fates, os::now());
  if (!admitted) return answer(peer, with_notices(peer, admitted));
  keep(script, !held);
  keep(environment, !held);
  if (has_client(kind)) expect_client(admitted->id);
  acknowledge(peer, audit_words(*admitted), with_notices(peer, admitted));
}

void Commands::submit_all(const Peer& peer, wire::SubmitAll& call, const Fates& fates) {
  if (auto room = context_.cluster.check_room(); !room) return peer->refuse(room.error());
  std::vector<SubmitJobs::Entry>& jobs = call.command.jobs;
  const std::size_t count = jobs.size();
  if (call.texts_of_jobs.size() != count) return peer->refuse({.problem = "a job has no texts"});
  std::vector<store::Text> texts;
  texts.reserve(call.texts.size());
  for (std::string& body : call.texts) texts.push_back(text_of(std::move(body)));

  for (std::size_t place = 0; place < count; ++place) {
    const auto [script, environment] = call.texts_of_jobs[place];
    if (std::max(script, environment) >= texts.size()) return peer->refuse({.problem = "a job has no texts"});
    JobSpec& spec = jobs[place].spec;
    const std::size_t script_bytes = texts[script].body->size();
    const std::size_t environment_bytes = texts[environment].body->size();
    // Only a large call can hold a job that is too large.
    const std::size_t option_bytes =
        peer->call_bytes() <= kMaxOptionBytes
            ? 0
            : rough_size(
                  {.request = spec.request, .program = spec.program, .dependencies = spec.dependencies});
    if (auto fits =
            check_sizes(option_bytes + script_bytes + environment_bytes, script_bytes, environment_bytes);
        !fits) {
      fits.error().place = std::to_string(place);
      return peer->refuse(fits.error());
    }
    spec.program.script_digest = texts[script].digest;
    spec.program.environment_digest = texts[environment].digest;
  }
  const Result<JobId> first =
      context_.cluster.edit().apply(peer->caller(), std::move(call.command), fates, os::now());
  if (!first) return answer(peer, with_notices<wire::AdmittedAll>(peer, fail(first.error())));
  for (const store::Text& text : texts) keep(text, true);
  acknowledge(peer,
              count == 1 ? audit_words(Admitted{*first})
                         : fmt::format("submit jobs {} to {}", number(*first), number(*first) + count - 1),
              with_notices<wire::AdmittedAll>(peer, wire::AdmittedAll{*first, call.fingerprint}));
}

void Commands::control_jobs(const Peer& peer, const ControlJobs& command, const Fates& fates,
                            const std::vector<Job>& forgotten) {
  if (auto fits = check_sizes(peer->call_bytes(), 0, 0); !fits) return peer->refuse(fits.error());
  Result<Controlled> controlled =
      context_.cluster.edit().apply(peer->caller(), command, fates, os::now(), rule_for(peer, command));
  for (const Job& job : forgotten) {
    if (!controlled) break;
    const std::string id = std::to_string(number(job.id));
    std::erase_if(controlled->failures, [&](const JobFailure& failure) { return failure.job == id; });
    const Result<> amended = context_.cluster.edit().amend_forgotten(
        peer->caller(), job, amendment_in(peer->call())->record, os::now());
    controlled->count += amended ? 1 : 0;
    if (!amended) controlled->failures.push_back({id, amended.error()});
  }
  if (!controlled || controlled->count == 0) return answer(peer, with_notices(peer, controlled));
  acknowledge(peer, audit_words(command, *controlled), with_notices(peer, controlled));
}

void Commands::edit_policy(const Peer& peer, const EditPolicy& command) {
  const Result<> allowed =
      check_sizes(peer->call_bytes(), 0, 0).and_then([&] { return context_.cluster.check_room(); });
  if (!allowed) return peer->refuse(allowed.error());
  apply_plainly(peer, command);
}

void Commands::run_step(const Peer& peer, wire::RunStep& call) {
  if (auto fits = check_sizes(peer->call_bytes(), 0, call.environment.size()); !fits) {
    return peer->refuse(fits.error());
  }
  store::Text environment = text_of(std::move(call.environment));
  call.command.spec.program.script_digest.clear();
  call.command.spec.program.environment_digest = environment.digest;
  call.command.spec.program.launch_address =
      peer->relayed() != nullptr
          ? peer->relayed()->address
          : os::Endpoint::parse(context_.hosts.address(), 0).value_or(os::Endpoint{}).host;
  waiting_.wait(peer, call.command.job,
                [this, peer, environment = std::move(environment)] { return try_step(peer, environment); });
}

// False if it waits on.
bool Commands::try_step(const Peer& peer, const store::Text& environment) {
  if (!may_change(peer)) return true;
  const auto& call = std::get<wire::RunStep>(peer->call());
  Result<StartedStep> started = context_.cluster.edit().apply(peer->caller(), call.command, os::now());
  if (started) {
    started->ticket = context_.hosts.ticket_for(started->step.key);
    keep(environment, true);
    acknowledge(peer, audit_words(*started), answer_frame(*started));
    return true;
  }
  if (call.wait && started.error().fault == Fault::Busy) return false;
  answer(peer, refusal_frame(started.error()));
  return true;
}

template <class Command>
void Commands::apply_plainly(const Peer& peer, const Command& command) {
  const Result<Done> done = context_.cluster.edit().apply(peer->caller(), command, os::now());
  if (!done) return answer(peer, refusal_frame(done.error()));
  acknowledge(peer, audit_words(command), answer_frame(Done{}));
}

void Commands::keep(const store::Text& text, bool needed_soon) {
  if (text.digest.empty()) return;
  context_.cluster.add(text);
  if (needed_soon) context_.texts.add(text);
}

void Commands::acknowledge(const Peer& peer, std::string action, std::string frame) {
  context_.cluster.add(
      store::CallRecord{.uid = peer->uid(),
                        .key = peer->key().value.empty() ? wire::new_call_key() : peer->key().value,
                        .at = os::now(),
                        .user = peer->caller().user.name,
                        .action = std::move(action),
                        .answer = frame});
  answer(peer, std::move(frame));
}

// Refusals wait too: "it has already ended" must not be said of an end that a crash could undo.
void Commands::answer(const Peer& peer, std::string frame) {
  context_.cluster.hold(Hold::Reply, [peer, frame = std::move(frame)] { peer->finish(frame); });
}

void Commands::record(const Caller& caller, std::string action) {
  context_.cluster.add(store::CallRecord{.uid = caller.user.uid.value_or(0),
                                         .key = wire::new_call_key(),
                                         .at = os::now(),
                                         .user = caller.user.name,
                                         .action = std::move(action)});
}

void Commands::expect_client(JobId job, Duration patience) {
  if (unattached_.empty()) sweep_timer_.after(sweep_interval_, [this] { sweep_unattached(); });
  Duration& left = unattached_[job];
  left = std::max({left, patience, kSweepsToAttach * sweep_interval_});
}

void Commands::client_gone(JobId job) {
  const Job* found = context_.cluster->find(job);
  if (found == nullptr || found->state == State::Completing || has_ended(found->state)) return;
  const Caller owner{.user = *found->user};
  const ControlJobs cancel{.filter = {.jobs = {{.id = job}}}, .action = action::Cancel{}};
  if (context_.cluster.edit().apply(owner, cancel, {}, os::now())) {
    record(owner, fmt::format("cancel job {}, whose client has gone", number(job)));
  }
}

void Commands::sweep_unattached() {
  for (auto entry = unattached_.begin(); entry != unattached_.end();) {
    entry->second -= sweep_interval_;
    const bool is_overdue = entry->second < Duration{};
    if (is_overdue && !nodes_hold_client(context_.cluster->find(entry->first))) client_gone(entry->first);
    entry = is_overdue ? unattached_.erase(entry) : std::next(entry);
  }
  if (!unattached_.empty()) sweep_timer_.after(sweep_interval_, [this] { sweep_unattached(); });
}

}  // namespace gangway::controller
