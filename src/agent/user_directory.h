#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "model/execution.h"
#include "model/user.h"
#include "net/loop.h"
#include "wire/keeper_messages.h"

namespace gangway::agent {

// What this node's name services say of a job's user. One that they do not know keeps the submitter's ids.
struct LocalUser {
  wire::Credentials credentials;
  std::string home = "/";
  std::string shell = "/bin/sh";
};

// Never waits for the name services. While they are away it goes by what they have said before.
class UserDirectory {
 public:
  // `on_news` is called on the loop, within a second of each `find` that had no answer. The rules must
  // outlive it.
  UserDirectory(net::Loop& loop, const UserCaching& rules, std::function<void()> on_news);
  ~UserDirectory();

  // Null until the answer has come, and good until the next call. The user must have a uid and a gid.
  const LocalUser* find(const User& user);
  // The same, but an empty name if the name services do not know it, or take long to say.
  std::optional<std::string> find_name(std::uint32_t uid);
  void expire_all();

 private:
  struct Inner;
  std::unique_ptr<Inner> inner_;
};

}  // namespace gangway::agent
