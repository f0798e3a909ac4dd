// The routes for accounts and their members.

#include <fmt/core.h>

#include "api/route.h"
#include "base/text.h"
#include "cli/native/answers.h"

namespace gangway::api {
namespace {

using Words = std::vector<std::string>;

Result<Json> list_accounts(Call& call) {
  return cli::accounts_json(call.client, {}).map([](const std::vector<Json>& all) {
    return Json::object({{"accounts", all}});
  });
}

Result<Json> account_named(Call& call, const std::string& name) {
  return cli::accounts_json(call.client, {lower_case(name)}).map([](const std::vector<Json>& all) {
    return all.at(0);
  });
}

Result<Json> show_account(Call& call) { return account_named(call, call.path.front()); }

// Gives KEY=VALUE for each of the body's settings to `gangway account VERB WORDS...`.
Result<Json> change_account(Call& call, std::string_view verb, Words words) {
  const Result<Pairs> settings = settings_in(call);
  if (!settings) return fail(settings.error());
  for (const auto& [key, value] : *settings) words.push_back(fmt::format("{}={}", key, value));
  return cli::change_accounts(call.client, verb, words).and_then([&] {
    return verb == "remove" ? Json::object() : account_named(call, words.front());
  });
}

Result<Json> add_account(Call& call) { return change_account(call, "add", {call.text("name").value_or("")}); }
Result<Json> set_account(Call& call) { return change_account(call, "set", call.path); }
Result<Json> remove_account(Call& call) { return change_account(call, "remove", call.path); }
Result<Json> put_member(Call& call) {
  return change_account(call, "members", {call.path[0], "add", call.path[1]});
}
Result<Json> remove_member(Call& call) {
  return change_account(call, "members", {call.path[0], "remove", call.path[1]});
}

}  // namespace

std::vector<Route> account_routes() {
  const Field settings{
      "settings", "object",
      R"(By the keys of `gangway account`, such as {"weight": 2, "limits.at_once": "cpus=64"}; null takes one back to its default.)"};
  return {
      {"GET", "/accounts", "listAccounts", "The account tree, as `gangway account --json` has it",
       list_accounts, "Accounts"},
      {"POST",
       "/accounts",
       "addAccount",
       "Make an account",
       add_account,
       "Account",
       {},
       {{"name", "string", "Its name."}, settings},
       201},
      {"GET", "/accounts/{account}", "getAccount", "One account", show_account, "Account"},
      {"PATCH",
       "/accounts/{account}",
       "updateAccount",
       "Change its settings",
       set_account,
       "Account",
       {},
       {settings}},
      {"DELETE", "/accounts/{account}", "removeAccount", "Remove it; its usage is kept", remove_account},
      {"PUT",
       "/accounts/{account}/members/{user}",
       "putMember",
       "Add a member, or change one's settings",
       put_member,
       "Account",
       {},
       {settings}},
      {"DELETE", "/accounts/{account}/members/{user}", "removeMember", "Remove a member", remove_member,
       "Account"},
  };
}

}  // namespace gangway::api
