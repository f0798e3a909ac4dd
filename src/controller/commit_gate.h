#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/result.h"
#include "store/store.h"

namespace gangway::controller {

// Why an action waits for a commit.
enum class Hold : std::uint8_t {
  // A launch, an event or an answer.
  Prompt,
  // The answer to a change. It follows the rest, since its caller would take a core from the job that starts.
  Reply,
  // Nobody waits for it, so its commit may gather more.
  Leisurely,
  // A read that should see all earlier writes, but goes on without them if they cannot be stored.
  Read,
};

// Gathers writes into numbered commits, one at a time, and holds each action until everything that was added
// before the next `begin` is stored. It does no I/O.
class CommitGate {
 public:
  using Action = std::function<void()>;

  void add(Changes changes);
  void add(store::Text text) { open_.writes.texts.push_back(std::move(text)); }
  void add(store::CallRecord call) { open_.writes.calls.push_back(std::move(call)); }
  // Actions run in order, but for replies, and for reads during a failure.
  void hold(Hold why, Action action);

  [[nodiscard]] bool is_committing() const { return is_committing_; }
  // There are writes, and nothing that waits for them is in a hurry.
  [[nodiscard]] bool may_linger() const;

  // Closes the open batch, and returns whether it must be committed. If it is empty its actions run at once.
  bool begin();
  // Unchanged from `begin` until `committed`, so another thread may read them meanwhile.
  [[nodiscard]] const store::Batch& batch() const { return closed_.writes; }
  [[nodiscard]] std::uint64_t number() const { return number_; }

  void committed();
  // Returns how long to pause before the same batch is tried again.
  Duration failed(Error cause);
  // Set from a failure until the next success.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 private:
  struct Held {
    Hold why;
    Action action;
  };
  struct Group {
    store::Batch writes;
    std::vector<Held> held;
  };

  static void release(const std::vector<Held>& all);
  [[nodiscard]] bool has_writes() const;

  Group open_;
  Group closed_;
  bool is_committing_ = false;
  std::uint64_t number_ = 0;
  std::optional<Error> failure_;
  Duration pause_{};
};

}  // namespace gangway::controller
