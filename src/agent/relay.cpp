#include "agent/relay.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "net/controller_tls.h"
#include "os/files.h"
#include "os/keeper_paths.h"
#include "wire/frame.h"
#include "wire/opening.h"
#include "wire/stream_messages.h"

namespace gangway::agent {
namespace {

namespace stream = wire::stream;

constexpr std::size_t kMostAddressBytes = 1024;
// The name only lets the controller see that the two hosts agree.
constexpr UserCaching kNameCaching;

// Each has two descriptors, and a quarter of them stay for the rest of the agent.
std::size_t room_for_passages() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  if (::setrlimit(RLIMIT_NOFILE, &limit) != 0) ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur * 3 / 8;
}

net::Channel::Handlers ignoring_all() {
  return {.on_message = [](std::string_view) {}, .on_closed = [](const Error&) {}};
}

}  // namespace

Relay::Relay(net::Loop& loop, os::ClusterDirectory directory, const JoinedHost& host, const Uplink& uplink)
    : loop_{loop},
      directory_{std::move(directory)},
      host_{host},
      uplink_{uplink},
      users_{loop, kNameCaching,
             [this] {
               for (auto next = passages_.begin(); next != passages_.end();) {
                 if (const auto passage = next++; passage->awaits_name) carry_command(passage);
               }
             }},
      most_passages_{room_for_passages()} {}

Result<> Relay::listen() {
  if (host_.identity.role == Role::Compute) {
    const Result<os::Endpoint> own = host_.settings.own_endpoint();
    Result<os::Descriptor> port = own.and_then(os::listen_tcp);
    if (!port)
      return fail(Fault::System, port.error().problem,
                  "change address or port in " + directory_.host_settings());
    stream_address_ = NodeAddress{host_.identity.name, os::local_endpoint(port->get()).value_or(*own)}.text();
    doorway_.emplace(
        loop_, std::move(*port), host_.tls, most_passages_ / 2,
        [this](net::Channel& channel, const std::string&, std::string_view opening) {
          take_stream(channel, opening);
        },
        [](const std::string&, const Error&) {});
  }
  Result<os::Descriptor> streams = os::listen_unix(directory_.relay_socket(), 0666);
  if (!streams) return fail(streams.error());
  streams_.emplace(loop_, std::move(*streams),
                   [this](os::Descriptor socket) { admit(std::move(socket), &Relay::carry_stream); });
  // On its own host the controller has this socket.
  if (::access(directory_.authority().c_str(), F_OK) == 0) return {};
  return take_commands(directory_.command_socket());
}

Result<> Relay::take_commands(const std::string& path) {
  Result<os::Descriptor> commands = os::listen_unix(path, 0666);
  if (!commands) return fail(commands.error());
  commands_.emplace(loop_, std::move(*commands), [this](os::Descriptor socket) {
    if (const auto passage = admit(std::move(socket), nullptr)) carry_command(*passage);
  });
  return {};
}

bool Relay::serves_streams() const {
  return std::ranges::any_of(passages_, [](const Passage& passage) { return !passage.user; });
}

Result<> Relay::follow(const std::vector<std::string>& controllers) {
  // An earlier leader may be frozen, and commands that lose their connection ask again.
  const std::string leader = uplink_.controller()->text();
  for (auto next = passages_.begin(); next != passages_.end();) {
    if (const auto passage = next++; !passage->controller.empty() && passage->controller != leader)
      end(passage);
  }
  if (::access(directory_.authority().c_str(), F_OK) != 0) return {};
  if (controllers.empty() ||
      controllers.front() == os::read_file(directory_.controller_address()).value_or("")) {
    commands_.reset();
    ::unlink(directory_.leader_socket().c_str());
    return {};
  }
  return net::controller_context(directory_.authority()).and_then([&](net::TlsContext tls) {
    as_controller_ = std::move(tls);
    return take_commands(directory_.leader_socket());
  });
}

void Relay::refuse(std::vector<std::string> revoked_ids) {
  revoked_ids_ = std::move(revoked_ids);
  for (auto next = passages_.begin(); next != passages_.end();) {
    const auto passage = next++;
    const net::Identity* other = passage->splice ? passage->splice->peer() : nullptr;
    if (other != nullptr && net::is_revoked(*other, revoked_ids_)) end(passage);
  }
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): a local command's passage has its user, and its channel
// until it is spliced

