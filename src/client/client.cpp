#include "client/client.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <iterator>

#include "base/limits.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/cluster_directory.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/unix_socket.h"
#include "wire/call_key.h"
#include "wire/frame.h"

namespace gangway {
namespace {

using namespace std::chrono_literals;

constexpr Duration kDefaultPatience = 60s;
constexpr Duration kNoticeAfter = 1s;
constexpr Duration kFirstPause = 5ms;
constexpr Duration kLongestPause = 250ms;
// This host's controller may be frozen, and then closes nothing.
constexpr Duration kBetweenLooksForLeader = 1s;
// A reply is late after the client's patience, kept within these.
constexpr Duration kLateAtLeast = 3s;
constexpr Duration kLateAtMost = 10s;
constexpr std::size_t kMostDelayBytes = 1024;

template <class... Kinds>
bool is_one_of(const wire::Call& call) {
  return (std::holds_alternative<Kinds>(call) || ...);
}

bool changes_state(const wire::Call& call) {
  return is_one_of<wire::Submit, wire::SubmitAll, ControlJobs, wire::RunStep, ReleaseAllocation, ControlNodes,
                   EditPolicy>(call);
}

// Its answer may take as long as a job does.
bool waits_for_jobs(const wire::Call& call) {
  const auto* step = std::get_if<wire::RunStep>(&call);
  return is_one_of<wire::AwaitJob, wire::WatchJob>(call) || (step != nullptr && step->wait);
}

std::string default_socket() {
  if (auto given = os::variable("GANGWAY_SOCKET")) return std::move(*given);
  std::string own = os::ClusterDirectory::by_default().command_socket();
  if (os::variable("GANGWAY_DIR") || ::access(own.c_str(), F_OK) == 0) return own;
  std::string system = os::ClusterDirectory::of_system().command_socket();
  return ::access(system.c_str(), F_OK) == 0 ? system : own;
}

Result<Duration> default_patience() {
  const auto given = os::variable("GANGWAY_CONNECT_TIMEOUT");
  if (!given) return kDefaultPatience;
  if (const auto seconds = parse_number<std::uint32_t>(trim(*given))) return std::chrono::seconds{*seconds};
  return fail(Error{.place = "GANGWAY_CONNECT_TIMEOUT",
                    .problem = fmt::format("'{}' is not a number of seconds", *given),
                    .fix = "use a whole number, such as 60"});
}

// False if the time passed first.
bool await_socket(int socket, short events, Duration timeout) {
  pollfd watched{.fd = socket, .events = events};
  return ::poll(&watched, 1, static_cast<int>(timeout.count())) != 0;
}

// A listing that is sent again starts from its beginning; this drops what was seen, and joins the steps that
// came ahead of their job because they were too many for one page.
class PageSequence {
 public:
  explicit PageSequence(bool by_attempt) : by_attempt_{by_attempt} {}

  void restart() {
    early_steps_.clear();
    seen_before_restart_ = latest_;
  }

  // False if the page only leads up to the next.
  bool complete(wire::JobPage& page) {
    if (page.jobs.empty() && !page.steps.empty()) {
      std::ranges::move(page.steps, std::back_inserter(early_steps_));
      return false;
    }
    if (!early_steps_.empty()) {
      std::ranges::move(page.steps, std::back_inserter(early_steps_));
      page.steps = std::exchange(early_steps_, {});
    }
    std::erase_if(page.jobs, [&](const JobView& view) { return was_seen(view.job.id, view.job.attempt); });
    std::erase_if(page.steps, [&](const Step& step) { return was_seen(step.key.job, step.key.attempt); });
    if (!page.jobs.empty()) latest_ = place(page.jobs.back().job.id, page.jobs.back().job.attempt);
    return true;
  }

 private:
  using Place = std::pair<JobId, std::uint32_t>;

  [[nodiscard]] Place place(JobId id, std::uint32_t attempt) const { return {id, by_attempt_ ? attempt : 0}; }
  [[nodiscard]] bool was_seen(JobId id, std::uint32_t attempt) const {
    return place(id, attempt) <= seen_before_restart_;
  }

  bool by_attempt_;
  Place latest_{};
  Place seen_before_restart_{};
  std::vector<Step> early_steps_;
};

}  // namespace

struct Client::Connection {
  std::string path;
  Result<Duration> patience = default_patience();
  os::Descriptor socket;
  bool is_direct = true;
  wire::FrameReader input;

  wire::ClientMessage message;
  std::string key_stem;
  std::uint32_t keys_made = 0;
  bool unanswered = false;
  std::uint32_t sends = 0;
  // What `receive` returns next.
  std::optional<Result<std::string_view>> ready;

