#include "agent/stream_relay.h"

#include <thread>

#include "agent/relay.h"

namespace gangway::agent {
namespace {

class RunningRelay final : public StreamRelay {
 public:
  RunningRelay(const os::ClusterDirectory& directory, JoinedHost host)
      : host_{std::move(host)},
        uplink_{loop_, directory, {}, &host_, {}},
        relay_{loop_, directory, host_, uplink_} {}
  ~RunningRelay() override {
    loop_.post([this] { loop_.stop(); });
  }

  Result<> start() {
    return relay_.listen().map([this] { thread_ = std::jthread{[this] { loop_.run(); }}; });
  }

 private:
  JoinedHost host_;
  net::Loop loop_;
  // It never connects: commands on this host reach the controller directly.
  Uplink uplink_;
  Relay relay_;
  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<StreamRelay>> StreamRelay::start(const os::ClusterDirectory& directory,
                                                        net::Credentials credentials) {
  return JoinedHost::of({}, std::move(credentials)).and_then([&](JoinedHost host) {
    auto relay = std::make_unique<RunningRelay>(directory, std::move(host));
    return relay->start().map([&]() -> std::unique_ptr<StreamRelay> { return std::move(relay); });
  });
}

}  // namespace gangway::agent
