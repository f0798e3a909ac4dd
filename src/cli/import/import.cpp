#include "cli/import/import.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/import/ask.h"
#include "cli/import/report.h"
#include "cli/native/up_directory.h"
#include "config/config.h"
#include "importer/past.h"
#include "importer/pbs/import.h"
#include "importer/slurm/import.h"
#include "model/policy_syntax.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/paths.h"

namespace gangway::cli {
namespace {

using importer::Names;
using importer::Site;
using Export = std::optional<sim::LogFile>;

constexpr std::string_view kUsage = R"(Usage: gangway import slurm [SLURM.CONF] [OPTION...]
       gangway import pbs [OPTION...]

Turns another scheduler's set-up into a commented gangway.yaml, and lists each setting as carried over,
not needed or unsupported. It exits 1 if a line could not be read; the rest is imported all the same.
)";

struct Settings {
  std::string dump, qos, reservations, jobs, usage, since;
  std::string server, nodes, sched_config, cluster;
  std::string output, into;
  // The folder of the old scheduler's commands; empty for PATH.
  std::optional<std::string> ask;
  std::uint32_t next_job = 0;
  bool editable_accounts = false;
  bool force = false, verbose = false, json = false, help = false;
};

template <auto kMember>
Result<> text(Settings& settings, std::string_view value) {
  settings.*kMember = std::string{value};
  return {};
}

constexpr auto kSlurmOptions = std::to_array<Option<Settings>>({
    {{"dump", 0, "FILE", "accounts and users, from `sacctmgr dump CLUSTER file=FILE`"},
     text<&Settings::dump>},
    {{"qos", 0, "FILE", "from `sacctmgr -P show qos`"}, text<&Settings::qos>},
    {{"reservations", 0, "FILE", "from `scontrol show reservations`"}, text<&Settings::reservations>},
    {{"jobs", 0, "FILE", "past jobs, from `sacct -aXP`; for --into"}, text<&Settings::jobs>},
    {{"usage", 0, "FILE", "fair-share usage, from `sshare -aP`; for --into"}, text<&Settings::usage>},
    {{"since", 0, "DATE", "with --ask, the jobs since then; by default those of the last year"},
     text<&Settings::since>},
    {{"editable-accounts", 0, "", "put accounts and QOS into the store, where sacctmgr may change them"},
     set_flag<Settings, &Settings::editable_accounts>},
});

constexpr auto kPbsOptions = std::to_array<Option<Settings>>({
    {{"server", 0, "FILE", "from `qmgr -c 'print server'`"}, text<&Settings::server>},
    {{"nodes", 0, "FILE", "from `pbsnodes -av`"}, text<&Settings::nodes>},
    {{"sched-config", 0, "FILE", "sched_config, with dedicated_time and resource_group beside it"},
     text<&Settings::sched_config>},
    {{"cluster", 0, "NAME", "the server's name, which ends each job's id"},
     [](Settings& s, std::string_view value) {
       return parse_name(value).map([&](std::string name) { s.cluster = std::move(name); });
     }},
});

constexpr auto kSharedOptions = std::to_array<Option<Settings>>({
    {{"ask", 0, "[DIR]", "run the old scheduler's commands, from DIR or PATH, for what is not given"},
     text<&Settings::ask>},
    {{"into", 0, "DIR", "a cluster's directory, for gangway.yaml and history; its controller must not run"},
     text<&Settings::into>},
    {{"next-job", 0, "N", "with --into, the least number for the cluster's next job"},
     [](Settings& s, std::string_view value) {
       return parse_whole_number(value).map([&](std::uint32_t id) { s.next_job = id; });
     }},
    {{"output", 'o', "FILE", "by default gangway.yaml, here or under --into"}, text<&Settings::output>},
    {{"force", 0, "", "replace that file if it exists"}, set_flag<Settings, &Settings::force>},
    {{"verbose", 'v', "", "give each setting a line, where like ones would share one"},
     set_flag<Settings, &Settings::verbose>},
    {{"json", 0, "", "print the list as JSON"}, set_flag<Settings, &Settings::json>},
    {{"help", 'h', "", "show this help"}, set_flag<Settings, &Settings::help>},
});

// The file that was named, else what `command` prints under --ask, else nothing.
Result<> fetch(Export& into, const Settings& settings, const std::string& path, const Names& command) {
  if (path.empty() && (!settings.ask || command.empty())) return {};
  return (path.empty() ? ask(*settings.ask, command) : sim::LogFile::read(path)).map([&](sim::LogFile file) {
    into = std::move(file);
  });
}

// The value on the line of `scontrol show config` or pbs.conf that has this key.
std::string value_in(sim::LogFile file, std::string_view key) {
  while (const auto line = file.next()) {
    const std::size_t equals = line->find('=');
    if (equals != std::string_view::npos && trim(line->substr(0, equals)) == key)
      return std::string{trim(line->substr(equals + 1))};
  }
  return {};
}

struct Past {
  Export jobs;
  Export usage;
};

Result<> read_slurm(const Settings& settings, const Names& operands, Site& site, Past& past) {
  importer::SlurmExports exports{
      operands.empty() ? os::variable("SLURM_CONF").value_or("/etc/slurm/slurm.conf") : operands.front()};
  exports.now = os::now();
  Export live;
  const Result<std::string> cluster = importer::slurm_cluster_name(exports.path);
  if (!cluster) return fail(cluster.error());
  ::setenv("SLURM_CONF", exports.path.c_str(), 1);
  ::unsetenv("SLURM_TIME_FORMAT");
  if (auto fetched = fetch(live, settings, {}, {"scontrol", "show", "config"}); !fetched) return fetched;
  const auto has = [&](std::string_view key, std::string_view plugin) {
    return live && value_in(*live, key).ends_with(plugin);
  };
  const bool has_database = has("AccountingStorageType", "slurmdbd");
  const bool wants_past = has_database && !settings.into.empty();
  const auto when = [](bool is_wanted, Names command) { return is_wanted ? std::move(command) : Names{}; };
  return fetch(exports.dump, settings, settings.dump,
               when(has_database, {"sacctmgr", "-Q", "dump", *cluster, "file=/dev/stdout"}))
      .and_then([&] {
        return fetch(exports.classes, settings, settings.qos,
                     when(has_database, {"sacctmgr", "-P", "show", "qos"}));
      })
      .and_then([&] {
        return fetch(
            past.jobs, settings, settings.jobs,
            when(wants_past,
                 {"sacct", "-aXP", "-S", settings.since.empty() ? "now-365days" : settings.since, "-E", "now",
                  "-s", std::string{importer::kSacctStates}, "-o", std::string{importer::kSacctColumns}}));
      })
      .and_then([&] {
        return fetch(past.usage, settings, settings.usage,
                     when(wants_past && has("PriorityType", "multifactor"), {"sshare", "-aP"}));
      })
      .and_then([&] {
        return fetch(exports.reservations, settings, settings.reservations,
                     {"scontrol", "show", "reservations"});
      })
      .and_then([&] { return importer::import_slurm(site, exports); })
      .map([&] {
        if (live)
          site.next_job = std::max(
              site.next_job, JobId{parse_number<std::uint64_t>(value_in(*live, "NEXT_JOB_ID")).value_or(0)});
      });
}

Result<> read_pbs(Settings settings, Site& site) {
  const auto installed = settings.ask
                             ? sim::LogFile::read(os::variable("PBS_CONF_FILE").value_or("/etc/pbs.conf"))
                             : fail(Error{});
  if (installed && settings.sched_config.empty())
    settings.sched_config = value_in(*installed, "PBS_HOME") + "/sched_priv/sched_config";
  if (installed && settings.cluster.empty())
    settings.cluster = split(value_in(*installed, "PBS_SERVER"), '.').front();
  if (!settings.cluster.empty()) site.policy.cluster_name = settings.cluster;
  Export server;
  Export nodes;
  return fetch(server, settings, settings.server, {"qmgr", "-c", "print server"})
      .and_then([&] { return fetch(nodes, settings, settings.nodes, {"pbsnodes", "-av"}); })
      .and_then([&]() -> Result<> {
        if (!server)
          return fail(Fault::Invalid, "there is nothing to import", "give --server FILE, or --ask");
        importer::PbsExports exports{std::move(*server), std::move(nodes), settings.sched_config, os::now()};
        // `print server` leaves these out, and Torque has neither.
        for (const std::string& kind : settings.server.empty() ? Names{"sched", "hook"} : Names{}) {
          if (auto more = ask(*settings.ask, {"qmgr", "-c", "print " + kind})) {
            exports.more.push_back(std::move(*more));
          } else {
            site.ledger.add("qmgr", {}, "print " + kind).unsupported("it failed, so these are not read");
          }
        }
        return importer::import_pbs(site, exports);
      });
}

Result<> check(Settings& settings, const Names& operands, std::size_t most_operands) {
  if (operands.size() > most_operands)
    return fail(Fault::Invalid, fmt::format("'{}' belongs to no option", operands[most_operands]),
                "see gangway import --help");
  if (settings.into.empty() && (!settings.jobs.empty() || !settings.usage.empty() || settings.next_job != 0 ||
                                settings.editable_accounts))
    return fail(Fault::Invalid, "jobs, usage, the next id and editable accounts go into a cluster's store",
                "name its directory with --into DIR");
  if (!settings.since.empty() && !settings.ask)
    return fail(Fault::Invalid, "--since is for --ask", "leave it out");
  const bool is_clusters = settings.output.empty() && !settings.into.empty();
  if (settings.output.empty())
    settings.output = is_clusters ? settings.into + "/gangway.yaml" : "gangway.yaml";
  if (is_clusters || settings.force || ::access(settings.output.c_str(), F_OK) != 0) return {};
  return fail(Fault::Invalid, settings.output + " exists",
              "name another file with -o, or replace it with --force");
}

// Returns what it did. A later import into a cluster, for the jobs since, leaves its edited file alone.
Result<std::string> write_policy(const Settings& settings, Site& site) {
  if (!settings.force && ::access(settings.output.c_str(), F_OK) == 0)
    return fmt::format("Kept {} as it is; --force would replace it.", settings.output);
  const std::string path = os::link_target(settings.output).value_or(settings.output);
  if (auto written = os::replace_file(path, importer::policy_text(site), 0644); !written)
    return fail(written.error());
  if (const auto policy = config::read_policy_file(path); !policy) {
    site.ledger.unreadable(policy.error().place.empty() ? path : policy.error().place, policy.error().problem,
                           policy.error().fault == Fault::TooLarge
                               ? "keep the accounts out of it with --editable-accounts"
                               : policy.error().fix);
    return fmt::format("Wrote {}, which needs an edit before a controller will take it.", settings.output);
  }
  return fmt::format("Wrote {}.", settings.output);
}

Result<Names> write_cluster(const Settings& settings, Site& site, Past& past) {
  auto directory = directory_from({settings.into});
  auto writer = directory.and_then([&](const auto&) { return prepare_directory(*directory); }).and_then([&] {
    return importer::PastWriter::open(*directory);
  });
  if (!writer) return fail(writer.error());
  if (settings.editable_accounts) writer->take_accounts(site.policy);
  const Result<std::string> written = write_policy(settings, site);
  if (!written) return fail(written.error());
  if (past.usage) {
    auto usage = importer::read_slurm_usage(site, *past.usage, os::now());
    if (!usage) return fail(usage.error());
    writer->add(std::move(*usage),
                !config::read_policy_file(settings.output).value_or(site.policy).accounts.empty());
  }
  if (past.jobs) {
    if (auto read =
            importer::read_slurm_jobs(site, *past.jobs, [&](Job job) { return writer->add(std::move(job)); });
        !read)
      return fail(read.error());
  }
  site.next_job = std::max(site.next_job, JobId{settings.next_job});
  return writer->finish(site).map([&](Names done) {
    done.insert(done.begin(), *written);
    return done;
  });
}

void print_help() {
  print(fmt::format("{}\n{}\nFor Slurm:\n{}\nFor PBS:\n{}", kUsage, option_help(kSharedOptions),
                    option_help(kSlurmOptions), option_help(kPbsOptions)));
}

Result<> run(int argc, char** argv) {
  const std::string_view source = argc > 1 ? argv[1] : "";
  const bool is_slurm = source == "slurm";
  if (source == "--help" || source == "-h") return print_help(), Result<>{};
  if (!is_slurm && source != "pbs")
    return fail(Fault::Invalid, "name what to import, slurm or pbs", "see gangway import --help");
  std::vector<Option<Settings>> options{kSharedOptions.begin(), kSharedOptions.end()};
  for (const auto& own : is_slurm ? std::span<const Option<Settings>>{kSlurmOptions} : kPbsOptions)
    options.push_back(own);
  Settings settings;
  const auto operands = read_options(argc - 1, argv + 1, options, settings);
  if (!operands) return fail(operands.error());
  if (settings.help) return print_help(), Result<>{};
  if (auto checked = check(settings, *operands, is_slurm ? 1 : 0); !checked) return checked;

  Site site;
  Past past;
  if (auto read = is_slurm ? read_slurm(settings, *operands, site, past) : read_pbs(settings, site); !read)
    return read;
  site.ledger.close();
  const Result<Names> done =
      settings.into.empty()
          ? write_policy(settings, site).map([](std::string one) { return Names{std::move(one)}; })
          : write_cluster(settings, site, past);
  if (!done) return fail(done.error());
  settings.json ? print_json_report(site.ledger, *done) : print_report(site.ledger, *done, settings.verbose);
  if (site.ledger.count(importer::Verdict::Unreadable) == 0) return {};
  return fail(Fault::Invalid, "some lines could not be read", "mend them and import again, with --force");
}

}  // namespace

int import_main(int argc, char** argv) { return exit_status("gangway import", run(argc, argv)); }

}  // namespace gangway::cli
