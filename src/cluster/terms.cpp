#include "cluster/terms.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cluster/authority.h"
#include "cluster/nodes.h"

namespace gangway::cluster {
namespace {

using Partitions = std::vector<const Partition*>;

std::int64_t in_minutes(Duration length) { return std::chrono::ceil<std::chrono::minutes>(length).count(); }

// A name without a domain is the same host as one with.
bool names_host(std::string_view pattern, std::string_view host) {
  if (pattern.starts_with('*')) return lower_case(host).ends_with(lower_case(pattern.substr(1)));
  const auto first_word = [](std::string_view name) { return name.substr(0, name.find('.')); };
  return equal_ignoring_case(first_word(pattern), host) || equal_ignoring_case(pattern, first_word(host)) ||
         equal_ignoring_case(pattern, host);
}

bool allows_host(const std::vector<std::string>& list, std::string_view host) {
  for (const std::string_view entry : list) {
    const bool is_refused = entry.starts_with('-');
    if (names_host(entry.substr(is_refused ? 1 : 0), host)) return !is_refused;
  }
  return list.empty();
}

class Admission {
 public:
  Admission(ClusterState& state, const Caller& caller, Job& job)
      : state_{state},
        policy_{state.policy},
        caller_{caller},
        job_{job},
        request_{job.request},
        earlier_{job.terms},
        is_operator_{is_operator(state, caller)} {}

  Result<> run() {
    return choose_account()
        .and_then([&] { return choose_class(); })
        .and_then([&] { return check_reservation(); })
        .and_then([&] {
          return partitions_named().and_then([&](const Partitions& named) { return enter(named, 0); });
        });
  }

 private:
  [[nodiscard]] bool is_overruled() const { return is_operator_ && earlier_.is_set(); }

  Result<> choose_account() {
    const std::string& asked = request_->account;
    account_ = asked;
    if (policy_.accounts.empty()) return {};
    if (earlier_.is_set() && (asked.empty() || asked == earlier_->account)) {
      account_ = earlier_->account;
      return {};
    }
    const Account* named = asked.empty() ? default_account() : state_.accounts.find(asked);
    if (named == nullptr && !asked.empty() && asked != kRootAccount) {
      return fail(Fault::UnknownAccount, fmt::format("there is no account '{:.200}'", asked),
                  "`gangway account` lists them");
    }
    const bool is_root = named == nullptr || named->name == kRootAccount;
    account_ = is_root ? "" : named->name;
    // Its driver has checked the access rules of Kubernetes' own queues.
    if (named != nullptr && named->owner == Owner::Kubernetes && job_.kind == JobKind::Pods) return {};
    if (is_operator_ || (named != nullptr && membership(*named, caller_) != nullptr)) return {};
    // The root takes those who have no account of their own, so that nobody can leave their limits behind.
    if (is_root && !policy_.require_account && default_account() == nullptr) return {};
    return fail(Fault::UnknownAccount,
                asked.empty() ? fmt::format("{} is in no account", caller_.user.name)
                              : fmt::format("{} is not a member of account {}", caller_.user.name, asked),
                "ask a coordinator or an operator to add you");
  }

  // The one marked so, else one that names the user, else the first that admits them.
  [[nodiscard]] const Account* default_account() const {
    const Account* best = nullptr;
    int best_merit = 0;
    for (const Account* account : state_.accounts.open_to(caller_.user.name)) {
      const Member* member = account->owner == Owner::Kubernetes ? nullptr : membership(*account, caller_);
      const int merit = member == nullptr
                            ? 0
                            : 1 + (member->is_default ? 2 : 0) + (member->user == caller_.user.name ? 1 : 0);
      if (merit > best_merit) best = account;
      best_merit = std::max(best_merit, merit);
    }
    return best;
  }

  Result<> choose_class() {
    const std::string& asked = request_->priority_class;
    class_ = asked;
    if (policy_.priority_classes.empty()) return {};
    const std::vector<std::string>* allowed = nullptr;
    for (const Account* account = state_.accounts.of_job(account_); account != nullptr;
         account = state_.accounts.parent(*account)) {
      if (allowed == nullptr && !account->priority_classes.empty()) allowed = &account->priority_classes;
      if (class_.empty()) class_ = account->default_priority_class;
    }
    if (class_.empty()) class_ = policy_.default_priority_class;
    if (asked.empty() && allowed != nullptr && !contains(*allowed, class_)) class_ = allowed->front();
    const PriorityClass* defined = find_named(policy_.priority_classes, class_);
    if (defined == nullptr && class_ != kNormalClass) {
      return fail(Fault::UnknownPriorityClass, fmt::format("there is no priority class '{:.200}'", class_),
                  "`sacctmgr show qos` lists them");
    }
    if (is_overruled() ||
        (defined != nullptr && defined->owner == Owner::Kubernetes && job_.kind == JobKind::Pods) ||
        (earlier_.is_set() && class_ == earlier_->priority_class && account_ == earlier_->account))
      return {};
    if ((allowed != nullptr && !contains(*allowed, class_)) ||
        (defined != nullptr && defined->owner == Owner::Kubernetes && !is_operator_)) {
      return fail(Fault::UnknownPriorityClass,
                  fmt::format("account {} may not use priority class {}", account_name(), class_),
                  allowed == nullptr ? "it is for pods" : "choose from " + join(*allowed, ", "));
    }
    if (defined == nullptr || defined->users.empty() || admits(defined->users, caller_)) return {};
    return fail(Fault::UnknownPriorityClass,
                fmt::format("{} may not use priority class {}", caller_.user.name, class_),
                "choose another, or ask an administrator");
  }

