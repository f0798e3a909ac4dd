#include "cli/map/job_size.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/spoken.h"

namespace gangway::cli::map {
namespace {

// Estimates are made at different moments.
constexpr Duration kSameTime = std::chrono::seconds{2};

Result<Instant> start_of(Client& client, const JobSpec& spec, std::uint32_t tasks) {
  return client.call(wire::Submit{.command = {.spec = sized(spec, tasks), .dry_run = true}})
      .map([](const Admitted& admitted) { return admitted.expected_start; });
}

// `holds` is true of `least`, and stays false once it is false.
template <class Holds>
std::uint32_t largest(std::uint32_t least, std::uint32_t most, const Holds& holds) {
  if (least == most || holds(most)) return most;
  while (most - least > 1) {
    const std::uint32_t middle = std::min(least + (most - least) / 2, 2 * least);
    (holds(middle) ? least : most) = middle;
  }
  return least;
}

std::int64_t tasks_that_fit(const Resources& node, const Resources& per_task) {
  std::int64_t count = INT32_MAX;
  // A job that names no memory has no limit.
  if (per_task.memory.count != 0 && node.memory.count != 0)
    count = static_cast<std::int64_t>(node.memory.count / per_task.memory.count);
  if (const std::int64_t each = per_task.devices_of(kGpu).thousandths; each > 0) {
    const Quantity gpus = node.devices_of(kGpu);
    count = std::min({count, gpus.thousandths / each, each < 1000 ? gpus.whole() * (1000 / each) : count});
  }
  return count;
}

}  // namespace

JobSpec sized(JobSpec spec, std::uint32_t tasks) {
  spec.request.groups.front().tasks = {tasks, tasks};
  return spec;
}

Result<std::uint32_t> choose_size(Client& client, const JobSpec& spec, CountRange wanted) {
  const Result<Instant> soonest = start_of(client, spec, wanted.min);
  if (!soonest) {
    if (wanted.min == 1 || soonest.error().fault == Fault::Unreachable) return fail(soonest.error());
    return start_of(client, spec, 1).map([&](Instant /*start*/) {
      return largest(1, wanted.min - 1,
                     [&](std::uint32_t tasks) { return start_of(client, spec, tasks).has_value(); });
    });
  }
  if (*soonest == kNever) return wanted.min;
  return largest(wanted.min, wanted.max, [&](std::uint32_t tasks) {
    return start_of(client, spec, tasks).value_or(kNever) <= after(*soonest, kSameTime);
  });
}

bool would_start_now(Client& client, const JobSpec& spec, std::uint32_t tasks) {
  const auto cluster = client.call(wire::DescribeCluster{.with_nodes = false});
  return cluster && start_of(client, spec, tasks).value_or(kNever) <= cluster->now + kSameTime;
}

Result<std::vector<std::uint32_t>> deal_slots(const std::vector<Slot>& nodes, const Resources& per_task,
                                              std::uint32_t most, bool may_share_cpus) {
  std::vector<std::uint32_t> slots(nodes.size());
  std::uint32_t dealt = 0;
  // Each round lets so many tasks share a CPU.
  for (std::int64_t round = 1; round == 1 || (may_share_cpus && dealt < most); ++round) {
    const std::uint32_t before = dealt;
    for (bool has_room = true; std::exchange(has_room, false);) {
      for (std::size_t node = 0; node < nodes.size() && (most == 0 || dealt < most); ++node) {
        const Resources& held = nodes[node].resources;
        if (slots[node] >= round * (held.cpus.thousandths / per_task.cpus.thousandths) ||
            slots[node] >= tasks_that_fit(held, per_task)) {
          continue;
        }
        ++slots[node];
        ++dealt;
        has_room = true;
      }
    }
    if (dealt == before) break;
  }
  if (dealt > 0) return slots;
  const Quantity gpus = per_task.devices_of(kGpu);
  return fail(Fault::Unsatisfiable,
              fmt::format("this job has no node with room for a task of {}{}{}",
                          counted(per_task.cpus.whole(), "CPU"),
                          per_task.memory.count == 0
                              ? ""
                              : ", " + spoken_size(static_cast<std::int64_t>(per_task.memory.count)),
                          gpus.whole() == 0 ? "" : ", " + counted(gpus.whole(), "GPU")),
              "give the job more, or add --new-job");
}

}  // namespace gangway::cli::map
