#include "kube/webhook/webhook.h"

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <thread>

#include <fmt/core.h>

#include "controller/log.h"
#include "kube/webhook/mutation.h"
#include "net/server_certificate.h"
#include "os/tcp_socket.h"

namespace gangway::kube {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using Clock = std::chrono::steady_clock;
using Request = http::request<http::string_body>;
using namespace std::chrono_literals;

constexpr std::uint16_t kUsualPort = 8443;
// A review has up to two objects, of at most 3 MiB each.
constexpr std::uint64_t kLargestBody = std::uint64_t{7} << 20U;
constexpr long kMostConnections = 512;
constexpr Duration kPatience = 10s;
// Past the 90 s after which the API server closes an idle connection, so that it never finds one closing.
constexpr Duration kLongestIdle = 120s;
constexpr Duration kBeat = 10s;
constexpr Duration kLongestStall = 120s;

// Asio's context frees the handle that it is given.
std::shared_ptr<asio::ssl::context> context_of(const net::ServerCertificate& certificate) {
  SSL_CTX_up_ref(certificate.context().get());
  return std::make_shared<asio::ssl::context>(certificate.context().get());
}

std::string reply(http::status status, std::string_view body, std::string_view type = "text/plain") {
  return fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n\r\n{}",
                     static_cast<unsigned>(status), std::string_view{http::obsolete_reason(status)}, type,
                     body.size(), body);
}

// What connections share. Its use count tells how many there are.
struct Site {
  std::vector<std::string> scheduler_names;
  std::atomic<Clock::time_point> last_beat;
  std::shared_ptr<const std::set<std::string>> dispatching_queues;

  [[nodiscard]] std::string answer(const Request& request) const {
    const std::string_view target = request.target();
    const std::string_view path = target.substr(0, target.find('?'));
    if (path == "/healthz" && request.method() == http::verb::get) {
      return Clock::now() - last_beat.load() < kLongestStall
                 ? reply(http::status::ok, "ok\n")
                 : reply(http::status::service_unavailable, "the scheduler has stalled\n");
    }
    if ((path != "/admit" && path != "/route") || request.method() != http::verb::post)
      return reply(http::status::not_found, "use POST /admit, POST /route or GET /healthz\n");
    const Mutation mutation{.scheduler_names = scheduler_names,
                            .routes = path == "/route",
                            .dispatching_queues = dispatching_queues};
    const auto review = Json::parse(request.body()).and_then([&](const Json& asked) {
      return mutation.mutate(asked.view());
    });
    return review ? reply(http::status::ok, review->serialize(), "application/json")
                  : reply(http::status::bad_request, review.error().text() + '\n');
  }
};

// One connection, which its pending operation keeps alive.
// NOLINTBEGIN(misc-no-recursion): each step is called by the loop
class Visit : public std::enable_shared_from_this<Visit> {
 public:
  Visit(net::Loop& loop, os::Descriptor socket, std::shared_ptr<asio::ssl::context> tls,
        std::shared_ptr<const Site> site)
      : site_{std::move(site)},
        tls_{std::move(tls)},
        stream_{loop.context().get_executor(), *tls_},
        deadline_{loop} {
    os::tune_tcp(socket.get());
    ErrorCode failure;
    // The family matters only to a socket that is yet to be opened.
    if (!stream_.next_layer().assign(Tcp::v4(), socket.get(), failure)) socket.release();
  }

  void begin() {
    close_after(kPatience);
    stream_.async_handshake(asio::ssl::stream_base::server,
                            [self = shared_from_this()](const ErrorCode& failure) {
                              if (!failure) self->read();
                            });
  }

 private:
  void close_after(Duration patience) {
    deadline_.after(patience, [this] {
      ErrorCode ignored;
      std::ignore = stream_.next_layer().close(ignored);
    });
  }

  void read() {
    parser_.emplace().body_limit(kLargestBody);
    http::async_read(
        stream_, buffer_, *parser_, [self = shared_from_this()](const ErrorCode& failure, std::size_t) {
          if (!failure)
            return self->write(self->site_->answer(self->parser_->get()), self->parser_->keep_alive());
          if (failure == http::error::body_limit)
            self->write(reply(http::status::payload_too_large, "a review has at most 7 MiB\n"), false);
        });
  }

  void write(std::string text, bool reads_on) {
    reply_ = std::move(text);
    close_after(kLongestIdle);
    asio::async_write(stream_, asio::buffer(reply_),
                      [self = shared_from_this(), reads_on](const ErrorCode& failure, std::size_t) {
                        if (!failure && reads_on) self->read();
                      });
  }

  std::shared_ptr<const Site> site_;
  std::shared_ptr<asio::ssl::context> tls_;
  asio::ssl::stream<asio::basic_stream_socket<Tcp, asio::io_context::executor_type>> stream_;
  net::Timer deadline_;
  boost::beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::string reply_;
};
// NOLINTEND(misc-no-recursion)

class HttpsWebhook final : public Webhook {
 public:
  HttpsWebhook(net::Loop& scheduler_loop, os::Descriptor listening, net::ServerCertificate certificates,
               const Options& options)
      : certificates_{std::move(certificates)},
        site_{std::make_shared<Site>(options.scheduler_names, Clock::now())},
        heart_{scheduler_loop},
        listener_{loop_, std::move(listening), [this](os::Descriptor socket) { greet(std::move(socket)); }},
        thread_{[this] { loop_.run(); }} {
    beat();
  }
  HttpsWebhook(const HttpsWebhook&) = delete;
  HttpsWebhook& operator=(const HttpsWebhook&) = delete;
  ~HttpsWebhook() override {
    loop_.post([this] { loop_.stop(); });
  }

  void set_dispatching_queues(std::set<std::string> queues) override {
    loop_.post([this, shared = std::make_shared<const std::set<std::string>>(std::move(queues))] {
      site_->dispatching_queues = shared;
    });
  }

 private:
  void beat() {
    site_->last_beat = Clock::now();
    heart_.after(kBeat, [this] { beat(); });
  }

  void greet(os::Descriptor socket) {
    if (site_.use_count() > kMostConnections) return;
    if (const auto fresh = certificates_.refresh(); !fresh)
      controller::log_warning(fresh.error().text() + "; the one before stays in use");
    std::make_shared<Visit>(loop_, std::move(socket), context_of(certificates_), site_)->begin();
  }

  net::ServerCertificate certificates_;
  std::shared_ptr<Site> site_;
  net::Timer heart_;
  net::Loop loop_;
  net::Listener listener_;
  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<Webhook>> Webhook::start(net::Loop& loop, const Options& options) {
  if (options.webhook.empty()) return nullptr;
  if (options.webhook_certificates.empty()) {
    return fail(Fault::Invalid, "the webhook has no certificate",
                "add --webhook-certificates DIR, a folder with tls.crt and tls.key");
  }
  net::ServerCertificate certificates{options.webhook_certificates, "the webhook"};
  if (const auto read = certificates.refresh(); !read) return fail(read.error());
  auto listening = os::Endpoint::parse(options.webhook, kUsualPort).and_then(os::listen_tcp);
  if (!listening) return fail(listening.error());
  return std::make_unique<HttpsWebhook>(loop, std::move(*listening), std::move(certificates), options);
}

}  // namespace gangway::kube
