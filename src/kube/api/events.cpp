#include "kube/api/events.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/hash.h"
#include "base/utf8.h"
#include "kube/api/timestamps.h"

namespace gangway::kube {
namespace {

constexpr std::size_t kMostWaiting = 5000;
constexpr std::size_t kMostUnderWay = 3;
constexpr std::size_t kMostRemembered = 50'000;
// The server keeps an Event for an hour, and one that has gone may be made again.
constexpr Duration kHalfOfMemory = std::chrono::minutes{25};
constexpr std::size_t kLongestMessage = 4096;
constexpr std::size_t kLongestNameStem = 200;

std::size_t hash_of(const ObjectRef& object) { return Hash{}.add(object.key()).add(object.uid).value; }
std::size_t hash_of(const Notice& notice) { return Hash{}.add(notice.reason).add(notice.message).value; }

void shorten(std::string& text) {
  if (text.size() <= kLongestMessage) return;
  std::size_t end = kLongestMessage;
  while (end > 0 && continues_character(text[end])) --end;
  text = text.substr(0, end) + "...";
}

}  // namespace

void Events::announce(Notice notice, Instant now) {
  shorten(notice.message);
  if (is_repeat(notice, now)) return;
  std::deque<Waiting>& waiting = notice.about.kind == &kPod ? of_pods_ : of_others_;
  if (waiting.size() == kMostWaiting) {
    for (auto& last : last_) last.erase(hash_of(waiting.front().notice.about));
    waiting.pop_front();
  }
  waiting.push_back({std::move(notice), now});
  send_some();
}

bool Events::is_repeat(const Notice& notice, Instant now) {
  const Duration age = now - forgotten_at_;
  if (last_[0].size() >= kMostRemembered || age > kHalfOfMemory) {
    last_[1] = std::exchange(last_[0], {});
    if (age > 2 * kHalfOfMemory) last_[1].clear();
    forgotten_at_ = now;
  }
  const std::size_t object = hash_of(notice.about);
  const auto& latest = last_[0].contains(object) ? last_[0] : last_[1];
  if (latest.contains(object) && latest.at(object) == hash_of(notice)) return true;
  last_[0][object] = hash_of(notice);
  return false;
}

void Events::send_some() {
  while (under_way_ < kMostUnderWay) {
    std::deque<Waiting>& waiting = of_others_.empty() ? of_pods_ : of_others_;
    if (waiting.empty()) return;
    const auto [notice, moment] = std::move(waiting.front());
    waiting.pop_front();
    const ObjectRef& about = notice.about;
    serial_ = std::max(serial_ + 1, std::chrono::nanoseconds{moment.time_since_epoch()}.count());
    std::string stem = about.name.substr(0, kLongestNameStem);
    stem.erase(stem.find_last_not_of("-.") + 1);
    const std::string time = timestamp_text(moment);
    Json event = Json::object({{"type", notice.is_warning ? "Warning" : "Normal"},
                               {"reason", notice.reason},
                               {"message", notice.message},
                               {"count", 1},
                               {"firstTimestamp", time},
                               {"lastTimestamp", time},
                               {"reportingComponent", "gangway"}});
    event.set({"metadata", "name"}, fmt::format("{}.{:x}", stem, serial_));
    event.set({"source", "component"}, "gangway");
    event.set({"involvedObject"}, Json::object({{"apiVersion", client_.api_version(*about.kind)},
                                                {"kind", about.kind->name},
                                                {"namespace", about.name_space},
                                                {"name", about.name},
                                                {"uid", about.uid}}));
    ++under_way_;
    client_.send({Verb::Create,
                  {&kEvent, about.name_space.empty() ? "default" : about.name_space},
                  {},
                  std::move(event)},
                 Urgency::Report, [this](const Reply&) {
                   --under_way_;
                   send_some();
                 });
  }
}

}  // namespace gangway::kube
