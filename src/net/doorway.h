#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>

#include "net/loop.h"
#include "net/tls.h"

namespace gangway::net {

// Accepts TLS connections, and holds each until its first message. Strangers get little time and room.
class Doorway {
 public:
  // It may take the channel over. If it does not, the connection closes.
  using OnOpening =
      std::function<void(Channel& channel, const std::string& address, std::string_view message)>;
  using OnFailure = std::function<void(const std::string& address, const Error& why)>;

  // `tls` must outlive it, and may change.
  Doorway(Loop& loop, os::Descriptor listening, const TlsContext& tls, std::size_t most_guests,
          OnOpening on_opening, OnFailure on_failure);

 private:
  struct Guest {
    explicit Guest(Loop& loop) : patience{loop} {}

    std::string address;
    std::optional<Channel> channel;
    Timer patience;
  };

  void greet(os::Descriptor socket);

  Loop& loop_;
  const TlsContext& tls_;
  std::size_t most_guests_;
  OnOpening on_opening_;
  OnFailure on_failure_;
  std::list<Guest> guests_;
  Listener listener_;
};

}  // namespace gangway::net
