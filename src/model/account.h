#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/quota.h"
#include "model/user.h"

// Who may have how much, and who comes first. Whatever commands can make is stored: add members at the end.
namespace gangway {

// Only its owner may change it.
enum class Owner : std::uint8_t { File, Command, Kubernetes };

// The top of the tree. It exists whether or not anyone defines it, and jobs that need no account go there.
inline constexpr std::string_view kRootAccount = "root";

struct Member {
  // An entry of an access list. A user gets the entry with their name, else the first that admits them.
  std::string user;
  // Of each user, against the account's other users and the accounts below it.
  std::uint32_t weight = 1;
  // Their jobs go here unless they name an account.
  bool is_default = false;
  // For a user named here. These hold as well as Account::each_user.
  Limits limits;

  bool operator==(const Member&) const = default;
};

enum class BudgetPeriod : std::uint8_t { Forever, Month, Quarter, Year };

struct Account {
  std::string name;
  // Empty means the root.
  std::string parent;
  std::string description;
  std::string organization;
  // Against its siblings.
  std::uint32_t weight = 1;
  // Who may submit to this account itself.
  std::vector<Member> members;
  // They may act on the jobs of this account and those below, and change the accounts below.
  AccessList coordinators;

  // Its jobs go first while it has less, and may displace those of accounts that have more than theirs.
  Amounts guarantee;
  // The most that it may use beyond its guarantee, and the most of its idle guarantee that others may use.
  Amounts borrow;
  Amounts lend;
  // Of all jobs here and below together, and of each user's jobs in this account itself.
  Limits limits;
  Limits each_user;
  // Billed seconds for all jobs here and below, in each period.
  std::optional<std::int64_t> budget;
  BudgetPeriod budget_period = BudgetPeriod::Forever;

  // Empty takes the parent's; at the root, that is every class and Policy::default_priority_class.
  std::vector<std::string> priority_classes;
  std::string default_priority_class;
  Owner owner = Owner::File;

  bool operator==(const Account&) const = default;
};

enum class WhenPreempted : std::uint8_t { Requeue, Suspend, Cancel, Never };

// Slurm's QOS. "normal" exists whether or not anyone defines it.
struct PriorityClass {
  std::string name;
  std::string description;
  // Every job of a higher class goes before any of a lower one.
  std::int32_t priority = 0;
  // Empty is everyone.
  AccessList users;
  Limits limits;
  Limits each_user;
  // Empty leaves it to the partition, and then to Preemption::action.
  std::optional<WhenPreempted> when_preempted;
  // What its jobs are billed, in thousandths of the usual.
  std::uint32_t billing_factor = 1000;
  Owner owner = Owner::File;

  bool operator==(const PriorityClass&) const = default;
};

inline constexpr std::string_view kNormalClass = "normal";

// The entry whose weight and limits hold for a user: the one with their name, else the one for everyone. A
// group's entry only lets people in, since a job does not carry its owner's groups.
const Member* member_named(const Account& account, std::string_view user);
// The entry that makes the caller a member, if any.
const Member* membership(const Account& account, const Caller& caller);

}  // namespace gangway
