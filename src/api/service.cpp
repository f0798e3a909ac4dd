#include "api/service.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <future>

#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/native/json_values.h"
#include "dashboard/assets.h"
#include "model/policy_syntax.h"
#include "net/certificates.h"

namespace gangway::api {
namespace {

// A request weighs one, and one more for each MiB of its body.
constexpr std::uint64_t kMostWeightOfOneUser = 128;
constexpr std::size_t kMostKeyBytes = 255;
constexpr Duration kPatience = std::chrono::seconds{30};

unsigned status_for(Fault fault) {
  switch (fault) {
    case Fault::Invalid: return 400;
    case Fault::BadToken: return 401;
    case Fault::Denied:
    case Fault::PartitionDenied:
    case Fault::ReservationDenied: return 403;
    case Fault::Busy:
    case Fault::JobPending:
    case Fault::JobNotPending:
    case Fault::JobNotSuspended:
    case Fault::JobEnded:
    case Fault::NotRequeueable:
    case Fault::InUse:
    case Fault::Stale: return 409;
    case Fault::TooLarge: return 413;
    case Fault::System: return 500;
    case Fault::Unavailable:
    case Fault::Unreachable: return 503;
    case Fault::StoreFull: return 507;
    default: return 422;
  }
}

// What the path names is not there, as against something that the body names.
bool is_not_found(const Route& route, Fault fault) {
  const auto names = [&](std::string_view start, Fault missing) {
    return route.path.starts_with(start) && fault == missing;
  };
  return names("/jobs/{", Fault::UnknownJob) || names("/jobs/{", Fault::UnknownStep) ||
         names("/nodes/{", Fault::UnknownNode) || names("/hosts/{", Fault::UnknownNode) ||
         names("/accounts/{", Fault::UnknownAccount) || names("/reservations/{", Fault::UnknownReservation);
}

void send_problem(Connection& connection, const Error& error, unsigned status) {
  if (status == 0) status = status_for(error.fault);
  if (status == 401) connection.add_header("WWW-Authenticate", R"(Bearer realm="gangway")");
  if (status == 429 || status == 503) connection.add_header("Retry-After", "1");
  const Json problem = Json::object({{"type", "about:blank"},
                                     {"title", status_words(status)},
                                     {"status", status},
                                     {"detail", error.text()},
                                     {"code", fault_code(error.fault)},
                                     {"place", cli::text_or_null(error.place)},
                                     {"fix", cli::text_or_null(error.fix)}});
  connection.respond(status, "application/problem+json", problem.text() + '\n');
}

Result<std::string> decoded(std::string_view text, bool is_query) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(is_query && text[i] == '+' ? ' ' : text[i]);
    if (text[i] == '%') {
      const std::string_view digits = text.substr(i + 1, 2);
      if (digits.size() < 2 || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end() ||
          byte == 0) {
        return fail(Fault::Invalid, fmt::format("'{:.80}' in the address has a bad %-escape", text),
                    "write a per cent sign as %25");
      }
      i += 2;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

Result<std::string> bearer_token(const RequestHead& head) {
  const std::string given = value_in(head.headers, "authorization").value_or("");
  const std::size_t space = given.find(' ');
  if (space != std::string::npos && equal_ignoring_case(given.substr(0, space), "bearer"))
    return std::string{trim(std::string_view{given}.substr(space))};
  return fail(Fault::BadToken, "the request has no token",
              "send the header 'Authorization: Bearer TOKEN', with a token from `gangway token`");
}

void send_asset(Connection& connection, const RequestHead& head, const dashboard::Asset& asset) {
  connection.add_header("ETag", asset.etag);
  connection.add_header("Cache-Control", "no-cache");
  connection.add_header("Content-Security-Policy", dashboard::kContentSecurityPolicy);
  connection.add_header("Referrer-Policy", "no-referrer");
  connection.respond(value_in(head.headers, "if-none-match") == asset.etag ? 304 : 200, asset.content_type,
                     asset.bytes);
}

// The values of its {parts}.
std::optional<std::vector<std::string>> match(const Route& route, const std::vector<std::string>& segments) {
  const std::string path = route.whole_path();
  const std::vector<std::string_view> pattern = split(std::string_view{path}.substr(1), '/');
  if (pattern.size() != segments.size()) return std::nullopt;
  std::vector<std::string> values;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i].starts_with('{') ? segments[i].empty() : pattern[i] != segments[i]) return std::nullopt;
    if (pattern[i].starts_with('{')) values.push_back(segments[i]);
  }
  return values;
}

