// Which subjects a command is about, and `show`.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/common/policy_edit.h"
#include "cli/slurm/sacctmgr_commands.h"

namespace gangway::cli::sacctmgr {
namespace {

using scontrol::Keyword;

constexpr Duration kRecent = std::chrono::days{7};

std::string usual_format(Kind kind, bool with_associations) {
  switch (kind) {
    case Kind::User:
      return std::string{"User,DefaultAccount,Admin"} +
             (with_associations
                  ? ",Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,"
                    "MaxWall,MaxCPUMins,QOS,DefaultQOS"
                  : "");
    case Kind::Account:
      return std::string{"Account,Descr,Org"} +
             (with_associations
                  ? ",Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,"
                    "GrpWall,GrpCPUMins,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS"
                  : "");
    case Kind::Cluster:
      return "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,"
             "MaxWall,QOS,DefaultQOS";
    case Kind::Qos:
      return "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageThres,UsageFactor,"
             "GrpTRES,"
             "GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,"
             "MaxWall,"
             "MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxJobsPA,MaxSubmitPA,MinTRES";
    case Kind::Association:
    case Kind::Coordinator: break;
  }
  return "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,"
         "MaxJobs,"
         "MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins";
}

void list_member(Account& account, const Member& member) {
  if (std::ranges::count(account.members, member.user, &Member::user) == 0) account.members.push_back(member);
}

// While no accounts are defined any name will do, so they are those that recent jobs have named.
Result<> add_recent_labels(Client& client, Instant now, std::vector<std::string> users, Policy& policy) {
  return client.each_page(
      wire::ListHistory{.filter = {.users = std::move(users)}, .since = now - kRecent},
      [&](wire::JobPage& page) {
        for (const JobView& view : page.jobs) {
          const std::string& user = view.job.user->name;
          list_member(*find_to_edit(policy.accounts, kRootAccount), {.user = user, .is_default = true});
          const std::string& label = view.job.terms->account;
          if (label.empty()) continue;
          Account* account = find_to_edit(policy.accounts, label);
          list_member(account != nullptr ? *account : policy.accounts.emplace_back(Account{.name = label}),
                      {.user = user});
        }
      });
}

// Tools ask which accounts the caller may use, so those that a group grants are listed under their name.
void add_implied_members(const wire::ClusterInfo& info, Policy& policy) {
  const Caller caller{.user = info.caller, .groups = info.caller_groups};
  bool has_account = false;
  for (Account& account : policy.accounts) {
    if (const Member* entry = membership(account, caller)) {
      list_member(account,
                  {.user = caller.user.name, .weight = entry->weight, .is_default = entry->is_default});
      has_account = true;
    }
  }
  Account& root = *find_to_edit(policy.accounts, kRootAccount);
  list_member(root, {.user = "root"});
  if (!has_account && !policy.require_account) list_member(root, {.user = caller.user.name});
}

struct Query {
  Conditions conditions;
  std::string format;
  bool with_associations = false;
  bool with_coordinators = false;
  bool as_tree = false;
};

Result<> read_word(const std::string& word, Query& query) {
  const auto [key, value] = scontrol::Setting{word};
  if (value && Keyword{"Format", 2}.matches(key)) {
    query.format += std::string{*value} + ',';
  } else if (!value && Keyword{"WithAssociations", 5}.matches(key)) {
    query.with_associations = true;
  } else if (!value && Keyword{"WithCoordinators", 5}.matches(key)) {
    query.with_coordinators = true;
  } else if (!value && equal_ignoring_case(key, "tree")) {
    query.as_tree = true;
  } else if (value || !Keyword{"WithDeleted", 5}.matches(key)) {
    return query.conditions.add(word);
  }
  return {};
}

void print_subjects(const std::vector<Subject>& subjects, const std::vector<const Field*>& fields,
                    const AccountingTable& table, bool as_tree) {
  // Of the accounts shown so far.
  std::map<std::string_view, std::size_t> indents;
  for (const Subject& subject : subjects) {
    std::size_t indent = 0;
    if (as_tree && subject.account != nullptr) {
      const auto above =
          indents.find(subject.member != nullptr ? subject.account->name : parent_name(*subject.account));
      indent = above == indents.end() ? 0 : above->second + 1;
      if (subject.member == nullptr) indents[subject.account->name] = indent;
    }
    std::vector<std::string> texts;
    texts.reserve(fields.size());
    for (const Field* field : fields) {
      texts.push_back(std::string(field->heading == "Account" ? indent : 0, ' ') +
                      (field->show != nullptr ? field->show(subject) : ""));
    }
    table.print_row(texts);
  }
}

}  // namespace

Result<> Conditions::add(std::string_view word) {
  const auto [key, value] = scontrol::Setting{word};
  if (!value && equal_ignoring_case(key, "where")) return {};
  const Field* field = value ? find_field(key) : find_field("Name");
  if (field == nullptr)
    return fail(Fault::Invalid,
                fmt::format(" Unknown condition: {}\n Use keyword 'set' to modify value", word));
  if (field->heading == "Name" || field->keyword.word == "Acct") {
    const bool is_account = field->heading != "Name" || kind_ == Kind::Account || kind_ == Kind::Association;
    field = find_field(is_account               ? "Account"
                       : kind_ == Kind::Cluster ? "Cluster"
                       : kind_ == Kind::Qos     ? "Name"
                                                : "User");
  }
  // An empty value asks for a blank, as "user=" does for accounts' own associations.
  const std::string_view list = value.value_or(key);
  for (const std::string_view name : split(list, ',')) {
    if (!name.empty() || list.empty())
      wanted_[field].push_back(field->heading == "User" ? std::string{name} : lower_case(name));
  }
  return {};
}

std::vector<std::string> Conditions::wanted(std::string_view field) const {
  const auto found = wanted_.find(find_field(field));
  return found == wanted_.end() ? std::vector<std::string>{} : found->second;
}

bool Conditions::admit(const Subject& subject) const {
  return std::ranges::all_of(wanted_, [&](const auto& condition) {
    const Field& field = *condition.first;
    const std::string text = field.show != nullptr ? field.show(subject) : "";
    if (field.heading == "User") return contains(condition.second, text);
    const auto is_wanted = [&](std::string_view part) {
      return contains(condition.second, lower_case(part));
    };
    return field.heading == "QOS" ? std::ranges::any_of(split(text, ','), is_wanted) : is_wanted(text);
  });
}

std::vector<Subject> Conditions::select(const wire::ClusterInfo& info, Policy& policy, bool pairs) const {
  std::vector<Subject> chosen;
  const auto offer = [&](const Subject& subject) {
    if (admit(subject)) chosen.push_back(subject);
  };
  if (kind_ == Kind::Qos) {
    for (PriorityClass& one : policy.priority_classes) offer({.info = info, .policy = policy, .qos = &one});
    return chosen;
  }
  auto tree = account_tree(policy);
  if (kind_ == Kind::Cluster) tree.resize(1);
  if (kind_ == Kind::Account)
    std::ranges::sort(tree, {}, [](const auto& entry) { return entry.first->name; });
  std::multimap<std::string_view, Subject> by_user;
  for (const auto& [account, depth] : tree) {
    if (kind_ != Kind::User) offer({info, policy, account});
    if (kind_ == Kind::Cluster || (kind_ == Kind::Account && !pairs)) continue;
    for (Member& member : account->members) {
      const Subject subject{info, policy, account, &member};
      if (kind_ != Kind::User) {
        offer(subject);
      } else if (admit(subject) && (pairs || !by_user.contains(member.user))) {
        by_user.emplace(member.user, subject);
      }
    }
  }
  for (const MemberCluster& cluster : policy.clusters) {
    if (kind_ == Kind::Cluster && cluster.name != policy.cluster_name)
      offer({.info = info, .policy = policy, .account = tree.front().first, .cluster = cluster.name});
  }
  for (const auto& [user, subject] : by_user) chosen.push_back(subject);
  return chosen;
}

Result<> show(Kind kind, scontrol::Words words, const Options& options) {
  Query query{.conditions = Conditions{kind}, .with_associations = options.with_associations};
  for (const std::string& word : words) {
    if (auto read = read_word(word, query); !read) return read;
  }
  if (query.format.empty())
    query.format = usual_format(kind, query.with_associations) + (query.with_coordinators ? ",Coord" : "");
  AccountingTable table{options};
  std::vector<const Field*> fields;
  for (const std::string& item : split_list(query.format)) {
    const std::string_view name = split(item, '%').front();
    const Field* field = fields.emplace_back(find_field(name));
    if (field == nullptr) return fail(Fault::Invalid, fmt::format("Unknown field '{}'", name));
    table.add_column(field->heading,
                     query.as_tree && field->heading == "Account" ? -20 : static_cast<int>(field->width),
                     item);
  }

  Client client;
  const auto info = client.call(wire::DescribeCluster{.with_nodes = false});
  if (!info) return fail(info.error());
  Policy policy = with_built_ins(info->cluster.policy);
  if (info->cluster.policy.accounts.empty() && kind != Kind::Qos && kind != Kind::Cluster) {
    if (auto added = add_recent_labels(client, info->now, query.conditions.wanted("User"), policy); !added)
      return added;
  }
  add_implied_members(*info, policy);
  table.print_headings();
  print_subjects(query.conditions.select(*info, policy, query.with_associations), fields, table,
                 query.as_tree);
  return {};
}

}  // namespace gangway::cli::sacctmgr
