#include "sched/quotas.h"

#include <algorithm>

namespace gangway::sched {
namespace {

const Cap* find_cap(const std::vector<Cap>& caps, std::uint32_t resource) {
  const auto found = std::ranges::find(caps, resource, &Cap::resource);
  return found == caps.end() ? nullptr : &*found;
}

std::int64_t guaranteed(const Ledger& ledger, std::uint32_t resource) {
  const Cap* cap = find_cap(ledger.guarantee, resource);
  return cap == nullptr ? 0 : cap->most;
}

// By how much the parent's charge changes when this account's changes by `change`.
std::int64_t passed_up(const Ledger& account, std::size_t resource, std::int64_t charged,
                       std::int64_t change) {
  if (account.withheld.empty()) return change;
  const std::int64_t floor = account.withheld[resource];
  return std::max(charged + change, floor) - std::max(charged, floor);
}

void add_charge(Ledger* account, std::size_t resource, std::int64_t change) {
  for (; account != nullptr && change != 0; account = account->parent) {
    const std::int64_t above = passed_up(*account, resource, account->charged[resource], change);
    account->charged[resource] += std::exchange(change, above);
  }
}

// Calls `visit(charge)` for each promise that the bid must honour.
template <class Visit>
void for_each_promise(const Ledger& ledger, const Bid& bid, const Visit& visit) {
  bool has_overdue = false;
  for (const Promise& promise : ledger.promises) {
    // Its own comes before those that were made later.
    if (promise.job == bid.job) return;
    has_overdue = has_overdue || (ledger.overdue && ledger.overdue->job == promise.job);
    visit(*promise.charge);
  }
  if (!ledger.overdue || has_overdue) return;
  const Promise& overdue = *ledger.overdue;
  if (std::pair{overdue.waiting_since, overdue.job} < std::pair{bid.waiting_since, bid.job})
    visit(*overdue.charge);
}

std::optional<QuotaRefusal> too_large(Ledger& ledger, const Bid& bid) {
  if (ledger.longest && bid.limit > *ledger.longest)
    return QuotaRefusal{&ledger, Measure::LongestJob, 0, ledger.longest->count(), 0, bid.limit.count()};
  for (const Cap& cap : ledger.widest) {
    const std::int64_t wanted = (*bid.charge)[cap.resource];
    if (wanted > cap.most && !bid.may_be_wider)
      return QuotaRefusal{&ledger, Measure::WidestJob, cap.resource, cap.most, 0, wanted};
  }
  return std::nullopt;
}

std::optional<QuotaRefusal> too_much(Ledger& ledger, const Bid& bid, bool alone) {
  if (ledger.most_running && !alone) {
    std::int64_t promised = 0;
    for_each_promise(ledger, bid, [&](const Charge& /*charge*/) { ++promised; });
    if (ledger.running + promised >= *ledger.most_running)
      return QuotaRefusal{
          &ledger, Measure::RunningJobs, 0, *ledger.most_running, ledger.running + promised, 1, promised};
  }
  for (const auto& [caps, measure] :
       {std::pair{&ledger.at_once, Measure::AtOnce}, std::pair{&ledger.with_borrowing, Measure::Borrowing}}) {
    for (const Cap& cap : *caps) {
      const std::int64_t wanted = (*bid.charge)[cap.resource];
      if (wanted == 0) continue;
      std::int64_t promised = 0;
      for_each_promise(ledger, bid, [&](const Charge& charge) { promised += charge[cap.resource]; });
      const std::int64_t used = ledger.used[cap.resource] + promised;
      if (wanted + (alone ? 0 : used) > cap.most)
        return QuotaRefusal{&ledger, measure, cap.resource, cap.most, used, wanted, promised};
    }
  }
  if (ledger.budget) {
    const std::int64_t cost = cost_of(bid.billing, bid.limit);
    const std::int64_t used = ledger.spent + ledger.set_aside;
    // A budget that is renewed has room again later.
    const std::int64_t gone = !alone ? used : ledger.period == BudgetPeriod::Forever ? ledger.spent : 0;
    if (cost > 0 && cost > *ledger.budget - gone) {
      return QuotaRefusal{&ledger,     Measure::Budget,
                          0,           *ledger.budget / 1000,
                          used / 1000, cost == kUnlimited.count() ? cost : cost / 1000};
    }
  }
  return std::nullopt;
}

}  // namespace

std::int64_t cost_of(std::int64_t billing, Duration length) {
  if (billing == 0) return 0;
  const double cost = static_cast<double>(billing) * static_cast<double>(length.count()) / 1000;
  return length == kUnlimited || cost > 1e18 ? kUnlimited.count() : static_cast<std::int64_t>(cost);
}

bool Ledger::has_limits() const {
  return most_running || !at_once.empty() || !widest.empty() || longest || !with_borrowing.empty() || budget;
}

bool Ledger::is_within_guarantee(const Charge* more) const {
  return !guarantee.empty() && std::ranges::all_of(guarantee, [&](const Cap& cap) {
    return used[cap.resource] + (more == nullptr ? 0 : (*more)[cap.resource]) <= cap.most;
  });
}

Quotas::Quotas(const Policy& policy, const Meter& meter, Charge whole)
    : policy_{&policy}, meter_{&meter}, whole_{std::move(whole)} {
  make({Scope::Account, std::string{kRootAccount}, {}});
  for (const Account& defined : policy.accounts) {
    definitions_[defined.name] = &defined;
    define(account(defined.name), defined);
  }
  for (const Account& defined : policy.accounts) {
    if (!defined.parent.empty()) account(defined.name).parent = &account(defined.parent);
  }
  for (const Account& defined : policy.accounts) {
    Ledger& ledger = account(defined.name);
    Charge withheld(meter.size());
    for (const Amount& lent : defined.lend) {
      const std::uint32_t resource = meter.place_of(lent.resource);
      withheld[resource] = std::max<std::int64_t>(0, guaranteed(ledger, resource) - count_of(lent));
      add_charge(ledger.parent, resource,
                 std::max<std::int64_t>(0, withheld[resource] - ledger.charged[resource]));
      has_withheld_ = true;
    }
    if (!defined.lend.empty()) ledger.withheld = std::move(withheld);
  }
  for (auto& [holder, ledger] : ledgers_) ledger.charged_when_idle = ledger.charged;
}

std::int64_t Quotas::count_of(const Amount& amount) const {
  if (!amount.is_share) return amount.count;
  const std::int64_t whole = whole_[meter_->place_of(amount.resource)];
  return whole / 1000 * amount.count + whole % 1000 * amount.count / 1000;
}

Ledger& Quotas::make(Holder key) {
  const auto [found, is_new] = ledgers_.try_emplace(std::move(key));
  Ledger& ledger = found->second;
  if (is_new) {
    std::tie(ledger.scope, ledger.name, ledger.user) = found->first;
    ledger.used = ledger.charged = ledger.charged_when_idle = Charge(meter_->size());
  }
  return ledger;
}

Ledger& Quotas::account(const std::string& name) {
  Ledger& ledger = make({Scope::Account, name, {}});
  if (ledger.parent == nullptr && name != kRootAccount) ledger.parent = &account(std::string{kRootAccount});
  return ledger;
}

void Quotas::restrict(Ledger& ledger, const Limits& limits) const {
  if (limits.running_jobs)
    ledger.most_running = std::min(*limits.running_jobs, ledger.most_running.value_or(*limits.running_jobs));
  if (limits.longest_job) ledger.longest = std::min(*limits.longest_job, ledger.longest.value_or(kUnlimited));
  for (const Amount& amount : limits.at_once)
    ledger.at_once.push_back({meter_->place_of(amount.resource), count_of(amount)});
  for (const Amount& amount : limits.widest_job)
    ledger.widest.push_back({meter_->place_of(amount.resource), count_of(amount)});
}

void Quotas::define(Ledger& ledger, const Account& defined) {
  restrict(ledger, defined.limits);
  for (const Amount& amount : defined.guarantee)
    ledger.guarantee.push_back({meter_->place_of(amount.resource), count_of(amount)});
  for (const Amount& amount : defined.borrow) {
    const std::uint32_t resource = meter_->place_of(amount.resource);
    ledger.with_borrowing.push_back({resource, guaranteed(ledger, resource) + count_of(amount)});
  }
  if (defined.budget) ledger.budget = *defined.budget * 1000;
  ledger.period = defined.budget_period;
}

Ledger* Quotas::limited(Holder key, std::initializer_list<const Limits*> limits) {
  if (const auto found = ledgers_.find(key); found != ledgers_.end()) return &found->second;
  Ledger probe;
  for (const Limits* some : limits) {
    if (some != nullptr) restrict(probe, *some);
  }
  if (!probe.has_limits()) return nullptr;
  Ledger& ledger = make(std::move(key));
  for (const Limits* some : limits) {
    if (some != nullptr) restrict(ledger, *some);
  }
  return &ledger;
}

Ledgers Quotas::ledgers_of(const std::string& user, const std::string& account_name,
                           const PriorityClass* job_class, const Partition* partition) {
  Ledgers ledgers{.account = &account(account_name), .has_limits = has_withheld_};
  for (Ledger* ledger = ledgers.account; ledger != nullptr; ledger = ledger->parent) {
    ledgers.all.push_back(ledger);
    ledgers.has_guarantee = ledgers.has_guarantee || !ledger->guarantee.empty();
    ledgers.has_budget = ledgers.has_budget || ledger->budget;
  }
  const auto add = [&](Holder key, std::initializer_list<const Limits*> limits) {
    if (Ledger* ledger = limited(std::move(key), limits)) ledgers.all.push_back(ledger);
  };
  if (const auto defined = definitions_.find(account_name); defined != definitions_.end()) {
    const Member* member = member_named(*defined->second, user);
    add({Scope::Account, account_name, user},
        {&defined->second->each_user, member == nullptr ? nullptr : &member->limits});
  }
  add({Scope::Cluster, {}, user}, {&limits_of_user(*policy_, user)});
  if (partition != nullptr) {
    add({Scope::Partition, partition->name, {}}, {&partition->limits});
    add({Scope::Partition, partition->name, user}, {&partition->each_user});
  }
  if (job_class != nullptr) {
    add({Scope::PriorityClass, job_class->name, {}}, {&job_class->limits});
    add({Scope::PriorityClass, job_class->name, user}, {&job_class->each_user});
  }
  ledgers.has_limits = ledgers.has_limits || std::ranges::any_of(ledgers.all, &Ledger::has_limits);
  return ledgers;
}

void Quotas::set_spending(const UsageBook& book, const Periods& periods) {
  for (auto& [key, ledger] : ledgers_) ledger.spent = 0;
  for (const auto& [key, entry] : book.entries()) {
    for (Ledger* ledger = &account(entry.record.account); ledger != nullptr; ledger = ledger->parent)
      ledger->spent += periods.spent(entry.record, ledger->period);
  }
}

std::optional<QuotaRefusal> Quotas::not_lent(Ledger& account, const Charge& charge, bool alone) const {
  for (std::uint32_t resource = 0; resource < charge.size(); ++resource) {
    std::int64_t more = charge[resource];
    for (Ledger* ledger = &account; ledger != nullptr && more > 0; ledger = ledger->parent) {
      const std::int64_t charged = (alone ? ledger->charged_when_idle : ledger->charged)[resource];
      if (charged > (alone ? 0 : ledger->used[resource])) {
        std::int64_t most = whole_[resource];
        for (const std::vector<Cap>* caps : {&ledger->at_once, &ledger->with_borrowing}) {
          if (const Cap* cap = find_cap(*caps, resource)) most = std::min(most, cap->most);
        }
        if (charged + more > most)
          return QuotaRefusal{ledger, Measure::NotLent, resource, most, charged, more};
      }
      more = passed_up(*ledger, resource, charged, more);
    }
  }
  return std::nullopt;
}

std::optional<QuotaRefusal> Quotas::refusal(const Ledgers& ledgers, const Bid& bid) const {
  if (!ledgers.has_limits) return std::nullopt;
  for (Ledger* ledger : ledgers.all) {
    if (auto refused = too_large(*ledger, bid)) return refused;
    if (auto refused = too_much(*ledger, bid, false)) return refused;
  }
  return has_withheld_ ? not_lent(*ledgers.account, *bid.charge, false) : std::nullopt;
}

std::optional<QuotaRefusal> Quotas::refusal_alone(const Ledgers& ledgers, const Bid& bid) const {
  if (!ledgers.has_limits) return std::nullopt;
  for (Ledger* ledger : ledgers.all) {
    if (auto refused = too_large(*ledger, bid)) return refused;
    if (auto refused = too_much(*ledger, bid, true)) return refused;
  }
  return has_withheld_ ? not_lent(*ledgers.account, *bid.charge, true) : std::nullopt;
}

LimitReached Quotas::describe(const QuotaRefusal& refusal) const {
  const Ledger& ledger = *refusal.ledger;
  const bool has_resource = refusal.measure != Measure::RunningJobs &&
                            refusal.measure != Measure::LongestJob && refusal.measure != Measure::Budget;
  const bool is_cluster = ledger.scope == Scope::Account && ledger.parent == nullptr && ledger.user.empty() &&
                          refusal.measure == Measure::NotLent;
  return {is_cluster ? Scope::Cluster : ledger.scope,
          ledger.name,
          ledger.user,
          refusal.measure,
          has_resource ? meter_->name(refusal.resource) : std::string{},
          refusal.limit,
          refusal.used,
          refusal.wanted,
          refusal.promised};
}

void Quotas::count(const Ledgers& ledgers, const Charge& charge, std::int64_t set_aside, int sign) const {
  for (Ledger* ledger : ledgers.all) {
    ledger->running += static_cast<std::uint32_t>(sign);
    ledger->set_aside += sign * set_aside;
    for (std::size_t resource = 0; resource < charge.size(); ++resource)
      ledger->used[resource] += sign * charge[resource];
  }
  for (std::size_t resource = 0; has_withheld_ && resource < charge.size(); ++resource)
    add_charge(ledgers.account, resource, sign * charge[resource]);
}

}  // namespace gangway::sched
