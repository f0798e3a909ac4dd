#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/native/job_words.h"
#include "cli/native/json_values.h"
#include "cli/native/report_request.h"
#include "model/period.h"
#include "model/policy_syntax.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kHelp = R"(Usage: gangway usage [OPTION...]

Adds up the hours of CPUs, memory, GPUs and licences that jobs have held, and what they were billed.
Every attempt counts, running and pruned ones too, for the part of it that lies in the time asked for.
That is this month unless one is named, and dates are by the controller's clock.

  gangway usage --in last-month --by account --csv
  gangway usage --me --since 2030-01 --period week
)";

double hours_in(Duration length) { return seconds_in(length) / 3600; }

std::vector<std::pair<std::string, double>> hours_by_name(const std::vector<NamedTime>& own,
                                                          const std::vector<NamedTime>& all) {
  std::vector<std::pair<std::string, double>> hours;
  hours.reserve(all.size());
  for (const NamedTime& one : all) hours.emplace_back(one.name, time_named(own, one.name).hours());
  return hours;
}

void add_totals(SheetRow& row, const UsageTotals& totals, const UsageTotals& all) {
  const int places = all.cpus.hours() < 1 ? 4 : 2;
  const auto add = [&](std::string_view key, std::string_view heading, double hours) {
    row.number(key, heading, hours, fmt::format("{:.{}f}", hours, places));
  };
  row.count("started", "STARTED", totals.started);
  add("cpu_hours", "CPU-HOURS", totals.cpus.hours());
  add("memory_gib_hours", "GIB-HOURS", totals.memory.hours(kBytesPerGib));
  add("gpu_hours", time_named(all.devices, kGpu) == ResourceTime{} ? "" : "GPU-HOURS",
      time_named(totals.devices, kGpu).hours());
  add("node_hours", "", totals.nodes.hours());
  for (const NamedTime& device : all.devices) {
    if (device.name != kGpu && !contains(device.name, ':'))
      add("", upper_case(device.name) + "-HOURS", time_named(totals.devices, device.name).hours());
  }
  for (const NamedTime& pool : all.pools)
    add("", upper_case(pool.name) + "-HOURS", time_named(totals.pools, pool.name).hours());
  add("billed_hours", "BILLED", totals.billed.hours());
  add("cpu_busy_hours", "", hours_in(totals.cpus_busy));
  add("gpu_busy_hours", "", hours_in(totals.gpus_busy));
  const bool has_waits = totals.started > 0;
  const Duration mean_wait =
      has_waits ? totals.waited / static_cast<std::int64_t>(totals.started) : Duration{};
  row.number("mean_wait_seconds", "MEAN-WAIT",
             has_waits ? std::optional{seconds_in(mean_wait)} : std::nullopt,
             has_waits ? length_text(mean_wait) : "")
      .number("longest_wait_seconds", "",
              has_waits ? std::optional{seconds_in(totals.longest_wait)} : std::nullopt)
      .numbers("device_hours", hours_by_name(totals.devices, all.devices))
      .numbers("pool_hours", hours_by_name(totals.pools, all.pools));
}

SheetRow usage_row(const UsageRow& usage, const UsageReport& report, SheetFormat format) {
  SheetRow row{format};
  if (report.period != Period::Whole)
    row.text("period", upper_case(period_word(report.period)), usage.period);
  row.plain("since", "", time_json(usage.since)).plain("until", "", time_json(usage.until));
  for (std::size_t place = 0; place < report.by.size(); ++place) {
    const std::string_view name = key_name(report.by[place]);
    row.text(name, upper_case(name), place < usage.keys.size() ? usage.keys[place] : "");
  }
  add_totals(row, usage.totals, report.total);
  return row;
}

Result<UsageReport> fetch_usage(Client& client, const ReportRequest& request) {
  return fetch_report(
      client, wire::ReportUsage{.filter = request.filter,
                                .since = request.window.start,
                                .until = request.window.end,
                                .by = request.by.value_or(std::vector{UsageKey::Account, UsageKey::User}),
                                .period = request.period});
}

// In billed seconds.
struct Budget {
  std::string account;
  BudgetPeriod period = BudgetPeriod::Forever;
  std::int64_t limit = 0;
  std::int64_t spent = 0;
};

// Those that bear on the accounts and users that were asked for.
Result<std::vector<Budget>> fetch_budgets(Client& client, const ReportRequest& request) {
  const std::vector<Account>& accounts = request.info.cluster.policy.accounts;
  if (std::ranges::none_of(accounts, [](const Account& account) { return account.budget.has_value(); }))
    return std::vector<Budget>{};
  const auto shares = client.call(wire::ListShares{});
  if (!shares) return fail(shares.error());
  const JobFilter& filter = request.filter;
  const Caller caller{.user = request.info.caller, .groups = request.info.caller_groups};
  std::vector<const Share*> path;
  std::vector<const Share*> chosen;
  for (const Share& share : shares->rows) {
    path.resize(share.depth);
    path.push_back(&share);
    const Account* defined = find_named(accounts, share.account);
    const bool has_user = filter.users.empty() || contains(filter.users, share.user) ||
                          (request.me && defined != nullptr && membership(*defined, caller) != nullptr);
    const auto is_named = [&](const Share* above) { return contains(filter.accounts, above->account); };
    if (!has_user || (!filter.accounts.empty() && std::ranges::none_of(path, is_named))) continue;
    for (const Share* above : path) {
      if (above->user.empty() && !contains(chosen, above)) chosen.push_back(above);
    }
  }
  std::vector<Budget> budgets;
  for (const Share* share : chosen) {
    const Account* account = find_named(accounts, share->account);
    if (account != nullptr && account->budget)
      budgets.push_back({account->name, account->budget_period, *account->budget, share->spent});
  }
  return budgets;
}