Result<> add_field(Call& call, const Field& field, Result<std::string> value) {
  if (value && field.type == "boolean") {
    value = (value->empty() || *value == "1" ? true
             : *value == "0"                 ? false
                                             : parse_switch(*value))
                .map([](bool is_on) { return std::string{is_on ? "true" : "false"}; });
  }
  if (!value) return fail_at(field.name, value.error());
  call.fields.emplace_back(field.name, std::move(*value));
  return {};
}

// A name that is not known is refused: a slip in a filter would otherwise choose every job.
Result<> take_fields(Call& call, const Route& route, const Pairs& query) {
  for (const auto& [name, value] : query) {
    const auto field = std::ranges::find(route.query, name, &Field::name);
    if (field == route.query.end()) return fail_at("the query", unknown_field(name, route.query).value());
    if (auto added = add_field(call, *field, value); !added) return added;
  }
  for (const Value& member : call.body.parts) {
    const auto field = std::ranges::find(route.body, member.key, &Field::name);
    if (field == route.body.end()) return fail_at("the body", unknown_field(member.key, route.body).value());
    const bool is_plain = contains(split("string boolean integer scalar [string]", ' '), field->type);
    if (!is_plain || member.kind == Value::Kind::Null) continue;
    if (auto added = add_field(call, *field, member.flat()); !added) return added;
  }
  return {};
}

}  // namespace

struct Service::Target {
  std::string path;
  std::vector<std::string> segments;
  Pairs query;

  static Result<Target> parse(std::string_view text) {
    const std::size_t mark = std::min(text.find('?'), text.size());
    Target target{std::string{text.substr(0, mark)}};
    for (const std::string_view segment :
         split(text.substr(0, mark).substr(std::min<std::size_t>(mark, 1)), '/')) {
      Result<std::string> plain = decoded(segment, false);
      if (!plain) return fail(plain.error());
      target.segments.push_back(std::move(*plain));
    }
    if (target.segments.size() > 1 && target.segments.back().empty()) target.segments.pop_back();
    for (const std::string& pair : split_list(text.substr(std::min(mark + 1, text.size())), '&')) {
      const std::size_t equals = std::min(pair.find('='), pair.size());
      const Result<std::string> name = decoded(pair.substr(0, equals), true);
      const Result<std::string> value = decoded(pair.substr(std::min(equals + 1, pair.size())), true);
      if (!name || !value) return fail((name ? value : name).error());
      target.query.emplace_back(*name, *value);
    }
    return target;
  }
};

// A request's part of what its user may have under way.
class Service::Share {
 public:
  Share(Service& service, std::uint32_t uid, std::uint64_t weight)
      : service_{service}, uid_{uid}, weight_{weight} {
    const std::scoped_lock lock{service_.mutex_};
    fits_ = (service_.weights_[uid_] += weight_) <= kMostWeightOfOneUser;
  }
  ~Share() {
    const std::scoped_lock lock{service_.mutex_};
    service_.weights_[uid_] -= weight_;
  }
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;

  [[nodiscard]] bool fits() const { return fits_; }

 private:
  Service& service_;
  std::uint32_t uid_;
  std::uint64_t weight_;
  bool fits_ = false;
};

// The controller knows a key only once it is stored, so requests with the same one take turns.
class Service::KeyTurn {
 public:
  KeyTurn(Service& service, std::string key) : service_{service}, key_{std::move(key)} {
    std::unique_lock lock{service_.mutex_};
    service_.key_freed_.wait(lock, [this] { return service_.keys_in_use_.insert(key_).second; });
  }
  ~KeyTurn() {
    const std::scoped_lock lock{service_.mutex_};
    service_.keys_in_use_.erase(key_);
    service_.key_freed_.notify_all();
  }
  KeyTurn(const KeyTurn&) = delete;
  KeyTurn& operator=(const KeyTurn&) = delete;

 private:
  Service& service_;
  std::string key_;
};

void Service::serve(Connection& connection) try {
  for (;;) {
    const Result<std::optional<RequestHead>> head = connection.read_head();
    if (head && !*head) return;
    unsigned status = 0;
    const Result<> answered = head ? answer(connection, **head, status) : fail(head.error());
    if (answered) continue;
    // A stream that stops short shows its client that it is not whole.
    if (connection.has_begun_to_answer()) return;
    send_problem(connection, answered.error(), status);
  }
} catch (const ClientGone&) {
  return;
} catch (const std::exception& failure) {
  cli::print_error(std::string{"an HTTP request has failed: "} + failure.what());
}

