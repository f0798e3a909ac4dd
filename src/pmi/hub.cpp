#include "pmi/hub.h"

#include <sys/eventfd.h>

#include <vector>

namespace gangway::pmi {

Hub::Hub() : bell_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {}

void Hub::send(const wire::pmi::Message& message, std::string_view payload) {
  link_.send(message, ExchangeLink::pack(payload));
  ::eventfd_write(bell_.get(), 1);
}

void Hub::ask(wire::pmi::Body question, std::string_view payload, OnAnswer on_answer) {
  const std::scoped_lock lock{mutex_};
  waiting_.emplace(++last_id_, std::move(on_answer));
  send({last_id_, std::move(question)}, payload);
}

void Hub::answer(std::uint64_t id, bool ok, std::string_view payload) {
  const std::scoped_lock lock{mutex_};
  send({id, wire::pmi::Answer{.ok = ok}}, payload);
}

void Hub::connect(os::Descriptor socket) {
  const std::scoped_lock lock{mutex_};
  link_.connect(std::move(socket));
}

std::array<pollfd, 2> Hub::flush() {
  const std::scoped_lock lock{mutex_};
  eventfd_t rings = 0;
  ::eventfd_read(bell_.get(), &rings);
  return {link_.flush(), pollfd{.fd = bell_.get(), .events = POLLIN}};
}

void Hub::read(const OnFetch& on_fetch) {
  // They may ask again, so they run without the lock.
  std::vector<std::function<void()>> callbacks;
  std::unique_lock lock{mutex_};
  link_.read([&](wire::pmi::Message message, std::string payload) {
    if (const auto* fetch = std::get_if<wire::pmi::Fetch>(&message.body)) {
      callbacks.emplace_back([&on_fetch, id = message.id, rank = fetch->rank] { on_fetch(id, rank); });
    } else if (auto* answer = std::get_if<wire::pmi::Answer>(&message.body)) {
      auto asker = waiting_.extract(message.id);
      if (!asker) return;
      callbacks.emplace_back([take = std::move(asker.mapped()), answer = std::move(*answer),
                              payload = std::move(payload)]() mutable { take(answer, std::move(payload)); });
    }
  });
  lock.unlock();
  for (const auto& callback : callbacks) callback();
}

}  // namespace gangway::pmi
