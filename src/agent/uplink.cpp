#include "agent/uplink.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "agent/machine.h"
#include "base/overloaded.h"
#include "os/clock.h"
#include "os/unix_socket.h"
#include "wire/frame.h"
#include "wire/opening.h"

namespace gangway::agent {
namespace {

constexpr Duration kShortestPause{2};
constexpr Duration kLongestLocalPause{250};
constexpr Duration kLongestRemotePause = std::chrono::seconds{2};
constexpr Duration kPauseAfterRefusal = std::chrono::seconds{5};
// The timer is monotonic, and a certificate's end is not.
constexpr Duration kLongestUntilLookAtCertificate = std::chrono::hours{1};

}  // namespace

Uplink::Uplink(net::Loop& loop, os::ClusterDirectory directory, std::string name, JoinedHost* host,
               Handlers handlers)
    : loop_{loop},
      directory_{std::move(directory)},
      name_{std::move(name)},
      host_{host},
      handlers_{std::move(handlers)},
      retry_{loop},
      heartbeat_{loop},
      renewal_{loop} {}

Result<os::Descriptor> Uplink::dial() {
  if (host_ == nullptr) return os::connect_unix(directory_.agent_socket());
  const Result<os::Endpoint> found = os::resolve(host_->settings.controller);
  if (found) controller_ = *found;
  return controller_ ? os::begin_connecting(*controller_) : fail(found.error());
}

void Uplink::connect() {
  disconnect();
  Result<os::Descriptor> socket = dial();
  if (!socket) return lose(socket.error());
  net::Channel& channel = channel_.emplace(
      loop_, std::move(*socket), host_ != nullptr ? host_->tls.connect({}) : nullptr,
      net::Channel::Handlers{.on_message = [this](std::string_view bytes) { receive(bytes); },
                             .on_closed = [this](const Error& why) { lose(why); }});
  const std::string opening = host_ != nullptr ? wire::frame(wire::Opening{wire::OpenAgent{}}) : "";
  channel.send(opening + wire::frame(wire::FromAgent{wire::Hello{.name = name_}}));
}

void Uplink::disconnect() {
  channel_.reset();
  has_settings_ = false;
  unsent_.clear();
  for (net::Timer* timer : {&retry_, &heartbeat_, &renewal_}) timer->cancel();
}

void Uplink::withdraw(const Error& why) {
  disconnect();
  handlers_.on_refusal(why);
  retry_.after(kPauseAfterRefusal, [this] { connect(); });
}

void Uplink::lose(const Error& why) {
  if (std::exchange(logged_trouble_, why.text()) != why.text())
    spdlog::warn("the controller is out of reach ({}); jobs go on", why.text());
  disconnect();
  pause_ = std::min(pause_ + pause_ / 4 + kShortestPause,
                    host_ != nullptr ? kLongestRemotePause : kLongestLocalPause);
  retry_.after(pause_, [this] { connect(); });
}

void Uplink::receive(std::string_view bytes) {
  Result<wire::ToAgent> message = wire::decode<wire::ToAgent>(bytes);
  if (!message) return lose(message.error());
  std::visit(Overloaded{
                 [&](wire::Order& order) { handlers_.on_order(std::move(order)); },
                 [&](const wire::Settings& settings) {
                   handlers_.on_settings(settings, !std::exchange(has_settings_, true));
                 },
                 [&](const wire::Welcome& welcome) {
                   spdlog::info("node {} has joined the cluster", name_);
                   pause_ = {};
                   logged_trouble_.clear();
                   handlers_.on_welcome();
                   beat(welcome.heartbeat_interval);
                   if (host_ != nullptr) plan_renewal({});
                 },
                 [&](const wire::Renewed& renewed) { adopt_certificate(renewed.certificate); },
                 [&](const wire::Rejection& rejection) { withdraw(rejection.error); },
                 [](wire::Pulse) {},
             },
             *message);
}

void Uplink::beat(Duration interval) {
  send(measure_machine());
  if (interval > Duration{}) heartbeat_.after(interval, [this, interval] { beat(interval); });
}

// Half way, so that a host may be switched off for the other half.
void Uplink::plan_renewal(Duration least_delay) {
  const net::Identity& own = host_->identity;
  const Duration left = own.issued + (own.expires - own.issued) / 2 - os::now();
  if (left > kLongestUntilLookAtCertificate)
    return renewal_.after(kLongestUntilLookAtCertificate, [this] { plan_renewal({}); });
  renewal_.after(std::max(left, least_delay), [this] {
    next_key_ = net::new_key();
    send(wire::Renew{net::public_half(next_key_)});
  });
}

void Uplink::adopt_certificate(const std::string& certificate) {
  if (host_ == nullptr) return;
  const net::Credentials renewed{std::exchange(next_key_, {}), certificate, host_->credentials.authority};
  const Result<> adopted = JoinedHost::of(host_->settings, renewed).and_then([&](JoinedHost host) {
    return renewed.save(directory_.credentials()).map([&] { *host_ = std::move(host); });
  });
  adopted ? spdlog::info("the certificate is renewed")
          : spdlog::error("cannot renew the certificate: {}", adopted.error().text());
  // A clock that is far ahead must not make this a loop.
  plan_renewal(
      std::min((host_->identity.expires - host_->identity.issued) / 4, kLongestUntilLookAtCertificate));
}

void Uplink::send(const wire::FromAgent& message) {
  if (!has_settings_) return;
  if (unsent_.empty()) {
    loop_.post([this] {
      if (channel_) channel_->send(unsent_);
      unsent_.clear();
    });
  }
  wire::append_frame(unsent_, message);
}

}  // namespace gangway::agent
