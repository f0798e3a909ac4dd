#include "sim/packing_trial.h"

#include <algorithm>
#include <random>

#include "sim/replay.h"

namespace gangway::sim {

Result<Packed> try_packing(const Workload& workload, const Policy& policy, std::uint32_t load,
                           std::uint64_t seed) {
  std::int64_t capacity = 0;
  for (const NodeSpec& node : workload.nodes) capacity += node.capacity.devices_of(kGpu).thousandths;
  std::vector<std::int64_t> gpus;
  gpus.reserve(workload.requests.size());
  for (const Request& request : workload.requests)
    gpus.push_back(least_size(request, {}).resources.devices_of(kGpu).thousandths);
  if (capacity == 0 || std::ranges::count(gpus, 0) == std::ssize(gpus))
    return fail(Fault::Invalid, "the nodes or the jobs have no GPUs to pack",
                "give a list of nodes, or --gpus");

  // The standard leaves its own shuffle and distributions to each library, and a seed should mean one thing.
  std::mt19937_64 random{seed};
  std::vector<const LoggedJob*> arrivals;
  std::int64_t asked = 0;
  const std::int64_t wanted = capacity / 100 * load;
  const auto add = [&](const LoggedJob& job) {
    arrivals.push_back(&job);
    std::swap(arrivals.back(), arrivals[random() % arrivals.size()]);
    asked += gpus[job.request];
  };
  std::ranges::for_each(workload.jobs, add);
  while (asked < wanted) add(workload.jobs[random() % workload.jobs.size()]);

  const Instant now = kDefaultOrigin;
  const auto made = make_cluster(policy, workload.nodes, now);
  if (!made) return fail(made.error());
  Cluster& cluster = **made;
  Packed packed;
  std::int64_t allocated = 0;
  asked = 0;
  for (auto next = arrivals.begin(); next != arrivals.end() && asked < wanted; ++next) {
    const LoggedJob& job = **next;
    const Caller& user = workload.users[job.user];
    const auto admitted =
        cluster.apply(user, SubmitJob{spec_of(policy, workload.requests[job.request], job.limit)}, {}, now);
    while (cluster.next_tick() <= now) cluster.tick(now);
    if (admitted && cluster.find(admitted->id)->state == State::Running) {
      allocated += gpus[job.request];
    } else if (admitted) {
      std::ignore = cluster.apply(user, ReleaseAllocation{admitted->id}, now);
    }
    std::ignore = cluster.take_outbox();
    packed.at_end = 100 * static_cast<double>(allocated) / static_cast<double>(capacity);
    if (std::exchange(asked, asked + gpus[job.request]) < capacity) packed.at_full_load = packed.at_end;
  }
  return packed;
}

}  // namespace gangway::sim
