#include "cli/native/event_feed.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/native/job_json.h"
#include "cli/native/json_values.h"

namespace gangway::cli {

Result<wire::EventCursor> parse_cursor(std::string_view text) {
  const std::vector<std::string_view> parts = split(trim(text), '-');
  const auto part = [&](std::size_t place) {
    return parts.size() == 3 ? parse_number<std::int64_t>(parts[place]) : std::nullopt;
  };
  if (part(0) && part(1) && part(2) && *part(2) < kNever.time_since_epoch().count() / 2) {
    return wire::EventCursor{Instant{Duration{*part(0)}}, static_cast<std::uint64_t>(*part(1)),
                             Instant{Duration{*part(2)}}};
  }
  return fail(Fault::Invalid, fmt::format("'{:.80}' is not a cursor", text), "copy the whole of an event's");
}

std::string cursor_text(const wire::EventCursor& cursor) {
  return fmt::format("{}-{}-{}", cursor.run.time_since_epoch().count(), cursor.number,
                     cursor.at.time_since_epoch().count());
}

std::string_view FeedItem::type() const {
  if (kind != Kind::Change) return kind == Kind::Gap ? "gap" : "position";
  if (std::holds_alternative<Job>(event.what)) return "job";
  return std::holds_alternative<wire::NodeChange>(event.what) ? "node" : "policy";
}

Json FeedItem::json() const {
  Json json = Json::object(
      {{"type", type()}, {"cursor", cursor_text(event.cursor)}, {"at", time_json(event.cursor.at)}});
  if (const auto* job = std::get_if<Job>(&event.what)) {
    const bool is_held = job->state == State::Pending && job->holds.any();
    const WaitReason hold = job->holds.needs_operator() ? WaitReason::HeldByOperator
                            : job->holds.by_user        ? WaitReason::HeldByUser
                                                        : WaitReason::Platform;
    json.set("job", job_json({.job = *job, .reason = is_held ? hold : WaitReason::None},
                             std::max(event.cursor.at, job->run->start)));
  } else if (const auto* node = std::get_if<wire::NodeChange>(&event.what)) {
    json.set("node", Json::object({{"name", node->name},
                                   {"drained", node->drained},
                                   {"down", node->down},
                                   {"removed", node->removed},
                                   {"reason", text_or_null(node->reason)}}));
  }
  return json;
}

Result<bool> EventFeed::read(bool waits, const Visit& visit) {
  call_.waits = waits;
  Result<wire::Happenings> page = client_.call(call_);
  if (!page) return fail(page.error());
  if (page->has_gap) {
    if (auto replayed = replay(*call_.after, visit); !replayed) return fail(replayed.error());
  }
  if (page->has_gap || !call_.after) visit({FeedItem::Kind::Position, {page->next}});
  for (wire::Happening& event : page->events) visit({.event = std::move(event)});
  const bool has_moved = page->has_gap || (call_.after && call_.after->number != page->next.number);
  call_.after = page->next;
  return has_moved;
}

// Under the old cursor, so that a reader who stops half-way gets all of it again.
Result<> EventFeed::replay(const wire::EventCursor& lost, const Visit& visit) {
  const auto info = client_.call(wire::DescribeCluster{.with_nodes = false});
  if (!info) return fail(info.error());
  visit({FeedItem::Kind::Gap, {lost}});
  // An end bears its own time, and a node may have been this late in reporting it.
  const Instant since = lost.at - std::min(info->cluster.policy.node_timeout, lost.at.time_since_epoch());
  return client_.each_page(wire::ListHistory{.filter = call_.filter.value_or(JobFilter{}), .since = since},
                           [&](wire::JobPage& page) {
                             for (JobView& view : page.jobs) visit({.event = {lost, std::move(view.job)}});
                           });
}

}  // namespace gangway::cli
