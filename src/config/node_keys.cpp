// The keys that are about sets of nodes.

#include <array>

#include "config/sections.h"

namespace gangway::config {
namespace {

Result<PartitionState> parse_state(std::string_view text) {
  return parse_enum<PartitionState>(text, "a state", {"up", "down", "drain", "inactive"});
}

Result<Sharing> parse_sharing(std::string_view text) {
  return parse_enum<Sharing>(text, "a way to share nodes", {"shared", "exclusive", "same_user"});
}

Result<std::uint32_t> parse_node_limit(std::string_view text) {
  return equal_ignoring_case(text, "unlimited") ? 0 : parse_count(text, kMaxHostListNames);
}

constexpr auto kPartitionKeys = std::to_array<Key<Partition>>({
    {"name", kScalar<&Partition::name, parse_name>},
    {"nodes", kPart<&Partition::nodes, read_hosts_or_all>},
    {"default", kScalar<&Partition::is_default, parse_switch>},
    {"state", kScalar<&Partition::state, parse_state>},
    {"default_time", kScalar<&Partition::default_time, parse_limit>},
    {"max_time", kScalar<&Partition::max_time, parse_limit>},
    {"default_memory_per_cpu", kScalar<&Partition::default_memory_per_cpu, parse_size>},
    {"max_nodes", kScalar<&Partition::max_nodes, parse_node_limit>},
    {"sharing", kScalar<&Partition::sharing, parse_sharing>},
    {"tier", kScalar<&Partition::tier, parse_rank>},
    {"when_preempted", kScalar<&Partition::when_preempted, parse_when_preempted>},
    {"users", kWords<&Partition::users, parse_access_list>},
    {"accounts", kWords<&Partition::accounts, parse_caseless_names>},
    {"priority_classes", kWords<&Partition::priority_classes, parse_caseless_names>},
    {"limits", kPart<&Partition::limits, read_limits>},
    {"each_user", kPart<&Partition::each_user, read_limits>},
    {"narrowest_job", kPart<&Partition::narrowest_job, read_amounts>},
    {"billing", kPart<&Partition::billing, read_rates>},
    {"routes", kWords<&Partition::routes, parse_names>},
    {"keep_free_nodes", kScalar<&Partition::keep_free_nodes, parse_whole_number>},
    {"keep_free_for", kScalar<&Partition::keep_free_for, parse_finite_time>},
});

Result<> finish_partition(Partition& partition, const Value& /*entry*/) {
  if (partition.default_time <= partition.max_time) return {};
  return fail(Fault::Invalid,
              fmt::format("the default_time of '{}' is longer than its max_time", partition.name),
              "shorten the first or lengthen the second");
}

constexpr auto kDeviceKeys = std::to_array<Key<DeviceFiles>>({
    {"kind", kScalar<&DeviceFiles::kind, parse_caseless_name>},
    {"model", kScalar<&DeviceFiles::model, parse_name>},
    {"files", kWords<&DeviceFiles::files, parse_one_path>},
});

Result<> finish_devices(DeviceFiles& devices, const Value& /*entry*/) {
  if (!devices.files.empty()) return {};
  return fail(Fault::Invalid, fmt::format("'{}' has no files", devices.kind),
              "add one for each device, as in 'files: [/dev/fpga0, /dev/fpga1]'");
}

Result<> read_devices(const Setting& setting, std::vector<DeviceFiles>& devices) {
  return read_entries<DeviceFiles>(setting, kDeviceKeys, devices, finish_devices);
}

Result<GpuHiding> parse_gpu_hiding(std::string_view text) {
  if (equal_ignoring_case(text, "all")) return GpuHiding::All;
  if (const Result<bool> is_on = parse_switch(text)) return *is_on ? GpuHiding::ButDisplays : GpuHiding::None;
  return fail(Fault::Invalid, fmt::format("'{:.80}' does not say which GPUs to hide", text),
              "use true, false or all");
}

constexpr auto kNodeKeys = std::to_array<Key<NodeSettings>>({
    {"names", kPart<&NodeSettings::names, read_hosts>},
    {"labels", kWords<&NodeSettings::labels, parse_labels>},
    {"priority", kScalar<&NodeSettings::priority, parse_rank>},
    {"data_sets", kWords<&NodeSettings::data_sets, parse_names>},
    {"cpu", kScalar<&NodeSettings::cpu, parse_cpu_unit>},
    {"gpu_model", kScalar<&NodeSettings::gpu_model, parse_name>},
    {"devices", kPart<&NodeSettings::devices, read_devices>},
    {"reserved_cpus", kScalar<&NodeSettings::reserved_cpus, parse_whole_number>},
    {"reserved_memory", kScalar<&NodeSettings::reserved_memory, parse_size>},
    {"hide_gpus", kScalar<&NodeSettings::hide_gpus, parse_gpu_hiding>},
});

constexpr auto kSetKeys = std::to_array<Key<PlacementSet>>({
    {"name", kScalar<&PlacementSet::name, parse_name>},
    {"nodes", kPart<&PlacementSet::nodes, read_hosts>},
});

Result<> finish_set(PlacementSet& set, const Value& /*entry*/) {
  if (!set.nodes.empty()) return {};
  return fail(Fault::Invalid, fmt::format("'{}' has no nodes", set.name), "add 'nodes: n[1-4]'");
}

// The end may come before the start in the file.
struct ReservationEntry : Reservation {
  std::optional<Instant> end;
};

template <auto kMember>
Result<> read_moment(const Setting& setting, ReservationEntry& entry) {
  return setting.read(entry.*kMember,
                      [&](std::string_view text) { return parse_moment(text, setting.reading.zone); });
}

Result<Recurrence> parse_recurrence(std::string_view text) {
  return parse_enum<Recurrence>(text, "a way to repeat",
                                {"never", "hourly", "daily", "weekdays", "weekends", "weekly"});
}

constexpr auto kReservationKeys = std::to_array<Key<ReservationEntry>>({
    {"name", kScalar<&Reservation::name, parse_name>},
    {"start", read_moment<&Reservation::start>},
    {"length", kScalar<&Reservation::length, parse_limit>},
    {"end", read_moment<&ReservationEntry::end>},
    {"repeat", kScalar<&Reservation::recurrence, parse_recurrence>},
    {"nodes", kPart<&Reservation::nodes, read_hosts_or_all>},
    {"users", kWords<&Reservation::users, parse_access_list>},
    {"barred", kWords<&Reservation::barred, parse_access_list>},
    {"accounts", kWords<&Reservation::accounts, parse_caseless_names>},
    {"maintenance", kScalar<&Reservation::is_maintenance, parse_switch>},
    {"lifts_widest_job", kScalar<&Reservation::lifts_widest_job, parse_switch>},
});

// A key left out by mistake would take the whole cluster, or take it for good.
Result<> finish_reservation(ReservationEntry& reservation, const Value& entry) {
  const auto refuse = [&](std::string_view problem, std::string fix) {
    return fail(Fault::Invalid, fmt::format("'{}' {}", reservation.name, problem), std::move(fix));
  };
  const bool has_length = entry.find("length") != nullptr;
  if (entry.find("start") == nullptr) return refuse("has no start", "add 'start: 2030-01-31 09:00'");
  if (entry.find("nodes") == nullptr) return refuse("has no nodes", "add 'nodes: n[1-4]' or 'nodes: ALL'");
  if (has_length && reservation.end) return refuse("has both a length and an end", "keep one");
  if (!has_length && !reservation.end)
    return refuse("has neither a length nor an end", "add 'length: 8h' or 'length: unlimited'");
  if (reservation.end) reservation.length = *reservation.end - reservation.start;
  return {};
}

}  // namespace

Result<> read_partitions(const Setting& setting, std::vector<Partition>& partitions) {
  std::vector<Partition> listed;
  if (auto read = read_entries<Partition>(setting, kPartitionKeys, listed, finish_partition); !read)
    return read;
  if (listed.empty()) return {};
  const Partition* chosen = nullptr;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    if (!listed[i].is_default) continue;
    if (chosen != nullptr) {
      return setting.with(*setting.value.items[i])
          .refuse(fmt::format("'{}' and '{}' are both the default", chosen->name, listed[i].name),
                  "keep 'default: true' on one");
    }
    chosen = &listed[i];
  }
  if (chosen == nullptr) listed.front().is_default = true;
  partitions = std::move(listed);
  return {};
}

Result<> read_nodes(const Setting& setting, std::vector<NodeSettings>& nodes) {
  return read_entries<NodeSettings>(setting, kNodeKeys, nodes);
}

Result<> read_placement_sets(const Setting& setting, std::vector<PlacementSet>& sets) {
  return read_entries<PlacementSet>(setting, kSetKeys, sets, finish_set);
}

Result<> read_reservations(const Setting& setting, std::vector<Reservation>& reservations) {
  std::vector<ReservationEntry> entries;
  return read_entries<ReservationEntry>(setting, kReservationKeys, entries, finish_reservation).map([&] {
    reservations.assign(entries.begin(), entries.end());
  });
}

void add_node_paths(Names& paths) {
  add_paths<Partition>(paths, "partitions[].", kPartitionKeys);
  add_paths<NodeSettings>(paths, "nodes[].", kNodeKeys);
  add_paths<DeviceFiles>(paths, "nodes[].devices[].", kDeviceKeys);
  add_paths<PlacementSet>(paths, "placement_sets[].", kSetKeys);
  add_paths<ReservationEntry>(paths, "reservations[].", kReservationKeys);
}

}  // namespace gangway::config
