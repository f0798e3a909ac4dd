#include "faults/simulation.h"

#include "faults/messages.h"
#include "faults/storm.h"
#include "faults/workload.h"

namespace gangway::faults {
namespace {

// For each stage: longer than any outage, a clock's steps back and the whole workload in a row.
constexpr Time kPatience = 30min;
// The controller refuses changes until it has tried a failed commit again.
constexpr Time kTimeToRetry = 2s;

// Runs the world until `obstacle` names none. False if a promise is broken first.
bool run_until_clear(const std::function<std::string()>& obstacle, Time between_looks) {
  const Time deadline = world().now() + kPatience;
  while (true) {
    bool is_due = false;
    world().after(between_looks, nullptr, [&is_due] { is_due = true; });
    while (!is_due) {
      if (!world().step()) return false;
    }
    const std::string found = obstacle();
    if (found.empty()) return true;
    world().expect(world().now() < deadline, "long after the last fault, {}", found);
  }
}

// An agent shows its books only in the report with which it greets a controller.
bool agents_hold_nothing(Site& site) {
  std::size_t reports = 0;
  network().tap = [&reports](const Socket& to, std::string_view message) {
    const std::optional<NodeReport> report = report_in(to, message);
    if (!report) return;
    ++reports;
    world().expect(report->running.empty() && report->exited.empty() && report->open_jobs.empty(),
                   "the agent of {} still has {} steps, {} exits and {} open jobs", report->spec.name,
                   report->running.size(), report->exited.size(), report->open_jobs.size());
  };
  network().kill(*site.controller.process);
  return run_until_clear([&] { return reports < site.nodes.size() ? "an agent has not come back" : ""; }, 1s);
}

std::uint64_t run_stages(Site& site, Workload& workload, const Audit& audit) {
  const auto work_left = [&]() -> std::string {
    if (world().now() <= kStormLength) return "the storm goes on";
    workload.tidy_up();
    if (std::string job = audit.unfinished(); !job.empty()) return job;
    if (workload.has_open_commands()) return "a command has no answer";
    if (world().now() < site.faulty_until + kTimeToRetry) return "a fault lasts";
    return audit.nodes().size() < site.nodes.size() ? "a node has not joined" : site.leftovers();
  };
  if (!run_until_clear(work_left, 2s)) return 0;
  const std::uint64_t boundaries = site.disk.boundaries;
  site.disk.fatal_boundary = 0;
  workload.submit_whole_cluster_job();
  if (run_until_clear(work_left, 1s) && agents_hold_nothing(site)) audit.close_books(Disk::load());
  return boundaries;
}

}  // namespace

Verdict simulate(const Trial& trial, Tally& tally) {
  World world{trial.seed, trial.traces, tally};
  world.trace("seed {}", trial.seed);
  Network network;
  Audit audit;
  std::uint64_t boundaries = 0;
  {
    Site site{audit};
    site.disk.fatal_boundary = trial.fatal_boundary;
    Workload workload{site, audit};
    plan_storm(site, audit, workload.busy_times());
    boundaries = run_stages(site, workload, audit);
  }
  world.drop_events();
  return {world.violation(), boundaries};
}

}  // namespace gangway::faults
