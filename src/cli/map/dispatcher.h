#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "cli/map/allocation.h"
#include "cli/map/backlog.h"
#include "cli/map/printer.h"
#include "cli/map/worker_link.h"

namespace gangway::cli::map {

// Of tasks that have had their last try, over all of a run's jobs.
struct Tally {
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;
  // The one that made --halt halt.
  std::optional<TaskResult> halted_by;

  [[nodiscard]] std::uint64_t ended() const { return succeeded + failed; }
};

// What one run of `gangway map` or `gangway retry` works with.
struct Run {
  const Settings& settings;
  const Plan& plan;
  Record& record;
  Backlog& backlog;
  Printer& printer;
  Screen& screen;
  HeldSignals& signals;
  Allocation& allocation;
  Tally tally;
  // On the monotonic clock; zero until a worker has been started.
  Duration began{};

  [[nodiscard]] Standing standing(std::uint64_t running) const;
};

// Why a step ended with work left. None is set if the workers just went.
struct Interruption {
  int signal = 0;
  StopCause cause = StopCause::None;
  std::optional<Error> failure;
};

// Keeps the workers of one step supplied, until the tasks or the step have ended.
class Dispatcher {
 public:
  Dispatcher(Run& run, const StartedStep& started);

  // Tasks that it could not finish are back in the backlog.
  Interruption dispatch();

 private:
  struct Flight {
    Task task;
    std::vector<Piece> pieces;
  };
  struct Worker {
    WorkerLink link;
    std::string node;
    std::uint32_t slots = 0;
    // How many it is sent beyond its slots, so that no slot waits for a round trip.
    std::uint32_t ahead = 0;
    std::unordered_map<TaskNumber, Flight> flights;
    bool is_gone = false;
  };

  bool turn();
  Duration hand_out();
  void wait(Duration longest);
  void take(Worker& worker, FromWorker& message);
  void end_task(Worker& worker, Flight flight, Ended ended);
  void adapt(Worker& worker, Duration run_time) const;
  void consider_halting(const TaskResult& result);
  void notice_departure(Worker& worker);
  void hear_of_stop(const wire::stream::Stopping& stopping);
  void take_signals();
  void write_down();
  void close_workers();
  void give_up_in(Duration delay);
  [[nodiscard]] bool hands_out() const { return !is_stopped_ && !run_.tally.halted_by; }

  Run& run_;
  std::vector<Worker> workers_;
  Interruption interruption_;
  bool is_stopped_ = false;
  // On the monotonic clock.
  Duration next_start_{};
  Duration next_tending_{};
  Duration next_look_for_lost_nodes_{};
  Duration give_up_ = kUnlimited;
};

}  // namespace gangway::cli::map
