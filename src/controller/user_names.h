#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "controller/worker.h"
#include "model/user.h"

namespace gangway {
struct Policy;
namespace wire {
struct FindUsers;
struct FoundUsers;
}  // namespace wire
}  // namespace gangway

namespace gangway::controller {

// Tells who is calling without ever waiting for a directory server on the state thread. An answer comes at
// once or within a second or two. It is Fault::Unavailable while the name services have yet to say, so ask
// again.
class UserNames {
 public:
  // What a call cannot do without, once the name services have been slow.
  enum class Need : std::uint8_t {
    Nothing,
    // And the groups, if the policy looks at any.
    Name,
    Groups,
    // Groups too, and a user who has been deleted has no name.
    LiveAccount,
  };

  UserNames(net::Loop& loop, std::function<const Policy&()> policy);
  ~UserNames();

  // An id without a name is named by its number.
  void identify(std::uint32_t uid, std::uint32_t gid, Need need,
                std::function<void(const Result<Caller>&)> then);
  void find(std::uint32_t asker, const wire::FindUsers& call,
            std::function<void(Result<wire::FoundUsers>)> then);
  void expire_all();
  // The user that the controller runs as.
  [[nodiscard]] const Caller& self() const;
  [[nodiscard]] std::uint32_t overdue_lookups() const;

 private:
  struct Inner;
  std::unique_ptr<Inner> inner_;
};

}  // namespace gangway::controller
