// Reservations, from `scontrol show reservations` with or without -o.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/host_list.h"
#include "base/text.h"
#include "dialect/slurm/time_syntax.h"
#include "importer/slurm/parts.h"
#include "model/policy_syntax.h"

namespace gangway::importer {
namespace {

using enum Verdict;

constexpr std::string_view kNameKey = "ReservationName";
// Slurm shows so much for one that has no end.
constexpr Duration kEndless = std::chrono::days{365};

constexpr auto kRules = std::to_array<Rule>({
    {"EndTime NodeCnt CoreCnt TRES State Features Comment", NotNeeded, "its times and nodes say all"},
    {"Flags:SPEC_NODES Flags:ALL_NODES Flags:PART_NODES Flags:STATIC Flags:IGNORE_JOBS Flags:OVERLAP",
     NotNeeded, "it is about how its nodes were chosen"},
    {"Flags:NO_HOLD_JOBS_AFTER_END", Unsupported, "its jobs go on waiting when it is over"},
    {"Flags:*", Unsupported, "a reservation keeps its nodes and times, and is only for jobs that name it"},
    {"PartitionName", Unsupported, "its jobs name their partition themselves"},
    {"NodeName CoreIDs", Unsupported, "a reservation holds whole nodes", ""},
    {"Licenses BurstBuffer Watts MaxStartDelay", Unsupported,
     "a reservation holds whole nodes, and nothing else"},
});

Result<std::vector<Record>> read_records(Ledger& ledger, sim::LogFile& file) {
  std::vector<Record> records;
  while (const auto line = file.next()) {
    if (*line == "No reservations in the system") continue;
    if (records.empty() && !line->starts_with(kNameKey))
      return file.damage("it does not begin with ReservationName=",
                         "give what `scontrol show reservations` prints");
    for (const std::string& word : words_of(*line)) {
      const std::size_t equals = word.find('=');
      if (equals == std::string::npos) {
        ledger.unreadable(place_in(file), word, "it is not KEY=VALUE");
        continue;
      }
      const std::string key = word.substr(0, equals);
      const std::string value = word.substr(equals + 1);
      if (key == kNameKey) records.push_back({value});
      if (records.empty() || matches(value, "(null) n/a ")) continue;
      Record& record = records.back();
      Setting* setting = &ledger.add(place_in(file), "reservation " + record.name, key, value);
      if (key == kNameKey) record.head = setting;
      if (key != kNameKey) record.settings.push_back(setting);
      // Its text runs to the end of the line.
      if (key == "Comment") break;
    }
  }
  std::erase_if(records, [](const Record& record) { return record.head == nullptr; });
  return records;
}

// A list of those who are refused admits everyone else.
void carry_people(Record& record, std::string_view key, std::string_view mark, Reservation& reservation) {
  Setting* list = record.take(key);
  if (list == nullptr) return;
  list->carry("reservations[].users");
  for (const std::string& name : trimmed_list(list->value)) {
    const bool is_refused = name.starts_with('-');
    const Result<AccessList> read = parse_access_list(std::string{mark} + name.substr(is_refused ? 1 : 0));
    if (!read) return list->unreadable(read.error());
    for (const std::string& one : *read) add_once(is_refused ? reservation.barred : reservation.users, one);
    if (is_refused) add_once(reservation.users, "*");
  }
}

void carry_accounts(const Policy& policy, Record& record, Reservation& reservation) {
  Setting* list = record.take("Accounts");
  if (list == nullptr) return;
  if (!reservation.users.empty())
    return list->unsupported(
        "its users may charge any account; listing the accounts too would admit all their members");
  list->carry("reservations[].accounts");
  for (const std::string& name : trimmed_list(lower_case(list->value))) {
    if (name == kRootAccount) {
      add_once(reservation.users, "*");
    } else if (find_named(policy.accounts, name) != nullptr) {
      add_once(reservation.accounts, name);
    } else {
      list->unsupported(name.starts_with('-') ? "accounts cannot be barred; list those that are admitted"
                                              : "an account that was not imported is left out; give --dump");
    }
  }
}

void carry_flags(Record& flags, Reservation& reservation) {
  constexpr auto kRecurrences =
      std::to_array<std::pair<std::string_view, Recurrence>>({{"Flags:HOURLY", Recurrence::Hourly},
                                                              {"Flags:DAILY", Recurrence::Daily},
                                                              {"Flags:WEEKDAY", Recurrence::Weekdays},
                                                              {"Flags:WEEKEND", Recurrence::Weekends},
                                                              {"Flags:WEEKLY", Recurrence::Weekly}});
  for (const auto& [key, recurrence] : kRecurrences) {
    for (Setting* flag : flags.take_all(key)) {
      reservation.recurrence = recurrence;
      flag->carry("reservations[].repeat");
    }
  }
  for (Setting* flag : flags.take_all("Flags:MAINT")) {
    reservation.is_maintenance = true;
    flag->carry("reservations[].maintenance");
  }
}

void import_one(Site& site, Record& record, Instant now) {
  const std::vector<Setting*> all = record.settings;
  Record flags = site.ledger.split(record, "Flags");
  const std::vector<Setting*> all_flags = flags.settings;
  const auto leave_out = [&](Verdict verdict, std::string_view why) {
    for (const std::vector<Setting*>* settings : {&all, &all_flags}) {
      for (Setting* setting : *settings) {
        if (setting->verdict != Unreadable) setting->verdict.reset();
        setting->judge(NotNeeded, "its reservation is left out");
      }
    }
    record.head->judge(verdict, why);
  };
  Reservation reservation{.name = record.name};
  if (const auto name = parse_name(record.name); !name) return leave_out(Unsupported, name.error().text());
  if (find_named(site.policy.reservations, record.name) != nullptr)
    return leave_out(NotNeeded, "an earlier one has the same name");
  if (flags.find("Flags:TIME_FLOAT") != nullptr)
    return leave_out(Unsupported, "a reservation does not float; see a partition's keep_free_nodes");
  if (record.find("Nodes") == nullptr) return leave_out(Unsupported, "it holds no nodes");
  const auto parse_start = [&](std::string_view text) { return slurm::parse_instant(text, now); };
  if (record.carry("StartTime", parse_start, reservation.start, "reservations[].start") == nullptr ||
      record.carry("Duration", slurm::parse_duration, reservation.length, "reservations[].length") ==
          nullptr ||
      record.carry("Nodes", expand_host_list, reservation.nodes, "reservations[].nodes") == nullptr)
    return leave_out(Unreadable, "it has no usable StartTime, Duration or Nodes");
  if (reservation.length == kEndless) reservation.length = kUnlimited;
  carry_flags(flags, reservation);
  if (final_end(reservation) <= now) return leave_out(NotNeeded, "it is over");
  carry_people(record, "Users", "", reservation);
  carry_people(record, "Groups", "@", reservation);
  carry_accounts(site.policy, record, reservation);
  // Its nodes stay out of everyone else's reach.
  if (reservation.users.empty() && reservation.accounts.empty()) reservation.users = {"root"};
  record.head->carry("reservations", "it belongs to the file, so scontrol cannot change it");
  flags.judge_rest(kRules);
  record.judge_rest(kRules);
  site.policy.reservations.push_back(std::move(reservation));
}

}  // namespace

Result<> import_slurm_reservations(Site& site, sim::LogFile& file, Instant now) {
  Result<std::vector<Record>> records = read_records(site.ledger, file);
  if (!records) return fail(records.error());
  for (Record& record : *records) import_one(site, record, now);
  return {};
}

}  // namespace gangway::importer
