#include "kube/api/connection.h"

#include <unistd.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <limits>

#include "base/text.h"
#include "os/environment.h"

namespace gangway::kube {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Executor = asio::io_context::executor_type;
using Tcp = asio::ip::tcp;
using TcpSocket = asio::basic_stream_socket<Tcp, Executor>;
using ErrorCode = boost::system::error_code;
using namespace std::chrono_literals;

void trust_system(asio::ssl::context& tls) {
  tls.set_default_verify_paths();
  if (os::variable("SSL_CERT_FILE") || os::variable("SSL_CERT_DIR") ||
      ::access(X509_get_default_cert_file(), R_OK) == 0)
    return;
  // The OpenSSL in the portable packages does not know where each family of systems keeps its authorities.
  for (const char* bundle :
       {"/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (::access(bundle, R_OK) == 0) return tls.load_verify_file(bundle);
  }
}

constexpr std::size_t kBytesPerRead = std::size_t{16} << 10U;
// Each warning of the server is a header.
constexpr std::uint32_t kLargestHead = std::uint32_t{1} << 20U;
constexpr Duration kPatienceToConnect = 15s;
// Servers and load balancers drop idle connections after a minute or more, some without a word.
constexpr Duration kLongestIdle = 50s;

}  // namespace

struct Route::Inner {
  os::Endpoint endpoint;
  std::string server_name;
  bool uses_tls;
  asio::ssl::context tls{asio::ssl::context::tls_client};
};

Result<Route> Route::to(const Access& access) {
  Route route;
  route.inner_ = std::make_shared<std::shared_ptr<Inner>>(
      std::make_shared<Inner>(access.endpoint, access.server_name, access.uses_tls));
  asio::ssl::context& tls = (*route.inner_)->tls;
  const char* part = "certificate authority";
  try {
    SSL_CTX_set_min_proto_version(tls.native_handle(), TLS1_2_VERSION);
    // As in kubectl, an intermediate authority may be the one that is trusted.
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(tls.native_handle()), X509_V_FLAG_PARTIAL_CHAIN);
    tls.set_verify_mode(access.trusts_anyone ? asio::ssl::verify_none : asio::ssl::verify_peer);
    if (access.authorities.empty()) {
      trust_system(tls);
    } else {
      tls.add_certificate_authority(asio::buffer(access.authorities));
    }
    if (access.certificate.empty()) return route;
    part = "client certificate";
    tls.use_certificate_chain(asio::buffer(access.certificate));
    part = "client key";
    // OpenSSL would ask the terminal for a passphrase.
    tls.set_password_callback([](std::size_t, auto) { return std::string{}; });
    tls.use_private_key(asio::buffer(access.key), asio::ssl::context::pem);
  } catch (const boost::system::system_error& failure) {
    return fail(Error{.place = access.server,
                      .problem = std::string{"the "} + part + " cannot be used: " + failure.code().message(),
                      .fix = "give it in PEM format, without a passphrase"});
  }
  return route;
}

// One TCP connection. Pending operations keep it alive, and do nothing once it is closed.
class Connection::Socket : public std::enable_shared_from_this<Socket> {
 public:
  Socket(Connection& owner, std::shared_ptr<Route::Inner> route)
      : owner_{owner},
        route_{std::move(route)},
        resolver_{owner.loop_.context().get_executor()},
        stream_{owner.loop_.context().get_executor(), route_->tls},
        deadline_{owner.loop_} {}

  void exchange(std::string request, Duration patience, Handlers handlers) {
    request_ = std::move(request);
    patience_ = patience;
    handlers_ = std::move(handlers);
    parser_.emplace();
    parser_->eager(true);
    parser_->header_limit(kLargestHead);
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
    if (was_used_) return write();
    give_up_after(kPatienceToConnect);
    resolve();
  }

  void close() {
    is_closed_ = true;
    deadline_.cancel();
    resolver_.cancel();
    ErrorCode ignored;
    stream_.next_layer().close(ignored);
  }

 private:
  // A completion handler that goes on with `next` if all is well.
  auto then(auto next) {
    return [self = shared_from_this(), next](const ErrorCode& failure, const auto&... results) -> void {
      if (self->is_closed_) return;
      if (failure) return self->on_failure(failure);
      next(results...);
    };
  }

  void give_up_after(Duration patience) {
    deadline_.after(patience, [this] { shared_from_this()->finish(lost("it does not answer"), false); });
  }

  static tl::unexpected<Error> lost(std::string why) { return fail(Fault::Unreachable, std::move(why)); }

  void resolve() {
    resolver_.async_resolve(
        route_->endpoint.host, std::to_string(route_->endpoint.port), Tcp::resolver::numeric_service,
        then([this](const Tcp::resolver::results_type& addresses) { connect(addresses); }));
  }

