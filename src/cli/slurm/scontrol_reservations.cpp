// `create`, `update` and `delete` for reservations.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/common/policy_edit.h"
#include "cli/common/terminal.h"
#include "cli/slurm/scontrol_commands.h"
#include "dialect/slurm/time_syntax.h"
#include "model/policy_syntax.h"

namespace gangway::cli::scontrol {
namespace {

struct Edit {
  PolicyDraft& draft;
  Reservation& reservation;
  std::optional<Instant> end;
  bool has_start = false;
  bool has_length = false;
  bool has_nodes = false;
};

// '=', or the sign of "+=" and "-=".
using Operator = char;

tl::unexpected<Error> refuse(std::string problem, std::string fix = {}) {
  return fail(Fault::Invalid, std::move(problem), std::move(fix));
}

Result<> set_start(Edit& edit, Operator /*how*/, std::string_view text) {
  edit.has_start = true;
  return slurm::parse_instant(text, edit.draft.info.now).map([&](Instant start) {
    edit.reservation.start = start;
  });
}

Result<> set_end(Edit& edit, Operator /*how*/, std::string_view text) {
  edit.has_length = true;
  return slurm::parse_instant(text, edit.draft.info.now).map([&](Instant end) { edit.end = end; });
}

Result<> set_length(Edit& edit, Operator how, std::string_view text) {
  const Result<Duration> length = slurm::parse_duration(text);
  if (!length) return refuse(fmt::format("Invalid duration duration={}", text));
  Duration& own = edit.reservation.length;
  const Duration minutes =
      *length == kUnlimited ? kUnlimited : std::chrono::ceil<std::chrono::minutes>(*length);
  if (how != '=' && (own == kUnlimited || minutes == kUnlimited))
    return refuse("An unlimited duration cannot be added to");
  own = how == '=' ? minutes : how == '+' ? own + minutes : own - minutes;
  edit.has_length = true;
  return {};
}

// `owns` tells which of the list's entries "=" replaces.
template <class Owns>
Result<> change_list(std::vector<std::string>& list, Operator how, const std::vector<std::string>& names,
                     Owns owns) {
  if (std::ranges::any_of(
          names, [](const std::string& name) { return name.starts_with('-') || name.starts_with("@-"); }))
    return refuse("Gangway has no lists of who is kept out", "name those who may use it");
  std::erase_if(
      list, [&](const std::string& entry) { return (how == '=' && owns(entry)) || contains(names, entry); });
  if (how != '-') list.insert(list.end(), names.begin(), names.end());
  return {};
}

template <bool kGroups>
Result<> set_users(Edit& edit, Operator how, std::string_view text) {
  std::vector<std::string> names = split_list(text);
  for (std::string& name : names) name.insert(0, kGroups ? "@" : "");
  return change_list(edit.reservation.users, how, names,
                     [](const std::string& entry) { return entry.starts_with('@') == kGroups; });
}

Result<> set_accounts(Edit& edit, Operator how, std::string_view text) {
  return change_list(edit.reservation.accounts, how, split_list(lower_case(text)),
                     [](const std::string&) { return true; });
}

Result<> set_nodes(Edit& edit, Operator how, std::string_view text) {
  std::vector<std::string>& nodes = edit.reservation.nodes;
  edit.has_nodes = true;
  edit.reservation.node_count = 0;
  if (equal_ignoring_case(text, "all")) {
    nodes.clear();
    return {};
  }
  const auto names = expand_host_list(text);
  if (!names) return fail(Fault::UnknownNode, names.error().problem, names.error().fix);
  // An empty list stands for every node.
  if (how != '=' && nodes.empty())
    return refuse("It has every node", "list those that it is to keep with Nodes=");
  auto changed = change_list(nodes, how, *names, [](const std::string&) { return true; });
  if (nodes.empty()) return fail(Fault::UnknownNode, "it would have no nodes");
  std::ranges::sort(nodes, host_name_less);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return changed;
}

Result<> set_node_count(Edit& edit, Operator /*how*/, std::string_view text) {
  const auto count = parse_number<std::uint32_t>(text);
  if (count.value_or(0) == 0) return refuse(fmt::format("Invalid node count {}", text));
  if (!std::exchange(edit.has_nodes, true)) edit.reservation.nodes.clear();
  edit.reservation.node_count = *count;
  return {};
}

Result<> set_partition(Edit& edit, Operator /*how*/, std::string_view text) {
  edit.reservation.partition = text;
  return {};
}

template <Recurrence kRecurrence>
void repeat(Edit& edit, bool on) {
  Recurrence& own = edit.reservation.recurrence;
  own = on ? kRecurrence : own == kRecurrence ? Recurrence::Once : own;
}

struct Flag {
  Keyword keyword;
  // Null for one of Slurm's that Gangway lacks.
  void (*set)(Edit&, bool on) = nullptr;
};

void always_so(Edit& /*edit*/, bool /*on*/) {}

constexpr auto kFlags = std::to_array<Flag>({
    {{"MAINTENANCE", 1}, [](Edit& edit, bool on) { edit.reservation.is_maintenance = on; }},
    {{"OVERLAP", 1}, [](Edit& edit, bool on) { edit.draft.allow_overlap = on; }},
    {{"IGNORE_JOBS", 1}, [](Edit& edit, bool on) { edit.draft.ignore_jobs = on; }},
    {{"HOURLY", 1}, repeat<Recurrence::Hourly>},
    {{"DAILY", 1}, repeat<Recurrence::Daily>},
    {{"WEEKDAY", 5}, repeat<Recurrence::Weekdays>},
    {{"WEEKEND", 5}, repeat<Recurrence::Weekends>},
    {{"WEEKLY", 1}, repeat<Recurrence::Weekly>},
    {{"LIFT_WIDEST_JOB", 3}, [](Edit& edit, bool on) { edit.reservation.lifts_widest_job = on; }},
    {{"STATIC_ALLOC", 1}, always_so},
    {{"SPEC_NODES", 2}, always_so},
    {{"PART_NODES", 2}, always_so},
    {{"ALL_NODES", 2}, always_so},
    {{"ANY_NODES", 2}},
    {{"LICENSE_ONLY", 3}},
    {{"FLEX", 2}},
    {{"FIRST_CORES", 2}},
    {{"MAGNETIC", 3}},
    {{"NO_HOLD_JOBS_AFTER_END", 1}},
    {{"PURGE_COMP", 2}},
    {{"REPLACE_DOWN", 1}},
    {{"TIME_FLOAT", 1}},
});

Result<> set_flags(Edit& edit, Operator how, std::string_view text) {
  for (const std::string& item : split_list(text)) {
    const bool is_signed = item.starts_with('-') || item.starts_with('+');
    const Flag* flag = find_keyword(kFlags, Setting{std::string_view{item}.substr(is_signed ? 1 : 0)}.key);
    if (flag == nullptr) return refuse(fmt::format("Error parsing flags {}", text));
    if (flag->set == nullptr)
      return refuse(fmt::format("Gangway does not support the flag {}", flag->keyword.word));
    flag->set(edit, (is_signed ? item.front() : how) != '-');
  }
  return {};
}

struct Key {
  Keyword keyword;
  // Null for one of Slurm's that Gangway lacks.
  Result<> (*set)(Edit&, Operator, std::string_view) = nullptr;
};

constexpr Keyword kName{"ReservationName", 1};

constexpr auto kKeys = std::to_array<Key>({
    {{"StartTime", 1}, set_start},
    {{"EndTime", 1}, set_end},
    {{"Duration", 1}, set_length},
    {{"Users", 1}, set_users<false>},
    {{"Groups", 1}, set_users<true>},
    {{"Accounts", 1}, set_accounts},
    {{"NodeCnt", 5}, set_node_count},
    {{"NodeCount", 5}, set_node_count},
    {{"Nodes", 1}, set_nodes},
    {{"PartitionName", 1}, set_partition},
    {{"Flags", 2}, set_flags},
    {{"Features", 2}},
    {{"Licenses", 1}},
    {{"CoreCnt", 1}},
    {{"TRES", 1}},
    {{"BurstBuffer", 1}},
    {{"MaxStartDelay", 1}},
    {{"Watts", 1}},
});

Result<> apply_words(Edit& edit, Words words) {
  for (const std::string& word : words) {
    auto [typed, value] = Setting{word};
    if (kName.matches(typed)) continue;
    const Operator how = typed.ends_with('+') || typed.ends_with('-') ? typed.back() : '=';
    const Key* key = find_keyword(kKeys, typed.substr(0, typed.size() - (how == '=' ? 0 : 1)));
    if (key == nullptr || !value) return refuse("Unknown parameter " + word);
    if (key->set == nullptr)
      return refuse(fmt::format("Gangway does not support {} in a reservation", key->keyword.word),
                    "it holds whole nodes");
    if (auto set = key->set(edit, how, *value); !set) return set;
  }
  if (edit.end) edit.reservation.length = *edit.end - edit.reservation.start;
  return {};
}

std::string name_in(Words words) {
  for (const std::string& word : words) {
    if (const auto [key, value] = Setting{word}; value && kName.matches(key)) return std::string{*value};
  }
  return {};
}

Result<> check_complete(const Edit& edit) {
  const Reservation& made = edit.reservation;
  if (!edit.has_start) return refuse("A start time must be given");
  if (!edit.has_length) return refuse("An end time or duration must be given");
  if (!edit.has_nodes && made.partition.empty())
    return refuse("CoreCnt, Nodes, NodeCnt, BurstBuffer, Licenses or Watts must be specified");
  if (made.users.empty() && made.accounts.empty())
    return refuse("Either Users/Groups and/or Accounts must be specified");
  return {};
}

// After its first account or user, as Slurm names it.
std::string fresh_name(const Reservation& reservation, const Policy& policy) {
  std::string stem = reservation.accounts.empty() ? reservation.users.front() : reservation.accounts.front();
  if (stem.starts_with('@')) stem.erase(0, 1);
  if (!parse_name(stem)) stem = "resv";
  for (std::size_t count = policy.reservations.size() + 1;; ++count) {
    std::string name = fmt::format("{}_{}", stem, count);
    if (find_named(policy.reservations, name) == nullptr) return name;
  }
}

// A fault in what was typed, as against the controller's refusal. It has been reported if this is false.
bool accepts(Session& session, const Result<>& read, std::string_view outcome) {
  if (read || read.error().fault != Fault::Invalid) return true;
  session.refuse(fmt::format("{}.  {}", read.error().problem, outcome));
  if (!read.error().fix.empty()) advise("scontrol", read.error().fix);
  return false;
}

// `in_use` is what Fault::InUse means for this command.
void complain(Session& session, std::string_view lead, const Error& error, std::string_view in_use) {
  if (error.fault != Fault::InUse) return session.complain(lead, error);
  session.complain(fmt::format("{}: {}", lead, in_use));
  advise("scontrol", error.text());
}

constexpr std::string_view kOverlaps = "Requested reservation overlaps with another reservation";

tl::unexpected<Error> no_such_reservation(std::string_view name) {
  return fail(Fault::UnknownReservation, fmt::format("there is no reservation '{:.80}'", name));
}

}  // namespace

void create_reservation(Session& session, Words words) {
  Result<> read;
  std::string name;
  const Result<> done = edit_policy(session.client, [&](PolicyDraft& draft) -> Result<> {
    Reservation made{.name = name_in(words)};
    Edit edit{draft, made};
    read = apply_words(edit, words).and_then([&] { return check_complete(edit); });
    if (!read) return read;
    if (made.name.empty()) made.name = fresh_name(made, draft.policy);
    name = made.name;
    Reservation* same = find_to_edit(draft.policy.reservations, name);
    if (same != nullptr && window_at(*same, draft.info.now, draft.policy.zone))
      return refuse("Duplicate reservation name");
    (same != nullptr ? *same : draft.policy.reservations.emplace_back()) = std::move(made);
    return {};
  });
  if (!accepts(session, read, "No reservation created.")) return;
  if (!done) return complain(session, "Error creating the reservation", done.error(), kOverlaps);
  print_line("Reservation created: " + name);
}

void update_reservation(Session& session, Words words) {
  Result<> read;
  const Result<> done = edit_policy(session.client, [&](PolicyDraft& draft) -> Result<> {
    Reservation* reservation = find_to_edit(draft.policy.reservations, name_in(words));
    if (reservation == nullptr) return no_such_reservation(name_in(words));
    Edit edit{draft, *reservation};
    return read = apply_words(edit, words);
  });
  if (!accepts(session, read, "No reservation update.")) return;
  if (done) return print_line("Reservation updated.");
  complain(session, "Error updating the reservation", done.error(), kOverlaps);
}

void remove_reservation(Session& session, const std::string& word) {
  const std::string_view name = Setting{word}.value.value_or("");
  const Result<> done = edit_policy(session.client, [&](PolicyDraft& draft) -> Result<> {
    if (std::erase_if(draft.policy.reservations, [&](const Reservation& one) { return one.name == name; }) ==
        0)
      return no_such_reservation(name);
    return {};
  });
  if (!done) complain(session, "delete_reservation " + word, done.error(), "Requested reservation is in use");
}

}  // namespace gangway::cli::scontrol
