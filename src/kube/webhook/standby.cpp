#include "kube/webhook/standby.h"

#include "kube/queues/queues.h"
#include "kube/webhook/webhook.h"

namespace gangway::kube {
namespace {

struct Standby {
  std::unique_ptr<Webhook> webhook;
  std::unique_ptr<Client> client;
  Queues queues;
  std::uint64_t revision = 0;

  void follow(const Kind& kind) {
    client->watch(kind, {.on_object =
                             [this, &kind](JsonView object) {
                               queues.set(kind, object);
                               tell();
                             },
                         .on_removed =
                             [this](const ObjectRef& object) {
                               queues.remove(object);
                               tell();
                             }});
  }

  void tell() {
    if (std::exchange(revision, queues.revision()) != queues.revision())
      webhook->set_dispatching_queues(queues.dispatching_queues());
  }
};

}  // namespace

Result<std::shared_ptr<void>> start_standby_webhook(net::Loop& loop, const Options& options) {
  auto webhook = Webhook::start(loop, options);
  if (!webhook) return fail(webhook.error());
  if (!*webhook) return nullptr;
  auto client = Client::open(loop);
  if (!client) return fail(client.error());
  const auto standby = std::make_shared<Standby>();
  standby->webhook = std::move(*webhook);
  standby->client = std::move(*client);
  for (const Kind* kind : {&kClusterQueue, &kLocalQueue, &kAdmissionCheck}) standby->follow(*kind);
  return std::shared_ptr<void>{standby};
}

}  // namespace gangway::kube
