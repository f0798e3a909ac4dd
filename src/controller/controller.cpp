#include "controller/controller.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "config/config.h"
#include "controller/log.h"
#include "controller/server.h"
#include "os/pid_file.h"
#include "store/sqlite/sqlite_store.h"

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

Result<> serve(const os::ClusterDirectory& directory, Variant variant) {
  // Each should fail the one write, not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  const Result<os::Descriptor> lock = os::claim_pid_file(directory.pid_file("controller"));
  if (!lock) return fail(lock.error());
  if (variant.config_path.empty()) variant.config_path = directory.config();
  Result<Policy> policy = config::load_policy(variant.config_path, variant.defaults);
  if (!policy) return fail(policy.error());
  const auto store = store::sqlite::open_store(directory.store());
  if (!store) return fail(store.error());

  net::Loop loop;
  Result<std::unique_ptr<Server>> server;
  loop.on_signals({SIGHUP, SIGINT, SIGTERM},
                  [&](int signal) { signal == SIGHUP ? (*server)->reload() : (*server)->stop(); });
  server = Server::start(loop, directory, **store, std::move(*policy),
                         {.descriptors = descriptors_for_connections()}, variant);
  if (!server) return fail(server.error());
  loop.run();
  log_info("stopped");
  return {};
}

}  // namespace

int run(const os::ClusterDirectory& directory, const Variant& variant) {
  const Result<> served = serve(directory, variant);
  // Bare, since `gangway up` shows the log's last line as the cause.
  if (!served) os::write_all(STDERR_FILENO, served.error().text() + "\n");
  return served ? 0 : 1;
}

}  // namespace gangway::controller
