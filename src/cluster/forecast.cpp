#include "cluster/forecast.h"

#include <algorithm>
#include <deque>
#include <map>

#include "base/overloaded.h"
#include "cluster/state.h"
#include "cluster/waiting.h"
#include "model/task_total.h"

namespace gangway::cluster {
namespace {

// These keep a forecast to a few tens of milliseconds.
constexpr std::size_t kMostNodesAndRunningJobs = 12'000;
constexpr std::size_t kMostWaitingJobs = 4000;
constexpr std::int64_t kWorkBudget = 60'000;
constexpr int kMostIdleWakes = 200;
// No job that runs is expected to end sooner, so that a blocked one is never said to start now.
constexpr Duration kLeastLeft = std::chrono::minutes{1};
// One of more than a few jobs serves this long, whatever changes.
constexpr std::size_t kCheapForecast = 200;
constexpr Duration kShelfLife = std::chrono::seconds{1};

bool is_small_enough(const ClusterState& state) {
  return state.nodes.size() + state.jobs.started_records() <= kMostNodesAndRunningJobs;
}

class Play {
 public:
  Play(const ClusterState& state, const Job* changed)
      : state_{state}, scheduler_{state.scheduler.empty_copy()}, now_{state.now} {
    state.jobs.for_each([&](const Record& record) {
      if (holds_resources(record.job.state)) {
        occupy(add(record.job));
      } else if (record.queueing == Queueing::InLine &&
                 (changed == nullptr || changed->id != record.job.id)) {
        is_whole_ = is_whole_ && waiting_ < kMostWaitingJobs;
        if (is_whole_) enqueue(add(record.job));
      }
    });
    if (changed == nullptr) return;
    Player& player = add(*changed);
    if (player.job.eligible == Instant{}) player.job.eligible = now_;
    enqueue(player);
  }

  // It has every job in the line.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

  // Until `wanted` has started, or all have.
  std::unordered_map<JobId, Estimate> run(JobId wanted, Instant until) && {
    for (int idle_wakes = 0; budget_ > 0 && idle_wakes < kMostIdleWakes;) {
      while (auto decision = scheduler_.next(budget_)) {
        std::visit(
            Overloaded{[&](sched::Start& one) { start(one); },
                       [&](const sched::Displace& some) { displace(some); }, [](sched::Split /*never*/) {},
                       [&](sched::Resume one) { set_suspended(*players_.at(one.job), false); }},
            *decision);
      }
      const auto first_of = [](const auto& events) {
        return events.empty() ? kNever : events.begin()->first;
      };
      const Instant end = std::min(first_of(ends_), first_of(patience_));
      now_ = std::max(now_, std::min(end, scheduler_.next_wake()));
      if (starts_.size() == waiting_ || starts_.contains(wanted) || now_ >= until) break;
      idle_wakes += now_ < end ? 1 : 0;
      scheduler_.set_time(now_);
      while (!ends_.empty() && ends_.begin()->first <= now_) finish(*ends_.extract(ends_.begin()).mapped());
      while (first_of(patience_) <= now_) {
        Player& player = *patience_.extract(patience_.begin()).mapped();
        if (!player.ticket) continue;
        scheduler_.dequeue(*player.ticket);
        enqueue(player);
      }
    }
    return std::move(starts_);
  }

 private:
  struct Player {
    Job job;
    std::optional<sched::Ticket> ticket;
    std::optional<std::multimap<Instant, Player*>::iterator> end;
    // For a range: the tasks that are still to start, and those that run.
    std::uint64_t left = 1;
    std::uint32_t running = 0;
    std::uint32_t throttle = 0;
    Player* range = nullptr;
    bool was_queued = false;
  };

  Player& add(const Job& job) {
    Player& player = all_.emplace_back(Player{.job = job, .left = task_total(job)});
    player.throttle = job.array->throttle;
    // It stands for all its tasks here, and is never split.
    player.job.array = {};
    players_[job.id] = &player;
    return player;
  }

  void enqueue(Player& player) {
    if (!std::exchange(player.was_queued, true)) ++waiting_;
    const Instant patient = patient_until(state_, player.job);
    player.ticket = scheduler_.enqueue(player.job, now_ < patient);
    if (now_ < patient) patience_.emplace(patient, &player);
  }

  Instant likely_end(const Job& job) {
    if (job.state == State::Completing) return now_;
    if (job.state == State::Suspended) return kNever;
    const Instant limit =
        std::min(limit_reached_at(job), job.run->displacement ? job.run->displacement->due : kNever);
    const Duration ran = run_time(job, now_);
    const Duration predicted = scheduler_.predict(job);
    // One that has outlived its prediction is given as long again.
    const Duration left = predicted == kUnlimited ? predicted : ran < predicted ? predicted - ran : ran;
    return std::min(limit, after(now_, std::max(left, kLeastLeft)));
  }

