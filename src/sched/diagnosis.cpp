#include "sched/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/host_list.h"
#include "base/spoken.h"
#include "base/text.h"
#include "model/task_total.h"
#include "sched/across_clusters.h"
#include "sched/planner.h"
#include "sched/platform.h"
#include "sched/seating.h"

namespace gangway::sched {
namespace {

constexpr std::size_t kMostNamedAhead = 5;

struct Standing {
  Seat* seat = nullptr;
  Candidate candidate;
  WaitReason reason = WaitReason::Priority;
  std::optional<QuotaRefusal> refusal;
};

const Shape::PoolNeed* lacking_pool(const Situation& state, const Shape& shape) {
  const auto found = std::ranges::find_if(shape.pools, [&](const Shape::PoolNeed& need) {
    return state.nodes[need.node].free.cpus < need.count;
  });
  return found == shape.pools.end() ? nullptr : &*found;
}

WaitReason reason_of(Situation& state, Standing& standing) {
  const Candidate& candidate = standing.candidate;
  Shape& shape = *candidate.shape;
  const Setting& setting = shape.setting;
  // Autoscalers add nodes for a pod that fits none, which would not help while a limit holds it too.
  if (candidate.job->kind == JobKind::Pods && (shape.ways.empty() || !fits_usable_nodes(state, shape))) {
    standing.refusal = quota_refusal(state, candidate);
    if (standing.refusal) return WaitReason::Limit;
  }
  if (shape.ways.empty())
    return shape.why_not.fault == Fault::UnknownReservation ? WaitReason::Reservation
                                                            : WaitReason::Unsatisfiable;
  if (!is_open(state, setting.partition, kNone)) return WaitReason::PartitionDown;
  if (!is_open(state, setting.partition, setting.reservation)) return WaitReason::Reservation;
  if (candidate.plan != nullptr && candidate.plan->is_claim) return WaitReason::Preempting;
  if (!fits_usable_nodes(state, shape))
    return shape.is_patient ? WaitReason::PreferredNodes : WaitReason::NodesUnavailable;
  standing.refusal = quota_refusal(state, candidate);
  // It was refused for what the nodes would really have given it.
  if (!standing.refusal && standing.seat->parked_at != nullptr)
    standing.refusal = *standing.seat->parked_at->last_refusal;
  if (standing.refusal) return WaitReason::Limit;
  if (!state.calendar.empty() && !has_gap(state, candidate, true)) return WaitReason::NodesReserved;
  if (lacking_pool(state, shape) != nullptr) return WaitReason::Pool;
  if (shape.is_patient && nodes_free_for(state, *candidate.job, false)) return WaitReason::PreferredNodes;
  const auto is_endless_and_ahead = [&](const Plan* plan) {
    return plan->rank < candidate.plan->rank && plan->is_worked_out && plan->start == kNever &&
           plan->seat->shape->lane->front == shape.lane->front;
  };
  return candidate.plan == nullptr || std::ranges::any_of(state.confirmed, is_endless_and_ahead)
             ? WaitReason::Priority
             : WaitReason::Resources;
}

// In the partition where it is nearest to starting.
Standing standing_of(Situation& state, Ticket ticket) {
  using enum WaitReason;
  static constexpr std::array kNearestFirst{Preempting,       Resources,     PreferredNodes, Pool,
                                            Priority,         NodesReserved, Limit,          Reservation,
                                            NodesUnavailable, PartitionDown, Unsatisfiable};
  // Autoscalers must hear of a flavor that has quota and lacks nodes, even if another is out of quota.
  const auto distance = [&](WaitReason reason) {
    const bool comes_last = reason == Limit && ticket.turn->job->kind == JobKind::Pods;
    return comes_last ? kNearestFirst.end() : std::ranges::find(kNearestFirst, reason);
  };
  std::optional<Standing> best;
  for (Seat& seat : ticket.job_class->seats) {
    Standing one{&seat, candidate_of(state, *ticket.turn->job, *seat.shape, *seat.payer)};
    one.reason = reason_of(state, one);
    if (!best || distance(one.reason) < distance(best->reason)) best = one;
  }
  return *best;
}

Entry entry_of(const Situation& state, const Job& job, const Seat& seat) {
  return state.order.entry_of(job, *seat.payer, seat.shape->charge);
}

std::vector<std::string> names_of(const Situation& state, const std::vector<Placed>& placed) {
  std::vector<std::string> names;
  for (const Placed& one : placed) {
    if (!state.nodes.is_pool(one.node) && (names.empty() || names.back() != state.nodes.name(one.node)))
      names.push_back(state.nodes.name(one.node));
  }
  return names;
}

std::string unusable_nodes(const Situation& state, const Shape& shape) {
  const GroupDemand group = first_group_anywhere(shape);
  std::vector<std::string> names;
  for (std::uint32_t index = 0; index < state.nodes.hosts().size(); ++index) {
    const NodeId node{index};
    if (!state.nodes[node].usable && group.allows(node, state.nodes[node].kind) &&
        (group.required.size() < group.extent.max_nodes || contains(group.required, node))) {
      names.push_back(state.nodes.name(node));
    }
  }
  return fold_host_list(names);
}

std::vector<std::string> nodes_withholding(const Situation& state, const Job& job, const Shape& shape) {
  std::vector<std::string> names;
  const Resources least = least_size(*job.request, *job.terms).resources;
  if (least.devices.empty()) return names;
  const auto is_asked_for = [&](const DeviceIds& held) { return least.devices_of(held.kind) != Quantity{}; };
  const GroupDemand group = first_group_anywhere(shape);
  for (std::uint32_t index = 0; index < state.nodes.hosts().size(); ++index) {
    const NodeId node{index};
    if (std::ranges::any_of(state.nodes.hosts()[index].withheld, is_asked_for) && state.nodes[node].usable &&
        group.allows(node, state.nodes[node].kind) &&
        (group.required.size() < group.extent.max_nodes || contains(group.required, node))) {
      names.push_back(state.nodes.name(node));
    }
  }
  return names;
}

// Nodes with the same code and subject are told together.
class Verdicts {
 public:
  Verdicts(Situation& state, const Candidate& candidate)
      : state_{state},
        candidate_{candidate},
        group_{first_group_anywhere(*candidate.shape)},
        outlook_{present_outlook(state, *candidate.shape)} {
    outlook_.own = candidate.plan;
    set_run(outlook_, state, candidate, state.now, least_limit(*candidate.job));
    if (candidate.job->kind == JobKind::Pods) trial_ = state.nodes.platform()->trial();
  }

