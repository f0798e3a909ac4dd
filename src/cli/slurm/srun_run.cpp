#include "cli/slurm/srun_run.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "base/limits.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/slurm/srun_display.h"
#include "cli/slurm/srun_exchange.h"
#include "cli/slurm/srun_run_link.h"
#include "cli/slurm/srun_run_streams.h"
#include "cli/slurm/srun_run_tasks.h"
#include "dialect/slurm/multi_prog.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"

namespace gangway::cli {
namespace {

namespace stream = wire::stream;

// Tasks that fail within this time of each other share a line.
constexpr Duration kTimeToGatherFailures{50};
// A job that is being stopped gets SIGTERM all over, srun included, and its tasks must keep their grace
// period. So SIGTERM kills them only if no node has spoken of a stop by this time.
constexpr Duration kTimeToHearOfStop{250};
constexpr Duration kTimeToDieAfterKill = std::chrono::seconds{5};
// After a node's failure, for the others whose tasks have ended to deliver their output.
constexpr Duration kTimeForSoundNodes = std::chrono::seconds{1};
constexpr Duration kTimeForSecondInterrupt = std::chrono::seconds{1};
constexpr Duration kBetweenTriesAtNode{20};
constexpr Duration kBetweenLooksAtTerminal{250};

winsize terminal_size() {
  winsize size{};
  ::ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
  return size;
}

// By it, callers tell srun's failures from their tasks'.
int own_failure_status() {
  const int chosen = parse_number<std::uint8_t>(os::variable("SLURM_EXIT_ERROR").value_or("")).value_or(0);
  return chosen != 0 ? chosen : 1;
}

// Turns signals into bytes on a pipe. They also interrupt a write that is blocked.
class SignalPipe {
 public:
  SignalPipe() {
    ::pipe2(ends().data(), O_CLOEXEC | O_NONBLOCK);
    struct sigaction action{};
    action.sa_handler = [](int number) {
      const int saved = errno;
      const char byte = static_cast<char>(number);
      [[maybe_unused]] const ssize_t written = ::write(ends()[1], &byte, 1);
      errno = saved;
    };
    sigset_t taken;
    ::sigemptyset(&taken);
    for (const int number :
         {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH, MpiExchange::kSignal}) {
      struct sigaction before{};
      ::sigaction(number, &action, &before);
      // For nohup.
      if (number == SIGHUP && before.sa_handler == SIG_IGN) ::sigaction(number, &before, nullptr);
      ::sigaddset(&taken, number);
    }
    for (const int number : {SIGPIPE, SIGALRM}) static_cast<void>(std::signal(number, SIG_IGN));
    ::pthread_sigmask(SIG_UNBLOCK, &taken, nullptr);
  }

  [[nodiscard]] static int descriptor() { return ends()[0]; }
  // Zero if there is none.
  static int next() {
    char byte = 0;
    return ::read(descriptor(), &byte, 1) == 1 ? byte : 0;
  }

 private:
  static std::array<int, 2>& ends() {
    static std::array<int, 2> pipe{-1, -1};
    return pipe;
  }
};

// While it lasts, every key goes to the task's terminal as it is typed.
class RawTerminal {
 public:
  RawTerminal() : is_set_{::tcgetattr(STDIN_FILENO, &before_) == 0} {
    termios raw = before_;
    ::cfmakeraw(&raw);
    if (is_set_) ::tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  }
  ~RawTerminal() {
    if (is_set_) ::tcsetattr(STDIN_FILENO, TCSADRAIN, &before_);
  }
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;

 private:
  termios before_{};
  bool is_set_;
};

class StepClient {
 public:
  StepClient(const StartedStep& started, const SrunSettings& settings)
      : started_{started},
        settings_{settings},
        tasks_{started.step},
        output_{started,
                settings,
                {.on_interrupt =
                     [this] {
                       take_signals();
                       return !was_told_to_end_;
                     },
                 .on_broken = [this](int error) { lose_output(error); }}},
        exchange_{started.step, has_terminal(started.step),
                  [this](std::size_t slot) { return links_[slot].connect_for_exchange(); }} {
    for (std::size_t slot = 0; slot < started.step.slots.size(); ++slot) links_.emplace_back(started, slot);
    if (settings.display == nullptr) return;
    display_.emplace(*settings.display, [this](std::size_t slot, std::uint64_t x_client) {
      return links_[slot].connect_for_display(x_client);
    });
  }

