#include "kube/clusters/multikueue.h"

#include <fmt/core.h>

#include "kube/queues/queues.h"

namespace gangway::kube {

Result<Access> Source::read() const {
  if (!fault.empty()) return fail(Fault::Invalid, fault);
  if (is_secret) return read_secret_kubeconfig(content, location);
  return read_kubeconfig({location}, context).map_error([](Error error) {
    if (error.fix.starts_with("set KUBECONFIG")) error.fix = "put it there, or correct the path";
    return error;
  });
}

MultiKueueClusters::MultiKueueClusters(Client& client, std::string secrets_namespace,
                                       std::function<void()> on_change)
    : client_{client}, secrets_namespace_{std::move(secrets_namespace)}, on_change_{std::move(on_change)} {}

MultiKueueClusters::Location MultiKueueClusters::read_location(const Field& spec) {
  for (const Field& profile : {spec["clusterProfileRef"], spec["clusterSource"]["clusterProfileRef"]}) {
    if (profile) profile.refuse("Gangway reads no ClusterProfile", "give a kubeConfig");
  }
  const Field config = spec["clusterSource"] ? spec["clusterSource"]["kubeConfig"] : spec["kubeConfig"];
  return {config["location"].required_text(), config["locationType"].one_of({"Secret", "Path"}) == 0};
}

void MultiKueueClusters::set(JsonView object) {
  for (Notice& notice : clusters_.set(kMultiKueueCluster, object)) client_.announce(std::move(notice));
  const Location* location = clusters_.find(object.at("metadata.name").text());
  if (location != nullptr && location->is_secret) follow_secret(location->name);
  on_change_();
}

void MultiKueueClusters::remove(const ObjectRef& object) {
  clusters_.remove(object);
  on_change_();
}

// One by one, so that Gangway needs no right to any other Secret.
void MultiKueueClusters::follow_secret(const std::string& name) {
  if (!secrets_.try_emplace(name).second) return;
  const auto take = [this, name](JsonView secret) {
    secrets_[name] = secret["data"]["kubeconfig"].text();
    on_change_();
  };
  client_.watch(kSecret, {.on_object = take, .on_removed = [take](const ObjectRef&) { take({}); }},
                {secrets_namespace_, "metadata.name=" + name});
}

std::map<std::string, Source> MultiKueueClusters::sources() const {
  std::map<std::string, Source> all;
  for (const auto& [name, entry] : clusters_.entries()) {
    if (!entry.spec) {
      all[name] = {.fault = entry.fault};
    } else if (entry.spec->is_secret) {
      all[name] = {.location = fmt::format("Secret {}/{}", secrets_namespace_, entry.spec->name),
                   .is_secret = true,
                   .content = secrets_.at(entry.spec->name)};
    } else {
      all[name] = {.location = entry.spec->name};
    }
  }
  return all;
}

void MultiKueueClusters::report(const std::function<Activity(const std::string& name)>& activity_of,
                                Instant now) {
  if (under_way_ > 0) return;
  std::vector<Call> calls;
  for (const auto& [name, entry] : clusters_.entries()) {
    patch_status(entry, Json::object({{"conditions", conditions_with(entry, activity_of(name), now)}}),
                 calls);
  }
  under_way_ = calls.size();
  for (Call& call : calls)
    client_.send(std::move(call), Urgency::Report, [this](const Reply&) { --under_way_; });
}

}  // namespace gangway::kube