  std::vector<NodeVerdict> run() {
    const bool has_only_required = group_.required.size() >= group_.extent.max_nodes;
    for (std::uint32_t index = 0; index < state_.nodes.hosts().size(); ++index) {
      const NodeKind& kind = state_.nodes.kinds()[state_.nodes[NodeId{index}].kind];
      const Setting& setting = candidate_.shape->setting;
      if (contains(kind.partitions, setting.partition) &&
          (setting.reservation == kNone || contains(kind.reservations, setting.reservation)) &&
          (!has_only_required || contains(group_.required, NodeId{index}))) {
        judge(NodeId{index}, kind);
      }
    }
    std::vector<NodeVerdict> verdicts;
    verdicts.reserve(sorts_.size());
    for (auto& [key, sort] : sorts_) {
      verdicts.push_back({fold_host_list(sort.names), static_cast<std::uint32_t>(sort.names.size()),
                          key.first, sort.closest ? words_for(*sort.closest) : key.second});
    }
    std::ranges::stable_sort(verdicts, std::greater{}, &NodeVerdict::count);
    return verdicts;
  }

 private:
  struct Sort {
    std::vector<std::string> names;
    std::optional<Refusal> closest;
  };

  static std::string words_for(const Refusal& refusal) {
    const std::int64_t free = std::max<std::int64_t>(refusal.free, 0);
    if (refusal.kind == Refusal::Kind::Memory) {
      return fmt::format("too little free memory: it needs {}, and the most is {}",
                         spoken_size(refusal.wanted), spoken_size(free));
    }
    const DeviceCount* device = refusal.device;
    const std::string thing = device == nullptr
                                  ? "CPUs"
                                  : fmt::format("{}{}{}", device->model, device->model.empty() ? "" : " ",
                                                device->kind == kGpu ? "GPUs" : device->kind);
    return fmt::format("too few free {}: it needs {}, and the most is {}", thing,
                       spoken_thousandths(refusal.wanted), spoken_thousandths(free));
  }

