#include "cli/map/worker.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "cli/common/command.h"
#include "cli/map/command_template.h"
#include "cli/map/task_process.h"
#include "os/clock.h"
#include "os/environment.h"
#include "wire/frame.h"

namespace gangway::cli::map {
namespace {

constexpr std::size_t kOutputBlockBytes = std::size_t{64} << 10U;
constexpr std::size_t kMostUnsentBytes = std::size_t{1} << 20U;
// While tasks are queued, their ends are gathered for so long. Each message wakes three processes.
constexpr Duration kTimeToGather{4};
constexpr Duration kTick{50};
constexpr Duration kLongestWaitForSlot{200};
constexpr Duration kTimeToObeyTerm = std::chrono::seconds{1};
// The keeper's SIGTERM goes to every process that there is, and can miss one that is being started.
constexpr Duration kTooYoungForKeeper{250};

// Writes messages from a thread of its own, so that a reader who stalls holds up tasks but not their limits.
class Outbox {
 public:
  explicit Outbox(os::Descriptor stream)
      : stream_{std::move(stream)}, unsent_{kGreeting}, writer_{[this] { write(); }} {}
  ~Outbox() {
    send(Leaving{});
    {
      const std::scoped_lock lock{mutex_};
      is_closed_ = true;
    }
    has_news_.notify_one();
    writer_.join();
  }
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;

  void send(const FromWorker& message) {
    const std::scoped_lock lock{mutex_};
    wire::append_frame(unsent_, message);
    has_news_.notify_one();
  }
  void await_room() {
    std::unique_lock lock{mutex_};
    has_room_.wait(lock, [this] { return unsent_.size() < kMostUnsentBytes; });
  }

  std::atomic<bool> may_gather = false;

 private:
  void write() {
    std::string sending;
    while (true) {
      {
        std::unique_lock lock{mutex_};
        has_news_.wait(lock, [this] { return !unsent_.empty() || is_closed_; });
        if (unsent_.empty()) return;
        sending.clear();
        sending.swap(unsent_);
      }
      has_room_.notify_all();
      os::write_all(stream_.get(), sending);
      if (may_gather && sending.size() < kOutputBlockBytes) std::this_thread::sleep_for(kTimeToGather);
    }
  }

