#include "api/connection.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/text.h"
#include "os/clock.h"
#include "os/tcp_socket.h"

namespace gangway::api {
namespace {

namespace http = boost::beast::http;
using namespace std::chrono_literals;

constexpr std::uint32_t kMaxHeadBytes = 32U << 10U;
constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;
constexpr Duration kTimeForFirstHead = 10s;
// Past the minute between Prometheus's scrapes, and for which proxies keep a connection.
constexpr Duration kLongestIdle = 75s;
constexpr Duration kTimeForBody = 120s;
constexpr Duration kTimeForBlock = 30s;
constexpr Duration kTimeToLinger = 2s;

tl::unexpected<Error> body_too_large() {
  return fail(Fault::TooLarge, fmt::format("the body is past the limit of {} MiB", kMaxBodyBytes >> 20U),
              "send less at once");
}

}  // namespace

struct Connection::Inner {
  std::unique_ptr<SSL, void (*)(SSL*)> tls{nullptr, SSL_free};
  std::optional<http::request_parser<http::string_body>> parser;
};

std::optional<std::string> value_in(const Pairs& pairs, std::string_view name) {
  for (auto pair = pairs.rbegin(); pair != pairs.rend(); ++pair) {
    if (pair->first == name) return pair->second;
  }
  return std::nullopt;
}

std::string_view status_words(unsigned status) { return http::obsolete_reason(http::int_to_status(status)); }

Connection::Connection(os::Descriptor socket, ssl_ctx_st* tls)
    : socket_{std::move(socket)},
      inner_{std::make_unique<Inner>()},
      deadline_{os::monotonic_now() + kTimeForFirstHead} {
  os::tune_tcp(socket_.get());
  if (tls == nullptr) return;
  inner_->tls.reset(SSL_new(tls));
  SSL_set_fd(inner_->tls.get(), socket_.get());
  SSL_set_accept_state(inner_->tls.get());
}

Connection::~Connection() = default;

void Connection::cut() const { ::shutdown(socket_.get(), SHUT_RDWR); }

void Connection::allow(Duration time) {
  deadline_ = time == kUnlimited ? kUnlimited : os::monotonic_now() + time;
}

bool Connection::client_has_gone() const {
  pollfd watched{.fd = socket_.get(), .events = POLLRDHUP};
  return ::poll(&watched, 1, 0) > 0;
}

bool Connection::receive() {
  std::array<char, kBlockBytes> block;  // NOLINT(*-member-init)
  ERR_clear_error();
  const ssize_t count = inner_->tls ? SSL_read(inner_->tls.get(), block.data(), block.size())
                                    : ::read(socket_.get(), block.data(), block.size());
  if (count > 0) input_.append(block.data(), static_cast<std::size_t>(count));
  return count > 0;
}

void Connection::send(std::string_view bytes) {
  for (std::size_t sent = 0; sent < bytes.size(); sent += kBlockBytes) {
    const std::string_view block = bytes.substr(sent, kBlockBytes);
    allow(kTimeForBlock);
    if (inner_->tls ? SSL_write(inner_->tls.get(), block.data(), static_cast<int>(block.size())) <= 0
                    : !os::write_all(socket_.get(), block)) {
      throw ClientGone{};
    }
  }
  allow(kUnlimited);
}

// False if the connection ends first.
Result<bool> Connection::parse(bool until_done) {
  auto& parser = *inner_->parser;
  while (until_done ? !parser.is_done() : !parser.is_header_done()) {
    boost::system::error_code failure = http::error::need_more;
    if (!input_.empty()) {
      failure = {};
      input_.erase(0, parser.put(boost::asio::const_buffer{input_.data(), input_.size()}, failure));
    }
    if (failure == http::error::body_limit) return body_too_large();
    if (failure == http::error::header_limit ||
        (failure == http::error::need_more && input_.size() > kMaxHeadBytes))
      return fail(Fault::TooLarge,
                  fmt::format("the headers are past the limit of {} KiB", kMaxHeadBytes >> 10U));
    if (failure && failure != http::error::need_more)
      return fail(Fault::Invalid, "this is not an HTTP/1.1 request: " + failure.message());
    if (failure && !receive()) return false;
  }
  allow(kUnlimited);
  return true;
}

Result<std::optional<RequestHead>> Connection::read_head() {
  is_serving_user_ = false;
  if (!goes_on_) {
    // To close with a body unread would reset the connection, and could cost the client the answer.
    allow(kTimeToLinger);
    if (inner_->tls) SSL_shutdown(inner_->tls.get());
    ::shutdown(socket_.get(), SHUT_WR);
    while (receive()) input_.clear();
    return std::nullopt;
  }
  if (!std::exchange(is_first_, false)) allow(kLongestIdle);
  has_sent_head_ = wants_head_only_ = goes_on_ = false;
  auto& parser = inner_->parser.emplace();
  parser.header_limit(kMaxHeadBytes);
  parser.body_limit(kMaxBodyBytes);
  const Result<bool> parsed = parse(false);
  if (!parsed) return fail(parsed.error());
  if (!*parsed) return std::nullopt;

  const auto& request = parser.get();
  RequestHead head{std::string{request.method_string()}, std::string{request.target()}};
  for (const auto& field : request) head.headers.emplace_back(lower_case(field.name_string()), field.value());
  if (!parser.chunked()) head.body_bytes = parser.content_length().value_or(0);
  takes_chunks_ = request.version() >= 11;
  goes_on_ = takes_chunks_ && parser.keep_alive();
  wants_head_only_ = request.method() == http::verb::head;
  return head;
}

Result<std::string> Connection::read_body() {
  auto& parser = *inner_->parser;
  if (!parser.is_done() && equal_ignoring_case(parser.get()[http::field::expect], "100-continue"))
    send("HTTP/1.1 100 Continue\r\n\r\n");
  allow(kTimeForBody);
  parser.eager(true);
  const Result<bool> parsed = parse(true);
  if (!parsed) return fail(parsed.error());
  if (!*parsed) throw ClientGone{};
  return std::move(parser.get().body());
}

void Connection::add_header(std::string_view name, std::string_view value) {
  headers_ += fmt::format("{}: {}\r\n", name, value);
}

std::string Connection::head(unsigned status, std::string_view type, std::optional<std::size_t> length) {
  goes_on_ = goes_on_ && inner_->parser->is_done();
  has_sent_head_ = true;
  if (length) {
    add_header("Content-Length", std::to_string(*length));
  } else if (takes_chunks_) {
    add_header("Transfer-Encoding", "chunked");
  }
  if (!goes_on_) add_header("Connection", "close");
  return fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nX-Content-Type-Options: nosniff\r\n{}\r\n",
                     status, status_words(status), type, std::exchange(headers_, {}));
}

void Connection::respond(unsigned status, std::string_view type, std::string_view body) {
  stream_type_.clear();
  unsent_.clear();
  const bool has_no_body = wants_head_only_ || http::int_to_status(status) == http::status::not_modified;
  send(head(status, type, body.size()).append(has_no_body ? "" : body));
}

void Connection::begin_stream(std::string_view type) { stream_type_ = type; }

void Connection::write(std::string_view text) {
  unsent_ += text;
  if (unsent_.size() >= kBlockBytes) flush();
}

void Connection::flush() {
  std::string bytes = has_sent_head_ ? "" : head(200, stream_type_, std::nullopt);
  if (!unsent_.empty() && !wants_head_only_)
    bytes += takes_chunks_ ? fmt::format("{:x}\r\n{}\r\n", unsent_.size(), unsent_) : unsent_;
  unsent_.clear();
  send(bytes);
}

void Connection::end_stream() {
  if (!has_sent_head_) return respond(200, std::string{stream_type_}, std::string{unsent_});
  flush();
  stream_type_.clear();
  if (takes_chunks_ && !wants_head_only_) send("0\r\n\r\n");
}

}  // namespace gangway::api
