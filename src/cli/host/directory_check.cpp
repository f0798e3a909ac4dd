#include "cli/host/directory_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>

#include "base/spoken.h"
#include "base/text.h"
#include "directory/name_service.h"
#include "os/files.h"

namespace gangway::cli {
namespace {

using enum Verdict;

constexpr const char* kTopic = "directory";
constexpr Duration kPatience = std::chrono::seconds{5};
// Nobody has it, so every source is asked.
constexpr std::uint32_t kUnusedId = 2'147'483'111;

bool is_remote(std::string_view source) { return contains(split("ldap sss winbind nis", ' '), source); }

// With their actions, as /etc/nsswitch.conf lists them.
std::vector<std::string> sources_of(std::string_view database) {
  for (const std::string& line : split_list(os::read_file("/etc/nsswitch.conf").value_or(""), '\n')) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos || trim(line.substr(0, colon)) != database) continue;
    std::istringstream rest{line.substr(0, line.find('#')).substr(colon + 1)};
    return {std::istream_iterator<std::string>{rest}, {}};
  }
  return {};
}

void check_order(std::string_view database, std::vector<Finding>& findings) {
  const std::vector<std::string> sources = sources_of(database);
  const auto remote = std::ranges::find_if(sources, is_remote);
  // SSSD has a cache of its own, which answers while its server is away.
  if (remote == sources.end() || *remote == "sss" || remote + 1 == sources.end() ||
      remote[1].starts_with('['))
    return;
  findings.push_back({kTopic, Warning,
                      fmt::format("{} follows {} for {}, so an outage looks as if users had been deleted",
                                  remote[1], *remote, database),
                      fmt::format("put {} last on that line of /etc/nsswitch.conf", *remote)});
}

std::vector<std::string> groups_named(const Policy& policy) {
  std::set<std::string> groups;
  const auto add = [&](const AccessList& list) {
    std::ranges::copy_if(list, std::inserter(groups, groups.end()),
                         [](const std::string& entry) { return entry.starts_with('@'); });
  };
  for (const AccessList* list : {&policy.operators, &policy.administrators, &policy.reservers}) add(*list);
  for (const Partition& partition : policy.partitions) add(partition.users);
  for (const PriorityClass& one : policy.priority_classes) add(one.users);
  for (const Reservation& reservation : policy.reservations) {
    add(reservation.users);
    add(reservation.barred);
  }
  for (const Account& account : policy.accounts) {
    add(account.coordinators);
    for (const Member& member : account.members) add({member.user});
  }
  return {groups.begin(), groups.end()};
}

// A directory may find a group under another spelling, which an access list does not match.
void check_groups(Client& client, const Policy& policy, std::vector<Finding>& findings) {
  const wire::FindUsers call{.users = groups_named(policy)};
  if (call.users.empty()) return;
  const Result<wire::FoundUsers> found = client.call(call);
  if (!found || found->users.size() != call.users.size()) return;
  std::vector<std::string> strange;
  for (std::size_t place = 0; place < call.users.size(); ++place) {
    const std::string& entry = call.users[place];
    const std::string& group = found->users[place].group;
    // A gid that has no name goes by its number.
    if ('@' + group == entry || parse_number<std::uint32_t>(entry.substr(1))) continue;
    strange.push_back(group.empty() ? fmt::format("'{}'", entry)
                                    : fmt::format("'{}' (it has '@{}')", entry, group));
  }
  if (strange.empty()) return;
  findings.push_back({kTopic, Warning,
                      "access lists name groups that the controller's host lacks: " + join(strange, ", "),
                      "spell each as `getent group` does, and put a comma between a group and a user"});
}

Finding hook_finding(const SubmitHook& hook, const wire::Vitals& vitals) {
  constexpr const char* kHook = "submit hook";
  const std::string tally = fmt::format("since the controller started: {}, {}",
                                        counted(static_cast<std::int64_t>(vitals.hook_refusals), "refusal"),
                                        counted(static_cast<std::int64_t>(vitals.hook_failures), "failure"));
  if (vitals.hook_trouble.empty()) return {kHook, Ok, fmt::format("{} runs; {}", hook.program, tally)};
  return {
      kHook, Failed,
      fmt::format("{} has failed, and then jobs are {}: {}", hook.program,
                  hook.when_it_fails == WhenHookFails::Accept ? "accepted unseen" : "refused",
                  vitals.hook_trouble),
      "mend it with the help of `gangway try-hook` and the controller's log, and run `scontrol reconfigure`"};
}

}  // namespace

std::vector<Finding> check_name_services() {
  const std::string sources = join(sources_of("passwd"), " ");
  const auto answer = directory::look_up_within(
      {.uid = kUnusedId, .gid = kUnusedId, .detail = directory::Detail::GroupNames}, kPatience);
  if (!answer || !*answer) {
    return {
        {kTopic, Failed,
         answer ? fmt::format("one of the sources of users and groups ({}) cannot be asked", sources)
                : fmt::format("the sources of users and groups ({}) have not answered within {}", sources,
                              spoken(kPatience)),
         "see to sssd or nslcd and its server, or take a source that is not used out of /etc/nsswitch.conf"}};
  }
  std::vector<Finding> findings{
      {kTopic, Ok, fmt::format("the sources of users and groups ({}) answer", sources)}};
  check_order("passwd", findings);
  check_order("group", findings);
  return findings;
}

std::vector<Finding> check_site_services(Client& client, const Policy& policy) {
  const Result<wire::Vitals> vitals = client.call(wire::ReadVitals{});
  if (!vitals)
    return {{kTopic, Warning, "the controller did not say how its lookups go: " + vitals.error().problem}};
  std::vector<Finding> findings;
  if (vitals->overdue_lookups > 0) {
    findings.push_back({kTopic, Warning,
                        fmt::format("the controller has had no answer to {}, and goes by what it knew",
                                    counted(vitals->overdue_lookups, "lookup")),
                        "run `gangway doctor` on the controller's host"});
  } else {
    check_groups(client, policy, findings);
  }
  if (!policy.submit_hook.program.empty()) findings.push_back(hook_finding(policy.submit_hook, *vitals));
  return findings;
}

}  // namespace gangway::cli
