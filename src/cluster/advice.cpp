#include "cluster/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/host_list.h"
#include "base/spoken.h"
#include "base/text.h"
#include "cluster/job_update.h"
#include "cluster/waiting.h"
#include "sched/diagnosis.h"

namespace gangway::cluster {
namespace {

using std::chrono::minutes;

constexpr std::size_t kMostAdvice = 3;
// A gap shrinks while its user reads of it.
constexpr Duration kTimeToAct = std::chrono::seconds{30};
constexpr minutes kLongestAdvised = std::chrono::days{366};

class Adviser {
 public:
  Adviser(ClusterState& state, const Job& job) : state_{state}, job_{job}, owner_{.user = *job.user} {}

  std::vector<Advice> run(WaitReason reason) && {
    if (job_.dependencies->status() != DependencyStatus::Met) {
      if (reason == WaitReason::DependencyNeverSatisfied)
        offer({.dependencies = Dependencies{}}, "without the dependency it would start on {}");
    } else if (reason == WaitReason::HeldByUser) {
      Job released = job_;
      released.holds = {};
      if (const auto nodes = confirmed(released))
        advice_.push_back({fmt::format("once released it would start on {}", *nodes), std::nullopt});
    } else if (reason == WaitReason::BeginTime) {
      offer({.not_before = state_.now}, "without the begin time it would start on {}");
    } else if (reason != WaitReason::HeldByOperator && reason != WaitReason::ArrayThrottle &&
               reason != WaitReason::Preempting && reason != WaitReason::None) {
      shorten();
      move_elsewhere(reason);
      if (job_.request->groups.size() == 1) {
        loosen(reason);
        shrink();
      }
    }
    return std::move(advice_);
  }

 private:
  using Changer = std::function<JobChanges(std::int64_t)>;

  [[nodiscard]] const Group& group() const { return job_.request->groups.front(); }

  template <class Edit>
  [[nodiscard]] JobChanges with_group(const Edit& edit) const {
    JobChanges changes{.groups = job_.request->groups};
    edit(changes.groups.front());
    return changes;
  }

  std::optional<std::string> nodes_for(const Job& changed) {
    if (changed.holds.any() || changed.not_before > state_.now) return std::nullopt;
    const auto nodes = sched::nodes_free_for(state_.scheduler.state(), changed, is_patient(state_, changed));
    return nodes ? std::optional{fold_host_list(*nodes)} : std::nullopt;
  }

  // The change may also move it in the order, which only a whole pass shows.
  std::optional<std::string> confirmed(const Job& changed) {
    auto nodes = nodes_for(changed);
    return nodes && pass_would_start(state_, changed).value_or(state_.policy.backfill) ? nodes : std::nullopt;
  }

  // `text` has a place for the nodes.
  void offer(JobChanges changes, const std::string& text) {
    if (advice_.size() == kMostAdvice) return;
    const auto changed = with_changes(state_, owner_, job_, changes);
    const auto nodes = changed ? confirmed(*changed) : std::nullopt;
    const std::size_t place = text.rfind("{}");
    if (nodes)
      advice_.push_back({text.substr(0, place) + *nodes + text.substr(place + 2), std::move(changes)});
  }