  [[nodiscard]] std::string_view account_name() const { return account_.empty() ? kRootAccount : account_; }

  Result<> check_reservation() {
    const std::string& name = request_->reservation;
    if (name.empty()) return {};
    const Reservation* reservation = find_named(policy_.reservations, name);
    if (reservation == nullptr || !window_at(*reservation, state_.now, policy_.zone)) {
      return fail(Fault::UnknownReservation, fmt::format("there is no reservation '{:.200}'", name),
                  "`scontrol show reservations` lists them");
    }
    const Record* before = earlier_.is_set() ? state_.jobs.find(job_.id) : nullptr;
    if (is_overruled() || (before != nullptr && before->job.request->reservation == name)) return {};
    if (!allows_host(reservation->submit_hosts, caller_.host)) {
      return fail(Fault::ReservationDenied,
                  fmt::format("reservation {} takes no jobs from {}", name,
                              caller_.host.empty() ? "here" : caller_.host),
                  "its hosts are " + join(reservation->submit_hosts, ","));
    }
    if (!admits(reservation->barred, caller_) &&
        (admits(reservation->users, caller_) ||
         state_.accounts.is_within_any(account_, reservation->accounts)))
      return {};
    return fail(
        Fault::ReservationDenied,
        fmt::format("reservation {} is not for {} or account {}", name, caller_.user.name, account_name()),
        "ask an operator to add you");
  }

  [[nodiscard]] Result<Partitions> partitions_named() const {
    if (request_->partitions.empty()) {
      const Reservation* reservation =
          request_->reservation.empty() ? nullptr : find_named(policy_.reservations, request_->reservation);
      const Partition* its_own =
          reservation == nullptr ? nullptr : find_named(policy_.partitions, reservation->partition);
      return Partitions{
          its_own != nullptr ? its_own : &*std::ranges::find_if(policy_.partitions, &Partition::is_default)};
    }
    Partitions partitions;
    for (const std::string& name : request_->partitions) {
      const Partition* found = find_named(policy_.partitions, name);
      if (found == nullptr)
        return fail(Fault::UnknownPartition, fmt::format("there is no partition '{:.200}'", name),
                    "`sinfo` lists them");
      if (!contains(partitions, found)) partitions.push_back(found);
    }
    return partitions;
  }

  [[nodiscard]] Result<> check_access(const Partition& partition) const {
    if (partition.state == PartitionState::Draining || partition.state == PartitionState::Inactive)
      return fail(Fault::PartitionClosed, fmt::format("partition {} takes no new jobs", partition.name),
                  "choose another");
    if (is_overruled()) return {};
    const auto refuse = [&](Fault fault, std::string_view whom) {
      return fail(fault, fmt::format("partition {} is not for {}", partition.name, whom), "choose another");
    };
    if (!partition.users.empty() && !contains(earlier_->partitions, partition.name) &&
        !admits(partition.users, caller_))
      return refuse(Fault::PartitionDenied, caller_.user.name);
    if (!partition.accounts.empty() && !state_.accounts.is_within_any(account_, partition.accounts))
      return refuse(Fault::UnknownAccount, fmt::format("account {}", account_name()));
    const std::string_view class_name = class_.empty() ? kNormalClass : class_;
    if (!partition.priority_classes.empty() && !contains(partition.priority_classes, class_name))
      return refuse(Fault::UnknownPriorityClass, fmt::format("priority class {}", class_name));
    return {};
  }

  // The first of its routes that would take the job.
  Result<const Partition*> route(const Partition& router, std::size_t depth) {
    std::string refusals;
    Error last{.fault = Fault::UnknownPartition};
    for (const std::string& name : router.routes) {
      const Partition* target = find_named(policy_.partitions, name);
      if (target == nullptr || depth > policy_.partitions.size()) continue;
      const Result<> entered = enter({target}, depth + 1);
      if (entered) return find_named(policy_.partitions, job_.terms->partitions.front());
      last = entered.error();
      refusals += fmt::format("{}{}: {}", refusals.empty() ? "" : "; ", name, last.problem);
    }
    return fail(last.fault,
                fmt::format("no partition that {} leads to would take it ({})", router.name, refusals),
                last.fix);
  }

