#include "dialect/slurm/gpu_binding.h"

#include <algorithm>

namespace gangway::slurm {

std::vector<IndexSet::Index> gpus_in(const Slot& slot) {
  const auto gpus = std::ranges::find(slot.device_ids, kGpu, &DeviceIds::kind);
  return gpus == slot.device_ids.end() ? std::vector<IndexSet::Index>{} : gpus->ids.to_vector();
}

std::vector<IndexSet::Index> step_gpus(const Job& job, const Step& step, std::size_t slot) {
  if (step.spec->no_devices) return {};
  if (std::vector<IndexSet::Index> held = gpus_in(step.slots[slot]); !held.empty()) return held;
  const auto whole = std::ranges::find(job.run->slots, step.slots[slot].node, &Slot::node);
  return whole == job.run->slots.end() ? std::vector<IndexSet::Index>{} : gpus_in(*whole);
}

std::vector<IndexSet::Index> task_gpus(const Job& job, const Step& step, std::size_t slot,
                                       std::uint32_t local_rank) {
  std::vector<IndexSet::Index> all = step_gpus(job, step, slot);
  if (all.empty() || step.spec->program.record.find("gpu-bind") == "none") return all;
  const Group& shape = step.spec->shape;
  if (shape.tasks_per_gpu != 0) return {all[local_rank / shape.tasks_per_gpu % all.size()]};
  const auto each = static_cast<std::size_t>(shape.per_task.devices_of(kGpu).whole());
  if (each == 0 || each >= all.size()) return all;
  std::vector<IndexSet::Index> own;
  own.reserve(each);
  for (std::size_t i = 0; i < each; ++i) own.push_back(all[(local_rank * each + i) % all.size()]);
  return own;
}

}  // namespace gangway::slurm
