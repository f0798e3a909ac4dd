#include "keeper/stream_lobby.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "os/unix_socket.h"

namespace gangway::keeper {
namespace {

namespace stream = wire::stream;

constexpr Duration kTimeToNameStep = std::chrono::seconds{10};
// Long enough for the launch to wait out a restart of the agent.
constexpr Duration kTimeForLaunch = std::chrono::minutes{5};
// So that one user cannot take all the keeper's descriptors or memory. A client that is turned away tries
// again.
constexpr std::ptrdiff_t kMostGuestsPerUser = 128;
// Clients that an agent relays all come as its user.
constexpr std::ptrdiff_t kMostGuestsOfOwnUser = 4096;
constexpr std::size_t kMostEarlyBytes = 4096;
constexpr std::size_t kMostStreamless = 1024;

}  // namespace

StreamLobby::StreamLobby(EventLoop& loop, os::Descriptor listening,
                         std::function<StepStreams*(const StepKey&)> find, Measure measure)
    : loop_{loop},
      find_{std::move(find)},
      measure_{std::move(measure)},
      acceptor_{loop, std::move(listening), [this](os::Descriptor socket) { greet(std::move(socket)); }} {}

void StreamLobby::greet(os::Descriptor socket) {
  const Result<os::PeerCredentials> peer = os::peer_credentials(socket.get());
  if (!peer) return;
  const std::ptrdiff_t most = peer->uid == ::geteuid() ? kMostGuestsOfOwnUser : kMostGuestsPerUser;
  if (std::ranges::count(guests_, peer->uid, &Guest::uid) >= most) return;
  const auto guest = guests_.emplace(guests_.end(), loop_);
  guest->uid = peer->uid;
  guest->watch.emplace(loop_, std::move(socket), [this, guest] { listen_to(guest); }).want(EPOLLIN);
  guest->patience.after(kTimeToNameStep, [this, guest] { guests_.erase(guest); });
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): a guest has its watch from the start
void StreamLobby::listen_to(Place guest) {
  if (receive(guest->watch->fd(), guest->frames) == Received::End ||
      guest->frames.pending() > kMostEarlyBytes) {
    guests_.erase(guest);
    return;
  }
  if (guest->attach) return;
  const auto bytes = guest->frames.next();
  if (bytes && !*bytes) return;
  const auto message = wire::decode<stream::FromClient>(bytes ? **bytes : "");
  const auto* attach = message ? std::get_if<stream::Attach>(&*message) : nullptr;
  if (attach == nullptr || attach->version != stream::kVersion) {
    refuse(guest, Fault::Invalid, "this command and the node come from different versions of Gangway");
  } else if (attach->purpose == stream::Attach::Purpose::Measure) {
    measure_for(guest, *attach);
  } else if (find_(attach->key) != nullptr || attach->offset != 0 || contains(streamless_, attach->key)) {
    hand_over(guest, *attach);
  } else {
    guest->attach = *attach;
    guest->patience.after(kTimeForLaunch, [this, guest] {
      refuse(guest, Fault::Unreachable, "the step never reached the node");
    });
  }
}

void StreamLobby::settle(const StepKey& key) {
  if (key.step == kBatchStep) return;
  if (find_(key) == nullptr) streamless_.push_back(key);
  if (streamless_.size() > kMostStreamless) streamless_.pop_front();
  for (auto next = guests_.begin(); next != guests_.end();) {
    const auto guest = next++;
    if (guest->attach && guest->attach->key == key) hand_over(guest, *guest->attach);
  }
}

void StreamLobby::hand_over(Place guest, const stream::Attach& attach) {
  StepStreams* streams = find_(attach.key);
  if (streams == nullptr) {
    refuse(guest, Fault::UnknownStep, "the step is not running on the node");
  } else if (!streams->admits(guest->uid, attach)) {
    refuse(guest, Fault::Denied, "the step belongs to another user");
  } else {
    streams->attach(guest->watch->release(), std::move(guest->frames), attach);
    guests_.erase(guest);
  }
}

void StreamLobby::measure_for(Place guest, const stream::Attach& attach) {
  const Result<Usage> usage = measure_(guest->uid, attach);
  if (!usage) return refuse(guest, usage.error().fault, usage.error().problem);
  send_some(guest->watch->fd(), wire::frame(stream::ToClient{stream::Measured{*usage}}));
  guests_.erase(guest);
}

void StreamLobby::refuse(Place guest, Fault fault, std::string problem) {
  const stream::Refused refused{{.fault = fault, .problem = std::move(problem)}};
  send_some(guest->watch->fd(), wire::frame(stream::ToClient{refused}));
  guests_.erase(guest);
}
// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace gangway::keeper
