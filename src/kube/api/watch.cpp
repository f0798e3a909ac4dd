#include "kube/api/watch.h"

#include <fmt/core.h>

#include <algorithm>

#include "controller/log.h"
#include "os/clock.h"

namespace gangway::kube {
namespace {

using namespace std::chrono_literals;

constexpr int kPageSize = 250;
// A CRD that kubectl applied has all of itself in an annotation.
constexpr int kPageSizeOfDefinitions = 50;
constexpr std::chrono::seconds kWatchLength = 5min;
constexpr Duration kLatestEnd = kWatchLength + 20s;
// A watch that lasted so long was no failure.
constexpr Duration kSoundWatch = 1s;
constexpr Duration kLongestDelay = 2s;
constexpr Duration kLongestDelayWhenRefused = 15s;
// For an absent kind, when CRDs cannot be watched and when they can.
constexpr Duration kQuickPolling = 5s;
constexpr Duration kSlowPolling = 5min;

}  // namespace

bool is_optional(const Kind& kind) {
  const bool is_built_in = kind.group.find('.') == std::string_view::npos || kind.group.ends_with(".k8s.io");
  return !is_built_in || kind.versions[0] != "v1";
}

std::string resource_name(const Kind& kind) {
  return fmt::format("{}{}{}", kind.plural, kind.group.empty() ? "" : ".", kind.group);
}

Watch::Watch(net::Loop& loop, Server& server, Calls& calls, const Kind& kind, WatchHandlers handlers,
             WatchScope scope, const Watch* definitions)
    : server_{server},
      calls_{calls},
      kind_{kind},
      handlers_{std::move(handlers)},
      scope_{std::move(scope)},
      definitions_{definitions},
      connection_{loop, server.route()},
      delay_{loop} {
  list();
}

void Watch::definition_changed() {
  // The server closes the watches of a CRD that changes, so one that is under way needs no help.
  expects_definition_ = true;
  backoff_.reset();
  if (waits_to_list_) list_later(kLongestDelay);
}

bool Watch::is_told_of_definitions() const {
  return definitions_ != nullptr && !definitions_->served_version().empty();
}

Request Watch::request(std::string_view version, const std::string& query) const {
  Request made{.target = collection_path(kind_, version, scope_.name_space) + '?' + query};
  if (!scope_.field_selector.empty()) made.target += "&fieldSelector=" + escaped(scope_.field_selector);
  if (&kind_ == &kDefinition) {
    made.accept = query.starts_with("watch")
                      ? "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
                      : "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
  }
  return made;
}

void Watch::list() {
  waits_to_list_ = false;
  ++listing_;
  ask_for_page(0, {});
}

void Watch::list_later(Duration longest) {
  connection_.close();
  waits_to_list_ = true;
  delay_.after(backoff_.next(longest), [this] { list(); });
}

void Watch::ask_for_page(std::size_t choice, const std::string& continuation) {
  const std::string query =
      fmt::format("limit={}{}{}", &kind_ == &kDefinition ? kPageSizeOfDefinitions : kPageSize,
                  continuation.empty() ? "" : "&continue=", escaped(continuation));
  calls_.add_read(request(kind_.versions.at(choice), query),
                  [this, choice](const Reply& reply) { take_page(choice, reply); });
}

void Watch::take_page(std::size_t choice, const Reply& reply) {
  if (reply.status == 404) {
    const bool has_another = choice + 1 < kind_.versions.size() && !kind_.versions.at(choice + 1).empty();
    return has_another ? ask_for_page(choice + 1, {}) : on_absent();
  }
  if (reply.status == 410) return list_later(kLongestDelay);
  if (!reply.ok()) return on_refused(reply);
  const Result<Json> page = Json::parse(reply.body);
  if (!page || !page->view().at("metadata.resourceVersion").is_text()) return on_refused(reply);
  if (served_version_.empty() && !handlers_.on_listed)
    controller::log_info(fmt::format("following {}", resource_name(kind_)));
  served_version_ = kind_.versions.at(choice);
  for (const JsonView object : (*page)["items"].items()) tell_object(object);
  const JsonView metadata = (*page)["metadata"];
  if (!metadata["continue"].text().empty()) return ask_for_page(choice, metadata["continue"].string());
  resource_version_ = metadata["resourceVersion"].text();
  end_listing();
  follow();
}

void Watch::on_absent() {
  // Objects are deleted before their CRD. While some are known, a 404 may be a server that is starting.
  if (!known_.empty() && backoff_.tries() < 4) return list_later(kLongestDelay);
  if (!is_optional(kind_)) {
    server_.warn_once(resource_name(kind_),
                      fmt::format("the API server has no {}; check its address", resource_name(kind_)));
    return list_later(kLongestDelayWhenRefused);
  }
  served_version_ = {};
  ++listing_;
  end_listing();
  const Duration polling = is_told_of_definitions() ? kSlowPolling : kQuickPolling;
  // A new CRD is served a moment after it is told of.
  if (expects_definition_) return list_later(polling);
  waits_to_list_ = true;
  delay_.after(polling, [this] { list(); });
}

void Watch::on_refused(const Reply& reply) {
  const std::string name = resource_name(kind_);
  if (reply.status == 403) {
    server_.warn_once(
        name + " 403",
        fmt::format("may not read {}; give Gangway's account the RBAC rule {{apiGroups: [\"{}\"], "
                    "resources: [{}], verbs: [list, watch]}}",
                    name, kind_.group, kind_.plural));
  } else {
    server_.warn_once(fmt::format("{} {}", name, reply.status),
                      fmt::format("cannot list {}: {}; trying again", name, reply.message()));
  }
  // One kind that is forbidden, or whose conversion webhook is gone, must not hold up all the others.
  const int patience = is_told_of_definitions() ? 5 : 12;
  if (is_optional(kind_) && (reply.status == 403 || backoff_.tries() >= patience)) tell_listed();
  list_later(kLongestDelayWhenRefused);
}

void Watch::end_listing() {
  for (auto entry = known_.begin(); entry != known_.end();) {
    if (entry->second.listing == listing_) {
      ++entry;
      continue;
    }
    const std::string& key = entry->first;
    const std::size_t slash = key.find('/');
    const ObjectRef gone{&kind_, slash == std::string::npos ? "" : key.substr(0, slash),
                         key.substr(slash + 1), entry->second.uid};
    entry = known_.erase(entry);
    if (handlers_.on_removed) handlers_.on_removed(gone);
  }
  tell_listed();
}

void Watch::tell_listed() {
  if (handlers_.on_listed) std::exchange(handlers_.on_listed, nullptr)();
}

void Watch::follow() {
  followed_since_ = os::monotonic_now();
  const std::string query =
      fmt::format("watch=1&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                  kWatchLength.count(), escaped(resource_version_));
  connection_.exchange(server_.wire_text(request(served_version_, query)), kLatestEnd,
                       {.on_line = [this](std::string_view line) { take_event(line); },
                        .on_end = [this](const Result<Answer>& answer) { on_watch_end(answer); }});
}

void Watch::take_event(std::string_view line) {
  if (line.empty()) return;
  const Result<Json> event = Json::parse(line);
  const std::string_view type = event ? (*event)["type"].text("ERROR") : "ERROR";
  if (type == "ERROR") {
    if (os::monotonic_now() - followed_since_ > kSoundWatch) backoff_.reset();
    return list_later(kLongestDelayWhenRefused);
  }
  const JsonView object = (*event)["object"];
  resource_version_ = object["metadata"]["resourceVersion"].text(resource_version_);
  if (type == "DELETED") {
    const ObjectRef gone = ObjectRef::of(kind_, object);
    if (known_.erase(gone.key()) != 0 && handlers_.on_removed) handlers_.on_removed(gone);
  } else if (type != "BOOKMARK") {
    tell_object(object);
  }
}

void Watch::on_watch_end(const Result<Answer>& answer) {
  if (os::monotonic_now() - followed_since_ > kSoundWatch) backoff_.reset();
  if (server_.is_away(answer) || answer->status == 200 || answer->status == 429) {
    const Duration asked = answer ? std::min(answer->retry_after, kLongestDelayWhenRefused) : Duration{};
    return delay_.after(std::max(asked, backoff_.next(kLongestDelay)), [this] { follow(); });
  }
  if (answer->status == 403) return on_refused({answer->status, answer->body});
  list_later(kLongestDelayWhenRefused);
}

void Watch::tell_object(JsonView object) {
  ObjectRef ref = ObjectRef::of(kind_, object);
  Known& known = known_[ref.key()];
  known.listing = listing_;
  if (known.uid != ref.uid) {
    std::swap(known.uid, ref.uid);
    if (!ref.uid.empty() && handlers_.on_removed) handlers_.on_removed(ref);
  }
  if (handlers_.on_object) handlers_.on_object(object);
}

}  // namespace gangway::kube