  // With no time asked for and no default, the longest that any limit on the job allows.
  [[nodiscard]] Duration default_limit(const Partition& partition) const {
    Duration limit = partition.default_time.value_or(partition.max_time);
    if (!state_.has_limits_on_time) return limit;
    const auto apply = [&](const Limits& limits) {
      limit = std::min(limit, limits.longest_job.value_or(kUnlimited));
    };
    apply(partition.limits);
    apply(partition.each_user);
    apply(limits_of_user(policy_, job_.user->name));
    if (const PriorityClass* defined = find_named(policy_.priority_classes, class_)) {
      apply(defined->limits);
      apply(defined->each_user);
    }
    const Account* own = state_.accounts.of_job(account_);
    for (const Account* account = own; account != nullptr; account = state_.accounts.parent(*account))
      apply(account->limits);
    if (own == nullptr) return limit;
    apply(own->each_user);
    if (const Member* member = member_named(*own, job_.user->name)) apply(member->limits);
    return limit;
  }

  [[nodiscard]] Result<Terms> terms_for(const Partitions& partitions) const {
    const Partition& lead = *partitions.front();
    Terms terms{.account = account_,
                .priority_class = class_,
                .time_limit = request_->time_limit ? *request_->time_limit : default_limit(lead),
                .default_memory_per_cpu = lead.default_memory_per_cpu};
    const Duration longest = std::ranges::max(partitions, {}, &Partition::max_time)->max_time;
    const std::optional<Duration>& least = request_->min_time;
    if (!is_overruled() && least && *least <= longest) terms.time_limit = std::min(terms.time_limit, longest);
    if (least && *least > terms.time_limit) {
      return fail(Fault::TimeLimitTooLong,
                  fmt::format("its least time is more than its time limit of {} minutes",
                              in_minutes(terms.time_limit)),
                  "lower the one or raise the other");
    }
    for (const Partition* partition : partitions) {
      if (is_overruled() || terms.time_limit <= partition->max_time)
        terms.partitions.push_back(partition->name);
    }
    if (!terms.partitions.empty()) return terms;
    const std::string asked = terms.time_limit == kUnlimited
                                  ? "no time limit"
                                  : fmt::format("{} minutes", in_minutes(terms.time_limit));
    return fail(Fault::TimeLimitTooLong,
                fmt::format("it asks for {}, and the most that its partition allows is {} minutes", asked,
                            in_minutes(longest)),
                "ask for less time or choose another partition");
  }

  // A job that may run in several partitions shares as little as the strictest of them allows.
  void apply_sharing(const std::vector<std::string>& partitions) {
    job_.request = request_;
    for (const std::string& name : partitions) {
      const Sharing sharing = find_named(policy_.partitions, name)->sharing;
      if (sharing == Sharing::Shared) continue;
      job_.request.edit([&](Request& request) {
        for (Group& group : request.groups) {
          if (group.sharing != Sharing::Exclusive) group.sharing = sharing;
        }
      });
      state_.jobs.intern(job_);
    }
  }

  // Of several partitions, it keeps those that would take it.
  Result<> enter(const Partitions& named, std::size_t depth) {
    Partitions open;
    std::optional<Error> first_refusal;
    for (const Partition* partition : named) {
      const auto reached = check_access(*partition).and_then([&]() -> Result<const Partition*> {
        return partition->routes.empty() ? partition : route(*partition, depth);
      });
      if (reached && !contains(open, *reached)) open.push_back(*reached);
      if (!reached && !first_refusal) first_refusal = reached.error();
    }
    if (open.empty()) return fail(*first_refusal);
    auto terms = terms_for(open);
    if (!terms) return fail(terms.error());
    state_.jobs.set_terms(job_, *terms);

    // Nodes come and go there, often because pods wait.
    if (job_.kind == JobKind::Pods) return {};
    apply_sharing(job_.terms->partitions);
    std::vector<std::string> refusing;
    for (const std::string& name : job_.terms->partitions) {
      auto fits = state_.scheduler.check(job_, name);
      if (fits) continue;
      refusing.push_back(name);
      if (refusing.size() == 1) first_refusal = std::move(fits.error());
    }
    if (refusing.size() == job_.terms->partitions.size()) return fail(*first_refusal);
    if (refusing.empty()) return {};
    Terms fewer = *job_.terms;
    std::erase_if(fewer.partitions, [&](const std::string& name) { return contains(refusing, name); });
    state_.jobs.set_terms(job_, fewer);
    apply_sharing(fewer.partitions);
    return {};
  }

  ClusterState& state_;
  const Policy& policy_;
  const Caller& caller_;
  Job& job_;
  const Shared<Request> request_;
  const Shared<Terms> earlier_;
  bool is_operator_;
  std::string account_;
  std::string class_;
};

}  // namespace

Result<> set_terms(ClusterState& state, const Caller& caller, Job& job) {
  sync_hosts(state);
  return Admission{state, caller, job}.run();
}

}  // namespace gangway::cluster
