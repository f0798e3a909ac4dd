#include "cli/pbs/reservation_request.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "dialect/pbs/values.h"

namespace gangway::pbs {
namespace {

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

tl::unexpected<Refusal> refuse_times(std::string advice) {
  return refuse(Status::Failed, "Bad time specification(s)", std::move(advice));
}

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

Checked<> set_access(Reservation& reservation, const Invocation& invocation, const std::string& owner) {
  if (const auto name = invocation.find('N')) reservation.description = *name;
  if (const auto hosts = invocation.find('H')) {
    reservation.submit_hosts = split_list(*hosts);
    for (std::string& host : reservation.submit_hosts) host.erase(0, host.starts_with('+') ? 1 : 0);
    if (hosts->empty() || contains(reservation.submit_hosts, "") || contains(reservation.submit_hosts, "-"))
      return refuse_option('H', *hosts, "write hosts as in -login2,+*.example.org");
  }
  if (!invocation.has_any("UG") && !reservation.users.empty()) return {};
  reservation.users = {owner};
  reservation.barred.clear();
  for (const char letter : {'U', 'G'}) {
    for (std::string_view entry : split_list(invocation.find(letter).value_or(""))) {
      AccessList& list = entry.starts_with('-') ? reservation.barred : reservation.users;
      // Whoever is not admitted is refused anyway.
      if (entry == "-*") continue;
      if (entry.starts_with('+') || entry.starts_with('-')) entry.remove_prefix(1);
      entry = entry.substr(0, entry.find('@'));
      const std::string name = fmt::format("{}{}", letter == 'G' && entry != "*" ? "@" : "", entry);
      if (!entry.empty() && !contains(list, name)) list.push_back(name);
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
