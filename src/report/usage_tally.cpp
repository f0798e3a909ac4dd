#include "report/usage_tally.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"

namespace gangway::report {
namespace {

bool allows(const std::vector<std::string>& wanted, const std::string& name,
            std::optional<std::uint32_t> id = std::nullopt) {
  return wanted.empty() || contains(wanted, name) || (id && contains(wanted, std::to_string(*id)));
}

Duration run_time_of(const RunRecord& run) {
  Duration ran{};
  Instant from = run.start;
  for (const Stretch& stretch : run.stretches) {
    if (!stretch.is_suspended) ran += stretch.end - from;
    from = stretch.end;
  }
  return ran;
}

// What falls on the first `part` of `whole`. The differences of these add up with nothing lost to rounding.
Duration share_of(Duration measured, Duration part, Duration whole) {
  return Duration{
      static_cast<std::int64_t>(static_cast<__int128_t>(measured.count()) * part.count() / whole.count())};
}

void add_held(UsageTotals& totals, const RunRecord& run, const Stretch& stretch, Duration length) {
  totals.cpus += ResourceTime::of(stretch.resources.cpus.thousandths, length);
  totals.memory += ResourceTime::of(static_cast<std::int64_t>(stretch.resources.memory.count), length);
  totals.nodes += ResourceTime::of(Quantity::of(stretch.nodes).thousandths, length);
  totals.billed += ResourceTime::of(run.billing, length);
  for (const DeviceCount& device : stretch.resources.devices) {
    const ResourceTime time = ResourceTime::of(device.count.thousandths, length);
    add_named(totals.devices, device.kind, time);
    if (!device.model.empty()) add_named(totals.devices, device.kind + ':' + device.model, time);
  }
  for (const PoolCount& pool : run.pools) {
    add_named(totals.pools, pool.name,
              ResourceTime::of(Quantity::of(static_cast<std::int64_t>(pool.count)).thousandths, length));
  }
}

}  // namespace

UsageTally::UsageTally(wire::ReportUsage call, TimeZone zone, std::string own_cluster, Instant now)
    : call_{std::move(call)}, zone_{std::move(zone)}, own_cluster_{std::move(own_cluster)}, now_{now} {
  call_.since = std::max(call_.since, Instant{});
  call_.until = std::max(call_.since, std::min(call_.until, now));
}

bool UsageTally::matches(const RunRecord& run) const {
  const JobFilter& filter = call_.filter;
  return allows(filter.users, run.user.name, run.user.uid) &&
         allows(filter.groups, run.user.group, run.user.gid) && allows(filter.accounts, run.account) &&
         allows(filter.partitions, run.partition) &&
         (filter.priority_classes.empty() ||
          allows(filter.priority_classes, key_of(run, UsageKey::PriorityClass))) &&
         allows(filter.clusters, run.cluster.empty() ? own_cluster_ : run.cluster);
}

std::string UsageTally::key_of(const RunRecord& run, UsageKey key) const {
  switch (key) {
    case UsageKey::User: return run.user.name;
    case UsageKey::Group: return run.user.group;
    case UsageKey::Account: return run.account;
    case UsageKey::Partition: return run.partition;
    case UsageKey::PriorityClass:
      return run.priority_class.empty() ? std::string{kNormalClass} : run.priority_class;
    case UsageKey::Job: return run.job;
    case UsageKey::Cluster: return run.cluster.empty() ? own_cluster_ : run.cluster;
    case UsageKey::Size: break;
  }
  Quantity most;
  for (const Stretch& stretch : run.stretches) most = std::max(most, stretch.resources.cpus);
  return std::to_string(most.whole());
}

UsageTotals& UsageTally::totals_at(Instant moment, const std::vector<std::string>& keys) {
  if (moment < period_.start || moment >= period_.end) period_ = period_holding(call_.period, moment, zone_);
  const auto [row, is_new] = rows_[period_.start].try_emplace(keys);
  if (is_new) ++row_count_;
  return row->second;
}

void UsageTally::add(const Job& attempt) {
  if (attempt.run.is_set()) add(run_record_of(attempt, now_));
}

void UsageTally::add(const RunRecord& run) {
  if (run.start >= call_.until || run.end() < call_.since || row_count_ > kMostRows || !matches(run)) return;
  std::vector<std::string> keys;
  keys.reserve(call_.by.size());
  for (const UsageKey key : call_.by) keys.push_back(key_of(run, key));

  if (run.start >= call_.since) {
    UsageTotals& totals = totals_at(run.start, keys);
    ++totals.started;
    totals.waited += run.waited;
    totals.longest_wait = std::max(totals.longest_wait, run.waited);
  }
  const Duration whole = run_time_of(run);
  Duration before{};
  Instant begin = run.start;
  for (const Stretch& stretch : run.stretches) {
    const Instant from = std::exchange(begin, stretch.end);
    if (stretch.is_suspended) continue;
    const Instant end = std::min(stretch.end, call_.until);
    for (Instant at = std::max(from, call_.since); at < end;) {
      UsageTotals& totals = totals_at(at, keys);
      const Instant to = std::min(end, period_.end);
      const auto part_of = [&](Duration measured) {
        return share_of(measured, before + (to - from), whole) -
               share_of(measured, before + (at - from), whole);
      };
      add_held(totals, run, stretch, to - at);
      totals.cpus_busy += part_of(run.cpus_busy);
      totals.gpus_busy += part_of(run.gpus_busy);
      at = to;
    }
    before += stretch.end - from;
  }
}

Result<> UsageTally::check() const {
  if (row_count_ <= kMostRows) return {};
  return fail(Fault::TooLarge, fmt::format("the report has more than {} rows", kMostRows),
              "ask for a shorter time, longer periods or fewer keys");
}

UsageReport UsageTally::finish() && {
  UsageReport report{.by = call_.by, .period = call_.period, .since = call_.since, .until = call_.until};
  report.rows.reserve(row_count_);
  for (; !rows_.empty(); rows_.erase(rows_.begin())) {
    auto& [start, rows] = *rows_.begin();
    const Instant end = period_holding(call_.period, start, zone_).end;
    const std::string label = period_label(call_.period, start, zone_);
    const auto first = std::ssize(report.rows);
    for (auto& [keys, totals] : rows) {
      report.total += totals;
      report.rows.push_back(
          {std::max(start, call_.since), std::min(end, call_.until), label, keys, std::move(totals)});
    }
    std::sort(report.rows.begin() + first, report.rows.end(), [](const UsageRow& a, const UsageRow& b) {
      return std::ranges::lexicographical_compare(a.keys, b.keys, host_name_less);
    });
  }
  return report;
}

}  // namespace gangway::report
