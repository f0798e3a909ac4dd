#include "controller/controller.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "config/config.h"
#include "controller/log.h"
#include "controller/remote_hosts.h"
#include "controller/server.h"
#include "controller/tenure.h"
#include "os/files.h"
#include "os/host_name.h"
#include "os/pid_file.h"
#include "store/location.h"
#include "store/postgres/postgres_store.h"

namespace gangway::controller {
namespace {

// For the store, the loop, the listeners and the name services.
constexpr rlim_t kOwnDescriptors = 48;

// Raises the limit as far as it may go.
std::size_t descriptors_for_connections() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  if (::setrlimit(RLIMIT_NOFILE, &limit) != 0) ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur - std::min(kOwnDescriptors, limit.rlim_cur / 2);
}

Candidacy candidacy_of(const os::ClusterDirectory& directory, std::string url, const Policy& policy,
                       const Variant& variant) {
  const Result<os::Endpoint> listen = os::Endpoint::parse(policy.listen, os::kControllerPort);
  return {.directory = directory,
          .url = std::move(url),
          .config_path = variant.config_path,
          .self = {.place = fmt::format("{}:{}", os::host_name(), directory.root),
                   .address = listen && listen->port != 0 ? address_for_others(*listen) : ""},
          .timeout = policy.leader_timeout};
}

// `tenure` is null unless the store is shared.
Result<> lead(const os::ClusterDirectory& directory, store::Store& store, Policy policy,
              const Variant& variant, Tenure* tenure) {
  net::Loop loop;
  Result<std::unique_ptr<Server>> server;
  loop.on_signals({SIGHUP, SIGINT, SIGTERM},
                  [&](int signal) { signal == SIGHUP ? (*server)->reload() : (*server)->stop(); });
  server = Server::start(loop, directory, store, std::move(policy),
                         {.descriptors = descriptors_for_connections()}, variant);
  if (!server) return fail(server.error());
  ::unlink(directory.leader_socket().c_str());
  net::Timer watch{loop};
  if (tenure != nullptr) tenure->watch_over(watch, **server);
  loop.run();
  return {};
}

Result<> stand_for_election(const Candidacy& candidacy, Policy policy, const Variant& variant) {
  const os::ClusterDirectory& directory = candidacy.directory;
  if (auto noted = os::replace_file(directory.controller_address(), candidacy.self.address, 0644); !noted)
    return noted;
  auto election = stand_by(candidacy, variant, has_stepped_down());
  if (!election) return fail(election.error());
  if (!*election) return {};
  std::signal(SIGHUP, SIG_IGN);

  Tenure tenure{candidacy, std::move(**election)};
  // It may have stood by for months, and a slip in the file must not cost the cluster its leader.
  if (Result<Policy> latest = config::load_policy(variant.config_path, variant.defaults)) {
    policy = std::move(*latest);
  } else {
    log_warning("the configuration stays as it was: " + latest.error().text());
  }
  const Result<> led = store::postgres::open_store(candidacy.url, tenure.epoch())
                           .and_then([&](std::unique_ptr<store::Store> store) {
                             return lead(directory, *store, std::move(policy), variant, &tenure);
                           });
  const bool may_pass =
      !led && (led.error().fault == Fault::Unreachable || led.error().fault == Fault::Stale);
  if (may_pass && led.error().place == store::Location{.url = candidacy.url}.text())
    step_down(led.error().text());
  return led;
}

Result<> serve(const os::ClusterDirectory& directory, Variant variant) {
  // Each should fail the one write, not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  const Result<os::Descriptor> lock = os::claim_pid_file(directory.pid_file("controller"));
  if (!lock) return fail(lock.error());
  if (variant.config_path.empty()) variant.config_path = directory.config();
  Result<Policy> policy = config::load_policy(variant.config_path, variant.defaults);
  if (!policy) return fail(policy.error());
  const Result<store::Location> location = store::Location::of(directory);
  if (!location) return fail(location.error());
  if (location->is_shared())
    return stand_for_election(candidacy_of(directory, location->url, *policy, variant), *policy, variant);
  return store::open_store(*location).and_then([&](std::unique_ptr<store::Store> store) {
    return lead(directory, *store, std::move(*policy), variant, nullptr);
  });
}

}  // namespace

int run(const os::ClusterDirectory& directory, const Variant& variant) {
  const Result<> served = serve(directory, variant);
  if (served) log_info("stopped");
  // Bare, since `gangway up` shows the log's last line as the cause.
  if (!served) os::write_all(STDERR_FILENO, served.error().text() + "\n");
  return served ? 0 : 1;
}

}  // namespace gangway::controller
