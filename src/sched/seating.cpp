#include "sched/seating.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "sched/across_clusters.h"
#include "sched/explain.h"
#include "sched/fitting.h"

namespace gangway::sched {
namespace {

// Up to so many parked classes all get another try when a job ends. Of more, the first few do.
constexpr std::size_t kMostUnparkedTogether = 32;
constexpr std::size_t kUnparkedInTurn = 2;

Error misfit_of(const Situation& state, const Shape& shape, const Way& way) {
  std::string where = "partition " + state.policy->partitions[shape.setting.partition].name;
  if (!way.cluster.empty()) where += " of cluster " + way.cluster;
  if (shape.setting.reservation != kNone)
    where = fmt::format("reservation {} in {}", shape.request->reservation, where);
  for (const GroupDemand& group : way.groups) {
    std::vector<NamedRoom> rooms;
    for (std::uint32_t index = 0; index < state.nodes.hosts().size(); ++index) {
      const NodeId node{index};
      const bool is_allowed = group.allows(node, state.nodes[node].kind);
      if (is_allowed || std::ranges::binary_search(group.required, node))
        rooms.push_back({node, state.nodes.name(node), state.nodes.empty_room(node), is_allowed});
    }
    if (auto error = explain_misfit(group, rooms, where)) return std::move(*error);
  }
  return {.fault = Fault::Unsatisfiable,
          .problem = fmt::format("each of its groups fits {}, but not all at once", where),
          .fix = "ask for less"};
}

// With several clusters, it tells of each that has any nodes for the job.
Error misfit_of(const Situation& state, const Shape& shape, const std::vector<Way>& ways) {
  Error error = misfit_of(state, shape, ways.back());
  std::vector<std::string> problems;
  for (const MemberCluster& cluster : state.nodes.clusters()) {
    const auto way = std::ranges::find(ways.rbegin(), ways.rend(), cluster.name, &Way::cluster);
    if (way == ways.rend()) continue;
    if (contains(way->groups.front().allowed_kinds, 1)) {
      error = misfit_of(state, shape, *way);
      problems.push_back(error.problem);
    } else if (!cluster.trouble.empty()) {
      problems.push_back(fmt::format("cluster {} {}", cluster.name, cluster.trouble));
    }
  }
  if (!problems.empty()) error.problem = join(problems, "; ");
  return error;
}

Result<> check_names(const Situation& state, const Shape& shape) {
  const Request& request = *shape.request;
  if (shape.setting.partition == kNone)
    return fail(Fault::UnknownPartition, "its partition no longer exists");
  if (!request.reservation.empty() && shape.setting.reservation == kNone) {
    return fail(Fault::UnknownReservation,
                fmt::format("there is no reservation '{:.200}'", request.reservation),
                "`scontrol show reservations` lists them");
  }
  for (const PoolCount& wanted : request.pools) {
    const PoolCount* pool = find_named(state.policy->pools, wanted.name);
    if (pool == nullptr) {
      return fail(Fault::UnknownPool, fmt::format("the cluster has no pool '{:.200}'", wanted.name),
                  "`scontrol show licenses` lists them");
    }
    if (wanted.count > pool->count) {
      return fail(
          Fault::UnknownPool,
          fmt::format("it needs {} of {}, and the pool has {}", wanted.count, pool->name, pool->count),
          "ask for fewer");
    }
  }
  return {};
}

// A job that names its own kind of set, or a reservation, has chosen its nodes already.
bool waits_for_a_set(const Situation& state, const Shape& shape, const Way& way) {
  const GroupDemand& first = way.groups.front();
  return state.policy->placement.when_sets_are_full != WhenSetsAreFull::Span &&
         !state.nodes.cells().empty() && (way.groups.size() > 1 || first.extent.max_nodes > 1) &&
         first.ask.group->alike_in.empty() && first.ask.group->filter.empty() &&
         shape.setting.reservation == kNone;
}

// Keeps each way that some placement set could hold within one.
void confine_to_sets(Situation& state, Shape& shape, const Outlook& idle) {
  const bool may_span = state.policy->placement.when_sets_are_full != WhenSetsAreFull::NeverSpan;
  std::vector<Placed> placed;
  for (Way& way : shape.ways) {
    way.stays_in_one_set = waits_for_a_set(state, shape, way);
    if (way.stays_in_one_set) way.stays_in_one_set = state.search.when_idle(way, idle, placed);
  }
  const auto spans = [&](const Way& way) {
    return !way.stays_in_one_set && waits_for_a_set(state, shape, way);
  };
  if (may_span || std::erase_if(shape.ways, spans) == 0 || !shape.ways.empty()) return;
  shape.why_not = {.fault = Fault::Unsatisfiable,
                   .problem = "no placement set could hold it, and jobs may not span them here",
                   .fix = "ask for fewer nodes"};
}

void resolve(Situation& state, Shape& shape) {
  auto ways = check_names(state, shape).and_then([&] {
    return ways_of(shape.request->groups, shape.setting, state.nodes,
                   state.policy->partitions[shape.setting.partition].name);
  });
  if (ways) ways = ways_in_clusters(state, shape, std::move(*ways));
  if (!ways) {
    shape.why_not = std::move(ways.error());
    return;
  }
  Outlook idle = idle_outlook(state, shape);
  idle.counts_unusable = idle.may_use_kept = true;
  std::vector<Placed> placed;
  for (Way& way : *ways) {
    if (state.search.when_idle(way, idle, placed)) shape.ways.push_back(way);
  }
  if (shape.ways.empty()) shape.why_not = misfit_of(state, shape, *ways);
  confine_to_sets(state, shape, idle);
  // There is nothing to wait for if the preferred nodes could never hold it.
  if (shape.is_patient && std::ranges::any_of(shape.ways, &Way::meets_preference))
    std::erase_if(shape.ways, [](const Way& way) { return !way.meets_preference; });
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  Floor& least = shape.floor = {kMost, kMost, kMost};
  for (const Way& way : shape.ways) {
    for (const GroupDemand& group : way.groups) {
      const Floor own = floor_of(group.ask, group.extent.least, 0);
      least = {std::min(least.gpus, own.gpus), std::min(least.cpus, own.cpus),
               std::min(least.memory, own.memory)};
      for (const std::uint32_t kind : group.kinds) shape.kind_bits |= kind_bit(kind);
    }
  }
}

void unpark_first(Situation& state, Ledger& ledger, std::size_t count) {
  for (; count > 0 && !ledger.parked.empty(); --count) {
    Seat& seat = *ledger.parked.extract(ledger.parked.begin()).mapped();
    seat.parked_at = nullptr;
    state.line.add(seat);
    state.is_pass_wanted = true;
  }
}

void withdraw_overdue(Situation& state, Seat& seat, bool has_left = true) {
  Ledger* ledger = std::exchange(seat.overdue_at, nullptr);
  if (ledger == nullptr || !ledger->overdue || ledger->overdue->seat != &seat) return;
  ledger->overdue.reset();
  state.is_pass_wanted = state.is_pass_wanted || has_left;
}

void forget_passing_over(Situation& state, Seat& seat) {
  if (std::exchange(seat.passed_over, 0) > 0) std::erase(state.passed_over, &seat);
}

}  // namespace

Shape& shape_of(Situation& state, const Job& job, const Payer& payer, bool is_patient) {
  bool is_new = false;
  Shape& shape = state.shapes.of(job, payer, state.order.level_of(job, payer), is_patient, is_new);
  if (is_new) resolve(state, shape);
  return shape;
}

void count_demand(Situation& state, std::uint32_t partition, int change) {
  for (Keeper& keeper : state.keepers) {
    if (keeper.partition != partition) continue;
    keeper.jobs += static_cast<std::uint32_t>(change);
    keeper.idle_since = state.now;
    state.is_pass_wanted = true;
  }
}

void seat_class(Situation& state, JobClass& job_class) {
  const Job& job = job_class.first();
  job_class.seats.assign(job.terms->partitions.size(), Seat{.owner = &job_class});
  for (std::size_t index = 0; index < job_class.seats.size(); ++index) {
    Seat& seat = job_class.seats[index];
    seat.payer = &state.payers.of(job, job.terms->partitions[index]);
    seat.shape = &shape_of(state, job, *seat.payer, job_class.is_patient);
    ++seat.shape->seats;
    state.shares.count_job(*seat.payer->share, 1);
    count_demand(state, seat.payer->partition, 1);
    state.line.add(seat);
  }
}

void unseat_class(Situation& state, JobClass& job_class) {
  for (Seat& seat : job_class.seats) {
    if (seat.parked_at != nullptr) {
      seat.parked_at->parked.erase(seat.parking);
    } else {
      state.line.remove(seat);
    }
    --seat.shape->seats;
    state.shares.count_job(*seat.payer->share, -1);
    count_demand(state, seat.payer->partition, -1);
    forget_passing_over(state, seat);
  }
  for (Seat& seat : job_class.seats) withdraw_overdue(state, seat);
}

void update_seats(Situation& state, JobClass& job_class) {
  for (Seat& seat : job_class.seats) {
    if (seat.parked_at == nullptr) state.line.update(seat);
    withdraw_overdue(state, seat);
  }
}

void pass_over(Situation& state, Seat& seat) {
  if (seat.passed_over++ == 0) state.passed_over.push_back(&seat);
  state.line.update(seat);
}

void pass_over_all(Situation& state, Seat& seat) {
  if (std::exchange(seat.passed_over, kNone) == 0) state.passed_over.push_back(&seat);
  state.line.update(seat);
}

void restore_passed_over(Situation& state) {
  for (Seat* seat : state.passed_over) {
    seat->passed_over = 0;
    state.line.update(*seat);
  }
  state.passed_over.clear();
}

void park(Situation& state, Seat& seat, Key rank, const QuotaRefusal& refusal) {
  // A first job that has nodes reserved must stay. And promises move within a pass, so waking the classes
  // that they refused could call for passes without end.
  if (seat.passed_over > 0 || refusal.is_for_promise()) {
    pass_over_all(state, seat);
    return;
  }
  Ledger& ledger = *refusal.ledger;
  const Job& job = seat.owner->first();
  // Otherwise smaller jobs could keep the ledger too full for it for ever.
  const bool is_starving = state.order.is_overdue(job.eligible) && !refusal.is_hopeless() &&
                           (refusal.measure == Measure::AtOnce || refusal.measure == Measure::Borrowing);
  if (is_starving && seat.overdue_at != &ledger &&
      (!ledger.overdue || job.eligible < ledger.overdue->waiting_since)) {
    withdraw_overdue(state, seat, false);
    if (ledger.overdue) ledger.overdue->seat->overdue_at = nullptr;
    ledger.overdue = Promise{job.id, job.eligible, &seat.shape->charge, &seat};
    seat.overdue_at = &ledger;
  }
  state.line.remove(seat);
  seat.parked_at = &ledger;
  seat.parking = ledger.parked.emplace(rank, &seat);
  ledger.last_refusal = refusal;
  ledger.has_refused_since_release = true;
}

void unpark(Situation& state, Ledger& ledger) {
  // The overdue job has had its chance, and may be unable to take it.
  if (ledger.running == 0 && ledger.overdue) withdraw_overdue(state, *ledger.overdue->seat);
  if (ledger.parked.empty()) return;
  ledger.has_refused_since_release = false;
  // With nothing running under it, no later end would let the rest in.
  const bool all = ledger.parked.size() <= kMostUnparkedTogether || ledger.running == 0;
  unpark_first(state, ledger, all ? ledger.parked.size() : kUnparkedInTurn);
  if (!ledger.overdue || ledger.overdue->seat->parked_at != &ledger) return;
  Seat& seat = *ledger.overdue->seat;
  ledger.parked.erase(seat.parking);
  seat.parked_at = nullptr;
  state.line.add(seat);
}

void unpark_all(Situation& state, Ledger& ledger) { unpark_first(state, ledger, ledger.parked.size()); }

void unpark_more(Situation& state, Ledger& ledger) {
  if (!ledger.has_refused_since_release) unpark_first(state, ledger, kUnparkedInTurn);
}

}  // namespace gangway::sched
