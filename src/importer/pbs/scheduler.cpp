// sched_config and the files beside it, and the server's attributes that say who goes first.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "base/base_name.h"
#include "base/text.h"
#include "config/values.h"
#include "importer/pbs/parts.h"

namespace gangway::importer {
namespace {

using enum Verdict;

constexpr auto kRules = std::to_array<Rule>({
    {"round_robin", Unsupported,
     "queues do not take turns: all jobs wait in one order, where fair share lets users take turns"},
    {"job_sort_key job_sort_formula*", Unsupported,
     "a job's priority is its wait plus credits; see docs/scheduling.md"},
    {"backfill_prime prime_spill prime_exempt_anytime_queues", Unsupported,
     "there is no prime time; a reservation can repeat on weekdays"},
    {"load_balancing smp_cluster_dist", Unsupported, "the fullest node is used first", "false pack"},
    {"server_dyn_res mom_resources", Unsupported, "pools have fixed counts"},
    {"peer_queue", Unsupported, "a cluster takes no jobs from another"},
    {"fairshare_usage_res", Unsupported, "usage is billed time: by default the CPUs held, times the run time",
     "ncpus*walltime walltime*ncpus"},
    {"fairshare_enforce_no_shares", Unsupported, "a weight of 0 only puts a user last"},
    {"resources provision_policy log_filter update_comments sync_time", NotNeeded,
     "it is about PBS's own scheduler"},
});

void import_backfill(PbsSite& pbs) {
  Policy& policy = pbs.site.policy;
  Record& config = pbs.sched_config;
  bool is_strict = false;
  if (Setting* strict = config.carry("strict_ordering strict_fifo", parse_pbs_boolean, is_strict,
                                     "scheduling.backfill_order")) {
    if (is_strict) policy.scheduling.backfill_order = BackfillOrder::Priority;
    if (!is_strict)
      strict->carry(
          "backfill",
          "later jobs start early, but the first blocked one keeps its nodes, so that it cannot starve");
  }
  bool backfills = true;
  config.carry("backfill", parse_pbs_boolean, backfills, "backfill");
  std::uint32_t depth = 1;
  pbs.server.carry("backfill_depth", parse_whole_number, depth, "scheduling.reserved_jobs",
                   "it counts in each partition");
  policy.scheduling.reserved_jobs = std::clamp(depth, 1U, 10'000U);
  policy.backfill = !is_strict || (backfills && depth > 0);

  bool helps = false;
  config.carry("help_starving_jobs", parse_pbs_boolean, helps, "scheduling.overdue");
  if (helps) {
    policy.scheduling.order.overdue = std::chrono::hours{24};
    config.carry("max_starve", parse_pbs_duration, policy.scheduling.order.overdue, "scheduling.overdue");
  }
  if (Setting* idle = config.take("max_starve")) idle->needless("PBS did not use it");
}

void import_order(PbsSite& pbs) {
  Record& config = pbs.sched_config;
  config.carry("by_queue", parse_pbs_boolean, pbs.orders_by_queue, "partitions[].tier",
               "when it is true, queues' priorities become tiers");
  if (config.has("round_robin", "true")) pbs.orders_by_queue = true;
  const std::vector<Setting*> keys = config.take_all("node_sort_key");
  if (!config.settings.empty()) pbs.uses_node_priority = false;
  for (Setting* key : keys) {
    const bool is_priority = matches(join(words_of(key->value), "_"), "sort_priority_HIGH");
    pbs.uses_node_priority |= is_priority;
    is_priority ? key->carry("nodes[].priority")
                : key->unsupported("give the nodes priorities, in this order");
  }
}

void import_preemption(PbsSite& pbs) {
  // Older releases have these in sched_config, and later ones as attributes.
  Record own{.settings = pbs.sched_config.take_all("preempt*")};
  for (Setting* setting : pbs.server.take_all("preempt*")) own.settings.push_back(setting);
  bool preempts = false;
  std::int32_t express = 150;
  Setting* wish = own.carry("preemptive_sched", parse_pbs_boolean, preempts, "preemption.enabled");
  own.carry("preempt_queue_prio", config::parse_rank, express, "partitions[].tier");
  const bool has_express = std::ranges::any_of(pbs.queues, [&](const Record& queue) {
    return parse_number<std::int32_t>(queue.value("Priority")).value_or(0) >= express;
  });
  if (!preempts || !has_express) {
    if (preempts) wish->carry("preemption.enabled", "it is off, since no queue is an express one");
    return own.judge_all(NotNeeded, "no queue preempts another");
  }
  pbs.express_priority = express;
  Preemption& preemption =
      pbs.site.policy.preemption = {.enabled = true, .action = WhenPreempted::Suspend, .grace = {}};
  if (Setting* order = own.take("preempt_order")) {
    const std::size_t first = order->value.find_first_of("SRD");
    if (first != std::string::npos && order->value[first] != 'S')
      preemption.action = order->value[first] == 'R' ? WhenPreempted::Requeue : WhenPreempted::Cancel;
    first == std::string::npos
        ? order->unsupported("nothing is checkpointed; jobs are suspended")
        : order->carry("preemption.action", "only the first of suspend, requeue and delete is tried");
  }
  constexpr auto kRest = std::to_array<Rule>({
      {"preempt_prio", Unsupported, "only express queues displace jobs", "express_queue,*normal_jobs"},
      {"preempt_sort", NotNeeded, "the victims are those that lose least"},
  });
  own.judge_rest(kRest);
}

// Calls `read` with the words of each line of a file that may not exist.
template <class Read>
Result<> each_line(PbsSite& pbs, const std::string& path, const Read& read) {
  if (::access(path.c_str(), F_OK) != 0) return {};
  return sim::LogFile::read(path).map([&](sim::LogFile file) {
    while (const auto line = file.next()) {
      const Names words = words_of(line->substr(0, line->find('#')));
      if (!words.empty())
        read(words, pbs.site.ledger.add(place_in(file), {}, std::string{base_name(path)}, join(words, " ")));
    }
  });
}

std::optional<Instant> parse_dedicated(const std::string& day, const std::string& time) {
  std::tm parts{.tm_isdst = -1};
  const std::string text = day + ' ' + time;
  const char* end =
      ::strptime(text.c_str(), day.size() - day.rfind('/') > 3 ? "%m/%d/%Y %H:%M" : "%m/%d/%y %H:%M", &parts);
  const int day_of_month = parts.tm_mday;
  const Instant moment{std::chrono::seconds{std::mktime(&parts)}};
  return end != nullptr && *end == '\0' && parts.tm_mday == day_of_month ? std::optional{moment}
                                                                         : std::nullopt;
}

Result<> import_dedicated_time(PbsSite& pbs, const std::string& folder) {
  std::vector<Reservation>& all = pbs.site.policy.reservations;
  return each_line(pbs, folder + "dedicated_time", [&](const Names& words, Setting& line) {
    const auto start = words.size() == 4 ? parse_dedicated(words[0], words[1]) : std::nullopt;
    const auto end = start ? parse_dedicated(words[2], words[3]) : std::nullopt;
    if (!end || *end <= *start)
      return line.unreadable(
          {.problem = "it is not a start and a later end", .fix = "write MM/DD/YYYY HH:MM MM/DD/YYYY HH:MM"});
    if (*end <= pbs.now) return line.needless("it is over");
    all.push_back({.name = fmt::format("dedicated{}", all.size() + 1),
                   .start = *start,
                   .length = *end - *start,
                   .is_maintenance = true});
    line.carry("reservations", "add `users` for those who may run jobs then");
  });
}

// Each line has a name, a number, a parent and shares. What has nothing below it is a user, or a group.
Result<> import_share_tree(PbsSite& pbs, const std::string& folder, std::string_view mark,
                           std::uint32_t unknown_shares) {
  std::vector<std::pair<Names, Setting*>> lines;
  std::set<std::string> parents;
  Result<> read = each_line(pbs, folder + "resource_group", [&](const Names& words, Setting& line) {
    if (words.size() != 4 || !parse_whole_number(words[3]) || !parse_name(words[0]))
      return line.unreadable({.problem = "it is not a name, a number, a parent and shares",
                              .fix = "write it like `physics 50 root 10`"});
    lines.emplace_back(words, &line);
    parents.insert(words[2]);
  });
  if (!read || lines.empty()) return read;
  std::vector<Account>& accounts = pbs.site.policy.accounts = {{.name = std::string{kRootAccount}}};
  for (const auto& [words, line] : lines) {
    const std::string name = lower_case(words[0]);
    const std::uint32_t weight = *parse_whole_number(words[3]);
    const auto parent = std::ranges::find(accounts, lower_case(words[2]), &Account::name);
    const bool is_user = mark.empty() && !parents.contains(words[0]);
    if (parent == accounts.end() ||
        (is_user ? member_named(*parent, words[0]) != nullptr : find_named(accounts, name) != nullptr)) {
      line->unreadable(
          {.problem = "it comes twice, or its parent is not above it", .fix = "correct the line"});
      continue;
    }
    line->carry("accounts", "a job that names an account with -A must name one of these");
    if (is_user) {
      parent->members.push_back({.user = words[0], .weight = weight});
      continue;
    }
    accounts.push_back(
        {.name = name, .parent = parent == accounts.begin() ? "" : parent->name, .weight = weight});
    if (!parents.contains(words[0]))
      accounts.back().members = {{.user = fmt::format("{}{}", mark, words[0])}};
  }
  if (find_named(accounts, "unknown") == nullptr)
    accounts.push_back({.name = "unknown", .weight = unknown_shares, .members = {{.user = "*"}}});
  return {};
}

Result<> import_fair_share(PbsSite& pbs, const std::string& folder) {
  Record& config = pbs.sched_config;
  Scheduling& scheduling = pbs.site.policy.scheduling;
  bool is_fair = false;
  config.carry("fair_share", parse_pbs_boolean, is_fair, "scheduling.fair_share");
  scheduling.order.fair_share = is_fair ? Duration{std::chrono::days{30}} : Duration{};
  if (!is_fair) {
    for (Setting* idle : config.take_all("fairshare_* unknown_shares half_life"))
      idle->needless("fair share was off");
    return {};
  }
  Duration period = std::chrono::hours{24};
  double factor = 0.5;
  const auto parse_factor = [](std::string_view text) -> Result<double> {
    if (const auto number = parse_number<double>(text); number && *number > 0 && *number < 1) return *number;
    return fail(Fault::Invalid, fmt::format("'{:.60}' is not a factor", text), "write one between 0 and 1");
  };
  config.carry("fairshare_decay_time half_life", parse_pbs_duration, period, "scheduling.half_life");
  config.carry("fairshare_decay_factor", parse_factor, factor, "scheduling.half_life");
  scheduling.half_life = std::chrono::seconds{
      std::llround(std::clamp(-static_cast<double>(period.count()) / 1000 / std::log2(factor), 1.0, 1e9))};
  std::uint32_t unknown_shares = 0;
  config.carry("unknown_shares", parse_whole_number, unknown_shares, "accounts[].weight");
  Setting* entity = config.take("fairshare_entity");
  if (entity != nullptr && !entity->is("euser egroup")) {
    entity->unsupported(
        "resource_group is not read: shares are for users and groups, so make accounts for the rest");
    return {};
  }
  if (entity != nullptr) entity->carry("accounts[].members");
  return import_share_tree(pbs, folder, entity != nullptr && entity->is("egroup") ? "@" : "", unknown_shares);
}

}  // namespace

Result<> import_pbs_scheduler(PbsSite& pbs, const std::optional<std::string>& folder) {
  import_order(pbs);
  import_backfill(pbs);
  import_preemption(pbs);
  const auto prefix = [&](std::string_view key, const std::string& usual) {
    Setting* setting = pbs.sched_config.take(key);
    if (setting != nullptr) setting->needless("it matters only through the queues that have it");
    return setting != nullptr ? setting->value : usual;
  };
  pbs.dedicated_prefix = prefix("dedicated_prefix", "ded");
  pbs.prime_prefixes = {prefix("primetime_prefix", "p_"), prefix("nonprimetime_prefix", "np_")};
  if (!folder) return {};
  const Result<> read =
      import_fair_share(pbs, *folder).and_then([&] { return import_dedicated_time(pbs, *folder); });
  pbs.sched_config.judge_rest(kRules);
  return read;
}

}  // namespace gangway::importer
