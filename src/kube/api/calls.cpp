#include "kube/api/calls.h"

#include <algorithm>

#include "os/clock.h"

namespace gangway::kube {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLines = 24;
constexpr std::size_t kLinesForChanges = 12;
constexpr std::size_t kLinesForReports = 3;
constexpr Duration kLongestGivingWay = 10s;
// The server gives up on a request after a minute, and says so.
constexpr Duration kPatience = 70s;
constexpr Duration kLongestDelay = 2s;
constexpr Duration kLongestRetryAfter = 1min;
constexpr int kTriesWhenInDoubt = 5;

bool says(const Answer& answer, std::string_view words) {
  return answer.body.find(words) != std::string::npos;
}

// Whether a later try may fare better.
bool may_pass(const Request& request, const Answer& answer, int tries) {
  // An eviction that a disruption budget forbids has the same status as overload.
  if (answer.status == 429)
    return !request.target.ends_with("/eviction") || says(answer, "Too many requests");
  if (answer.status == 408 || answer.status == 504) return true;
  // A server that has just started refuses all until it has read the RBAC rules. A 500 may be a database that
  // is away, or a webhook's last word.
  const bool is_in_doubt = answer.status >= 500 || (answer.status == 403 && says(answer, " cannot "));
  return is_in_doubt && tries < kTriesWhenInDoubt;
}

}  // namespace

void Calls::add(Request request, Urgency urgency, Done done) {
  Rank& own = rank(urgency);
  if (urgency == Urgency::Binding && own.waiting.empty() && own.under_way == 0)
    binding_since_ = os::monotonic_now();
  own.waiting.push_back({std::move(request), urgency, std::move(done)});
  dispatch_soon();
}

void Calls::add_read(Request request, Done done) {
  rank(Urgency::Change).waiting.push_front({std::move(request), Urgency::Change, std::move(done), true});
  dispatch_soon();
}

// After the caller has said all that it has to say, so that its bindings go first.
void Calls::dispatch_soon() {
  if (std::exchange(is_dispatch_due_, true)) return;
  pace_.after({}, [this] {
    is_dispatch_due_ = false;
    dispatch();
  });
}

std::size_t Calls::lines_for(Urgency urgency) {
  if (urgency == Urgency::Binding) return kLines;
  if (urgency == Urgency::Change) return kLinesForChanges;
  if (!rank(Urgency::Change).waiting.empty()) return 0;
  if (rank(Urgency::Binding).under_way == 0) return kLinesForReports;
  return os::monotonic_now() - binding_since_ > kLongestGivingWay ? 1 : 0;
}

void Calls::dispatch() {
  for (const Urgency urgency : {Urgency::Binding, Urgency::Change, Urgency::Report}) {
    Rank& own = rank(urgency);
    while (!own.waiting.empty() && own.under_way < lines_for(urgency)) {
      if (idle_.empty() && lines_.size() == kLines) return;
      if (idle_.empty())
        idle_.push_back(lines_.emplace_back(std::make_unique<Line>(loop_, server_.route())).get());
      Line& line = *idle_.back();
      idle_.pop_back();
      line.task = std::move(own.waiting.front());
      own.waiting.pop_front();
      ++own.under_way;
      attempt(line);
    }
  }
}

void Calls::attempt(Line& line) {
  line.connection.exchange(
      server_.wire_text(line.task.request), kPatience,
      {.on_end = [this, &line](Result<Answer> answer) { conclude(line, std::move(answer)); }});
}

void Calls::conclude(Line& line, Result<Answer> answer) {
  Task& task = line.task;
  const int tries = task.is_read ? kTriesWhenInDoubt : task.backoff.tries();
  if (server_.is_away(answer) || may_pass(task.request, *answer, tries)) {
    const Duration asked = answer ? std::min(answer->retry_after, kLongestRetryAfter) : Duration{};
    line.delay.after(std::max(asked, task.backoff.next(kLongestDelay)), [this, &line] { attempt(line); });
    return;
  }
  const Task ended = std::exchange(task, {});
  --rank(ended.urgency).under_way;
  idle_.push_back(&line);
  ended.done({answer->status, std::move(answer->body)});
  dispatch();
}

}  // namespace gangway::kube
