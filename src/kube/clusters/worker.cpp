#include "kube/clusters/worker.h"

#include <fmt/core.h>

namespace gangway::kube {

std::string why_lost(const Workers& workers, const std::string& name) {
  return fmt::format("cluster {} {}", name,
                     workers.contains(name) ? "stopped answering" : "is no longer listed");
}

Client* Switchboard::client_for(const ObjectRef& object) const {
  if (object.cluster.empty()) return managing_;
  const auto found = workers_->find(object.cluster);
  return found == workers_->end() || found->second.standing == Standing::Lost ? nullptr
                                                                              : found->second.client.get();
}

void Switchboard::send(Call call, Urgency urgency, std::function<void(const Reply&)> done) const {
  if (Client* client = client_for(call.object)) client->send(std::move(call), urgency, std::move(done));
}

void Switchboard::announce(Notice notice) const {
  if (Client* client = client_for(notice.about)) client->announce(std::move(notice));
}

}  // namespace gangway::kube
