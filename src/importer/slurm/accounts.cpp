// The associations of `sacctmgr dump`, as accounts and their members.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "importer/slurm/parts.h"
#include "model/policy_syntax.h"

namespace gangway::importer {
namespace {

using enum Verdict;

constexpr std::string_view kNormal = "normal";

constexpr LimitKeys kOnAll{"GrpJobs", "GrpSubmitJobs", "GrpTRES"};
constexpr LimitKeys kInherited{"MaxJobs", "MaxSubmitJobs", "", "MaxTRESPerJob MaxTRES",
                               "MaxWallDurationPerJob MaxWall"};

constexpr auto kRules = std::to_array<Rule>({
    {"*Mins* GrpWall", Unsupported, "only an account has a budget, and only of billed time", "-1"},
    {"MaxTRESPerNode", Unsupported, "limits are on a whole job, with widest_job", "-1"},
    {"Priority", Unsupported, "use priority classes or guarantees"},
    {"*Accrue* MinPrioThres* *WCKey* Comment Flags Classification", Unsupported,
     "Gangway has nothing like it", "-1 none"},
});

// What an association hands down, and those below it may set otherwise.
struct Heritage {
  Limits most;
  std::set<std::string> classes;
  std::string default_class;
  // A member's own DefaultQOS.
  Setting* choice = nullptr;

  // For a job that names none.
  [[nodiscard]] std::string usual_class() const {
    if (!default_class.empty()) return default_class;
    return classes.size() == 1 ? *classes.begin() : std::string{kNormal};
  }
};

struct Branch {
  std::size_t place = 0;
  Heritage own;
  // One for each member.
  std::vector<Heritage> members;
};

template <class T>
void tighten(std::optional<T>& limit, const std::optional<T>& other) {
  if (other) limit = std::min(*other, limit.value_or(*other));
}
void tighten(Amounts& limit, const Amounts& other) { limit = other; }

// All of Gangway's limits hold at once, so one that some member has otherwise is given to each member.
template <class Field>
void hand_down(Account& account, const Branch& branch, Field Limits::* field) {
  const auto has_same = [&](const Heritage& member) { return member.most.*field == branch.own.most.*field; };
  if (std::ranges::all_of(branch.members, has_same))
    return tighten(account.each_user.*field, branch.own.most.*field);
  for (std::size_t i = 0; i < branch.members.size(); ++i)
    tighten(account.members[i].limits.*field, branch.members[i].most.*field);
}

class AccountReader {
 public:
  explicit AccountReader(SlurmSite& slurm) : slurm_{slurm}, policy_{slurm.site.policy} {
    policy_.accounts.push_back({.name = parent_});
    branches_[parent_] = {};
  }

  void read(Record& line) {
    const std::string kind = lower_case(line.head->key);
    if (kind == "cluster") {
      line.head->carry("accounts[].name", "its settings are the root account's");
      read_account(line, branches_[std::string{kRootAccount}]);
    } else if (kind == "parent") {
      parent_ = lower_case(line.name);
      line.head->carry("accounts[].parent");
    } else if (!branches_.contains(parent_)) {
      line.judge_all(Unsupported,
                     fmt::format("the account that it is in, '{}', was not carried over", parent_));
    } else if (kind == "account") {
      add_account(line);
    } else if (const auto name = parse_access_list(line.name);
               !name || *name != Names{line.name} || matches(line.name, "@* [*]*")) {
      line.judge_all(Unsupported, "that cannot be a user's name");
    } else if (line.find("Partition") != nullptr) {
      by_partition_.emplace_back(parent_, &line);
      return;
    } else {
      add_member(line);
    }
    line.judge_rest(kRules);
  }

  void finish() {
    for (const auto& [parent, line] : by_partition_) {
      parent_ = parent;
      line->take("Partition")
          ->unsupported("a member may use every partition that admits the account, with the same limits");
      add_member(*line);
      line->judge_rest(kRules);
    }
    for (const auto& [name, user] : coordinators_) {
      if (branches_.contains(name)) add_once(account_of(branches_[name]).coordinators, user);
    }
    for (const auto& [name, branch] : branches_) {
      Account& account = account_of(branch);
      hand_down(account, branch, &Limits::running_jobs);
      hand_down(account, branch, &Limits::unfinished_jobs);
      hand_down(account, branch, &Limits::widest_job);
      hand_down(account, branch, &Limits::longest_job);
      give_classes(account, branch);
    }
    // Parents come first here.
    for (Account& account : policy_.accounts) give_default_class(account, branches_[account.name]);
    for (PriorityClass& own : policy_.priority_classes) close_class(own);
  }

