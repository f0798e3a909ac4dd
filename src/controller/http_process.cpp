#include "controller/http_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/text.h"
#include "controller/log.h"
#include "net/certificates.h"
#include "net/server_certificate.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/host_name.h"
#include "os/http_settings.h"
#include "os/paths.h"
#include "os/process.h"
#include "os/spawn.h"
#include "os/tcp_socket.h"

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPauseBeforeRespawn = 1s;
// The child of a controller that was killed has the port for a moment longer.
constexpr int kTriesForPort = 200;
constexpr Duration kBetweenTries = 10ms;
// The most that all browsers take.
constexpr Duration kCertificateLife = std::chrono::days{825};
constexpr Duration kRenewWithin = std::chrono::days{90};

Result<os::Descriptor> listen_patiently(const os::Endpoint& endpoint) {
  for (int tries = 1;; ++tries) {
    Result<os::Descriptor> listener = os::listen_tcp(endpoint);
    if (listener || errno != EADDRINUSE || tries == kTriesForPort) return listener;
    std::this_thread::sleep_for(kBetweenTries);
  }
}

// Port 0 takes the last run's port if it can, so that GANGWAY_URL outlives a restart.
Result<os::Descriptor> listen_on(const os::Endpoint& endpoint, const std::string& earlier_url) {
  const auto earlier = parse_number<std::uint16_t>(split(earlier_url, ':').back());
  if (endpoint.port == 0 && earlier) {
    if (auto listener = listen_patiently({endpoint.host, *earlier})) return listener;
  }
  return listen_patiently(endpoint);
}

// Returns its folder. Clients are given a copy of the certificate to trust.
Result<std::string> own_certificate(const os::ClusterDirectory& directory, const std::string& host) {
  std::string folder = directory.state() + "/http";
  std::vector<std::string> hosts{host};
  for (const std::string& other : {os::host_name(), os::own_address().value_or(host),
                                   std::string{"localhost"}, std::string{"127.0.0.1"}}) {
    if (!contains(hosts, other)) hosts.push_back(other);
  }
  Result<std::string> certificate = os::read_file(folder + "/tls.crt");
  if (!certificate || !net::covers(*certificate, {host}, os::now() + kRenewWithin)) {
    const std::string key = net::new_key();
    certificate = net::self_signed(key, hosts, os::now(), kCertificateLife);
    const Result<> saved =
        certificate.and_then([&](const std::string&) { return os::make_directories(folder, 0700); })
            .and_then([&] { return os::replace_file(folder + "/tls.key", key, 0600); })
            .and_then([&] { return os::replace_file(folder + "/tls.crt", *certificate, 0644); });
    if (!saved) return fail(saved.error());
  }
  return os::replace_file(directory.run() + "/http.crt", *certificate, 0644).map([&] { return folder; });
}

}  // namespace

Result<std::unique_ptr<HttpProcess>> HttpProcess::start(net::Loop& loop,
                                                        const os::ClusterDirectory& directory) {
  const Result<os::HttpSettings> settings = os::HttpSettings::load(directory);
  if (!settings) return fail(settings.error());
  if (settings->address.empty()) {
    ::unlink(os::http_url_file(directory).c_str());
    return nullptr;
  }
  const Result<os::Endpoint> asked = os::Endpoint::parse(settings->address, os::kHttpPort);
  Result<os::Descriptor> listener =
      asked.and_then([&](const os::Endpoint& at) { return listen_on(at, os::http_url(directory)); });
  if (!listener) {
    listener.error().fix = "give --http another address, or 'off'";
    return fail(listener.error());
  }
  const Result<os::Endpoint> bound = os::local_endpoint(listener->get());
  if (!bound) return fail(bound.error());
  const bool is_everywhere = bound->host == "0.0.0.0" || bound->host == "::";
  const os::Endpoint reached{is_everywhere ? os::host_name() : asked->host, bound->port};

  const bool is_loopback = bound->host.starts_with("127.") || bound->host == "::1";
  const Result<std::string> certificates = settings->certificates.empty() && !is_loopback
                                               ? own_certificate(directory, reached.host)
                                               : settings->certificates;
  if (!certificates) return fail(certificates.error());
  if (!certificates->empty()) {
    if (auto usable = net::ServerCertificate{*certificates, "the API"}.refresh(); !usable)
      return fail(usable.error());
  }

  const std::string url = fmt::format("{}://{}", certificates->empty() ? "http" : "https", reached.text());
  auto process = std::make_unique<HttpProcess>(
      loop,
      std::vector<std::string>{os::program_directory().value_or("") + "/gangwayd", "http", directory.root,
                               *certificates},
      std::move(*listener));
  const Result<> started = process->spawn().and_then(
      [&] { return os::replace_file(os::http_url_file(directory), url + '\n', 0644); });
  if (!started) return fail(started.error());
  log_info("the API and the dashboard are at " + url);
  return process;
}

Result<> HttpProcess::spawn() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return os::system_failure("cannot make a socket");
  os::Descriptor own{ends[0]};
  const os::Descriptor childs{ends[1]};

  const std::vector<char*> arguments = os::pointers_to(command_);
  static_assert(kLifeline == 0 && kListener == 3);
  const std::optional<pid_t> child =
      os::spawn({.program = arguments.front(),
                 .arguments = arguments.data(),
                 .environment = environ,
                 .descriptors = {childs.get(), os::kNothing, STDERR_FILENO, listener_.get()}});
  if (!child) return os::system_failure("cannot run " + command_.front());
  child_ = *child;

  lifeline_.emplace(loop_, std::move(own),
                    net::Channel::Handlers{
                        .on_message = [](std::string_view) {},
                        .on_closed = [this](const Error&) { spawn_later("the HTTP server has ended"); }});
  return {};
}

void HttpProcess::spawn_later(const std::string& why) {
  log_warning(why + ", and is started again");
  timer_.after(kPauseBeforeRespawn, [this] {
    end_child();
    if (const Result<> spawned = spawn(); !spawned) spawn_later(spawned.error().text());
  });
}

void HttpProcess::end_child() {
  lifeline_.reset();
  if (child_ <= 0) return;
  ::kill(child_, SIGKILL);
  ::waitpid(std::exchange(child_, 0), nullptr, 0);
}

}  // namespace gangway::controller
