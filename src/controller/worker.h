#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "net/loop.h"
#include "store/store.h"

namespace gangway::controller {

// A thread for work that may block. Users take turns on it, so that one's flood delays another by one task.
class Worker {
 public:
  Worker(net::Loop& loop, const char* name);
  // Waits for the task in hand, and drops the rest.
  ~Worker();

  // Calls `work()` on the thread, then `done(result)` on the loop.
  template <class Work, class Then>
  void run(std::uint32_t uid, Work work, Then done) {
    // Both go back to the loop whole, since what they captured may be destroyed only there.
    auto task = std::make_shared<std::pair<Work, Then>>(std::move(work), std::move(done));
    enqueue(uid, [&loop = loop_, task = std::move(task)]() mutable {
      auto result = task->first();
      loop.post([task = std::move(task), result = std::move(result)]() mutable {
        task->second(std::move(result));
      });
    });
  }

 private:
  void enqueue(std::uint32_t uid, std::function<void()> task);

  struct Inner;
  net::Loop& loop_;
  std::unique_ptr<Inner> inner_;
};

// A worker with its own connection to the store, which it passes to `work`.
class ReadingWorker {
 public:
  ReadingWorker(net::Loop& loop, const char* name, std::unique_ptr<store::Reader> reader)
      : reader_{std::move(reader)}, worker_{loop, name} {}

  template <class Work, class Then>
  void run(std::uint32_t uid, Work work, Then done) {
    worker_.run(
        uid, [reader = reader_.get(), work = std::move(work)] { return work(*reader); }, std::move(done));
  }

 private:
  std::unique_ptr<store::Reader> reader_;
  Worker worker_;
};

}  // namespace gangway::controller
