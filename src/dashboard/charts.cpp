#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "cli/native/census.h"
#include "dashboard/answers.h"
#include "model/task_total.h"

namespace gangway::dashboard {
namespace {

constexpr std::size_t kBuckets = 120;
constexpr std::array kMinutes{10, 60, 6 * 60, 24 * 60, 7 * 24 * 60, 30 * 24 * 60};
using Series = std::array<double, kBuckets>;

double sum(const Series& series) { return std::reduce(series.begin(), series.end()); }
Json rounded(double value) { return std::round(value * 100) / 100; }

// The history as means over equal stretches of time. The last stretch ends now, and so is shorter.
class Chart {
 public:
  Chart(Instant now, Duration span)
      : now_{now},
        width_{span / kBuckets},
        start_{Instant{(now - Duration{1}).time_since_epoch() / width_ * width_} + width_ - span} {}

  [[nodiscard]] Instant start() const { return start_; }

  void add(const Job& job) {
    const bool has_started = job.run.is_set();
    const Instant end = job.outcome->end == Instant{} ? now_ : job.outcome->end;
    if (job.eligible != Instant{}) {
      spread(waiting_, job.eligible, has_started ? job.run->start : end,
             static_cast<double>(task_total(job)));
      if (has_started && job.run->start >= start_) note_wait(job.run->start, job.run->start - job.eligible);
    }
    if (!has_started) return;
    const Resources held = total_resources(job.run->slots);
    const double gpus = units(held.devices_of(kGpu).thousandths);
    spread(cpus_by_account_[job.terms->account], job.run->start, end, units(held.cpus.thousandths));
    spread(running_, job.run->start, end, 1);
    spread(gpus_, job.run->start, end, gpus);
    if (gpus == 0 || !has_ended(job.state) || end <= job.run->start) return;
    const Usage& usage = job.outcome->usage;
    has_gpu_samples_ = has_gpu_samples_ || usage.gpu_time > Duration{} || usage.peak_gpu_memory > Bytes{};
    const double busy = std::chrono::duration<double>{usage.gpu_time} / (end - job.run->start);
    spread(gpus_held_idle_, job.run->start, end, std::max(gpus - busy, 0.0));
  }

  [[nodiscard]] Json json(const cli::NodeCensus& nodes) const {
    Json times = Json::array();
    Json mean_wait = Json::array();
    Json longest_wait = Json::array();
    for (std::size_t i = 0; i < kBuckets; ++i) {
      times.push(milliseconds(bucket(i).start));
      mean_wait.push(starts_[i] > 0 ? rounded(waited_[i] / starts_[i]) : Json{});
      longest_wait.push(starts_[i] > 0 ? rounded(longest_wait_[i]) : Json{});
    }
    return Json::object({{"times", times},
                         {"accounts", accounts_json()},
                         {"cpuTotal", units(nodes.cpus.total)},
                         {"gpuTotal", units(nodes.gpus.total)},
                         {"running", means(running_)},
                         {"waiting", means(waiting_)},
                         {"starts", sum(starts_)},
                         {"waited", sum(waited_)},
                         {"meanWait", mean_wait},
                         {"longestWait", longest_wait},
                         {"gpus", means(gpus_)},
                         {"gpuHours", hours(gpus_)},
                         {"gpusHeldIdle", has_gpu_samples_ ? means(gpus_held_idle_) : Json{}}});
  }

 private:
  [[nodiscard]] Window bucket(std::size_t index) const {
    const Instant start = start_ + width_ * static_cast<std::int64_t>(index);
    return {start, std::min(start + width_, now_)};
  }
  [[nodiscard]] std::size_t index_of(Instant time) const {
    return std::min<std::size_t>((std::max(time, start_) - start_) / width_, kBuckets - 1);
  }

  // A series holds amounts times milliseconds.
  void spread(Series& series, Instant from, Instant until, double amount) const {
    for (std::size_t i = index_of(from); i <= index_of(until); ++i) {
      const Duration overlap = std::min(until, bucket(i).end) - std::max(from, bucket(i).start);
      if (overlap > Duration{}) series[i] += amount * static_cast<double>(overlap.count());
    }
  }

  void note_wait(Instant start, Duration wait) {
    const std::size_t i = index_of(start);
    const auto length = static_cast<double>(std::max(wait, Duration{}).count());
    ++starts_[i];
    waited_[i] += length;
    longest_wait_[i] = std::max(longest_wait_[i], length);
  }

  [[nodiscard]] Json means(const Series& series) const {
    Json json = Json::array();
    for (std::size_t i = 0; i < kBuckets; ++i)
      json.push(rounded(series[i] / static_cast<double>((bucket(i).end - bucket(i).start).count())));
    return json;
  }
  static double hours(const Series& series) { return sum(series) / 3'600'000; }

  // The few that used most, and the rest as one with no name.
  [[nodiscard]] Json accounts_json() const {
    constexpr std::size_t kMostNamed = 5;
    std::vector<std::pair<std::string, Series>> ranked{cpus_by_account_.begin(), cpus_by_account_.end()};
    std::ranges::stable_sort(ranked, std::greater{}, [](const auto& account) { return sum(account.second); });
    Json json = Json::array();
    const auto push = [&](const Json& name, const Series& cpus) {
      json.push(Json::object({{"name", name}, {"cpus", means(cpus)}, {"hours", hours(cpus)}}));
    };
    Series rest{};
    for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
      const auto& [name, cpus] = ranked[rank];
      if (rank < kMostNamed) {
        push(name.empty() ? kRootAccount : name, cpus);
      } else {
        std::ranges::transform(rest, cpus, rest.begin(), std::plus{});
      }
    }
    if (ranked.size() > kMostNamed) push(nullptr, rest);
    return json;
  }

  Instant now_;
  Duration width_;
  Instant start_;
  std::map<std::string, Series> cpus_by_account_;
  Series running_{};
  Series waiting_{};
  Series gpus_{};
  Series gpus_held_idle_{};
  // Without any, a GPU that was idle cannot be told from one that nothing measured.
  bool has_gpu_samples_ = false;
  Series starts_{};
  Series waited_{};
  Series longest_wait_{};
};

Result<Json> draw(Source& source, Duration span) {
  const auto info = source.cluster();
  if (!info) return fail(info.error());
  cli::NodeCensus nodes;
  for (const NodeView& node : (*info)->cluster.nodes) nodes.add(node);
  Chart chart{os::now(), span};
  const Result<> read = source.client().each_page(
      wire::ListHistory{.all_attempts = true, .since = chart.start()}, [&](const wire::JobPage& page) {
        for (const JobView& view : page.jobs) chart.add(view.job);
      });
  if (!read) return fail(read.error());
  return chart.json(nodes);
}

}  // namespace

Result<Json> charts(Source& source, const Question& question) {
  const std::string_view given = parameter(question, "minutes");
  const int minutes = parse_number<int>(given).value_or(0);
  if (!contains(kMinutes, minutes))
    return fail(Fault::Invalid, fmt::format("there is no chart of '{:.80}' minutes", given),
                "choose a period");
  const std::chrono::minutes span{minutes};
  return source.chart(span).get([&] { return draw(source, span); }).map([](const Json* json) {
    return *json;
  });
}

}  // namespace gangway::dashboard
