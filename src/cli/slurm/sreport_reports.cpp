#include "cli/slurm/sreport_reports.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "base/text.h"
#include "cli/common/reports.h"
#include "cli/slurm/scontrol_session.h"
#include "dialect/slurm/display.h"
#include "os/files.h"

namespace gangway::cli::sreport {
namespace {

constexpr std::string_view kDevicePrefix = "gres/";
constexpr std::string_view kPoolPrefix = "license/";

// Of CPUs, MiB and so on.
std::uint64_t seconds_of(const UsageTotals& totals, std::string_view tres) {
  if (tres == "mem")
    return static_cast<std::uint64_t>(totals.memory.seconds(static_cast<std::int64_t>((1_MiB).count)));
  const ResourceTime time =
      tres == "cpu"                     ? totals.cpus
      : tres == "node"                  ? totals.nodes
      : tres == "billing"               ? totals.billed
      : tres.starts_with(kDevicePrefix) ? time_named(totals.devices, tres.substr(kDevicePrefix.size()))
      : tres.starts_with(kPoolPrefix)   ? time_named(totals.pools, tres.substr(kPoolPrefix.size()))
                                        : ResourceTime{};
  return static_cast<std::uint64_t>(time.seconds());
}

std::uint64_t count_of(const UsageReport& report, const Policy& policy, std::string_view tres) {
  const Resources& capacity = report.capacity;
  if (tres == "mem") return capacity.memory.mib();
  if (tres == "node") return report.node_count;
  if (tres == "cpu") return capacity.cpus.whole();
  std::uint64_t count = 0;
  if (tres == "billing") {
    for (const Rate& rate : policy.billing) {
      const std::string& name = rate.resource;
      const std::string own = name == kCpus     ? "cpu"
                              : name == kMemory ? "mem"
                              : name == kNodes  ? "node"
                                                : std::string{kDevicePrefix} + name;
      count += rate.thousandths * count_of(report, policy, own) / (name == kMemory ? 1024 : 1);
    }
    return count / 1000;
  }
  for (const DeviceCount& device : capacity.devices) {
    const std::string kind = std::string{kDevicePrefix} + device.kind;
    if (tres == kind || tres == kind + ':' + device.model) count += device.count.whole();
  }
  const PoolCount* pool =
      tres.starts_with(kPoolPrefix) ? find_named(policy.pools, tres.substr(kPoolPrefix.size())) : nullptr;
  return pool != nullptr ? pool->count : count;
}

std::vector<std::string> tres_of(const Request& request, const UsageReport& report, const Policy& policy) {
  if (!contains(request.tres, "all"))
    return request.tres.empty() ? std::vector<std::string>{"cpu"} : request.tres;
  std::vector<std::string> all{"cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"};
  std::set<std::string> more;
  for (const DeviceCount& device : report.capacity.devices)
    more.insert(std::string{kDevicePrefix} + device.kind);
  for (const NamedTime& device : report.total.devices) more.insert(std::string{kDevicePrefix} + device.name);
  for (const PoolCount& pool : policy.pools) more.insert(std::string{kPoolPrefix} + pool.name);
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

std::string percentage(std::uint64_t part, std::uint64_t whole) {
  return fmt::format("{:.2f}%",
                     whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string time_text(std::uint64_t seconds, std::uint64_t whole, const TimeFormat& format) {
  if (format.seconds == 0) return percentage(seconds, whole);
  const std::string amount = fmt::format("{:.0f}", static_cast<double>(seconds) / format.seconds);
  return format.with_percentage ? fmt::format("{}({})", amount, percentage(seconds, whole)) : amount;
}

void print_title(const Request& request, std::string_view title, bool with_length,
                 std::string_view units = {}) {
  if (request.style.no_header) return;
  const std::string rule(80, '-');
  const std::string length =
      fmt::format(" ({} secs)", (request.until - request.since) / std::chrono::seconds{1});
  const std::string usual = fmt::format("Usage reported in {}{}",
                                        request.time.seconds == 0 ? ""
                                        : request.tres.empty()    ? "CPU "
                                                                  : "TRES ",
                                        request.time.title);
  print(fmt::format("{}\n{} {} - {}{}\n{}\n{}\n", rule, title, slurm::timestamp_text(request.since),
                    slurm::timestamp_text(request.until - std::chrono::seconds{1}), with_length ? length : "",
                    units.empty() ? usual : units, rule));
}

Result<UsageReport> fetch_usage(const Request& request, std::vector<UsageKey> by) {
  Client client;
  auto report = fetch_report(
      client,
      wire::ReportUsage{
          .filter = request.filter, .since = request.since, .until = request.until, .by = std::move(by)});
  if (!report) return call_failure("sreport: error", report.error());
  return report;
}

struct Payer {
  std::string account;
  std::string user;
  UsageTotals totals;
};

// One resource of one payer.
struct Line {
  const Payer& payer;
  const std::string& cluster;
  const std::string& tres;
  std::uint64_t count = 0;
  std::uint64_t used = 0;
  std::uint64_t possible = 0;
};

struct Field {
  scontrol::Keyword keyword;
  std::string_view heading;
  // Zero for a time, which is as wide as it needs.
  int width = 0;
  std::string (*text)(const Line&) = nullptr;
  std::uint64_t (*seconds)(const Line&) = nullptr;
};

// A static program cannot ask the name services, so only this host's own users have one.
std::string proper_name(const Line& line) {
  static const std::string kUsers = os::read_file("/etc/passwd").value_or("");
  for (const std::string_view entry : split(kUsers, '\n')) {
    const std::vector<std::string_view> fields = split(entry, ':');
    if (fields.size() > 4 && fields[0] == line.payer.user) return std::string{split(fields[4], ',').front()};
  }
  return {};
}

std::string count_text(const Line& line) { return std::to_string(line.count); }
std::uint64_t used(const Line& line) { return line.used; }
std::uint64_t none(const Line& /*line*/) { return 0; }

constexpr auto kFields = std::to_array<Field>({
    {{"Accounts", 2}, "Account", 15, [](const Line& line) { return line.payer.account; }},
    {{"Allocated", 2}, "Allocated", 0, nullptr, used},
    {{"Cluster", 2}, "Cluster", 9, [](const Line& line) { return line.cluster; }},
    {{"Count", 2}, "TRES Count", 10, count_text},
    {{"CPUCount", 2}, "TRES Count", 10, count_text},
    {{"Down", 1}, "Down", 0, nullptr, none},
    {{"Energy", 1}, "Energy", 0, nullptr, none},
    {{"Idle", 1},
     "Idle",
     0,
     nullptr,
     [](const Line& line) { return line.possible - std::min(line.used, line.possible); }},
    {{"Login", 1}, "Login", 9, [](const Line& line) { return line.payer.user; }},
    {{"OverCommitted", 1}, "Over Comm", 0, nullptr, none},
    {{"PlannedDown", 8}, "PLND Down", 0, nullptr, none},
    {{"Planned", 2}, "Planned", 0, nullptr, none},
    {{"Proper", 2}, "Proper Name", 15, proper_name},
    {{"Reported", 3}, "Reported", 0, nullptr, [](const Line& line) { return line.possible; }},
    {{"Reserved", 3}, "Reserved", 0, nullptr, none},
    {{"TresCount", 5}, "TRES Count", 10, count_text},
    {{"TresName", 5}, "TRES Name", 14, [](const Line& line) { return line.tres; }},
    {{"Used", 1}, "Used", 0, nullptr, used},
});

struct Layout {
  std::string title;
  // The second is for -T.
  std::string_view format;
  std::string_view format_with_tres;
  bool with_length = true;
};

Result<> print_payers(const Request& request, const Policy& policy, const UsageReport& report,
                      const Layout& layout, const std::vector<Payer>& payers) {
  const std::vector<std::string> resources = tres_of(request, report, policy);
  const auto length = static_cast<std::uint64_t>((report.until - report.since) / std::chrono::seconds{1});
  std::vector<Line> lines;
  for (const Payer& payer : payers) {
    for (const std::string& tres : resources) {
      const std::uint64_t count = count_of(report, policy, tres);
      lines.push_back({payer, policy.cluster_name, tres, layout.with_length ? 0 : count,
                       seconds_of(payer.totals, tres), count * length});
    }
  }
  AccountingTable table{request.style};
  std::vector<const Field*> fields;
  for (const std::string& item :
       request.format.empty() ? split_list(request.tres.empty() ? layout.format : layout.format_with_tres)
                              : request.format) {
    const Field* field = fields.emplace_back(scontrol::find_keyword(kFields, split(item, '%').front()));
    if (field == nullptr) return listing_refusal(fmt::format(" Unknown field '{}'", item));
    int width = request.tree && field == kFields.data() ? -20 : field->width;
    if (field->seconds != nullptr) {
      width = 8;
      for (const Line& line : lines) {
        const std::string amount = time_text(field->seconds(line), line.possible, {request.time.seconds});
        width = std::max(width, static_cast<int>(amount.size()));
      }
      if (request.time.with_percentage) width += 9;
    }
    table.add_column(field->heading, width, item);
  }
  print_title(request, layout.title, layout.with_length);
  table.print_headings();
  for (const Line& line : lines) {
    std::vector<std::string> texts;
    texts.reserve(fields.size());
    for (const Field* field : fields)
      texts.push_back(field->text != nullptr ? field->text(line)
                                             : time_text(field->seconds(line), line.possible, request.time));
    table.print_row(texts);
  }
  return {};
}

// From the root down to it.
std::vector<std::string> path_to(const Policy& policy, std::string account) {
  std::vector<std::string> path;
  while (!account.empty() && account != kRootAccount) {
    const Account* defined = find_named(policy.accounts, path.emplace_back(account));
    account = defined != nullptr ? defined->parent : "";
  }
  path.emplace_back(kRootAccount);
  std::ranges::reverse(path);
  return path;
}

Result<> print_users(const Request& request, const Policy& policy, std::string title, bool is_top) {
  const Result<UsageReport> report = fetch_usage(request, {UsageKey::User, UsageKey::Account});
  if (!report) return fail(report.error());
  std::vector<Payer> payers;
  for (const UsageRow& row : report->rows) {
    if (is_top && request.group && !payers.empty() && payers.back().user == row.keys[0]) {
      payers.back().account += ", " + row.keys[1];
      payers.back().totals += row.totals;
    } else {
      payers.push_back({row.keys[1], row.keys[0], row.totals});
    }
  }
  const std::string first = tres_of(request, *report, policy).front();
  std::ranges::stable_sort(payers, std::greater{},
                           [&](const Payer& payer) { return seconds_of(payer.totals, first); });
  if (is_top && payers.size() > request.top_count) payers.resize(request.top_count);
  return print_payers(request, policy, *report,
                      {std::move(title), "Cluster,Login,Proper,Accounts,Used,Energy",
                       "Cluster,Login,Proper,Accounts,TresName,Used"},
                      payers);
}

// The accounts under which a job of `account` is shown in the report on sizes.
std::vector<std::string> shown_under(const Request& request, const Policy& policy,
                                     const std::string& account) {
  if (request.flat_view) return {account};
  const std::vector<std::string>& named = request.filter.accounts;
  const std::vector<std::string> path = path_to(policy, account);
  std::vector<std::string> shown;
  for (std::size_t depth = 0; depth < path.size(); ++depth) {
    const std::size_t own = depth + (request.account_as_parent ? 1 : 0);
    if ((named.empty() ? depth == 0 : contains(named, path[depth])) && own < path.size())
      shown.push_back(path[own]);
  }
  return shown;
}

}  // namespace

Result<> accounts_by_user(const Request& request, const Policy& policy) {
  const Result<UsageReport> report = fetch_usage(request, {UsageKey::Account, UsageKey::User});
  if (!report) return fail(report.error());
  // In the order of the tree: a user's name has a blank in front, which puts it before the accounts beside
  // it.
  std::map<std::vector<std::string>, Payer> tree;
  for (const UsageRow& row : report->rows) {
    std::vector<std::string> path = path_to(policy, row.keys[0]);
    const auto top = std::ranges::find_first_of(path, request.filter.accounts);
    if (top != path.end()) path.erase(path.begin(), top);
    path.push_back(' ' + row.keys[1]);
    for (bool is_user = true; !path.empty() && (is_user || request.filter.users.empty());
         is_user = false, path.pop_back()) {
      Payer& payer = tree[path];
      const std::size_t indent = request.tree && request.filter.users.empty() ? path.size() - 1 : 0;
      payer.account = std::string(indent, ' ') + (is_user ? row.keys[0] : path.back());
      if (is_user) payer.user = row.keys[1];
      payer.totals += row.totals;
    }
  }
  std::vector<Payer> payers;
  payers.reserve(tree.size());
  for (auto& [path, payer] : tree) payers.push_back(std::move(payer));
  return print_payers(request, policy, *report,
                      {"Cluster/Account/User Utilization", "Cluster,Accounts,Login,Proper,Used,Energy",
                       "Cluster,Accounts,Login,Proper,TresName,Used"},
                      payers);
}

Result<> users_by_account(const Request& request, const Policy& policy) {
  return print_users(request, policy, "Cluster/User/Account Utilization", false);
}

Result<> top_users(const Request& request, const Policy& policy) {
  return print_users(request, policy, fmt::format("Top {} Users", request.top_count), true);
}

Result<> utilization(const Request& request, const Policy& policy) {
  const Result<UsageReport> report = fetch_usage(request, {});
  if (!report) return fail(report.error());
  return print_payers(request, policy, *report,
                      {"Cluster Utilization", "Cluster,Allocated,Down,PlannedDown,Idle,Planned,Reported",
                       "Cluster,TresName,Allocated,Down,PlannedDown,Idle,Planned,Reported", false},
                      {{.totals = report->total}});
}

Result<> sizes_by_account(const Request& request, const Policy& policy) {
  const Result<UsageReport> report = fetch_usage(request, {UsageKey::Account, UsageKey::Size});
  if (!report) return fail(report.error());
  const std::vector<std::string> resources = tres_of(request, *report, policy);
  if (resources.size() > 1) return listing_error("Job report only supports a single --tres type.");
  const auto size_of = [](const UsageRow& row) {
    return parse_number<std::uint32_t>(row.keys[1]).value_or(0);
  };
  std::set<std::uint32_t> firsts{request.grouping.begin(), request.grouping.end()};
  const bool is_individual = firsts.empty();
  if (!is_individual) firsts.insert(0);
  for (const UsageRow& row : report->rows) firsts.insert(is_individual ? size_of(row) : 0);

  const auto amount_of = [&](const UsageTotals& totals) {
    return request.job_count ? totals.started : seconds_of(totals, resources.front());
  };
  std::map<std::string, std::map<std::uint32_t, UsageTotals>> accounts;
  UsageTotals all;
  for (const UsageRow& row : report->rows) {
    for (const std::string& account : shown_under(request, policy, row.keys[0])) {
      accounts[account][*std::prev(firsts.upper_bound(size_of(row)))] += row.totals;
      all += row.totals;
    }
  }
  const auto typed = [&](std::string_view initial) {
    const auto found = std::ranges::find_if(
        request.format, [&](const std::string& item) { return lower_case(item).starts_with(initial); });
    return found == request.format.end() ? std::string_view{} : *found;
  };
  AccountingTable table{request.style};
  table.add_column("Cluster", 9, typed("c"));
  table.add_column("Account", 9, typed("a"));
  for (auto first = firsts.begin(); first != firsts.end(); ++first) {
    const auto next = std::next(first);
    const std::string range = is_individual          ? std::to_string(*first)
                              : next == firsts.end() ? fmt::format(">= {}", *first)
                                                     : fmt::format("{}-{}", *first, *next - 1);
    table.add_column(range + " CPUs", request.time.with_percentage ? 20 : 13, {});
  }
  table.add_column("% of cluster", 12, {});
  print_title(request, "Job Sizes", true,
              (request.tres.empty() ? "" : fmt::format("TRES type is {}\n", resources.front())) +
                  (request.job_count ? "Units are in number of jobs ran"
                                     : fmt::format("Time reported in {}", request.time.title)));
  table.print_headings();
  for (auto& [account, sizes] : accounts) {
    UsageTotals own;
    for (const auto& [first, totals] : sizes) own += totals;
    std::vector<std::string> texts{policy.cluster_name, account};
    for (const std::uint32_t first : firsts) {
      const std::uint64_t amount = amount_of(sizes[first]);
      texts.push_back(request.job_count ? std::to_string(amount)
                                        : time_text(amount, amount_of(own), request.time));
    }
    texts.push_back(percentage(amount_of(own), amount_of(all)));
    table.print_row(texts);
  }
  return {};
}

}  // namespace gangway::cli::sreport
