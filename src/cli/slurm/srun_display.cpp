#include "cli/slurm/srun_display.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <vector>

#include "client/x11_protocol.h"
#include "os/clock.h"
#include "os/deaf_thread.h"

namespace gangway::cli {
namespace {

constexpr Duration kBetweenTries{200};

}  // namespace

DisplayForwarder::DisplayForwarder(const LocalDisplay& display, Connect connect)
    : display_{display}, connect_{std::move(connect)}, bell_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {
  thread_ = os::start_deaf_thread([this] { run(); });
}

DisplayForwarder::~DisplayForwarder() {
  {
    const std::scoped_lock lock{mutex_};
    is_closing_ = true;
  }
  ::eventfd_write(bell_.get(), 1);
  thread_.join();
}

void DisplayForwarder::add(std::size_t slot, const wire::stream::DisplayWanted& wanted) {
  // With any other length, the node could make the server read the cookie as part of a request.
  if (wanted.greeting.size() != x11::kGreetingBytes) return;
  const std::scoped_lock lock{mutex_};
  arrivals_.push_back({.slot = slot, .wanted = wanted});
  ::eventfd_write(bell_.get(), 1);
}

bool DisplayForwarder::carry(Passage& passage) {
  if (const Duration now = os::monotonic_now(); !passage.link && now >= passage.next_try) {
    passage.next_try = now + kBetweenTries;
    passage.link = connect_(passage.slot, passage.wanted.x_client);
    passage.tunnel.begin_link();
  }
  const DisplayTunnel::State state = passage.tunnel.turn(passage.server.get(), passage.link.get());
  if (state == DisplayTunnel::State::LinkBroke) passage.link.close();
  return state != DisplayTunnel::State::Over;
}

void DisplayForwarder::run() {
  std::list<Passage> passages;
  while (true) {
    std::list<Passage> fresh;
    eventfd_t rings = 0;
    ::eventfd_read(bell_.get(), &rings);
    {
      const std::scoped_lock lock{mutex_};
      if (is_closing_) return;
      fresh.swap(arrivals_);
    }
    for (Passage& passage : fresh) passage.server = display_.open(passage.wanted.greeting);
    passages.splice(passages.end(), fresh);
    passages.remove_if([this](Passage& passage) { return !carry(passage); });

    std::vector watched{pollfd{.fd = bell_.get(), .events = POLLIN}};
    int wait = -1;
    for (const Passage& passage : passages) {
      if (const short events = passage.tunnel.local_events())
        watched.push_back({.fd = passage.server.get(), .events = events});
      watched.push_back({.fd = passage.link.get(), .events = passage.tunnel.link_events()});
      if (!passage.link) wait = static_cast<int>(kBetweenTries.count());
    }
    ::poll(watched.data(), watched.size(), wait);
  }
}

}  // namespace gangway::cli
