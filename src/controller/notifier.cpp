#include "controller/notifier.h"

#include <algorithm>

#include "base/environment_block.h"
#include "dialect/slurm/display.h"
#include "model/mail.h"
#include "os/clock.h"
#include "os/paths.h"

namespace gangway::controller {
namespace {

constexpr std::size_t kLeastToSweep = 1000;

bool has_begun(const Job& job) { return job.run.is_set() && !job.run->is_preparing; }

Occasion occasion_of_end(const Outcome& outcome) {
  if (outcome.requeue) return Occasion::Requeue;
  return outcome.state == State::Completed || outcome.state == State::Cancelled ? Occasion::End
                                                                                : Occasion::Fail;
}

bool was_aborted(const Job& job) {
  const Outcome& outcome = *job.outcome;
  if (outcome.state == State::Cancelled) return outcome.cancelled_by_uid != job.user->uid;
  return outcome.could_not_start || (outcome.state != State::Completed && outcome.state != State::Failed &&
                                     outcome.state != State::Requeued);
}

// What the mail is to say, if there is to be one. An end is told once, as the most telling of the wishes.
std::optional<Occasion> mail_for(const Job& job, Occasion occasion, const MailWishes& wishes) {
  const auto only_if = [&](bool is_wished) { return is_wished ? std::optional{occasion} : std::nullopt; };
  switch (occasion) {
    case Occasion::Begin: return only_if(wishes.begin);
    case Occasion::InvalidDependency: return only_if(wishes.invalid_dependency);
    case Occasion::Requeue: return only_if(wishes.requeue || (wishes.abort && was_aborted(job)));
    case Occasion::End: return only_if(wishes.end || (wishes.abort && was_aborted(job)));
    case Occasion::Fail: break;
    case Occasion::TimeLimit:
    case Occasion::NearLimit: return occasion;
  }
  if (job.state == State::TimedOut && wishes.time_limit) return Occasion::TimeLimit;
  if (wishes.fail || (wishes.abort && was_aborted(job))) return occasion;
  return wishes.end ? std::optional{Occasion::End} : std::nullopt;
}

}  // namespace

Notifier::Notifier(net::Loop& loop, DurableCluster& cluster, const std::string& command_socket)
    : cluster_{cluster},
      timer_{loop},
      mail_{loop, "mail", mail_calls, {}},
      hook_{loop,
            "hook",
            [](const Notice& notice, const NoticeSite& site) { return std::vector{hook_call(notice, site)}; },
            {}} {
  Variables own;
  own.set("PATH", os::program_directory().value_or("/usr/local/bin") +
                      ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  own.set("GANGWAY_SOCKET", command_socket);
  own.set("LANG", "C.UTF-8");
  environment_ = own.block();
  adopt_policy();
}

void Notifier::adopt_policy() {
  const Policy& policy = cluster_->policy();
  const Notifications& programs = policy.notifications;
  const bool is_alike = site_ && site_->programs.hook.empty() == programs.hook.empty() &&
                        site_->programs.mail_command.empty() == programs.mail_command.empty();
  site_ = programs.hook.empty() && programs.mail_command.empty()
              ? nullptr
              : std::make_shared<const NoticeSite>(
                    NoticeSite{programs, policy.cluster_name, policy.zone, environment_});
  if (is_alike) return;
  jobs_.clear();
  arrays_.clear();
  due_.clear();
  if (!site_) return;
  for (const JobId id : cluster_->select({.states = slurm::all_states()}))
    look_at(*cluster_->find(id), false);
}

void Notifier::on_changes(const Changes& changes) {
  if (!site_) return;
  for (const Job& job : changes.jobs) look_at(job, true);
  if (jobs_.size() < sweep_at_) return;
  for (auto* all : {&jobs_, &arrays_})
    std::erase_if(*all, [&](const auto& entry) { return is_long_gone(entry.first, entry.second.end); });
  sweep_at_ = std::max(kLeastToSweep, 2 * jobs_.size());
}

// Its row may still be written again, as when it is hidden from listings.
bool Notifier::is_long_gone(JobId id, Instant end) const {
  return end != Instant{} && os::now() - end > cluster_->policy().keep_ended + std::chrono::minutes{1} &&
         !cluster_->progress({.id = id});
}

void Notifier::look_at(const Job& job, bool is_news) {
  const MailWishes wishes = site_->programs.mail_command.empty() ? MailWishes{} : mail_wishes(*job.program);
  if (site_->programs.hook.empty() && !wishes.any()) return;
  if (has_ended(job.state) && !jobs_.contains(job.id) && is_long_gone(job.id, job.outcome->end)) return;
  if (job.array.is_set() && wishes.any() && !wishes.each_task) look_at_array(job, is_news);
  const bool is_doomed = wishes.invalid_dependency && job.dependencies->status() == DependencyStatus::Failed;
  if (job.state == State::Pending && !is_doomed && !jobs_.contains(job.id)) return;

  Told& told = jobs_[job.id];
  if (job.attempt < told.attempt) return;
  if (job.attempt > told.attempt) told = {.attempt = job.attempt, .due = told.due};
  if (is_doomed && !std::exchange(told.has_invalid_dependency, true) && is_news)
    tell(job, Occasion::InvalidDependency);
  if (has_begun(job) && !std::exchange(told.has_begun, true) && is_news) tell(job, Occasion::Begin);
  if (!wishes.percentages.empty() || told.due != kNever) watch_limit(job, told, is_news);
  if (!has_ended(job.state) || told.end != Instant{}) return;
  told.end = std::max(job.outcome->end, os::now());
  // A start that a node has turned down is nobody's concern.
  if (is_news && (told.has_begun || !job.outcome->requeue)) tell(job, occasion_of_end(*job.outcome));
}

void Notifier::tell(const Job& job, Occasion occasion, std::uint32_t percentage) {
  Notice notice{.occasion = occasion, .job = job, .at = os::now(), .percentage = percentage};
  if (!site_->programs.hook.empty() && occasion <= Occasion::Requeue) post(hook_, notice);
  if (site_->programs.mail_command.empty()) return;
  const MailWishes wishes = mail_wishes(*job.program);
  if (job.array.is_set() && !wishes.each_task && occasion != Occasion::InvalidDependency) return;
  if (const auto said = mail_for(job, occasion, wishes)) {
    notice.occasion = *said;
    post(mail_, std::move(notice));
  }
}

void Notifier::look_at_array(const Job& task, bool is_news) {
  const MailWishes wishes = mail_wishes(*task.program);
  const Progress progress = cluster_->progress({.id = task.array->array})
                                .value_or(Progress{.failed = task.state == State::Completed ? 0U : 1U});
  const auto mail = [&](Occasion occasion) {
    if (is_news) post(mail_, {.occasion = occasion, .job = task, .at = os::now(), .array = progress});
  };
  Told& told = arrays_[task.array->array];
  if (has_begun(task) && !std::exchange(told.has_begun, true) && wishes.begin) mail(Occasion::Begin);
  if (progress.unfinished > 0) told.end = {};
  if (progress.unfinished > 0 || !has_ended(task.state) || std::exchange(told.end, os::now()) != Instant{})
    return;
  if (progress.failed > 0 && (wishes.fail || (wishes.abort && was_aborted(task))))
    return mail(Occasion::Fail);
  if (wishes.end) mail(Occasion::End);
}

void Notifier::watch_limit(const Job& job, Told& told, bool is_news) {
  due_.erase({std::exchange(told.due, kNever), job.id});
  const Duration limit = job.terms->time_limit;
  if (job.state != State::Running || limit == kUnlimited) return;
  for (const std::uint32_t percentage : mail_wishes(*job.program).percentages) {
    if (percentage <= told.percentage) continue;
    const Instant due = limit_reached_at(job) - (limit / 100 * (100 - percentage));
    if (due > os::now()) {
      told.due = due;
      due_.emplace(due, job.id);
      return set_timer();
    }
    told.percentage = percentage;
    if (is_news) tell(job, Occasion::NearLimit, percentage);
  }
}

void Notifier::set_timer() {
  if (due_.empty()) return;
  timer_.after(std::max(Duration{1}, due_.begin()->first - os::now()), [this] {
    while (!due_.empty() && due_.begin()->first <= os::now()) {
      const JobId id = due_.extract(due_.begin()).value().second;
      if (const Job* job = cluster_->find(id)) watch_limit(*job, jobs_[id], true);
    }
    set_timer();
  });
}

void Notifier::post(NoticeQueue& queue, Notice notice) {
  cluster_.hold(Hold::Leisurely,
                [&queue, site = site_, notice = std::move(notice)] { queue.add(notice, site); });
}

}  // namespace gangway::controller