  os::Descriptor stream_;
  std::mutex mutex_;
  std::condition_variable has_news_;
  std::condition_variable has_room_;
  std::string unsent_;
  bool is_closed_ = false;
  std::thread writer_;
};

// Each slot is a thread, since one that starts a process waits until that has its program.
class Worker {
 public:
  Worker(Setup setup, Outbox& outbox)
      : setup_{std::move(setup)}, command_{setup_.command}, outbox_{outbox}, running_(setup_.slots) {}
  ~Worker() {
    has_work_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  void add(Row row) {
    const std::scoped_lock lock{mutex_};
    if (is_stopping_) return;
    queue_.push_back({std::move(row), os::monotonic_now()});
    if (threads_.size() < setup_.slots && threads_.size() < busy_ + queue_.size())
      threads_.emplace_back([this, place = static_cast<std::uint32_t>(threads_.size())] { serve(place); });
    has_work_.notify_one();
  }

  // Where the job is being stopped, the keeper signals the tasks, and gives them the site's grace period.
  void stop(bool by_keeper) {
    const std::scoped_lock lock{mutex_};
    leaves_kill_to_keeper_ = leaves_kill_to_keeper_ || by_keeper;
    if (std::exchange(is_stopping_, true)) return;
    queue_.clear();
    const Duration now = os::monotonic_now();
    for (Running& task : running_) {
      if (task.pid != 0 && (!by_keeper || now - task.since < kTooYoungForKeeper)) terminate(task, now);
    }
  }

  // Enforces what is due. Returns whether any task runs or waits.
  bool tick() {
    const std::scoped_lock lock{mutex_};
    const Duration now = os::monotonic_now();
    for (Running& task : running_) {
      if (task.pid == 0) continue;
      if (task.kill_at <= now && !leaves_kill_to_keeper_) ::kill(-task.pid, SIGKILL);
      if (task.kill_at != kUnlimited || setup_.timeout == Duration{} || now - task.since < setup_.timeout)
        continue;
      task.timed_out = true;
      terminate(task, now);
    }
    for (; setup_.has_peers && !queue_.empty() && now - queue_.front().since > kLongestWaitForSlot;
         queue_.pop_front())
      outbox_.send(GivenBack{queue_.front().row.task});
    return busy_ + queue_.size() > 0;
  }

 private:
  struct Queued {
    Row row;
    Duration since{};
  };
  struct Running {
    pid_t pid = 0;
    Duration since{};
    Duration kill_at = kUnlimited;
    bool timed_out = false;
  };

  static void terminate(Running& task, Duration now) {
    ::kill(-task.pid, SIGTERM);
    task.kill_at = std::min(task.kill_at, now + kTimeToObeyTerm);
  }

  void serve(std::uint32_t place) {
    SlotEnvironment environment{setup_, place};
    std::unique_lock lock{mutex_};
    while (true) {
      has_work_.wait(lock, [this] { return is_stopping_ || !queue_.empty(); });
      if (is_stopping_) return;
      const Row row = std::move(queue_.front().row);
      queue_.pop_front();
      outbox_.may_gather = queue_.size() > 2 * std::size_t{setup_.slots};
      ++busy_;
      lock.unlock();
      outbox_.send(run(row, place, environment));
      lock.lock();
      --busy_;
    }
  }

  Ended run(const Row& row, std::uint32_t place, SlotEnvironment& environment) {
    Ended ended{.task = row.task, .exit = {.code = 1}, .start = os::now(), .slot = setup_.first_slot + place};
    const Duration since = os::monotonic_now();
    TaskProcess process;
    const Result<> started =
        command_.words_to_run({row.values, row.task, ended.slot}).and_then([&](Words words) {
          return process.start(std::move(words), environment.for_task(row.task), ended.exit.code);
        });
    if (!started) {
      outbox_.send(
          Printed{row.task, true, fmt::format("gangway map: {}\n", started.error().text()), ended.slot});
      return ended;
    }
    Running& running = running_[place];
    {
      const std::scoped_lock lock{mutex_};
      running = {.pid = process.pid(), .since = since};
      if (is_stopping_) terminate(running, since);
    }
    pass_output(row.task, ended.slot, process);
    {
      const std::scoped_lock lock{mutex_};
      // What it has started goes with it.
      if (running.kill_at != kUnlimited && !leaves_kill_to_keeper_) ::kill(-running.pid, SIGKILL);
      ended.timed_out = running.timed_out;
      ended.was_stopped = is_stopping_ || has_pending_term();
      running = {};
    }
    ended.exit = process.reap();
    ended.run_time = os::monotonic_now() - since;
    return ended;
  }

  // A task can die of the keeper's signal before the main thread has heard of it.
  static bool has_pending_term() {
    sigset_t pending;
    return ::sigpending(&pending) == 0 && ::sigismember(&pending, SIGTERM) == 1;
  }

  void pass_output(TaskNumber task, std::uint32_t slot, TaskProcess& process) {
    std::array<std::string, 2> held;
    const auto send = [&](bool is_error) {
      std::string& bytes = held[is_error ? 1 : 0];
      if (bytes.empty()) return;
      outbox_.await_room();
      outbox_.send(Printed{task, is_error, std::exchange(bytes, {}), slot});
    };
    process.follow([&](bool is_error, std::string_view bytes) {
      const std::size_t size = held[is_error ? 1 : 0].append(bytes).size();
      if (setup_.sends_output_at_once || size >= kOutputBlockBytes) send(is_error);
    });
    send(false);
    send(true);
  }

  const Setup setup_;
  const CommandTemplate command_;
  Outbox& outbox_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::deque<Queued> queue_;
  std::vector<Running> running_;
  std::vector<std::thread> threads_;
  std::size_t busy_ = 0;
  bool is_stopping_ = false;
  bool leaves_kill_to_keeper_ = false;
};

Result<> prepare_for(const Setup& setup) {
  if (::chdir(setup.work_dir.c_str()) != 0) {
    auto failure = os::system_failure("cannot enter " + setup.work_dir);
    failure.value().fix = "start the map in a directory that the nodes share, or name one with --chdir";
    return failure;
  }
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::clamp(4 * rlim_t{setup.slots} + 16, files.rlim_cur, files.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &files);
  return {};
}

Result<> take_orders(wire::FrameReader& frames, std::optional<Worker>& worker, Outbox& outbox) {
  while (true) {
    const auto bytes = frames.next();
    if (!bytes) return fail(bytes.error());
    if (!*bytes) return {};
    Result<ToWorker> order = wire::decode<ToWorker>(**bytes);
    if (!order) return fail(order.error());
    if (auto* setup = std::get_if<Setup>(&*order); setup != nullptr && !worker) {
      if (auto prepared = prepare_for(*setup); !prepared) return prepared;
      worker.emplace(std::move(*setup), outbox);
    } else if (auto* row = std::get_if<Row>(&*order); row != nullptr && worker) {
      try {
        worker->add(std::move(*row));
      } catch (const std::system_error& error) {
        return fail(Fault::System, fmt::format("cannot start a thread: {}", error.what()),
                    "use a smaller -j");
      }
    }
  }
}

Result<> work() {
  // Warnings and other signals that are sent to the whole job are for the tasks.
  sigset_t signals;
  ::sigfillset(&signals);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGTERM);
  // It is never read, so that the signal stays pending for every thread to see.
  os::Descriptor term{::signalfd(-1, &signals, SFD_CLOEXEC)};
  os::Descriptor orders{::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)};
  const os::Descriptor nothing{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  if (!term || !orders || ::dup2(nothing.get(), STDIN_FILENO) < 0) return os::system_failure("cannot begin");

  Outbox outbox{os::Descriptor{STDOUT_FILENO}};
  std::optional<Worker> worker;
  wire::FrameReader frames;
  Result<> outcome;
  std::array<char, 65536> block;  // NOLINT(*-member-init)
  for (bool is_busy = false; orders || is_busy; is_busy = worker && worker->tick()) {
    std::array watched{pollfd{.fd = term.get(), .events = POLLIN},
                       pollfd{.fd = orders.get(), .events = POLLIN}};
    ::poll(watched.data(), watched.size(), is_busy ? static_cast<int>(kTick.count()) : -1);
    const bool by_keeper = watched[0].revents != 0;
    if (!by_keeper) {
      if (watched[1].revents == 0) continue;
      const ssize_t count = ::read(orders.get(), block.data(), block.size());
      frames.append({block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))});
      outcome = take_orders(frames, worker, outbox);
      if (count > 0 && outcome) continue;
    }
    if (by_keeper) term.close();
    orders.close();
    if (worker) worker->stop(by_keeper);
  }
  return outcome;
}

}  // namespace

int worker_main() { return exit_status("gangway map", work()); }

}  // namespace gangway::cli::map
