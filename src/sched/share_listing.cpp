// The account tree with its arithmetic, as sshare and `gangway account` show it.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "sched/diagnosis.h"
#include "sched/situation.h"

namespace gangway::sched {
namespace {

std::uint32_t millionths(double part) {
  return static_cast<std::uint32_t>(std::lround(std::clamp(part, 0.0, 1.0) * 1e6));
}

class ShareListing {
 public:
  explicit ShareListing(Situation& state) : state_{state} {
    for (const Account& account : state.policy->accounts) {
      Branch& branch = branches_[account.name];
      branch.is_defined = true;
      if (account.name != kRootAccount)
        branches_[account.parent.empty() ? root_ : account.parent].accounts.insert(account.name);
      for (const Member& member : account.members) {
        if (member.user != "*" && !member.user.starts_with('@')) branch.users[member.user];
      }
    }
    branches_[root_].is_defined = true;
    for (const auto& [key, entry] : state.book->entries()) {
      Branch& branch = branches_[key.first];
      branch.users[key.second].record = &entry.record;
      if (!branch.is_defined) branches_[root_].accounts.insert(key.first);
    }
    for (const auto& [id, holding] : state.timeline.holdings()) {
      const UsageRecord& record = holding.payer->usage->record;
      Use& use = branches_[record.account].users[record.user];
      use.charge.resize(holding.charge.size());
      std::ranges::transform(use.charge, holding.charge, use.charge.begin(), std::plus{});
      ++use.running;
      for (const Ledger* ledger = holding.payer->ledgers.account; ledger != nullptr;
           ledger = ledger->parent) {
        const std::int64_t cost = state.periods.spent(*holding.job, ledger->period, state.now);
        unbilled_[ledger] += cost;
        if (ledger == holding.payer->ledgers.account) use.unbilled += cost;
      }
    }
  }

  std::vector<Share> run() && {
    total_ = state_.shares.usage(state_.shares.account(root_));
    add_account(root_, 0, 1);
    return std::move(rows_);
  }

 private:
  struct Use {
    const UsageRecord* record = nullptr;
    Charge charge;
    std::uint32_t running = 0;
    // Of running jobs, in billed milliseconds.
    std::int64_t unbilled = 0;
  };
  struct Branch {
    bool is_defined = false;
    std::set<std::string> accounts;
    std::map<std::string, Use> users;
  };

  Share row_of(const ShareNode& node, std::uint32_t depth, double share, const Charge& in_use) {
    const double usage = state_.shares.usage(node);
    Share row{.depth = depth,
              .weight = static_cast<std::uint32_t>(node.weight),
              .share = millionths(share),
              .usage_part = millionths(total_ > 0 ? usage / total_ : 0),
              .factor = millionths(state_.shares.factor(node)),
              .usage = std::llround(usage / 1000)};
    for (std::size_t place = 0; place < in_use.size(); ++place) {
      if (in_use[place] > 0) row.in_use.push_back({state_.meter.name(place), in_use[place]});
    }
    return row;
  }

  void add_account(const std::string& name, std::uint32_t depth, double share) {
    const Branch& branch = branches_[name];
    const Ledger& ledger = state_.quotas.account(name);
    const std::size_t place = rows_.size();
    Share& own = rows_.emplace_back(row_of(state_.shares.account(name), depth, share, ledger.used));
    own.account = name;
    own.running_jobs = ledger.running;
    own.is_removed = !branch.is_defined;

    double weights = 0;
    for (const auto& [user, use] : branch.users) weights += state_.shares.user(name, user).weight;
    for (const std::string& child : branch.accounts)
      weights += branches_[child].is_defined ? state_.shares.account(child).weight : 0;
    const auto share_of = [&](const ShareNode& node) {
      return weights > 0 ? share * node.weight / weights : 0;
    };
    for (const auto& [user, use] : branch.users) {
      const ShareNode& node = state_.shares.user(name, user);
      Share& row = rows_.emplace_back(row_of(node, depth + 1, share_of(node), use.charge));
      row.account = name;
      row.user = user;
      row.spent =
          ((use.record == nullptr ? 0 : state_.periods.spent(*use.record, ledger.period)) + use.unbilled) /
          1000;
      row.running_jobs = use.running;
      row.is_removed = !branch.is_defined;
    }
    for (const std::string& child : branch.accounts)
      add_account(child, depth + 1, branches_[child].is_defined ? share_of(state_.shares.account(child)) : 0);
    rows_[place].spent = (ledger.spent + unbilled_[&ledger]) / 1000;
    // One that was removed is of interest only while something is left of it.
    if (!branch.is_defined && rows_[place].usage == 0 && state_.shares.account(name).jobs == 0)
      rows_.resize(place);
  }

  Situation& state_;
  const std::string root_{kRootAccount};
  std::map<std::string, Branch> branches_;
  // What the running jobs of each account and those below it have cost in its period.
  std::map<const Ledger*, std::int64_t> unbilled_;
  double total_ = 0;
  std::vector<Share> rows_;
};

}  // namespace

std::vector<Share> list_shares(Situation& state) { return ShareListing{state}.run(); }

}  // namespace gangway::sched
