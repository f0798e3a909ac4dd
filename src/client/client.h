#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/result.h"
#include "wire/calls.h"
#include "wire/codec.h"
#include "wire/repeated_parts.h"

namespace gangway {

// A command's blocking connection to the controller. It connects at the first call, waits out a restart, and
// sends a call again when its reply is lost, under a key that keeps it from being carried out twice.
class Client {
 public:
  // At $GANGWAY_SOCKET, else in the default cluster directory, else in the system's.
  Client();
  explicit Client(std::string socket_path);
  ~Client();
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;

  template <class Call>
  Result<typename Call::Reply> call(Call request) {
    if (auto sent = send(std::move(request)); !sent) return fail(sent.error());
    return receive<typename Call::Reply>();
  }

  // For ListJobs and ListHistory. No page is seen twice, even across a restart.
  Result<> each_page(wire::Call listing, const std::function<void(wire::JobPage&)>& visit);

  // The two halves of `call`, for callers that poll `descriptor` between them or that expect several answers.
  // A call that is still unanswered is given up, by closing its connection.
  Result<> send(wire::Call request);
  template <class Reply>
  Result<Reply> receive() {
    const Result<std::string_view> bytes = next_frame();
    if (!bytes) return fail(bytes.error());
    Result<wire::Answer<Reply>> answer = wire::decode<wire::Answer<Reply>>(*bytes);
    if (!answer) return fail(answer.error());
    if (!answer->more) end_call();
    if (!answer->notices.empty()) tell(answer->notices);
    if (answer->error) return fail(std::move(*answer->error));
    if constexpr (std::is_same_v<Reply, wire::JobPage>) wire::restore_repeated_parts(answer->reply);
    return std::move(answer->reply);
  }

  // For a caller that must not block while the controller is away. Reads what has come and, if the connection
  // is lost, tries once to connect and send the call again. True when `receive` would return at once.
  bool poll_answer();
  // To wait on before `poll_answer`. Negative while there is no connection: call `poll_answer` on a timer
  // then.
  [[nodiscard]] int descriptor() const;

  // How long to wait for a controller that is away before failing with Fault::Unreachable. It starts as
  // $GANGWAY_CONNECT_TIMEOUT seconds, else a minute. Where there is no socket, no cluster is up: no wait.
  void set_patience(Duration patience);
  [[nodiscard]] const std::string& socket_path() const;
  // From now on the calls are those of the token's user.
  void set_token(std::string token);
  // The calls that change something get keys made from this, by their order, in place of new ones. So they
  // are not carried out if the same calls were, under the same stem, by any client of this user. Empty ends
  // that.
  void set_key_stem(std::string stem);
  // Takes the site's notices, which otherwise go to standard error under the command's name.
  void on_notice(std::function<void(const std::string&)> take);

 private:
  Result<std::string_view> next_frame();
  void tell(const std::vector<std::string>& notices);
  void end_call();

  struct Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace gangway
