// A read-only sacctmgr. Gangway takes any account name, so the accounts are those that recent jobs have
// named.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/table.h"
#include "cli/common/terminal.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/scontrol_session.h"
#include "cli/slurm/slurm_errors.h"
#include "dialect/slurm/job_values.h"

namespace gangway::cli {
namespace {

using scontrol::find_keyword;
using scontrol::Keyword;
using scontrol::Setting;

constexpr Duration kRecent = std::chrono::days{7};
constexpr std::string_view kRootAccount = "root";

// By heading. A field that is not in it is blank.
using Row = std::map<std::string_view, std::string>;

struct Field {
  Keyword keyword;
  std::string_view heading;
  std::size_t width = 0;
};

constexpr auto kFields = std::to_array<Field>({
    {{"Account", 3}, "Account", 10},
    {{"AdminLevel", 2}, "Admin", 9},
    {{"Clusters", 3}, "Cluster", 10},
    {{"ControlHost", 8}, "ControlHost", 15},
    {{"ControlPort", 8}, "ControlPort", 12},
    {{"DefaultAccount", 8}, "Def Acct", 10},
    {{"DefaultQOS", 8}, "Def QOS", 9},
    {{"Description", 3}, "Descr", 20},
    {{"Fairshare", 2}, "Share", 9},
    {{"Flags", 2}, "Flags", 40},
    {{"GraceTime", 3}, "GraceTime", 10},
    {{"GrpJobs", 4}, "GrpJobs", 7},
    {{"GrpSubmitJobs", 4}, "GrpSubmit", 9},
    {{"GrpTRES", 7}, "GrpTRES", 13},
    {{"GrpTRESMins", 8}, "GrpTRESMins", 13},
    {{"GrpTRESRunMins", 8}, "GrpTRESRunMin", 13},
    {{"GrpWall", 4}, "GrpWall", 11},
    {{"MaxCPUMins", 7}, "MaxCPUMins", 11},
    {{"MaxCPUs", 7}, "MaxCPUs", 8},
    {{"MaxJobs", 4}, "MaxJobs", 7},
    {{"MaxJobsPerUser", 8}, "MaxJobsPU", 9},
    {{"MaxJobsPU", 9}, "MaxJobsPU", 9},
    {{"MaxNodes", 4}, "MaxNodes", 8},
    {{"MaxSubmitJobs", 4}, "MaxSubmit", 9},
    {{"MaxSubmitJobsPerUser", 14}, "MaxSubmitPU", 11},
    {{"MaxSubmitPU", 11}, "MaxSubmitPU", 11},
    {{"MaxTRESPerJob", 7}, "MaxTRES", 13},
    {{"MaxTRESMins", 8}, "MaxTRESMins", 13},
    {{"MaxTRESPerNode", 11}, "MaxTRESPerNode", 14},
    {{"MaxTRESPerUser", 11}, "MaxTRESPU", 13},
    {{"MaxTRESPU", 9}, "MaxTRESPU", 13},
    {{"MaxWallDurationPerJob", 4}, "MaxWall", 11},
    {{"Name", 2}, "Name", 10},
    {{"Organization", 1}, "Org", 20},
    {{"ParentName", 7}, "ParentName", 10},
    {{"Partition", 4}, "Partition", 10},
    {{"Priority", 3}, "Priority", 10},
    {{"QOS", 1}, "QOS", 20},
    {{"RPC", 1}, "RPC", 5},
    {{"Shares", 2}, "Share", 9},
    {{"Users", 1}, "User", 10},
});

enum class Kind : std::uint8_t { User, Account, Association, Cluster, Qos };

struct Entity {
  Keyword keyword;
  Kind kind;
  // The heading that a bare name is looked for under.
  std::string_view named_by;
  std::string_view format;
  std::string_view association_format;
};

constexpr auto kEntities = std::to_array<Entity>({
    {{"users", 1},
     Kind::User,
     "User",
     "User,DefaultAccount,Admin",
     ",Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,"
     "DefaultQOS"},
    {{"accounts", 2},
     Kind::Account,
     "Account",
     "Account,Descr,Org",
     ",Cluster,ParentName,User,Share,QOS,DefaultQOS"},
    {{"associations", 2},
     Kind::Association,
     "Account",
     "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,"
     "MaxTRES,"
     "MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins"},
    {{"clusters", 2},
     Kind::Cluster,
     "Cluster",
     "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,"
     "QOS,"
     "DefaultQOS"},
    {{"qos", 1},
     Kind::Qos,
     "Name",
     "Name,Priority,GraceTime,Flags,GrpTRES,MaxTRES,MaxWall,MaxTRESPU,MaxJobsPU"},
});

struct Settings {
  bool with_associations = false;
  bool no_header = false;
  bool parsable = false;
  bool ends_with_bar = false;
  bool help = false;
  bool version = false;
};

template <bool Settings::*... Flags>
Result<> switch_on([[maybe_unused]] Settings& settings, std::string_view /*value*/) {
  ((settings.*Flags = true), ...);
  return {};
}

constexpr auto kOptions = std::to_array<Option<Settings>>({
    {{"associations", 's', "", "a row for each of a user's accounts, or an account's users"},
     switch_on<&Settings::with_associations>},
    {{"noheader", 'n', "", "leave out the headings"}, switch_on<&Settings::no_header>},
    {{"parsable", 'p', "", "end each field with |"},
     switch_on<&Settings::parsable, &Settings::ends_with_bar>},
    {{"parsable2", 'P', "", "put | between fields"}, switch_on<&Settings::parsable>},
    // These bear on changes alone.
    {{"immediate", 'i'}, switch_on<>},
    {{"readonly", 'r'}, switch_on<>},
    {{"quiet", 'Q'}, switch_on<>},
    {{"verbose", 'v'}, switch_on<>},
    {{"help", 'h', "", "print this help"}, switch_on<&Settings::help>},
    {{"usage"}, switch_on<&Settings::help>},
    {{"version", 'V', "", "print the version"}, switch_on<&Settings::version>},
});

constexpr std::string_view kUsage =
    R"(Usage: sacctmgr [OPTION...] show ENTITY [NAME] [KEY=NAMES...] [format=FIELD[%WIDTH],...]

Lists user, account, association, cluster or qos. Gangway takes any account name from any user,
so these are the users and accounts of the last seven days' jobs. Nothing can be changed.

)";

struct Query {
  const Entity* entity = nullptr;
  std::string format;
  // For each heading, the values that are wanted.
  std::map<std::string_view, std::vector<std::string>> conditions;
};

Result<Query> read_query(scontrol::Words words, Settings& settings) {
  Query query{.entity = words.empty() ? nullptr : find_keyword(kEntities, words.front())};
  if (query.entity == nullptr) {
    return fail(Fault::Invalid,
                "No valid entity in list command\n"
                R"(Input line must include "Account", "Association", "Cluster", "QOS" or "User")");
  }
  for (const std::string& word : words.subspan(1)) {
    const auto [key, value] = Setting{word};
    const Field* field = find_keyword(kFields, key);
    if (!value && Keyword{"WithAssoc", 5}.matches(key)) {
      settings.with_associations = true;
    } else if (value && Keyword{"Format", 1}.matches(key)) {
      query.format += std::string{*value} + ',';
    } else if (value && field == nullptr && !Keyword{"Names", 1}.matches(key) &&
               !Keyword{"Accounts", 3}.matches(key)) {
      return fail(Fault::Invalid,
                  fmt::format(" Unknown condition: {}\n Use keyword 'set' to modify value", word));
    } else if (value || (!equal_ignoring_case(key, "where") && !equal_ignoring_case(key, "tree"))) {
      const bool is_name = !value || Keyword{"Names", 1}.matches(key);
      auto& wanted = query.conditions[is_name            ? query.entity->named_by
                                      : field != nullptr ? field->heading
                                                         : "Account"];
      for (std::string& name : split_list(value.value_or(key))) wanted.push_back(std::move(name));
    }
  }
  if (query.format.empty()) {
    query.format = query.entity->format;
    if (settings.with_associations) query.format += query.entity->association_format;
  }
  return query;
}

// Each user's accounts. A job that names none is under the root account.
Result<std::map<std::string, std::set<std::string>>> accounts_in_use(Client& client,
                                                                     const wire::ClusterInfo& info,
                                                                     const Query& query) {
  std::map<std::string, std::set<std::string>> accounts{{"root", {std::string{kRootAccount}}},
                                                        {info.caller.name, {std::string{kRootAccount}}}};
  wire::ListHistory recent{.since = info.now - kRecent};
  if (const auto users = query.conditions.find("User"); users != query.conditions.end())
    recent.filter.users = users->second;
  const Result<> listed = client.each_page(std::move(recent), [&](wire::JobPage& page) {
    for (const JobView& view : page.jobs) {
      std::set<std::string>& own = accounts[view.job.user->name];
      own.emplace(kRootAccount);
      if (!view.job.terms->account.empty()) own.insert(view.job.terms->account);
    }
  });
  if (!listed) return fail(listed.error());
  return accounts;
}

Result<std::vector<Row>> rows_of(const Query& query, bool with_associations) {
  Client client;
  const auto info = client.call(wire::DescribeCluster{.with_nodes = false});
  if (!info) return fail(info.error());
  const Policy& policy = info->cluster.policy;
  const Kind kind = query.entity->kind;
  const std::string qos{slurm::kDefaultQos};
  if (kind == Kind::Qos)
    return std::vector<Row>{{{"Name", qos}, {"Priority", "0"}, {"GraceTime", "00:00:00"}}};
  const Row common{
      {"Cluster", policy.cluster_name}, {"ControlHost", info->controller_host}, {"Share", "1"}, {"QOS", qos}};
  if (kind == Kind::Cluster) return std::vector{common};

  const auto in_use = accounts_in_use(client, *info, query);
  if (!in_use) return fail(in_use.error());
  const bool pairs = with_associations || kind == Kind::Association;
  std::set<std::pair<std::string, std::string>> associations;
  for (const auto& [user, accounts] : *in_use) {
    for (const std::string& account : accounts) {
      if (kind != Kind::User) associations.emplace(account, "");
      if (pairs || (kind == Kind::User && account == kRootAccount)) associations.emplace(account, user);
    }
  }
  std::vector<Row> rows;
  for (const auto& [account, user] : associations) {
    const bool is_root = account == kRootAccount;
    const bool administers = user == "root" || user == info->controller_user.name;
    rows.emplace_back(common).insert({
        {"Account", account},
        {"Descr", is_root ? "default root account" : account},
        {"Org", account},
        {"ParentName", std::string{is_root || !user.empty() ? "" : kRootAccount}},
        {"User", user},
        {"Def Acct", std::string{kRootAccount}},
        {"Admin", administers                        ? "Administrator"
                  : contains(policy.operators, user) ? "Operator"
                                                     : "None"},
    });
  }
  return rows;
}

struct Column {
  std::string_view heading;
  Cell cell;
};

Result<std::vector<Column>> read_format(std::string_view format) {
  std::vector<Column> columns;
  for (const std::string& item : split_list(format)) {
    const std::vector<std::string_view> parts = split(item, '%');
    const Field* field = find_keyword(kFields, parts.front());
    if (field == nullptr) return fail(Fault::Invalid, fmt::format("Unknown field '{}'", parts.front()));
    const int width = parts.size() > 1 ? parse_number<std::int16_t>(parts[1]).value_or(0) : 0;
    columns.push_back({field->heading,
                       {width == 0 ? field->width : static_cast<std::size_t>(std::abs(width)),
                        width < 0 ? Align::Left : Align::Right, Overflow::Mark}});
  }
  return columns;
}

template <class TextOf>
void print_cells(const Settings& settings, const std::vector<Column>& columns, const TextOf& text_of) {
  std::string line;
  for (const Column& column : columns) {
    append_cell(line, text_of(column), settings.parsable ? Cell{} : column.cell);
    line += settings.parsable ? '|' : ' ';
  }
  if (settings.parsable && !settings.ends_with_bar && !line.empty()) line.pop_back();
  print_line(line);
}

Result<> show(scontrol::Words words, Settings& settings) {
  const Result<Query> query = read_query(words, settings);
  if (!query) return fail(query.error());
  const auto columns = read_format(query->format);
  if (!columns) return fail(columns.error());
  auto rows = rows_of(*query, settings.with_associations);
  if (!rows) return fail(Fault::Invalid, "sacctmgr: error: " + rows.error().text());
  if (!settings.no_header) {
    print_cells(settings, *columns, [&](const Column& column) {
      return column.heading.substr(0, settings.parsable ? std::string_view::npos : column.cell.width);
    });
    if (!settings.parsable)
      print_cells(settings, *columns,
                  [](const Column& column) { return std::string(column.cell.width, '-'); });
  }
  for (Row& row : *rows) {
    const auto meets = [&](const auto& condition) {
      return contains(condition.second, row[condition.first]);
    };
    if (std::ranges::all_of(query->conditions, meets))
      print_cells(settings, *columns, [&](const Column& column) { return row[column.heading]; });
  }
  return {};
}

Result<> run(const std::vector<std::string>& words, Settings& settings) {
  const std::string verb = words.empty() ? "help" : words.front();
  if (settings.version || Keyword{"version", 4}.matches(verb)) {
    print_line(slurm_version_line());
  } else if (settings.help || Keyword{"help", 2}.matches(verb)) {
    print(std::string{kUsage} + option_help(kOptions));
  } else if (Keyword{"show", 3}.matches(verb) || Keyword{"list", 3}.matches(verb)) {
    return show(scontrol::Words{words}.subspan(1), settings);
  } else if (std::ranges::any_of(split("add create modify update delete remove load dump archive", ' '),
                                 [&](std::string_view change) { return Keyword{change, 3}.matches(verb); })) {
    return fail(Fault::Invalid, fmt::format("sacctmgr: error: Gangway does not support '{}'", verb),
                "any user may already submit under any account name");
  } else {
    return fail(Fault::Invalid, "invalid keyword: " + verb);
  }
  return {};
}

}  // namespace

int sacctmgr_main(int argc, char** argv) {
  Settings settings;
  const Result<> done = read_options(argc, argv, kOptions, settings).and_then([&](const auto& words) {
    return run(words, settings);
  });
  if (done) return 0;
  print_error(done.error().problem.empty() ? "Try \"sacctmgr --help\" for more information"
                                           : done.error().text());
  return 1;
}

}  // namespace gangway::cli
