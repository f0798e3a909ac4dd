#include "directory/lookup_threads.h"

#include <pthread.h>

#include <mutex>
#include <thread>

namespace gangway::directory {
namespace {

constexpr std::size_t kMostInLane = 4;
constexpr std::size_t kMostWaitingInLane = 20'000;

}  // namespace

struct LookupThreads::Mailbox {
  std::mutex mutex;
  // Null once the owner has gone. Only the loop changes it.
  net::Loop* loop = nullptr;
};

LookupThreads::LookupThreads(net::Loop& loop) : mailbox_{std::make_shared<Mailbox>()} {
  mailbox_->loop = &loop;
}

LookupThreads::~LookupThreads() {
  const std::scoped_lock lock{mailbox_->mutex};
  mailbox_->loop = nullptr;
}

bool LookupThreads::has_room(Lane lane) const {
  const auto found = lanes_.find(lane);
  return found == lanes_.end() || found->second.waiting.size() < kMostWaitingInLane;
}

void LookupThreads::add(Lane lane, Begin begin) {
  Queue& queue = lanes_[lane];
  queue.waiting.push_back(std::move(begin));
  start_one(lane, queue);
}

void LookupThreads::start_all() {
  for (bool has_started = true; std::exchange(has_started, false);) {
    for (auto& [lane, queue] : lanes_) has_started = start_one(lane, queue) || has_started;
  }
  std::erase_if(lanes_,
                [](const auto& lane) { return lane.second.running + lane.second.waiting.size() == 0; });
}

bool LookupThreads::start_one(Lane lane, Queue& queue) {
  if (queue.waiting.empty() || queue.running >= kMostInLane || running_ >= kMostThreads ||
      (!lane.is_urgent && running_unhurried_ >= kMostThreads / 2))
    return false;
  Lookup lookup = queue.waiting.front()();
  queue.waiting.pop_front();
  if (!lookup) return true;
  ++queue.running;
  ++running_;
  running_unhurried_ += lane.is_urgent ? 0 : 1;
  Post post = [mailbox = mailbox_](std::function<void()> work) {
    const std::scoped_lock lock{mailbox->mutex};
    if (mailbox->loop == nullptr) return;
    mailbox->loop->post([mailbox, work = std::move(work)] {
      if (mailbox->loop != nullptr) work();
    });
  };
  std::thread{[this, lane, lookup = std::move(lookup), post = std::move(post)] {
    ::pthread_setname_np(::pthread_self(), "directory");
    lookup(post);
    post([this, lane] {
      --lanes_[lane].running;
      --running_;
      running_unhurried_ -= lane.is_urgent ? 0 : 1;
      start_all();
    });
  }}.detach();
  return true;
}

}  // namespace gangway::directory
