#include <ctime>
#include <random>

#include "model/efficiency.h"
#include "os/local_zone.h"
#include "report/attempt_walk.h"
#include "report/audit_search.h"
#include "report/usage_tally.h"
#include "store/fixture.h"
#include "store/upkeep.h"

namespace gangway::store {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using std::chrono::minutes;

constexpr Instant day_of(int year, int month, int day) {
  return std::chrono::sys_days{std::chrono::year{year} / month / day};
}
constexpr Instant kLater = day_of(2025, 1, 1);

TimeZone enter_zone(const char* name) {
  ::setenv("TZ", name, 1);
  return os::local_zone();
}

// By the C library, which shares nothing with the code under test.
std::string clock_label(Instant moment, const char* format) {
  const std::time_t seconds = moment.time_since_epoch() / 1s;
  std::tm parts{};
  ::localtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

struct Played {
  Job job;
  // From, to and CPUs.
  std::vector<std::tuple<Instant, Instant, std::int64_t>> held;
};

// It is suspended and resized at random, in steps of `grain`, as the core would note it.
Played random_run(std::mt19937& random, std::uint64_t id, Instant around, Duration grain) {
  const auto up_to = [&](Duration most) {
    return grain * static_cast<std::int64_t>(random() % (most / grain));
  };
  const auto slots = [&] {
    const auto count = static_cast<std::int64_t>(1 + (random() % 64));
    return std::vector<Slot>{
        {.node = "n1", .resources = {Quantity::of(count), 3_GiB, {{"gpu", "a100", {500}}}}}};
  };
  Played played{running(waiting(id, 100, id % 2 == 0 ? "ada" : "bob"))};
  Job& job = played.job;
  Instant now = around - 30h + up_to(60h);
  job.request = Request{.pools = {{"matlab", 2}}};
  job.run = Attempt{.partition = "batch", .start = now, .slots = slots(), .billing = 1337};
  for (auto changes = random() % 5;; --changes) {
    const Instant from = std::exchange(now, now + up_to(9h));
    if (job.state == State::Running)
      played.held.emplace_back(from, now, job.run->slots[0].resources.cpus.whole());
    if (changes == 0 && job.state == State::Running) break;
    end_stretch(job, now);
    if (job.state == State::Suspended) {
      job.run.edit([&](Attempt& run) { run.suspended_for += now - from; });
      job.state = State::Running;
      if (changes == 0) break;
    } else if (random() % 2 == 0) {
      job.state = State::Suspended;
    } else {
      job.run.edit([&](Attempt& run) { run.slots = slots(); });
    }
  }
  job.state = State::Completed;
  job.outcome = Outcome{.end = now, .usage = {.user_cpu = Duration{random() % 100'000'000}}};
  return played;
}

UsageReport usage_of(const std::vector<Job>& jobs, wire::ReportUsage call, const TimeZone& zone = {},
                     Instant now = kLater) {
  report::UsageTally tally{std::move(call), zone, "here", now};
  for (const Job& job : jobs) tally.add(job);
  return std::move(tally).finish();
}

struct Change {
  const char* zone;
  Instant day;
};
// Clocks that change at two, at midnight, to midnight, by half an hour, and as a month or a year ends.
constexpr auto kChanges = std::to_array<Change>({{"Europe/Berlin", day_of(2024, 3, 31)},
                                                 {"Europe/Berlin", day_of(2021, 10, 31)},
                                                 {"America/Havana", day_of(2024, 3, 10)},
                                                 {"America/Havana", day_of(2020, 11, 1)},
                                                 {"America/Santiago", day_of(2024, 4, 7)},
                                                 {"America/Santiago", day_of(2024, 9, 8)},
                                                 {"Australia/Lord_Howe", day_of(2024, 4, 7)},
                                                 {"Australia/Lord_Howe", day_of(2023, 10, 1)},
                                                 {"Asia/Kathmandu", day_of(2024, 1, 1)}});

TEST(Usage, EachMinuteGoesToThePeriodThatTheClockShows) {
  std::mt19937 random{1};
  for (const auto& [name, day] : kChanges) {
    const TimeZone zone = enter_zone(name);
    ASSERT_NE(zone, enter_zone("UTC")) << "tzdata lacks " << name;
    enter_zone(name);
    std::vector<Played> runs;
    std::vector<Job> jobs;
    for (std::uint64_t id = 1; id <= 12; ++id)
      jobs.push_back(runs.emplace_back(random_run(random, id, day, 1min)).job);
    for (const auto& [period, format] : {std::pair{Period::Hour, "%F %H %z"},
                                         {Period::Day, "%F"},
                                         {Period::Week, "%G %V"},
                                         {Period::Month, "%Y-%m"},
                                         {Period::Year, "%Y"}}) {
      std::map<std::string, ResourceTime> expected;
      for (const Played& run : runs) {
        for (const auto& [from, to, cpus] : run.held) {
          for (Instant minute = from; minute < to; minute += 1min)
            expected[clock_label(minute, format)] += ResourceTime::of(cpus * 1000, 1min);
        }
      }
      std::map<std::string, ResourceTime> found;
      for (const UsageRow& row : usage_of(jobs, {.period = period}, zone).rows) {
        if (row.totals.cpus == ResourceTime{}) continue;
        EXPECT_TRUE(found.emplace(clock_label(row.since, format), row.totals.cpus).second);
        EXPECT_EQ(clock_label(row.since, format), clock_label(row.until - 1ms, format));
      }
      EXPECT_EQ(found, expected) << name << ' ' << format;
    }
  }
}

TEST(Usage, ThePartsAddUpToTheWholeHoweverItIsCut) {
  std::mt19937 random{2};
  for (const auto& [name, day] : kChanges) {
    const TimeZone zone = enter_zone(name);
    std::vector<Job> jobs;
    ResourceTime billed;
    Duration busy{};
    for (std::uint64_t id = 1; id <= 40; ++id) {
      const Job& job = jobs.emplace_back(random_run(random, id, day, 1ms).job);
      billed += ResourceTime::of(job.run->billing, run_time(job, kLater));
      busy += job.outcome->usage.user_cpu;
    }
    const UsageTotals whole = usage_of(jobs, {}).total;
    EXPECT_EQ(whole.billed, billed);
    EXPECT_EQ(whole.cpus_busy, busy);
    EXPECT_EQ(whole.started, 40);
    for (const Period period : {Period::Hour, Period::Day, Period::Quarter}) {
      const Instant cut = day - 12h + Duration{random() % 86'400'000};
      UsageTotals parts =
          usage_of(jobs, {.until = cut, .by = {UsageKey::User}, .period = period}, zone).total;
      parts +=
          usage_of(jobs, {.since = cut, .by = {UsageKey::Size, UsageKey::Job}, .period = period}, zone).total;
      EXPECT_EQ(parts, whole) << name;
    }
  }
}

TEST(Usage, ADayHas23Or25HoursWhenTheClockChanges) {
  const TimeZone zone = enter_zone("Europe/Berlin");
  Job job = running(waiting(1));
  job.run = Attempt{.start = day_of(2024, 1, 1), .slots = {{.resources = {.cpus = {1000}}}}};
  for (const auto& [text, hours] : {std::pair{"2024-03-31", 23},
                                    {"2024-10-27", 25},
                                    {"2024-03", 743},
                                    {"2024-Q2", 2184},
                                    {"yesterday", 24},
                                    {"last-month", 744}}) {
    const auto window = parse_period(text, kLater, zone).value();
    EXPECT_EQ(usage_of({job}, {.since = window.start, .until = window.end}).total.cpus.hours(), hours)
        << text;
  }
  for (const char* text : {"2024-02-30", "2024-13", "2024-q5", "09:00", "30", "", "last-decade", "2024-"})
    EXPECT_FALSE(parse_period(text, kLater, zone)) << text;
  EXPECT_EQ(parse_period("2024-07-01T10:00:00.250Z", kLater, zone)->start, day_of(2024, 7, 1) + 10h + 250ms);
  EXPECT_EQ(parse_period("2024-07-01 10:00", kLater, zone)->start, day_of(2024, 7, 1) + 8h);
}

TEST(Usage, AYearOfAHugeClusterDoesNotOverflow) {
  Job job = running(waiting(1));
  job.run = Attempt{.start = kLater - days{365},
                    .slots = {{.resources = {Quantity::of(10'000'000), Bytes{1ULL << 53U}}}}};
  const UsageTotals total = usage_of({job, job}, {.period = Period::Day}).total;
  EXPECT_EQ(total.cpus.hours(), 2 * 1e7 * 8760);
  EXPECT_EQ(total.memory.hours(kBytesPerGib), 2.0 * (1U << 23U) * 8760);
}

TEST(Usage, ASuspensionWhoseTimeIsNotKnownComesOffTheEnd) {
  Job job = ended(waiting(1), State::Completed, 4 * 3600);
  job.run = Attempt{.start = at(3600), .slots = {{.resources = {.cpus = {2000}}}}, .suspended_for = 1h};
  EXPECT_EQ(usage_of({job}, {}).total.cpus.hours(), 4);
}

TEST(Efficiency, SuggestsLessOfWhatWasIdleAndMoreOfWhatRanOut) {
  const auto options = [](const EfficiencyRow& row) {
    std::vector<std::string> all;
    for (const Suggestion& suggestion : suggestions_for(row)) all.push_back(suggestion.option);
    return all;
  };
  const EfficiencyRow fitting{.jobs = 1,
                              .completed = 1,
                              .nodes = 1,
                              .tasks = 1,
                              .cpus = {8000},
                              .memory_per_node = 16_GiB,
                              .time_limit = 10h,
                              .ran = 7h,
                              .longest_run = 7h,
                              .most_cpus_busy = {7000},
                              .peak_memory = 12_GiB};
  EXPECT_THAT(options(fitting), IsEmpty());
  EfficiencyRow idle = fitting;
  idle.longest_run = 50min;
  idle.most_cpus_busy = {1000};
  idle.peak_memory = 1500_MiB;
  EXPECT_THAT(options(idle), ElementsAre("--cpus-per-task=1", "--mem=2G", "--time=01:30:00"));
  idle.completed = 0;
  EXPECT_THAT(options(idle), IsEmpty());
  EfficiencyRow short_of = fitting;
  short_of.timed_out = short_of.out_of_memory = 1;
  EXPECT_THAT(options(short_of), ElementsAre("--mem=32G", "--time=20:00:00"));
}

class ReportTest : public StoreFixture {
 protected:
  // `meanwhile` is called between any two reads.
  UsageTotals stored_usage(const wire::ReportUsage& call, const std::function<void()>& meanwhile = [] {}) {
    report::UsageTally tally{call, {}, "here", kLater};
    const auto add = [&](const auto& run) { tally.add(run); };
    for (report::AttemptWalk walk{call.filter, call.since, call.until}; !walk.at_end(); meanwhile())
      must(walk.advance(*reader, add, add));
    return std::move(tally).finish().total;
  }
};

TEST_P(ReportTest, PruningChangesNoUsageEvenDuringAReport) {
  std::mt19937 random{3};
  constexpr Instant kDay = day_of(2024, 6, 1);
  std::vector<Job> attempts;
  for (std::uint64_t id = 1; id < 2000; id += 1 + (random() % 20)) {
    const auto count = static_cast<std::uint32_t>(1 + (random() % 3));
    for (std::uint32_t attempt = 0; attempt < count; ++attempt) {
      attempts.push_back(random_run(random, id, kDay + (attempt * 110h), 1ms).job);
      attempts.back().attempt = attempt;
    }
    if (random() % 9 == 0) attempts.push_back(next_attempt(attempts.back()));
  }
  commit({.jobs = attempts});
  const std::vector<wire::ReportUsage> calls{
      {}, {.since = kDay + 7ms, .until = kDay + 100h}, {.filter = {.users = {"1001"}}, .since = kDay + 20h}};
  Instant before = kDay - 30h;
  std::int64_t pruned = 0;
  for (int round = 0; round < 2; ++round) {
    for (const wire::ReportUsage& call : calls) {
      const UsageTotals found = stored_usage(call, [&] {
        if (before < kDay + 300h) pruned += must(prune(location, before += 18h, false)).jobs;
      });
      EXPECT_GT(found.started, 10);
      EXPECT_EQ(found, usage_of(attempts, call).total);
    }
  }
  EXPECT_GT(pruned, 100);
  commit({.jobs = attempts});
  EXPECT_EQ(stored_usage({}), usage_of(attempts, {}).total) << "after an import of the same jobs";
}

TEST_P(ReportTest, TheAuditLogIsPagedByTimeWhateverItsKeys) {
  Batch batch;
  for (int i = 0; i < 2500; ++i) {
    batch.calls.push_back({.uid = i % 2 == 0 ? 0U : 7U,
                           .key = std::string{static_cast<char>(255 - (i / 256)), static_cast<char>(i), '\0'},
                           .at = at(1 + (i / 4)),
                           .action = "cancel job 9_[3,12]," + std::to_string(100 + i)});
  }
  batch.calls.back().action = "submit jobs 5000 to 5009";
  must(store->commit(batch));
  const auto actions = [&](wire::ReportAudit call, std::optional<std::uint32_t> uid = {}) {
    std::vector<std::string> all;
    do {
      auto search = must(report::AuditSearch::begin(call, uid));
      while (!search.at_end()) must(search.advance(*reader));
      const AuditReport page = std::move(search).finish();
      for (const AuditRow& row : page.rows) all.push_back(row.action);
      call.cursor = page.cursor;
    } while (!call.cursor.empty());
    return all;
  };
  std::vector<std::string> written;
  written.reserve(batch.calls.size());
  for (const CallRecord& call : batch.calls) written.push_back(call.action);
  EXPECT_EQ(actions({.most_rows = 333}), written);
  std::ranges::reverse(written);
  EXPECT_EQ(actions({.newest_first = true, .most_rows = 1001}), written);
  for (const bool newest_first : {false, true})
    EXPECT_EQ(actions({.since = at(2), .until = at(4), .newest_first = newest_first}, 7).size(), 4);
  EXPECT_THAT(actions({.job = JobId{2300}}), ElementsAre("cancel job 9_[3,12],2300"));
  EXPECT_EQ(actions({.job = JobId{5003}}).size(), 1);
  EXPECT_THAT(actions({.job = JobId{12}}), IsEmpty());
  EXPECT_FALSE(report::AuditSearch::begin({.cursor = "1.2.zz"}, {}));
}

INSTANTIATE_TEST_SUITE_P(Stores, ReportTest, testing::Values("sqlite", "postgres"), kind_name);

}  // namespace
}  // namespace gangway::store
