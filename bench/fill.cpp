// Usage: gangway-fill DIR ENDED WAITING
//
// Fills the store of a stopped cluster with copies of its job 1, which has ended, and of its job 2, which
// waits. 500 users, u0 to u499, take turns, and the ends are spread evenly over the last year.

#include <fmt/core.h>

#include "base/text.h"
#include "os/clock.h"
#include "store/location.h"
#include "store/sql/session.h"

namespace gangway {
namespace {

using store::sql::or_throw;

constexpr std::uint64_t kUsers = 500;
constexpr std::size_t kJobsInCommit = 20'000;
constexpr Duration kYear = std::chrono::days{365};

Job copy_of(Job job, std::uint64_t id, Instant submitted) {
  job.id = JobId{id};
  User user = *job.user;
  user.name = fmt::format("u{}", id % kUsers);
  user.uid = 100'000 + (id % kUsers);
  job.user = std::move(user);
  job.submitted = job.eligible = submitted;
  return job;
}

void fill(const os::ClusterDirectory& directory, std::uint64_t ended, std::uint64_t waiting) {
  const auto store = or_throw(store::Location::of(directory).and_then(store::open_store));
  const auto reader = or_throw(store->open_reader());
  const Job ended_job = or_throw(reader->job(JobId{1})).value();
  const Step ended_step = or_throw(reader->steps(JobId{1}, 0)).at(0);
  const Job waiting_job = or_throw(reader->job(JobId{2})).value();
  const Instant now = os::now();

  Changes changes;
  for (std::uint64_t i = 0; i < ended + waiting; ++i) {
    if (i < ended) {
      const Instant end = now - std::chrono::hours{1} - kYear +
                          kYear * static_cast<std::int64_t>(i) / static_cast<std::int64_t>(ended);
      Job& job = changes.jobs.emplace_back(copy_of(ended_job, i + 3, end - std::chrono::minutes{10}));
      Attempt run = *job.run;
      Outcome outcome = *job.outcome;
      Step& step = changes.steps.emplace_back(ended_step);
      step.key.job = job.id;
      step.start = run.start = job.submitted;
      step.outcome.end = outcome.end = end;
      job.run = std::move(run);
      job.outcome = std::move(outcome);
    } else {
      changes.jobs.push_back(copy_of(waiting_job, i + 3, now));
    }
    if (changes.jobs.size() == kJobsInCommit || i + 1 == ended + waiting)
      or_throw(store->commit({.changes = {std::exchange(changes, {})}}));
  }
}

}  // namespace
}  // namespace gangway

int main(int argc, char** argv) {
  using namespace gangway;
  const auto ended = argc == 4 ? parse_number<std::uint64_t>(argv[2]) : std::nullopt;
  const auto waiting = argc == 4 ? parse_number<std::uint64_t>(argv[3]) : std::nullopt;
  const Result<> filled = ended && waiting ? store::sql::guarded([&] { fill({argv[1]}, *ended, *waiting); })
                                           : fail(Fault::Invalid, "usage: gangway-fill DIR ENDED WAITING");
  if (!filled) fmt::print(stderr, "{}\n", filled.error().text());
  return filled ? 0 : 1;
}
