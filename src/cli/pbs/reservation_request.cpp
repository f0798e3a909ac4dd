#include "cli/pbs/reservation_request.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.h"
#include "dialect/pbs/values.h"

namespace gangway::pbs {
namespace {

using namespace std::string_view_literals;

constexpr std::array kDays{"SU"sv, "MO"sv, "TU"sv, "WE"sv, "TH"sv, "FR"sv, "SA"sv};
constexpr std::uint32_t kMostTimes = 100'000;

tl::unexpected<Refusal> refuse_times(std::string advice) {
  return refuse(Status::Failed, "Bad time specification(s)", std::move(advice));
}

Checked<> set_days(Reservation& reservation, std::string_view list, const TimeZone& zone) {
  std::vector<std::string> days = split_list(list);
  std::ranges::sort(days);
  const std::string sorted = join(days, ",");
  if (const auto* day = std::ranges::find(kDays, sorted); day != kDays.end()) {
    const Instant wall = zone.to_wall(reservation.start);
    const std::chrono::weekday first{std::chrono::floor<std::chrono::days>(wall)};
    reservation.start =
        zone.from_wall(wall + (std::chrono::weekday{static_cast<unsigned>(day - kDays.begin())} - first));
    reservation.recurrence = Recurrence::Weekly;
  } else if (sorted == "FR,MO,TH,TU,WE" || sorted == "SA,SU") {
    reservation.recurrence = sorted == "SA,SU" ? Recurrence::Weekends : Recurrence::Weekdays;
  } else {
    return refuse_option(
        'r', list, "BYDAY is one day, MO to FR, or SA and SU; for others make a reservation for each day");
  }
  return {};
}

// The core finds the time that is under way, so one that is longer than its period would be found twice.
Instant last_start_within(Reservation reservation, std::uint32_t count, Instant until, const TimeZone& zone) {
  reservation.length = std::chrono::seconds{1};
  Instant last;
  for (auto window = window_at(reservation, reservation.start, zone);
       window && count > 0 && window->start <= until; --count) {
    last = window->start;
    window = window_at(reservation, window->end, zone);
  }
  return last;
}

bool has_labels(const NodeView& node, std::string_view constraint) {
  return std::ranges::all_of(split_list(constraint, '&'), [&](const std::string& term) {
    return term.starts_with('!') ? !contains(node.labels, term.substr(1)) : contains(node.labels, term);
  });
}

// How many nodes like this one the group would take; zero if it has no room for a chunk.
std::uint64_t nodes_needed(const Group& group, const NodeView& node) {
  const bool is_one = group.nodes.max == 1;
  const Resources each = is_one ? least_size(group, {}).resources : group.per_task;
  const Resources& room = node.node.spec.capacity;
  std::uint64_t fit = group.apart ? 1 : std::numeric_limits<std::uint32_t>::max();
  const auto bound = [&](auto has, auto wants) {
    if (wants > 0) fit = std::min(fit, static_cast<std::uint64_t>(has / wants));
  };
  bound(room.cpus.thousandths, each.cpus.thousandths);
  bound(room.memory.count, each.memory.count);
  for (const DeviceCount& device : each.devices)
    bound(room.devices_of(device.kind).thousandths, device.count.thousandths);
  if (fit == 0 || !has_labels(node, group.constraint)) return 0;
  return is_one ? 1 : (group.tasks.min + fit - 1) / fit;
}

bool choose_in(const Partition& partition, Reservation& reservation, const Request& request,
               const ClusterView& cluster) {
  std::vector<std::string> named;
  for (const Group& group : request.groups)
    named.insert(named.end(), group.required_nodes.begin(), group.required_nodes.end());
  reservation.nodes.clear();
  std::uint64_t most = 0;
  for (const NodeView& node : cluster.nodes) {
    if (!contains(node.partitions, partition.name) ||
        (!named.empty() && !contains(named, node.node.spec.name)))
      continue;
    std::uint64_t count = 0;
    const auto add = [&](const Group& group) {
      const bool is_elsewhere = !named.empty() && !contains(group.required_nodes, node.node.spec.name);
      const std::uint64_t needed = is_elsewhere ? 1 : nodes_needed(group, node);
      count += needed;
      return needed > 0;
    };
    if (!std::ranges::all_of(request.groups, add)) continue;
    reservation.nodes.push_back(node.node.spec.name);
    most = std::max(most, count);
  }
  std::ranges::sort(named);
  if (!named.empty())
    most = static_cast<std::uint64_t>(std::unique(named.begin(), named.end()) - named.begin());
  reservation.partition = partition.name;
  reservation.node_count =
      static_cast<std::uint32_t>(std::min<std::uint64_t>(most, reservation.nodes.size()));
  return most > 0 && most <= reservation.nodes.size();
}

}  // namespace

Checked<> set_times(Reservation& reservation, const Invocation& invocation, Instant now) {
  const auto start = parse_instant(invocation.find('R').value_or(""), now);
  const auto end = parse_instant(invocation.find('E').value_or(""), start.value_or(now));
  const auto length = parse_duration(invocation.find('D').value_or(""));
  for (const auto& [letter, is_sound] :
       {std::pair{'R', start.has_value()}, {'E', end.has_value()}, {'D', length.has_value()}}) {
    if (const auto typed = invocation.find(letter); typed && !is_sound)
      return refuse_option(
          letter, *typed,
          letter == 'D' ? "write [[HOURS:]MINUTES:]SECONDS" : "write [[[[CC]YY]MM]DD]hhmm[.SS]");
  }
  const int given = (start ? 1 : 0) + (end ? 1 : 0) + (length ? 1 : 0);
  if (reservation.start == Instant{} && given < 2) return refuse_times("give two of -R, -E and -D");
  if (start && end && length && *start + *length != *end)
    return refuse_times("-R, -E and -D disagree; give two of them");
  const Instant old_start = reservation.start;
  reservation.start = start.value_or(end && length ? *end - *length : old_start);
  reservation.length = length.value_or(end ? *end - reservation.start : reservation.length);
  if (reservation.last_start != Instant{}) reservation.last_start += reservation.start - old_start;
  if (reservation.length <= Duration{}) return refuse_times("it would end before it begins");
  return {};
}

Checked<> set_recurrence(Reservation& reservation, std::string_view rule, const TimeZone& zone) {
  std::string days;
  std::optional<std::uint32_t> count;
  std::optional<Instant> until;
  for (const auto& [name, typed] : parse_assignments(rule, ';').value_or(std::vector<Assignment>{})) {
    const std::string value = typed.value_or("");
    if (name == "FREQ" && (value == "HOURLY" || value == "DAILY" || value == "WEEKLY")) {
      reservation.recurrence = value == "HOURLY"  ? Recurrence::Hourly
                               : value == "DAILY" ? Recurrence::Daily
                                                  : Recurrence::Weekly;
    } else if (name == "BYDAY") {
      days = value;
    } else if (name == "COUNT") {
      count = parse_number<std::uint32_t>(value);
    } else if (name == "UNTIL" && (value.size() == 8 || value.size() == 15)) {
      until = parse_instant(
          value.substr(0, 8) + (value.size() == 8 ? "2359.59" : value.substr(9, 4) + '.' + value.substr(13)),
          {});
    } else if (name != "INTERVAL" || value != "1") {
      return refuse_option(
          'r', name + '=' + value,
          "a rule has FREQ=HOURLY, DAILY or WEEKLY, BYDAY, and COUNT or UNTIL=YYYYMMDD[THHMMSS]");
    }
  }
  if (reservation.recurrence == Recurrence::Once || (!count && !until) || count > kMostTimes ||
      (!days.empty() && reservation.recurrence == Recurrence::Hourly))
    return refuse_option(
        'r', rule,
        fmt::format("give FREQ, and UNTIL or a COUNT up to {}; BYDAY is not for HOURLY", kMostTimes));
  if (auto set = days.empty() ? Checked<>{} : set_days(reservation, days, zone); !set) return set;
  reservation.last_start =
      last_start_within(reservation, count.value_or(kMostTimes), until.value_or(kNever), zone);
  if (reservation.last_start == Instant{}) return refuse_times("the rule ends before its first time");
  return {};
}

Checked<> set_access(Reservation& reservation, const Invocation& invocation, const std::string& owner) {
  if (const auto name = invocation.find('N')) reservation.description = *name;
  if (!invocation.has_any("UG") && !reservation.users.empty()) return {};
  reservation.users = {owner};
  for (const char letter : {'U', 'G'}) {
    for (std::string_view entry : split_list(invocation.find(letter).value_or(""))) {
      // Whoever is not admitted is refused anyway.
      if (entry.starts_with('-') && entry.size() > 1 && !contains(reservation.users, "*")) continue;
      if (entry.starts_with('+')) entry.remove_prefix(1);
      entry = entry.substr(0, entry.find('@'));
      if (entry.starts_with('-') || (entry == "*" && contains(invocation.find(letter).value_or(""), '-')))
        return refuse_option(letter, entry, "nobody can be left out of *; list those who are admitted");
      const std::string name = fmt::format("{}{}", letter == 'G' && entry != "*" ? "@" : "", entry);
      if (!entry.empty() && !contains(reservation.users, name)) reservation.users.push_back(name);
    }
  }
  return {};
}

Checked<> set_nodes(Reservation& reservation, const Request& request, const ClusterView& cluster) {
  const auto names_host = [](const Group& group) { return !group.required_nodes.empty(); };
  if (request.min_time || !request.pools.empty() || !request.groups.front().alike_in.empty() ||
      std::ranges::any_of(request.groups, names_host) != std::ranges::all_of(request.groups, names_host)) {
    return refuse(Status::BadValue, "Illegal attribute or resource value",
                  "a reservation holds whole nodes: leave out min_walltime, pools and group=, and name a "
                  "host in every chunk or in none");
  }
  std::vector<Partition> partitions = cluster.policy.partitions;
  std::ranges::stable_partition(partitions, &Partition::is_default);
  if (std::ranges::any_of(
          partitions, [&](const Partition& one) { return choose_in(one, reservation, request, cluster); }))
    return {};
  return refuse(Status::OverLimits, "Reservation violates queue and/or server resource limits",
                "no partition has enough nodes that could each hold any of its chunks; for unlike nodes, "
                "make a reservation for each kind");
}

}  // namespace gangway::pbs
