#include "controller/callers.h"

#include <fmt/core.h>

#include <vector>

#include "base/overloaded.h"
#include "base/text.h"
#include "os/host_name.h"

namespace gangway::controller {
namespace {

constexpr int kMostStalledSweeps = 3;
constexpr std::size_t kMaxKeyBytes = 64;

Result<wire::ClientMessage> read_call(std::string_view bytes) {
  Result<wire::ClientMessage> message = wire::decode<wire::ClientMessage>(bytes);
  if (message && message->version != wire::kProtocolVersion) {
    return fail(Fault::Invalid,
                fmt::format("the command speaks protocol {} and the controller {}", message->version,
                            wire::kProtocolVersion),
                "use the same version of Gangway on both sides");
  }
  if (message && message->key.value.size() > kMaxKeyBytes) {
    return fail(Fault::TooLarge, fmt::format("the call's key is past the limit of {} bytes", kMaxKeyBytes));
  }
  return message;
}

}  // namespace

bool is_public(const wire::Call& call) {
  using namespace wire;
  return std::visit(
      Overloaded{[](const WatchJob& watch) { return !watch.attach; },
                 []<class Asked>(const Asked&) {
                   return std::is_same_v<Asked, ListJobs> || std::is_same_v<Asked, ListHistory> ||
                          std::is_same_v<Asked, AwaitJob> || std::is_same_v<Asked, DescribeCluster> ||
                          std::is_same_v<Asked, FindUsers> || std::is_same_v<Asked, ExplainJob> ||
                          std::is_same_v<Asked, ListShares> || std::is_same_v<Asked, ListHosts>;
                 }},
      call);
}

std::string refusal_frame(Error error) { return wire::frame(wire::Answer<Done>{.error = std::move(error)}); }

Connection::Connection(Callers& owner, os::Descriptor socket, const os::PeerCredentials& credentials)
    : owner_{owner}, credentials_{credentials} {
  channel_.emplace(owner.loop_, std::move(socket), handlers());
}

Connection::Connection(Callers& owner, net::Channel&& channel, Relayed relayed)
    : owner_{owner},
      credentials_{.uid = relayed.user.uid, .gid = relayed.user.gid},
      relayed_{std::make_unique<Relayed>(std::move(relayed))} {
  channel_.emplace(std::move(channel), handlers());
}

net::Channel::Handlers Connection::handlers() {
  return {.on_message = [this](std::string_view bytes) { receive(bytes); },
          .on_closed = [this](const Error& /*why*/) { close(); },
          .on_drained = [this] { drained(); },
          .on_partial =
              [this](std::size_t bytes) {
                if (has_call_ || !resize_request(bytes)) close();
              }};
}

void Connection::receive(std::string_view bytes) {
  has_hung_up_ = relayed_ && bytes.empty();
  // A client that sends calls and takes no answers would pile them up here.
  if (has_hung_up_ || has_call_ || channel_->backlog() > 0 || !resize_request(bytes.size())) return close();
  has_call_ = true;
  stalled_sweeps_ = 0;
  Result<wire::ClientMessage> message = read_call(bytes);
  if (!message) return refuse(std::move(message.error()));
  message_ = std::move(*message);
  if (auto taken = take_token(); !taken) return refuse(std::move(taken.error()));
  identify();
}

void Connection::identify() {
  if (!is_open()) return;
  using enum UserNames::Need;
  const bool is_from_compute_node = relayed_ && relayed_->host.role == Role::Compute;
  const UserNames::Need need = token_                     ? LiveAccount
                               : is_public(message_.call) ? Nothing
                               : is_from_compute_node     ? Groups
                                                          : Name;
  owner_.names_.identify(credentials_.uid, credentials_.gid, need,
                         [self = shared_from_this()](const Result<Caller>& caller) {
                           if (caller) return self->identified(*caller);
                           self->say_waiting(caller.error());
                           self->identify();
                         });
}

void Connection::say_waiting(Error why) {
  if (channel_ && channel_->backlog() == 0)
    send(wire::frame(wire::Answer<Done>{.error = std::move(why), .more = true}));
}

// The connection becomes the bearer's, and counts towards their share.
Result<> Connection::take_token() {
  if (!message_.token && !token_) return {};
  if (!message_.token || relayed_ || !owner_.check_token_)
    return fail(Fault::BadToken, "a token must come with each call, and on the controller's host");
  Result<Token> token = owner_.check_token_(*message_.token, message_.call);
  if (!token) return fail(token.error());
  token_ = std::make_unique<Token>(std::move(*token));
  credentials_.gid = token_->user.gid.value();
  if (token_->user.uid == uid()) return {};

  const std::size_t bytes = request_bytes_;
  resize_request(0);
  owner_.shares_.disconnected(uid());
  credentials_.uid = token_->user.uid.value();
  const bool has_room = owner_.shares_.may_connect(uid());
  owner_.shares_.connected(uid());
  if (!resize_request(bytes) || !has_room) close();
  return {};
}

void Connection::identified(const Caller& caller) {
  caller_ = caller;
  static const std::string kOwnHost = os::host_name();
  // The bearer of a token may be anywhere.
  if (!token_) caller_.host = relayed_ ? relayed_->host.name : kOwnHost;
  if (relayed_ && relayed_->host.role == Role::Compute) {
    caller_.is_administrator = false;
    caller_.compute_node = relayed_->host.name;
  }
  // A token outlives a login, and must not outlive the account or its group.
  const bool is_nameless = caller.user.name == std::to_string(uid());
  if (token_ && (caller.user.name != token_->user.name ||
                 (!is_nameless && !contains(caller.groups, caller.user.group)))) {
    return refuse(
        {.fault = Fault::BadToken,
         .problem = fmt::format("the token is for {}, whose account has gone or changed", token_->user.name),
         .fix = "get another with `gangway token`"});
  }
  if (is_open()) owner_.on_call_(shared_from_this());
}

bool Connection::resize_request(std::size_t bytes) {
  return owner_.shares_.resize_request(uid(), std::exchange(request_bytes_, bytes), bytes);
}

void Connection::send(std::string_view frames) {
  if (channel_) channel_->send(frames);
}

void Connection::finish(std::string_view frames) {
  if (!channel_) return;
  channel_->send(frames);
  std::exchange(message_, {});
  screening_.reset();
  resize_request(0);
  has_call_ = is_waiting_ = false;
  stalled_sweeps_ = 0;
  on_gone_ = nullptr;
  owner_.sweep_later();
}

void Connection::when_drained(std::function<void()> then) {
  if (!channel_) return;
  on_drained_ = std::move(then);
  if (channel_->backlog() == 0) owner_.loop_.post([self = shared_from_this()] { self->drained(); });
}

void Connection::drained() {
  const Peer self = shared_from_this();
  stalled_sweeps_ = 0;
  if (const auto then = std::exchange(on_drained_, nullptr)) then();
}

bool Connection::begin_waiting() {
  if (!is_waiting_ && !owner_.shares_.may_wait(uid())) close();
  is_waiting_ = true;
  return is_open();
}

void Connection::close() {
  if (!channel_) return;
  const Peer self = shared_from_this();
  channel_.reset();
  std::exchange(message_, {});
  screening_.reset();
  resize_request(0);
  on_drained_ = nullptr;
  owner_.shares_.disconnected(uid());
  owner_.connections_.erase(self);
  if (const auto then = std::exchange(on_gone_, nullptr)) then();
}

Callers::Callers(net::Loop& loop, Shares& shares, UserNames& names, Duration sweep_interval,
                 std::function<void(const Peer&)> on_call)
    : loop_{loop},
      shares_{shares},
      names_{names},
      sweep_interval_{sweep_interval},
      on_call_{std::move(on_call)},
      sweep_timer_{loop} {}

Callers::~Callers() {
  for (const Peer& peer : std::exchange(connections_, {})) {
    peer->on_gone(nullptr);
    peer->close();
  }
}

void Callers::accept(os::Descriptor socket) {
  const Result<os::PeerCredentials> credentials = os::peer_credentials(socket.get());
  if (!credentials || !shares_.may_connect(credentials->uid)) return;
  shares_.connected(credentials->uid);
  connections_.insert(std::make_shared<Connection>(*this, std::move(socket), *credentials));
  sweep_later();
}

void Callers::accept(net::Channel&& channel, Relayed relayed) {
  if (!shares_.may_connect(relayed.user.uid)) return;
  shares_.connected(relayed.user.uid);
  connections_.insert(std::make_shared<Connection>(*this, std::move(channel), std::move(relayed)));
  sweep_later();
}

void Callers::close_twins(const Peer& peer) {
  if (peer->key().value.empty()) return;
  std::vector<Peer> twins;
  for (const Peer& other : connections_) {
    if (other != peer && other->uid() == peer->uid() && other->key().value == peer->key().value)
      twins.push_back(other);
  }
  for (const Peer& twin : twins) twin->close();
}

void Callers::sweep_later() {
  if (!std::exchange(sweep_is_due_, true)) sweep_timer_.after(sweep_interval_, [this] { sweep(); });
}

// Sweeps are counted, not seconds, so that a stall of the controller's own is not held against its clients.
void Callers::sweep() {
  sweep_is_due_ = false;
  std::vector<Peer> stalled;
  for (const Peer& peer : connections_) {
    if (peer->is_waiting_) continue;
    sweep_later();
    const bool is_clients_turn = !peer->has_call_ || peer->channel_->backlog() > 0;
    if (is_clients_turn && ++peer->stalled_sweeps_ > kMostStalledSweeps) stalled.push_back(peer);
  }
  for (const Peer& peer : stalled) peer->close();
}

}  // namespace gangway::controller
