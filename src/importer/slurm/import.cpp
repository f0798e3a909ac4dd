#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "dialect/slurm/policy_values.h"
#include "dialect/slurm/time_syntax.h"
#include "importer/slurm/parts.h"
#include "model/policy_syntax.h"

namespace gangway::importer {
namespace {

constexpr std::string_view kNotEnforced =
    "Slurm did not enforce it, since AccountingStorageEnforce lacks limits";

Result<std::optional<std::uint32_t>> parse_count_limit(std::string_view text) {
  return matches(text, "-1 4294967295 INFINITE") ? std::nullopt : parse_job_limit(text);
}

Result<std::optional<Duration>> parse_wall(std::string_view text) {
  return slurm::parse_time_limit(text).map(
      [](Duration limit) { return limit == kUnlimited ? std::nullopt : std::optional{limit}; });
}

Result<std::vector<Record>> read_classes(Ledger& ledger, sim::LogFile& file) {
  auto table = ParsableTable::open(ledger, file, "Name Priority", "sacctmgr -P show qos");
  if (!table) return fail(table.error());
  std::vector<Record> classes;
  while (table->next_row()) {
    const std::string name{(*table)["Name"]};
    const auto add = [&](std::string_view key, std::string_view value) {
      return &ledger.add(place_in(file), "qos " + name, key, value);
    };
    Record& record = classes.emplace_back(Record{name, add("QOS", name)});
    for (const std::string& heading : table->headings()) {
      if (!(*table)[heading].empty() && !matches(heading, "Name"))
        record.settings.push_back(add(heading, (*table)[heading]));
    }
  }
  return classes;
}

}  // namespace

Result<Duration> parse_seconds(std::string_view text) {
  return parse_whole_number(text).map(
      [](std::uint32_t count) { return Duration{std::chrono::seconds{count}}; });
}

Result<WhenPreempted> parse_preempt_mode(std::string_view text) {
  WhenPreempted action = WhenPreempted::Never;
  for (const std::string& mode : trimmed_list(text)) {
    const auto place =
        parse_choice(mode, "a mode", {"requeue", "suspend", "cancel", "off", "gang", "within", "priority"});
    if (!place) return fail(place.error());
    if (*place < 3) action = static_cast<WhenPreempted>(*place);
  }
  return action;
}

void carry_grace(SlurmSite& slurm, Setting& setting, Duration grace) {
  Preemption& preemption = slurm.site.policy.preemption;
  if (!preemption.enabled || grace == Duration{}) return setting.needless("no job waits for it");
  preemption.grace = std::max(preemption.grace, grace);
  setting.carry("preemption.grace", "the longest holds for all jobs");
}

void carry_amounts(const SlurmSite& slurm, Setting& setting, Amounts& amounts, std::string_view target) {
  if (!slurm.enforces_limits) return setting.needless(kNotEnforced);
  setting.carry(target);
  for (const std::string& part : trimmed_list(setting.value)) {
    const Result<> changed = slurm::change_tres_limits(amounts, part);
    if (changed) continue;
    if (matches(part, "billing=* energy=* vmem=* pages=* fs/* bb/* ic/* license/*@*")) {
      setting.unsupported(
          fmt::format("Gangway has no limit on {}; the rest is carried over", split(part, '=')[0]));
    } else {
      setting.unreadable(changed.error());
    }
  }
}

void carry_limits(const SlurmSite& slurm, Record& record, const LimitKeys& keys, Limits& limits,
                  std::string_view target) {
  if (!slurm.enforces_limits) {
    for (const auto own :
         {keys.running_jobs, keys.unfinished_jobs, keys.at_once, keys.widest_job, keys.longest_job}) {
      for (Setting* setting : record.take_all(own)) setting->needless(kNotEnforced);
    }
  }
  const auto key = [&](std::string_view name) { return fmt::format("{}.{}", target, name); };
  record.carry(keys.running_jobs, parse_count_limit, limits.running_jobs, key("running_jobs"));
  record.carry(keys.unfinished_jobs, parse_count_limit, limits.unfinished_jobs, key("unfinished_jobs"));
  record.carry(keys.longest_job, parse_wall, limits.longest_job, key("longest_job"));
  if (Setting* total = record.take(keys.at_once))
    carry_amounts(slurm, *total, limits.at_once, key("at_once"));
  if (Setting* each = record.take(keys.widest_job))
    carry_amounts(slurm, *each, limits.widest_job, key("widest_job"));
}

Result<std::string> slurm_cluster_name(const std::string& path) {
  Ledger unused;
  return read_conf_file(unused, path).map([](const ConfFile& conf) {
    return lower_case(conf.cluster.value("ClusterName"));
  });
}

Result<> import_slurm(Site& site, SlurmExports& exports) {
  site.scheduler = "Slurm";
  Ledger& ledger = site.ledger;
  auto conf = read_conf_file(ledger, exports.path);
  if (!conf) return fail(conf.error());
  if (conf->cluster.find("ClusterName") == nullptr && conf->things.empty()) {
    return fail({.place = exports.path,
                 .problem = "it has no ClusterName, nodes or partitions",
                 .fix = "name the cluster's slurm.conf"});
  }
  auto lines = exports.dump ? read_dump(ledger, *exports.dump) : std::vector<Record>{};
  if (!lines) return fail(lines.error());
  auto classes = exports.classes ? read_classes(ledger, *exports.classes) : std::vector<Record>{};
  if (!classes) return fail(classes.error());
  // The dumps of later releases have them.
  std::erase_if(*lines, [&](Record& line) {
    if (!matches(line.head->key, "QOS")) return false;
    exports.classes ? line.judge_all(Verdict::NotNeeded, "the list of QOS stands in its place")
                    : classes->push_back(line);
    return true;
  });

  SlurmSite slurm{
      .site = site, .path = exports.path, .conf = std::move(*conf), .has_dump = exports.dump.has_value()};
  return import_slurm_settings(slurm)
      .and_then([&] { return import_slurm_nodes(slurm); })
      .map([&] {
        import_slurm_classes(slurm, std::move(*classes));
        import_slurm_accounts(slurm, *lines);
        import_slurm_partitions(slurm);
      })
      .and_then([&] {
        return exports.reservations ? import_slurm_reservations(site, *exports.reservations, exports.now)
                                    : Result<>{};
      });
}

}  // namespace gangway::importer
