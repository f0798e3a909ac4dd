#include "hook/runner.h"

#include <fmt/core.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cassert>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "base/environment_block.h"
#include "base/spoken.h"
#include "base/text.h"
#include "hook/lines.h"
#include "hook/process.h"
#include "os/clock.h"
#include "os/paths.h"

namespace gangway::hook {
namespace {

// Another user's question waits behind no more than these.
constexpr std::size_t kMostSent = 32;
constexpr std::size_t kMostSentOfUser = 8;
constexpr Duration kFirstPause{250};
constexpr Duration kLongestPause = std::chrono::seconds{30};
// Each takes the state thread's time, and room on the store's disk.
constexpr std::size_t kMostLoggedInMinute = 10'000;

struct Task {
  std::weak_ptr<Hearing> hearing;
  std::function<void()> then;
  Duration arrived{};
  std::size_t sent = 0;
  bool is_over = false;
};

struct Sent {
  std::uint64_t id = 0;
  std::uint32_t uid = 0;
  std::shared_ptr<Task> task;
};

// A user's questions have made it fail since they last had an answer.
struct BackOff {
  Duration pause{};
  Duration until{};
  Error cause;
};

// The core of the runner, all of which is on its thread.
class Conversation {
 public:
  Conversation(net::Loop& loop, std::string environment, std::shared_ptr<const Runner::Handlers> handlers)
      : loop_{loop}, environment_{std::move(environment)}, handlers_{std::move(handlers)} {}

  void adopt(std::string program, Duration timeout) {
    end_process();
    program_ = std::move(program);
    timeout_ = timeout;
    back_offs_.clear();
    logged_ = 0;
    answered_at_ = os::monotonic_now();
    const Result<> started = program_.empty() ? Result<>{} : start_process();
    report(started ? "" : started.error().text());
  }

  void add(std::uint32_t uid, std::shared_ptr<Task> task) { waiting_[uid].push_back(std::move(task)); }

  // Until there is something to do, or `wake` can be read.
  void take_turn(int wake) {
    send_questions();
    const Duration patience = sent_.empty() ? kUnlimited : due_at_ - os::monotonic_now();
    if (!process_) {
      pollfd watched{wake, POLLIN};
      ::poll(&watched, 1, -1);
      return;
    }
    process_->exchange(wake, patience);
    while (process_) {
      const std::optional<std::string> line = process_->next_line();
      if (!line) break;
      if (!trim(*line).empty()) take_answer(*line);
    }
    if (process_ && process_->is_finished()) {
      take_exit();
    } else if (!sent_.empty() && os::monotonic_now() >= due_at_) {
      take_silence();
    }
  }

 private:
  void report(std::string trouble) {
    if (trouble.empty() && !is_troubled_) return;
    is_troubled_ = !trouble.empty();
    loop_.post([handlers = std::weak_ptr{handlers_}, trouble = std::move(trouble)] {
      if (const auto still = handlers.lock()) still->on_trouble(trouble);
    });
  }

  void pass_on(std::string_view line) {
    const Duration now = os::monotonic_now();
    if (now - logged_since_ >= std::chrono::minutes{1}) logged_ = 0;
    if (logged_ == 0) logged_since_ = now;
    if (logged_ > kMostLoggedInMinute) return;
    std::string text =
        logged_++ < kMostLoggedInMinute
            ? std::string{line}
            : fmt::format("more than {} lines in a minute; the rest are left out", kMostLoggedInMinute);
    loop_.post([handlers = std::weak_ptr{handlers_}, text = std::move(text)] {
      if (const auto still = handlers.lock()) still->on_standard_error(text);
    });
  }

  Result<> start_process() {
    const auto log = [this](std::string_view line) { pass_on(line); };
    has_answered_ = false;
    return Process::start(program_, environment_, log).map([&](std::unique_ptr<Process> started) {
      process_ = std::move(started);
    });
  }

  // What it has not answered is asked again.
  std::string end_process() {
    for (const Sent& sent : std::exchange(sent_, {})) --sent.task->sent;
    return process_ ? std::exchange(process_, nullptr)->end() : "";
  }

