#include "net/doorway.h"

#include <algorithm>

#include "os/tcp_socket.h"

namespace gangway::net {
namespace {

// Thousands of agents come at once after a restart, and each handshake waits for the others.
constexpr Duration kTimeToOpen = std::chrono::seconds{30};
constexpr std::size_t kMostOpeningBytes = 16384;

}  // namespace

Doorway::Doorway(Loop& loop, os::Descriptor listening, const TlsContext& tls, std::size_t most_guests,
                 OnOpening on_opening, OnFailure on_failure)
    : loop_{loop},
      tls_{tls},
      most_guests_{most_guests},
      on_opening_{std::move(on_opening)},
      on_failure_{std::move(on_failure)},
      listener_{loop, std::move(listening), [this](os::Descriptor socket) { greet(std::move(socket)); }} {}

void Doorway::greet(os::Descriptor socket) {
  const Result<os::Endpoint> from = os::peer_endpoint(socket.get());
  if (!from) return;
  // One host may hold no more places than are still free, so it cannot keep the others out.
  if (guests_.size() >= most_guests_ / 2 &&
      static_cast<std::size_t>(std::ranges::count(guests_, from->host, &Guest::address)) + guests_.size() >=
          most_guests_) {
    return;
  }
  os::tune_tcp(socket.get());
  const auto guest = guests_.emplace(guests_.end(), loop_);
  guest->address = from->host;
  guest->patience.after(kTimeToOpen, [this, guest] { guests_.erase(guest); });
  const auto open = [this, guest](std::string_view message) {
    if (guest->channel) on_opening_(*guest->channel, guest->address, message);
    guests_.erase(guest);
  };
  const auto leave = [this, guest](const Error& why) {
    if (why.fault == Fault::Denied) on_failure_(guest->address, why);
    guests_.erase(guest);
  };
  const auto limit = [this, guest](std::size_t bytes) {
    if (bytes > kMostOpeningBytes) guests_.erase(guest);
  };
  guest->channel.emplace(loop_, std::move(socket), tls_.accept(),
                         Channel::Handlers{.on_message = open, .on_closed = leave, .on_partial = limit});
}

}  // namespace gangway::net
