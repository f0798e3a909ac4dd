#include "agent/splice.h"

#include "wire/frame.h"

namespace gangway::agent {
namespace {

// More than a stream's window, so that a step's client is always heard when it hangs up.
constexpr std::size_t kMostBacklog = std::size_t{1} << 20U;
constexpr Duration kTimeToTakeRest = std::chrono::seconds{30};

}  // namespace

void Splice::join(net::Channel&& local, net::Channel&& remote, std::string farewell) {
  local_.emplace(std::move(local), passing(local_, remote_, std::move(farewell))).pause_reading(false);
  remote_.emplace(std::move(remote), passing(remote_, local_, {}));
}

net::Channel::Handlers Splice::passing(std::optional<net::Channel>& from, std::optional<net::Channel>& to,
                                       std::string farewell) {
  const auto pass = [&from, &to](std::string_view message) {
    if (!from || !to) return;
    to->send(wire::frame_of_bytes(message));
    if (to->backlog() > kMostBacklog) from->pause_reading(true);
  };
  const auto close = [this, &from, &to, end = on_end_, farewell = std::move(farewell)](const Error& /*why*/) {
    from.reset();
    if (to) to->send(farewell);
    if (!to || to->backlog() == 0) return end();
    patience_.after(kTimeToTakeRest, end);
  };
  const auto resume = [&to, end = on_end_] { to ? to->pause_reading(false) : end(); };
  return {.on_message = pass, .on_closed = close, .on_drained = resume};
}

}  // namespace gangway::agent
