#include <fmt/core.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>

#include "base/shell_quoted.h"
#include "base/spoken.h"
#include "base/text.h"
#include "base/unit_syntax.h"
#include "cli/common/terminal.h"
#include "cli/host/commands.h"
#include "cli/host/join.h"
#include "cli/host/leader.h"
#include "cli/host/services.h"
#include "cli/native/http_options.h"
#include "cli/native/up_directory.h"
#include "config/config.h"
#include "config/with_listen.h"
#include "model/policy_syntax.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/host_name.h"
#include "os/pid_file.h"
#include "store/location.h"

namespace gangway::cli {
namespace {

using Value = std::string_view;

constexpr Duration kTokenLife = std::chrono::hours{1};
// This host may have far more for each CPU than those that join.
constexpr std::uint64_t kMostDefaultMib = 2048;

constexpr std::string_view kUsage = R"(Usage: gangway init [DIR] [OPTION...]

Makes this host the controller of a new cluster, starts it, and prints the line with which
other hosts join. Run again, it starts whatever is not running and prints a new line.
With --single it makes a cluster of this machine alone, for people who also log in to it.
DIR defaults to $GANGWAY_DIR, else to /var/lib/gangway.

)";

std::uint64_t default_mib_per_cpu(const agent::HostSettings& sizes) {
  struct sysinfo figures{};
  ::sysinfo(&figures);
  const std::uint64_t mib =
      sizes.memory_mib.value_or((std::uint64_t{figures.totalram} * figures.mem_unit) >> 20U);
  return std::clamp<std::uint64_t>(mib / sizes.cpus.value_or(::get_nprocs()), 1, kMostDefaultMib);
}

Result<std::string> first_config(const HostOptions& options, const std::string& listen, bool has_systemd) {
  const std::string partitions = fmt::format(R"(
partitions:
  - name: batch
    # For a job that names no memory, so that it cannot starve its neighbours.
    default_memory_per_cpu: {}M
)",
                                             default_mib_per_cpu(options.settings));
  const std::string node = options.name.empty() ? os::short_host_name() : options.name;
  Result<std::string> middle =
      options.is_single ? workstation_config(options.workstation, node, options.settings) : partitions;
  if (!middle) return middle;
  return fmt::format(R"(# Only the controller reads this file. After a change, run `scontrol reconfigure`.
cluster_name: {}
listen: "{}"
{}{})",
                     options.cluster_name, listen, *middle,
                     has_systemd ? "\nroll:\n  command: systemctl reboot\n" : "");
}

Result<> write_config(const os::ClusterDirectory& directory, const HostOptions& options,
                      const std::string& leaders_config = {}) {
  const Result<os::Endpoint> listen =
      (options.listen.empty() ? os::own_address() : options.listen).and_then([](const std::string& text) {
        return os::Endpoint::parse(text, os::kControllerPort);
      });
  if (::access(directory.config().c_str(), F_OK) != 0) {
    if (!listen) return fail(listen.error());
    const Result<std::string> text = leaders_config.empty()
                                         ? first_config(options, listen->text(), is_run_by_systemd(directory))
                                         : config::with_listen(leaders_config, listen->text());
    if (!text) return fail(text.error());
    // A wrong address must not get into the file.
    return os::listen_tcp(*listen).and_then(
        [&](const os::Descriptor&) { return os::replace_file(directory.config(), *text, 0644); });
  }
  const Result<Policy> policy = config::load_policy(directory.config());
  if (!policy) return fail(policy.error());
  const bool is_settled =
      options.listen.empty() && (policy->listen != Policy{}.listen || agent::JoinedHost::is_in(directory));
  if (is_settled || (listen && listen->text() == policy->listen))
    return options.workstation.any() ? amend_workstation_config(directory.config(), options.workstation)
                                     : Result<>{};
  if (!listen) return fail(listen.error());
  return fail({.place = directory.config(),
               .problem = fmt::format("by this file the controller listens on {}", policy->listen),
               .fix = fmt::format("write 'listen: \"{}\"' in it", listen->text())});
}

