#include "faults/network.h"

#include <algorithm>
#include <utility>

#include "faults/messages.h"

namespace gangway::faults {
namespace {

using Kind = Socket::Packet::Kind;

// As os::tune_tcp sets it.
constexpr Time kTimeToGiveUp = 20s;

Network* the_network = nullptr;

}  // namespace

Network& network() { return *the_network; }

Network::Network() : seed_{world().random.next()}, window_{world().random.pick<std::size_t>({1, 4, 1000})} {
  the_network = this;
}

Network::~Network() {
  for (Socket& socket : sockets_) socket.on_ready = nullptr;
  the_network = nullptr;
}

Socket& Network::add_socket(Process& owner) {
  const int descriptor = kFirstDescriptor + static_cast<int>(sockets_.size());
  return sockets_.emplace_back(Socket{.descriptor = descriptor,
                                      .owner = owner,
                                      .random = Random{Random{seed_ + descriptor}.next()},
                                      .is_closed = !owner.is_alive});
}

os::Descriptor Network::listen(std::string_view address) {
  Socket& listener = add_socket(world().running());
  listeners_.insert_or_assign(std::string{address}, &listener);
  return os::Descriptor{listener.descriptor};
}

bool Network::join(Socket& caller, std::string_view address) {
  const auto found = listeners_.find(address);
  if (found == listeners_.end() || found->second->is_closed) return false;
  Socket& callee = add_socket(found->second->owner);
  callee.is_remote = caller.is_remote;
  callee.peer = &caller;
  caller.peer = &callee;
  found->second->callers.push_back(&callee);
  wake(*found->second);
  return true;
}

Result<os::Descriptor> Network::connect(std::string_view address) {
  Socket& caller = add_socket(world().running());
  caller.is_remote = address == kPort;
  if (!caller.is_closed && caller.is_remote) {
    launch(caller, {Kind::Open});
  } else if (caller.is_closed || !join(caller, address)) {
    caller.is_closed = true;
    return fail(Fault::System, "the connection was refused");
  }
  return os::Descriptor{caller.descriptor};
}

void Network::wake(Socket& socket) {
  if (socket.is_closed || std::exchange(socket.is_woken, true)) return;
  const auto call = [&socket] {
    socket.is_woken = false;
    // A copy, since it may close the socket.
    if (const auto on_ready = socket.on_ready) on_ready();
  };
  world().after(socket.random.up_to(1ms), &socket.owner, call, socket.descriptor);
}

void Network::send(Socket& socket, std::string_view frames) {
  if (socket.is_closed || frames.empty()) return;
  const Odds& odds = world().odds;
  if (socket.owner.part <= Part::Agent && socket.random.one_in(odds.death_at_send)) return kill(socket.owner);
  std::string bytes =
      socket.random.one_in(odds.repeated_message) ? with_repeats(socket, frames) : std::string{frames};
  if (socket.is_remote) return launch(socket, {Kind::Bytes, std::move(bytes)});
  socket.peer->input.append(bytes);
  wake(*socket.peer);
}

std::optional<std::string_view> Network::receive(Socket& socket) {
  const std::optional<std::string_view> message = socket.input.next().value();
  if (!message) return message;
  if (world().traces) world().trace("<- {}: {}", socket.peer->owner.name, describe(socket, *message));
  if (tap) tap(socket, *message);
  ++socket.messages_read;
  return message;
}

void Network::close(Socket& socket) {
  socket.on_ready = nullptr;
  if (std::exchange(socket.is_closed, true)) return;
  for (Socket* caller : std::exchange(socket.callers, {})) close(*caller);
  if (socket.is_remote) return launch(socket, {Kind::Close});
  if (socket.peer == nullptr) return;
  socket.peer->peer_has_gone = true;
  wake(*socket.peer);
}

void Network::launch(Socket& socket, Socket::Packet packet) {
  if (socket.is_broken) return;
  const bool is_late = socket.random.one_in(world().odds.late_packet);
  if (is_late) world().count(Case::PacketLate);
  const Time delay = 20us + socket.random.up_to(is_late ? 15s : Time{2ms});
  packet.sent = world().now();
  packet.due = packet.sent + delay;
  socket.in_flight.push_back(std::move(packet));
  if (socket.in_flight.size() == 1)
    world().after(delay, nullptr, [this, &socket] { carry_first(socket); }, socket.descriptor);
}

void Network::carry_first(Socket& socket) {
  const Time now = world().now();
  const auto again_at = [&](Time when) {
    world().after(
        std::max(when - now, 0us), nullptr, [this, &socket] { carry_first(socket); }, socket.descriptor);
  };
  const Socket* port = socket.peer != nullptr ? socket.peer : listeners_.at(std::string{kPort});
  const Time healed = std::max(socket.owner.host.cut_off_until, port->owner.host.cut_off_until);
  if (!socket.is_broken && healed > now) {
    const Time patience = socket.in_flight.front().sent + kTimeToGiveUp;
    if (patience > now) return again_at(std::min(healed, patience));
    reset_after(socket, {});
    if (socket.peer != nullptr) reset_after(*socket.peer, socket.random.between({}, kTimeToGiveUp));
  }
  if (socket.is_broken) {
    world().count(Case::PacketLost);
    return socket.in_flight.clear();
  }

  const bool had_backlog = has_backlog(socket);
  const Socket::Packet packet = std::move(socket.in_flight.front());
  socket.in_flight.pop_front();
  // Those that a late one has held up do not all come at once: a call may be read before its hang-up comes.
  const Time gap = now - packet.sent > 1s ? socket.random.up_to(20ms) : Time{};
  if (!socket.in_flight.empty()) again_at(std::max(socket.in_flight.front().due, now + gap));
  if (had_backlog && !has_backlog(socket)) wake(socket);
  if (packet.kind == Kind::Open ? !join(socket, kPort) : socket.peer->is_closed)
    return reset_after(socket, socket.random.up_to(2ms));
  if (socket.peer->peer_has_gone) return;
  socket.peer->input.append(packet.bytes);
  socket.peer->peer_has_gone = packet.kind == Kind::Close;
  wake(*socket.peer);
}

void Network::reset_after(Socket& socket, Time delay) {
  socket.is_broken = true;
  const auto reset = [&socket] {
    socket.peer_has_gone = true;
    wake(socket);
  };
  world().after(delay, nullptr, reset, socket.descriptor);
}

void Network::kill(Process& process, bool has_power) {
  if (!std::exchange(process.is_alive, false)) return;
  world().trace("FAULT: {} is killed", process.name);
  world().count(Case::Death);
  for (Socket& socket : sockets_) {
    if (&socket.owner != &process) continue;
    if (!has_power && socket.is_remote) {
      socket.is_broken = true;
      // Keep-alive probes find it out, if nothing else does.
      if (socket.peer != nullptr) reset_after(*socket.peer, socket.random.between({}, kTimeToGiveUp));
    }
    // Its handler may be on the stack, but is a copy.
    close(socket);
  }
  if (process.on_death) world().after({}, nullptr, process.on_death);
}

void Network::break_connection() {
  std::vector<Socket*> open;
  for (Socket& socket : sockets_) {
    if (socket.is_remote && !socket.is_closed && socket.peer != nullptr) open.push_back(&socket);
  }
  if (open.empty()) return;
  Socket& socket = *open[world().random.below(open.size())];
  world().trace("FAULT: a connection of {} to {} breaks", socket.owner.name, socket.peer->owner.name);
  reset_after(socket, socket.random.up_to(kTimeToGiveUp));
  // What the other end has sent may still arrive.
  world().after(socket.random.up_to(1s), nullptr,
                [&socket] { reset_after(*socket.peer, socket.random.up_to(kTimeToGiveUp)); });
}

std::size_t Network::connections_of(const Process& process) const {
  return static_cast<std::size_t>(std::ranges::count_if(sockets_, [&](const Socket& socket) {
    return &socket.owner == &process && !socket.is_closed && socket.peer != nullptr;
  }));
}

}  // namespace gangway::faults
