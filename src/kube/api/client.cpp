#include "kube/api/client.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/api/events.h"
#include "kube/api/watch.h"
#include "os/clock.h"

namespace gangway::kube {
namespace {

// As RBAC has it.
std::string_view verb_name(Verb verb) {
  if (verb == Verb::Get) return "get";
  if (verb == Verb::Create) return "create";
  return verb == Verb::Delete ? "delete" : "patch";
}

class HttpClient final : public Client {
 public:
  HttpClient(net::Loop& loop, Access access, Route route)
      : loop_{loop}, server_{std::move(access), std::move(route)}, calls_{loop, server_}, events_{*this} {}

  void send(Call call, Urgency urgency, std::function<void(const Reply&)> done) override {
    const Kind& kind = *call.object.kind;
    Request request{call.verb, collection_path(kind, version_of(kind), call.object.name_space)};
    if (call.verb == Verb::Create && call.part.empty()) {
      call.body.set({"apiVersion"}, api_version(kind));
      call.body.set({"kind"}, kind.name);
      if (!call.object.name.empty()) call.body.set({"metadata", "name"}, call.object.name);
    } else if (!call.object.name.empty()) {
      request.target.append("/").append(escaped(call.object.name));
    }
    const std::string part = call.part.empty() ? "" : '/' + escaped(call.part);
    request.target += part;
    if (call.body.view()) request.body = call.body.serialize();
    calls_.add(std::move(request), urgency,
               [this, &kind, part, verb = call.verb, done = std::move(done)](const Reply& reply) {
                 if (!reply.ok()) log_failure(verb, kind, part, reply, done != nullptr);
                 if (done) done(reply);
               });
  }

  Result<> renew(Access access) override {
    return Route::to(access).map([&](const Route& route) { server_.renew(std::move(access), route); });
  }

  [[nodiscard]] std::string trouble() const override { return server_.trouble(); }

  [[nodiscard]] bool has_kind(const Kind& kind) const override {
    return std::ranges::any_of(watches_, [&](const auto& watch) {
      return &watch->kind() == &kind && !watch->served_version().empty();
    });
  }

  void announce(Notice notice) override { events_.announce(std::move(notice), os::now()); }

  void watch(const Kind& kind, WatchHandlers handlers, WatchScope scope) override {
    if (is_optional(kind) && !definitions_) {
      definitions_ = std::make_unique<Watch>(
          loop_, server_, calls_, kDefinition,
          WatchHandlers{.on_object = [this](JsonView object) { on_definition(object); }, .on_listed = [] {}},
          WatchScope{}, nullptr);
    }
    if (!handlers.on_listed) handlers.on_listed = [] {};
    watches_.push_back(std::make_unique<Watch>(loop_, server_, calls_, kind, std::move(handlers),
                                               std::move(scope), definitions_.get()));
  }

  [[nodiscard]] std::string api_version(const Kind& kind) const override {
    return fmt::format("{}{}{}", kind.group, kind.group.empty() ? "" : "/", version_of(kind));
  }

 private:
  // A kind that nobody watches goes by the others of its group.
  [[nodiscard]] std::string_view version_of(const Kind& kind) const {
    std::string_view version = kind.versions[0];
    if (kind.versions[1].empty()) return version;
    for (const auto& watch : watches_) {
      const std::string_view served = watch->served_version();
      if (served.empty() || watch->kind().group != kind.group || !contains(kind.versions, served)) continue;
      if (&watch->kind() == &kind) return served;
      version = served;
    }
    return version;
  }

  void on_definition(JsonView definition) {
    for (const auto& watch : watches_) {
      if (resource_name(watch->kind()) == definition.at("metadata.name").text()) watch->definition_changed();
    }
  }

  void log_failure(Verb verb, const Kind& kind, const std::string& part, const Reply& reply,
                   bool is_handled) {
    // Objects change and go while a call is on its way.
    if (reply.status == 404 || reply.status == 409) return;
    const std::string message = reply.message();
    const std::string what = fmt::format("{} {}{}", verb_name(verb), resource_name(kind), part);
    if (reply.status == 403 &&
        message.find(fmt::format("cannot {} resource", verb_name(verb))) != std::string::npos) {
      server_.warn_once(what, fmt::format("may not {}; give Gangway's account the RBAC rule {{apiGroups: "
                                          "[\"{}\"], resources: [{}{}], verbs: [{}]}}",
                                          what, kind.group, kind.plural, part, verb_name(verb)));
    } else if (!is_handled) {
      server_.warn_once(fmt::format("{} {}", what, reply.status),
                        fmt::format("cannot {}: {}", what, message));
    }
  }

  net::Loop& loop_;
  Server server_;
  Calls calls_;
  Events events_;
  std::unique_ptr<Watch> definitions_;
  std::vector<std::unique_ptr<Watch>> watches_;
};

}  // namespace

std::string Reply::message() const { return failure_message(status, body); }

Result<std::unique_ptr<Client>> Client::open(net::Loop& loop) {
  return find_access().and_then([&](Access access) { return open(loop, std::move(access)); });
}

Result<std::unique_ptr<Client>> Client::open(net::Loop& loop, Access access) {
  Result<Route> route = Route::to(access);
  if (!route) return fail(route.error());
  return std::make_unique<HttpClient>(loop, std::move(access), std::move(*route));
}

}  // namespace gangway::kube
