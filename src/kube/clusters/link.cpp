#include "kube/clusters/link.h"

#include <fmt/core.h>

#include <algorithm>

#include "controller/log.h"
#include "kube/clusters/copies.h"
#include "kube/scheduling/intake.h"
#include "model/member_clusters.h"

namespace gangway::kube {
namespace {

constexpr Duration kLongestQuiet = std::chrono::seconds{10};
// For the last removals on a retired cluster to leave.
constexpr int kTicksBeforeClosing = 5;

void remove_all(std::map<std::string, ObjectRef>& objects,
                const std::function<void(const ObjectRef&)>& on_removed) {
  for (const auto& [key, object] : std::exchange(objects, {})) on_removed(object);
}

bool is_same(const Access& a, const Access& b) {
  const auto parts = [](const Access& one) {
    return std::tie(one.server, one.server_name, one.trusts_anyone, one.authorities, one.certificate, one.key,
                    one.token, one.token_file);
  };
  return parts(a) == parts(b);
}

}  // namespace

Link::Link(net::Loop& loop, World& world, BatchPods& batch, Identities& identities, std::string name)
    : loop_{loop},
      world_{world},
      batch_{batch},
      identities_{identities},
      name_{std::move(name)},
      worker_{world.workers[name_]} {
  choose_kinds();
}

void Link::choose_kinds() {
  using Ref = const ObjectRef&;
  followed_.push_back({&kNode, [this](Ref, JsonView node) { node_changed(world_, node, name_); },
                       [this](Ref node) { node_removed(world_, node); }});
  followed_.push_back({&kNamespace,
                       [this](Ref ref, JsonView) {
                         if (worker_.namespaces.insert(ref.name).second && standing() == Standing::Up)
                           world_.touch_all();
                       },
                       [this](Ref ref) {
                         worker_.namespaces.erase(ref.name);
                         world_.touch_all();
                       }});
  followed_.push_back({&kPod,
                       [this](Ref, JsonView pod) {
                         pod_changed(world_, pod, name_);
                         batch_.pod_changed(pod, name_);
                       },
                       [this](Ref pod) {
                         pod_removed(world_, pod);
                         batch_.pod_removed(pod);
                       },
                       false});
  for (const Kind* kind : {&kClaim, &kVolume, &kStorageClass}) {
    const auto change = [this](Ref ref, JsonView object) {
      object ? worker_.volumes.set(*ref.kind, object, name_) : worker_.volumes.remove(ref);
      batch_.volumes_changed();
      world_.touch_onlookers();
    };
    followed_.push_back({kind, change, [change](Ref ref) { change(ref, {}); }});
  }
  for (const Kind* kind : workload_kinds()) {
    followed_.push_back({kind,
                         [this](Ref ref, JsonView object) { worker_workload_changed(world_, ref, object); },
                         [this](Ref ref) { worker_workload_removed(world_, ref); }, false});
  }
  if (world_.options.batch_namespace.empty()) return;
  followed_.push_back({&kPodTemplate,
                       [this](Ref ref, JsonView object) { batch_.template_changed(ref, object); },
                       [this](Ref ref) { batch_.template_changed(ref, {}); },
                       true,
                       {.name_space = world_.options.batch_namespace}});
}

void Link::use(Source source) {
  if (std::exchange(worker_.is_retired, false)) set_standing(worker_.standing);
  if (source == source_) return;
  source_ = std::move(source);
  read_source();
}

void Link::retire() {
  if (!std::exchange(worker_.is_retired, true)) set_standing(worker_.standing);
}

// A kubeconfig that has become unreadable leaves the last good one in use.
void Link::read_source() {
  Result<Access> access = source_.read();
  if (access && access_ && worker_.client && !is_same(*access_, *access)) {
    if (const Result<> renewed = worker_.client->renew(*access); !renewed) access = fail(renewed.error());
  }
  if (access && !worker_.client) {
    if (const Result<> opened = connect(*access); !opened) access = fail(opened.error());
  }
  if (access) access_ = *access;
  const std::string fault = access ? "" : access.error().text();
  // A Secret's content comes a moment after its name.
  const bool may_be_coming =
      source_.is_secret && source_.content.empty() && silence_ == Duration{} && !access_;
  if (may_be_coming || std::exchange(fault_, fault) == fault || fault.empty()) return;
  controller::log_warning(fmt::format("cannot use the kubeconfig of cluster {}: {}", name_, fault));
}

Result<> Link::connect(const Access& access) {
  auto client = Client::open(loop_, access);
  if (!client) return fail(client.error());
  worker_.client = std::move(*client);
  unlisted_ = followed_.size();
  ask();
  return {};
}

void Link::disconnect() {
  worker_.client.reset();
  identities_.erase(std::exchange(identity_, {}));
  objection_.clear();
}

void Link::follow() {
  for (Followed& one : followed_) {
    const auto on_object = [this, &one](JsonView object) {
      const ObjectRef ref = ObjectRef::of(*one.kind, object, name_);
      one.unconfirmed.erase(ref.key());
      one.known.insert_or_assign(ref.key(), ref);
      one.on_object(ref, object);
    };
    const auto on_removed = [&one](const ObjectRef& gone) {
      if (const auto entry = one.known.extract(gone.key())) one.on_removed(entry.mapped());
    };
    worker_.client->watch(*one.kind, {on_object, on_removed, [this] { note_listed(); }}, one.scope);
  }
}

void Link::note_listed() {
  if (--unlisted_ > 0) return;
  for (Followed& one : followed_) remove_all(one.unconfirmed, one.on_removed);
  note_kinds();
  silence_ = {};
  set_standing(Standing::Up);
}

void Link::note_kinds() {
  std::set<const Kind*> kinds;
  for (const Kind* kind : workload_kinds()) {
    if (worker_.client->has_kind(*kind)) kinds.insert(kind);
  }
  if (std::exchange(worker_.kinds, kinds) != kinds) world_.touch_all();
}

void Link::tick(Duration interval, Duration timeout) {
  const bool is_read = worker_.client && unlisted_ == 0;
  silence_ = is_read && !is_asking_ && objection_.empty() ? Duration{} : silence_ + interval;
  idle_ticks_ = worker_.is_retired && !has_jobs() ? idle_ticks_ + 1 : 0;
  if (silence_ >= timeout && worker_.standing != Standing::Lost) {
    lose();
  } else if (silence_ >= std::min(kLongestQuiet, timeout / 2) && worker_.standing == Standing::Up) {
    set_standing(Standing::Silent);
  }
  read_source();
  if (worker_.client && !is_asking_) ask();
}

// For something that the server must look up, since one without its database is of no use either.
void Link::ask() {
  is_asking_ = true;
  worker_.client->send({Verb::Get, {&kNamespace, {}, std::string{kTellingNamespace}}}, Urgency::Binding,
                       [this](const Reply& reply) { take_answer(reply); });
}

// A gateway goes on answering, with 403 or 404, for a cluster that has gone.
void Link::take_answer(const Reply& reply) {
  is_asking_ = false;
  const Result<Json> object = Json::parse(reply.body);
  const std::string uid = reply.ok() && object ? object->view().at("metadata.uid").string() : "";
  if (uid.empty()) {
    objection_ = fmt::format("refuses to be read ({:.300})", reply.message());
    return;
  }
  objection_ = identify(uid);
  if (!objection_.empty()) {
    if (worker_.standing == Standing::Up) set_standing(Standing::Silent);
  } else if (identity_.empty()) {
    identity_ = uid;
    follow();
  } else if (unlisted_ == 0) {
    silence_ = {};
    note_kinds();
    if (worker_.standing == Standing::Silent) set_standing(Standing::Up);
  }
}

// Under two names its room would count twice, and each would remove the other's copies as stale.
std::string Link::identify(const std::string& uid) {
  if (!identity_.empty())
    return uid == identity_ ? "" : "is not the cluster that it was (see its kubeconfig)";
  const std::string& owner = identities_.try_emplace(uid, name_).first->second;
  if (owner == name_) return {};
  return fmt::format("is the same as {} (correct its kubeconfig or context)",
                     owner.empty() ? "the managing cluster" : "cluster " + owner);
}

// A new client has none of the calls that waited, which were for jobs that now move.
void Link::lose() {
  disconnect();
  for (Followed& one : followed_) {
    if (one.outlasts_loss) one.unconfirmed.merge(one.known);
    remove_all(one.known, one.on_removed);
  }
  set_standing(Standing::Lost);
  if (access_) std::ignore = connect(*access_);
}

void Link::close() {
  disconnect();
  for (Followed& one : followed_) {
    remove_all(one.known, one.on_removed);
    remove_all(one.unconfirmed, one.on_removed);
  }
  set_standing(Standing::Lost);
  world_.workers.erase(name_);
}

void Link::set_standing(Standing standing) {
  worker_.standing = standing;
  for (const auto& [name, node] : world_.nodes) {
    if (worker_of_node(name) == name_) world_.changed_nodes.insert(name);
  }
  batch_.worker_changed(name_);
  world_.touch_all();
}

bool Link::has_jobs() const {
  const JobFilter filter{.states = {State::Running, State::Suspended, State::Completing},
                         .clusters = {name_}};
  return !world_.cluster->select(filter).empty();
}

bool Link::is_done() const { return idle_ticks_ >= kTicksBeforeClosing; }

std::string Link::trouble() const {
  if (worker_.is_retired) return "is no longer listed, and only ends the jobs that it has";
  if (worker_.standing == Standing::Up) return {};
  if (!worker_.client && !fault_.empty()) return "has no usable kubeconfig: " + fault_;
  const std::string cause = worker_.client ? worker_.client->trouble() : "";
  const std::string what = cause.empty() ? objection_ : "does not answer (" + cause + ')';
  if (what.empty() && worker_.standing == Standing::Unread) return "has not been read yet";
  return fmt::format("{}, {}", what.empty() ? "does not answer" : what,
                     worker_.standing == Standing::Lost ? "and has lost its jobs" : "and gets no new jobs");
}

}  // namespace gangway::kube