  void connect(const Tcp::resolver::results_type& addresses) {
    asio::async_connect(stream_.next_layer(), addresses,
                        then([this](const Tcp::endpoint&) { shake_hands(); }));
  }

  void shake_hands() {
    os::tune_tcp(stream_.next_layer().native_handle());
    if (!route_->uses_tls) return write();
    const std::string& name = route_->server_name;
    if (!os::Endpoint{name}.is_numeric()) SSL_set_tlsext_host_name(stream_.native_handle(), name.c_str());
    if (SSL_set1_host(stream_.native_handle(), name.c_str()) != 1)
      return finish(lost("no certificate can have the name '" + name + "'"), false);
    stream_.async_handshake(asio::ssl::stream_base::client, then([this] { write(); }));
  }

  void write() {
    give_up_after(patience_);
    auto next = then([this](std::size_t) { read(); });
    if (route_->uses_tls) return asio::async_write(stream_, asio::buffer(request_), std::move(next));
    asio::async_write(stream_.next_layer(), asio::buffer(request_), std::move(next));
  }

  void read() {
    auto next = then([this](std::size_t count) {
      input_.commit(count);
      parse();
    });
    if (route_->uses_tls) return stream_.async_read_some(input_.prepare(kBytesPerRead), std::move(next));
    stream_.next_layer().async_read_some(input_.prepare(kBytesPerRead), std::move(next));
  }

  void parse() {
    ErrorCode failure;
    while (!failure && input_.size() > 0 && !parser_->is_done())
      input_.consume(parser_->put(input_.data(), failure));
    if (failure && failure != http::error::need_more)
      return finish(lost("its answer is not HTTP: " + failure.message()), false);
    if (handlers_.on_line && parser_->is_header_done() && parser_->get().result_int() == 200) deliver_lines();
    if (is_closed_) return;
    if (!parser_->is_done()) return read();
    finish(take_answer(), parser_->keep_alive() && input_.size() == 0);
  }

  void deliver_lines() {
    std::string& body = parser_->get().body();
    std::size_t start = 0;
    for (std::size_t end = 0; !is_closed_ && (end = body.find('\n', start)) != std::string::npos;
         start = end + 1)
      handlers_.on_line(std::string_view{body}.substr(start, end - start));
    body.erase(0, start);
  }

  Answer take_answer() {
    auto& message = parser_->get();
    const auto wait = message[http::field::retry_after];
    return {static_cast<int>(message.result_int()), std::move(message.body()),
            std::chrono::seconds{parse_number<std::uint16_t>({wait.data(), wait.size()}).value_or(0)}};
  }

  void on_failure(const ErrorCode& failure) {
    if (was_used_ && !parser_->got_some()) {
      // The server had closed it while it was idle.
      owner_.close();
      return owner_.exchange(std::move(request_), patience_, std::move(handlers_));
    }
    const bool is_end = failure == asio::error::eof || failure == asio::ssl::error::stream_truncated;
    if (is_end && parser_->is_header_done() && parser_->need_eof()) return finish(take_answer(), false);
    if (is_end) return finish(lost("the connection has closed"), false);
    const long verdict = SSL_get_verify_result(stream_.native_handle());
    if (verdict == X509_V_OK || failure.category() != asio::error::get_ssl_category())
      return finish(lost(failure.message()), false);
    finish(lost(std::string{"its certificate is refused: "} + X509_verify_cert_error_string(verdict)), false);
  }

  void finish(Result<Answer> answer, bool stays_open) {
    was_used_ = true;
    if (stays_open) {
      deadline_.after(kLongestIdle, [this] { owner_.close(); });
    } else {
      owner_.close();
    }
    std::exchange(handlers_, {}).on_end(std::move(answer));
  }

  Connection& owner_;
  std::shared_ptr<Route::Inner> route_;
  asio::ip::basic_resolver<Tcp, Executor> resolver_;
  asio::ssl::stream<TcpSocket> stream_;
  net::Timer deadline_;
  std::string request_;
  Duration patience_{};
  Handlers handlers_;
  boost::beast::flat_buffer input_;
  std::optional<http::response_parser<http::string_body>> parser_;
  bool was_used_ = false;
  bool is_closed_ = false;
};

Connection::Connection(net::Loop& loop, Route route) : loop_{loop}, route_{std::move(route)} {}
Connection::~Connection() { close(); }

void Connection::exchange(std::string request, Duration patience, Handlers handlers) {
  if (!socket_) socket_ = std::make_shared<Socket>(*this, *route_.inner_);
  socket_->exchange(std::move(request), patience, std::move(handlers));
}

void Connection::close() {
  if (socket_) std::exchange(socket_, nullptr)->close();
}

}  // namespace gangway::kube
