#pragma once

#include <functional>
#include <map>
#include <string>
#include <thread>

#include "model/user.h"
#include "net/loop.h"
#include "wire/keeper_messages.h"

namespace gangway::agent {

// What this node's name services say of a job's user. One that they do not know keeps the submitter's ids.
struct LocalUser {
  wire::Credentials credentials;
  std::string home = "/";
  std::string shell = "/bin/sh";
  std::string name;
};

// Asks the name services on other threads, since they may be slow, and keeps each answer for a short while.
class UserDirectory {
 public:
  // `on_answer` is called on the loop, each time that `find` has something new.
  UserDirectory(net::Loop& loop, std::function<void()> on_answer);

  // Null until the answer has come. The user must have a uid and a gid.
  const LocalUser* find(const User& user);

 private:
  struct Entry {
    LocalUser user;
    // On the monotonic clock.
    Duration good_until{};
    std::jthread asking;
  };

  net::Loop& loop_;
  std::function<void()> on_answer_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Entry> entries_;
};

}  // namespace gangway::agent
