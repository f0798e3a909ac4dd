#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "kube/api/client.h"
#include "kube/scheduling/volumes.h"

// What the driver knows of a worker cluster, beside its nodes and pods, which are among all the others.
namespace gangway::kube {

enum class Standing : std::uint8_t {
  // Its objects have yet to be listed, so nothing is decided about its jobs.
  Unread,
  Up,
  // It gets no new jobs, and keeps those that it has.
  Silent,
  // Its jobs move. It is Up again once it has been listed anew.
  Lost,
};

struct Worker {
  Standing standing = Standing::Unread;
  // The site no longer lists it. It gets no new jobs, and is forgotten when it has none.
  bool is_retired = false;
  // Null while its kubeconfig has never been usable.
  std::unique_ptr<Client> client;
  Volumes volumes;
  std::set<std::string> namespaces;
  // Those of workloads that it has.
  std::set<const Kind*> kinds;
  // By kind and key, for each workload there: the key of the unit whose copy it is, or "" for another's.
  std::map<std::pair<const Kind*, std::string>, std::string> workloads;
};

using Workers = std::map<std::string, Worker, std::less<>>;

// "cluster east stopped answering".
std::string why_lost(const Workers& workers, const std::string& name);

// Hands each call to the cluster of its object. Those for a cluster that is lost are dropped, as are all that
// were under way, and their `done` is never told.
class Switchboard {
 public:
  Switchboard(Client& managing, const Workers& workers) : managing_{&managing}, workers_{&workers} {}

  void send(Call call, Urgency urgency, std::function<void(const Reply&)> done = {}) const;
  void announce(Notice notice) const;

 private:
  [[nodiscard]] Client* client_for(const ObjectRef& object) const;

  Client* managing_;
  const Workers* workers_;
};

}  // namespace gangway::kube
