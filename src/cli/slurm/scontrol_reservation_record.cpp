#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/slurm/scontrol_records.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/node_values.h"
#include "dialect/slurm/policy_values.h"

namespace gangway::cli::scontrol {
namespace {

using slurm::or_null;

// A reservation's present or next time.
struct Turn {
  std::string start;
  std::string end;
  std::string length;
  std::string_view state;
  std::vector<std::string> nodes;
  std::uint64_t cpus = 0;
};

std::optional<Turn> turn_of(const Reservation& reservation, const wire::ClusterInfo& info) {
  const std::optional<Window> window = window_at(reservation, info.now, info.cluster.policy.zone);
  if (!window) return std::nullopt;
  // Slurm shows a year for one that has no end.
  const Duration length = window->end == kNever ? std::chrono::days{365} : window->end - window->start;
  Turn turn{slurm::timestamp_text(window->start), slurm::timestamp_text(window->start + length),
            slurm::duration_text(length), window->start <= info.now ? "ACTIVE" : "INACTIVE",
            reservation.nodes};
  const std::set<std::string_view> named{reservation.nodes.begin(), reservation.nodes.end()};
  for (const NodeView& view : info.cluster.nodes) {
    if (named.empty()) turn.nodes.push_back(view.node.spec.name);
    if (named.empty() || named.contains(view.node.spec.name)) turn.cpus += slurm::node_cpus(view);
  }
  return turn;
}

std::string flags_text(const Reservation& reservation) {
  std::vector<std::string> flags;
  if (reservation.is_maintenance) flags.emplace_back("MAINT");
  if (reservation.recurrence != Recurrence::Once)
    flags.emplace_back(split(",HOURLY,DAILY,WEEKDAY,WEEKEND,WEEKLY", ',').at(number(reservation.recurrence)));
  if (reservation.node_count == 0) flags.emplace_back("SPEC_NODES");
  if (reservation.nodes.empty()) flags.emplace_back("ALL_NODES");
  if (reservation.lifts_widest_job) flags.emplace_back("LIFT_WIDEST_JOB");
  return join(flags, ",");
}

}  // namespace

Record reservation_record(const Reservation& reservation, const wire::ClusterInfo& info) {
  const std::optional<Turn> turn = turn_of(reservation, info);
  if (!turn) return {};
  return {
      fmt::format("ReservationName={} StartTime={} EndTime={} Duration={}", reservation.name, turn->start,
                  turn->end, turn->length),
      fmt::format("Nodes={} NodeCnt={} CoreCnt={} Features=(null) PartitionName={} Flags={}",
                  or_null(fold_host_list(turn->nodes)), turn->nodes.size(), turn->cpus,
                  or_null(reservation.partition), flags_text(reservation)),
      fmt::format("TRES=cpu={}", turn->cpus),
      fmt::format("Users={} Groups={} Accounts={} Licenses=(null) State={} BurstBuffer=(null) Watts=n/a",
                  or_null(join(slurm::users_in(reservation.users), ",")),
                  or_null(join(slurm::groups_in(reservation.users), ",")),
                  or_null(join(reservation.accounts, ",")), turn->state),
      "MaxStartDelay=(null)",
  };
}

std::string reservation_table(const wire::ClusterInfo& info, bool with_headings) {
  const std::vector<Reservation>& all = info.cluster.policy.reservations;
  std::size_t width = 9;
  for (const Reservation& reservation : all) width = std::max(width, reservation.name.size());
  const auto line = [&](std::string_view name, const Turn& turn, std::string_view nodes) {
    return fmt::format("{:<{}}  {:>8}  {:>19}  {:>19}  {:>11}  {}\n", name, width, turn.state, turn.start,
                       turn.end, turn.length, nodes);
  };
  std::string text;
  for (const Reservation& reservation : all) {
    if (const auto turn = turn_of(reservation, info))
      text += line(reservation.name, *turn, fold_host_list(turn->nodes));
  }
  if (text.empty()) return "No reservations in the system\n";
  return (with_headings ? line("RESV_NAME", {"START_TIME", "END_TIME", "DURATION", "STATE"}, "NODELIST")
                        : "") +
         text;
}

}  // namespace gangway::cli::scontrol
