#include "controller/tokens.h"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <algorithm>
#include <cstdlib>

#include "base/hex.h"
#include "base/spoken.h"
#include "base/text.h"
#include "os/clock.h"

namespace gangway::controller {
namespace {

// gw_ID_SECRET. Scanners of leaked secrets look for prefixes.
constexpr std::string_view kPrefix = "gw_";
constexpr std::size_t kIdBytes = 6;
constexpr std::size_t kSecretBytes = 32;
constexpr std::size_t kMostNameBytes = 100;
constexpr std::ptrdiff_t kMostOfOneUser = 10'000;
constexpr Duration kLongestLife = std::chrono::days{366};
constexpr Duration kLongestSession = std::chrono::hours{12};
constexpr std::string_view kGetAnother = "get another with `gangway token`, or a link with `gangway web`";

std::string random_hex(std::size_t count) {
  std::vector<unsigned char> bytes(count);
  if (RAND_bytes(bytes.data(), static_cast<int>(count)) != 1) std::abort();
  return in_hex(bytes);
}

template <class... Kinds>
bool is_one_of(const wire::Call& call) {
  return (std::holds_alternative<Kinds>(call) || ...);
}

// Scripts and environments are left out, since they may hold secrets.
bool only_looks(const wire::Call& call) {
  using namespace wire;
  return is_one_of<ListJobs, ListHistory, AwaitJob, DescribeCluster, ExplainJob, ListShares, ListHosts,
                   ListTokens, DescribeCaller, ReadEvents, ReadVitals, ReportUsage, ReportEfficiency,
                   ReportFailures, ReportAudit>(call);
}

Token without_digest(Token token) {
  token.digest.clear();
  return token;
}

}  // namespace

TokenBook::TokenBook(Context& context, Commands& commands, const std::vector<Token>& tokens)
    : context_{context}, commands_{commands} {
  for (const Token& token : tokens) tokens_.emplace(token.id, token);
}

Result<Token> TokenBook::check(std::string_view secret, const wire::Call& call) const {
  const auto found =
      secret.starts_with(kPrefix) ? tokens_.find(secret.substr(kPrefix.size(), 2 * kIdBytes)) : tokens_.end();
  const std::string digest = store::digest_of(secret);
  if (found == tokens_.end() || digest.size() != found->second.digest.size() ||
      CRYPTO_memcmp(digest.data(), found->second.digest.data(), digest.size()) != 0) {
    return fail(Fault::BadToken, "the token is not one of this cluster's, or has been revoked or used up",
                std::string{kGetAnother});
  }
  const Token& token = found->second;
  if (token.expires <= os::now())
    return fail(Fault::BadToken, "the token has expired", std::string{kGetAnother});
  if (token.scope == TokenScope::SignIn && !is_one_of<wire::IssueToken, wire::DescribeCaller>(call))
    return fail(Fault::BadToken, "the token of a link is only for signing in", std::string{kGetAnother});
  if (token.scope == TokenScope::ReadOnly && !only_looks(call))
    return fail(Fault::Denied, "the token is read-only", "use one that was made without --read-only");
  return without_digest(token);
}

Result<> TokenBook::may_change(const Caller& caller) const {
  // The node may speak for the user only while the job runs, and a token would outlast that.
  if (!caller.compute_node.empty())
    return fail(Fault::Denied, "tokens are not made or revoked on a compute node", "use a login node");
  if (const std::optional<Error>& failure = context_.cluster.failure()) return fail(*failure);
  return {};
}

void TokenBook::answer(const Peer& peer, const wire::IssueToken& call) {
  const User& caller = peer->caller().user;
  const bool is_own = call.user.empty() || call.user == caller.name;
  if (!is_own && (!peer->caller().is_administrator || peer->token() != nullptr)) {
    return peer->refuse({.fault = Fault::Denied,
                         .problem = "only root may make a token for another user, and not with a token",
                         .fix = "let them run `gangway token`"});
  }
  // With the user's own group, not one that the caller has switched to for the moment.
  context_.names.find(
      peer->uid(), {.users = {is_own ? caller.name : call.user}},
      [this, peer, call, is_own](const Result<wire::FoundUsers>& all) {
        if (!peer->is_open()) return;
        if (!all) return peer->refuse(all.error());
        const User& found = all->users.front();
        const bool stands_in = is_own && found.uid != peer->uid();
        Result<wire::IssuedToken> issued = issue(peer, call, stands_in ? peer->caller().user : found);
        if (!issued) return peer->refuse(issued.error());
        context_.cluster.hold(Hold::Prompt,
                              [peer, frame = answer_frame(std::move(*issued))] { peer->finish(frame); });
      });
}

Result<wire::IssuedToken> TokenBook::issue(const Peer& peer, const wire::IssueToken& call, const User& user) {
  if (auto allowed = may_change(peer->caller()); !allowed) return fail(allowed.error());
  if (!user.uid) return fail(Fault::Invalid, fmt::format("there is no user '{:.80}'", user.name));
  if (call.life <= Duration{} || call.life > kLongestLife || call.scope > TokenScope::SignIn) {
    return fail(Fault::Invalid, "a token cannot last that long, or no time at all",
                fmt::format("give it up to {}", spoken(kLongestLife)));
  }
  if (call.name.size() > kMostNameBytes)
    return fail(Fault::TooLarge, fmt::format("a token's name may have {} bytes", kMostNameBytes));
  if (call.scope == TokenScope::SignIn && url_.empty())
    return fail(Fault::Invalid, "this cluster serves no HTTP",
                "start it with --http 127.0.0.1:0, or the like");

  const Instant now = os::now();
  std::vector<std::string> spent;
  for (const auto& [id, token] : tokens_) {
    if (token.expires <= now) spent.push_back(id);
  }
  remove(std::move(spent));
  if (std::ranges::count_if(tokens_, [&](const auto& one) { return one.second.user.uid == user.uid; }) >=
      kMostOfOneUser) {
    return fail(Fault::OverLimit,
                fmt::format("{} has {} tokens, which is the most", user.name, kMostOfOneUser),
                "use one for many requests, and end some with `gangway token revoke`");
  }

  Token token{.id = random_hex(kIdBytes),
              .user = user,
              .name = call.name,
              .scope = call.scope,
              .created = now,
              .expires = now + call.life};
  if (const Token* shown = peer->token()) {
    if (!tokens_.contains(shown->id))
      return fail(Fault::BadToken, "the token has been revoked or used up", std::string{kGetAnother});
    // A link could be traded for a link for ever.
    if (call.scope == TokenScope::SignIn) return fail(Fault::Denied, "a link is not made with a token");
    const bool is_link = shown->scope == TokenScope::SignIn;
    token.expires = std::min(token.expires, is_link ? now + kLongestSession : shown->expires);
    is_link ? remove({shown->id}) : void(token.parent = shown->id);
  }
  const std::string secret = fmt::format("{}{}_{}", kPrefix, token.id, random_hex(kSecretBytes));
  token.digest = store::digest_of(secret);
  tokens_.emplace(token.id, token);
  context_.cluster.add(Changes{.tokens = {token}});
  commands_.record(peer->caller(), fmt::format("make token {} for {}", token.id, user.name));
  return wire::IssuedToken{secret, without_digest(std::move(token)), url_};
}

void TokenBook::remove(std::vector<std::string> ids) {
  if (ids.empty()) return;
  // Gathered once, since a chain of tokens may be thousands long.
  std::map<std::string, std::vector<std::string>> children;
  for (const auto& [id, token] : tokens_) {
    if (!token.parent.empty()) children[token.parent].push_back(id);
  }
  Changes changes;
  while (!ids.empty()) {
    std::string id = std::move(ids.back());
    ids.pop_back();
    if (tokens_.erase(id) == 0) continue;
    std::ranges::move(children[id], std::back_inserter(ids));
    changes.removed_tokens.push_back(std::move(id));
  }
  if (!changes.removed_tokens.empty()) context_.cluster.add(std::move(changes));
}

void TokenBook::answer(const Peer& peer, wire::ListTokens call) {
  if (call.of_everyone && !context_.cluster->is_operator(peer->caller()))
    return peer->refuse({.fault = Fault::Denied, .problem = "only an operator may list everyone's tokens"});
  wire::Tokens listed;
  const Instant now = os::now();
  for (const auto& [id, token] : tokens_) {
    if (token.expires > now && (call.of_everyone || token.user.uid == peer->uid()))
      listed.tokens.push_back(without_digest(token));
  }
  std::ranges::stable_sort(listed.tokens, {}, &Token::created);
  peer->finish(answer_frame(std::move(listed)));
}

void TokenBook::answer(const Peer& peer, const wire::RevokeTokens& call) {
  if (auto allowed = may_change(peer->caller()); !allowed) return peer->refuse(allowed.error());
  for (const std::string& id : call.ids) {
    const auto found = tokens_.find(id);
    // An earlier send of this call may have removed it.
    if (found == tokens_.end() && peer->key().resent) continue;
    if (found == tokens_.end() ||
        (found->second.user.uid != peer->uid() && !context_.cluster->is_operator(peer->caller()))) {
      return peer->refuse({.problem = fmt::format("you have no token '{:.12}'", id),
                           .fix = "`gangway token list` shows their ids"});
    }
  }
  remove(call.ids);
  commands_.record(peer->caller(), fmt::format("revoke token {:.1000}", join(call.ids, ",")));
  context_.cluster.hold(Hold::Prompt, [peer] { peer->finish(answer_frame(Done{})); });
}

void TokenBook::answer(const Peer& peer, wire::DescribeCaller /*call*/) {
  const Caller& caller = peer->caller();
  peer->finish(answer_frame(
      wire::CallerInfo{.user = caller.user,
                       .is_operator = context_.cluster->is_operator(caller),
                       .is_superuser = caller.is_administrator,
                       .token = peer->token() != nullptr ? std::optional{*peer->token()} : std::nullopt}));
}

}  // namespace gangway::controller
