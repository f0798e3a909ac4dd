#include "agent/uplink.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "agent/controllers.h"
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
constexpr Duration kBetweenCallsToOthers{400};
// Two pulses and a little.
constexpr Duration kLongestSilence{2200};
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
      known_{host != nullptr ? known_controllers(directory_, host->settings) : std::vector<os::Endpoint>(1)},
      retry_{loop},
      silence_{loop},
      heartbeat_{loop},
      renewal_{loop} {}

void Uplink::connect() {
  disconnect();
  call_controllers();
}

void Uplink::call_controllers() {
  // A controller that stands by on this host adds the leader.
  if (host_ != nullptr) known_ = known_controllers(directory_, host_->settings);
  for (const os::Endpoint& controller : known_) {
    if (calls_.contains(controller.text()) || (channel_ && controller.text() == connected_to_)) continue;
    if (const Result<> called = call(controller); !called) note_failure(called.error());
  }
}

Result<> Uplink::call(const os::Endpoint& controller) {
  const std::string name = controller.text();
  if (host_ != nullptr) {
    const Result<os::Endpoint> found = os::resolve(controller);
    if (found) looked_up_[name] = *found;
    if (!looked_up_.contains(name)) return fail(found.error());
    if (!controller_ || known_.size() == 1) controller_ = looked_up_[name];
  }
  Result<os::Descriptor> socket =
      host_ != nullptr ? os::begin_connecting(looked_up_[name]) : os::connect_unix(directory_.agent_socket());
  if (!socket) return fail(socket.error());
  net::Channel::Handlers handlers{
      .on_message = [this, name](std::string_view bytes) { take_answer(name, bytes); },
      .on_closed =
          [this, name](const Error& why) {
            note_failure(why);
            calls_.erase(name);
          }};
  net::Channel& channel =
      calls_
          .try_emplace(name, loop_, std::move(*socket), host_ != nullptr ? host_->tls.connect({}) : nullptr,
                       std::move(handlers))
          .first->second;
  const std::string opening = host_ != nullptr ? wire::frame(wire::Opening{wire::OpenAgent{}}) : "";
  channel.send(opening + wire::frame(wire::FromAgent{wire::Hello{.name = name_}}));
  return {};
}

void Uplink::note_failure(const Error& why) {
  if (channel_) return;
  const bool is_one_of_several = known_.size() > 1;
  // Each that stands by refuses, which is no news.
  const bool is_news = is_one_of_several ? logged_trouble_.empty() : logged_trouble_ != why.text();
  if (is_news) spdlog::warn("the controller is out of reach ({}); jobs go on", logged_trouble_ = why.text());
  const Duration longest = host_ == nullptr    ? kLongestLocalPause
                           : is_one_of_several ? kBetweenCallsToOthers
                                               : kLongestRemotePause;
  pause_ = std::min(pause_ + pause_ / 4 + kShortestPause, longest);
  retry_.after(pause_, [this] { call_controllers(); });
}

void Uplink::take_answer(const std::string& controller, std::string_view bytes) {
  const auto answered = calls_.extract(controller);
  disconnect();
  channel_.emplace(std::move(answered.mapped()),
                   net::Channel::Handlers{.on_message = [this](std::string_view more) { receive(more); },
                                          .on_closed = [this](const Error& why) { lose(why); }});
  if (known_.size() > 1) spdlog::info("the controller at {} leads", controller);
  connected_to_ = controller;
  if (host_ != nullptr) controller_ = looked_up_[controller];
  receive(bytes);
}

void Uplink::adopt(const wire::Settings& settings) {
  if (host_ != nullptr) {
    if (const Result<> kept = remember_controllers(directory_, settings.controllers); !kept)
      spdlog::warn("cannot note the other controllers: {}", kept.error().text());
    known_ = known_controllers(directory_, host_->settings);
    settings.controllers.size() > 1 ? expect_pulse() : silence_.cancel();
  }
  handlers_.on_settings(settings, !std::exchange(has_settings_, true));
}

// A leader that is frozen or cut off closes nothing. It may also be only busy, so its connection stays until
// another has answered.
void Uplink::expect_pulse() {
  const Duration left = heard_at_ + kLongestSilence - os::monotonic_now();
  left > Duration{} ? calls_.clear() : call_controllers();
  silence_.after(std::max(left, kBetweenCallsToOthers), [this] { expect_pulse(); });
}

void Uplink::disconnect() {
  channel_.reset();
  calls_.clear();
  has_settings_ = false;
  unsent_.clear();
  for (net::Timer* timer : {&retry_, &silence_, &heartbeat_, &renewal_}) timer->cancel();
}

void Uplink::withdraw(const Error& why) {
  disconnect();
  handlers_.on_refusal(why);
  retry_.after(kPauseAfterRefusal, [this] { connect(); });
}

void Uplink::lose(const Error& why) {
  disconnect();
  note_failure(why);
}

void Uplink::receive(std::string_view bytes) {
  heard_at_ = os::monotonic_now();
  Result<wire::ToAgent> message = wire::decode<wire::ToAgent>(bytes);
  if (!message) return lose(message.error());
  std::visit(Overloaded{
                 [&](wire::Order& order) { handlers_.on_order(std::move(order)); },
                 [&](const wire::Settings& settings) { adopt(settings); },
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

void Uplink::tell_user_waits(std::vector<StepKey> steps) {
  if (steps == awaiting_users_) return;
  if (awaiting_users_.empty()) spdlog::warn("job {} waits for the user directory", number(steps.front().job));
  awaiting_users_ = std::move(steps);
  beat({});
}

void Uplink::beat(Duration interval) {
  wire::Heartbeat heartbeat = measure_machine();
  heartbeat.awaiting_users = awaiting_users_;
  send(heartbeat);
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
