#include "faults/command.h"

#include <algorithm>

#include "faults/site.h"
#include "wire/call_key.h"
#include "wire/opening.h"

namespace gangway::faults {
namespace {

// The least that the real client allows.
constexpr Duration kLateAfter = 3s;

bool only_waits(const wire::Call& call) {
  return std::holds_alternative<wire::AwaitJob>(call) || std::holds_alternative<wire::WatchJob>(call);
}

}  // namespace

Command::Command(wire::Call call, OnAnswer on_answer)
    : message_{.call = std::move(call)},
      on_answer_{std::move(on_answer)},
      is_relayed_{world().running().host.identity.role == Role::Login} {
  if (!only_waits(message_.call)) message_.key.value = wire::new_call_key();
  send();
}

void Command::send() {
  Result<os::Descriptor> socket =
      network().connect(is_relayed_ ? std::string{kPort} : kDirectory.command_socket());
  if (!socket) return send_later();
  const auto take = [this](std::string_view answer) {
    if (!on_answer_(answer)) interrupt();
  };
  const auto lose = [this](const Error& /*why*/) {
    channel_.reset();
    send_later();
  };
  channel_.emplace(loop_, std::move(*socket), net::Channel::Handlers{.on_message = take, .on_closed = lose});
  const std::uint32_t uid = world().running().uid;
  if (is_relayed_) channel_->send(wire::frame(wire::Opening{wire::OpenCommand{uid, uid}}));
  message_.key.resent = sends_++ > 0;
  if (message_.key.resent) world().count(Case::CallResent);
  channel_->send(wire::frame(message_));
  if (only_waits(message_.call) || std::holds_alternative<wire::RunStep>(message_.call)) return;
  timer_.after(kLateAfter, [this] {
    world().trace("finds the answer late");
    hang_up();
    send_later();
  });
}

// The longest pause is longer than the real client's, since an outage would be spent on little else.
void Command::send_later() {
  pause_ = std::min<Duration>(2 * pause_, 2s);
  timer_.after(pause_, [this] { send(); });
}

void Command::hang_up() {
  if (channel_ && is_relayed_) channel_->send(wire::frame_of_bytes({}));
  channel_.reset();
}

void Command::interrupt() {
  hang_up();
  timer_.cancel();
  is_over_ = true;
}

}  // namespace gangway::faults
