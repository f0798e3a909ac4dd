#include "model/life_cycle.h"

#include <algorithm>
#include <array>

#include "base/overloaded.h"

namespace gangway {
namespace {

constexpr std::array<std::string_view, 13> kStateNames{
    "pending",   "running",     "suspended",     "completing", "completed",       "failed",  "cancelled",
    "timed_out", "node_failed", "out_of_memory", "preempted",  "missed_deadline", "requeued"};
static_assert(kStateNames.size() == static_cast<std::size_t>(State::Requeued) + 1);

}  // namespace

std::string_view state_name(State state) {
  const auto index = static_cast<std::size_t>(state);
  return index < kStateNames.size() ? kStateNames.at(index) : "unknown";
}

std::optional<State> state_named(std::string_view name) {
  const auto* const found = std::ranges::find(kStateNames, name);
  if (found == kStateNames.end()) return std::nullopt;
  return static_cast<State>(found - kStateNames.begin());
}

std::optional<State> transition(State from, const Event& event) {
  const auto when = [](bool allowed, State to) { return allowed ? std::optional{to} : std::nullopt; };
  return std::visit(
      Overloaded{
          [&](event::Started) { return when(from == State::Pending, State::Running); },
          [&](event::Suspended) { return when(from == State::Running, State::Suspended); },
          [&](event::Resumed) { return when(from == State::Suspended, State::Running); },
          [&](event::Stopped stopped) {
            if (from == State::Pending) return std::optional{stopped.outcome};
            return when(from == State::Running || from == State::Suspended, State::Completing);
          },
          [&](event::Released released) { return when(from == State::Completing, released.outcome); },
          [&](event::Requeued) { return when(has_ended(from), State::Pending); },
      },
      event);
}

}  // namespace gangway
