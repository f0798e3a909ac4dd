#include "net/loop.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cerrno>
#include <list>

#include "net/tls.h"
#include "wire/frame.h"

namespace gangway::net {
namespace {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Watched = asio::posix::basic_stream_descriptor<Executor>;
using Alarm = asio::basic_waitable_timer<std::chrono::steady_clock,
                                         asio::wait_traits<std::chrono::steady_clock>, Executor>;
using Signals = asio::basic_signal_set<Executor>;
using ErrorCode = boost::system::error_code;

// Each channel and listener does a bounded share of work per turn of the loop, so that none starves another.
constexpr std::size_t kBytesPerTurn = std::size_t{128} << 10U;
constexpr int kConnectionsPerTurn = 64;
constexpr Duration kPauseWithoutDescriptors{20};
// The clock counts nanoseconds, which a longer delay could overflow.
constexpr Duration kLongestDelay = std::chrono::hours{24 * 365 * 100};

void await_signal(Signals& signals, const std::function<void(int)>& handler) {
  signals.async_wait([&signals, handler](const ErrorCode& failure, int signal) {
    if (failure) return;
    await_signal(signals, handler);
    handler(signal);
  });
}

bool may_try_again() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

struct Loop::Inner {
  asio::io_context context{1};
  std::list<Signals> signals;
  // Shared by all channels, so that an idle one holds no buffer.
  std::vector<char> block = std::vector<char>(kBytesPerTurn);
};

Loop::Loop() : inner_{std::make_unique<Inner>()} {}
Loop::~Loop() = default;

void Loop::run() {
  const auto busy = asio::make_work_guard(inner_->context);
  inner_->context.run();
  inner_->context.restart();
}

void Loop::stop() { inner_->context.stop(); }

void Loop::post(std::function<void()> work) { asio::post(inner_->context, std::move(work)); }

void Loop::on_signals(const std::vector<int>& signals, const std::function<void(int)>& handler) {
  Signals& set = inner_->signals.emplace_back(inner_->context.get_executor());
  for (const int signal : signals) set.add(signal);
  await_signal(set, handler);
}

asio::io_context& Loop::context() { return inner_->context; }

struct Timer::Inner {
  Alarm alarm;
  // A wait that has already fired cannot be cancelled, so each checks that it is still the latest.
  std::uint64_t setting = 0;
};

Timer::Timer(Loop& loop) : inner_{std::make_shared<Inner>(Alarm{loop.inner_->context.get_executor()})} {}
Timer::~Timer() { cancel(); }

void Timer::after(Duration delay, std::function<void()> work) {
  inner_->alarm.expires_after(std::clamp(delay, Duration{}, kLongestDelay));
  inner_->alarm.async_wait(
      [inner = inner_, setting = ++inner_->setting, work = std::move(work)](const ErrorCode& /*failure*/) {
        if (inner->setting == setting) work();
      });
}

void Timer::cancel() {
  ++inner_->setting;
  inner_->alarm.cancel();
}

struct Listener::Inner : std::enable_shared_from_this<Inner> {
  Inner(const Executor& executor, int fd, std::function<void(os::Descriptor)> handler)
      : socket{executor, fd}, pause{executor}, on_connection{std::move(handler)} {}

  auto accept_later() {
    return [self = shared_from_this()](const ErrorCode& /*failure*/) { self->accept(); };
  }

  void accept() {
    for (int count = 0; count < kConnectionsPerTurn && socket.is_open(); ++count) {
      os::Descriptor connection{::accept4(socket.native_handle(), nullptr, nullptr, SOCK_CLOEXEC)};
      if (connection) {
        on_connection(std::move(connection));
      } else if (may_try_again() || errno == ECONNABORTED) {
        break;
      } else {
        pause.expires_after(kPauseWithoutDescriptors);
        pause.async_wait(accept_later());
        return;
      }
    }
    if (socket.is_open()) socket.async_wait(Watched::wait_read, accept_later());
  }

  Watched socket;
  Alarm pause;
  std::function<void(os::Descriptor)> on_connection;
};

Listener::Listener(Loop& loop, os::Descriptor listening, std::function<void(os::Descriptor)> on_connection)
    : inner_{std::make_shared<Inner>(loop.inner_->context.get_executor(), listening.release(),
                                     std::move(on_connection))} {
  inner_->socket.non_blocking(true);
  inner_->socket.async_wait(Watched::wait_read, inner_->accept_later());
}

Listener::~Listener() {
  ErrorCode ignored;
  inner_->socket.close(ignored);
}

struct Channel::Inner : std::enable_shared_from_this<Inner> {
  Inner(Loop::Inner& owner, int fd, std::unique_ptr<TlsSession> session, Handlers given)
      : loop{owner},
        socket{owner.context.get_executor(), fd},
        tls{std::move(session)},
        handlers{std::make_shared<Handlers>(std::move(given))} {}

  [[nodiscard]] bool may_deliver() const { return socket.is_open() && !paused; }

  auto read_later() {
    read_scheduled = true;
    return [self = shared_from_this()](const ErrorCode& /*failure*/ = {}) {
      self->read();
      self->read_scheduled = false;
      if (self->may_deliver()) self->await_input();
    };
  }

  void await_input() { socket.async_wait(Watched::wait_read, read_later()); }