  // Since when the controller has been away, on the monotonic clock.
  std::optional<Duration> away_since;
  std::string_view trouble;
  Duration pause = kFirstPause;
  bool told_user = false;
  // Since when the controller has said that the call waits for something else.
  std::optional<Duration> delayed_since;

  std::function<void(const std::string&)> take_notice;
  // A command may try a job before it submits it.
  std::vector<std::string> notices_printed;

  [[nodiscard]] Duration late_after() const { return std::clamp(*patience, kLateAtLeast, kLateAtMost); }

  std::string new_key() {
    return key_stem.empty() ? wire::new_call_key() : key_stem + std::to_string(keys_made++);
  }

  void disconnect() {
    socket.close();
    input = {};
  }

  void give_up(Fault fault, std::string problem, std::string fix) {
    if (sends > 0 && changes_state(message.call)) {
      fix = "the request may have been carried out, so look before you repeat it";
    }
    disconnect();
    ready = fail(fault, std::move(problem), std::move(fix));
  }

  void lose(std::string_view why, Duration silent_for = {}) {
    disconnect();
    trouble = why;
    if (!away_since) away_since = os::monotonic_now() - silent_for;
    const Duration away = os::monotonic_now() - *away_since;
    // A job outlasts any outage, and so does a wait for its end that has begun.
    const bool awaits_end = sends > 0 && is_one_of<wire::AwaitJob>(message.call);
    if (away >= *patience && !awaits_end) {
      const bool has_joined = ::access((os::parent_directory(path) + "/relay.sock").c_str(), F_OK) == 0;
      give_up(Fault::Unreachable,
              has_joined ? "this host cannot reach the controller, and `gangway doctor` says why"
                         : fmt::format("the controller at {} {}", path, trouble),
              has_joined ? "" : "start it with `gangway up`, or see its log");
    } else if (away >= kNoticeAfter && !std::exchange(told_user, true) && ::isatty(STDERR_FILENO) != 0) {
      os::write_all(STDERR_FILENO, fmt::format("gangway: the controller {}; waiting for it\n", trouble));
    }
  }

  // It is there only on a controller's host, while another controller leads.
  [[nodiscard]] Result<os::Descriptor> connect_to_leader() const {
    const os::ClusterDirectory directory{os::parent_directory(os::parent_directory(path))};
    return directory.command_socket() == path ? os::connect_unix(directory.leader_socket()) : fail(Error{});
  }

  // A controller that stops leaves its socket, and only `gangway down` removes it.
  void connect() {
    Result<os::Descriptor> connected = connect_to_leader();
    is_direct = !connected;
    if (is_direct) connected = os::connect_unix(path);
    if (connected) {
      socket = std::move(*connected);
    } else if (errno == ENOENT || errno == ENOTDIR) {
      give_up(Fault::Unreachable, fmt::format("no cluster is up at {}", path),
              "start one with eval \"$(gangway up)\", or set GANGWAY_SOCKET");
    } else if (errno == ECONNREFUSED || errno == EINTR) {
      lose("is not running");
    } else {
      give_up(Fault::Unreachable, connected.error().problem, "check GANGWAY_SOCKET");
    }
  }

  void try_to_send() {
    message.key.resent = sends > 0 || !key_stem.empty();
    const std::string frame = wire::frame(message);
    if (frame.size() - wire::kFrameHeaderBytes > kMaxMessageBytes) {
      return give_up(Fault::TooLarge,
                     fmt::format("a request of {} bytes is past the limit of {} MiB", frame.size(),
                                 kMaxMessageBytes >> 20U),
                     "put large input in a file that the job reads");
    }
    if (!socket) connect();
    if (!socket || !write(frame)) return;
    ++sends;
    // The controller is there, even if it has no room for another waiting caller yet.
    if (waits_for_jobs(message.call)) away_since.reset();
  }

  bool write(std::string_view bytes) {
    while (!bytes.empty() && socket) {
      const ssize_t count = ::send(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count >= 0) {
        bytes.remove_prefix(static_cast<std::size_t>(count));
      } else if (errno != EAGAIN && errno != EINTR) {
        lose_to_hang_up();
      } else if (!await_socket(socket.get(), POLLOUT, late_after())) {
        lose("does not answer", late_after());
      }
    }
    return bytes.empty();
  }

  void lose_to_hang_up() { lose("is restarting, or has too many of your commands connected"); }

  void pause_and_send() {
    ::poll(nullptr, 0, static_cast<int>(pause.count()));
    pause = std::min(2 * pause, kLongestPause);
    try_to_send();
  }

  // False if nothing had come.
  bool read() {
    std::array<char, std::size_t{64} << 10U> block;  // NOLINT(*-member-init)
    const ssize_t count = ::recv(socket.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (count > 0) input.append({block.data(), static_cast<std::size_t>(count)});
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) lose_to_hang_up();
    return count > 0;
  }