SheetRow budget_row(const Budget& budget, const ReportRequest& request) {
  SheetRow row{request.format};
  const auto add = [&](std::string_view key, std::string_view heading, std::int64_t seconds) {
    const double hours = static_cast<double>(seconds) / 3600;
    row.number(key, heading, hours, fmt::format("{:.2f}", hours));
  };
  row.text("account", "ACCOUNT", budget.account).text("period", "PERIOD", period_name(budget.period));
  add("budget_hours", "BUDGET", budget.limit);
  add("spent_hours", "SPENT", budget.spent);
  add("left_hours", "LEFT", std::max<std::int64_t>(0, budget.limit - budget.spent));
  const Instant renewal = period_at(budget.period, request.info.now, request.zone()).end;
  return row.plain("renews_at", "RENEWS", time_json(renewal),
                   renewal == kNever ? "never" : period_label(Period::Day, renewal, request.zone()));
}

Result<> check_budget_options(const ReportRequest& request) {
  if (!request.names_time() && !request.by && request.period == Period::Whole) return {};
  return fail(Fault::Invalid, "--budgets tells how each stands now, in its own period",
              "leave out the time, --by and --period");
}

Result<Json> json_of(Client& client, const ReportRequest& request) {
  if (request.budgets) {
    return check_budget_options(request)
        .and_then([&] { return fetch_budgets(client, request); })
        .map([&](const std::vector<Budget>& budgets) {
          return Json::object({{"budgets", rows_json(budgets, [&](const Budget& budget) {
                                  return budget_row(budget, request);
                                })}});
        });
  }
  return fetch_usage(client, request).map([&](const UsageReport& report) {
    Json keys = Json::array();
    for (const UsageKey key : report.by) keys.push(key_name(key));
    SheetRow total{SheetFormat::Json};
    add_totals(total, report.total, report.total);
    const Resources& capacity = report.capacity;
    return Json::object(
        {{"since", time_json(report.since)},
         {"until", time_json(report.until)},
         {"period", report.period == Period::Whole ? Json{} : Json{period_word(report.period)}},
         {"by", keys},
         {"rows", rows_json(report.rows,
                            [&](const UsageRow& row) { return usage_row(row, report, SheetFormat::Json); })},
         {"total", total.json()},
         {"capacity", Json::object({{"nodes", report.node_count},
                                    {"cpus", capacity.cpus.whole()},
                                    {"memory_bytes", capacity.memory.count},
                                    {"gpus", capacity.devices_of(kGpu).whole()}})}});
  });
}

Result<> print_budgets(Client& client, const ReportRequest& request) {
  return fetch_budgets(client, request).map([&](const std::vector<Budget>& budgets) {
    if (!request.budgets && budgets.empty()) return;
    if (!request.budgets) print("\nBudgets, in billed hours:\n");
    print_rows(budgets, [&](const Budget& budget) { return budget_row(budget, request); }, request);
  });
}

Result<> print_usage(Client& client, const ReportRequest& request) {
  if (request.budgets)
    return check_budget_options(request).and_then([&] { return print_budgets(client, request); });
  Result<UsageReport> report = fetch_usage(client, request);
  if (!report) return fail(report.error());
  const bool is_for_people = request.format == SheetFormat::Table && !request.no_header;
  if (is_for_people) print_line(fmt::format("Usage {}:", request.window_text()));
  if (is_for_people && report->rows.size() > 1) {
    report->rows.push_back({.period = "total",
                            .keys = {report->period == Period::Whole ? "total" : ""},
                            .totals = report->total});
  }
  print_rows(
      report->rows, [&](const UsageRow& row) { return usage_row(row, *report, request.format); }, request);
  return is_for_people && !request.names_time() ? print_budgets(client, request) : Result<>{};
}

constexpr ReportKind kUsage{
    .command = "gangway usage",
    .help = kHelp,
    .options = "since until in by period budgets me user group account partition class",
    .default_since = "this-month",
    .json = json_of,
    .print = print_usage};

}  // namespace

Result<Json> usage_json(Client& client, const ReportOptions& options) {
  return report_json(kUsage, client, options);
}
std::vector<const OptionName*> usage_options() { return options_of(kUsage); }
int usage_main(int argc, char** argv) { return report_main(kUsage, argc, argv); }

}  // namespace gangway::cli
