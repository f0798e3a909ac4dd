#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "client/exchange_link.h"

namespace gangway::pmi {

// Asks srun what no node knows alone. Any thread may ask and answer; all callbacks come on the one that
// calls `read`.
class Hub {
 public:
  using OnAnswer = std::function<void(const wire::pmi::Answer& answer, std::string payload)>;
  using OnFetch = std::function<void(std::uint64_t id, std::uint32_t rank)>;

  Hub();
  void ask(wire::pmi::Body question, std::string_view payload, OnAnswer on_answer);
  void answer(std::uint64_t id, bool ok, std::string_view payload);

  void connect(os::Descriptor socket);
  // What to wait for: the connection, and word that there is more to send.
  std::array<pollfd, 2> flush();
  void read(const OnFetch& on_fetch);

 private:
  void send(const wire::pmi::Message& message, std::string_view payload);

  std::mutex mutex_;
  ExchangeLink link_{ExchangeLink::End::Node};
  os::Descriptor bell_;
  std::uint64_t last_id_ = 0;
  std::unordered_map<std::uint64_t, OnAnswer> waiting_;
};

}  // namespace gangway::pmi
