// Accepts connections, gives each a thread, and ends those that are past their deadlines.

#include "api/server.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "api/connection.h"
#include "api/service.h"
#include "cli/common/terminal.h"
#include "controller/http_process.h"
#include "net/server_certificate.h"
#include "os/clock.h"

namespace gangway::api {
namespace {

using controller::HttpProcess;

constexpr std::size_t kMostConnections = 1024;
// A connection's own, the one to the controller, and a pipe for a log.
constexpr rlim_t kDescriptorsEach = 4;
constexpr int kMillisecondsBetweenSweeps = 500;
// Where they share a core, the scheduler goes first.
constexpr int kNiceness = 5;

class Server {
 public:
  Server(const os::ClusterDirectory& directory, const std::string& certificates)
      : service_{directory.command_socket()} {
    if (!certificates.empty()) certificate_.emplace(certificates, "the API");
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    most_ = std::min<std::size_t>(kMostConnections, descriptors.rlim_cur / kDescriptorsEach);
  }

  // Until the controller has gone.
  void run() {
    for (;;) {
      std::array<pollfd, 2> watched{{{HttpProcess::kLifeline, POLLIN}, {HttpProcess::kListener, POLLIN}}};
      ::poll(watched.data(), watched.size(), connections_.empty() ? -1 : kMillisecondsBetweenSweeps);
      if (watched[0].revents != 0) return;
      sweep();
      if (watched[1].revents != 0) accept();
    }
  }

 private:
  void sweep() {
    const Duration now = os::monotonic_now();
    std::erase_if(connections_, [&](const std::weak_ptr<Connection>& known) {
      const auto connection = known.lock();
      if (connection && connection->deadline() > now) return false;
      if (connection) connection->cut();
      return true;
    });
  }

  // So that connections which say nothing, or have no token, cannot keep out those who have.
  bool make_room() {
    const auto idle = std::ranges::find_if(connections_, [](const std::weak_ptr<Connection>& known) {
      const auto connection = known.lock();
      if (connection && connection->is_serving_user()) return false;
      if (connection) connection->cut();
      return true;
    });
    if (idle == connections_.end()) return false;
    connections_.erase(idle);
    return true;
  }

  void accept() {
    os::Descriptor socket{::accept4(HttpProcess::kListener, nullptr, nullptr, SOCK_CLOEXEC)};
    if (!socket) return std::this_thread::sleep_for(Duration{10});
    if (connections_.size() >= most_ && !make_room()) return;
    if (certificate_) {
      if (const Result<> fresh = certificate_->refresh(); !fresh) cli::print_error(fresh.error().text());
      if (!certificate_->context()) return;
    }
    auto connection = std::make_shared<Connection>(std::move(socket),
                                                   certificate_ ? certificate_->context().get() : nullptr);
    connections_.push_back(connection);
    try {
      std::thread{[this, connection] { service_.serve(*connection); }}.detach();
    } catch (const std::system_error& failure) {
      cli::print_error(std::string{"an HTTP connection is dropped: "} + failure.what());
    }
  }

  Service service_;
  std::optional<net::ServerCertificate> certificate_;
  std::size_t most_ = 0;
  // The oldest first.
  std::vector<std::weak_ptr<Connection>> connections_;
};

}  // namespace

int server_main(int argc, char** argv) {
  if (argc != 3) {
    cli::print_error("gangwayd http: the controller starts this; give `gangway up` the option --http");
    return 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  // A reader of logs may hang on a mount, and nobody waits for it.
  std::signal(SIGCHLD, SIG_IGN);
  std::ignore = ::nice(kNiceness);
  Server server{os::ClusterDirectory{argv[1]}, argv[2]};
  server.run();
  // Its threads are still at work.
  std::_Exit(0);
}

}  // namespace gangway::api