Result<> create_authority(const os::ClusterDirectory& directory, const HostOptions& options) {
  const Result<std::string> leaders_config =
      (options.store ? store::use_store(directory, *options.store) : Result<>{}).and_then([&] {
        return adopt_cluster(directory);
      });
  if (!leaders_config) return fail(leaders_config.error());
  if (::access(directory.authority().c_str(), F_OK) == 0)
    return write_config(directory, options, *leaders_config);
  if (agent::JoinedHost::is_in(directory))
    return fail(Fault::InUse, "this host has joined another cluster under " + directory.root,
                "name another directory");
  if (os::pid_file_holder(directory.pid_file("controller")))
    return fail(Fault::InUse, "a cluster of one machine is up under " + directory.root,
                "stop it with `gangway down`; its jobs and history are kept");
  return write_config(directory, options).and_then([&] {
    return os::replace_file(directory.authority(), net::Authority::create(options.cluster_name, os::now()),
                            0600);
  });
}

Result<> found_cluster(const os::ClusterDirectory& directory, HostOptions options) {
  const Result<os::Descriptor> lock = lock_directory(directory);
  if (!lock) return fail(lock.error());
  const bool is_new = ::access(directory.authority().c_str(), F_OK) != 0;
  if (auto started = create_authority(directory, options)
                         .and_then([&] { return adopt_http(directory, options.http); })
                         .and_then([&] { return start_controller(directory); });
      !started)
    return started;
  if (const auto reloaded = options.workstation.any() ? call_leader(directory, wire::Reload{}) : Done{};
      !reloaded)
    return fail(reloaded.error());
  if (is_new && !stands_by(directory) &&
      !call_leader(directory, wire::ListHosts{}).value_or(wire::Hosts{}).hosts.empty()) {
    print_error(
        "No other controller was running, and hosts call only those that they know. If this address is new "
        "to them, start one of the others, and then restart this one.");
  }

  if (const auto earlier = agent::JoinedHost::load(directory);
      earlier && earlier->identity.role == Role::Login) {
    const auto stands = [&](const wire::HostView& one) {
      return one.enrolment.id == earlier->identity.id && one.enrolment.revoked == Instant{};
    };
    options.is_login =
        options.is_login ||
        std::ranges::any_of(call_leader(directory, wire::ListHosts{}).value_or(wire::Hosts{}).hosts, stands);
  }
  const auto for_others = call_leader(directory, wire::InviteHosts{Role::Compute, kTokenLife});
  const auto for_own =
      options.is_login ? call_leader(directory, wire::InviteHosts{Role::Login, kTokenLife}) : for_others;
  if (!for_others || !for_own) return fail(for_others ? for_own.error() : for_others.error());
  const Result<net::Identity> host = options.settings.set("controller", for_own->address).and_then([&] {
    return join_cluster(directory, options, for_own->token);
  });
  if (!host) return fail(host.error());

  if (options.is_single) {
    print_error(
        fmt::format("{} is up as a cluster of one, which no other host can reach. Its settings are in {}.",
                    host->name, directory.config()));
    if (const auto info = call_leader(directory, wire::DescribeCluster{}))
      describe_workstation(info->cluster, host->name);
    announce_commands(directory);
    return {};
  }
  print_error(fmt::format("The cluster is up, with {} as {} and a {} node. Its settings are in {}.",
                          host->name, stands_by(directory) ? "a controller that stands by" : "its controller",
                          net::role_name(host->role), directory.config()));
  announce_commands(directory);
  print_error(fmt::format("To add compute nodes, run this on each as root, within {}:", spoken(kTokenLife)));
  print_line(fmt::format("gangway join {} {}", shell_quoted(for_others->address), for_others->token));
  print_error("`gangway node invite` prints a new line, and with --login one for login nodes.");
  return {};
}

