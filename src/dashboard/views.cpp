#include "dashboard/views.h"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <thread>

#include "dashboard/answers.h"

namespace gangway::dashboard {
namespace {

// Each has a thread, so that a long history or a silent node does not hold up the queue.
enum class Pace : std::uint8_t { Live, OneJob, Ended, Charts };
constexpr std::size_t kPaces = 4;
constexpr std::size_t kMostWaiting = 500;
// After this, a thread ends and its memory is freed.
constexpr std::chrono::minutes kIdleLife{2};

struct View {
  std::string_view name;
  Pace pace;
  Result<Json> (*answer)(Source&, const Question&);
};

constexpr auto kViews = std::to_array<View>({
    {"overview", Pace::Live, overview},
    {"queue", Pace::Live, queue},
    {"nodes", Pace::Live, node_map},
    {"node", Pace::Live, one_node},
    {"timeline", Pace::Live, timeline},
    {"accounts", Pace::Live, accounts},
    {"job", Pace::OneJob, one_job},
    {"ended", Pace::Ended, ended_jobs},
    {"charts", Pace::Charts, charts},
});

}  // namespace

// The thread is never joined: it may be waiting for the very controller that is stopping.
struct Views::Lane {
  struct Task {
    const View* view;
    Question question;
    Done done;
  };

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Task> tasks;
  bool has_thread = false;
  bool is_closed = false;

  void work(const std::string& socket_path) {
    sigset_t all{};
    sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    ::pthread_setname_np(::pthread_self(), "dashboard");
    Source source{socket_path};
    std::unique_lock lock{mutex};
    while (changed.wait_for(lock, kIdleLife, [&] { return is_closed || !tasks.empty(); }) && !is_closed) {
      const View& view = *tasks.front().view;
      const Question question = std::move(tasks.front().question);
      lock.unlock();
      if (question.parameters.contains("fresh")) source.forget_the_present();
      Result<std::string> text = view.answer(source, question).map(&Json::text);
      lock.lock();
      if (is_closed) break;
      tasks.front().done(std::move(text));
      tasks.pop_front();
    }
    has_thread = false;
  }
};

Views::Views(std::string socket_path) : socket_path_{std::move(socket_path)} {
  while (lanes_.size() < kPaces) lanes_.push_back(std::make_shared<Lane>());
}

Views::~Views() {
  for (const auto& lane : lanes_) {
    const std::scoped_lock lock{lane->mutex};
    lane->is_closed = true;
    lane->tasks.clear();
    lane->changed.notify_one();
  }
}

void Views::ask(Question question, Done done) {
  const auto* view = std::ranges::find(kViews, question.name, &View::name);
  if (view == kViews.end())
    return done(
        fail(Fault::Invalid, fmt::format("there is no view '{:.80}'", question.name), "reload the page"));
  const std::shared_ptr<Lane>& lane = lanes_.at(number(view->pace));
  const std::scoped_lock lock{lane->mutex};
  if (lane->tasks.size() >= kMostWaiting)
    return done(fail(Fault::Busy, "too many questions wait for the dashboard", "try again soon"));
  lane->tasks.push_back({view, std::move(question), std::move(done)});
  lane->changed.notify_one();
  if (!std::exchange(lane->has_thread, true)) std::thread{&Lane::work, lane, socket_path_}.detach();
}

}  // namespace gangway::dashboard