  void set_end(Player& player) {
    if (player.end) ends_.erase(*std::exchange(player.end, std::nullopt));
    if (const Instant end = likely_end(player.job); end != kNever) player.end = ends_.emplace(end, &player);
  }

  void occupy(Player& player) {
    scheduler_.occupy(player.job);
    set_end(player);
  }

  void start(sched::Start& decision) {
    for (const sched::Victim& victim : decision.to_suspend) set_suspended(*players_.at(victim.job), true);
    Player& waiting = *players_.at(decision.job);
    starts_.try_emplace(decision.job, Estimate{now_, decision.partition, decision.slots});
    if (--waiting.left == 0 || ++waiting.running == waiting.throttle)
      scheduler_.dequeue(*std::exchange(waiting.ticket, std::nullopt));
    Job task = waiting.job;
    task.id = JobId{++last_id_};
    task.state = State::Running;
    task.predicted = decision.predicted;
    task.run = Attempt{.partition = std::move(decision.partition),
                       .start = now_,
                       .slots = std::move(decision.slots),
                       .billing = decision.billing};
    if (decision.time_limit != task.terms->time_limit)
      task.terms.edit([&](Terms& terms) { terms.time_limit = decision.time_limit; });
    Player& player = add(task);
    player.range = &waiting;
    occupy(player);
    budget_ -= static_cast<std::int64_t>(player.job.run->slots.size());
  }

  void displace(const sched::Displace& decision) {
    for (const sched::Victim& victim : decision.victims) {
      Player& player = *players_.at(victim.job);
      player.job.run.edit([&](Attempt& run) {
        run.displacement = {decision.by, {}, victim.action, after(now_, state_.policy.preemption.grace)};
      });
      scheduler_.retime(player.job);
      set_end(player);
    }
  }

  void set_suspended(Player& player, bool suspended) {
    Job& job = player.job;
    if (suspended && job.state == State::Suspended) return;
    job.state = suspended ? State::Suspended : State::Running;
    job.run.edit([&](Attempt& run) {
      if (!suspended) run.suspended_for += now_ - run.suspended_since;
      run.suspended_since = now_;
      run.displacement =
          suspended ? std::optional{Displacement{.action = WhenPreempted::Suspend}} : std::nullopt;
    });
    scheduler_.retime(job);
    set_end(player);
  }

  void finish(Player& player) {
    player.end.reset();
    // As one cut short, so that made-up runs do not enter the predictions.
    player.job.outcome = Outcome{.state = State::Requeued, .end = now_};
    scheduler_.finish(player.job);
    Player* range = player.range;
    if (range == nullptr || range->left == 0) return;
    --range->running;
    if (!range->ticket) enqueue(*range);
  }

  const ClusterState& state_;
  std::deque<Player> all_;
  sched::Scheduler scheduler_;
  Instant now_;
  std::unordered_map<JobId, Player*> players_;
  std::multimap<Instant, Player*> ends_;
  std::multimap<Instant, Player*> patience_;
  std::unordered_map<JobId, Estimate> starts_;
  std::size_t waiting_ = 0;
  bool is_whole_ = true;
  std::int64_t budget_ = kWorkBudget;
  std::uint64_t last_id_ = number(state_.jobs.next_id());
};

}  // namespace

const Estimate* estimate_of(ClusterState& state, JobId job) {
  if (!is_small_enough(state)) return nullptr;
  Forecast& forecast = state.forecast;
  const std::uint64_t edits = state.jobs.edits() + state.node_edits;
  const bool is_fresh = state.now >= forecast.made_at && state.now - forecast.made_at < kShelfLife;
  if (!is_fresh || (forecast.edits != edits && forecast.starts.size() < kCheapForecast))
    forecast = {state.now, edits, Play{state, nullptr}.run({}, kNever)};
  const auto found = forecast.starts.find(job);
  return found == forecast.starts.end() ? nullptr : &found->second;
}

std::optional<Estimate> estimate_for_new(const ClusterState& state, const Job& job) {
  if (!is_small_enough(state)) return std::nullopt;
  Play play{state, &job};
  if (!play.is_whole()) return std::nullopt;
  auto starts = std::move(play).run(job.id, kNever);
  const auto found = starts.find(job.id);
  return found == starts.end() ? std::nullopt : std::optional{std::move(found->second)};
}

std::optional<bool> pass_would_start(const ClusterState& state, const Job& changed) {
  if (!is_small_enough(state)) return std::nullopt;
  return Play{state, &changed}.run(changed.id, state.now).contains(changed.id);
}

}  // namespace gangway::cluster
