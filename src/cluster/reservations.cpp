#include "cluster/reservations.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/host_list.h"
#include "base/spoken.h"
#include "base/text.h"
#include "cluster/nodes.h"

namespace gangway::cluster {
namespace {

// Of two that recur, so many windows are compared: more than a week of hours.
constexpr int kWindowsCompared = 400;
constexpr std::size_t kMostShifts = 200;

bool overlap(const Reservation& a, const Reservation& b, const ClusterState& state) {
  Instant moment = state.now;
  for (int step = 0; step < kWindowsCompared; ++step) {
    const auto first = window_at(a, moment, state.policy.zone);
    const auto second = window_at(b, moment, state.policy.zone);
    if (!first || !second) return false;
    if (first->start < second->end && second->start < first->end) return true;
    moment = std::max(first->start, second->start);
  }
  return false;
}

// Finds why a node cannot be in one reservation.
class Obstacles {
 public:
  Obstacles(const ClusterState& state, const EditPolicy& command, const Reservation& reservation,
            Instant start)
      : state_{state},
        reservation_{reservation},
        start_{start},
        ignores_jobs_{command.ignore_jobs || reservation.is_maintenance} {
    if (command.allow_overlap || reservation.is_maintenance) return;
    for (const std::vector<Reservation>* others : {&state.policy.reservations, &command.reservations}) {
      for (const Reservation& other : *others) {
        if (&other == &reservation) break;
        if (other.name == reservation.name || other.is_maintenance ||
            contains(command.removed_reservations, other.name) || !overlap(reservation, other, state)) {
          continue;
        }
        if (other.nodes.empty()) holder_of_all_ = other.name;
        for (const std::string& node : other.nodes) holders_[node] = other.name;
      }
    }
  }

  [[nodiscard]] std::optional<Error> on(const NodeRecord& node) const {
    const std::string& name = node.node.spec.name;
    const auto held = holders_.find(name);
    if (held != holders_.end() || !holder_of_all_.empty()) {
      return Error{.fault = Fault::InUse,
                   .problem = fmt::format("reservation {} has node {} at that time",
                                          held == holders_.end() ? holder_of_all_ : held->second, name),
                   .fix = "choose other nodes or another time, or allow the overlap"};
    }
    for (const JobId id : state_.scheduler.jobs_on(name)) {
      const Job& job = state_.jobs.find(id)->job;
      if (ignores_jobs_ || job.state == State::Completing || job.request->reservation == reservation_.name ||
          limit_reached_at(job) <= start_)
        continue;
      return Error{
          .fault = Fault::Busy,
          .problem = fmt::format("job {} may still run on node {} when it begins", job_label(job), name),
          .fix = "choose other nodes or a later time, or ignore running jobs"};
    }
    return std::nullopt;
  }

