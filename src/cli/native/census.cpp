#include "cli/native/census.h"

#include <algorithm>
#include <tuple>

#include "model/node_group_words.h"
#include "model/task_total.h"

namespace gangway::cli {

std::string_view node_state_name(const NodeView& view) {
  if (view.node.down || view.node.lost) return "down";
  const GroupMachine& machine = view.node.machine;
  if (machine.is_elastic() && machine.phase != GroupMachine::Phase::On) {
    const bool is_kept_off = view.node.drained && machine.phase == GroupMachine::Phase::Off;
    return is_kept_off ? "drained" : phase_name(machine.phase);
  }
  if (!view.connected) return "unreachable";
  if (view.node.drained) return view.jobs > 0 ? "draining" : "drained";
  return view.jobs > 0 ? "busy" : "idle";
}

void NodeCensus::add(const NodeView& view) {
  ++count;
  ++by_state[node_state_name(view)];
  // A node on demand that has no machine is neither capacity nor a fault.
  if (view.node.machine.is_absent()) return;
  const bool takes_jobs = view.connected && !view.node.down && !view.node.lost && !view.node.drained;
  const auto measure = [&](Gauge& gauge, auto total, auto allocated) {
    gauge.total += total;
    gauge.allocated += allocated;
    if (!takes_jobs) gauge.out_of_service += total - std::min(total, allocated);
  };
  const Resources& all = view.node.spec.capacity;
  measure(cpus, all.cpus.thousandths, view.allocated.cpus.thousandths);
  measure(memory, all.memory.count, view.allocated.memory.count);
  measure(gpus, all.devices_of(kGpu).thousandths, view.allocated.devices_of(kGpu).thousandths);
}

void JobCensus::add(const Job& job) {
  if (job.state == State::Pending) waiting += task_total(job);
  if (!holds_resources(job.state)) return;
  ++running;
  for (const Slot& slot : job.run->slots) {
    if (slot.released) continue;
    cpus += slot.resources.cpus.thousandths;
    gpus += slot.resources.devices_of(kGpu).thousandths;
  }
}

bool comes_first_in_queue(const JobView& a, const JobView& b) {
  const bool a_waits = a.job.state == State::Pending;
  if (a_waits != (b.job.state == State::Pending)) return !a_waits;
  // One that is held or waits for another job is not yet in the line.
  const bool a_is_ready = a.job.eligible != Instant{};
  if (a_waits && a_is_ready != (b.job.eligible != Instant{})) return a_is_ready;
  if (a_waits) return std::tie(b.priority, a.job.id) < std::tie(a.priority, b.job.id);
  return std::tie(b.job.run->start, b.job.id) < std::tie(a.job.run->start, a.job.id);
}

}  // namespace gangway::cli
