#include "controller/event_log.h"

#include <algorithm>

#include "cluster/amendment.h"
#include "controller/pages.h"
#include "model/task_total.h"
#include "os/clock.h"

namespace gangway::controller {
namespace {

constexpr std::size_t kMostKept = 100'000;
constexpr std::size_t kPageBytes = std::size_t{128} << 10U;
// A filter that matches little still gives up its turn.
constexpr std::uint64_t kMostLookedAt = 10'000;
// Less than a client waits for an answer.
constexpr Duration kLongestWait = std::chrono::seconds{2};

bool is_wanted(const wire::Happening& event, const std::optional<JobFilter>& filter) {
  if (!filter) return true;
  const Job* job = std::get_if<Job>(&event.what);
  return job != nullptr && matches_attributes(*filter, *job) &&
         (filter->jobs.empty() ||
          std::ranges::any_of(filter->jobs, [&](const JobRef& ref) { return refers_to(ref, *job); }));
}

}  // namespace

EventLog::EventLog(Context& context) : context_{context}, run_{os::now()}, timer_{context.loop} {}

void EventLog::note(const Changes& changes) {
  for (const Job& job : changes.jobs) {
    if (has_ended(job.state) && !cluster::is_amended(job)) ended_.at(number(job.state)) += task_total(job);
  }
  if (is_read_) keep(changes);
}

// A running job's record also changes with each of its steps, in ways that no event shows.
bool EventLog::is_news(const Job& job) {
  if (job.state != State::Running) {
    running_.erase(job.id);
    return !cluster::is_amended(job);
  }
  const Job told = std::exchange(running_[job.id], job);
  return told.id != job.id || told.attempt != job.attempt || told.name != job.name ||
         *told.terms != *job.terms || *told.rules != *job.rules ||
         told.program->comment != job.program->comment ||
         !std::ranges::equal(told.run->slots, job.run->slots, {}, &Slot::node, &Slot::node);
}

void EventLog::keep(const Changes& changes) {
  const std::uint64_t before = noted_;
  const Instant now = os::now();
  const auto add = [&](auto what) {
    if (kept_.size() == kMostKept) kept_.pop_front();
    kept_.push_back({{run_, ++noted_, now}, std::move(what)});
  };
  for (const Job& job : changes.jobs) {
    if (is_news(job)) add(job);
  }
  for (const std::string& name : changes.removed_nodes) add(wire::NodeChange{.name = name, .removed = true});
  for (const Node& node : changes.nodes) {
    add(wire::NodeChange{.name = node.spec.name,
                         .drained = node.drained,
                         .down = node.down || node.lost,
                         .reason = node.reason});
  }
  if (changes.additions) add(wire::PolicyChange{changes.additions->revision});
  if (noted_ == before) return;
  context_.cluster.hold(Hold::Leisurely, [this, last = noted_] {
    stored_ = last;
    serve_all(false);
  });
}

void EventLog::answer(const Peer& peer, wire::ReadEvents call) {
  is_read_ = true;
  Reader reader{peer, std::move(call)};
  if (serve(reader, !reader.call.waits) || !peer->begin_waiting()) return;
  if (readers_.empty()) timer_.after(kLongestWait, [this] { serve_all(true); });
  readers_.push_back(std::move(reader));
}

bool EventLog::serve(Reader& reader, bool must_answer) {
  if (!reader.peer->is_open()) return true;
  std::optional<wire::EventCursor>& after = reader.call.after;
  const std::uint64_t dropped = noted_ - kept_.size();
  if (!after || after->run != run_ || after->number < dropped || after->number > noted_) {
    // Of a flood, even what is not yet stored may have been dropped.
    const std::uint64_t present = std::max(stored_, dropped);
    const Instant at = present < noted_ ? kept_[present - dropped].cursor.at : os::now();
    reader.peer->finish(
        answer_frame(wire::Happenings{.next = {run_, present, at}, .has_gap = after.has_value()}));
    return true;
  }

  wire::Happenings page;
  const std::uint64_t last = std::min(stored_, after->number + kMostLookedAt);
  for (std::size_t bytes = 0; after->number < last && bytes < kPageBytes;) {
    const wire::Happening& event = kept_[after->number - dropped];
    after = event.cursor;
    if (!is_wanted(event, reader.call.filter)) continue;
    const Job* job = std::get_if<Job>(&event.what);
    const auto* node = std::get_if<wire::NodeChange>(&event.what);
    const std::size_t size =
        job != nullptr ? rough_size(*job) : sizeof event + (node ? node->reason.size() : 0);
    bytes += size;
    page.events.push_back(event);
  }
  if (page.events.empty() && after->number >= stored_ && !must_answer) return false;
  if (after->number == noted_) after->at = os::now();
  page.next = *after;
  reader.peer->finish(answer_frame(std::move(page)));
  return true;
}

void EventLog::serve_all(bool must_answer) {
  std::erase_if(readers_, [&](Reader& reader) { return serve(reader, must_answer); });
}

wire::Vitals EventLog::vitals() const {
  const DurableCluster& cluster = context_.cluster;
  wire::Vitals vitals{.commits = cluster.commits(),
                      .commit_microseconds = static_cast<std::uint64_t>(cluster.commit_time().count()),
                      .store_is_failing = cluster.failure().has_value(),
                      .disk_is_full = cluster.disk_is_full()};
  for (std::size_t state = number(State::Completed); state < ended_.size(); ++state)
    vitals.ended.push_back({static_cast<State>(state), ended_.at(state)});
  return vitals;
}

}  // namespace gangway::controller