  void read() {
    // Messages that came before a pause go first.
    deliver();
    if (!may_deliver()) return;
    const ssize_t count = ::recv(socket.native_handle(), loop.block.data(), loop.block.size(), MSG_DONTWAIT);
    if (count < 0 && may_try_again()) return;
    if (count == 0) errno = write_error;
    if (count <= 0 && tls && errno != 0)
      return close(os::system_failure("the connection has failed").value());
    if (count <= 0) return close({.fault = Fault::Unreachable, .problem = "the connection has closed"});
    const std::string_view bytes{loop.block.data(), static_cast<std::size_t>(count)};
    if (!tls) {
      input.append(bytes);
    } else if (const Result<> read = read_encrypted(bytes); !read) {
      return close(read.error());
    }
    deliver();
    if (may_deliver() && input.pending() > 0 && handlers->on_partial) std::shared_ptr {
        handlers
      } -> on_partial(input.pending());
  }

  Result<> read_encrypted(std::string_view bytes) {
    const bool was_holding = tls->held() != 0;
    const Result<std::string> plain = tls->decrypt(bytes);
    // After a failure, this tells the peer why.
    put(tls->take_output());
    if (!plain) return fail(plain.error());
    input.append(*plain);
    if (was_holding && tls->held() == 0 && output.empty() && handlers->on_drained) std::shared_ptr {
        handlers
      } -> on_drained();
    return {};
  }

  void put(std::string_view bytes) {
    if (bytes.empty()) return;
    if (!output.empty()) {
      output += bytes;
      return;
    }
    output = write(bytes);
    if (!output.empty()) await_room();
  }

  void deliver() {
    while (may_deliver()) {
      const auto message = input.next();
      if (!message) return close(message.error());
      if (!*message) break;
      std::shared_ptr { handlers } -> on_message(**message);
    }
    if (input.pending() == 0) std::exchange(input, {});
  }

  void close(const Error& why) {
    ErrorCode ignored;
    socket.close(ignored);
    std::shared_ptr { handlers } -> on_closed(why);
  }

  // Returns what the socket did not take. After an error that is nothing: the reading side reports it.
  std::string_view write(std::string_view bytes) {
    const ssize_t count =
        ::send(socket.native_handle(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) return bytes.substr(static_cast<std::size_t>(count));
    if (may_try_again()) return bytes;
    write_error = errno;
    ::shutdown(socket.native_handle(), SHUT_RDWR);
    return {};
  }

  void await_room() {
    socket.async_wait(Watched::wait_write, [self = shared_from_this()](const ErrorCode& /*failure*/) {
      if (self->socket.is_open()) self->write_backlog();
    });
  }

  void write_backlog() {
    written = output.size() - write(std::string_view{output}.substr(written)).size();
    if (written > output.size() / 2) output = output.substr(std::exchange(written, 0));
    if (!output.empty()) return await_room();
    output.shrink_to_fit();
    if (handlers->on_drained && (!tls || tls->held() == 0)) std::shared_ptr {
        handlers
      } -> on_drained();
  }

  Loop::Inner& loop;
  Watched socket;
  std::unique_ptr<TlsSession> tls;
  // Shared with the call of one, during which they may be replaced.
  std::shared_ptr<Handlers> handlers;
  // A refused connection may show only to the first write.
  int write_error = 0;
  wire::FrameReader input;
  std::string output;
  std::size_t written = 0;
  bool paused = false;
  bool read_scheduled = false;
};

Channel::Channel(Loop& loop, os::Descriptor socket, Handlers handlers)
    : Channel{loop, std::move(socket), nullptr, std::move(handlers)} {}

Channel::Channel(Loop& loop, os::Descriptor socket, std::unique_ptr<TlsSession> tls, Handlers handlers)
    : inner_{std::make_shared<Inner>(*loop.inner_, socket.release(), std::move(tls), std::move(handlers))} {
  if (inner_->tls) inner_->put(inner_->tls->take_output());
  // The first message is usually there already.
  asio::post(loop.inner_->context, inner_->read_later());
}

Channel::Channel(Channel&& other, Handlers handlers) : inner_{std::move(std::move(other).inner_)} {
  inner_->handlers = std::make_shared<Handlers>(std::move(handlers));
}

Channel::~Channel() {
  ErrorCode ignored;
  if (inner_) inner_->socket.close(ignored);
}

const Identity* Channel::peer() const {
  if (!inner_->tls) return nullptr;
  const std::optional<Identity>& shown = inner_->tls->peer();
  return shown ? &*shown : nullptr;
}

void Channel::send(std::string_view frames) {
  if (!inner_->socket.is_open()) return;
  if (!inner_->tls) return inner_->put(frames);
  inner_->tls->encrypt(frames);
  inner_->put(inner_->tls->take_output());
}

std::size_t Channel::backlog() const {
  return inner_->output.size() - inner_->written + (inner_->tls ? inner_->tls->held() : 0);
}

bool Channel::peer_has_gone() const {
  pollfd watched{.fd = inner_->socket.native_handle(), .events = POLLRDHUP};
  return !inner_->socket.is_open() || ::poll(&watched, 1, 0) > 0;
}

void Channel::pause_reading(bool paused) {
  inner_->paused = paused;
  if (!paused && !inner_->read_scheduled) asio::post(inner_->loop.context, inner_->read_later());
}

}  // namespace gangway::net
