#include "keeper/step_display.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/environment_block.h"
#include "base/secret.h"
#include "client/display_tunnel.h"
#include "client/x11_protocol.h"

namespace gangway::keeper {
namespace {

namespace stream = wire::stream;

// sshd's begin at 10.
constexpr std::uint32_t kFirstDisplay = 100;
constexpr std::uint32_t kLastDisplay = 1099;
// Anyone on the node can connect, so those that have shown no cookie are few, and make way for newer ones.
constexpr std::ptrdiff_t kMostStrangers = 64;
// As many as an X server takes by default.
constexpr std::size_t kMostClients = 256;
constexpr std::size_t kLongestOpening = 1024;
constexpr Duration kLeastPatience = std::chrono::seconds{60};

void turn_on(int socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket, level, option, &on, sizeof on);
}

}  // namespace

struct StepDisplay::XClient {
  XClient(EventLoop& loop, os::Descriptor socket, std::function<void()> on_ready)
      : local{loop, std::move(socket), std::move(on_ready)}, patience{loop} {}

  Watch local;
  std::string opening;
  // Once it has shown the cookie.
  std::optional<DisplayTunnel> tunnel;
  std::optional<Watch> link;
  Alarm patience;
};

StepDisplay::StepDisplay(EventLoop& loop, ScratchSpace& scratch, Call call_client)
    : loop_{loop}, scratch_{scratch}, call_client_{std::move(call_client)} {}

StepDisplay::~StepDisplay() {
  if (!directory_.empty()) scratch_.discard(directory_);
}

Result<> StepDisplay::open(wire::KeeperLaunch& launch) {
  patience_ = std::max(launch.relay_patience, kLeastPatience);
  cookie_.resize(x11::kCookieBytes);
  if (::getrandom(cookie_.data(), cookie_.size(), 0) != std::ssize(cookie_))
    return os::system_failure("cannot make a cookie");
  return listen().and_then([&](std::uint32_t display) {
    return write_cookie(launch, display).map([&](const std::string& path) {
      Variables own;
      // As "localhost" it would first be looked for at ::1, where anyone may listen.
      own.set("DISPLAY", fmt::format("127.0.0.1:{}.{}", display, launch.display->screen));
      own.set("XAUTHORITY", path);
      launch.environment = own.over(launch.environment);
    });
  });
}

Result<std::uint32_t> StepDisplay::listen() {
  for (std::uint32_t display = kFirstDisplay; display <= kLastDisplay; ++display) {
    os::Descriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    turn_on(socket.get(), SOL_SOCKET, SO_REUSEADDR);
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(static_cast<std::uint16_t>(x11::kFirstPort + display)),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
        ::listen(socket.get(), SOMAXCONN) == 0) {
      acceptor_.emplace(loop_, std::move(socket),
                        [this](os::Descriptor client) { greet(std::move(client)); });
      return display;
    }
    if (errno != EADDRINUSE) return os::system_failure("cannot listen on loopback");
  }
  return fail(Fault::Busy, fmt::format("displays {} to {} are all in use", kFirstDisplay, kLastDisplay));
}

// In a directory of the user's, since xauth makes its locks beside the file.
Result<std::string> StepDisplay::write_cookie(const wire::KeeperLaunch& launch, std::uint32_t display) {
  const StepKey& key = launch.key;
  Result<std::string> made =
      scratch_.make(launch.display->tmp_place, launch.display->tmp_tag,
                    fmt::format("x11.{}.{}.{}", number(key.job), key.attempt, number(key.step)), launch.user);
  if (!made) return made;
  directory_ = *made;
  std::string path = directory_ + "/Xauthority";
  const os::Descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600)};
  const x11::Authority entry{
      .number = std::to_string(display), .method = std::string{x11::kCookieMethod}, .cookie = cookie_};
  if (!file || !os::write_all(file.get(), x11::to_bytes(entry)) ||
      (launch.user.uid != ::geteuid() && ::fchown(file.get(), launch.user.uid, launch.user.gid) != 0)) {
    return os::system_failure("cannot write " + path);
  }
  return path;
}

void StepDisplay::greet(os::Descriptor socket) {
  const auto is_stranger = [](const auto& entry) { return !entry.second->tunnel; };
  if (std::ranges::count_if(clients_, is_stranger) >= kMostStrangers)
    clients_.erase(std::ranges::find_if(clients_, is_stranger));
  if (clients_.size() >= kMostClients + kMostStrangers) return;
  turn_on(socket.get(), IPPROTO_TCP, TCP_NODELAY);
  const std::uint64_t number = next_client_++;
  clients_[number] = std::make_unique<XClient>(loop_, std::move(socket), [this, number] {
    clients_.at(number)->tunnel ? carry(number) : check_cookie(number);
  });
  clients_[number]->local.want(EPOLLIN);
  await_link(number);
}

void StepDisplay::await_link(std::uint64_t number) {
  clients_.at(number)->patience.after(patience_, [this, number] { clients_.erase(number); });
}

void StepDisplay::check_cookie(std::uint64_t number) {
  XClient& client = *clients_.at(number);
  std::string& opening = client.opening;
  // No further than the opening, since all after it is for the server.
  std::string block(x11::opening_size(opening) - opening.size(), '\0');
  const ssize_t count = ::recv(client.local.fd(), block.data(), block.size(), 0);
  if (count < 0 && errno == EAGAIN) return;
  if (count > 0) opening.append(block, 0, static_cast<std::size_t>(count));
  if (count <= 0 || x11::opening_size(opening) > kLongestOpening) {
    clients_.erase(number);
    return;
  }
  if (opening.size() < x11::opening_size(opening)) return;
  std::string greeting = opening.substr(0, x11::kGreetingBytes);
  // Clients leave the padding as it happens to be.
  const std::string wanted = x11::opening(greeting, cookie_);
  const std::size_t cookie_at = wanted.size() - cookie_.size();
  if (opening.size() != wanted.size() || !is_same_secret(opening.substr(cookie_at), cookie_)) {
    send_some(
        client.local.fd(),
        x11::refusal(greeting, "This display is a job's, and takes only the cookie in its $XAUTHORITY\n"));
    clients_.erase(number);
    return;
  }
  client.tunnel.emplace(DisplayTunnel::End::Node);
  call_client_({number, std::move(greeting)});
}

void StepDisplay::attach(std::uint64_t x_client, os::Descriptor link) {
  const auto found = clients_.find(x_client);
  if (found == clients_.end() || !found->second->tunnel) {
    const Error error{.fault = Fault::UnknownStep, .problem = "the X client has gone"};
    send_some(link.get(), wire::frame(stream::ToClient{stream::Refused{error}}));
    return;
  }
  XClient& client = *found->second;
  client.patience.cancel();
  client.link.emplace(loop_, std::move(link), [this, x_client] { carry(x_client); });
  client.tunnel->begin_link();
  carry(x_client);
}

void StepDisplay::carry(std::uint64_t number) {
  XClient& client = *clients_.at(number);
  const DisplayTunnel::State state =
      client.tunnel->turn(client.local.fd(), client.link ? client.link->fd() : -1);
  if (state == DisplayTunnel::State::Over) {
    clients_.erase(number);
    return;
  }
  if (state == DisplayTunnel::State::LinkBroke) {
    client.link.reset();
    await_link(number);
  }
  client.local.want(static_cast<std::uint32_t>(client.tunnel->local_events()));
  if (client.link) client.link->want(static_cast<std::uint32_t>(client.tunnel->link_events()));
}

}  // namespace gangway::keeper
