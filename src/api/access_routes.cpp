// The routes for tokens and sessions, and the description of all routes.

#include "api/openapi.h"
#include "api/route.h"
#include "cli/native/answers.h"
#include "cli/native/json_values.h"

namespace gangway::api {
namespace {

Result<Json> issue(Call& call, const wire::IssueToken& request) {
  return call.client.call(request).map([](const wire::IssuedToken& issued) {
    return cli::token_json(issued.token).set("token", issued.secret);
  });
}

Result<Json> revoke(Call& call, const std::string& id) {
  const Result<Done> done = call.client.call(wire::RevokeTokens{{id}});
  if (!done && done.error().fault == Fault::Invalid) call.status = 404;
  return done.map([](Done) { return Json::object(); });
}

Result<Json> list_tokens(Call& call) {
  return call.client.call(wire::ListTokens{call.is_on("all")}).map([](const wire::Tokens& listed) {
    Json all = Json::array();
    for (const Token& token : listed.tokens) all.push(cli::token_json(token));
    return Json::object({{"tokens", all}});
  });
}

Result<Json> add_token(Call& call) {
  return call.length("valid_for", std::chrono::hours{24}).and_then([&](Duration life) {
    return issue(call, {call.text("name").value_or(""),
                        call.is_on("read_only") ? TokenScope::ReadOnly : TokenScope::Full, life});
  });
}

Result<Json> revoke_token(Call& call) { return revoke(call, call.path.front()); }

Result<Json> show_session(Call& call) {
  const wire::CallerInfo& caller = call.caller;
  return Json::object({{"user", caller.user.name},
                       {"uid", caller.user.uid},
                       {"is_operator", caller.is_operator},
                       {"read_only", caller.token->scope == TokenScope::ReadOnly},
                       {"token_id", caller.token->id},
                       {"expires_at", cli::time_json(caller.token->expires)}});
}

Result<Json> sign_in(Call& call) {
  return issue(call, {"dashboard", TokenScope::Full, std::chrono::hours{12}});
}
Result<Json> sign_out(Call& call) { return revoke(call, call.caller.token->id); }
Result<Json> describe(Call& /*call*/) { return openapi_json(); }

}  // namespace

std::vector<Route> access_routes() {
  return {
      {"GET",
       "/tokens",
       "listTokens",
       "Your tokens, without their secrets",
       list_tokens,
       "Tokens",
       {{"all", "boolean", "Everyone's; for operators."}}},
      {"POST",
       "/tokens",
       "addToken",
       "Make a token, which ends with the one in use or sooner",
       add_token,
       "NewToken",
       {},
       {{"name", "string", "What it is for."},
        {"valid_for", "string", "Such as 90m; 24h unless given."},
        {"read_only", "boolean", "It changes nothing, and reads no scripts or logs."}},
       201},
      {"DELETE", "/tokens/{token}", "revokeToken",
       "Revoke a token by its id, and those that were made with it", revoke_token},
      {"GET", "/session", "getSession", "Whose the token in use is", show_session, "Session"},
      {"POST",
       "/session",
       "signIn",
       "Trade the token of a `gangway web` link for one of 12 hours",
       sign_in,
       "NewToken",
       {},
       {},
       201},
      {"DELETE", "/session", "signOut", "Revoke the token in use", sign_out},
      {"GET", "/openapi.json", "getOpenApi", "This description", describe, "object"},
  };
}

}  // namespace gangway::api
