#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

namespace gangway {

// Of jobs and of steps. The numbers are sent and stored: add at the end.
enum class State : std::uint8_t {
  Pending,
  Running,
  Suspended,
  // Its outcome is decided, but some node has yet to say that its processes are gone.
  Completing,
  Completed,
  Failed,
  Cancelled,
  TimedOut,
  NodeFailed,
  OutOfMemory,
  Preempted,
  MissedDeadline,
  // Of an attempt that was followed by another.
  Requeued,
};

constexpr bool has_ended(State state) { return state >= State::Completed; }
constexpr bool holds_resources(State state) { return state != State::Pending && !has_ended(state); }

// "pending", "timed_out": the names in Gangway's own tables and JSON.
std::string_view state_name(State state);
std::optional<State> state_named(std::string_view name);

namespace event {
struct Started {};
struct Suspended {};
struct Resumed {};
// Its script exited, or something else decided that it must end.
struct Stopped {
  State outcome;
};
// Every node has let go of it.
struct Released {
  State outcome;
};
// The attempt has ended and the job waits for another.
struct Requeued {};
}  // namespace event

using Event = std::variant<event::Started, event::Suspended, event::Resumed, event::Stopped, event::Released,
                           event::Requeued>;

// Nothing else decides a job's state. Empty where the event does not apply, which is no fault: a cancel may
// cross an exit, and a node given up for lost may still report.
std::optional<State> transition(State from, const Event& event);

}  // namespace gangway