 private:
  Account& account_of(const Branch& branch) { return policy_.accounts[branch.place]; }

  void add_account(Record& line) {
    const auto name = parse_caseless_name(line.name);
    if (!name || branches_.contains(*name))
      return line.judge_all(Unsupported, name ? "an earlier line defines this account" : name.error().text());
    Branch& branch = branches_[*name] = {policy_.accounts.size(), branches_[parent_].own};
    policy_.accounts.push_back({.name = *name, .parent = parent_ == kRootAccount ? "" : parent_});
    line.head->carry("accounts[].name");
    read_account(line, branch);
  }

  void read_account(Record& line, Branch& branch) {
    Account& account = account_of(branch);
    const auto as_text = [](std::string_view text) -> Result<std::string> { return std::string{text}; };
    line.carry("Description", as_text, account.description, "accounts[].description");
    line.carry("Organization", as_text, account.organization, "accounts[].organization");
    read_weight(line, account.weight, "accounts[].weight");
    carry_limits(slurm_, line, kOnAll, account.limits, "accounts[].limits");
    read_heritage(line, branch.own, "accounts[].each_user");
    line.carry("DefaultQOS", parse_caseless_name, branch.own.default_class,
               "accounts[].default_priority_class");
    Setting* minutes = line.take("GrpTRESMins");
    if (minutes != nullptr) read_budget(*minutes, account);
  }

  void read_budget(Setting& minutes, Account& account) {
    if (!slurm_.enforces_limits) return minutes.needless("Slurm did not enforce limits");
    const bool bills_only_cpus = std::ranges::none_of(
        slurm_.conf.things, [](const Record& line) { return line.find("TRESBillingWeights") != nullptr; });
    for (const std::string& part : trimmed_list(minutes.value)) {
      const auto count = parse_number<std::int64_t>(split(part, '=').back());
      if (!count || *count < 0 || *count > 100'000'000'000 ||
          !matches(part, bills_only_cpus ? "billing=* cpu=*" : "billing=*")) {
        minutes.unsupported(fmt::format("{} is left out; a budget is of billed time", part));
        continue;
      }
      tighten(account.budget, std::optional{*count * 60});
      account.budget_period = slurm_.budget_period;
      minutes.carry("accounts[].budget", "what has been spent does not decay");
    }
  }

  static void read_weight(Record& line, std::uint32_t& weight, std::string_view target) {
    if (line.has("Fairshare Share Shares", "parent 2147483647"))
      line.take("Fairshare Share Shares")
          ->unsupported("Fairshare=parent becomes a weight of 1, and its own usage counts");
    line.carry("Fairshare Share Shares", parse_whole_number, weight, target);
  }

  void read_heritage(Record& line, Heritage& heritage, std::string_view target) {
    carry_limits(slurm_, line, kInherited, heritage.most, target);
    Setting* list = line.take("QOS QosLevel");
    if (list == nullptr) return;
    if (!slurm_.enforces_classes)
      return list->needless("Slurm did not enforce it, since AccountingStorageEnforce lacks qos");
    if (policy_.priority_classes.empty()) return list->unsupported("the QOS were not given; add --qos");
    list->carry("accounts[].priority_classes");
    const Names names = trimmed_list(lower_case(list->value));
    const auto is_change = [](const std::string& name) {
      return name.starts_with('+') || name.starts_with('-');
    };
    if (!std::ranges::all_of(names, is_change)) heritage.classes.clear();
    for (const std::string& item : names) {
      const std::string name = item.substr(is_change(item) ? 1 : 0);
      if (item.starts_with('-')) {
        heritage.classes.erase(name);
      } else if (find_named(policy_.priority_classes, name) != nullptr) {
        heritage.classes.insert(name);
      } else {
        list->unsupported(fmt::format("the list of QOS lacks {}; the rest is carried over", name));
      }
    }
  }

