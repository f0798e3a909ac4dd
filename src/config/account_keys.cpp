// The keys that are about people.

#include <array>

#include "config/sections.h"

namespace gangway::config {
namespace {

Result<std::string> parse_text(std::string_view text) { return std::string{text}; }

Result<std::string> parse_member(std::string_view text) {
  return parse_access_list(text).and_then([&](AccessList list) -> Result<std::string> {
    if (list.size() == 1) return std::move(list.front());
    return fail(Fault::Invalid, fmt::format("'{:.80}' is not one user", text), "give each an entry");
  });
}

Result<std::string> parse_user(std::string_view text) {
  if (text != "*" && !text.starts_with('@')) return parse_member(text);
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not one user", text),
              "set each_user for everyone, or give the group an account");
}

constexpr auto kMemberKeys = std::to_array<Key<Member>>({
    {"name", kScalar<&Member::user, parse_member>},
    {"weight", kScalar<&Member::weight, parse_whole_number>},
    {"default", kScalar<&Member::is_default, parse_switch>},
    {"limits", kPart<&Member::limits, read_limits>},
});

// Plain names, and maps for those who have settings of their own.
Result<> read_members(const Setting& setting, std::vector<Member>& members) {
  const auto add = [&](const Value& item) -> Result<> {
    if (item.kind == Value::Kind::Map) {
      if (item.find("name") == nullptr)
        return setting.with(item).refuse("this entry has no name", "write '- name: USER' above its settings");
      return read_keys<Member>(item, kMemberKeys, members.emplace_back(), setting.reading);
    }
    Names names;
    return setting.with(item).read_names(names, parse_access_list).map([&] {
      for (std::string& name : names) members.push_back({.user = std::move(name)});
    });
  };
  if (setting.value.kind != Value::Kind::List) return add(setting.value);
  for (const auto& item : setting.value.items) {
    if (auto added = add(*item); !added) return added;
  }
  return {};
}

constexpr auto kAccountKeys = std::to_array<Key<Account>>({
    {"name", kScalar<&Account::name, parse_caseless_name>},
    {"parent", kScalar<&Account::parent, parse_caseless_name>},
    {"description", kScalar<&Account::description, parse_text>},
    {"organization", kScalar<&Account::organization, parse_text>},
    {"weight", kScalar<&Account::weight, parse_whole_number>},
    {"members", kPart<&Account::members, read_members>},
    {"coordinators", kWords<&Account::coordinators, parse_access_list>},
    {"guarantee", kPart<&Account::guarantee, read_amounts>},
    {"borrow", kPart<&Account::borrow, read_amounts>},
    {"lend", kPart<&Account::lend, read_amounts>},
    {"limits", kPart<&Account::limits, read_limits>},
    {"each_user", kPart<&Account::each_user, read_limits>},
    {"budget", kScalar<&Account::budget, parse_budget>},
    {"budget_period", kScalar<&Account::budget_period, parse_budget_period>},
    {"priority_classes", kWords<&Account::priority_classes, parse_caseless_names>},
    {"default_priority_class", kScalar<&Account::default_priority_class, parse_caseless_name>},
});

Result<> finish_account(Account& account, const Value& /*entry*/) {
  if (account.parent == kRootAccount && account.name != kRootAccount) account.parent.clear();
  return {};
}

constexpr auto kClassKeys = std::to_array<Key<PriorityClass>>({
    {"name", kScalar<&PriorityClass::name, parse_caseless_name>},
    {"description", kScalar<&PriorityClass::description, parse_text>},
    {"priority", kScalar<&PriorityClass::priority, parse_rank>},
    {"users", kWords<&PriorityClass::users, parse_access_list>},
    {"limits", kPart<&PriorityClass::limits, read_limits>},
    {"each_user", kPart<&PriorityClass::each_user, read_limits>},
    {"when_preempted", kScalar<&PriorityClass::when_preempted, parse_when_preempted>},
    {"billing_factor", kScalar<&PriorityClass::billing_factor, parse_factor>},
});

constexpr auto kUserKeys = std::to_array<Key<UserLimits>>({
    {"name", kScalar<&UserLimits::user, parse_user>},
    {"limits", kPart<&UserLimits::limits, read_limits>},
});

}  // namespace

Result<> read_accounts(const Setting& setting, std::vector<Account>& accounts) {
  return read_entries<Account>(setting, kAccountKeys, accounts, finish_account);
}

Result<> read_priority_classes(const Setting& setting, std::vector<PriorityClass>& classes) {
  return read_entries<PriorityClass>(setting, kClassKeys, classes);
}

Result<> read_users(const Setting& setting, std::vector<UserLimits>& users) {
  return read_entries<UserLimits>(setting, kUserKeys, users);
}

void add_account_paths(Names& paths) {
  add_paths<Account>(paths, "accounts[].", kAccountKeys);
  add_paths<Member>(paths, "accounts[].members[].", kMemberKeys);
  add_paths<PriorityClass>(paths, "priority_classes[].", kClassKeys);
  add_paths<UserLimits>(paths, "users[].", kUserKeys);
}

}  // namespace gangway::config
