#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.h"
#include "kube/api/access.h"
#include "kube/api/json.h"
#include "kube/api/kinds.h"
#include "net/loop.h"

namespace gangway::kube {

struct Reply {
  int status = 0;
  // As it came, since most callers do not read it.
  std::string body;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
  // The server's own words for a failure.
  [[nodiscard]] std::string message() const;
};

// A call leaves only when no more urgent one waits. Reports also give way to bindings that are under way,
// since the server's time is what limits those.
enum class Urgency : std::uint8_t { Binding, Change, Report };

struct WatchHandlers {
  // It is new or has changed. After a gap in the watch it may also be as it was.
  std::function<void(JsonView object)> on_object;
  // Also for one that went during a gap, or with its CRD, and before another of the same name is told.
  std::function<void(const ObjectRef& object)> on_removed;
  // Once: all that there was at the start has been told, or the server has no such kind.
  std::function<void()> on_listed;
};

struct WatchScope {
  // Empty is all.
  std::string name_space;
  std::string field_selector;
};

// The API server. All of it is for the loop's thread, and no handler is called from within a method.
class Client {
 public:
  // From $KUBECONFIG, else the pod's service account, else ~/.kube/config. It connects only when used.
  static Result<std::unique_ptr<Client>> open(net::Loop& loop);
  static Result<std::unique_ptr<Client>> open(net::Loop& loop, Access access);
  virtual ~Client() = default;

  // New credentials, or a new address, for the same cluster.
  virtual Result<> renew(Access access) = 0;
  // Why the server was last found to be away; empty once it has answered.
  [[nodiscard]] virtual std::string trouble() const = 0;
  // Of a kind that is watched.
  [[nodiscard]] virtual bool has_kind(const Kind& kind) const = 0;

  // It is tried until the server gives its own answer, so `done` sees neither a lost connection nor 401, nor
  // 429 but from an eviction. A call may therefore arrive twice. Calls have no order among themselves.
  virtual void send(Call call, Urgency urgency, std::function<void(const Reply&)> done = {}) = 0;
  // Makes an Event, unless it is the one last made of that object.
  virtual void announce(Notice notice) = 0;
  // For as long as the client lasts, also if the kind's CRD comes later.
  virtual void watch(const Kind& kind, WatchHandlers handlers, WatchScope scope = {}) = 0;
  // Such as "kueue.x-k8s.io/v1beta2": what calls and watches use.
  [[nodiscard]] virtual std::string api_version(const Kind& kind) const = 0;
};

}  // namespace gangway::kube