  // The largest number from 1 to `high` with which it would fit; zero if none.
  std::int64_t largest(std::int64_t high, const Changer& change) {
    const auto fits = [&](std::int64_t number) {
      const auto changed = with_changes(state_, owner_, job_, change(number));
      return changed && nodes_for(*changed);
    };
    std::int64_t low = 1;
    if (advice_.size() == kMostAdvice || high < low || !fits(low)) return 0;
    while (low < high) {
      const std::int64_t middle = high - (high - low) / 2;
      if (fits(middle)) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  }

  void shorten() {
    const auto limit_of = [&](Duration limit) {
      JobChanges changes{.time_limit = limit};
      if (job_.request->min_time > limit) changes.min_time = limit;
      return changes;
    };
    const Duration now_asked = std::min<Duration>(job_.terms->time_limit, kLongestAdvised);
    const std::int64_t most =
        largest(std::chrono::ceil<minutes>(now_asked).count() - 1,
                [&](std::int64_t count) { return limit_of(minutes{count} + kTimeToAct); });
    if (most == 0) return;
    // In whole minutes up to two hours, and beyond that in what two units can say.
    const minutes limit =
        most < 24 * 60 ? minutes{most} : std::chrono::floor<std::chrono::hours>(minutes{most});
    offer(limit_of(limit), fmt::format("a limit of {} or less would fit the gap on {{}}",
                                       most < 120 ? counted(most, "minute") : spoken(limit)));
  }

  void move_elsewhere(WaitReason reason) {
    for (const Partition& partition : state_.policy.partitions) {
      if (partition.routes.empty() && !contains(job_.terms->partitions, partition.name))
        offer({.partitions = {partition.name}},
              fmt::format("in partition {} it would start on {{}}", partition.name));
    }
    if (!job_.request->reservation.empty())
      offer({.reservation = ""}, "outside the reservation it would start on {}");
    if (reason != WaitReason::Limit) return;
    for (const Account* account : state_.accounts.open_to(job_.user->name)) {
      if (account->name != job_.terms->account)
        offer({.account = account->name},
              fmt::format("under account {} it would start on {{}}", account->name));
    }
  }

  void loosen(WaitReason reason) {
    if (reason == WaitReason::PreferredNodes)
      offer(with_group([](Group& g) { g.preference.clear(); }),
            "without its preference it would start on {}");
    if (!group().constraint.empty())
      offer(with_group([](Group& g) { g.constraint.clear(); }),
            "without its constraint it would start on {}");
    if (!group().required_nodes.empty())
      offer(with_group([](Group& g) { g.required_nodes.clear(); }),
            "without its list of nodes it would start on {}");
    if (group().sharing != Sharing::Shared)
      offer(with_group([](Group& g) { g.sharing = Sharing::Shared; }),
            "if it shared its nodes it would start on {}");
  }

  // `set` puts a count into a group.
  template <class Set>
  void offer_fewer(std::int64_t asked, std::string_view thing, std::string_view each, const Set& set) {
    const Changer change = [&](std::int64_t count) { return with_group([&](Group& g) { set(g, count); }); };
    const std::int64_t most = largest(asked - 1, change);
    // A sliver of what was asked for is no help.
    if (most == 0 || (thing == "MiB" && most * 4 < asked)) return;
    const std::string amount = thing == "MiB" ? fmt::format("{} MiB of memory", most) : counted(most, thing);
    offer(change(most), fmt::format("with {}{} it would start on {{}}", amount, each));
  }

  void shrink() {
    const auto as_count = [](std::int64_t count) { return static_cast<std::uint32_t>(count); };
    const auto as_mib = [](std::int64_t count) { return Bytes::from_mib(static_cast<std::uint64_t>(count)); };
    offer_fewer(group().nodes.min, "node", "",
                [&](Group& g, std::int64_t n) { g.nodes = {as_count(n), as_count(n)}; });
    offer_fewer(group().tasks.min, "task", "", [&](Group& g, std::int64_t n) {
      g.tasks = {as_count(n), g.tasks.max == 0 ? 0 : as_count(n)};
    });
    offer_fewer(group().per_task.cpus.whole(), "CPU", " for each task",
                [](Group& g, std::int64_t n) { g.per_task.cpus = Quantity::of(n); });
    offer_fewer(static_cast<std::int64_t>(group().per_node.memory.mib()), "MiB", " on each node",
                [&](Group& g, std::int64_t n) { g.per_node.memory = as_mib(n); });
    offer_fewer(static_cast<std::int64_t>(group().memory_per_cpu.mib()), "MiB", " for each CPU",
                [&](Group& g, std::int64_t n) { g.memory_per_cpu = as_mib(n); });
    for (const auto& [part, each] :
         {std::pair{&Group::per_node, " on each node"}, std::pair{&Group::total, ""}}) {
      const std::vector<DeviceCount>& devices = (group().*part).devices;
      if (devices.size() != 1 || devices.front().kind != kGpu) continue;
      offer_fewer(devices.front().count.whole(), "GPU", each, [member = part](Group& g, std::int64_t n) {
        (g.*member).devices.front().count = Quantity::of(n);
      });
    }
  }

  ClusterState& state_;
  const Job& job_;
  const Caller owner_;
  std::vector<Advice> advice_;
};

}  // namespace

std::vector<Advice> advice_for(ClusterState& state, const Job& job, WaitReason reason) {
  return Adviser{state, job}.run(reason);
}

}  // namespace gangway::cluster
