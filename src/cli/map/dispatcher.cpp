#include "cli/map/dispatcher.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/overloaded.h"
#include "os/clock.h"

namespace gangway::cli::map {
namespace {

namespace stream = wire::stream;

// Each slot is sent about so much work ahead.
constexpr Duration kWorkAhead{50};
constexpr std::int64_t kMostAheadForSlot = 48;
constexpr Duration kBetweenTriesAtNode{20};
constexpr Duration kBetweenTriesAtController{100};
// A connection to a node that has failed may stay open, and silent, for long.
constexpr Duration kBetweenLooksForLostNodes = std::chrono::seconds{30};
constexpr Duration kTimeForSoundNodes = std::chrono::seconds{1};
constexpr Duration kTimeToLeave = std::chrono::seconds{10};

}  // namespace

Standing Run::standing(std::uint64_t running) const {
  return {.job = allocation.label(),
          .ended = tally.ended(),
          .failed = tally.failed,
          .running = running,
          .total = backlog.total(),
          .total_may_grow = backlog.may_grow(),
          .elapsed = os::monotonic_now() - began};
}

Dispatcher::Dispatcher(Run& run, const StartedStep& started)
    : run_{run}, next_look_for_lost_nodes_{os::monotonic_now() + kBetweenLooksForLostNodes} {
  if (run.began == Duration{}) run.began = os::monotonic_now();
  const Resources per_task = run.settings.per_task();
  Setup setup{.command = run.plan.command,
              .work_dir = run.settings.job.spec.program.work_dir,
              .first_slot = 1,
              .timeout = run.settings.timeout,
              .cpus_per_task = per_task.cpus,
              .gpus_per_task = per_task.devices_of(kGpu),
              .sends_output_at_once = run.printer.wants_output_at_once(),
              .has_peers = started.step.slots.size() > 1};
  for (std::size_t node = 0; node < started.step.slots.size(); ++node) {
    setup.slots = run.allocation.slots()[node];
    workers_.push_back(
        {.link = {started, node}, .node = started.step.slots[node].node, .slots = setup.slots});
    workers_.back().link.send(setup);
    setup.first_slot += setup.slots;
  }
}

Interruption Dispatcher::dispatch() {
  while (turn()) {
  }
  return interruption_;
}

// False when every node is done.
bool Dispatcher::turn() {
  const Duration now = os::monotonic_now();
  const bool looks_for_lost_nodes = now >= next_look_for_lost_nodes_;
  if (looks_for_lost_nodes) next_look_for_lost_nodes_ = now + kBetweenLooksForLostNodes;
  for (Worker& worker : workers_) {
    if (now >= give_up_) worker.link.node.give_up({.problem = "it does not answer"});
    if (looks_for_lost_nodes && !worker.is_gone) worker.link.node.give_up_if_written_off();
    if (worker.link.has_left() && !worker.is_gone) notice_departure(worker);
  }
  // What is handed out is read from the record, and what is printed must be in it.
  write_down();
  Duration pause = std::min({hand_out(), give_up_ - now, next_look_for_lost_nodes_ - now});

  const bool is_idle =
      std::ranges::all_of(workers_, [](const Worker& worker) { return worker.flights.empty(); });
  if (is_idle && (!hands_out() || (run_.backlog.is_empty() && !run_.backlog.may_grow()))) close_workers();
  std::uint64_t running = 0;
  for (Worker& worker : workers_) {
    if (!worker.link.tend()) pause = std::min(pause, kBetweenTriesAtNode);
    if (worker.link.has_left() && !worker.is_gone) pause = {};
    running += std::min<std::uint64_t>(worker.flights.size(), worker.slots);
  }
  if (std::ranges::all_of(workers_,
                          [](const Worker& worker) { return worker.is_gone && worker.link.node.is_over(); }))
    return false;
  wait(std::min(pause, run_.screen.show(run_.standing(running))));
  return true;
}

// Free slots on every node come before any node's tasks ahead. Returns the time until --delay allows more.
Duration Dispatcher::hand_out() {
  const Duration now = os::monotonic_now();
  for (const bool counts_ahead : {false, true}) {
    for (bool has_room = hands_out(); std::exchange(has_room, false);) {
      for (Worker& worker : workers_) {
        if (worker.is_gone || worker.flights.size() >= worker.slots + (counts_ahead ? worker.ahead : 0))
          continue;
        if (now < next_start_) return next_start_ - now;
        std::optional<Task> task = run_.backlog.take();
        if (!task) return kUnlimited;
        const TaskNumber number = task->row.task;
        if (task->is_new) run_.printer.expect(number);
        worker.link.send(task->row);
        worker.flights.emplace(number, Flight{.task = std::move(*task)});
        next_start_ = now + run_.settings.delay;
        has_room = true;
      }
    }
  }
  return kUnlimited;
}

void Dispatcher::wait(Duration longest) {
  Allocation& allocation = run_.allocation;
  const bool is_cut_off = allocation.needs_tending() && allocation.descriptor() < 0;
  if (is_cut_off) longest = std::min(longest, kBetweenTriesAtController);
  std::vector<pollfd> watched;
  watched.reserve(workers_.size() + 3);
  for (const Worker& worker : workers_)
    watched.push_back({.fd = worker.link.node.descriptor(), .events = POLLIN});
  watched.push_back({.fd = run_.signals.descriptor(), .events = POLLIN});
  watched.push_back({.fd = allocation.descriptor(), .events = POLLIN});
  watched.push_back({.fd = is_stopped_ ? -1 : run_.backlog.descriptor(), .events = POLLIN});
  ::poll(watched.data(), watched.size(), static_cast<int>(std::max(longest, Duration{}).count()));

  // Ctrl-C also ends whatever writes the input, and that end must not pass for the input's own.
  const bool has_input = watched.back().revents != 0;
  if (watched[workers_.size()].revents != 0 || has_input) take_signals();
  if (has_input && !is_stopped_) run_.backlog.read();
  if (watched[workers_.size() + 1].revents != 0 || (is_cut_off && os::monotonic_now() >= next_tending_)) {
    next_tending_ = os::monotonic_now() + kBetweenTriesAtController;
    allocation.tend();
  }
  for (std::size_t node = 0; node < workers_.size(); ++node) {
    if (watched[node].revents == 0) continue;
    Worker& worker = workers_[node];
    worker.link.read({.on_message = [&](FromWorker& message) { take(worker, message); },
                      .on_text = [&](std::string_view text) { run_.screen.write(true, text); },
                      .on_stopping = [&](const stream::Stopping& stopping) { hear_of_stop(stopping); }});
  }
}

void Dispatcher::take(Worker& worker, FromWorker& message) {
  std::visit(Overloaded{
                 [&](const Printed& printed) {
                   const auto found = worker.flights.find(printed.task);
                   if (found == worker.flights.end()) return;
                   std::vector<Piece>& pieces = found->second.pieces;
                   const Piece piece = run_.record.add_output(printed.bytes, printed.is_error);
                   const bool follows_last = !pieces.empty() && pieces.back().is_error == piece.is_error &&
                                             pieces.back().offset + pieces.back().size == piece.offset;
                   if (follows_last) {
                     pieces.back().size += piece.size;
                   } else {
                     pieces.push_back(piece);
                   }
                   run_.printer.hear(found->second.task.row, printed);
                 },
                 [&](const Ended& ended) {
                   if (auto flight = worker.flights.extract(ended.task))
                     end_task(worker, std::move(flight.mapped()), ended);
                 },
                 [&](GivenBack given) {
                   if (auto flight = worker.flights.extract(given.task))
                     run_.backlog.put_back(std::move(flight.mapped().task));
                   worker.ahead = 0;
                 },
                 [](Leaving) {},
             },
             message);
}

void Dispatcher::end_task(Worker& worker, Flight flight, Ended ended) {
  // The job's stop can reach a task before it reaches the worker.
  if (interruption_.cause != StopCause::None && !ended.ok()) ended.was_stopped = true;
  const bool has_tries_left =
      !ended.ok() && !ended.was_stopped && ++flight.task.failed_tries < run_.settings.tries;
  const bool is_last = !ended.was_stopped && !has_tries_left;
  TaskResult result{.ended = ended,
                    .node = worker.node,
                    .values = flight.task.row.values,
                    .pieces = std::move(flight.pieces)};
  const std::uint64_t offset = run_.record.add_result(result);
  if (is_last) {
    ++(ended.ok() ? run_.tally.succeeded : run_.tally.failed);
    consider_halting(result);
  } else {
    run_.backlog.put_back(std::move(flight.task));
  }
  run_.printer.add(std::move(result), offset, is_last);
  adapt(worker, ended.run_time);
}

// A task that has been sent ahead could start after the one that halts the map, or too soon after another.
void Dispatcher::adapt(Worker& worker, Duration run_time) const {
  if (run_.settings.halt.when != Halt::When::Never || run_.settings.delay != Duration{}) return;
  const std::int64_t fitting =
      worker.slots * std::min(kMostAheadForSlot, kWorkAhead / std::max(run_time, Duration{1}));
  worker.ahead =
      static_cast<std::uint32_t>(std::clamp<std::int64_t>(fitting, worker.ahead * 7 / 8, worker.ahead + 1));
}

void Dispatcher::consider_halting(const TaskResult& result) {
  const Halt& halt = run_.settings.halt;
  Tally& tally = run_.tally;
  if (halt.when == Halt::When::Never || tally.halted_by) return;
  const std::uint64_t count = halt.counts == Halt::Counts::Failed      ? tally.failed
                              : halt.counts == Halt::Counts::Succeeded ? tally.succeeded
                                                                       : tally.ended();
  const bool is_reached = halt.is_percentage
                              ? !run_.backlog.may_grow() && 100 * count >= halt.limit * run_.backlog.total()
                              : count >= halt.limit;
  if (!is_reached) return;
  tally.halted_by = result;
  if (halt.when == Halt::When::Now) close_workers();
}

void Dispatcher::notice_departure(Worker& worker) {
  worker.is_gone = true;
  const bool had_tasks = !worker.flights.empty();
  while (!worker.flights.empty()) {
    Flight flight = std::move(worker.flights.extract(worker.flights.begin()).mapped());
    if (flight.pieces.empty()) {
      run_.backlog.put_back(std::move(flight.task));
    } else {
      const TaskNumber task = flight.task.row.task;
      end_task(worker, std::move(flight), {.task = task, .was_stopped = true});
    }
  }
  const std::optional<Error>& failure = worker.link.node.failure();
  if (failure && interruption_.cause == StopCause::None && hands_out() && had_tasks)
    run_.screen.say(fmt::format("node {} is lost: {}", worker.node, failure->text()));
  const bool is_last = std::ranges::all_of(workers_, &Worker::is_gone);
  if (failure && is_last && !is_stopped_) interruption_.cause = StopCause::NodeFailure;
}

void Dispatcher::hear_of_stop(const stream::Stopping& stopping) {
  if (stopping.cause == StopCause::NodeFailure)
    next_look_for_lost_nodes_ = std::min(next_look_for_lost_nodes_, os::monotonic_now() + kTimeForSoundNodes);
  if (interruption_.cause == StopCause::None) interruption_.cause = stopping.cause;
  is_stopped_ = true;
  give_up_in(stopping.grace + kTimeToLeave);
}

void Dispatcher::take_signals() {
  while (const int signal = run_.signals.next()) {
    // A warning of the time limit is for the tasks, and a broken pipe shows in the write.
    if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGPIPE) continue;
    // A job that is being stopped gets SIGTERM all over, and its tasks must keep their grace period.
    const bool is_repeat = interruption_.signal != 0 && signal == SIGINT;
    if (interruption_.signal == 0) interruption_.signal = signal;
    is_stopped_ = true;
    for (Worker& worker : workers_) worker.link.node.send(stream::Stop{.without_grace = is_repeat});
    if (is_repeat) give_up_in(kTimeForSoundNodes);
  }
}

void Dispatcher::write_down() {
  Result<> written = run_.record.flush().and_then([this] { return run_.printer.catch_up(false); });
  const int error = run_.screen.failure();
  if (written && error != 0 && error != EPIPE && error != EINTR)
    written = fail(Fault::System, "cannot write the output: " + std::generic_category().message(error));
  if (written && error != EPIPE) return;
  if (!written && !interruption_.failure) interruption_.failure = written.error();
  if (error == EPIPE && interruption_.signal == 0) interruption_.signal = SIGPIPE;
  is_stopped_ = true;
  close_workers();
}

void Dispatcher::close_workers() {
  for (Worker& worker : workers_) worker.link.close();
  // A stop has a deadline of its own, which allows for the grace period.
  if (interruption_.cause == StopCause::None && interruption_.signal == 0) give_up_in(kTimeToLeave);
}

void Dispatcher::give_up_in(Duration delay) { give_up_ = std::min(give_up_, os::monotonic_now() + delay); }

}  // namespace gangway::cli::map
