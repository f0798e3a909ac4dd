#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/scontrol_session.h"
#include "cli/slurm/sreport_reports.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/time_syntax.h"

namespace gangway::cli {
namespace {

using scontrol::find_keyword;
using scontrol::Keyword;
using sreport::Request;
using Text = std::string_view;

struct S : ListingOptions {
  Typed time, tres;
  bool parsable = false;
  bool parsable2 = false;
  std::vector<std::string> words;
};

std::string help_text();

constexpr auto kOptions = std::to_array<Option<S>>({
    {{nullptr, 't', "FORMAT", "Seconds, Minutes (default), Hours, Percent, SecPer, MinPer or HourPer"},
     keep_value<&S::time>},
    {{"tres", 'T', "NAMES", "cpu (default), mem, node, billing, gres/gpu, license/NAME and so on, or all"},
     keep_value<&S::tres>},
    {{"noheader", 'n', "", "leave out the headings"}, switch_on<&S::no_header>},
    {{"parsable", 'p', "", "end each field with |"}, switch_on<&S::parsable>},
    {{"parsable2", 'P', "", "put | between fields"}, switch_on<&S::parsable2>},
    {{"cluster", 'M', "NAMES", "only what ran in these clusters"}, keep_value<&S::clusters>},
    {{"all_clusters", 'a'}, always_so<S>},
    {{"federation"}, always_so<S>},
    {{"local"}, always_so<S>},
    {{"immediate", 'i'}, always_so<S>},
    {{"quiet", 'Q'}, always_so<S>},
    {{"verbose", 'v'}, be_verbose<S>},
    {{"version", 'V', "", "print the version"}, answer_version<S>},
    {{"help", 'h', "", "show this help"}, [](S& s, Text) { return answer(s, help_text()); }},
    {{"usage"}, [](S& s, Text) { return answer(s, help_text()); }},
});

std::string help_text() {
  return R"(Usage: sreport [OPTION...] REPORT [KEY=VALUE...]

Adds up yesterday's usage, or that from start=TIME to end=TIME, each rounded to an hour. Words may
be shortened. `gangway usage` does more.

  cluster AccountUtilizationByUser [tree]
  cluster UserUtilizationByAccount
  cluster Utilization
  user TopUsage [group] [topcount=N]
  job SizesByAccount [grouping=N,...|individual] [flatview] [acctasparent] [printjobcount]

Each takes accounts=, users=, gid=, partitions=, clusters= and format=FIELD[%WIDTH],...

)" + option_help(kOptions);
}

struct NamedFormat {
  Keyword keyword;
  sreport::TimeFormat format;
};
constexpr auto kTimeFormats = std::to_array<NamedFormat>({
    {{"SecPer", 4}, {1, true, "Seconds/Percentage of Total"}},
    {{"MinPer", 4}, {60, true, "Minutes/Percentage of Total"}},
    {{"HourPer", 5}, {3600, true, "Hours/Percentage of Total"}},
    {{"Seconds", 1}, {1, false, "Seconds"}},
    {{"Minutes", 1}, {60, false, "Minutes"}},
    {{"Hours", 1}, {3600, false, "Hours"}},
    {{"Percent", 1}, {0, false, "Percentage of Total"}},
});

// `change` works on the local clock's reading.
Instant on_clock(Instant moment, void (*change)(std::tm&)) {
  const std::time_t seconds = slurm::epoch_seconds(moment);
  std::tm parts{};
  ::localtime_r(&seconds, &parts);
  change(parts);
  return Instant{std::chrono::seconds{std::mktime(&parts)}};
}

void to_midnight(std::tm& parts) {
  parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
  parts.tm_isdst = -1;
}

template <Instant Request::* kMember>
Result<> set_time(Request& request, Text text) {
  const auto moment = slurm::parse_instant(
      text, std::chrono::floor<Duration>(std::chrono::system_clock::now()), slurm::Lean::Past);
  if (!moment) return listing_refusal(moment.error().problem);
  request.*kMember = on_clock(*moment + std::chrono::seconds{(30 * 60) + 30},
                              [](std::tm& parts) { parts.tm_min = parts.tm_sec = 0; });
  return {};
}

template <auto kList, bool kIsCaseless = false>
Result<> add_names(Request& request, Text list) {
  for (std::string& name : split_list(list))
    (request.filter.*kList).push_back(kIsCaseless ? lower_case(name) : std::move(name));
  return {};
}

Result<> set_grouping(Request& request, Text list) {
  request.grouping.clear();
  if (Keyword{"individual", 3}.matches(list)) return {};
  for (const Text item : split(list, ',')) {
    const auto size = parse_number<std::uint32_t>(item);
    if (!size)
      return listing_error(fmt::format("'{:.80}' is not a count of CPUs", item), "write grouping=50,250");
    request.grouping.push_back(*size);
  }
  return {};
}

Result<> set_top_count(Request& request, Text text) {
  const auto count = parse_number<std::uint32_t>(text);
  if (!count) return listing_error(fmt::format("Invalid value for TopCount: {:.80}", text));
  request.top_count = *count;
  return {};
}

struct Condition {
  Keyword keyword;
  Result<> (*apply)(Request&, Text value);
};
constexpr auto kSwitches = std::to_array<Condition>({
    {{"AcctAsParent", 5}, switch_on<&Request::account_as_parent>},
    {{"All_Clusters", 2}, always_so<Request>},
    {{"FlatView", 2}, switch_on<&Request::flat_view>},
    {{"Group", 2}, switch_on<&Request::group>},
    {{"PrintJobCount", 2}, switch_on<&Request::job_count>},
    {{"Tree", 4}, switch_on<&Request::tree>},
});
constexpr auto kConditions = std::to_array<Condition>({
    {{"Accounts", 1}, add_names<&JobFilter::accounts, true>},
    {{"Clusters", 1}, add_names<&JobFilter::clusters>},
    {{"End", 1}, set_time<&Request::until>},
    {{"Format", 1},
     [](Request& request, Text list) -> Result<> {
       request.format = split_list(list);
       return {};
     }},
    {{"GID", 2}, add_names<&JobFilter::groups>},
    {{"Grouping", 2}, set_grouping},
    {{"Partitions", 2}, add_names<&JobFilter::partitions>},
    {{"Start", 1}, set_time<&Request::since>},
    {{"TopCount", 1}, set_top_count},
    {{"Users", 1}, add_names<&JobFilter::users>},
});

struct Report {
  Keyword kind;
  Keyword keyword;
  Result<> (*print)(const Request&, const Policy&);
};
constexpr auto kReports = std::to_array<Report>({
    {{"cluster", 2}, {"AccountUtilizationByUser", 1}, sreport::accounts_by_user},
    {{"cluster", 2}, {"UserUtilizationByAccount", 2}, sreport::users_by_account},
    {{"cluster", 2}, {"UA", 2}, sreport::users_by_account},
    {{"cluster", 2}, {"Utilization", 2}, sreport::utilization},
    {{"user", 1}, {"TopUsage", 1}, sreport::top_users},
    {{"job", 1}, {"SizesByAccount", 1}, sreport::sizes_by_account},
});

Result<const Report*> report_named(const std::vector<std::string>& words) {
  const std::string advice = "sreport --help lists the reports that Gangway has";
  if (words.empty())
    return listing_error("name a report; Gangway's sreport reads no commands from its input", advice);
  const auto is_of_kind = [&](const Report& report) { return report.kind.matches(words[0]); };
  if (std::ranges::none_of(kReports, is_of_kind))
    return listing_refusal("invalid keyword: " + words[0], advice);
  if (words.size() < 2) return listing_refusal("too few arguments for keyword:" + words[0], advice);
  for (const Report& report : kReports) {
    if (is_of_kind(report) && report.keyword.matches(words[1])) return &report;
  }
  return listing_refusal("Not valid report " + words[1], advice);
}

Result<Request> request_of(const S& options, Instant now) {
  Request request{.style = {options.no_header, options.parsable || options.parsable2, options.parsable},
                  .tres = split_list(lower_case(options.tres.value_or(""))),
                  .until = on_clock(now, to_midnight),
                  .filter = {.clusters = split_list(options.clusters.value_or(""))}};
  request.since = on_clock(request.until - std::chrono::hours{1}, to_midnight);
  const NamedFormat* time = find_keyword(kTimeFormats, options.time.value_or("Minutes"));
  if (time == nullptr) return listing_refusal("unknown time format " + *options.time);
  request.time = time->format;
  std::erase_if(request.tres, [](const std::string& name) {
    return !contains(name, '/') && !contains(split("all cpu mem energy node billing vmem pages", ' '), name);
  });
  if (options.tres && request.tres.empty()) return listing_fatal("No valid TRES given");

  for (const Text word : std::span{options.words}.subspan(2)) {
    const std::size_t equals = word.find('=');
    const Condition* condition = equals == Text::npos ? find_keyword(kSwitches, word)
                                                      : find_keyword(kConditions, word.substr(0, equals));
    if (condition == nullptr && equals != Text::npos)
      return listing_refusal(fmt::format(" Unknown condition: {}", word));
    const Result<> applied = condition != nullptr ? condition->apply(request, word.substr(equals + 1))
                                                  : add_names<&JobFilter::users>(request, word);
    if (!applied) return fail(applied.error());
  }
  request.until = std::max(request.until, request.since + std::chrono::hours{1});
  if (contains(request.filter.clusters, "all")) request.filter.clusters.clear();
  return request;
}

Result<> print_report(const S& options) {
  const Result<const Report*> report = report_named(options.words);
  if (!report) return fail(report.error());
  ClusterFacts cluster;
  const Result<wire::ClusterInfo>& info = cluster.info();
  if (!info) return call_failure("sreport: error", info.error());
  const Result<Request> request = request_of(options, info->now);
  if (!request) return fail(request.error());
  Policy policy = info->cluster.policy;
  if (request->filter.clusters.size() == 1) policy.cluster_name = request->filter.clusters.front();
  return (*report)->print(*request, policy);
}

Result<S> read_report_options(int argc, char** argv) {
  S options;
  auto operands = read_options(argc, argv, kOptions, options);
  if (!operands) return listing_refusal("Try \"sreport --help\" for more information");
  options.words = std::move(*operands);
  if (options.words == std::vector<std::string>{"help"}) options.answer = help_text();
  if (options.words == std::vector<std::string>{"version"}) options.answer = slurm_version_line() + '\n';
  default_from(options.tres, "SREPORT_TRES");
  default_from(options.clusters, "SREPORT_CLUSTER");
  return options;
}

}  // namespace

int sreport_main(int argc, char** argv) {
  return run_listing("sreport", read_report_options(argc, argv), print_report);
}

}  // namespace gangway::cli
