#include "cli/host/join.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/host/commands.h"
#include "cli/host/exchange.h"
#include "cli/host/services.h"
#include "cli/native/up_daemons.h"
#include "cli/native/up_directory.h"
#include "model/policy_syntax.h"
#include "os/files.h"
#include "os/host_name.h"

namespace gangway::cli {
namespace {

using Value = std::string_view;

constexpr std::string_view kUsage = R"(Usage: gangway join CONTROLLER TOKEN [DIR] [OPTION...]

Makes this host a node of the cluster that printed the line, and starts its agent. The token
says whether it is a compute node or a login node; `-` reads it from standard input, where
other users cannot see it. Run again, it changes the settings that are given.
DIR defaults to $GANGWAY_DIR, else to /var/lib/gangway.

)";

// The key is kept until the answer has come, so that asking again does not look like a second host.
Result<agent::JoinedHost> enrol(const os::ClusterDirectory& directory, const agent::HostSettings& settings,
                                const std::string& name, const std::string& token) {
  const std::string key_path = directory.state() + "/joining.pem";
  const std::string key = os::read_file(key_path).value_or(net::new_key());
  const Result<wire::Admission> admission = os::replace_file(key_path, key, 0600).and_then([&] {
    return ask_controller(net::TlsContext::without_credentials(), settings.controller,
                          {.pin = token.substr(0, token.find('.'))},
                          wire::Join{token, name, net::public_half(key)});
  });
  if (!admission && admission.error().fault == Fault::Denied) ::unlink(key_path.c_str());
  if (!admission) return fail(admission.error());
  const net::Credentials credentials{key, admission->certificate, admission->authority};
  return settings.save(directory)
      .and_then([&] { return credentials.save(directory.credentials()); })
      .and_then([&] {
        ::unlink(key_path.c_str());
        return agent::JoinedHost::of(settings, credentials);
      });
}

agent::HostSettings with_given(agent::HostSettings settings, const HostOptions& options) {
  const agent::HostSettings& given = options.settings;
  settings.controller = given.controller;
  if (!given.address.empty()) settings.address = given.address;
  if (options.names_port || given.port != os::kAgentPort) settings.port = given.port;
  for (const auto size :
       {&agent::HostSettings::cpus, &agent::HostSettings::memory_mib, &agent::HostSettings::gpus}) {
    if (given.*size) settings.*size = given.*size;
  }
  return settings;
}

Result<std::string> token_from(const std::string& typed) {
  Result<std::string> text = typed == "-" ? os::read_all(STDIN_FILENO, "the token", 4096) : typed;
  if (!text) return text;
  const std::string_view token = trim(*text);
  if (split(token, '.').size() == 5 && !token.starts_with('.')) return std::string{token};
  return fail(Fault::Invalid, "that is not a whole token",
              "copy the line that `gangway init` or `gangway node invite` printed");
}

Result<> join(int argc, char** argv) {
  const auto table = host_options({
      {{"address", 0, "HOST",
        "where other hosts reach this one (default: the address that reaches the controller)"},
       [](HostOptions& o, Value value) { return o.settings.set("address", value); }},
  });
  HostOptions options;
  const auto operands = read_options(argc, argv, table, options);
  if (!operands) return fail(operands.error());
  if (options.help) {
    print(std::string{kUsage} + option_help(table));
    return {};
  }
  if (operands->size() < 2)
    return fail(Fault::Invalid, "it needs the controller's address and a token",
                "run the line that `gangway init` or `gangway node invite` printed");
  const auto token = options.settings.set("controller", operands->front()).and_then([&] {
    return token_from((*operands)[1]);
  });
  if (!token) return fail(token.error());
  Result<os::ClusterDirectory> directory = host_directory({operands->begin() + 2, operands->end()});
  if (!directory) return fail(directory.error());
  if (auto prepared = prepare_directory(*directory); !prepared) return prepared;
  if (::access(directory->store().c_str(), F_OK) == 0 || ::access(directory->store_url().c_str(), F_OK) == 0)
    return fail(Fault::InUse, directory->root + " is a controller's directory",
                "join from another host, or name another directory");
  const Result<os::Descriptor> lock = lock_directory(*directory);
  if (!lock) return fail(lock.error());
  return join_cluster(*directory, options, *token).map([&](const net::Identity& host) {
    print_line(fmt::format("{} has joined the cluster as a {} node.", host.name, net::role_name(host.role)));
    announce_commands(*directory);
  });
}

}  // namespace

