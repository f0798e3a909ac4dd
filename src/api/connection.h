#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "os/descriptor.h"

struct ssl_ctx_st;

namespace gangway::api {

inline constexpr std::size_t kMaxBodyBytes = std::size_t{16} << 20U;

// Names with values, in their order.
using Pairs = std::vector<std::pair<std::string, std::string>>;
// The last one's.
std::optional<std::string> value_in(const Pairs& pairs, std::string_view name);

struct RequestHead {
  std::string method;
  std::string target;
  // With names in lower case.
  Pairs headers;
  // Empty for one that comes in chunks.
  std::optional<std::uint64_t> body_bytes;
};

// Thrown by whatever writes, when the client has gone or has taken nothing for too long.
struct ClientGone {};

// HTTP/1.1, over TLS or not. It blocks, and belongs to one thread.
class Connection {
 public:
  // `tls` may be null.
  Connection(os::Descriptor socket, ssl_ctx_st* tls);
  ~Connection();

  // These three are for any thread. The deadline is on the monotonic clock.
  [[nodiscard]] Duration deadline() const { return deadline_; }
  [[nodiscard]] bool is_serving_user() const { return is_serving_user_; }
  void cut() const;

  // Empty when no more requests will come.
  Result<std::optional<RequestHead>> read_head();
  // Until the next request, the connection is not given up for another.
  void serve_user() { is_serving_user_ = true; }
  Result<std::string> read_body();
  [[nodiscard]] bool client_has_gone() const;

  // For the next response. The value is never a user's text.
  void add_header(std::string_view name, std::string_view value);
  void respond(unsigned status, std::string_view type, std::string_view body);

  // A response of unknown length. Until some of it has left, `respond` may take its place.
  void begin_stream(std::string_view type);
  void write(std::string_view text);
  void flush();
  void end_stream();
  [[nodiscard]] bool is_streaming() const { return !stream_type_.empty(); }
  [[nodiscard]] bool has_begun_to_answer() const { return has_sent_head_; }
  [[nodiscard]] bool wants_head_only() const { return wants_head_only_; }

 private:
  Result<bool> parse(bool until_done);
  bool receive();
  void send(std::string_view bytes);
  std::string head(unsigned status, std::string_view type, std::optional<std::size_t> length);
  void allow(Duration time);

  struct Inner;
  os::Descriptor socket_;
  std::unique_ptr<Inner> inner_;
  std::atomic<Duration> deadline_;
  std::atomic<bool> is_serving_user_ = false;
  std::string input_;
  std::string headers_;
  std::string stream_type_;
  std::string unsent_;
  bool is_first_ = true;
  bool goes_on_ = true;
  bool takes_chunks_ = true;
  bool wants_head_only_ = false;
  bool has_sent_head_ = false;
};

// "Not Found".
std::string_view status_words(unsigned status);

}  // namespace gangway::api
