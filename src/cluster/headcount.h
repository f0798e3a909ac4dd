#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "cluster/account_tree.h"
#include "model/job.h"
#include "model/policy.h"

namespace gangway::cluster {

// Counts waiting and unfinished jobs wherever the policy limits them. Held and dependent jobs count too, so
// it is kept apart from the scheduler's ledgers.
class Headcount {
 public:
  // Both must outlast it.
  Headcount(const Policy& policy, const AccountTree& accounts);

  [[nodiscard]] bool is_needed() const { return is_needed_; }
  // `sign` is 1 or -1.
  void count(const Job& job, int sign);
  // The limit that the job would pass if it were counted.
  [[nodiscard]] std::optional<LimitReached> refusal(const Job& job) const;

 private:
  using Holder = std::tuple<Scope, std::string, std::string>;
  struct Counts {
    std::int64_t waiting = 0;
    std::int64_t unfinished = 0;
  };

  template <class Visit>
  void for_each_holder(const Job& job, const Visit& visit) const;

  const Policy* policy_;
  const AccountTree* accounts_;
  bool is_needed_ = false;
  std::map<Holder, Counts> counts_;
};

}  // namespace gangway::cluster