  int run() {
    const Result<> opened = input_.open(started_).and_then([&] { return output_.open(); });
    if (!opened) {
      complain(opened.error().text());
      kill_tasks();
    } else if (has_terminal(started_.step)) {
      terminal_.emplace();
    }
    while (turn()) {
    }
    if (!opened) return own_failure_status();
    tell_failures();
    if (mpi_status_) return *mpi_status_;
    return std::max(tasks_.exit_status(), has_lost_output_ ? own_failure_status() : 0);
  }

 private:
  // Each is a time on the monotonic clock, or kUnlimited.
  struct Deadlines {
    Duration tell_failures = kUnlimited;
    Duration obey_sigterm = kUnlimited;
    Duration end_stragglers = kUnlimited;
    Duration give_up = kUnlimited;
    Duration look_for_failed_node = kUnlimited;
  };

  static void set_once(Duration& deadline, Duration delay) {
    deadline = std::min(deadline, os::monotonic_now() + delay);
  }

  void say(std::string_view text) const {
    if (terminal_) {
      os::write_all(STDERR_FILENO, fmt::format("{}: {}\r\n", settings_.command, without_controls(text)));
    } else {
      print_error(fmt::format("{}: {}", settings_.command, text));
    }
  }
  void complain(std::string_view text) const { say(fmt::format("error: {}", text)); }
  void inform(std::string_view text) const {
    if (!settings_.quiet) say(text);
  }

  // False when every node is done.
  bool turn() {
    Duration wait = meet_deadlines();
    std::vector<pollfd> watched;
    for (std::size_t slot = 0; slot < links_.size(); ++slot) {
      if (!links_[slot].tend()) wait = std::min(wait, kBetweenTriesAtNode);
      if (links_[slot].failure() && tasks_.is_running_on(slot)) lose_node(slot);
      watched.push_back({.fd = links_[slot].descriptor(), .events = POLLIN});
    }
    if (std::ranges::all_of(links_, &NodeLink::is_over)) return false;
    pass_input();
    if (input_.is_in_background()) wait = std::min(wait, kBetweenLooksAtTerminal);
    watched.push_back({.fd = input_.descriptor(), .events = POLLIN});
    watched.push_back({.fd = SignalPipe::descriptor(), .events = POLLIN});
    const Duration longest = std::chrono::hours{24};
    ::poll(watched.data(), watched.size(), static_cast<int>(std::min(wait, longest).count()));

    for (std::size_t slot = 0; slot < links_.size(); ++slot) {
      if (watched[slot].revents != 0) links_[slot].read([&](const auto& message) { take(slot, message); });
    }
    if (watched[links_.size()].revents != 0) input_.read();
    if (watched.back().revents != 0) take_signals();
    return true;
  }

  // Returns the time until the next.
  Duration meet_deadlines() {
    const Duration now = os::monotonic_now();
    const auto has_come = [now](Duration& deadline) {
      return deadline <= now && std::exchange(deadline, kUnlimited) != kUnlimited;
    };
    if (has_come(due_.tell_failures)) tell_failures();
    if (has_come(due_.obey_sigterm) && !is_stopped_by_node_) force_end();
    if (has_come(due_.end_stragglers) && tasks_.is_running()) end_stragglers();
    if (has_come(due_.give_up)) {
      for (NodeLink& link : links_) link.give_up({.problem = "Timed out waiting for job step to complete"});
    }
    if (has_come(due_.look_for_failed_node)) {
      for (NodeLink& link : links_) link.give_up_if_written_off();
    }
    return std::min({due_.tell_failures, due_.obey_sigterm, due_.end_stragglers, due_.give_up,
                     due_.look_for_failed_node}) -
           now;
  }

