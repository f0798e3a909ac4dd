// `gangway token` and `gangway web`: the ways into the HTTP server.

#include <fmt/core.h>

#include <array>

#include "base/spoken.h"
#include "base/text.h"
#include "base/unit_syntax.h"
#include "cli/common/options.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/native/answers.h"
#include "cli/native/commands.h"
#include "cli/native/job_words.h"
#include "cli/native/json_values.h"
#include "model/policy_syntax.h"
#include "os/clock.h"

namespace gangway::cli {
namespace {

constexpr Duration kLinkLife = std::chrono::minutes{10};

struct Settings {
  wire::IssueToken issue{.life = std::chrono::hours{24}};
  bool shapes_token = false;
  bool read_only = false;
  bool all = false;
  bool json = false;
  bool help = false;
};

template <std::string wire::IssueToken::* kMember>
Result<> set_text(Settings& settings, std::string_view text) {
  settings.issue.*kMember = text;
  settings.shapes_token = true;
  if (text.empty())
    return fail(Fault::Invalid, "an option's value is empty", "give one, or leave the option out");
  return {};
}

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"valid-for", 0, "TIME", "how long it works, up to 366d (default: 24h)"},
     [](Settings& settings, std::string_view text) -> Result<> {
       const Result<Duration> life = parse_duration(text);
       if (!life) return fail(at("--valid-for", life.error()));
       settings.issue.life = *life;
       settings.shapes_token = true;
       return {};
     }},
    {{"name", 0, "TEXT", "what it is for, as the list will show"}, set_text<&wire::IssueToken::name>},
    {{"read-only", 0, "", "it changes nothing, and reads no scripts or logs; for Prometheus"},
     set_flag<Settings, &Settings::read_only>},
    {{"user", 'u', "USER", "for root: a token of this user's"}, set_text<&wire::IssueToken::user>},
    {{"all", 'a', "", "list: everyone's; for operators"}, set_flag<Settings, &Settings::all>},
    {{"json", 0, "", "print JSON"}, set_flag<Settings, &Settings::json>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kUsage = R"usage(Usage: gangway token [OPTION...]      print a new token
       gangway token list [--all]
       gangway token revoke ID...     an id from the list, or the token itself

A token lets its bearer do through the HTTP API what you may do. It is shown only once.

  curl -H "Authorization: Bearer $(gangway token)" "$GANGWAY_URL/api/v1/jobs"

)usage";

constexpr auto kWebOptions = std::to_array<Option<Settings>>({
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

constexpr std::string_view kWebUsage = R"(Usage: gangway web

Prints a link to the dashboard, which signs you in for 12 hours. It works once, within
10 minutes. The cluster must have been started with --http.

)";

std::string_view scope_name(TokenScope scope) {
  return scope == TokenScope::Full ? "full" : scope == TokenScope::ReadOnly ? "read_only" : "sign_in";
}

Result<> issue(Settings settings) {
  if (settings.all) return fail(Fault::Invalid, "--all is for the list", "write gangway token list --all");
  if (settings.read_only) settings.issue.scope = TokenScope::ReadOnly;
  return Client{}.call(settings.issue).map([&](const wire::IssuedToken& issued) {
    print_line(settings.json ? token_json(issued.token).set("token", issued.secret).text() : issued.secret);
    if (issued.url.empty())
      advise("gangway token", "this cluster serves no HTTP until it is started with --http");
  });
}

Result<> list(const Settings& settings) {
  return Client{}.call(wire::ListTokens{settings.all}).map([&](const wire::Tokens& listed) {
    Table table{{{"ID"}, {"USER"}, {"SCOPE"}, {"AGE"}, {"LASTS"}, {"NAME"}}};
    Json all = Json::array();
    const Instant now = os::now();
    for (const Token& token : listed.tokens) {
      all.push(token_json(token));
      table.add_row({token.id, token.user.name, std::string{scope_name(token.scope)},
                     length_text(std::max(now - token.created, Duration{})),
                     length_text(std::max(token.expires - now, Duration{})), token.name});
    }
    settings.json ? print_line(printable(Json::object({{"tokens", all}}).text())) : print(table.text());
  });
}

Result<> revoke(std::vector<std::string> ids) {
  if (ids.empty()) return fail(Fault::Invalid, "no token is named", "gangway token list shows their ids");
  for (std::string& id : ids) {
    if (const auto parts = split(id, '_'); parts.size() == 3) id = std::string{parts[1]};
  }
  return Client{}.call(wire::RevokeTokens{std::move(ids)}).map([](Done) {});
}

Result<> token(int argc, char** argv) {
  Settings settings;
  const auto words = read_options(argc, argv, kOptions, settings);
  if (!words) return fail(words.error());
  if (settings.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  if (words->empty()) return issue(settings);
  const auto verb = parse_choice(words->front(), "an action", {"list", "revoke"});
  if (!verb) return fail(verb.error());
  if (settings.shapes_token || settings.read_only || (*verb == 0 ? words->size() > 1 : settings.all))
    return fail(Fault::Invalid, words->front() + " does not take all that was given",
                "see gangway token --help");
  return *verb == 0 ? list(settings) : revoke({words->begin() + 1, words->end()});
}

Result<> web(int argc, char** argv) {
  Settings settings;
  const auto words = read_options(argc, argv, kWebOptions, settings);
  if (!words) return fail(words.error());
  if (settings.help) {
    print(std::string{kWebUsage} + option_help(kWebOptions));
    return {};
  }
  if (!words->empty()) return fail(Fault::Invalid, "it takes no arguments", "see gangway web --help");
  // In the fragment, which browsers send to no server.
  return Client{}
      .call(wire::IssueToken{.name = "link", .scope = TokenScope::SignIn, .life = kLinkLife})
      .map([](const wire::IssuedToken& issued) {
        print_line(fmt::format("{}/#token={}", issued.url, issued.secret));
        advise("gangway web", fmt::format("the link works once, within {}", spoken(kLinkLife)));
      });
}

}  // namespace

Json token_json(const Token& token) {
  return Json::object({{"id", token.id},
                       {"user", token.user.name},
                       {"name", text_or_null(token.name)},
                       {"scope", scope_name(token.scope)},
                       {"created_at", time_json(token.created)},
                       {"expires_at", time_json(token.expires)}});
}

int token_main(int argc, char** argv) { return exit_status("gangway token", token(argc, argv)); }
int web_main(int argc, char** argv) { return exit_status("gangway web", web(argc, argv)); }

}  // namespace gangway::cli