// As at the controller, a user may hold no more than are still free. Without `on_message` nothing is read.
std::optional<Relay::Place> Relay::admit(os::Descriptor socket,
                                         void (Relay::*on_message)(Place, std::string_view)) {
  const Result<os::PeerCredentials> user = os::peer_credentials(socket.get());
  if (!user || passages_of_user_[user->uid] + passages_.size() >= most_passages_) return std::nullopt;
  ++passages_of_user_[user->uid];
  const auto passage = passages_.emplace(passages_.end());
  passage->user = *user;
  passage->local.emplace(
      loop_, std::move(socket),
      net::Channel::Handlers{
          .on_message = [=, this](std::string_view bytes) { (this->*on_message)(passage, bytes); },
          .on_closed = [=, this](const Error&) { end(passage); },
          .on_partial =
              [=, this](std::size_t bytes) {
                if (bytes > kMostAddressBytes) end(passage);
              }});
  if (on_message == nullptr) passage->local->pause_reading(true);
  return passage;
}

void Relay::end(Place passage) {
  if (passage->user) --passages_of_user_[passage->user->uid];
  passages_.erase(passage);
}

void Relay::carry_command(Place passage) {
  const os::PeerCredentials& ids = *passage->user;
  const std::optional<std::string> name = users_.find_name(ids.uid);
  passage->awaits_name = !name;
  if (!name) return;
  if (!uplink_.controller()) return end(passage);
  passage->controller = uplink_.controller()->text();
  dial(passage, *uplink_.controller(), {},
       wire::frame(wire::Opening{wire::OpenCommand{ids.uid, ids.gid, *name}}), wire::frame_of_bytes({}));
}

void Relay::carry_stream(Place passage, std::string_view address) {
  const Result<NodeAddress> node = NodeAddress::parse(address);
  // A name would have to be looked up, and the user chose it.
  if (!node || !node->endpoint.is_numeric()) return end(passage);
  dial(passage, node->endpoint, {.role = Role::Compute, .name = node->name, .revoked = revoked_ids_}, {},
       wire::frame(stream::FromClient{stream::Left{}}));
}

void Relay::dial(Place passage, const os::Endpoint& to, net::Expected expected, const std::string& opening,
                 std::string farewell) {
  Result<os::Descriptor> socket = os::begin_connecting(to);
  if (!socket) return end(passage);
  const net::TlsContext& tls = as_controller_ && !passage->controller.empty() ? *as_controller_ : host_.tls;
  net::Channel remote{loop_, std::move(*socket), tls.connect(std::move(expected)), ignoring_all()};
  remote.send(opening);
  passage->splice.emplace(loop_, [this, passage] { end(passage); })
      .join(std::move(*passage->local), std::move(remote), std::move(farewell));
}

// NOLINTEND(bugprone-unchecked-optional-access)

void Relay::take_stream(net::Channel& channel, std::string_view opening) {
  const auto refuse = [&](Fault fault, std::string problem) {
    channel.send(
        wire::frame(stream::ToClient{stream::Refused{{.fault = fault, .problem = std::move(problem)}}}));
  };
  const net::Identity* from = channel.peer();
  if (from == nullptr || net::is_revoked(*from, revoked_ids_))
    return refuse(Fault::Denied, "this host is not part of the cluster");
  Result<stream::FromClient> message = wire::decode<stream::FromClient>(opening);
  auto* attach = message ? std::get_if<stream::Attach>(&*message) : nullptr;
  if (attach == nullptr) return refuse(Fault::Invalid, "a client must name its step first");
  Result<os::Descriptor> socket =
      os::connect_unix(os::KeeperPaths{directory_, host_.identity.name}.stream_socket);
  if (!socket || passages_.size() >= most_passages_) return;

  // The keeper would otherwise take the client for this agent, who is root.
  attach->is_relayed = true;
  net::Channel keeper{loop_, std::move(*socket), ignoring_all()};
  keeper.send(wire::frame(*message));
  const auto passage = passages_.emplace(passages_.end());
  passage->splice.emplace(loop_, [this, passage] { end(passage); })
      .join(std::move(keeper), std::move(channel), {});
}

}  // namespace gangway::agent
