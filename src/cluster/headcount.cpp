#include "cluster/headcount.h"

#include <algorithm>

namespace gangway::cluster {
namespace {

bool limits_counts(const Limits* limits) {
  return limits != nullptr && (limits->waiting_jobs || limits->unfinished_jobs);
}

std::int64_t tasks_of(const Job& job) {
  return job.array.is_set() ? static_cast<std::int64_t>(job.array->indices.size()) : 1;
}

}  // namespace

Headcount::Headcount(const Policy& policy, const AccountTree& accounts)
    : policy_{&policy}, accounts_{&accounts} {
  for_each_limits(policy, [&](const Limits& limits) { is_needed_ = is_needed_ || limits_counts(&limits); });
}

// Calls `visit(holder, limits)` once for each holder that limits the count of such jobs.
template <class Visit>
void Headcount::for_each_holder(const Job& job, const Visit& visit) const {
  const std::string& user = job.user->name;
  const auto offer = [&](Scope scope, const std::string& name, const std::string& who,
                         std::initializer_list<const Limits*> limits) {
    if (std::ranges::any_of(limits, limits_counts)) visit(Holder{scope, name, who}, limits);
  };
  const auto offer_both = [&](Scope scope, const auto* holder) {
    if (holder == nullptr) return;
    offer(scope, holder->name, {}, {&holder->limits});
    offer(scope, holder->name, user, {&holder->each_user});
  };
  offer(Scope::Cluster, {}, user, {&limits_of_user(*policy_, user)});
  const Account* own = accounts_->of_job(job.terms->account);
  if (own != nullptr) {
    const Member* member = member_named(*own, user);
    offer(Scope::Account, own->name, user, {&own->each_user, member == nullptr ? nullptr : &member->limits});
  }
  for (const Account* account = own; account != nullptr; account = accounts_->parent(*account))
    offer(Scope::Account, account->name, {}, {&account->limits});
  const std::string& class_name = job.terms->priority_class;
  offer_both(Scope::PriorityClass,
             find_named(policy_->priority_classes, class_name.empty() ? kNormalClass : class_name));
  for (const std::string& name : job.terms->partitions) {
    if (!job.run.is_set() || job.run->partition == name)
      offer_both(Scope::Partition, find_named(policy_->partitions, name));
  }
}

void Headcount::count(const Job& job, int sign) {
  if (!is_needed_ || has_ended(job.state)) return;
  for_each_holder(job, [&](Holder holder, std::initializer_list<const Limits*> /*limits*/) {
    Counts& counts = counts_[std::move(holder)];
    counts.unfinished += sign * tasks_of(job);
    if (job.state == State::Pending) counts.waiting += sign * tasks_of(job);
  });
}

std::optional<LimitReached> Headcount::refusal(const Job& job) const {
  std::optional<LimitReached> reached;
  if (!is_needed_) return reached;
  for_each_holder(job, [&](const Holder& holder, std::initializer_list<const Limits*> all) {
    const auto found = counts_.find(holder);
    const Counts counts = found == counts_.end() ? Counts{} : found->second;
    const auto check = [&](std::optional<std::uint32_t> most, std::int64_t used, Measure measure) {
      if (reached || !most || used + tasks_of(job) <= *most) return;
      reached = {std::get<0>(holder), std::get<1>(holder), std::get<2>(holder), measure, {}, *most, used,
                 tasks_of(job)};
    };
    for (const Limits* limits : all) {
      if (limits == nullptr) continue;
      check(limits->waiting_jobs, counts.waiting, Measure::WaitingJobs);
      check(limits->unfinished_jobs, counts.unfinished, Measure::UnfinishedJobs);
    }
  });
  return reached;
}

}  // namespace gangway::cluster
