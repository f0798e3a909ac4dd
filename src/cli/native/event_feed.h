#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cli/common/json.h"
#include "client/client.h"

namespace gangway::cli {

Result<wire::EventCursor> parse_cursor(std::string_view text);
std::string cursor_text(const wire::EventCursor& cursor);

struct FeedItem {
  enum class Kind : std::uint8_t {
    Change,
    // What followed the cursor is no longer kept. Jobs' present records follow, and then a Position.
    Gap,
    // Nothing has happened: the cursor says where the feed stands.
    Position,
  };

  Kind kind = Kind::Change;
  // Its cursor is where to resume once it has been dealt with.
  wire::Happening event;

  // "job", "node", "policy", "gap" or "position".
  [[nodiscard]] std::string_view type() const;
  [[nodiscard]] Json json() const;
};

// The cluster's changes, from a cursor or from now on, across restarts of the controller.
class EventFeed {
 public:
  using Visit = std::function<void(const FeedItem&)>;

  EventFeed(Client& client, std::optional<wire::EventCursor> from, std::optional<JobFilter> filter)
      : client_{client}, call_{from, std::move(filter)} {}

  // The next page, for which it may wait a few seconds. False if there was nothing.
  Result<bool> read(bool waits, const Visit& visit);
  // After a read.
  [[nodiscard]] const wire::EventCursor& cursor() const { return *call_.after; }

 private:
  Result<> replay(const wire::EventCursor& lost, const Visit& visit);

  Client& client_;
  wire::ReadEvents call_;
};

}  // namespace gangway::cli