  // False if the frame is an answer, and does not only say why there is none yet.
  bool takes_as_delay(std::string_view frame) {
    if (frame.size() > kMostDelayBytes) return false;
    const Result<wire::Answer<Done>> answer = wire::decode<wire::Answer<Done>>(frame);
    if (!answer || !answer->more || !answer->error) return false;
    const Error& why = *answer->error;
    if (!delayed_since) delayed_since = os::monotonic_now();
    if (os::monotonic_now() - *delayed_since >= *patience) {
      give_up(why.fault, why.problem, why.fix);
    } else if (!std::exchange(told_user, true) && ::isatty(STDERR_FILENO) != 0) {
      os::write_all(STDERR_FILENO, fmt::format("gangway: {}; waiting for it\n", why.problem));
    }
    return true;
  }

  bool has_answer() {
    while (!ready) {
      const auto frame = input.next();
      if (!frame) give_up(frame.error().fault, frame.error().problem, "ask for less at once");
      if (!frame || !*frame) break;
      away_since.reset();
      pause = kFirstPause;
      if (!takes_as_delay(**frame)) ready = **frame;
    }
    return ready.has_value();
  }

  void await_answer() {
    for (Duration silence{}; !has_answer();) {
      if (!socket) {
        silence = {};
        pause_and_send();
      } else if (await_socket(socket.get(), POLLIN, kBetweenLooksForLeader)) {
        silence = {};
        read();
      } else if (is_direct && connect_to_leader()) {
        lose("has been replaced");
      } else if (silence += kBetweenLooksForLeader;
                 silence >= late_after() && !waits_for_jobs(message.call)) {
        lose("does not answer", silence);
      }
    }
  }
};

Client::Client() : Client{default_socket()} {}
Client::Client(std::string socket_path) : connection_{std::make_unique<Connection>()} {
  connection_->path = std::move(socket_path);
}
Client::~Client() = default;
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;

Result<> Client::send(wire::Call request) {
  Connection& link = *connection_;
  if (!link.patience) return fail(link.patience.error());
  if (link.unanswered) link.disconnect();
  link.message.key.value = changes_state(request) ? link.new_key() : std::string{};
  link.message.call = std::move(request);
  link.unanswered = true;
  link.sends = 0;
  link.ready.reset();
  link.away_since.reset();
  link.delayed_since.reset();

  link.try_to_send();
  while (!link.socket && !link.ready) link.pause_and_send();
  if (link.ready) return fail(link.ready->error());
  return {};
}

Result<std::string_view> Client::next_frame() {
  Connection& link = *connection_;
  if (!link.unanswered) return fail(Fault::Invalid, "no call is waiting for an answer");
  link.await_answer();
  // A failure stands until the next call.
  return *link.ready ? *std::exchange(link.ready, std::nullopt) : *link.ready;
}

void Client::end_call() { connection_->unanswered = false; }

void Client::tell(const std::vector<std::string>& notices) {
  Connection& link = *connection_;
  for (const std::string& notice : notices) {
    if (link.take_notice) {
      link.take_notice(notice);
    } else if (!contains(link.notices_printed, notice)) {
      link.notices_printed.push_back(notice);
      for (const std::string_view line : split(notice, '\n'))
        os::write_all(STDERR_FILENO, fmt::format("{}: {}\n", program_invocation_short_name, line));
    }
  }
}

void Client::on_notice(std::function<void(const std::string&)> take) {
  connection_->take_notice = std::move(take);
}

bool Client::poll_answer() {
  Connection& link = *connection_;
  if (!link.unanswered) return false;
  while (!link.has_answer() && link.socket && link.read()) {
  }
  if (!link.socket && !link.ready) link.try_to_send();
  return link.ready.has_value();
}

Result<> Client::each_page(wire::Call listing, const std::function<void(wire::JobPage&)>& visit) {
  const auto* history = std::get_if<wire::ListHistory>(&listing);
  PageSequence sequence{history != nullptr && history->all_attempts};
  if (auto sent = send(std::move(listing)); !sent) return sent;
  for (std::uint32_t sends = connection_->sends; connection_->unanswered;) {
    Result<wire::JobPage> page = receive<wire::JobPage>();
    if (!page) return fail(page.error());
    if (std::exchange(sends, connection_->sends) != connection_->sends) sequence.restart();
    if (sequence.complete(*page)) visit(*page);
  }
  return {};
}

int Client::descriptor() const { return connection_->socket.get(); }
void Client::set_patience(Duration patience) { connection_->patience = patience; }
void Client::set_token(std::string token) { connection_->message.token = std::move(token); }
void Client::set_key_stem(std::string stem) {
  connection_->key_stem = std::move(stem);
  connection_->keys_made = 0;
}
const std::string& Client::socket_path() const { return connection_->path; }

}  // namespace gangway