  Sort& add(NodeId node, std::string code, std::string text) {
    Sort& sort = sorts_[{std::move(code), std::move(text)}];
    sort.names.push_back(state_.nodes.name(node));
    return sort;
  }

  void judge(NodeId node, const NodeKind& kind) {
    const NodeTable::Entry& entry = state_.nodes[node];
    const Policy& policy = *state_.policy;
    if (contains(group_.excluded, node)) {
      add(node, "excluded", "the job excludes them");
    } else if (std::string why = why_cluster_is_out(state_, *candidate_.shape, kind); !why.empty()) {
      add(node, "cluster", std::move(why));
    } else if (!group_.allowed_nodes.empty() && !group_.allowed_nodes[number(node)]) {
      add(node, "constraint",
          trial_ ? "its selector, affinity, tolerations or volumes rule them out"
                 : "they run only pods, and no PodTemplate of its partition allows them");
    } else if (!group_.allows(node, entry.kind)) {
      const Group& asked = *group_.ask.group;
      add(node, "constraint",
          fmt::format("their labels do not meet '{}'",
                      asked.constraint.empty() ? asked.preference : asked.constraint));
    } else if (!entry.usable) {
      add(node, "down", "down, drained or not connected");
    } else if (!outlook_.may_use(kind)) {
      const std::uint32_t place = state_.calendar.next_to_close(kind, outlook_.reservation);
      add(node, "reservation",
          fmt::format(fmt::runtime(state_.calendar.is_under_way(place)
                                       ? "in reservation {}"
                                       : "reservation {} begins in {}, before the job's limit would end"),
                      policy.reservations[place].name,
                      spoken(state_.calendar.window(place).start - state_.now)));
    } else if (const auto fits = fit(group_.ask, entry.free, group_.extent.least); !fits) {
      judge_room(node, fits.error());
    } else if (const char* objection =
                   trial_ ? trial_->objection(group_.ask.group->filter, state_.nodes.name(node)) : nullptr) {
      add(node, "neighbours", objection);
    } else if (entry.kept_for != kNone && entry.kept_for != outlook_.partition && !outlook_.may_use_kept) {
      add(node, "kept_for_partition",
          fmt::format("kept free for partition {}", policy.partitions[entry.kept_for].name));
    } else if (Room scratch; !fit(group_.ask, outlook_.room(node, scratch), group_.extent.least)) {
      add(node, "kept_for_job", kept_for_job(node));
    } else {
      add(node, "fits",
          group_.fewest_nodes > 1 || group_.extent.tasks > 1 ? "room for a part of it" : "room for it");
    }
  }

  void judge_room(NodeId node, const Refusal& refusal) {
    using Kind = Refusal::Kind;
    if (refusal.kind == Kind::NotAlone) {
      add(node, "not_alone", "other jobs are there, and they or this one will not share");
      return;
    }
    Sort& sort = add(node,
                     refusal.kind == Kind::Cpus     ? "cpus"
                     : refusal.kind == Kind::Memory ? "memory"
                                                    : "devices",
                     refusal.device == nullptr ? "" : refusal.device->kind);
    if (!sort.closest || refusal.free > sort.closest->free) sort.closest = refusal;
  }

  [[nodiscard]] std::string kept_for_job(NodeId node) const {
    for (const Mark& mark : state_.timeline.marks(node)) {
      const Plan& plan = *mark.plan;
      if (&plan == candidate_.plan || plan.rank == kNone || !plan.meets(outlook_.end)) continue;
      if (plan.is_claim) return fmt::format("being cleared for job {}", job_label(*plan.job));
      if (plan.start == kNever)
        return fmt::format("kept for job {}, which waits for jobs with no time limit", job_label(*plan.job));
      return fmt::format("kept for job {}, which is to start in {}, before this one would end",
                         job_label(*plan.job), spoken(std::max(Duration{}, plan.start - state_.now)));
    }
    return "kept for another job";
  }

