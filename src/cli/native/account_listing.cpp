#include "cli/native/account_listing.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "cli/common/policy_edit.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/native/account_settings.h"
#include "cli/native/answers.h"
#include "cli/native/json_values.h"
#include "model/policy_syntax.h"

namespace gangway::cli {
namespace {

struct AccountRow {
  // Blank but for its name once it has been removed.
  Account account;
  Share share;
  // Members first, then others who have usage here.
  std::vector<std::pair<const Member*, Share>> users;
};

double hours(std::int64_t seconds) { return static_cast<double>(seconds) / 3600; }
double part(std::uint32_t millionths) { return millionths / 1e6; }
std::string percent(std::uint32_t millionths) { return fmt::format("{:.1f}%", 100 * part(millionths)); }
std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

std::vector<AccountRow> rows_of(const Policy& policy, const std::vector<Share>& shares) {
  std::vector<AccountRow> rows;
  for (const Share& share : shares) {
    if (share.user.empty()) {
      const Account* account = find_named(policy.accounts, share.account);
      AccountRow& row = rows.emplace_back(
          AccountRow{account != nullptr ? *account : Account{.name = share.account}, share});
      if (account == nullptr) continue;
      for (const Member& member : account->members)
        row.users.emplace_back(&member, Share{.user = member.user, .weight = member.weight});
    } else if (!rows.empty()) {
      auto& users = rows.back().users;
      const auto known =
          std::ranges::find_if(users, [&](const auto& user) { return user.second.user == share.user; });
      (known == users.end() ? users.emplace_back() : *known).second = share;
    }
  }
  return rows;
}

Json usage_json(const Share& share) {
  return Json::object({{"share", part(share.share)},
                       {"used_share", part(share.usage_part)},
                       {"fair_share_factor", part(share.factor)},
                       {"decayed_hours", hours(share.usage)},
                       {"spent_hours", hours(share.spent)},
                       {"running_jobs", share.running_jobs},
                       {"in_use", amounts_json(share.in_use)}});
}

Json account_json(const AccountRow& row) {
  const Account& account = row.account;
  Json users = Json::array();
  for (const auto& [member, share] : row.users) {
    users.push(Json::object({{"name", share.user},
                             {"listed", member != nullptr},
                             {"weight", share.weight},
                             {"default", member != nullptr && member->is_default},
                             {"limits", limits_json(member != nullptr ? member->limits : Limits{})},
                             {"usage", share.account.empty() ? Json{} : usage_json(share)}}));
  }
  return Json::object({
      {"name", account.name},
      {"parent", text_or_null(parent_name(account))},
      {"owner", row.share.is_removed ? Json{}
                                     : Json{account.owner == Owner::File      ? "file"
                                            : account.owner == Owner::Command ? "command"
                                                                              : "kubernetes"}},
      {"removed", row.share.is_removed},
      {"description", text_or_null(account.description)},
      {"organization", text_or_null(account.organization)},
      {"weight", account.weight},
      {"coordinators", account.coordinators},
      {"guarantee", amounts_json(account.guarantee)},
      {"borrow", amounts_json(account.borrow)},
      {"lend", amounts_json(account.lend)},
      {"limits", limits_json(account.limits)},
      {"each_user", limits_json(account.each_user)},
      {"budget_hours", account.budget ? Json{hours(*account.budget)} : Json{}},
      {"budget_period", period_name(account.budget_period)},
      {"priority_classes", account.priority_classes},
      {"default_priority_class", text_or_null(account.default_priority_class)},
      {"usage", usage_json(row.share)},
      {"members", users},
  });
}

std::vector<Table::Column> columns_after(std::vector<Table::Column> columns, std::string last) {
  for (const char* heading : {"WEIGHT", "SHARE", "USED", "FACTOR", "HOURS", "RUNNING"})
    columns.push_back({heading, Align::Right});
  columns.insert(columns.end(), {{"IN USE"}, {std::move(last)}});
  return columns;
}

std::vector<std::string> cells_after(std::vector<std::string> cells, const Share& share, std::string last) {
  // A group, or a member who has run nothing, may have no place in the tree of shares.
  const auto known = [&](const std::string& text) { return share.account.empty() ? "-" : text; };
  cells.insert(cells.end(),
               {std::to_string(share.weight), known(percent(share.share)), known(percent(share.usage_part)),
                known(fmt::format("{:.3f}", part(share.factor))), fmt::format("{:.1f}", hours(share.spent)),
                std::to_string(share.running_jobs), or_dash(amounts_text(share.in_use)), std::move(last)});
  return cells;
}

std::string note_on(const AccountRow& row, bool accounts_are_labels) {
  if (row.share.is_removed) return accounts_are_labels ? "" : "removed";
  std::vector<std::string> notes;
  if (const auto budget = row.account.budget) {
    const BudgetPeriod period = row.account.budget_period;
    notes.push_back(fmt::format(
        "{:.1f} of {:.1f} hours left{}", hours(std::max<std::int64_t>(*budget - row.share.spent, 0)),
        hours(*budget), period == BudgetPeriod::Forever ? "" : fmt::format(" this {}", period_name(period))));
  }
  if (!row.account.guarantee.empty()) notes.push_back("guaranteed " + amounts_text(row.account.guarantee));
  return join(notes, "; ");
}

std::string members_text(const std::vector<AccountRow>& rows, bool with_headings) {
  Table table{columns_after({{"ACCOUNT"}, {"MEMBER"}}, "SETTINGS")};
  for (const AccountRow& row : rows) {
    for (const auto& [member, share] : row.users) {
      std::vector<std::string> settings;
      for (const auto& [key, value] : settings_of(member != nullptr ? *member : Member{})) {
        if (key != "weight") settings.push_back(key + '=' + value);
      }
      table.add_row(cells_after({row.account.name, share.user}, share, join(settings, " ")));
    }
  }
  return table.text(with_headings);
}

std::string settings_text(const AccountRow& row, const std::string& file) {
  Table table{{{}, {}}};
  table.add_row({"name", row.account.name});
  table.add_row({"owner", row.share.is_removed                  ? "-"
                          : row.account.owner == Owner::File    ? file
                          : row.account.owner == Owner::Command ? "commands"
                                                                : "Kubernetes"});
  for (const auto& [key, value] : settings_of(row.account)) table.add_row({key, value});
  std::vector<std::string> members;
  members.reserve(row.account.members.size());
  for (const Member& member : row.account.members) members.push_back(member.user);
  table.add_row({"members", or_dash(join(members, ","))});
  return table.text(false);
}

void keep_named(std::vector<AccountRow>& rows, const std::vector<std::string>& names, bool with_those_below) {
  std::vector<AccountRow> kept;
  // The depth of the named account that the walk is within.
  std::uint32_t within = UINT32_MAX;
  for (AccountRow& row : rows) {
    if (row.share.depth <= within || !with_those_below)
      within = contains(names, row.account.name) ? row.share.depth : UINT32_MAX;
    if (within == UINT32_MAX) continue;
    row.share.depth -= within;
    kept.push_back(std::move(row));
  }
  rows = std::move(kept);
}

// The rows point into the policy.
struct Accounts {
  wire::ClusterInfo info;
  Policy policy;
  std::vector<AccountRow> rows;
};

Result<std::unique_ptr<Accounts>> fetch_accounts(Client& client, const std::vector<std::string>& names,
                                                 bool with_those_below) {
  const auto info = client.call(wire::DescribeCluster{.with_nodes = false});
  if (!info) return fail(info.error());
  const auto shares = client.call(wire::ListShares{});
  if (!shares) return fail(shares.error());
  auto found = std::make_unique<Accounts>(*info, with_built_ins(info->cluster.policy));
  found->rows = rows_of(found->policy, shares->rows);
  for (const std::string& name : names) {
    if (std::ranges::count(shares->rows, name, &Share::account) == 0)
      return fail(no_such_account(found->policy, name));
  }
  if (!names.empty()) keep_named(found->rows, names, with_those_below);
  return found;
}

}  // namespace

Error no_such_account(const Policy& policy, std::string_view name) {
  std::vector<std::string_view> names(policy.accounts.size());
  std::ranges::transform(policy.accounts, names.begin(), &Account::name);
  const auto meant = nearest_word(name, names);
  return {.fault = Fault::UnknownAccount,
          .problem = fmt::format("there is no account '{:.80}'", name),
          .fix = meant ? fmt::format("did you mean '{}'?", *meant) : "gangway account lists them all"};
}

Result<std::vector<Json>> accounts_json(Client& client, const std::vector<std::string>& names) {
  return fetch_accounts(client, names, false).map([](const std::unique_ptr<Accounts>& found) {
    std::vector<Json> all;
    all.reserve(found->rows.size());
    for (const AccountRow& row : found->rows) all.push_back(account_json(row));
    return all;
  });
}

Result<> print_accounts(Client& client, AccountListing listing, const std::vector<std::string>& names,
                        bool as_json, bool with_headings) {
  const auto found = fetch_accounts(client, names, listing == AccountListing::Tree);
  if (!found) return fail(found.error());
  const wire::ClusterInfo& info = (*found)->info;
  const std::vector<AccountRow>& rows = (*found)->rows;

  if (as_json) {
    Json all = Json::array();
    for (const AccountRow& row : rows) all.push(account_json(row));
    print_line(printable(Json::object({{"accounts", all}}).text()));
  } else if (listing == AccountListing::Members) {
    print(members_text(rows, with_headings));
  } else if (listing == AccountListing::Settings) {
    for (const AccountRow& row : rows)
      print((&row == rows.data() ? "" : "\n") + settings_text(row, info.config_path));
  } else {
    Table table{columns_after({{"ACCOUNT"}}, "NOTE")};
    for (const AccountRow& row : rows) {
      table.add_row(cells_after({std::string(std::size_t{2} * row.share.depth, ' ') + row.account.name},
                                row.share, note_on(row, info.cluster.policy.accounts.empty())));
    }
    print(table.text(with_headings));
  }
  return {};
}

}  // namespace gangway::cli