  void pass_input() {
    std::optional<std::uint64_t> slowest;
    for (NodeLink& link : links_) {
      link.send_input(input_.held(), input_.offset(), input_.has_ended());
      if (const auto taken = link.input_taken()) slowest = std::min(*taken, slowest.value_or(*taken));
    }
    if (slowest) {
      input_.release_up_to(*slowest);
    } else {
      input_.close();
    }
  }

  void take(std::size_t slot, const stream::ToClient& message) {
    std::visit(Overloaded{
                   [&](const stream::Output& text) { output_.write(text.rank, text.is_error, text.bytes); },
                   [&](const stream::TaskEnded& task) { end_task(slot, task); },
                   [&](const stream::Stopping& stopping) { hear_of_stop(stopping); },
                   [&](stream::Finished end) {
                     if (end.ran_out_of_memory) complain(tasks_.ran_out_of_memory(slot));
                   },
                   [&](const stream::ExchangeWanted&) { exchange_.start(); },
                   [&](const stream::DisplayWanted& wanted) {
                     if (display_) display_->add(slot, wanted);
                   },
                   [](const auto&) {},
               },
               message);
  }

  void hear_of_stop(const stream::Stopping& stopping) {
    if (stopping.cause == StopCause::NodeFailure) set_once(due_.look_for_failed_node, kTimeForSoundNodes);
    if (stopping.cause == StopCause::ClientGone || std::exchange(is_stopped_by_node_, true)) return;
    // Slurm counts two seconds for the kill.
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(stopping.grace).count() + 2;
    inform(fmt::format("Job step aborted: Waiting up to {} seconds for job step to finish.", seconds));
  }

  void end_task(std::size_t slot, const stream::TaskEnded& task) {
    output_.end_task(task.rank);
    tasks_.task_ended(slot, task.rank, task.exit);
    if (!tasks_.is_running()) return;
    exchange_.task_ended(task.rank, task.exit);
    if (tasks_.has_untold_failures()) set_once(due_.tell_failures, kTimeToGatherFailures);
    if (settings_.wait != Duration{}) set_once(due_.end_stragglers, settings_.wait);
    if (settings_.kill_on_bad_exit && !task.exit.ok()) stop_tasks();
  }

  void lose_node(std::size_t slot) {
    const Error& why = *links_[slot].failure();
    const std::string& node = started_.step.slots[slot].node;
    started_.step.ranks[slot].for_each([&](std::uint32_t rank) { output_.end_task(rank); });
    if (links_[slot].has_begun() && !was_killed_) {
      complain("Node failure on " + node);
    } else {
      complain(fmt::format("{}: {}", node, why.text()));
    }
    tasks_.node_lost(slot);
    if (tasks_.is_running()) stop_tasks();
  }

  void hear_of_mpi_failure() {
    const std::optional<MpiFailure> failure = exchange_.take_failure();
    if (!failure || is_stopped_by_node_ || was_stopped_ || was_killed_ || !tasks_.is_running()) return;
    tell_failures();
    complain(failure->cause);
    if (failure->spares_step) return;
    mpi_status_ = failure->status;
    stop_tasks();
  }

  void lose_output(int error) {
    // As if the tasks had written to the pipe themselves.
    if (error == EPIPE) return tell_nodes(stream::Signal{SIGPIPE});
    complain("cannot write the tasks' output: " + std::generic_category().message(error));
    has_lost_output_ = true;
  }

  void tell_failures() {
    for (const std::string& line : tasks_.take_failure_lines()) {
      if (settings_.tells_failures) complain(line);
    }
  }

  void tell_states() const {
    for (const std::string& line : tasks_.state_lines()) inform(line);
  }

  void tell_nodes(const stream::FromClient& message) {
    for (NodeLink& link : links_) link.send(message);
  }

  void stop_tasks() {
    if (is_stopped_by_node_ || was_killed_ || std::exchange(was_stopped_, true)) return;
    tell_failures();
    inform("Terminating " + step_label(started_.step.key));
    tell_nodes(stream::Stop{});
  }

  void kill_tasks() {
    was_killed_ = true;
    tell_nodes(stream::Stop{.without_grace = true});
    set_once(due_.give_up, kTimeToDieAfterKill);
  }

