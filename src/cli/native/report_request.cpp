#include "cli/native/report_request.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/spelling.h"
#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/terminal.h"
#include "cli/native/job_choice.h"
#include "cli/native/json_values.h"
#include "model/period.h"
#include "model/policy_syntax.h"

namespace gangway::cli {
namespace {

using Request = ReportRequest;
using Value = std::string_view;

// In the order of their enumerators.
constexpr auto kKeys =
    std::to_array<Value>({"user", "group", "account", "partition", "class", "job", "size", "cluster"});
constexpr auto kPeriods = std::to_array<Value>({"whole", "hour", "day", "week", "month", "quarter", "year"});

template <auto kMember>
Result<> keep(Request& request, Value value) {
  request.*kMember = std::string{value};
  return {};
}

template <auto kList, bool kIsCaseless = false>
Result<> add_names(Request& request, Value list) {
  const std::vector<std::string> names = split_list(kIsCaseless ? lower_case(list) : std::string{list});
  if (names.empty()) return fail(Fault::Invalid, "the value is empty", "give one, or leave the option out");
  for (const std::string& name : names) (request.filter.*kList).emplace_back(trim(name));
  return {};
}

template <SheetFormat kFormat>
Result<> set_format(Request& request, Value /*value*/) {
  request.format = kFormat;
  return {};
}

Result<> add_jobs(Request& request, Value list) {
  return parse_job_refs({std::string{list}}).map([&](const std::vector<JobRef>& refs) {
    request.filter.jobs.insert(request.filter.jobs.end(), refs.begin(), refs.end());
  });
}

Result<> set_period(Request& request, Value name) {
  return parse_choice(trim(name), "a period", {kPeriods.begin(), kPeriods.end()}).map([&](std::size_t place) {
    request.period = static_cast<Period>(place);
  });
}

Result<> add_keys(Request& request, Value list) {
  if (!request.by) request.by.emplace();
  for (const Value name : split(list, ',')) {
    // People write --by user,month.
    if (name == "none" || set_period(request, name)) continue;
    const auto place = parse_choice(trim(name), "something to divide usage by", {kKeys.begin(), kKeys.end()});
    if (!place) return fail(place.error());
    if (const auto key = static_cast<UsageKey>(*place); !contains(*request.by, key))
      request.by->push_back(key);
  }
  return {};
}

Result<> set_limit(Request& request, Value count) {
  request.limit = parse_number<std::uint32_t>(trim(count));
  if (request.limit.value_or(0) > 0) return {};
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not a number of rows", count),
              "use a whole number from 1");
}

constexpr auto kOptions = std::to_array<Option<Request>>({
    {{"since", 'S', "WHEN", "from this on, such as 2030-01-31, '2030-01-31 09:00', 2030-01, yesterday or 7d"},
     keep<&Request::since>},
    {{"until", 'E', "WHEN", "up to this, and without it (default: now)"}, keep<&Request::until>},
    {{"in", 0, "PERIOD", "both at once: 2030, 2030-Q1, 2030-01, 2030-01-31, today, last-month or all"},
     keep<&Request::within>},
    {{"by", 0, "KEYS",
      "a row for each user, group, account, partition, class, job, size or cluster; or none (default: "
      "account,user)"},
     add_keys},
    {{"period", 0, "PERIOD", "and for each hour, day, week, month, quarter or year"}, set_period},
    {{"budgets", 0, "", "what is left of each budget, in place of usage"},
     set_flag<Request, &Request::budgets>},
    {{"job", 'j', "JOBS", "only these jobs, however long ago they ran"}, add_jobs},
    {{"me", 0, "", "only your own"}, set_flag<Request, &Request::me>},
    {{"user", 'u', "USERS", "only these users'"}, add_names<&JobFilter::users>},
    {{"group", 'g', "GROUPS", "only jobs that ran under these groups"}, add_names<&JobFilter::groups>},
    {{"account", 'A', "NAMES", "only these accounts and those below them"},
     add_names<&JobFilter::accounts, true>},
    {{"partition", 'p', "NAMES", "only these partitions"}, add_names<&JobFilter::partitions>},
    {{"class", 'q', "NAMES", "only these priority classes"}, add_names<&JobFilter::priority_classes, true>},
    {{"name", 0, "NAME", "only jobs with this name"}, choose<Request, choose_name>},
    {{"node", 0, "NODES", "only these nodes"}, choose<Request, choose_nodes>},
    {{"state", 0, "STATES", "count these states as failures, such as node_failed or cancelled"},
     choose<Request, choose_states>},
    {{"grep", 0, "TEXT", "only entries with this text, in any case"}, keep<&Request::words>},
    {{"limit", 'n', "COUNT", "at most so many rows"}, set_limit},
    {{"cursor", 0, "CURSOR", "go on from a page of JSON"}, keep<&Request::cursor>},
    {{"csv", 0, "", "print CSV, with every column"}, set_format<SheetFormat::Csv>},
    {{"json", 0, "", "print JSON"}, set_format<SheetFormat::Json>},
    {{"no-header", 0, "", "print only the rows"}, set_flag<Request, &Request::no_header>},
    {{"help", 'h', "", "show this help"}, set_flag<Request, &Request::help>},
});

std::vector<const OptionName*> options_named(Value names) {
  std::vector<const OptionName*> options = option_names(kOptions);
  std::erase_if(options,
                [&](const OptionName* option) { return !contains(split(names, ' '), option->name); });
  return options;
}

Result<> apply(const OptionName& option, Request& request, Value value) {
  Result<> applied = static_cast<const Option<Request>&>(option).apply(request, value);
  if (!applied && applied.error().place.empty()) applied.error().place = fmt::format("--{}", option.name);
  return applied;
}

Result<> complete(const ReportKind& kind, Client& client, Request& request) {
  if (request.within && (request.since || request.until))
    return fail(Fault::Invalid, "--in gives both the start and the end",
                "leave out --since and --until, or --in");
  auto info = client.call(wire::DescribeCluster{.with_nodes = false});
  if (!info) return fail(info.error());
  request.info = std::move(*info);
  if (request.me) request.filter.users.push_back(request.info.caller.name);

  const auto read = [&](Value option, Value text, Instant now) {
    return parse_period(text, now, request.zone()).map_error([&](Error error) {
      return at(option, std::move(error));
    });
  };
  const Instant now = request.info.now;
  request.window = {Instant{}, kNever};
  if (request.within) {
    return read("--in", *request.within, now).map([&](Window period) {
      request.window = {period.start, period.end == period.start ? kNever : period.end};
    });
  }
  if (request.until) {
    const auto until = read("--until", *request.until, now);
    if (!until) return fail(until.error());
    request.window.end = until->start;
  }
  const auto since =
      request.since
          ? read("--since", *request.since, now)
          : read({}, request.filter.jobs.empty() && !request.until ? kind.default_since : "all", now);
  if (!since) return fail(since.error());
  request.window.start = since->start;
  if (request.window.start < request.window.end) return {};
  return fail(Fault::Invalid, fmt::format("there is no time {}", request.window_text()),
              "--until is the first moment that is left out; for one day or month, use --in");
}

// A slip would look like a bill of nothing. It is no error, since the account may have been deleted.
void warn_of_unknown_accounts(const ReportKind& kind, const Request& request) {
  const std::vector<Account>& accounts = request.info.cluster.policy.accounts;
  if (accounts.empty()) return;
  std::vector<Value> known{kRootAccount};
  for (const Account& account : accounts) known.emplace_back(account.name);
  for (const std::string& name : request.filter.accounts) {
    if (contains(known, Value{name})) continue;
    const auto meant = nearest_word(name, known);
    print_error(fmt::format("{}: warning: there is no account '{:.80}' now{}", kind.command, name,
                            meant ? fmt::format("; did you mean '{}'?", *meant) : ""));
  }
}

Result<> run(const ReportKind& kind, int argc, char** argv) {
  const auto options = options_named(fmt::format("{} csv json no-header help", kind.options));
  const CommandLine line = scan_options(argc, argv, options, Operands::Anywhere);
  if (line.malformed) return fail(Error{});
  Request request;
  for (const GivenOption& given : line.options) {
    if (auto applied = apply(*options[given.row], request, given.value); !applied) return applied;
  }
  if (request.help) {
    print(fmt::format("{}\n{}", kind.help, describe_options(options)));
    return {};
  }
  for (const std::string& operand : line.operands) {
    if (!contains(split(kind.options, ' '), "job"))
      return fail(Fault::Invalid, fmt::format("'{:.80}' is not an option", operand),
                  fmt::format("see {} --help", kind.command));
    if (auto added = add_jobs(request, operand); !added) return added;
  }
  Client client;
  if (auto completed = complete(kind, client, request); !completed) return completed;
  warn_of_unknown_accounts(kind, request);
  Result<> printed =
      request.format == SheetFormat::Json
          ? kind.json(client, request).map([](const Json& json) { print_line(printable(json.text())); })
          : kind.print(client, request);
  if (printed && !flush_output()) return fail(Fault::System, "the report could not be written whole");
  return printed;
}

}  // namespace

