#include "kube/api/server.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "base/text.h"
#include "base/version.h"
#include "controller/log.h"
#include "os/clock.h"

namespace gangway::kube {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstDelay = 100ms;
constexpr Duration kTokenAge = 1min;
constexpr std::size_t kMostTopics = 1000;

// The method, and the body's type.
std::pair<std::string_view, std::string_view> http_words(Verb verb) {
  switch (verb) {
    case Verb::Get: break;
    case Verb::Create: return {"POST", "json"};
    case Verb::Delete: return {"DELETE", "json"};
    case Verb::MergePatch: return {"PATCH", "merge-patch+json"};
    case Verb::JsonPatch: return {"PATCH", "json-patch+json"};
    case Verb::StrategicPatch: return {"PATCH", "strategic-merge-patch+json"};
  }
  return {"GET", "json"};
}

std::string fixed_headers(const Access& access) {
  return fmt::format("Host: {}\r\nUser-Agent: gangway/{}\r\n", access.endpoint.text(), version());
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const unsigned char letter : text) {
    if (std::isalnum(letter) != 0 || letter == '-' || letter == '.' || letter == '_') {
      result += static_cast<char>(letter);
    } else {
      result += fmt::format("%{:02X}", letter);
    }
  }
  return result;
}

std::string collection_path(const Kind& kind, std::string_view version, std::string_view name_space) {
  return fmt::format("{}{}/{}{}{}/{}", kind.group.empty() ? "/api" : "/apis/", kind.group, version,
                     name_space.empty() ? "" : "/namespaces/", escaped(name_space), kind.plural);
}

std::string failure_message(int status, std::string_view body) {
  const Result<Json> parsed = Json::parse(body);
  if (parsed && (*parsed)["message"].is_text()) return (*parsed)["message"].string();
  return fmt::format("status {}{}{:.200}", status, trim(body).empty() ? "" : ": ", trim(body));
}

Duration Backoff::next(Duration longest) {
  static std::minstd_rand chance{std::random_device{}()};
  const Duration delay = std::min(kFirstDelay * (1 << std::min(tries_++, 16)), longest);
  return delay - delay * static_cast<int>(chance() % 25) / 100;
}

Server::Server(Access access, Route route)
    : access_{std::move(access)},
      route_{std::move(route)},
      fixed_headers_{fixed_headers(access_)},
      token_read_{os::monotonic_now()} {}

void Server::renew(Access access, const Route& route) {
  access_ = std::move(access);
  route_.become(route);
  fixed_headers_ = fixed_headers(access_);
}

std::string Server::wire_text(const Request& request) {
  if (os::monotonic_now() - token_read_ >= kTokenAge) read_token_again();
  const auto [method, type] = http_words(request.verb);
  std::string text = fmt::format("{} {}{} HTTP/1.1\r\n{}Accept: {}\r\n", method, access_.prefix,
                                 request.target, fixed_headers_, request.accept);
  // As in kubectl, a token never travels in the clear.
  if (access_.uses_tls && !access_.token.empty())
    text.append("Authorization: Bearer ").append(access_.token).append("\r\n");
  if (request.verb != Verb::Get)
    text += fmt::format("Content-Type: application/{}\r\nContent-Length: {}\r\n", type, request.body.size());
  text.append("\r\n").append(request.body);
  return text;
}

void Server::read_token_again() {
  token_read_ = os::monotonic_now();
  if (access_.token_file.empty()) return;
  if (const Result<std::string> token = read_token(access_.token_file)) {
    access_.token = *token;
  } else {
    warn_once("token", token.error().text() + "; the last token stays in use");
  }
}

bool Server::is_away(const Result<Answer>& answer) {
  if (answer && answer->status != 401 && answer->status != 502 && answer->status != 503) {
    if (!std::exchange(trouble_, {}).empty()) controller::log_info("the API server answers again");
    return false;
  }
  std::string why = answer ? failure_message(answer->status, answer->body) : answer.error().problem;
  if (answer && answer->status == 401) {
    read_token_again();
    why = access_.token_file.empty() ? "it refuses the credentials (renew them, and start Gangway again)"
                                     : "it refuses the token in " + access_.token_file;
  }
  if (std::exchange(trouble_, answer && answer->status == 401 ? "it refuses the credentials" : why).empty()) {
    controller::log_warning(
        fmt::format("cannot use the API server at {}: {}; trying again", access_.server, why));
  }
  return true;
}

void Server::warn_once(const std::string& topic, std::string_view line) {
  if (topics_.size() >= kMostTopics) topics_.clear();
  if (topics_.insert(topic).second) controller::log_warning(line);
}

}  // namespace gangway::kube
