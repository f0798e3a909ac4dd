#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "controller/worker.h"
#include "model/user.h"

namespace gangway::controller {

// These ask the system's name services, and may block. An id without a name is named by its number.
User user_with_ids(std::uint32_t uid, std::uint32_t gid);
// Without a uid if the system does not know it.
User find_user(const std::string& name_or_uid);

// Tells who is calling without ever waiting for a directory server on the state thread.
class UserNames {
 public:
  UserNames(Worker& worker, std::function<bool()> groups_matter);

  // Calls `then` at once for a user seen before, even while the entry is being refreshed, unless groups
  // matter and the entry has expired: it might grant what the user has lost.
  void identify(std::uint32_t uid, std::uint32_t gid, std::function<void(const Caller&)> then);
  void expire_all();
  // The user that the controller runs as.
  [[nodiscard]] const Caller& self() const { return self_; }

 private:
  struct Entry {
    std::optional<Caller> caller;
    Duration fresh_until{};
    Duration expires{};
    bool is_being_looked_up = false;
    std::vector<std::function<void(const Caller&)>> waiting;
  };

  Worker& worker_;
  std::function<bool()> groups_matter_;
  Caller self_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Entry> entries_;
};

}  // namespace gangway::controller