 private:
  const ClusterState& state_;
  const Reservation& reservation_;
  Instant start_;
  bool ignores_jobs_;
  std::unordered_map<std::string_view, std::string_view> holders_;
  std::string_view holder_of_all_;
};

Result<> check_times(const Reservation& reservation, const ClusterState& state) {
  constexpr Duration kFarthest = std::chrono::years{1000};
  const Recurrence recurrence = reservation.recurrence;
  if (recurrence > Recurrence::Weekly || reservation.length <= Duration{} || reservation.start < Instant{} ||
      reservation.start > state.now + kFarthest ||
      (reservation.length > kFarthest && reservation.length != kUnlimited)) {
    return fail(Fault::Invalid,
                fmt::format("reservation {:.200} has no usable start and length", reservation.name),
                "give it a length above zero");
  }
  const auto is_an_offset = [](const TimeZone::Shift& shift) {
    return shift.offset > -std::chrono::days{1} && shift.offset < std::chrono::days{1};
  };
  const auto is_far = [&](Instant moment) { return moment < Instant{} || moment > state.now + kFarthest; };
  if (reservation.days >= 1U << 7U || reservation.hours >= 1U << 24U || is_far(reservation.last_start) ||
      reservation.zone.shifts.size() > kMostShifts ||
      !std::ranges::all_of(reservation.zone.shifts, is_an_offset))
    return fail(Fault::Invalid,
                fmt::format("reservation {:.200} has no usable rule to come again by", reservation.name));
  const Duration period = recurrence == Recurrence::Hourly
                              ? std::chrono::hours{1}
                              : std::chrono::days{recurrence == Recurrence::Weekly ? 7 : 1};
  if (recurrence != Recurrence::Once && reservation.length > period) {
    return fail(Fault::Invalid,
                fmt::format("reservation {:.200} lasts longer than the {} after which it comes again",
                            reservation.name, spoken(period)),
                "shorten it");
  }
  if (window_at(reservation, state.now, state.policy.zone)) return {};
  return fail(Fault::Invalid, fmt::format("reservation {:.200} would be over already", reservation.name),
              "give it a later start");
}

Result<std::vector<const NodeRecord*>> nodes_in_question(const ClusterState& state,
                                                         const Reservation& reservation) {
  const Partition* partition = find_named(state.policy.partitions, reservation.partition);
  if (partition == nullptr && !reservation.partition.empty())
    return fail(Fault::UnknownPartition,
                fmt::format("there is no partition '{:.200}'", reservation.partition), "`sinfo` lists them");
  const std::vector<std::string>& names =
      reservation.nodes.empty() && partition != nullptr ? partition->nodes : reservation.nodes;
  std::vector<const NodeRecord*> nodes;
  for (const std::string& name : names) {
    const auto found = state.nodes.find(name);
    const bool is_known = found != state.nodes.end() && !found->second.is_pod();
    if (is_known) nodes.push_back(&found->second);
    if (!is_known && !reservation.nodes.empty())
      return fail(Fault::UnknownNode, fmt::format("there is no node '{:.200}'", name),
                  "`gangway nodes` lists them");
  }
  if (names.empty()) {
    for (const auto& [name, record] : state.nodes) {
      if (!record.is_pod()) nodes.push_back(&record);
    }
  }
  std::ranges::sort(nodes, [](const NodeRecord* a, const NodeRecord* b) {
    return host_name_less(a->node.spec.name, b->node.spec.name);
  });
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

Result<> settle(const ClusterState& state, const EditPolicy& command, Reservation& reservation) {
  if (auto sane = check_times(reservation, state); !sane) return sane;
  auto nodes = nodes_in_question(state, reservation);
  if (!nodes) return fail(nodes.error());
  const Instant start = window_at(reservation, state.now, state.policy.zone)->start;
  const Obstacles obstacles{state, command, reservation, std::max(start, state.now)};
  const std::uint32_t count = std::exchange(reservation.node_count, 0);
  if (count > 0) {
    std::erase_if(*nodes, [&](const NodeRecord* node) { return obstacles.on(*node).has_value(); });
    if (nodes->size() < count) {
      return fail(Fault::Busy,
                  fmt::format("it needs {}, and {} would be free at that time", counted(count, "node"),
                              nodes->size()),
                  "ask for fewer or choose a later time");
    }
    std::ranges::stable_sort(*nodes, {}, [&](const NodeRecord* node) {
      return std::pair{!is_usable(*node), !state.scheduler.jobs_on(node->node.spec.name).empty()};
    });
    nodes->resize(count);
  }
  // A change that leaves its nodes and times as they were is not held up by what has happened there since.
  const Reservation* before = find_named(state.policy.reservations, reservation.name);
  const bool stays = before != nullptr && count == 0 && before->nodes == reservation.nodes &&
                     before->start == reservation.start && before->length >= reservation.length &&
                     before->recurrence == reservation.recurrence && before->days == reservation.days &&
                     before->hours == reservation.hours && before->zone == reservation.zone;
  for (const NodeRecord* node : *nodes) {
    if (auto obstacle = stays ? std::nullopt : obstacles.on(*node)) return fail(std::move(*obstacle));
  }
  if (count == 0 && reservation.nodes.empty() && reservation.partition.empty()) return {};
  if (nodes->empty())
    return fail(Fault::UnknownNode, fmt::format("partition {} has no nodes", reservation.partition));
  reservation.nodes.clear();
  for (const NodeRecord* node : *nodes) reservation.nodes.push_back(node->node.spec.name);
  std::ranges::sort(reservation.nodes, host_name_less);
  return {};
}

}  // namespace

Result<> settle_reservations(const ClusterState& state, EditPolicy& command) {
  for (Reservation& reservation : command.reservations) {
    if (auto settled = settle(state, command, reservation); !settled) return settled;
  }
  return {};
}

}  // namespace gangway::cluster
