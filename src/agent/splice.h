#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "net/loop.h"

namespace gangway::agent {

// Passes messages both ways between a local socket and a TLS connection, reading no faster than the other
// side takes them. When either closes, the other gets what is left and is closed too.
class Splice {
 public:
  // `on_end` may destroy it.
  Splice(net::Loop& loop, std::function<void()> on_end) : on_end_{std::move(on_end)}, patience_{loop} {}

  // `farewell` goes to the remote side if the local one closes first.
  void join(net::Channel&& local, net::Channel&& remote, std::string farewell);
  // Null until the remote side has shown its certificate.
  [[nodiscard]] const net::Identity* peer() const { return remote_ ? remote_->peer() : nullptr; }

 private:
  net::Channel::Handlers passing(std::optional<net::Channel>& from, std::optional<net::Channel>& to,
                                 std::string farewell);

  std::function<void()> on_end_;
  std::optional<net::Channel> local_;
  std::optional<net::Channel> remote_;
  net::Timer patience_;
};

}  // namespace gangway::agent
