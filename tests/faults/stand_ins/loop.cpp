// The event loop and the controller's threads, as events of the world.

#include "net/loop.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "controller/worker.h"
#include "faults/network.h"
#include "net/tls.h"

using gangway::faults::network;
using gangway::faults::Process;
using gangway::faults::Socket;
using gangway::faults::Time;
using gangway::faults::world;
using namespace std::chrono_literals;

namespace gangway::net {

struct Loop::Inner {
  Process& process = world().running();
};

Loop::Loop() : inner_{std::make_unique<Inner>()} {}
Loop::~Loop() = default;

void Loop::stop() { network().kill(inner_->process); }
void Loop::post(std::function<void()> work) { world().after(5us, &inner_->process, std::move(work)); }

struct Timer::Inner {
  Process* process = nullptr;
  std::uint64_t setting = 0;
  std::function<void()> work;
};

Timer::Timer(Loop& loop) : inner_{std::make_shared<Inner>(Inner{&loop.inner_->process})} {}
Timer::~Timer() { cancel(); }

void Timer::after(Duration delay, std::function<void()> work) {
  inner_->work = std::move(work);
  world().after(std::clamp<Duration>(delay, 0ms, std::chrono::years{1}) + 5us, inner_->process,
                [inner = inner_, setting = ++inner_->setting] {
                  if (inner->setting == setting) std::exchange(inner->work, nullptr)();
                });
}

void Timer::cancel() {
  ++inner_->setting;
  inner_->work = nullptr;
}

struct Listener::Inner {
  os::Descriptor listening;
};

Listener::Listener(Loop& /*loop*/, os::Descriptor listening,
                   std::function<void(os::Descriptor)> on_connection)
    : inner_{std::make_shared<Inner>(Inner{std::move(listening)})} {
  Socket& socket = network().find(inner_->listening.get());
  socket.on_ready = [&socket, on_connection = std::move(on_connection)] {
    for (const Socket* caller : std::exchange(socket.callers, {}))
      on_connection(os::Descriptor{caller->descriptor});
  };
}

Listener::~Listener() = default;

struct Channel::Inner {
  [[nodiscard]] bool may_deliver() const { return !socket->is_closed && !paused; }

  // As on a real socket, the end shows one turn after the last bytes.
  void read() {
    if (had_backlog && !network().has_backlog(*socket)) {
      had_backlog = false;
      if (const auto held = handlers; held->on_drained) held->on_drained();
    }
    const std::uint32_t before = socket->messages_read;
    for (auto held = handlers; may_deliver(); held = handlers) {
      const std::optional<std::string_view> message = network().receive(*socket);
      if (!message) break;
      held->on_message(*message);
    }
    if (!may_deliver() || !socket->peer_has_gone) return;
    if (socket->messages_read != before) return faults::Network::wake(*socket);
    network().close(*socket);
    const auto held = handlers;
    held->on_closed({.fault = Fault::Unreachable, .problem = "the connection has closed"});
  }

  Socket* socket = nullptr;
  std::shared_ptr<Handlers> handlers;
  bool paused = false;
  bool had_backlog = false;
};

Channel::Channel(Loop& loop, os::Descriptor socket, Handlers handlers)
    : Channel{loop, std::move(socket), nullptr, std::move(handlers)} {}

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Channel::Channel(Loop& /*loop*/, os::Descriptor socket, std::unique_ptr<TlsSession> /*tls*/,
                 Handlers handlers)
    : inner_{std::make_shared<Inner>(
          Inner{&network().find(socket.release()), std::make_shared<Handlers>(std::move(handlers))})} {
  inner_->socket->on_ready = [inner = inner_] { inner->read(); };
  faults::Network::wake(*inner_->socket);
}

Channel::Channel(Channel&& other, Handlers handlers) : inner_{std::move(std::move(other).inner_)} {
  inner_->handlers = std::make_shared<Handlers>(std::move(handlers));
}

Channel::~Channel() {
  if (inner_) network().close(*inner_->socket);
}

const Identity* Channel::peer() const {
  const Socket& socket = *inner_->socket;
  return socket.is_remote && socket.peer != nullptr ? &socket.peer->owner.host.identity : nullptr;
}

void Channel::send(std::string_view frames) {
  network().send(*inner_->socket, frames);
  inner_->had_backlog = inner_->had_backlog || backlog() > 0;
}

std::size_t Channel::backlog() const { return network().has_backlog(*inner_->socket) ? 1 : 0; }
bool Channel::peer_has_gone() const { return inner_->socket->is_closed || inner_->socket->peer_has_gone; }

void Channel::pause_reading(bool paused) {
  inner_->paused = paused;
  faults::Network::wake(*inner_->socket);
}

}  // namespace gangway::net

namespace gangway::controller {

struct Worker::Inner {
  Process& process = world().running();
  Time busy_until{};
};

Worker::Worker(net::Loop& loop, const char* /*name*/) : loop_{loop}, inner_{std::make_unique<Inner>()} {}
Worker::~Worker() = default;

void Worker::enqueue(std::uint32_t /*uid*/, std::function<void()> task) {
  faults::World& world = faults::world();
  const Time takes = world.random.up_to(world.random.one_in(world.odds.slow_thread) ? 12s : Time{5ms});
  inner_->busy_until = std::max(inner_->busy_until, world.now()) + takes;
  world.after(inner_->busy_until - world.now(), &inner_->process, std::move(task));
}

}  // namespace gangway::controller

// A real thread would make a seed's course a matter of luck.
int pthread_create(pthread_t* /*thread*/, const pthread_attr_t* /*attributes*/, void* (* /*work*/)(void*),
                   void* /*argument*/) noexcept {
  gangway::os::write_all(STDERR_FILENO, "a daemon starts a thread; give what starts it a stand-in\n");
  std::abort();
}