Result<> settle_single(const os::ClusterDirectory& directory, HostOptions& options) {
  if (!options.is_single) {
    if (!options.workstation.any()) return {};
    return fail(
        Fault::Invalid, "what is kept back for logins, and hiding GPUs, are options of --single",
        "add that, or set reserved_cpus, reserved_memory and hide_gpus under `nodes` in gangway.yaml");
  }
  if (options.is_login)
    return fail(Fault::Invalid, "with --login no host would run jobs", "leave out that or --single");
  if (options.listen.empty())
    options.listen = config::load_policy(directory.config()).value_or(Policy{}).listen;
  if (options.listen.starts_with("127.") || options.listen.starts_with("[::1]") ||
      options.listen.starts_with("localhost:"))
    return {};
  return fail(Fault::Invalid,
              fmt::format("with --single it listens on no outside address, and {} is one", options.listen),
              "leave out --single, or use 127.0.0.1 in --address and in gangway.yaml");
}

template <bool kHides>
Result<> set_hiding(HostOptions& options, Value /*none*/) {
  options.workstation.hide_gpus = kHides;
  return {};
}

Result<> init(int argc, char** argv) {
  const auto table = host_options({
      {{"address", 0, "HOST[:PORT]",
        "where other hosts reach the controller (default: this host's first address, and 7420)"},
       [](HostOptions& o, Value value) {
         return os::Endpoint::parse(value, os::kControllerPort).map([&](const os::Endpoint& at) {
           o.listen = at.text();
         });
       }},
      {{"cluster", 0, "NAME", "the cluster's name (default: gangway)"},
       [](HostOptions& o, Value value) {
         return parse_name(value).map([&](std::string name) { o.cluster_name = std::move(name); });
       }},
      {{"store", 0, "URL", "keep the jobs in PostgreSQL; with the same URL, more hosts become controllers"},
       [](HostOptions& o, Value value) {
         return store::parse_store(value).map([&](const std::string& /*url*/) { o.store = value; });
       }},
      kHttpOption<HostOptions>,
      kHttpCertificatesOption<HostOptions>,
      {{"login", 0, "", "run no jobs on this host"},
       [](HostOptions& o, Value) -> Result<> {
         o.is_login = true;
         return {};
       }},
      {{"single", 0, "", "one workstation: listen on no outside address, and keep room for logins"},
       [](HostOptions& o, Value) -> Result<> {
         o.is_single = true;
         return {};
       }},
      {{"reserve-cpus", 0, "N",
        "--single: CPUs that jobs are kept off (default: 1 to 4, by the host's size)"},
       [](HostOptions& o, Value value) {
         return parse_whole_number(value).map(
             [&](std::uint32_t count) { o.workstation.reserved_cpus = count; });
       }},
      {{"reserve-mem", 0, "SIZE", "--single: memory that jobs do not get (default: an eighth, at most 16G)"},
       [](HostOptions& o, Value value) {
         return parse_size(value).map([&](Bytes size) { o.workstation.reserved_memory = size; });
       }},
      {{"hide-gpus", 0, "", "--single: let only jobs open the GPUs that drive no display"}, set_hiding<true>},
      {{"show-gpus", 0, "", "--single: undo that"}, set_hiding<false>},
  });
  HostOptions options;
  Result<os::ClusterDirectory> directory = read_options(argc, argv, table, options).and_then(host_directory);
  if (!directory) return fail(directory.error());
  if (options.help) {
    print(std::string{kUsage} + option_help(table));
    return {};
  }
  return settle_single(*directory, options)
      .and_then([&] { return prepare_directory(*directory); })
      .and_then([&] { return found_cluster(*directory, std::move(options)); });
}

}  // namespace

int init_main(int argc, char** argv) { return exit_status("gangway init", init(argc, argv)); }

}  // namespace gangway::cli
