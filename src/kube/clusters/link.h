#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>

#include "kube/batch/batch_pods.h"
#include "kube/clusters/multikueue.h"
#include "kube/scheduling/world.h"

namespace gangway::kube {

// Every cluster has it, and its uid tells one from another.
inline constexpr std::string_view kTellingNamespace = "default";
// By that uid: the worker's name, or "" for the managing cluster.
using Identities = std::map<std::string, std::string>;

// The connection to one worker cluster. It keeps the world's knowledge of it, and its standing, up to date,
// and takes all of that out again when it is closed.
class Link {
 public:
  Link(net::Loop& loop, World& world, BatchPods& batch, Identities& identities, std::string name);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  void use(Source source);
  // The site no longer lists it.
  void retire();
  // Asks whether it is there. Silence is counted in calls of this, so a controller that stalls loses nobody.
  void tick(Duration interval, Duration timeout);
  void close();

  [[nodiscard]] Standing standing() const { return worker_.standing; }
  [[nodiscard]] bool is_done() const;
  // Why it gets no new jobs, to follow its name; empty if it does.
  [[nodiscard]] std::string trouble() const;

 private:
  // One kind of its objects.
  struct Followed {
    const Kind* kind = nullptr;
    std::function<void(const ObjectRef&, JsonView)> on_object;
    std::function<void(const ObjectRef&)> on_removed;
    // They stay known while the cluster is lost, so that jobs can go on waiting for it.
    bool outlasts_loss = true;
    WatchScope scope;
    // By key: those that this client has told of, and those of an earlier one that it has not yet.
    std::map<std::string, ObjectRef> known;
    std::map<std::string, ObjectRef> unconfirmed;
  };

  void choose_kinds();
  void read_source();
  Result<> connect(const Access& access);
  void disconnect();
  void ask();
  void take_answer(const Reply& reply);
  // Why the cluster that answered cannot be this worker; empty if it is.
  [[nodiscard]] std::string identify(const std::string& uid);
  void follow();
  void note_listed();
  void note_kinds();
  void lose();
  void set_standing(Standing standing);
  [[nodiscard]] bool has_jobs() const;

  net::Loop& loop_;
  World& world_;
  BatchPods& batch_;
  Identities& identities_;
  std::string name_;
  Worker& worker_;
  std::list<Followed> followed_;
  Source source_;
  // What the client uses, and why the source cannot be read now.
  std::optional<Access> access_;
  std::string fault_;
  // Empty until this client has found which cluster it talks to. Nothing is followed before that.
  std::string identity_;
  // Why the last answer counts as silence, to follow the cluster's name.
  std::string objection_;
  std::size_t unlisted_ = 0;
  bool is_asking_ = false;
  Duration silence_{};
  int idle_ticks_ = 0;
};

}  // namespace gangway::kube
