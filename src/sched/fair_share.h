#pragma once

// How much of their share each account and user has had lately.

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>

#include "model/policy.h"
#include "sched/usage_book.h"

namespace gangway::sched {

// An account, or a user within one.
struct ShareNode {
  ShareNode* parent = nullptr;
  double weight = 1;
  // Usage is `fixed + rate * FairShare::clock`. Instead of old usage shrinking, new usage counts for more, so
  // nothing has to be visited as time passes.
  double fixed = 0;
  double rate = 0;
  // Running jobs and classes of waiting ones, here and below.
  std::uint32_t jobs = 0;
  // Of the children that have some.
  std::uint32_t active_children = 0;
  double active_weight = 0;

  mutable std::uint64_t worked_out_at = 0;
  mutable double factor = 0;
  // What a difference among its children counts for.
  mutable double say = 0;
};

class FairShare {
 public:
  FairShare(const Policy& policy, const UsageBook& book, Instant now);
  FairShare(const FairShare&) = delete;
  FairShare& operator=(const FairShare&) = delete;

  // One that the policy does not define lies under the root.
  ShareNode& account(const std::string& name);
  ShareNode& user(const std::string& account_name, const std::string& name);
  [[nodiscard]] const auto& users() const { return users_; }

  void set_time(Instant now);
  void count_job(ShareNode& node, int change);
  // `rate` is Attempt::billing.
  void start(ShareNode& node, std::int64_t rate, Instant since);
  // `part` of the time since its start is billed. Gives what is left of that, in billed milliseconds.
  double stop(ShareNode& node, std::int64_t rate, Instant since, double part);

  // From 1 with no usage, through a half when it has had its share, towards 0. The higher levels of the tree
  // count most.
  [[nodiscard]] double factor(const ShareNode& node) const;
  // Decayed, in billed milliseconds.
  [[nodiscard]] double usage(const ShareNode& node) const;
  // Rises whenever a factor may have changed.
  [[nodiscard]] std::uint64_t version() const { return version_; }

 private:
  [[nodiscard]] double clock_at(Instant moment) const;
  void add(ShareNode& node, double fixed, double rate);

  const Policy* policy_;
  std::deque<ShareNode> nodes_;
  std::unordered_map<std::string, std::pair<ShareNode*, const Account*>> accounts_;
  std::map<std::pair<std::string, std::string>, ShareNode*> users_;
  Instant origin_;
  Instant now_;
  // What a millisecond counts for now, and the sum of that since the origin.
  double scale_ = 1;
  double clock_ = 0;
  std::uint64_t version_ = 1;
};

}  // namespace gangway::sched
