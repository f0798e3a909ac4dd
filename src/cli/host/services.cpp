#include "cli/host/services.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/shell_quoted.h"
#include "base/spoken.h"
#include "base/text.h"
#include "cli/common/options.h"
#include "cli/common/terminal.h"
#include "cli/host/commands.h"
#include "cli/host/leader.h"
#include "cli/native/up_daemons.h"
#include "cli/native/up_directory.h"
#include "client/client.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/paths.h"

namespace gangway::cli {
namespace {

constexpr Duration kStartLimit = std::chrono::seconds{60};

struct Unit {
  std::string_view name;
  std::string_view description;
  // Lines for its two sections.
  std::string_view order;
  std::string_view service;
};

constexpr Unit kController{"controller", "Gangway controller", "After=network-online.target\n",
                           "Restart=on-failure\n"};
// Its command for a roll may restart it, and must go on.
constexpr Unit kAgent{"agent", "Gangway agent",
                      "After=network-online.target remote-fs.target gangway-controller.service\n",
                      "Restart=on-failure\nKillMode=process\n"};
// After the agent, so that at a shutdown it stops first, while its jobs' ends can still be reported. It exits
// by itself to be upgraded.
constexpr Unit kKeeper{"keeper", "Gangway keeper, the parent of this node's jobs",
                       "After=gangway-agent.service remote-fs.target\n",
                       "Restart=always\nKillMode=mixed\nDelegate=yes\nOOMPolicy=continue\nTasksMax=infinity\n"
                       "LimitMEMLOCK=infinity\n"};

std::string unit_word(std::string_view word) {
  std::string quoted = "\"";
  for (const char c : word) {
    if (c == '"' || c == '\\') quoted += '\\';
    if (c == '%' || c == '$') quoted += c;
    quoted += c;
  }
  return quoted + '"';
}

Result<> enable(const Unit& unit, std::vector<std::string> command) {
  const std::string name = fmt::format("gangway-{}.service", unit.name);
  const std::string path = unit_directory() + '/' + name;
  command.front().insert(0, os::program_directory().value_or("") + '/');
  std::ranges::transform(command, command.begin(), unit_word);
  const std::string text = fmt::format(
      "# Gangway writes this file. Make changes with `systemctl edit`.\n"
      "[Unit]\nDescription={}\nWants=network-online.target\n{}StartLimitIntervalSec=0\n\n"
      "[Service]\nExecStart={}\n{}RestartSec=1\nLimitNOFILE=131072\n\n[Install]\nWantedBy=multi-user."
      "target\n",
      unit.description, unit.order, join(command, " "), unit.service);
  if (os::read_file(path).value_or("") != text) {
    const Result<> written =
        os::replace_file(path, text, 0644).and_then([] { return systemctl({"daemon-reload"}); });
    if (!written) return written;
  }
  return path.starts_with("/run/") ? systemctl({"start", name})
                                   : systemctl({"enable", "--quiet", "--now", name});
}

template <class IsReady>
Result<> await_daemon(const os::ClusterDirectory& directory, Daemon daemon, std::string_view what,
                      const IsReady& is_ready) {
  const bool is_unit = is_run_by_systemd(directory);
  Patience patience{kStartLimit};
  do {
    const Result<bool> alive = is_unit ? true : daemon.tend();
    if (!alive) return fail(alive.error());
    Client client{directory.command_socket()};
    client.set_patience({});
    if (*alive && is_ready(client, daemon.started())) return {};
  } while (patience.pause());
  return fail(Fault::Unreachable, fmt::format("the {} is not ready after {}", what, spoken(kStartLimit)),
              is_unit ? fmt::format("see `journalctl -u gangway-{}`", what) : "see " + daemon.log());
}

Result<> start_host(int argc, char** argv) {
  Result<os::ClusterDirectory> directory =
      read_options(argc, argv, std::span<const Option<int>>{}, argc).and_then(host_directory);
  if (!directory) return fail(directory.error());
  if (auto prepared = prepare_directory(*directory); !prepared) return prepared;
  const Result<os::Descriptor> lock = lock_directory(*directory);
  if (!lock) return fail(lock.error());
  if (::access(directory->authority().c_str(), F_OK) == 0) {
    if (auto started = start_controller(*directory); !started) return started;
  }
  return agent::JoinedHost::load(*directory)
      .and_then([&](const agent::JoinedHost& host) { return start_agent(*directory, host.identity); })
      .map([&] { print(export_lines(*directory, os::program_directory().value_or(""))); });
}

}  // namespace

Result<os::ClusterDirectory> host_directory(const std::vector<std::string>& operands) {
  if (operands.empty() && !os::variable("GANGWAY_DIR") && ::geteuid() == 0)
    return os::ClusterDirectory::of_system();
  return directory_from(operands);
}

Result<> start_controller(const os::ClusterDirectory& directory) {
  if (is_run_by_systemd(directory)) {
    if (auto enabled = enable(kController, {"gangwayd", "controller", directory.root}); !enabled)
      return enabled;
  }
  return await_daemon(directory, {directory, "controller", {"controller", directory.root}}, "controller",
                      [&](Client& client, Instant) {
                        return stands_by(directory) ||
                               client.call(wire::DescribeCluster{.with_nodes = false}).has_value();
                      });
}

Result<> start_agent(const os::ClusterDirectory& directory, const net::Identity& host) {
  if (is_run_by_systemd(directory)) {
    Result<> enabled = enable(kAgent, {"gangwayd", "agent", directory.root, "--no-keeper"});
    if (enabled && host.role == Role::Compute)
      enabled = enable(kKeeper, {"gangway-keeper", directory.root, host.name});
    if (!enabled) return enabled;
  }
  const auto is_ready = [&](Client& client, Instant started) {
    if (host.role == Role::Login) {
      const auto all = client.call(wire::ListHosts{});
      return all && std::ranges::any_of(all->hosts, [&](const auto& one) {
               return one.connected && one.enrolment.id == host.id;
             });
    }
    const auto info = client.call(wire::DescribeCluster{});
    return info && std::ranges::any_of(info->cluster.nodes, [&](const NodeView& view) {
             return view.connected && view.node.spec.name == host.name &&
                    view.node.spec.agent_started >= started;
           });
  };
  return await_daemon(directory, {directory, "agent-" + host.name, {"agent", directory.root}}, "agent",
                      is_ready);
}

void announce_commands(const os::ClusterDirectory& directory) {
  const std::string lines = export_lines(directory, os::program_directory().value_or(""));
  const bool is_for_all =
      directory.root == os::real_path(os::ClusterDirectory::of_system().root).value_or("") &&
      os::replace_file("/etc/profile.d/gangway.sh", lines, 0644);
  print_error(is_for_all ? "New logins have sbatch and the other commands. For this shell:"
                         : "To use it in a shell:");
  for (const std::string& line : split_list(lines, '\n')) print_error("  " + line);
  if (!is_run_by_systemd(directory))
    print_error(fmt::format("systemd does not run these daemons: after a reboot, run `gangway up {}`.",
                            shell_quoted(directory.root)));
}

int start_host_main(int argc, char** argv) { return exit_status("gangway up", start_host(argc, argv)); }

}  // namespace gangway::cli