  Situation& state_;
  const Candidate& candidate_;
  GroupDemand group_;
  Outlook outlook_;
  // Set for pods.
  std::unique_ptr<Trial> trial_;
  std::map<std::pair<std::string, std::string>, Sort> sorts_;
};

bool share_nodes(const Shape& a, const Shape& b) {
  if (a.ways.empty() || b.ways.empty() || a.setting.reservation != b.setting.reservation) return false;
  const auto is_of_b = [&](std::uint32_t kind) {
    return std::ranges::any_of(b.ways,
                               [&](const Way& way) { return contains(way.groups.front().kinds, kind); });
  };
  return std::ranges::any_of(
      a.ways, [&](const Way& way) { return std::ranges::any_of(way.groups.front().kinds, is_of_b); });
}

void count_ahead(Situation& state, const Job& job, const Seat& own, Findings& findings) {
  using Place = std::tuple<std::uint32_t, Key, IndexSet::Index>;
  const auto place_of = [&](const Entry& entry, const Shape& shape, IndexSet::Index index) {
    return Place{~shape.level, state.order.keys(entry, shape.width, shape.level).first, index};
  };
  const Place mine =
      place_of(entry_of(state, job, own), *own.shape, job.array.is_set() ? job.array->indices.front() : 0);
  std::map<Place, const Job*> first;
  for (const Lane* lane : state.line.lanes()) {
    if (lane->level < own.shape->level || !is_open(state, lane->front->partition, lane->front->reservation))
      continue;
    for (const Lane::Row& row : lane->rows) {
      if (!share_nodes(*own.shape, *row.shape)) continue;
      for (Entry entry : row.shape->entries) {
        const JobClass& job_class = *entry.seat->owner;
        // A class in several partitions counts once.
        const auto counts = [&](const Seat& seat) {
          return seat.parked_at == nullptr && share_nodes(*own.shape, *seat.shape);
        };
        if (&*std::ranges::find_if(job_class.seats, counts) != entry.seat) continue;
        for (const JobClass::Turn& turn : job_class.jobs) {
          entry.since = turn.since;
          entry.submission = turn.submission;
          const Place place = place_of(entry, *row.shape, turn.index);
          if (turn.job == &job || place >= mine) break;
          findings.ahead_count += task_total(*turn.job);
          if (first.size() == kMostNamedAhead && place > first.rbegin()->first) continue;
          first.emplace(place, turn.job);
          if (first.size() > kMostNamedAhead) first.erase(std::prev(first.end()));
        }
      }
    }
  }
  for (const auto& [place, ahead] : first) findings.ahead.push_back(*ahead);
}

void name_reservation(const Situation& state, const Standing& standing, Findings& findings) {
  const Shape& shape = *standing.candidate.shape;
  std::uint32_t place = shape.setting.reservation;
  if (standing.reason == WaitReason::NodesReserved) {
    place = kNone;
    const GroupDemand group = first_group_anywhere(shape);
    for (const std::uint32_t kind : group.kinds) {
      const std::uint32_t next =
          state.calendar.next_to_close(state.nodes.kinds()[kind], shape.setting.reservation);
      if (next != kNone &&
          (place == kNone || state.calendar.window(next).start < state.calendar.window(place).start))
        place = next;
    }
  }
  findings.reservation = place == kNone ? shape.request->reservation : state.policy->reservations[place].name;
  findings.reservation_start = place == kNone ? kNever : state.calendar.window(place).start;
}

}  // namespace

void diagnose(Situation& state, Ticket ticket, JobView& view, bool with_parts) {
  const Job& job = *ticket.turn->job;
  const Standing standing = standing_of(state, ticket);
  const Shape& shape = *standing.seat->shape;
  const PriorityParts parts = state.order.parts(entry_of(state, job, *standing.seat), shape.width);
  view.reason = standing.reason;
  view.priority = job.fixed_priority != 0 ? job.fixed_priority : Order::priority(parts);
  if (with_parts) view.priority_parts = parts;
  if (standing.refusal) view.limit = state.quotas.describe(*standing.refusal);
  if (view.reason == WaitReason::NodesUnavailable) view.nodes_in_question = unusable_nodes(state, shape);
  if (view.reason == WaitReason::NodesUnavailable && view.nodes_in_question.empty() &&
      !nodes_withholding(state, job, shape).empty())
    view.reason = WaitReason::StrayProcess;
  if (view.reason == WaitReason::Reservation && shape.setting.reservation != kNone) {
    const Instant start = state.calendar.window(shape.setting.reservation).start;
    if (start != kNever) view.expected_start = start;
  }
  const Plan* plan = standing.candidate.plan;
  if (plan == nullptr) return;
  work_out_plans(state);
  if (plan->start == kNever) return;
  view.expected_start = std::max(plan->start, state.now);
  view.nodes_in_question = fold_host_list(names_of(state, plan->parts));
}

std::uint32_t priority_on_entering(Situation& state, const Job& job) {
  if (job.fixed_priority != 0) return job.fixed_priority;
  const Payer& payer = state.payers.of(job, job.terms->partitions.front());
  return Order::priority(state.order.parts({.payer = &payer,
                                            .since = state.now,
                                            .nice = job.request->nice,
                                            .resources = resource_bit(Meter::kCpuPlace)},
                                           0));
}

Findings investigate(Situation& state, Ticket ticket) {
  const Job& job = *ticket.turn->job;
  const Standing standing = standing_of(state, ticket);
  const Shape& shape = *standing.seat->shape;
  Findings findings{
      .partition =
          job.terms->partitions[static_cast<std::size_t>(standing.seat - ticket.job_class->seats.data())],
      .why_not = shape.why_not};
  if (standing.reason == WaitReason::Reservation || standing.reason == WaitReason::NodesReserved)
    name_reservation(state, standing, findings);
  findings.never_has_gap =
      standing.reason == WaitReason::NodesReserved && !has_gap(state, standing.candidate, false);
  if (const Shape::PoolNeed* need = lacking_pool(state, shape)) {
    findings.pool_wanted = {state.policy->pools[number(need->node) - state.nodes.hosts().size()].name,
                            static_cast<std::uint64_t>(need->count)};
    findings.pool_free = std::max<std::int64_t>(0, state.nodes[need->node].free.cpus);
  }
  if (const Plan* plan = standing.candidate.plan) findings.victims = plan->leaving;
  if (shape.ways.empty() || !is_open(state, shape.setting.partition, shape.setting.reservation))
    return findings;
  work_out_plans(state);
  findings.stays_in_one_set = shape.ways.back().stays_in_one_set;
  findings.nodes = Verdicts{state, standing.candidate}.run();
  findings.withholding = nodes_withholding(state, job, shape);
  count_ahead(state, job, *standing.seat, findings);
  return findings;
}

std::optional<std::vector<std::string>> nodes_free_for(Situation& state, const Job& job, bool is_patient) {
  for (const std::string& partition : job.terms->partitions) {
    const Payer& payer = state.payers.of(job, partition);
    Shape& shape = shape_of(state, job, payer, is_patient);
    const Candidate candidate = candidate_of(state, job, shape, payer);
    Fit fit;
    if (is_open(state, payer.partition, shape.setting.reservation) && fits_usable_nodes(state, shape) &&
        !quota_refusal(state, candidate) && fit_now(state, candidate, false, fit) &&
        !fit_under_quota(state, candidate, fit)) {
      return names_of(state, fit.placed);
    }
  }
  return std::nullopt;
}

std::vector<Slot> slots_when_idle(Situation& state, const Job& job) {
  const Shape& shape = shape_of(state, job, state.payers.of(job, job.terms->partitions.front()), false);
  Outlook idle = idle_outlook(state, shape);
  idle.counts_unusable = idle.may_use_kept = true;
  std::vector<Placed> placed;
  state.search.when_idle(shape.ways.front(), idle, placed);
  return state.timeline.slots_for(placed, {});
}

std::vector<PoolCount> pools_in_use(const Situation& state) {
  std::vector<PoolCount> pools = state.policy->pools;
  for (std::size_t place = 0; place < pools.size(); ++place)
    pools[place].count -= static_cast<std::uint64_t>(state.nodes[state.nodes.pool(place)].free.cpus);
  return pools;
}

Resources allocated_on(const Situation& state, const std::string& name) {
  const auto node = state.nodes.find(name);
  if (!node) return {};
  Resources total = state.nodes.hosts()[number(*node)].load;
  for (const Timeline::Occupant& occupant : state.timeline.occupants(*node)) {
    const Job& job = *occupant.holding->job;
    Resources held = job.run->slots[occupant.holding->parts[occupant.part].slot].resources;
    if (contains(state.suspended, job.id)) held.cpus = {};
    total += held;
  }
  return total;
}

}  // namespace gangway::sched
