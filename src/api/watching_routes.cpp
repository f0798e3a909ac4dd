// The routes that watch the cluster: events and metrics.

#include <fmt/core.h>

#include <algorithm>

#include "api/metrics.h"
#include "api/route.h"
#include "cli/native/event_feed.h"
#include "os/clock.h"

namespace gangway::api {
namespace {

using cli::FeedItem;

constexpr std::size_t kEventsInAnswer = 10'000;
// Sooner than proxies close a silent connection.
constexpr Duration kLongestSilence = std::chrono::seconds{10};

Result<Json> stream_events(Connection& out, cli::EventFeed& feed) {
  out.add_header("X-Accel-Buffering", "no");
  out.begin_stream("text/event-stream");
  Duration spoke_at = os::monotonic_now();
  const auto send = [&](const FeedItem& item) {
    out.write(fmt::format("event: {}\nid: {}\ndata: {}\n\n", item.type(), cli::cursor_text(item.event.cursor),
                          item.json().text()));
    spoke_at = os::monotonic_now();
  };
  // The first read does not wait, so that the headers leave at once.
  for (bool waits = false; !out.wants_head_only() && !out.client_has_gone(); waits = true) {
    if (const Result<bool> read = feed.read(waits, send); !read) return fail(read.error());
    if (os::monotonic_now() - spoke_at >= kLongestSilence) send({FeedItem::Kind::Position, {feed.cursor()}});
    out.flush();
  }
  return Json{};
}

Result<Json> list_events(Connection& out, cli::EventFeed& feed) {
  out.begin_stream(kJsonType);
  out.write(R"({"events":[)");
  std::size_t count = 0;
  const auto send = [&](const FeedItem& item) {
    if (item.kind == FeedItem::Kind::Position) return;
    out.write(count++ == 0 ? "\n" : ",\n");
    out.write(item.json().text());
  };
  Result<bool> has_moved = true;
  while (has_moved && *has_moved && count < kEventsInAnswer) has_moved = feed.read(false, send);
  if (!has_moved) return fail(has_moved.error());
  out.write(fmt::format("\n],\"cursor\":\"{}\"}}\n", cli::cursor_text(feed.cursor())));
  return Json{};
}

Result<Json> events(Call& call) {
  const Result<JobFilter> filter = filter_in(call);
  if (!filter) return fail(filter.error());
  const bool has_filter = std::ranges::any_of(call.fields, [](const auto& field) {
    return field.first != "cursor" && field.first != "follow" &&
           (field.first != "me" || field.second == "true");
  });
  // A client that reconnects sends its first address again, with the header.
  std::optional<std::string> given = value_in(call.head.headers, "last-event-id");
  if (!given || given->empty()) given = call.text("cursor");
  std::optional<wire::EventCursor> cursor;
  if (given) {
    const Result<wire::EventCursor> parsed = cli::parse_cursor(*given);
    if (!parsed) return fail_at("cursor", parsed.error());
    cursor = *parsed;
  }
  cli::EventFeed feed{call.client, cursor, has_filter ? std::optional{*filter} : std::nullopt};
  return call.is_on("follow", true) ? stream_events(call.connection, feed)
                                    : list_events(call.connection, feed);
}

Result<Json> metrics(Call& call) {
  return metrics_text(call.client).map([&](const std::string& text) {
    call.connection.begin_stream("text/plain; version=0.0.4; charset=utf-8");
    call.connection.write(text);
    return Json{};
  });
}

}  // namespace

std::vector<Route> watching_routes() {
  std::vector<Field> fields = filter_fields();
  fields.push_back(
      {"cursor", "string",
       "Begin after the event that has it; the header Last-Event-ID does the same. Now unless given."});
  fields.push_back(
      {"follow", "boolean",
       "true unless given: server-sent events, whose data is an Event. false: JSON, up to the present."});
  return {{"GET",
           "/events",
           "followEvents",
           "Changes to jobs, nodes and accounts, once they are stored",
           events,
           "Events",
           fields,
           {},
           200,
           false,
           "text/event-stream"},
          {"GET",
           "/metrics",
           "getMetrics",
           "Metrics for Prometheus",
           metrics,
           "",
           {},
           {},
           200,
           false,
           "text/plain"}};
}

}  // namespace gangway::api
