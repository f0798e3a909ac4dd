#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "controller/callers.h"
#include "controller/commands.h"
#include "controller/context.h"

namespace gangway::controller {

// Bearer tokens. Only their digests are kept, and a change is answered when it has been stored.
class TokenBook {
 public:
  TokenBook(Context& context, Commands& commands, const std::vector<Token>& tokens);

  void set_url(std::string url) { url_ = std::move(url); }
  // The token whose secret this is, if it holds and its scope allows the call.
  [[nodiscard]] Result<Token> check(std::string_view secret, const wire::Call& call) const;

  void answer(const Peer& peer, const wire::IssueToken& call);
  void answer(const Peer& peer, wire::ListTokens call);
  void answer(const Peer& peer, const wire::RevokeTokens& call);
  void answer(const Peer& peer, wire::DescribeCaller call);

 private:
  Result<wire::IssuedToken> issue(const Peer& peer, const wire::IssueToken& call, const User& user);
  [[nodiscard]] Result<> may_change(const Caller& caller) const;
  // With those that were made with them.
  void remove(std::vector<std::string> ids);

  Context& context_;
  Commands& commands_;
  std::map<std::string, Token, std::less<>> tokens_;
  std::string url_;
};

}  // namespace gangway::controller
