#include "cli/slurm/srun_exchange.h"

#include <sys/eventfd.h>

#include <algorithm>

#include "os/clock.h"
#include "os/deaf_thread.h"

namespace gangway::cli {
namespace {

constexpr Duration kBetweenTries{100};

}  // namespace

MpiExchange::MpiExchange(const Step& step, bool has_terminal, Connect connect)
    : connect_{std::move(connect)},
      node_count_{step.ranks.size()},
      hub_{step, has_terminal,
           [this](std::size_t slot, const wire::pmi::Message& message, ExchangeLink::Payload payload) {
             nodes_[slot].link.send(message, std::move(payload));
           }} {}

MpiExchange::~MpiExchange() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock{mutex_};
    is_closing_ = true;
  }
  ::eventfd_write(bell_.get(), 1);
  thread_.join();
}

void MpiExchange::start() {
  if (thread_.joinable()) return;
  nodes_.resize(node_count_);
  bell_ = os::Descriptor{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  thread_ = os::start_deaf_thread([this] { run(); });
}

void MpiExchange::task_ended(std::uint32_t rank, ExitStatus exit) {
  const std::scoped_lock lock{mutex_};
  hub_.task_ended(rank, exit, os::monotonic_now());
  if (bell_) ::eventfd_write(bell_.get(), 1);
}

std::optional<MpiFailure> MpiExchange::take_failure() {
  const std::scoped_lock lock{mutex_};
  return std::exchange(failure_, std::nullopt);
}

Duration MpiExchange::tend(std::size_t slot, Duration now) {
  Node& node = nodes_[slot];
  if (node.link.is_connected() || !hub_.is_running_on(slot)) return kUnlimited;
  if (now < node.next_try) return node.next_try;
  node.next_try = now + kBetweenTries;
  node.link.connect(connect_(slot));
  return node.link.is_connected() ? kUnlimited : node.next_try;
}

void MpiExchange::run() {
  std::unique_lock lock{mutex_};
  while (!is_closing_) {
    const Duration now = os::monotonic_now();
    if (std::optional<MpiFailure> failure = hub_.take_failure(now)) {
      failure_ = std::move(failure);
      ::pthread_kill(owner_, kSignal);
    }
    Duration next = std::min<Duration>(hub_.failure_due(), now + std::chrono::hours{24});
    std::vector<pollfd> watched;
    for (std::size_t slot = 0; slot < nodes_.size(); ++slot) {
      next = std::min(next, tend(slot, now));
      watched.push_back(nodes_[slot].link.flush());
    }
    watched.push_back({.fd = bell_.get(), .events = POLLIN});

    lock.unlock();
    ::poll(watched.data(), watched.size(), static_cast<int>((next - now).count()));
    lock.lock();

    eventfd_t rings = 0;
    ::eventfd_read(bell_.get(), &rings);
    for (std::size_t slot = 0; slot < nodes_.size(); ++slot) {
      if (watched[slot].revents == 0) continue;
      nodes_[slot].link.read([&](wire::pmi::Message message, std::string payload) {
        hub_.take(slot, std::move(message), std::move(payload), os::monotonic_now());
      });
    }
  }
}

}  // namespace gangway::cli
