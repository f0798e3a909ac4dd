#pragma once

// The connections of commands. One that is past a limit or a deadline is simply closed: its client sends the
// call again, under the same key.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>

#include "controller/shares.h"
#include "controller/user_names.h"
#include "net/certificates.h"
#include "net/loop.h"
#include "os/unix_socket.h"
#include "wire/calls.h"
#include "wire/frame.h"
#include "wire/opening.h"

namespace gangway::controller {

class Callers;
struct Screening;

template <class Reply>
std::string answer_frame(Reply reply, bool more = false) {
  return wire::frame(wire::Answer<Reply>{.more = more, .reply = std::move(reply)});
}
// It tells nothing that is not open to every user, and changes nothing.
bool is_public(const wire::Call& call);
// It serves as the answer to any call.
std::string refusal_frame(Error error);

template <class Reply>
std::string result_frame(Result<Reply> result) {
  return result ? answer_frame(std::move(*result)) : refusal_frame(std::move(result.error()));
}

// A command on another host, whose agent carries its connection.
struct Relayed {
  net::Identity host;
  std::string address;
  wire::OpenCommand user;
};

// It carries one call at a time. Once it is closed, whatever is done to it does nothing.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Callers& owner, os::Descriptor socket, const os::PeerCredentials& credentials);
  Connection(Callers& owner, net::Channel&& channel, Relayed relayed);

  [[nodiscard]] bool is_open() const { return channel_.has_value(); }
  [[nodiscard]] bool client_has_gone() const { return !channel_ || channel_->peer_has_gone(); }
  [[nodiscard]] std::uint32_t uid() const { return credentials_.uid; }
  [[nodiscard]] const Caller& caller() const { return caller_; }
  // Null for a command on this host.
  [[nodiscard]] const Relayed* relayed() const { return relayed_.get(); }
  // Null unless the caller is known by a token.
  [[nodiscard]] const Token* token() const { return token_.get(); }
  // Otherwise a closed connection may be the network's fault, and its client still there.
  [[nodiscard]] bool close_is_final() const { return !relayed_ || has_hung_up_; }
  // The call in hand, until it is finished or the connection closes.
  [[nodiscard]] const wire::CallKey& key() const { return message_.key; }
  [[nodiscard]] std::size_t call_bytes() const { return request_bytes_; }
  wire::Call& call() { return message_.call; }
  // What the submit hook has made of the call. Null if it has not been asked.
  std::shared_ptr<Screening>& screening() { return screening_; }

  // Answers that others will follow.
  void send(std::string_view frames);
  // The last answer.
  void finish(std::string_view frames);
  void refuse(Error error) { finish(refusal_frame(std::move(error))); }
  // The client hears why there is no answer yet, and waits on for as long as its patience lasts.
  void say_waiting(Error why);
  // In a later turn, once the client has taken all that was sent.
  void when_drained(std::function<void()> then);
  // The call may take as long as a job does. Closes the connection, and is false, if too many others wait.
  bool begin_waiting();
  // Called if the connection closes before the call is finished.
  void on_gone(std::function<void()> then) { on_gone_ = std::move(then); }
  void close();

 private:
  friend class Callers;

  net::Channel::Handlers handlers();
  void receive(std::string_view bytes);
  Result<> take_token();
  void identify();
  void identified(const Caller& caller);
  bool resize_request(std::size_t bytes);
  void drained();

  Callers& owner_;
  os::PeerCredentials credentials_;
  std::unique_ptr<Relayed> relayed_;
  std::unique_ptr<Token> token_;
  bool has_hung_up_ = false;
  Caller caller_;
  wire::ClientMessage message_;
  std::shared_ptr<Screening> screening_;
  std::size_t request_bytes_ = 0;
  bool has_call_ = false;
  bool is_waiting_ = false;
  int stalled_sweeps_ = 0;
  std::function<void()> on_drained_;
  std::function<void()> on_gone_;
  std::optional<net::Channel> channel_;
};

using Peer = std::shared_ptr<Connection>;

class Callers {
 public:
  // A connection is closed after three sweeps in which its client neither sent a whole call nor took a whole
  // answer.
  Callers(net::Loop& loop, Shares& shares, UserNames& names, Duration sweep_interval,
          std::function<void(const Peer&)> on_call);
  // Closes every connection, which does not count as its client's going.
  ~Callers();

  void accept(os::Descriptor socket);
  void accept(net::Channel&& channel, Relayed relayed);
  using TokenCheck = std::function<Result<Token>(std::string_view secret, const wire::Call& call)>;
  void check_tokens_with(TokenCheck check) { check_token_ = std::move(check); }
  // Closes any other connection that has this one's call in hand.
  void close_twins(const Peer& peer);

 private:
  friend class Connection;

  void sweep_later();
  void sweep();

  net::Loop& loop_;
  Shares& shares_;
  UserNames& names_;
  Duration sweep_interval_;
  std::function<void(const Peer&)> on_call_;
  TokenCheck check_token_;
  std::unordered_set<Peer> connections_;
  net::Timer sweep_timer_;
  bool sweep_is_due_ = false;
};

}  // namespace gangway::controller