std::vector<Option<HostOptions>> host_options(std::initializer_list<Option<HostOptions>> own) {
  std::vector<Option<HostOptions>> table{own};
  table.insert(table.end(),
               {{{"name", 0, "NAME", "this node's name (default: the host's)"},
                 [](HostOptions& o, Value value) {
                   return parse_name(value).map([&](std::string name) { o.name = std::move(name); });
                 }},
                {{"port", 0, "N", "the TCP port of this node's agent (default: 7421)"},
                 [](HostOptions& o, Value value) {
                   o.names_port = true;
                   return o.settings.set("port", value);
                 }},
                {{"cpus", 0, "N", "CPUs to offer, in place of those that are found"},
                 [](HostOptions& o, Value value) { return o.settings.set("cpus", value); }},
                {{"mem", 0, "MB", "memory to offer"},
                 [](HostOptions& o, Value value) { return o.settings.set("mem", value); }},
                {{"gpus", 0, "N", "GPUs to offer"},
                 [](HostOptions& o, Value value) { return o.settings.set("gpus", value); }},
                {{"help", 'h', "", "show this help"}, [](HostOptions& o, Value) -> Result<> {
                   o.help = true;
                   return {};
                 }}});
  return table;
}

Result<net::Identity> join_cluster(const os::ClusterDirectory& directory, const HostOptions& options,
                                   const std::string& token) {
  Result<agent::JoinedHost> host = agent::JoinedHost::load(directory);
  const agent::HostSettings settings = with_given(host ? host->settings : agent::HostSettings{}, options);
  if (const auto own = settings.own_endpoint(); !own) return fail(own.error());
  const std::string name = !options.name.empty() ? options.name
                           : host                ? host->identity.name
                                                 : os::short_host_name();
  if (host && !token.starts_with(net::short_digest(host->credentials.authority))) {
    return fail(Fault::InUse,
                fmt::format("this host belongs to another cluster, whose controller is {}",
                            host->settings.controller.text()),
                fmt::format("to leave that, revoke it there, run `gangway down`, and remove {}",
                            directory.credentials()));
  }
  if (host && ask_controller(host->tls, settings.controller, {}, wire::Knock{})) {
    if (name != host->identity.name || split(token, '.').at(1) != net::role_name(host->identity.role)) {
      return fail(Fault::InUse,
                  fmt::format("this host has joined already, as the {} node {}",
                              net::role_name(host->identity.role), host->identity.name),
                  fmt::format("to change that, first run `gangway node revoke {}`", host->identity.name));
    }
    if (auto saved = settings.save(directory); !saved) return fail(saved.error());
  } else {
    host = enrol(directory, settings, name, token);
    if (!host) return fail(host.error());
  }
  std::vector<std::string> other_keepers = daemons_named(directory, "keeper-");
  if (host->identity.role == Role::Compute) std::erase(other_keepers, "keeper-" + name);
  // An agent reads its settings once. Its jobs go on without it.
  return stop_daemons(directory, daemons_named(directory, "agent-"))
      .and_then([&] { return stop_daemons(directory, other_keepers); })
      .and_then([&] { return start_agent(directory, host->identity); })
      .map([&] { return host->identity; });
}

int join_main(int argc, char** argv) { return exit_status("gangway join", join(argc, argv)); }

}  // namespace gangway::cli