  void end_stragglers() {
    if (is_stopped_by_node_ || was_killed_) return;
    inform(fmt::format("First task exited {}s ago", settings_.wait / std::chrono::seconds{1}));
    tell_states();
    tell_failures();
    inform("Terminating " + step_label(started_.step.key));
    kill_tasks();
  }

  void force_end() {
    was_told_to_end_ = true;
    if (!was_killed_) inform("forcing job termination");
    kill_tasks();
  }

  void interrupt() {
    const Duration now = os::monotonic_now();
    const bool is_repeat = last_interrupt_ && now - *last_interrupt_ <= kTimeForSecondInterrupt;
    last_interrupt_ = now;
    if (settings_.quit_on_interrupt || (is_repeat && has_passed_interrupt_)) {
      force_end();
    } else if (is_repeat || settings_.disable_status) {
      inform("sending Ctrl-C to " + step_label(started_.step.key));
      has_passed_interrupt_ = true;
      was_told_to_end_ = true;
      tell_nodes(stream::Signal{SIGINT});
    } else {
      inform("interrupt (one more within 1 sec to abort)");
      tell_states();
    }
  }

  void take_signals() {
    while (const int number = SignalPipe::next()) {
      if (number == SIGINT) {
        interrupt();
      } else if (number == SIGTERM) {
        was_told_to_end_ = true;
        set_once(due_.obey_sigterm, kTimeToHearOfStop);
      } else if (number == SIGHUP || number == SIGQUIT) {
        force_end();
      } else if (number == MpiExchange::kSignal) {
        hear_of_mpi_failure();
      } else if (number != SIGWINCH) {
        tell_nodes(stream::Signal{static_cast<std::uint32_t>(number)});
      } else if (terminal_) {
        const winsize size = terminal_size();
        tell_nodes(stream::Resize{size.ws_row, size.ws_col});
      }
    }
  }

  const StartedStep& started_;
  const SrunSettings& settings_;
  SignalPipe signals_;
  std::vector<NodeLink> links_;
  TaskTally tasks_;
  TaskInput input_;
  TaskOutput output_;
  MpiExchange exchange_;
  std::optional<DisplayForwarder> display_;
  // That of the rank which ended an MPI job. The others only died of its end.
  std::optional<int> mpi_status_;
  std::optional<RawTerminal> terminal_;
  Deadlines due_;
  std::optional<Duration> last_interrupt_;
  bool has_passed_interrupt_ = false;
  bool was_told_to_end_ = false;
  bool is_stopped_by_node_ = false;
  bool was_stopped_ = false;
  bool was_killed_ = false;
  bool has_lost_output_ = false;
};

Result<> attach_command_table(Program& program) {
  const std::string file = program.arguments.empty() ? "" : program.arguments.front();
  const Result<std::string> table = os::read_file(file, kMaxScriptBytes);
  if (!table) return fail(table.error());
  program.record.set(slurm::kMultiProgKey, *table);
  return slurm::commands_by_rank(*table, program.arguments, 0).map([](const auto&) {});
}

}  // namespace

void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

Result<> prepare_step(const SrunSettings& settings, Program& program) {
  if (settings.label) program.record.set(slurm::kLabelKey, "");
  if (settings.unbuffered) program.record.set(slurm::kUnbufferedKey, "");
  if (settings.pty && ::isatty(STDIN_FILENO) != 1) {
    print_error("srun: error: Not using a pseudo-terminal, disregarding --pty option");
  } else if (settings.pty) {
    const winsize size = terminal_size();
    program.record.set(slurm::kTerminalKey, fmt::format("{},{}", size.ws_row, size.ws_col));
  }
  if (settings.display != nullptr)
    program.record.set(
        slurm::kDisplayKey,
        fmt::format("{},{}", settings.display_nodes.empty() ? "all" : lower_case(settings.display_nodes),
                    settings.display->screen));
  return settings.multi_prog ? attach_command_table(program) : Result<>{};
}

int run_step(const StartedStep& started, const SrunSettings& settings) {
  flush_output();
  return StepClient{started, settings}.run();
}

}  // namespace gangway::cli
