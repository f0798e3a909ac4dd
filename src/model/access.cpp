#include <algorithm>

#include "base/text.h"
#include "model/account.h"

namespace gangway {
namespace {

bool names(std::string_view entry, const Caller& caller) {
  if (!entry.starts_with('@')) return entry == "*" || entry == caller.user.name;
  entry.remove_prefix(1);
  // A process keeps its gid, by newgrp or a set-gid file, long after its user has left that group.
  return caller.groups.empty() ? entry == caller.user.group : contains(caller.groups, entry);
}

}  // namespace

bool admits(const AccessList& list, const Caller& caller) {
  return std::ranges::any_of(list, [&](const std::string& entry) { return names(entry, caller); });
}

const Member* member_named(const Account& account, std::string_view user) {
  auto found = std::ranges::find(account.members, user, &Member::user);
  if (found == account.members.end()) found = std::ranges::find(account.members, "*", &Member::user);
  return found == account.members.end() ? nullptr : &*found;
}

const Member* membership(const Account& account, const Caller& caller) {
  auto found = std::ranges::find(account.members, caller.user.name, &Member::user);
  if (found == account.members.end())
    found = std::ranges::find_if(account.members,
                                 [&](const Member& member) { return names(member.user, caller); });
  return found == account.members.end() ? nullptr : &*found;
}

}  // namespace gangway
