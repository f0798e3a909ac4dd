#include "dialect/slurm/gpu_binding.h"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::slurm {
namespace {

using Kind = Binding::Kind;
// Places among the step's GPUs.
using Places = std::vector<IndexSet::Index>;

Places places_from(std::size_t first, std::size_t count, std::size_t all) {
  Places places;
  for (std::size_t i = 0; i < std::min(count, all); ++i)
    places.push_back(static_cast<IndexSet::Index>((first + i) % all));
  return places;
}

// All of them, if none is next to the task.
Places closest(const std::vector<StepGpu>& gpus, const Threads& task) {
  Places places = places_from(0, gpus.size(), gpus.size());
  const auto is_far = [&](IndexSet::Index place) {
    return std::ranges::none_of(task,
                                [&](const HardwareThread& own) { return own.domain == gpus[place].domain; });
  };
  if (!std::ranges::all_of(places, is_far)) std::erase_if(places, is_far);
  return places;
}

}  // namespace

IndexSet gpus_in(const Slot& slot) {
  const auto gpus = std::ranges::find(slot.device_ids, kGpu, &DeviceIds::kind);
  return gpus == slot.device_ids.end() ? IndexSet{} : gpus->ids;
}

IndexSet step_gpus(const Job& job, const Step& step, std::size_t slot) {
  if (step.spec->no_devices) return {};
  if (IndexSet held = gpus_in(step.slots[slot]); !held.empty()) return held;
  const auto whole = std::ranges::find(job.run->slots, step.slots[slot].node, &Slot::node);
  return whole == job.run->slots.end() ? IndexSet{} : gpus_in(*whole);
}

Result<std::vector<IndexSet>> bind_gpus(Binding binding, const Group& shape, const std::vector<StepGpu>& gpus,
                                        const std::vector<Threads>& tasks) {
  if (binding.kind == Kind::NotGiven) {
    const auto each = static_cast<std::uint32_t>(shape.per_task.devices_of(kGpu).whole());
    if (each != 0) binding = {.kind = Kind::GpusPerTask, .count = each};
    if (shape.tasks_per_gpu != 0) binding = {.kind = Kind::TasksPerGpu, .count = shape.tasks_per_gpu};
  }
  std::vector<IndexSet> chosen(tasks.size());
  std::vector<std::size_t> tasks_on(gpus.size());
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    Places places = places_from(0, gpus.size(), gpus.size());
    if (binding.kind == Kind::GpusPerTask) {
      places = places_from(task * binding.count, binding.count, gpus.size());
    } else if (binding.kind == Kind::Closest) {
      places = closest(gpus, tasks[task]);
    } else if (binding.kind == Kind::TasksPerGpu) {
      // A GPU takes its count of tasks before the next takes any, and none takes more while another has room.
      const auto rounds = [&](IndexSet::Index place) { return tasks_on[place] / binding.count; };
      const IndexSet::Index near = std::ranges::min(closest(gpus, tasks[task]), {}, rounds);
      const IndexSet::Index any = std::ranges::min(places, {}, rounds);
      places = {rounds(any) < rounds(near) ? any : near};
      ++tasks_on[places.front()];
    } else if (binding.kind == Kind::Listed) {
      std::erase_if(places,
                    [&](auto place) { return !binding.list[task % binding.list.size()].contains(place); });
    }
    if (places.empty()) {
      return fail(Fault::Invalid,
                  fmt::format("--gpu-bind gives the node's task {} none of the step's GPUs", task),
                  fmt::format("they count from 0 to {}", gpus.size() - 1));
    }
    for (const IndexSet::Index place : places) chosen[task].insert(gpus[place].id);
  }
  return chosen;
}

}  // namespace gangway::slurm
