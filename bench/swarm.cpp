// Stand-ins for many agents: each joins with a key of its own, then keeps a real agent's connection, with its
// greeting, heartbeats and pauses. They run no jobs.
//
//   gangway-swarm CONTROLLER TOKEN COUNT SECONDS
//
// It prints a line each time that all are connected, and ends after SECONDS.

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <cstdio>
#include <list>
#include <set>

#include "agent/uplink.h"
#include "base/text.h"
#include "cli/host/exchange.h"
#include "wire/frame.h"

namespace gangway {
namespace {

constexpr std::size_t kJoinsAtOnce = 100;

Result<std::list<agent::JoinedHost>> join_all(const os::Endpoint& controller, const std::string& token,
                                              std::size_t count) {
  const net::Expected pinned{.pin = token.substr(0, token.find('.'))};
  std::list<agent::JoinedHost> hosts;
  while (hosts.size() < count) {
    std::vector<std::string> keys;
    std::vector<cli::Inquiry> joins;
    for (std::size_t next = hosts.size(); next < count && keys.size() < kJoinsAtOnce; ++next) {
      const wire::Join join{token, fmt::format("s{}", next + 1),
                            net::public_half(keys.emplace_back(net::new_key()))};
      joins.push_back({controller, pinned, wire::frame(wire::Opening{join})});
    }
    auto key = keys.begin();
    for (const Result<std::string>& answer : cli::inquire(net::TlsContext::without_credentials(), joins)) {
      auto host =
          answer.and_then(wire::decode<wire::Admission>).and_then([&](const wire::Admission& admission) {
            if (admission.error) return Result<agent::JoinedHost>{fail(*admission.error)};
            return agent::JoinedHost::of({.controller = controller},
                                         {*key++, admission.certificate, admission.authority});
          });
      if (!host) return fail(host.error());
      hosts.push_back(std::move(*host));
    }
  }
  return hosts;
}

class StandIn {
 public:
  StandIn(net::Loop& loop, agent::JoinedHost& host, std::function<void()> on_welcome)
      : report_{.spec = {.name = host.identity.name, .capacity = {Quantity::of(64), 256_GiB}},
                .spool_id = "none"},
        uplink_{loop,
                {},
                host.identity.name,
                &host,
                {.on_settings =
                     [this](const wire::Settings&, bool is_first) {
                       if (is_first) greet();
                     },
                 .on_order = [](const wire::Order&) {},
                 .on_welcome = std::move(on_welcome),
                 .on_refusal = [](const Error& why) { fmt::print(stderr, "{}\n", why.text()); }}} {
    uplink_.connect();
  }

 private:
  void greet() {
    uplink_.send(wire::Greeting{.report = report_});
    uplink_.send(NodeHealth{});
  }

  NodeReport report_;
  agent::Uplink uplink_;
};

Result<> swarm(const std::vector<std::string>& words) {
  const std::size_t count = words.size() == 4 ? parse_number<std::size_t>(words[2]).value_or(0) : 0;
  if (count == 0) return fail(Fault::Invalid, "usage: gangway-swarm CONTROLLER TOKEN COUNT SECONDS");
  auto hosts =
      os::Endpoint::parse(words[0], os::kControllerPort).and_then([&](const os::Endpoint& controller) {
        return join_all(controller, words[1], count);
      });
  if (!hosts) return fail(hosts.error());

  net::Loop loop;
  std::set<const agent::JoinedHost*> welcomed;
  std::list<StandIn> all;
  // A few at a time, or on a busy machine every handshake of this one thread would outlast its deadline.
  auto next = hosts->begin();
  const std::function<void()> start_next = [&] {
    if (next == hosts->end()) return;
    agent::JoinedHost& host = *next++;
    all.emplace_back(loop, host, [&welcomed, &host, &start_next, count] {
      start_next();
      welcomed.insert(&host);
      if (welcomed.size() < count) return;
      welcomed.clear();
      fmt::print("connected\n");
      std::ignore = std::fflush(stdout);
    });
  };
  for (std::size_t i = 0; i < kJoinsAtOnce; ++i) start_next();
  net::Timer end{loop};
  end.after(std::chrono::seconds{parse_number<int>(words[3]).value_or(0)}, [&] { loop.stop(); });
  loop.run();
  return {};
}

}  // namespace
}  // namespace gangway

int main(int argc, char** argv) {
  spdlog::set_level(spdlog::level::off);
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  const gangway::Result<> done = gangway::swarm({argv + 1, argv + argc});
  if (!done) fmt::print(stderr, "gangway-swarm: {}\n", done.error().text());
  return done ? 0 : 1;
}
