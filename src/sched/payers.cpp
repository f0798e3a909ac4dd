#include "sched/payers.h"

#include <algorithm>

#include "sched/node_table.h"

namespace gangway::sched {
namespace {

void keep_distinct(std::vector<std::int32_t>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

std::uint32_t rank_in(const std::vector<std::int32_t>& values, std::int32_t value) {
  return static_cast<std::uint32_t>(std::ranges::lower_bound(values, value) - values.begin());
}

}  // namespace

Payers::Payers(const Policy& policy, UsageBook& book, FairShare& shares, Quotas& quotas)
    : policy_{&policy}, book_{&book}, shares_{&shares}, quotas_{&quotas}, ranks_{0} {
  for (const Partition& partition : policy.partitions) tiers_.push_back(partition.tier);
  for (const PriorityClass& defined : policy.priority_classes) ranks_.push_back(defined.priority);
  keep_distinct(tiers_);
  keep_distinct(ranks_);
}

Payer& Payers::of(const Job& job, const std::string& partition) {
  // A job is checked, queued and often started before the next comes.
  if (last_ != nullptr && job.user.shares_with(last_user_) && job.terms.shares_with(last_terms_) &&
      partition == last_partition_)
    return *last_;
  last_user_ = job.user;
  last_terms_ = job.terms;
  last_partition_ = partition;
  key_ = job.user->name;
  for (const std::string* part : {&job.terms->account, &job.terms->priority_class, &partition})
    key_.append(1, '\0').append(*part);
  const auto found = payers_.find(key_);
  last_ = &(found != payers_.end() ? found : payers_.emplace(key_, make(job, partition)).first)->second;
  return *last_;
}

Payer Payers::make(const Job& job, const std::string& partition_name) {
  const std::string& user = job.user->name;
  const Terms& terms = *job.terms;
  // While no accounts are defined, the name that a job gives is only a label.
  const std::string account =
      terms.account.empty() || policy_->accounts.empty() ? std::string{kRootAccount} : terms.account;
  const Partition* partition = find_named(policy_->partitions, partition_name);
  const PriorityClass* job_class = find_named(
      policy_->priority_classes, terms.priority_class.empty() ? kNormalClass : terms.priority_class);

  Payer payer{.person = &book_->person(user),
              .share = &shares_->user(account, user),
              .usage = &book_->entry(account, user),
              .ledgers = quotas_->ledgers_of(user, account, job_class, partition),
              .partition = kNone,
              .priority_class = job_class,
              .level = rank_in(ranks_, job_class == nullptr ? 0 : job_class->priority),
              .rates = &policy_->billing,
              .when_preempted = policy_->preemption.action};
  if (partition != nullptr) {
    payer.partition = static_cast<std::uint32_t>(partition - policy_->partitions.data());
    payer.level += rank_in(tiers_, partition->tier) * levels_in_tier();
    if (!partition->billing.empty()) payer.rates = &partition->billing;
    payer.when_preempted = partition->when_preempted.value_or(payer.when_preempted);
  }
  if (job_class != nullptr) {
    payer.billing_factor = job_class->billing_factor;
    payer.when_preempted = job_class->when_preempted.value_or(payer.when_preempted);
  }
  return payer;
}

}  // namespace gangway::sched