  void conclude(Task& task, const Result<Verdict>& for_the_rest) {
    if (std::exchange(task.is_over, true)) return;
    if (const auto hearing = task.hearing.lock())
      hearing->verdicts.resize(hearing->questions.size(), for_the_rest);
    loop_.post(std::move(task.then));
  }

  // False if the user has nothing more that may go now.
  bool send_next(std::uint32_t uid, std::list<std::shared_ptr<Task>>& tasks) {
    if (std::ranges::count(sent_, uid, &Sent::uid) >= std::ptrdiff_t{kMostSentOfUser}) return false;
    for (auto next = tasks.begin(); next != tasks.end();) {
      const auto place = next++;
      Task& task = **place;
      const auto hearing = task.hearing.lock();
      const auto back_off = back_offs_.find(uid);
      if (!hearing || program_.empty()) conclude(task, Verdict{});
      if (back_off != back_offs_.end() && task.sent == 0 && os::monotonic_now() < back_off->second.until)
        conclude(task, fail(back_off->second.cause));
      if (const Result<> started = process_ || task.is_over ? Result<>{} : start_process(); !started)
        blame(uid, task, started.error());
      if (task.is_over) {
        tasks.erase(place);
        continue;
      }
      const std::size_t position = hearing->verdicts.size() + task.sent;
      if (position == hearing->questions.size()) continue;
      if (sent_.empty()) due_at_ = os::monotonic_now() + timeout_;
      ++task.sent;
      sent_.push_back({++last_id_, uid, *place});
      process_->send(question_line(last_id_, hearing->questions[position]));
      // So that the user's single job does not wait for their thousands.
      tasks.splice(tasks.end(), tasks, place);
      return true;
    }
    return false;
  }

  void send_questions() {
    for (std::size_t idle = 0; idle < waiting_.size() && sent_.size() < kMostSent;) {
      auto user = waiting_.upper_bound(last_served_);
      if (user == waiting_.end()) user = waiting_.begin();
      last_served_ = user->first;
      const bool has_sent = send_next(user->first, user->second);
      if (user->second.empty()) {
        waiting_.erase(user);
      } else {
        idle = has_sent ? 0 : idle + 1;
      }
    }
  }

  void blame(std::uint32_t uid, Task& task, const Error& cause) {
    const auto [entry, is_first] = back_offs_.try_emplace(uid);
    BackOff& back_off = entry->second;
    back_off.pause = is_first ? Duration{} : std::clamp(2 * back_off.pause, kFirstPause, kLongestPause);
    back_off.until = os::monotonic_now() + back_off.pause;
    back_off.cause = cause;
    report(cause.text());
    conclude(task, fail(cause));
  }

  void fail_oldest(const Error& cause) {
    sent_.empty() ? report(cause.text()) : blame(sent_.front().uid, *sent_.front().task, cause);
    end_process();
  }

  void take_answer(const std::string& line) {
    if (sent_.empty()) return fail_oldest({.problem = fmt::format("it has printed '{:.200}' unasked", line)});
    Result<Verdict> verdict = read_answer(sent_.front().id, line);
    if (!verdict) return fail_oldest(verdict.error());
    const Sent sent = std::move(sent_.front());
    sent_.pop_front();
    --sent.task->sent;
    has_answered_ = true;
    answered_at_ = os::monotonic_now();
    due_at_ = answered_at_ + timeout_;
    back_offs_.erase(sent.uid);
    report("");
    const auto hearing = sent.task->is_over ? nullptr : sent.task->hearing.lock();
    if (!hearing) return;
    hearing->verdicts.push_back(std::move(verdict));
    if (hearing->verdicts.size() == hearing->questions.size()) conclude(*sent.task, Verdict{});
  }

  // One that has served others may have ended for its own reasons, so the question gets another run.
  void take_exit() {
    const std::optional<Sent> oldest =
        sent_.empty() || has_answered_ ? std::nullopt : std::optional{sent_.front()};
    const Error cause{.problem = "it has ended with " + end_process()};
    oldest ? blame(oldest->uid, *oldest->task, cause) : report(cause.text());
  }

