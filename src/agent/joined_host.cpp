#include "agent/joined_host.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "os/files.h"

namespace gangway::agent {
namespace {

struct Size {
  std::string_view key;
  std::optional<std::uint32_t> HostSettings::* member;
  std::uint32_t least;
};

constexpr std::array kSizes{Size{"cpus", &HostSettings::cpus, 1}, Size{"mem", &HostSettings::memory_mib, 1},
                            Size{"gpus", &HostSettings::gpus, 0}};

}  // namespace

Result<> HostSettings::set(std::string_view key, std::string_view value) {
  if (key == "controller")
    return os::Endpoint::parse(value, os::kControllerPort).map([&](os::Endpoint at) {
      controller = std::move(at);
    });
  if (key == "address") {
    if (value.starts_with("0.0.0.0") || value == "::" || value.starts_with("[::]"))
      return fail(Fault::Invalid, fmt::format("other hosts cannot reach '{:.80}'", value),
                  "give one address of this host");
    return os::Endpoint::parse(value, port).map([&](os::Endpoint at) {
      address = std::move(at.host);
      port = at.port;
    });
  }
  const auto* size = std::ranges::find(kSizes, key, &Size::key);
  if (size == kSizes.end() && key != "port")
    return fail(Fault::Invalid, fmt::format("'{:.80}' is not a key", key),
                "use controller, address, port, cpus, mem or gpus");
  const auto number = parse_number<std::uint32_t>(value);
  const std::uint32_t least = size == kSizes.end() ? 0 : size->least;
  const std::uint32_t most = size == kSizes.end() ? UINT16_MAX : 1U << 30U;
  if (!number || *number < least || *number > most) {
    return fail(Fault::Invalid, fmt::format("{}: '{:.80}' is not a number in range", key, value),
                fmt::format("write a whole number from {} to {}", least, most));
  }
  if (size == kSizes.end()) {
    port = static_cast<std::uint16_t>(*number);
  } else {
    this->*size->member = number;
  }
  return {};
}

Result<HostSettings> HostSettings::load(const os::ClusterDirectory& directory) {
  const Result<std::string> text = os::read_file(directory.host_settings());
  if (!text) return fail(text.error());
  HostSettings settings;
  int line_number = 0;
  for (const std::string_view line : split(*text, '\n')) {
    ++line_number;
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    const std::size_t equals = std::min(line.find('='), line.size());
    Result<> read =
        settings.set(trim(line.substr(0, equals)), trim(line.substr(std::min(equals + 1, line.size()))));
    if (read) continue;
    read.error().place = fmt::format("{}:{}", directory.host_settings(), line_number);
    return fail(read.error());
  }
  if (!settings.controller.host.empty()) return settings;
  return fail({.place = directory.host_settings(),
               .problem = "it names no controller",
               .fix = "add controller=HOST:PORT"});
}

Result<> HostSettings::save(const os::ClusterDirectory& directory) const {
  std::string text = fmt::format("controller={}\nport={}\n", controller.text(), port);
  if (!address.empty()) text += fmt::format("address={}\n", address);
  for (const Size& size : kSizes) {
    if (const auto& value = this->*size.member) text += fmt::format("{}={}\n", size.key, *value);
  }
  return os::replace_file(directory.host_settings(), text, 0600);
}

// In numbers, so that no agent has to ask a name service while it relays.
Result<os::Endpoint> HostSettings::own_endpoint() const {
  if (!address.empty()) return os::resolve({address, port});
  return os::own_address_towards(controller).map([&](std::string own) {
    return os::Endpoint{std::move(own), port};
  });
}

bool JoinedHost::is_in(const os::ClusterDirectory& directory) {
  return ::access(directory.credentials().c_str(), F_OK) == 0;
}

Result<JoinedHost> JoinedHost::load(const os::ClusterDirectory& directory) {
  return HostSettings::load(directory).and_then([&](const HostSettings& settings) {
    return net::Credentials::load(directory.credentials()).and_then([&](net::Credentials credentials) {
      return of(settings, std::move(credentials));
    });
  });
}

Result<JoinedHost> JoinedHost::of(HostSettings settings, net::Credentials credentials) {
  Result<net::Identity> identity = net::identity_in(credentials.certificate);
  if (!identity) return fail(identity.error());
  return net::TlsContext::with(credentials).map([&](net::TlsContext tls) {
    return JoinedHost{std::move(settings), std::move(credentials), std::move(*identity), std::move(tls)};
  });
}

Result<NodeAddress> NodeAddress::parse(std::string_view text) {
  const std::size_t at = text.rfind('@');
  return os::Endpoint::parse(text.substr(at + 1), os::kAgentPort).map([&](os::Endpoint endpoint) {
    return NodeAddress{std::string{text.substr(0, at)}, std::move(endpoint)};
  });
}

}  // namespace gangway::agent