  void add_member(Record& line) {
    Branch& branch = branches_[parent_];
    if (Setting* level = line.take("AdminLevel")) {
      const bool is_chief = level->is("Admin*");
      if (is_chief || level->is("Oper*"))
        add_once(is_chief ? policy_.administrators : policy_.operators, line.name);
      level->is("None") ? level->needless("it gives no rights")
                        : level->carry(is_chief ? "administrators" : "operators");
    }
    if (Setting* accounts = line.take("Coordinator")) {
      for (const std::string& name : trimmed_list(lower_case(accounts->value)))
        coordinators_.emplace_back(name, line.name);
      accounts->carry("accounts[].coordinators");
    }
    Member member{.user = line.name};
    if (Setting* usual = line.take("DefaultAccount")) {
      member.is_default = equal_ignoring_case(usual->value, parent_);
      usual->carry("accounts[].members[].default");
    }
    if (!members_.emplace(parent_, line.name).second) {
      line.head->needless("the user is a member already");
      if (line.has("Fairshare", "1")) line.take("Fairshare")->needless("it is the default");
      for (Setting* setting : std::exchange(line.settings, {}))
        setting->unsupported("a member has the same settings in every partition");
      return;
    }
    line.head->carry("accounts[].members");
    read_weight(line, member.weight, "accounts[].members[].weight");
    carry_limits(slurm_, line, kOnAll, member.limits, "accounts[].members[].limits");
    read_heritage(line, branch.members.emplace_back(branch.own), "accounts[].members[].limits");
    Heritage& own = branch.members.back();
    own.choice =
        line.carry("DefaultQOS", parse_caseless_name, own.default_class, "accounts[].default_priority_class");
    account_of(branch).members.push_back(std::move(member));
  }

  // The account admits what any member may use, and `close_class` keeps the others out.
  void give_classes(Account& account, const Branch& branch) {
    std::set<std::string> classes = branch.own.classes;
    for (const Heritage& member : branch.members)
      classes.insert(member.classes.begin(), member.classes.end());
    account.priority_classes.assign(classes.begin(), classes.end());
  }

  // Gangway has one for the whole account, so it is the one that most members had.
  void give_default_class(Account& account, const Branch& branch) {
    std::string usual = branch.own.usual_class();
    std::map<std::string, std::size_t> votes;
    for (const Heritage& member : branch.members) ++votes[member.usual_class()];
    for (const auto& [name, count] : std::map{votes}) {
      if (count > votes[usual]) usual = name;
    }
    for (std::size_t i = 0; i < branch.members.size(); ++i) {
      const Heritage& member = branch.members[i];
      if (member.usual_class() == usual) continue;
      Setting& choice = member.choice != nullptr
                            ? *member.choice
                            : slurm_.site.ledger.add(slurm_.path, "user " + account.members[i].user,
                                                     "DefaultQOS", member.usual_class());
      choice.unsupported("the account's default holds; the user may set SBATCH_QOS");
    }
    const std::string inherited =
        branch.place == 0 ? std::string{kNormal}
                          : defaults_[account.parent.empty() ? std::string{kRootAccount} : account.parent];
    const bool is_known =
        policy_.priority_classes.empty() || find_named(policy_.priority_classes, usual) != nullptr;
    const bool is_usable =
        is_known && (account.priority_classes.empty() || contains(account.priority_classes, usual));
    if (is_usable && usual != inherited) account.default_priority_class = usual;
    defaults_[account.name] = is_usable ? usual : inherited;
  }

  void close_class(PriorityClass& own) {
    std::set<std::string> admitted;
    std::set<std::string> kept_out;
    for (const auto& [name, branch] : branches_) {
      const Account& account = account_of(branch);
      for (std::size_t i = 0; i < branch.members.size() && contains(account.priority_classes, own.name); ++i)
        (branch.members[i].classes.contains(own.name) ? admitted : kept_out).insert(account.members[i].user);
    }
    if (kept_out.empty()) return;
    own.users = admitted.empty() ? Names{"root"} : Names{admitted.begin(), admitted.end()};
    slurm_.site.remarks["priority_classes/" + own.name] =
        "Not all members of its accounts had it, so its users are listed.";
    for (const std::string& user : kept_out) {
      if (!admitted.contains(user)) continue;
      slurm_.site.ledger.add(slurm_.path, "user " + user, "QOS", own.name)
          .unsupported("a user who has a class may use it in each of their accounts that has it");
    }
  }

  SlurmSite& slurm_;
  Policy& policy_;
  std::string parent_{kRootAccount};
  std::map<std::string, Branch> branches_;
  // The default class of each account, its own or inherited.
  std::map<std::string, std::string> defaults_;
  // Each pair begins with the account.
  std::set<std::pair<std::string, std::string>> members_;
  std::vector<std::pair<std::string, std::string>> coordinators_;
  // These give way to the same user's association with no partition, wherever that stands.
  std::vector<std::pair<std::string, Record*>> by_partition_;
};

}  // namespace

void import_slurm_accounts(SlurmSite& slurm, std::vector<Record>& lines) {
  if (lines.empty()) return;
  AccountReader reader{slurm};
  for (Record& line : lines) reader.read(line);
  reader.finish();
}

}  // namespace gangway::importer