std::string ReportRequest::window_text() const {
  const auto text = [&](Instant moment) {
    std::string clock = wall_clock_text(moment, zone());
    for (const Value zeros : {":00", " 00:00"}) {
      if (clock.ends_with(zeros)) clock.resize(clock.size() - zeros.size());
    }
    return clock;
  };
  const bool is_open = window.end == kNever || (window.start < info.now && window.end >= info.now);
  return fmt::format("{}until {}",
                     window.start == Instant{} ? "" : fmt::format("from {} ", text(window.start)),
                     is_open ? "now" : text(window.end));
}

std::vector<const OptionName*> options_of(const ReportKind& kind) { return options_named(kind.options); }

Result<Json> report_json(const ReportKind& kind, Client& client, const ReportOptions& options) {
  const std::vector<const OptionName*> known = options_of(kind);
  Request request{.format = SheetFormat::Json};
  for (const auto& [name, value] : options) {
    const auto found =
        std::ranges::find(known, Value{name}, [](const OptionName* option) { return Value{option->name}; });
    if (found == known.end())
      return fail(Fault::Invalid, fmt::format("'{:.80}' is not an option of this report", name),
                  suggest(name, split(kind.options, ' ')));
    const Result<bool> is_on = (*found)->value.empty() && !value.empty() ? parse_switch(value) : true;
    if (!is_on) return fail(at(name, is_on.error()));
    if (auto applied = *is_on ? apply(**found, request, value) : Result<>{}; !applied)
      return fail(applied.error());
  }
  return complete(kind, client, request).and_then([&] { return kind.json(client, request); });
}

int report_main(const ReportKind& kind, int argc, char** argv) {
  return exit_status(kind.command, run(kind, argc, argv));
}

std::string_view key_name(UsageKey key) { return kKeys.at(number(key)); }
std::string_view period_word(Period period) { return kPeriods.at(number(period)); }

void add_time(SheetRow& row, std::string_view key, std::string_view heading, Instant time,
              const TimeZone& zone) {
  row.plain(key, heading, time_json(time), heading.empty() ? "" : wall_clock_text(time, zone));
}

double seconds_in(Duration length) { return static_cast<double>(length.count()) / 1000; }

std::string percent_text(std::optional<double> part) {
  return part ? fmt::format("{:.0f}%", 100 * *part) : "-";
}

}  // namespace gangway::cli