  void take_silence() {
    const Error cause{
        .problem = fmt::format("it has not answered within {}", timeout_ < std::chrono::seconds{1}
                                                                    ? fmt::format("{} ms", timeout_.count())
                                                                    : spoken(timeout_)),
        .fix = "answer each line as it comes, end the answer's line, and flush it"};
    fail_oldest(cause);
    // The others have a run of their own, but do not wait for one each.
    const Duration now = os::monotonic_now();
    for (const auto& [uid, tasks] : waiting_) {
      for (const std::shared_ptr<Task>& task : tasks) {
        if ((now - std::max(task->arrived, answered_at_)) / 2 >= timeout_) conclude(*task, fail(cause));
      }
    }
  }

  net::Loop& loop_;
  std::string environment_;
  std::shared_ptr<const Runner::Handlers> handlers_;
  std::string program_;
  Duration timeout_{};
  std::size_t logged_ = 0;
  Duration logged_since_{};
  std::unique_ptr<Process> process_;
  bool has_answered_ = false;
  bool is_troubled_ = false;
  std::map<std::uint32_t, std::list<std::shared_ptr<Task>>> waiting_;
  std::uint32_t last_served_ = 0;
  std::deque<Sent> sent_;
  std::uint64_t last_id_ = 0;
  // On the monotonic clock.
  Duration due_at_{};
  Duration answered_at_{};
  std::map<std::uint32_t, BackOff> back_offs_;
};

std::string environment_for(const std::string& command_socket) {
  Variables own;
  own.set("PATH", os::program_directory().value_or("/usr/local/bin") +
                      ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  own.set("GANGWAY_SOCKET", command_socket);
  own.set("LANG", "C.UTF-8");
  // A forgotten flush is the commonest mistake in a hook.
  own.set("PYTHONUNBUFFERED", "1");
  return own.block();
}

}  // namespace

class Runner::Thread {
 public:
  using Order = std::function<void(Conversation&)>;

  Thread(net::Loop& loop, const std::string& command_socket, Handlers handlers)
      : conversation_{loop, environment_for(command_socket),
                      std::make_shared<const Handlers>(std::move(handlers))},
        thread_{[this] { serve(); }} {
    ::pthread_setname_np(thread_.native_handle(), "submit-hook");
  }

  ~Thread() {
    order([this](Conversation&) { is_stopping_ = true; });
    thread_.join();
  }

  void order(Order work) {
    {
      const std::scoped_lock lock{mutex_};
      orders_.push_back(std::move(work));
    }
    ::eventfd_write(wake_.get(), 1);
  }

 private:
  void serve() {
    while (!is_stopping_) {
      conversation_.take_turn(wake_.get());
      eventfd_t count = 0;
      if (::eventfd_read(wake_.get(), &count) != 0) continue;
      std::unique_lock lock{mutex_};
      const std::vector<Order> orders = std::exchange(orders_, {});
      lock.unlock();
      for (const Order& work : orders) work(conversation_);
    }
  }

  Conversation conversation_;
  os::Descriptor wake_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex_;
  std::vector<Order> orders_;
  bool is_stopping_ = false;
  std::thread thread_;
};

Runner::Runner(net::Loop& loop, const std::string& command_socket, Handlers handlers)
    : thread_{std::make_unique<Thread>(loop, command_socket, std::move(handlers))} {}

Runner::~Runner() = default;

void Runner::run(std::string program, Duration timeout) {
  thread_->order(
      [program = std::move(program), timeout](Conversation& talk) { talk.adopt(program, timeout); });
}

void Runner::ask(const std::shared_ptr<Hearing>& hearing, std::function<void()> then) {
  assert(!hearing->questions.empty());
  thread_->order([uid = hearing->uid,
                  task = std::make_shared<Task>(Task{hearing, std::move(then), os::monotonic_now()})](
                     Conversation& talk) { talk.add(uid, task); });
}

}  // namespace gangway::hook
