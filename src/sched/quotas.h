#pragma once

// What accounts, users, partitions and priority classes have running, against what they may.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "model/job.h"
#include "model/policy.h"
#include "sched/key.h"
#include "sched/meter.h"
#include "sched/usage_book.h"

namespace gangway::sched {

struct Ledger;
struct Seat;

struct Cap {
  // By the meter.
  std::uint32_t resource = 0;
  std::int64_t most = 0;
};

// What a waiting job needs, which jobs behind it must leave.
struct Promise {
  JobId job{};
  Instant waiting_since;
  const Charge* charge = nullptr;
  Seat* seat = nullptr;
};

struct QuotaRefusal {
  Ledger* ledger = nullptr;
  Measure measure = Measure::RunningJobs;
  std::uint32_t resource = 0;
  std::int64_t limit = 0;
  std::int64_t used = 0;
  std::int64_t wanted = 0;
  std::int64_t promised = 0;

  // No other job's end would help.
  [[nodiscard]] bool is_hopeless() const { return wanted > limit; }
  // It would fit but for what is kept for other waiting jobs.
  [[nodiscard]] bool is_for_promise() const { return promised > 0 && used - promised + wanted <= limit; }
};

struct Ledger {
  Scope scope = Scope::Cluster;
  std::string name;
  // Set where it is one user's.
  std::string user;
  std::optional<std::uint32_t> most_running;
  std::vector<Cap> at_once;
  std::vector<Cap> widest;
  std::optional<Duration> longest;

  std::uint32_t running = 0;
  Charge used;
  // Of jobs that have nodes reserved, and of the one that has waited longest past its due for this ledger.
  std::vector<Promise> promises;
  std::optional<Promise> overdue;
  // The classes that it has refused, the first in the order first. They are out of the line until it has
  // room.
  std::multimap<Key, Seat*> parked;
  bool has_refused_since_release = false;
  std::optional<QuotaRefusal> last_refusal;

  // The rest is for accounts.
  Ledger* parent = nullptr;
  std::vector<Cap> guarantee;
  std::vector<Cap> with_borrowing;
  // The part of its guarantee that nobody else may use; empty if none.
  Charge withheld;
  // Its own use, and for each account in it the use or what is withheld, whichever is more.
  Charge charged;
  // The same with nothing running.
  Charge charged_when_idle;
  // Billed milliseconds.
  std::optional<std::int64_t> budget;
  BudgetPeriod period = BudgetPeriod::Forever;
  std::int64_t spent = 0;
  std::int64_t set_aside = 0;

  [[nodiscard]] bool has_limits() const;
  // Whether it has a guarantee, and with this much more would not pass it.
  [[nodiscard]] bool is_within_guarantee(const Charge* more) const;
};

// The ledgers that one user's jobs of one account, class and partition count in.
struct Ledgers {
  Ledger* account = nullptr;
  // The account and those above it, then the others that have limits.
  std::vector<Ledger*> all;
  bool has_limits = false;
  bool has_guarantee = false;
  bool has_budget = false;
};

// A job that wants to start.
struct Bid {
  JobId job{};
  Instant waiting_since;
  const Charge* charge = nullptr;
  Duration limit{};
  // Attempt::billing.
  std::int64_t billing = 0;
  bool may_be_wider = false;
};

// Billed milliseconds; kUnlimited's count if there is no end to it.
std::int64_t cost_of(std::int64_t billing, Duration length);

class Quotas {
 public:
  // `whole` is what the cluster has.
  Quotas(const Policy& policy, const Meter& meter, Charge whole);
  Quotas(const Quotas&) = delete;
  Quotas& operator=(const Quotas&) = delete;

  // One that the policy does not define lies under the root.
  Ledger& account(const std::string& name);
  Ledgers ledgers_of(const std::string& user, const std::string& account_name, const PriorityClass* job_class,
                     const Partition* partition);
  [[nodiscard]] std::int64_t count_of(const Amount& amount) const;
  void set_spending(const UsageBook& book, const Periods& periods);

  [[nodiscard]] std::optional<QuotaRefusal> refusal(const Ledgers& ledgers, const Bid& bid) const;
  // Only if it could not start even with nothing else running.
  [[nodiscard]] std::optional<QuotaRefusal> refusal_alone(const Ledgers& ledgers, const Bid& bid) const;
  [[nodiscard]] LimitReached describe(const QuotaRefusal& refusal) const;

  // `sign` is 1 for a job that starts, and -1 for one that ends.
  void count(const Ledgers& ledgers, const Charge& charge, std::int64_t set_aside, int sign) const;

 private:
  using Holder = std::tuple<Scope, std::string, std::string>;

  // Null if it would have no limits.
  Ledger* limited(Holder key, std::initializer_list<const Limits*> limits);
  Ledger& make(Holder key);
  void restrict(Ledger& ledger, const Limits& limits) const;
  void define(Ledger& ledger, const Account& defined);
  [[nodiscard]] std::optional<QuotaRefusal> not_lent(Ledger& account, const Charge& charge, bool alone) const;

  const Policy* policy_;
  const Meter* meter_;
  Charge whole_;
  std::map<Holder, Ledger> ledgers_;
  std::map<std::string_view, const Account*> definitions_;
  bool has_withheld_ = false;
};

}  // namespace gangway::sched
