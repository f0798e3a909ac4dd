#include "controller/commit_gate.h"

#include <algorithm>
#include <cassert>
#include <utility>

namespace gangway::controller {
namespace {

constexpr Duration kFirstPause{10};
constexpr Duration kLongestPause{1000};

}  // namespace

void CommitGate::add(Changes changes) {
  if (!changes.empty()) open_.writes.changes.push_back(std::move(changes));
}

void CommitGate::hold(Hold why, Action action) {
  if (why == Hold::Read && failure_) return action();
  open_.held.push_back({why, std::move(action)});
}

bool CommitGate::has_writes() const {
  return !open_.writes.changes.empty() || !open_.writes.texts.empty() || !open_.writes.calls.empty();
}

bool CommitGate::may_linger() const {
  return has_writes() &&
         std::ranges::all_of(open_.held, [](const Held& held) { return held.why == Hold::Leisurely; });
}

void CommitGate::release(const std::vector<Held>& all) {
  for (const bool replies : {false, true}) {
    for (const Held& held : all) {
      if ((held.why == Hold::Reply) == replies) held.action();
    }
  }
}

bool CommitGate::begin() {
  assert(!is_committing_);
  if (!has_writes()) {
    release(std::exchange(open_.held, {}));
    return false;
  }
  closed_ = std::exchange(open_, {});
  is_committing_ = true;
  ++number_;
  return true;
}

void CommitGate::committed() {
  assert(is_committing_);
  is_committing_ = false;
  failure_.reset();
  const Group stored = std::exchange(closed_, {});
  release(stored.held);
}

Duration CommitGate::failed(Error cause) {
  assert(is_committing_);
  pause_ = failure_ ? std::min(2 * pause_, kLongestPause) : kFirstPause;
  failure_ = std::move(cause);
  for (Group* group : {&closed_, &open_}) {
    for (Held& held : std::exchange(group->held, {})) {
      if (held.why == Hold::Read) {
        held.action();
      } else {
        group->held.push_back(std::move(held));
      }
    }
  }
  return pause_;
}

}  // namespace gangway::controller
