#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/job.h"
#include "sched/fair_share.h"
#include "sched/quotas.h"
#include "sched/usage_book.h"

namespace gangway::sched {

// All that the policy says of one user's jobs in one account, priority class and partition.
struct Payer {
  // As of `credit_version`: what fair share adds to a priority, and the resources of guarantees that are not
  // met.
  mutable std::int64_t credit = 0;
  mutable std::uint32_t owed_resources = 0;
  mutable std::uint64_t credit_version = 0;
  Person* person = nullptr;
  ShareNode* share = nullptr;
  UsageEntry* usage = nullptr;
  Ledgers ledgers;
  // kNone, and null, for one that no longer exists.
  std::uint32_t partition = 0;
  const PriorityClass* priority_class = nullptr;
  // Higher goes first: by the partition's tier, then by the class.
  std::uint32_t level = 0;
  const std::vector<Rate>* rates = nullptr;
  std::uint32_t billing_factor = 1000;
  WhenPreempted when_preempted = WhenPreempted::Requeue;
};

class Payers {
 public:
  Payers(const Policy& policy, UsageBook& book, FairShare& shares, Quotas& quotas);

  // The reference lasts as long as this does.
  Payer& of(const Job& job, const std::string& partition);

  [[nodiscard]] std::uint32_t levels() const {
    return static_cast<std::uint32_t>(tiers_.size() * ranks_.size());
  }
  [[nodiscard]] std::uint32_t levels_in_tier() const { return static_cast<std::uint32_t>(ranks_.size()); }

 private:
  Payer make(const Job& job, const std::string& partition);

  const Policy* policy_;
  UsageBook* book_;
  FairShare* shares_;
  Quotas* quotas_;
  // The tiers and the classes' priorities that occur, ascending.
  std::vector<std::int32_t> tiers_;
  std::vector<std::int32_t> ranks_;
  std::unordered_map<std::string, Payer> payers_;
  std::string key_;
  Shared<User> last_user_;
  Shared<Terms> last_terms_;
  std::string last_partition_;
  Payer* last_ = nullptr;
};

}  // namespace gangway::sched
