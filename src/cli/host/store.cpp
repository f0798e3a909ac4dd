#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/spoken.h"
#include "base/text.h"
#include "base/unit_syntax.h"
#include "cli/common/json.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/host/commands.h"
#include "cli/native/json_values.h"
#include "cli/native/up_directory.h"
#include "client/client.h"
#include "config/config.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/pid_file.h"
#include "store/postgres/election.h"
#include "store/sql/state.h"
#include "store/upkeep.h"

namespace gangway::cli {
namespace {

using Value = std::string_view;
using store::postgres::Election;

constexpr std::string_view kUsage = R"(Usage: gangway store status [DIR] [--json]
       gangway store backup FILE [DIR]
       gangway store restore FILE [DIR] [--store URL] [--next-id N]
       gangway store migrate URL [DIR]
       gangway store prune --older-than TIME [DIR] [--dry-run]
       gangway store use URL [DIR]

  status    where the jobs are kept, how many there are, and which controller leads
  backup    copy everything to a new FILE, while the cluster runs
  restore   go back to a backup; its unfinished jobs are held, since they may have run
  migrate   move from SQLite to PostgreSQL
  prune     delete old jobs and audit records, while the cluster runs; usage stays
  use       name the store for the next start, as --store does

Run it on a controller's host, as that controller's user. For restore and migrate the
controllers must be stopped, and running jobs go on meanwhile. DIR defaults to the
directory of the cluster that other commands would use.

)";

// A controller that stands by says so every two seconds.
constexpr Duration kStandbysSilence = std::chrono::seconds{10};

struct Request {
  // FILE or URL.
  std::string subject;
  os::ClusterDirectory directory;
  std::optional<std::string> store;
  std::optional<JobId> next_id;
  std::optional<Duration> age;
  bool dry_run = false;
  bool json = false;
  bool help = false;
};

constexpr auto kOptions = std::to_array<Option<Request>>({
    {{"json", 0, "", "status: print JSON"}, set_flag<Request, &Request::json>},
    {{"store", 0, "URL", "restore: into this store, which DIR then uses (default: its own)"},
     [](Request& r, Value value) {
       return store::parse_store(value).map([&](std::string url) { r.store = std::move(url); });
     }},
    {{"next-id", 0, "N", "restore: the next job's id (default: a million after the backup's)"},
     [](Request& r, Value value) -> Result<> {
       const auto id = parse_number<std::uint32_t>(value);
       if (!id)
         return fail(Fault::Invalid, fmt::format("--next-id: '{:.80}' is not a job id", value),
                     "give a whole number");
       r.next_id = JobId{*id};
       return {};
     }},
    {{"older-than", 0, "TIME", "prune: what ended longer ago than this, such as 365d"},
     [](Request& r, Value value) {
       return parse_duration(value).map([&](Duration age) { r.age = age; }).map_error([](Error error) {
         return at("--older-than", std::move(error));
       });
     }},
    {{"dry-run", 0, "", "prune: only count"}, set_flag<Request, &Request::dry_run>},
    {{"help", 'h', "", "show this help"}, set_flag<Request, &Request::help>},
});

Result<store::Location> existing_store(const os::ClusterDirectory& directory) {
  Result<store::Location> location = store::Location::of(directory);
  if (!location || location->is_shared() || os::exists(location->path)) return location;
  return fail(Fault::Invalid, "there is no store in " + directory.root,
              "run this on a controller's host, and name the cluster's directory");
}

Result<std::optional<std::string>> authority_of(const os::ClusterDirectory& directory) {
  if (!os::exists(directory.authority())) return std::nullopt;
  return os::read_file(directory.authority()).map([](std::string key) {
    return std::optional{std::move(key)};
  });
}

// A new controller that starts before this host's would otherwise found a cluster of its own in the store.
Result<> share_files(const os::ClusterDirectory& directory, const std::string& url) {
  Result<Election> election = Election::open(url);
  if (!election) return fail(election.error());
  for (const auto& [name, path] : {std::pair{store::sql::kAuthority, directory.authority()},
                                   std::pair{store::sql::kConfiguration, directory.config()}}) {
    if (!os::exists(path)) continue;
    const Result<std::string> content = os::read_file(path);
    if (!content) return fail(content.error());
    if (auto offered = election->offer_file(name, *content); !offered) return fail(offered.error());
  }
  return {};
}

// While `work` runs, no controller does.
template <class Work>
Result<> with_controller_stopped(os::ClusterDirectory directory, const Work& work) {
  const Result<os::Descriptor> lock =
      prepare_directory(directory).and_then([&] { return lock_directory(directory); });
  if (!lock) return fail(lock.error());
  const std::string pid_file = directory.pid_file("controller");
  if (const auto pid = os::pid_file_holder(pid_file)) {
    return fail(
        Fault::Busy, "the controller is running",
        fmt::format("stop it with `kill {}` or `systemctl stop gangway-controller`; jobs go on without it",
                    *pid));
  }
  const Result<os::Descriptor> claim = os::claim_pid_file(pid_file);
  if (!claim) return fail(claim.error());
  Result<> done = work();
  ::unlink(pid_file.c_str());
  return done;
}

std::string jobs_text(const store::Contents& contents) {
  return fmt::format("{}, {} of them unfinished", counted(contents.jobs, "job"), contents.unfinished);
}

struct ControllerRow {
  store::postgres::Candidate controller;
  std::string_view state;
};

Result<std::vector<ControllerRow>> controllers_of(const store::Location& location, std::int64_t& epoch) {
  std::vector<ControllerRow> rows;
  if (!location.is_shared()) return rows;
  Result<Election> election = Election::open(location.url);
  const auto term = election.and_then([](Election& open) { return open.look(); });
  if (!term) return fail(term.error());
  epoch = term->epoch;
  return election->controllers().map([&](const std::vector<store::postgres::Sighting>& seen) {
    for (const auto& [controller, ago] : seen) {
      const bool was_elected = controller == term->leader;
      const bool is_there = ago < kStandbysSilence && (!was_elected || term->is_connected);
      rows.push_back({controller, !is_there ? "away" : was_elected ? "leader" : "standby"});
    }
    std::ranges::sort(rows, {}, [](const ControllerRow& row) { return row.controller.place; });
    return rows;
  });
}

Result<> status(const Request& request) {
  const Result<store::Location> location = existing_store(request.directory);
  const Result<store::Contents> contents = location.and_then(store::contents_of);
  if (!contents) return fail(contents.error());
  std::int64_t epoch = 0;
  const auto controllers = controllers_of(*location, epoch);
  if (!controllers) return fail(controllers.error());

  if (request.json) {
    Json rows = Json::array();
    for (const auto& [one, state] : *controllers)
      rows.push(
          Json::object({{"place", one.place}, {"address", text_or_null(one.address)}, {"state", state}}));
    print_line(Json::object({{"store", location->text()},
                             {"format", contents->format},
                             {"jobs", contents->jobs},
                             {"unfinished", contents->unfinished},
                             {"next_id", std::to_string(number(contents->next_job))},
                             {"epoch", location->is_shared() ? Json{epoch} : Json{}},
                             {"controllers", rows}})
                   .text());
    return {};
  }
  print_line(fmt::format("store    {}, format {}", location->text(), contents->format));
  print_line(fmt::format("holds    {}; the next id is {}", jobs_text(*contents), number(contents->next_job)));
  if (location->is_shared()) print_line(fmt::format("epoch    {}", epoch));
  for (const auto& [one, state] : *controllers)
    print_line(printable(fmt::format("{:<9}{} {}", state, one.place, one.address)));
  return {};
}

Result<> backup(const Request& request) {
  const auto authority = authority_of(request.directory);
  if (!authority) return fail(authority.error());
  const Result<std::string> here = os::current_directory();
  if (!here) return fail(here.error());
  const std::string file = os::absolute_path(request.subject, *here);
  return existing_store(request.directory)
      .and_then([&](const store::Location& location) { return store::back_up(location, file, *authority); })
      .map([&](const store::Contents& contents) {
        print_line(fmt::format("{} holds {}.", file, jobs_text(contents)));
      });
}

Result<> restore_while_stopped(const Request& request, const std::string& file) {
  const os::ClusterDirectory& directory = request.directory;
  const Result<store::Location> replaced = store::Location::of(directory);
  const Result<store::Location> location =
      request.store ? store::Location{directory.store(), *request.store} : replaced;
  if (!location) return fail(location.error());
  const auto theirs = store::authority_in(file);
  const auto own = authority_of(directory);
  if (!theirs || !own) return fail(theirs ? own.error() : theirs.error());
  if (*theirs && *own && *theirs != *own) {
    return fail(Fault::InUse,
                fmt::format("{} is of another cluster than that under {}", file, directory.root),
                "name a new directory");
  }
  if (*theirs && !*own) {
    if (auto kept = os::replace_file(directory.authority(), **theirs, 0600); !kept) return kept;
  }
  const Result<store::Restored> restored =
      store::restore(file, *location, request.next_id, os::now(), replaced ? replaced->url : "");
  if (!restored) return fail(restored.error());
  if (location->is_shared()) {
    if (auto saved = store::save_url(directory, location->url); !saved) return saved;
    if (auto shared = share_files(directory, location->url); !shared) return shared;
  } else {
    ::unlink(directory.store_url().c_str());
  }

  print_line(fmt::format("{} holds {}. The next id is {}.", location->text(), jobs_text(restored->contents),
                         number(restored->contents.next_job)));
  if (!restored->set_aside.empty())
    print_line("The store that was there is now " + restored->set_aside + '.');
  if (restored->held > 0) {
    print_line(fmt::format("Held: {}, which may have run since the backup. `scontrol release` lets one run.",
                           counted(restored->held, "job")));
  }
  return {};
}

Result<> restore(const Request& request) {
  return os::current_directory().and_then([&](const std::string& here) {
    return with_controller_stopped(request.directory, [&] {
      return restore_while_stopped(request, os::absolute_path(request.subject, here));
    });
  });
}

Result<> migrate(const Request& request) {
  const os::ClusterDirectory& directory = request.directory;
  const Result<std::string> url = store::parse_store(request.subject);
  const Result<store::Location> from =
      url.and_then([&](const std::string&) { return existing_store(directory); });
  if (!from) return fail(from.error());
  if (from->is_shared() || url->empty()) {
    return fail(Fault::Invalid,
                "this moves a store from SQLite to PostgreSQL, and the jobs are in " + from->text(),
                "for any other move, use `gangway store backup` and `restore --store`");
  }
  return with_controller_stopped(directory, [&]() -> Result<> {
    const Result<store::Contents> contents = store::migrate(from->path, *url);
    if (!contents) return fail(contents.error());
    if (auto saved = store::save_url(directory, *url); !saved) return saved;
    // Under its own name it would be taken up again, out of date, if the URL's file were lost.
    const std::string kept = from->path + ".migrated";
    if (std::rename(from->path.c_str(), kept.c_str()) != 0)
      return os::system_failure("cannot move " + from->path);
    ::unlink((from->path + ".ballast").c_str());
    if (auto shared = share_files(directory, *url); !shared) return shared;
    print_line(fmt::format("{} holds {}. Start the controller again, and remove {} when all is well.",
                           store::Location{.url = *url}.text(), jobs_text(*contents), kept));
    return {};
  });
}

Result<> prune(const Request& request) {
  if (!request.age)
    return fail(Fault::Invalid, "prune needs an age", "add --older-than, as in --older-than 365d");
  const Result<store::Location> location = existing_store(request.directory);
  if (!location) return fail(location.error());
  // The controller may still requeue the jobs that it has in memory.
  Client client{request.directory.command_socket()};
  client.set_patience({});
  const Result<Policy> policy =
      client.call(wire::DescribeCluster{.with_nodes = false})
          .map([](wire::ClusterInfo info) { return std::move(info.cluster.policy); })
          .or_else([&](const Error&) { return config::load_policy(request.directory.config()); });
  if (!policy) return fail(policy.error());
  if (*request.age < policy->keep_ended) {
    return fail(Fault::Invalid,
                fmt::format("--older-than is less than keep_ended, which is {}", spoken(policy->keep_ended)),
                "give at least that");
  }
  const Instant now = os::now();
  const Instant before = now - std::min(*request.age, now.time_since_epoch());
  return store::prune(*location, before, request.dry_run).map([&](const store::Pruned& pruned) {
    const std::string records = counted(pruned.jobs, "job") + ", " + counted(pruned.calls, "audit record");
    print_line(
        request.dry_run
            ? fmt::format("It would delete {}, and the scripts and environments of those alone.", records)
            : fmt::format("Deleted {} and {}.", records, counted(pruned.texts, "stored text")));
  });
}

Result<> use(const Request& request) {
  os::ClusterDirectory directory = request.directory;
  return prepare_directory(directory).and_then([&] { return store::use_store(directory, request.subject); });
}

struct Verb {
  std::string_view name;
  Result<> (*run)(const Request&);
  // What comes before DIR. Empty for nothing.
  std::string_view subject;
  std::string_view options;
};

constexpr auto kVerbs = std::to_array<Verb>({
    {"status", status, "", "json"},
    {"backup", backup, "FILE", ""},
    {"restore", restore, "FILE", "store next-id"},
    {"migrate", migrate, "URL", ""},
    {"prune", prune, "", "older-than dry-run"},
    {"use", use, "URL", ""},
});

Result<> store_command(int argc, char** argv) {
  CommandLine line = scan_options(argc, argv, option_names(kOptions), Operands::Anywhere);
  if (line.malformed) return fail(Error{});
  Request request;
  for (const GivenOption& given : line.options) {
    if (auto applied = kOptions.at(given.row).apply(request, given.value); !applied) return applied;
  }
  if (request.help) {
    print(std::string{kUsage} + option_help(kOptions));
    return {};
  }
  std::vector<std::string>& words = line.operands;
  const auto* verb = std::ranges::find(kVerbs, words.empty() ? "" : words.front(), &Verb::name);
  if (verb == kVerbs.end())
    return fail(Fault::Invalid, "name status, backup, restore, migrate, prune or use",
                "see gangway store --help");
  for (const GivenOption& given : line.options) {
    if (const char* name = kOptions.at(given.row).name; !contains(split(verb->options, ' '), name))
      return fail(Fault::Invalid, fmt::format("{} does not take --{}", verb->name, name),
                  "see gangway store --help");
  }
  const std::ptrdiff_t before_directory = verb->subject.empty() ? 1 : 2;
  if (std::ssize(words) < before_directory || words.at(before_directory - 1).empty())
    return fail(Fault::Invalid, fmt::format("{} needs a {}", verb->name, verb->subject),
                "see gangway store --help");
  request.subject = words.at(before_directory - 1);
  words.erase(words.begin(), words.begin() + before_directory);
  const Result<os::ClusterDirectory> directory =
      words.empty() ? os::ClusterDirectory{os::parent_directory(os::parent_directory(Client{}.socket_path()))}
                    : directory_from(words);
  if (!directory) return fail(directory.error());
  request.directory = *directory;
  return verb->run(request);
}

}  // namespace

int store_main(int argc, char** argv) { return exit_status("gangway store", store_command(argc, argv)); }

}  // namespace gangway::cli
