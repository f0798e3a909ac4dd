// What only the cluster can say of a script.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/spoken.h"
#include "cli/lint/review.h"
#include "os/clock.h"

namespace gangway::cli {
namespace {

using std::chrono::minutes;

constexpr std::chrono::days kLookedBack{90};
// So many runs say something of the next: of jobs with the same name, and of any.
constexpr std::int64_t kLeastNamesakes = 3;
constexpr std::int64_t kLeastRuns = 10;
// A limit is far above the longest run if it is more than both of these beyond it.
constexpr int kFarFactor = 4;
constexpr minutes kFarMargin{30};

struct Runs {
  std::int64_t completed = 0;
  Duration longest{};

  // One that reached its limit needed at least that.
  void add(const Job& job) {
    completed += job.state == State::Completed ? 1 : 0;
    longest = std::max(longest, run_time(job, job.outcome->end));
  }
};

void check_limit(Review& review, const std::string& name, Duration limit, std::size_t line) {
  Runs namesakes;
  Runs all;
  const wire::ListHistory listing{.filter = {.users = {std::to_string(::getuid())}},
                                  .since = os::now() - kLookedBack};
  const Result<> listed = review.client->each_page(listing, [&](const wire::JobPage& page) {
    for (const JobView& view : page.jobs) {
      if (!has_ended(view.job.state) || !view.job.run.is_set()) continue;
      all.add(view.job);
      if (view.job.name == name) namesakes.add(view.job);
    }
  });
  if (!listed) review.unanswered = listed.error();
  const bool is_known = namesakes.completed >= kLeastNamesakes;
  const Runs& runs = is_known ? namesakes : all;
  if (!listed || (!is_known && all.completed < kLeastRuns) ||
      limit <= std::max(runs.longest * kFarFactor, runs.longest + kFarMargin))
    return;
  review.add(
      line, "long_limit",
      fmt::format("the time limit is {}, and of your {} {}in the last {} days none ran longer than {}",
                  spoken(limit), counted(runs.completed, "completed job"),
                  is_known ? fmt::format("named '{:.60}' ", name) : "", kLookedBack.count(),
                  spoken(std::max<Duration>(runs.longest, std::chrono::seconds{1}))),
      fmt::format("a limit such as {} fits more gaps, and so starts sooner",
                  spoken(std::max<Duration>(std::chrono::ceil<minutes>(runs.longest * 2), minutes{10}))));
}

}  // namespace

void check_on_cluster(Review& review, JobSpec spec, std::size_t line_of_limit) {
  if (review.client == nullptr) return;
  const std::string name = spec.name;
  // One that may shrink takes whatever gap there is.
  const std::optional<Duration> limit = spec.request.min_time ? std::nullopt : spec.request.time_limit;
  const auto admitted = review.client->call(
      wire::Submit{.command = {.spec = std::move(spec), .dry_run = true}, .script = review.text});
  if (!admitted &&
      (admitted.error().fault == Fault::Unreachable || admitted.error().fault == Fault::System)) {
    review.unanswered = admitted.error();
    return;
  }
  if (!admitted)
    review.add(0, "refused", "the cluster would refuse the job: " + admitted.error().problem,
               admitted.error().fix);
  if (limit) check_limit(review, name, *limit, line_of_limit);
}

}  // namespace gangway::cli
