#include "controller/submit_gate.h"

#include <algorithm>

#include "base/text.h"
#include "controller/job_changes.h"
#include "controller/log.h"
#include "os/clock.h"

namespace gangway::controller {
namespace {

// A client that hears nothing for three seconds sends its call again.
constexpr Duration kBetweenReminders = std::chrono::seconds{1};
constexpr int kMostRounds = 4;
constexpr std::size_t kMostNotices = 20;

std::vector<JobSpec*> specs_in(wire::Call& call) {
  if (auto* one = std::get_if<wire::Submit>(&call)) return {&one->command.spec};
  std::vector<JobSpec*> specs;
  for (SubmitJobs::Entry& entry : std::get<wire::SubmitAll>(call).command.jobs) specs.push_back(&entry.spec);
  return specs;
}

}  // namespace

const Screening::Judged* Screening::find(const Job& job) const {
  const auto [first, end] = judged.equal_range(submission_id(job));
  const auto found =
      std::find_if(first, end, [&](const auto& one) { return hook::look_alike(one.second.before, job); });
  return found == end ? nullptr : &found->second;
}

Result<JobChanges> Screening::changes_for(const Job& job) const {
  if (const Judged* found = find(job)) return found->changes;
  return fail(Fault::Stale, "it has changed while the site's rules looked at it", "try again");
}

SubmitGate::SubmitGate(Context& context, std::string command_socket)
    : context_{context}, command_socket_{std::move(command_socket)}, reminder_{context.loop} {
  adopt_policy();
}

void SubmitGate::adopt_policy() {
  const SubmitHook& site = context_.cluster->policy().submit_hook;
  if (!runner_ && !site.program.empty()) {
    runner_ = std::make_unique<hook::Runner>(
        context_.loop, command_socket_,
        hook::Runner::Handlers{[](const std::string& line) { log_info("the submit hook says: " + line); },
                               [this](const std::string& trouble) { note_trouble(trouble); }});
  }
  if (runner_) runner_->run(site.program, site.timeout);
}

void SubmitGate::note_trouble(const std::string& trouble) {
  if (std::exchange(trouble_, trouble) == trouble) return;
  trouble.empty() ? log_info("the submit hook is well again")
                  : log_warning("the submit hook has failed: " + trouble);
}

void SubmitGate::add_vitals(wire::Vitals& vitals, bool for_operator) const {
  vitals.hook_refusals = refusals_;
  vitals.hook_failures = failures_;
  vitals.hook_trouble = for_operator || trouble_.empty() ? trouble_ : "only an operator is told how";
}

bool SubmitGate::screens(const wire::Call& call) const {
  return !context_.cluster->policy().submit_hook.program.empty() &&
         (std::holds_alternative<wire::Submit>(call) || std::holds_alternative<wire::SubmitAll>(call) ||
          changes_in(call) != nullptr);
}

void SubmitGate::screen(const Peer& peer, std::function<void()> then) {
  peer->screening() = std::make_shared<Screening>();
  Case open{peer, std::move(then),
            hook::Asker{peer->caller(), context_.cluster->is_operator(peer->caller())}};
  if (changes_in(peer->call()) != nullptr) return survey_update(std::move(open));
  const auto* single = std::get_if<wire::Submit>(&peer->call());
  std::vector<hook::Question> questions;
  for (const JobSpec* spec : specs_in(peer->call())) {
    questions.push_back({.asker = open.asker,
                         .job = hook::job_as_asked(peer->caller().user, *spec),
                         .dry_run = single != nullptr && single->command.dry_run});
  }
  ask(std::move(open), std::move(questions));
}

// The core names the jobs that the caller may change, and is told to change none yet. Those that have started
// or been changed since the last round are asked about again, so two updates cannot add up to what neither
// may do.
void SubmitGate::survey_update(Case open) {
  Screening& screening = *open.peer->screening();
  const JobChanges& changes = *changes_in(open.peer->call());
  Screening unseen;
  std::vector<hook::Question> questions;
  const auto note = [&](const Job& job) -> Result<JobChanges> {
    if (!has_ended(job.state) && screening.find(job) == nullptr && unseen.find(job) == nullptr) {
      unseen.judged.emplace(submission_id(job), Screening::Judged{job});
      questions.push_back({open.asker, hook::job_as_asked(job, changes), job});
    }
    return fail(Error{.fault = Fault::JobEnded});
  };
  if (++open.rounds <= kMostRounds) {
    std::ignore = context_.cluster.edit().apply(open.peer->caller(), std::get<ControlJobs>(open.peer->call()),
                                                {}, os::now(), note);
  }
  ask(std::move(open), std::move(questions));
}

void SubmitGate::ask(Case open, std::vector<hook::Question> questions) {
  if (questions.empty()) return open.then();
  open.hearing = std::make_shared<hook::Hearing>(hook::Hearing{open.peer->uid(), std::move(questions)});
  runner_->ask(open.hearing, [this, number = ++last_case_] { hear(number); });
  cases_.emplace(last_case_, std::move(open));
  if (!std::exchange(reminder_is_set_, true)) reminder_.after(kBetweenReminders, [this] { remind(); });
}

void SubmitGate::remind() {
  std::erase_if(cases_, [](const auto& one) { return !one.second.peer->is_open(); });
  for (auto& [number, open] : cases_) {
    if (std::exchange(open.has_waited, true))
      open.peer->say_waiting(
          {.fault = Fault::Unavailable, .problem = "the site's submit hook has yet to answer"});
  }
  reminder_is_set_ = !cases_.empty();
  if (reminder_is_set_) reminder_.after(kBetweenReminders, [this] { remind(); });
}

void SubmitGate::hear(std::uint64_t number) {
  auto entry = cases_.extract(number);
  if (!entry || !entry.mapped().peer->is_open()) return;
  Case& open = entry.mapped();
  if (changes_in(open.peer->call()) != nullptr) {
    note_changes(open);
    return survey_update(std::move(open));
  }
  const Result<> passed = amend_submissions(open);
  passed ? open.then() : open.peer->refuse(passed.error());
}

Result<hook::Amendment> SubmitGate::weigh(const Peer& peer, const Result<hook::Verdict>& verdict) {
  if (!verdict) {
    ++failures_;
    if (context_.cluster->policy().submit_hook.when_it_fails == WhenHookFails::Accept)
      return hook::Amendment{};
    return fail(Fault::Unavailable, "the site's submit hook has failed",
                "try again, or tell an administrator, whom `gangway doctor` tells why");
  }
  if (verdict->refusal) {
    ++refusals_;
    return fail(Fault::SiteRule, *verdict->refusal);
  }
  std::vector<std::string>& notices = peer->screening()->notices;
  if (!verdict->notice.empty() && notices.size() < kMostNotices && !contains(notices, verdict->notice))
    notices.push_back(verdict->notice);
  return verdict->amendment;
}

Result<> SubmitGate::amend_submissions(const Case& open) {
  const std::vector<JobSpec*> specs = specs_in(open.peer->call());
  for (std::size_t place = 0; place < specs.size(); ++place) {
    Result<hook::Amendment> amendment = weigh(open.peer, open.hearing->verdicts[place]);
    if (!amendment && std::holds_alternative<wire::SubmitAll>(open.peer->call()))
      amendment.error().place = std::to_string(place);
    if (!amendment) return fail(amendment.error());
    hook::amend(*specs[place], *amendment);
  }
  return {};
}

void SubmitGate::note_changes(const Case& open) {
  const JobChanges& asked = *changes_in(open.peer->call());
  for (std::size_t place = 0; place < open.hearing->questions.size(); ++place) {
    const hook::Question& question = open.hearing->questions[place];
    Result<JobChanges> changes =
        weigh(open.peer, open.hearing->verdicts[place]).map([&](const hook::Amendment& amendment) {
          return hook::amended(asked, question.job, amendment);
        });
    open.peer->screening()->judged.emplace(submission_id(question.job),
                                           Screening::Judged{question.before.value(), std::move(changes)});
  }
}

}  // namespace gangway::controller
