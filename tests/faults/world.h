#pragma once

#include <fmt/core.h>

#include <array>
#include <deque>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"
#include "faults/random.h"
#include "net/certificates.h"

namespace gangway::faults {

using namespace std::chrono_literals;

struct Host {
  std::string name;
  net::Identity identity;
  Duration clock_error{};
  // No packet reaches or leaves it until then.
  Time cut_off_until{};
  Time disk_full_until{};
  // The spooled scripts that its agent holds.
  std::multiset<std::string> scripts;
};

enum class Part : std::uint8_t { Controller, Agent, Keeper, Command };

struct Process {
  Part part;
  std::string name;
  Host& host;
  std::uint32_t uid = 0;
  bool is_alive = true;
  Time frozen_until{};
  // Called in a later event, when none of its code is on the stack.
  std::function<void()> on_death;
};

// The faults that strike at an action rather than at a time: each once in so many, and never for zero.
struct Odds {
  std::uint32_t late_packet = 0;
  std::uint32_t repeated_message = 0;
  std::uint32_t death_at_send = 0;
  std::uint32_t death_at_commit = 0;
  std::uint32_t failed_commit = 0;
  std::uint32_t failed_read = 0;
  std::uint32_t slow_thread = 0;
  std::uint32_t failed_hook = 0;
};

// How often each case worth reaching was reached, over all seeds. A run that reaches none checks nothing.
enum class Case : std::uint8_t {
  Commit,
  CommitFailed,
  CommitFailedButLanded,
  DeathBeforeCommit,
  DeathAfterCommit,
  Death,
  PowerCut,
  PacketLost,
  PacketLate,
  MessageRepeated,
  CallResent,
  ClockJump,
  Start,
  StepStart,
  WideJob,
  ArrayTask,
  DependencyMet,
  Completed,
  Cancelled,
  TimedOut,
  Requeued,
  Preempted,
  Suspended,
  NodeFailed,
  StrayKilled,
};
inline constexpr std::array kCaseNames{"commits",
                                       "failed commits",
                                       "failed commits that landed",
                                       "deaths before a commit",
                                       "deaths after a commit",
                                       "deaths",
                                       "power cuts",
                                       "lost packets",
                                       "late packets",
                                       "repeated messages",
                                       "calls sent again",
                                       "clock jumps",
                                       "starts",
                                       "starts of steps",
                                       "starts on several nodes",
                                       "starts of array tasks",
                                       "starts after a dependency",
                                       "completions",
                                       "cancellations",
                                       "time limits",
                                       "requeues",
                                       "preemptions",
                                       "suspensions",
                                       "node failures",
                                       "strays killed"};
static_assert(kCaseNames.size() == static_cast<std::size_t>(Case::StrayKilled) + 1);
using Tally = std::array<std::uint64_t, kCaseNames.size()>;

// Time, and what is to happen in it. There is one at a time, which the stand-ins find through `world()`.
class World {
 public:
  World(std::uint64_t seed, bool traces, Tally& tally);
  ~World();

  [[nodiscard]] Time now() const { return now_; }
  // By the clock of the host whose process is running.
  [[nodiscard]] Instant wall_time() const;
  [[nodiscard]] Process& running() const { return *running_; }

  Host& add_host(const std::string& name, Role role);
  Process& add_process(Part part, std::string name, Host& host, std::uint32_t uid = 0);

  // It waits while `owner` is frozen, and is dropped if that dies. Null is the world itself. Events at one
  // time go by `lane`, so that the order in which a daemon walks a hash table decides nothing.
  void after(Time delay, Process* owner, std::function<void()> work, int lane = 0);
  // False once a promise is broken.
  bool step();
  // Their closures may own sockets.
  void drop_events() {
    while (!events_.empty()) std::exchange(events_, {});
  }

  template <class... Values>
  void trace(fmt::format_string<Values...> text, Values&&... values) const {
    if (traces) print(fmt::format(text, std::forward<Values>(values)...));
  }
  template <class... Values>
  void expect(bool holds, fmt::format_string<Values...> otherwise, Values&&... values) {
    if (!holds) note_violation(fmt::format(otherwise, std::forward<Values>(values)...));
  }
  // The first; empty if there is none.
  [[nodiscard]] const std::string& violation() const { return violation_; }
  void count(Case reached) { ++tally_.at(static_cast<std::size_t>(reached)); }

  const bool traces;
  Random random;
  Odds odds;

 private:
  struct Event {
    Time at;
    int lane = 0;
    std::uint64_t number = 0;
    Process* owner = nullptr;
    std::function<void()> work;
  };

  static bool is_later(const Event& one, const Event& other);
  void print(std::string_view line) const;
  void note_violation(std::string text);

  Tally& tally_;
  Time now_{};
  Instant epoch_;
  std::deque<Host> hosts_;
  std::deque<Process> processes_;
  Process* running_ = nullptr;
  // A heap.
  std::vector<Event> events_;
  std::uint64_t events_made_ = 0;
  std::string violation_;
};

World& world();

}  // namespace gangway::faults
