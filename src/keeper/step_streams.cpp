#include "keeper/step_streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/overloaded.h"
#include "keeper/sockets.h"

namespace gangway::keeper {
namespace {

namespace stream = wire::stream;
using Kind = wire::TaskStream::Kind;

constexpr Duration kTimeToAttach = std::chrono::seconds{60};
constexpr Duration kTimeToComeBack{300};
// The client is told of the end when the controller has it, so that its next command sees it too.
constexpr Duration kTimeForController = std::chrono::seconds{2};
// As much as an ordinary user can make a pipe hold.
constexpr std::size_t kMostLeftInPipe = std::size_t{1} << 20U;

struct Terminal {
  os::Descriptor master;
  os::Descriptor slave;
};

Result<Terminal> open_terminal(const wire::KeeperLaunch& launch, bool bare) {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Terminal terminal{.master = os::Descriptor{::posix_openpt(kFlags)}};
  if (terminal.master && ::unlockpt(terminal.master.get()) == 0) {
    terminal.slave = os::Descriptor{::ioctl(terminal.master.get(), TIOCGPTPEER, kFlags)};
  }
  if (!terminal.slave) return os::system_failure("cannot open a terminal");
  const winsize size{.ws_row = launch.terminal_rows, .ws_col = launch.terminal_columns};
  ::ioctl(terminal.master.get(), TIOCSWINSZ, &size);
  if (termios modes{}; bare && ::tcgetattr(terminal.slave.get(), &modes) == 0) {
    ::cfmakeraw(&modes);
    ::tcsetattr(terminal.slave.get(), TCSANOW, &modes);
  }
  return terminal;
}

// A task can open /dev/stdout only if it owns what is behind it.
Result<os::Descriptor> given_to(std::uint32_t uid, os::Descriptor end) {
  if (!end || (uid != ::geteuid() && ::fchown(end.get(), uid, static_cast<gid_t>(-1)) != 0)) {
    return os::system_failure("cannot hand a stream to the task");
  }
  return end;
}

os::Descriptor copy_of(int fd) { return os::Descriptor{::fcntl(fd, F_DUPFD_CLOEXEC, 0)}; }

}  // namespace

StepStreams::StepStreams(EventLoop& loop, ScratchSpace& scratch, wire::KeeperLaunch& launch, Control control)
    : loop_{loop},
      owner_{launch.user.uid},
      ticket_{launch.ticket},
      relay_patience_{launch.relay_patience},
      control_{std::move(control)},
      running_tasks_{launch.tasks.size()},
      patience_{loop},
      finish_{loop} {
  add(stream::Begun{});
  patience_.after(std::max(kTimeToAttach, relay_patience_), [this] { abandon(); });
  if (!launch.pmi.empty() && !launch.tasks.empty()) open_pmi(launch);
  if (launch.display && launch.refusal.empty()) open_display(scratch, launch);
}

void StepStreams::open_display(ScratchSpace& scratch, wire::KeeperLaunch& launch) {
  display_.emplace(loop_, scratch, [this](const stream::DisplayWanted& wanted) {
    add(wanted);
    flush();
  });
  if (const Result<> opened = display_->open(launch); !opened)
    launch.refusal = "cannot forward X11: " + opened.error().text();
}

void StepStreams::open_pmi(wire::KeeperLaunch& launch) {
  PmiDoorway::Control control{.start_companion = control_.start_companion};
  control.call_hub = [this] {
    add(stream::ExchangeWanted{});
    flush();
  };
  control.say = [this, rank = launch.tasks.front().rank](std::string text) { say(rank, std::move(text)); };
  control.stop = [this] { control_.stop(false); };
  pmi_.emplace(loop_, launch, std::move(control));
}

Result<os::Descriptor> StepStreams::open_output(const wire::KeeperLaunch& launch, std::uint32_t rank,
                                                Kind kind, bool is_error) {
  if (kind == Kind::Null || kind == Kind::File) return os::Descriptor{};
  if (kind == Kind::Pipe) {
    Result<Pipe> pipe = Pipe::make();
    if (!pipe) return fail(pipe.error());
    add_source(rank, is_error, std::move(pipe->read));
    return given_to(owner_, std::move(pipe->write));
  }
  Result<Terminal> terminal = open_terminal(launch, kind == Kind::BareTerminal);
  if (!terminal) return fail(terminal.error());
  add_source(rank, is_error, std::move(terminal->master));
  return given_to(owner_, std::move(terminal->slave));
}

Result<TaskEnds> StepStreams::open_task(const wire::KeeperLaunch& launch, const wire::TaskLaunch& task) {
  TaskEnds ends;
  Result<os::Descriptor> socket = pmi_ ? pmi_->open_task() : os::Descriptor{};
  if (!socket) return fail(socket.error());
  ends[kPmiFd] = std::move(*socket);
  Result<os::Descriptor> output = open_output(launch, task.rank, task.output.kind, false);
  if (!output) return fail(output.error());
  ends[STDOUT_FILENO] = std::move(*output);
  if (task.output.kind == Kind::Terminal) {
    terminal_ = &sources_.back();
    ends[STDIN_FILENO] = copy_of(ends[STDOUT_FILENO].get());
    ends[STDERR_FILENO] = copy_of(ends[STDOUT_FILENO].get());
    os::Descriptor keyboard = copy_of(terminal_->watch->fd());  // NOLINT(*-optional-access): just added
    if (!ends[STDIN_FILENO] || !ends[STDERR_FILENO] || !keyboard)
      return os::system_failure("cannot open a terminal");
    add_sink(task.rank, std::move(keyboard));
    return ends;
  }
  Result<os::Descriptor> error = open_output(launch, task.rank, task.error.kind, true);
  if (!error) return fail(error.error());
  ends[STDERR_FILENO] = std::move(*error);
  if (task.input.kind == Kind::Pipe) {
    Result<Pipe> pipe = Pipe::make();
    if (!pipe) return fail(pipe.error());
    Result<os::Descriptor> input = given_to(owner_, std::move(pipe->read));
    if (!input) return fail(input.error());
    ends[STDIN_FILENO] = std::move(*input);
    add_sink(task.rank, std::move(pipe->write));
  }
  return ends;
}

void StepStreams::add_source(std::uint32_t rank, bool is_error, os::Descriptor descriptor) {
  Source& source = sources_.emplace_back();
  source.rank = rank;
  source.is_error = is_error;
  source.watch.emplace(loop_, std::move(descriptor), [this, &source] {
    if (has_room()) read_from(source);
    flush();
  });
}

void StepStreams::add_sink(std::uint32_t rank, os::Descriptor descriptor) {
  Sink& sink = sinks_.emplace_back();
  sink.rank = rank;
  sink.watch.emplace(loop_, std::move(descriptor), [this] { flush(); });
}

void StepStreams::add(const stream::ToClient& message) {
  if (!is_abandoned_ && !has_finished_) wire::append_frame(backlog_, message);
}

std::size_t StepStreams::read_from(Source& source) {
  if (!source.watch) return 0;
  std::array<char, 65536> block;  // NOLINT(*-member-init)
  const ssize_t count = ::read(source.watch->fd(), block.data(), block.size());
  if (count <= 0) {
    if (count == 0 || errno != EAGAIN) source.watch.reset();
    return 0;
  }
  add(stream::Output{source.rank, source.is_error, {block.data(), static_cast<std::size_t>(count)}});
  return static_cast<std::size_t>(count);
}

// Past the window, but only by what a pipe holds.
void StepStreams::drain(Source& source) {
  std::size_t total = 0;
  const int held = source.watch ? ::fcntl(source.watch->fd(), F_GETPIPE_SZ) : 0;
  const std::size_t most = held >= 0 ? static_cast<std::size_t>(held) : kMostLeftInPipe;
  while (total < most) {
    const std::size_t count = read_from(source);
    if (count == 0) return;
    total += count;
  }
}

void StepStreams::say(std::uint32_t rank, std::string text) {
  for (Source& source : sources_) {
    if (source.rank == rank) drain(source);
  }
  add(stream::Output{rank, true, std::move(text)});
  flush();
}

void StepStreams::stopping(StopCause cause, Duration grace) {
  add(stream::Stopping{cause, grace});
  if (pmi_) pmi_->expect_end();
  // An interactive shell ignores SIGTERM, and would sit out the grace period.
  if (terminal_ != nullptr && terminal_->watch) {
    if (const pid_t session = ::tcgetsid(terminal_->watch->fd()); session > 0) ::kill(session, SIGHUP);
  }
  flush();
}

void StepStreams::task_ended(std::uint32_t rank, ExitStatus exit) {
  for (Source& source : sources_) {
    if (source.rank == rank) drain(source);
  }
  sinks_.remove_if([rank](const Sink& sink) { return sink.rank == rank; });
  add(stream::TaskEnded{rank, exit});
  // gangway-pmi then leaves, and keeps nobody waiting through a grace period.
  if (--running_tasks_ == 0) pmi_.reset();
  flush();
}

void StepStreams::step_ended() {
  for (Source& source : sources_) drain(source);
  terminal_ = nullptr;
  display_.reset();
  sources_.clear();
  sinks_.clear();
  has_ended_ = true;
  finish_.after(kTimeForController, [this] { finish(); });
  flush();
}

void StepStreams::finish() {
  finish_.cancel();
  add(stream::Finished{ran_out_of_memory_});
  has_finished_ = true;
  flush();
}

void StepStreams::feed_sinks() {
  const std::uint64_t end = input_offset_ + input_.size();
  std::uint64_t slowest = end;
  sinks_.remove_if([&](Sink& sink) {
    if (!sink.watch) return true;
    if (sink.offset < end) {
      const std::string_view rest = std::string_view{input_}.substr(sink.offset - input_offset_);
      const ssize_t count = ::write(sink.watch->fd(), rest.data(), rest.size());
      if (count < 0 && errno != EAGAIN) return true;
      if (count > 0) sink.offset += static_cast<std::uint64_t>(count);
    }
    sink.watch->want(sink.offset < end ? std::uint32_t{EPOLLOUT} : 0);
    slowest = std::min(slowest, sink.offset);
    return sink.offset == end && input_has_ended_;
  });
  input_.erase(0, slowest - input_offset_);
  input_offset_ = slowest;
  if (has_room() && (told_.offset != slowest || told_.is_closed != sinks_.empty())) {
    told_ = {.offset = slowest, .is_closed = sinks_.empty()};
    add(told_);
  }
}

void StepStreams::flush() {
  // Before a client comes there is no input, and tasks may still be being added.
  if (client_) {
    feed_sinks();
    sent_ += send_some(client_->fd(), std::string_view{backlog_}.substr(sent_));
    client_->want(sent_ < backlog_.size() ? EPOLLIN | EPOLLOUT : EPOLLIN);
  } else {
    for (Sink& sink : sinks_) {
      if (sink.watch) sink.watch->want(0);
    }
  }
  for (Source& source : sources_) {
    if (source.watch) source.watch->want(has_room() ? std::uint32_t{EPOLLIN} : 0);
  }
}

bool StepStreams::admits(std::uint32_t uid, const stream::Attach& attach) const {
  return stream::is_admitted(attach, uid, owner_, ticket_);
}

void StepStreams::attach(os::Descriptor socket, wire::FrameReader frames, const stream::Attach& attach) {
  if (attach.purpose == stream::Attach::Purpose::Exchange) {
    if (pmi_) pmi_->attach_hub(std::move(socket));
    return;
  }
  if (attach.purpose == stream::Attach::Purpose::Display) {
    if (display_) display_->attach(attach.x_client, std::move(socket));
    return;
  }
  sent_ = backlog_.size();
  if (is_abandoned_ || !release_output(attach.offset)) {
    const Error error{.fault = Fault::UnknownStep, .problem = "the step's output is no longer kept"};
    send_some(socket.get(), wire::frame(stream::ToClient{stream::Refused{error}}));
    lose_client();
    return;
  }
  sent_ = 0;
  patience_.cancel();
  client_is_relayed_ = attach.is_relayed;
  frames_ = std::move(frames);
  client_.emplace(loop_, std::move(socket), [this] { on_client_ready(); });
  if (!take_messages()) lose_client();
  control_.attached();
  flush();
}

void StepStreams::on_client_ready() {
  if (client_ && (receive(client_->fd(), frames_) == Received::End || !take_messages())) lose_client();
  flush();
}

bool StepStreams::take_messages() {
  while (true) {
    const auto bytes = frames_.next();
    if (!bytes) return false;
    if (!*bytes) return frames_.pending() <= 2 * stream::kWindowBytes;
    const Result<stream::FromClient> message = wire::decode<stream::FromClient>(**bytes);
    if (!message || !take(*message)) return false;
  }
}

bool StepStreams::take(const stream::FromClient& message) {
  bool is_in_order = true;
  std::visit(Overloaded{
                 [&](const stream::Attach&) { is_in_order = false; },
                 [&](const stream::Segment&) { is_in_order = false; },
                 [&](const stream::Left&) { client_is_relayed_ = false; },
                 [&](const stream::OutputTaken& taken) { is_in_order = release_output(taken.offset); },
                 [&](const stream::Input& input) { is_in_order = take_input(input); },
                 [&](const stream::Signal& signal) { control_.signal(static_cast<int>(signal.signal)); },
                 [&](const stream::Stop& stop) { control_.stop(stop.without_grace); },
                 [&](const stream::Resize& resize) {
                   const winsize size{.ws_row = resize.rows, .ws_col = resize.columns};
                   if (terminal_ != nullptr && terminal_->watch)
                     ::ioctl(terminal_->watch->fd(), TIOCSWINSZ, &size);
                 },
             },
             message);
  return is_in_order;
}

bool StepStreams::take_input(const stream::Input& input) {
  const std::uint64_t end = input_offset_ + input_.size();
  if (input.offset > end) return false;
  // A client that has come back sends again what it is not sure of.
  if (end - input.offset < input.bytes.size()) input_.append(input.bytes, end - input.offset);
  input_has_ended_ = input_has_ended_ || input.is_last;
  return input_.size() <= stream::kWindowBytes;
}

bool StepStreams::release_output(std::uint64_t offset) {
  if (offset < backlog_offset_ || offset - backlog_offset_ > sent_) return false;
  const std::size_t count = offset - backlog_offset_;
  backlog_.erase(0, count);
  backlog_offset_ = offset;
  sent_ -= count;
  return true;
}

void StepStreams::lose_client() {
  client_.reset();
  frames_ = {};
  if (has_finished_ && backlog_.empty()) {
    abandon();
  } else if (!patience_.is_set()) {
    patience_.after(client_is_relayed_ ? relay_patience_ : kTimeToComeBack, [this] { abandon(); });
  }
}

void StepStreams::abandon() {
  is_abandoned_ = true;
  backlog_ = {};
  input_ = {};
  sinks_.clear();
  if (!has_ended_) control_.stop(false);
  flush();
}

}  // namespace gangway::keeper