Result<> Service::answer(Connection& connection, const RequestHead& head, unsigned& status) {
  if (head.method == "GET" || head.method == "HEAD") {
    if (const auto asset = dashboard::find_asset(split(head.target, '?').front())) {
      send_asset(connection, head, *asset);
      return {};
    }
  }
  connection.add_header("Cache-Control", "no-store");
  const Result<std::string> token = bearer_token(head);
  if (!token) return fail(token.error());
  Client client{socket_path_};
  client.set_patience(kPatience);
  client.set_token(*token);
  const Result<wire::CallerInfo> caller = client.call(wire::DescribeCaller{});
  if (!caller) return fail(caller.error());
  const Result<Target> target = Target::parse(head.target);
  if (!target) return fail(target.error());
  if (caller->token.value().scope == TokenScope::SignIn &&
      (head.method != "POST" || target->path != std::string{kApiRoot} + "/session"))
    return fail(Fault::BadToken, "the token of a link is only for signing in",
                "get one with `gangway token`");

  const Share share{*this, caller->user.uid.value(), 1 + (head.body_bytes.value_or(kMaxBodyBytes) >> 20U)};
  if (!share.fits()) {
    status = 429;
    return fail(Fault::OverLimit, "you have too many requests under way",
                "send it again when some have ended");
  }
  connection.serve_user();
  Call call{connection, head, client, *caller};
  const bool is_view =
      target->segments.size() == 2 && target->segments[0] == "dashboard" && head.method == "GET";
  Result<> answered = is_view ? answer_view(call, *target) : answer_route(call, *target);
  status = call.status;
  return answered;
}

Result<> Service::answer_view(Call& call, const Target& target) {
  const auto promise = std::make_shared<std::promise<Result<std::string>>>();
  std::future<Result<std::string>> future = promise->get_future();
  views_.ask({.name = target.segments[1],
              .parameters = {target.query.begin(), target.query.end()},
              .user = call.caller.user.name,
              .is_operator = call.caller.is_operator},
             [promise](Result<std::string> json) { promise->set_value(std::move(json)); });
  const Result<std::string> json = future.get();
  if (!json && (json.error().fault == Fault::UnknownJob || json.error().fault == Fault::UnknownNode))
    call.status = 404;
  return json.map([&](const std::string& text) { call.connection.respond(200, kJsonType, text); });
}

Result<> Service::answer_route(Call& call, const Target& target) {
  const std::string_view method = call.head.method == "HEAD" ? "GET" : std::string_view{call.head.method};
  const Route* route = nullptr;
  std::vector<std::string> allowed;
  for (const Route& one : routes()) {
    auto values = match(one, target.segments);
    if (values) allowed.emplace_back(one.method);
    if (!values || one.method != method) continue;
    route = &one;
    call.path = std::move(*values);
    break;
  }
  if (route == nullptr) {
    call.status = allowed.empty() ? 404 : 405;
    if (!allowed.empty()) call.connection.add_header("Allow", join(allowed, ", "));
    return fail(
        Fault::Invalid, fmt::format("there is no {:.20} {:.200}", call.head.method, target.path),
        allowed.empty() ? fmt::format("see {}/openapi.json", kApiRoot) : "use " + join(allowed, " or "));
  }

  const Result<std::string> bytes = call.connection.read_body();
  Result<> taken = bytes.and_then(parse_body).and_then([&](Value body) {
    call.body = std::move(body);
    return take_fields(call, *route, target.query);
  });
  if (!taken) return taken;

  std::optional<KeyTurn> turn;
  if (const auto key = value_in(call.head.headers, "idempotency-key"); key && route->takes_idempotency_key) {
    if (key->empty() || key->size() > kMostKeyBytes)
      return fail(Fault::Invalid, fmt::format("an Idempotency-Key has from 1 to {} bytes", kMostKeyBytes));
    // A submission's answer tells whether the body was the same. Another's does not, so its body is part of
    // the key.
    call.fingerprint = net::short_digest(*bytes);
    const std::string request =
        route->status == 201 ? route->path : call.head.target + ' ' + call.fingerprint;
    // Keys of commands begin with the time.
    const std::string stem = '\xff' + net::short_digest(fmt::format("{} {}\n{}", method, request, *key));
    turn.emplace(*this, stem + call.caller.user.name);
    call.client.set_key_stem(stem);
  }
  const auto notices = std::make_shared<std::vector<std::string>>();
  call.client.on_notice([notices](const std::string& notice) { notices->push_back(notice); });
  Result<Json> reply = route->handle(call);
  turn.reset();
  if (reply && !notices->empty()) reply->set("notices", *notices);
  if (!reply) {
    if (call.status == 0 && is_not_found(*route, reply.error().fault)) call.status = 404;
    return fail(reply.error());
  }
  call.connection.is_streaming() ? call.connection.end_stream()
                                 : call.connection.respond(call.status != 0 ? call.status : route->status,
                                                           kJsonType, reply->text() + '\n');
  return {};
}

}  // namespace gangway::api
