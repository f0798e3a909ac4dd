#include "model/efficiency.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/spoken.h"

namespace gangway {
namespace {

using std::chrono::minutes;

// A smaller request is worth a change only if it saves this much.
constexpr double kWorthwhile = 0.7;

std::int64_t parts_needed(std::int64_t amount, std::int64_t part) { return (amount + part - 1) / part; }
std::int64_t rounded_up(std::int64_t amount, std::int64_t step) {
  return std::max<std::int64_t>(1, parts_needed(amount, step)) * step;
}
bool is_worthwhile(std::int64_t smaller, std::int64_t held) {
  return static_cast<double>(smaller) <= kWorthwhile * static_cast<double>(held);
}

std::optional<double> ratio(double used, double held) {
  return held > 0 ? std::optional{used / held} : std::nullopt;
}
double held_milliseconds(Quantity amount, Duration length) {
  return static_cast<double>(amount.thousandths) * static_cast<double>(length.count()) / 1000;
}

std::optional<Suggestion> suggest_cpus(const EfficiencyRow& row) {
  if (row.completed + row.timed_out == 0) return std::nullopt;
  // A tenth to spare, but a program that keeps one CPU busy needs no second.
  const std::int64_t needed =
      std::max<std::int64_t>(1, ((row.most_cpus_busy.thousandths * 11 / 10) + 800) / 1000);
  const std::string why = fmt::format("{} kept {:.1f} of {} busy", row.jobs == 1 ? "it" : "the busiest",
                                      static_cast<double>(row.most_cpus_busy.thousandths) / 1000,
                                      counted(row.cpus.whole(), "CPU"));
  const std::int64_t tasks = std::max<std::int64_t>(1, row.tasks);
  if (const std::int64_t each = parts_needed(needed, tasks); is_worthwhile(each * tasks, row.cpus.whole()))
    return Suggestion{fmt::format("--cpus-per-task={}", each), why};
  if (is_worthwhile(needed, tasks))
    return Suggestion{fmt::format("--ntasks={}", needed),
                      why + "; or did it not start its tasks, as with srun?"};
  return std::nullopt;
}

std::optional<Suggestion> suggest_memory(const EfficiencyRow& row) {
  const auto held = static_cast<std::int64_t>(row.memory_per_node.mib());
  const auto rounded = [](std::int64_t mib) {
    return rounded_up(mib, mib <= 1000 ? 100 : mib <= 4096 ? 512 : 1024);
  };
  const auto option = [](std::int64_t mib) {
    return mib % 1024 == 0 ? fmt::format("--mem={}G", mib / 1024) : fmt::format("--mem={}M", mib);
  };
  if (row.out_of_memory > 0 && held > 0) {
    return Suggestion{
        option(rounded(2 * held)),
        fmt::format("{} ran out of memory", row.jobs == 1 ? "it" : std::to_string(row.out_of_memory))};
  }
  if (row.completed == 0 || row.peak_memory.count == 0) return std::nullopt;
  // Where only the largest process is known, every task may have been as large, and have had children.
  const auto peak = static_cast<std::int64_t>(row.peak_memory.mib());
  const std::int64_t tasks_per_node = parts_needed(std::max(1U, row.tasks), std::max(1U, row.nodes));
  const std::int64_t needed = rounded(row.peak_is_whole ? peak * 5 / 4 : peak * tasks_per_node * 3 / 2);
  if (held > 0 && !is_worthwhile(needed, held)) return std::nullopt;
  return Suggestion{
      option(needed),
      fmt::format("{} took {}, {}", row.peak_is_whole ? "a node's processes" : "the largest process",
                  spoken_size(static_cast<std::int64_t>(Bytes::from_mib(row.peak_memory.mib()).count)),
                  held == 0 ? "and none was reserved"
                            : "of " + spoken_size(static_cast<std::int64_t>(row.memory_per_node.count)))};
}

std::optional<Suggestion> suggest_gpus(const EfficiencyRow& row) {
  if (!row.gpus_were_measured || row.completed + row.timed_out == 0 || row.ran <= Duration{})
    return std::nullopt;
  const std::int64_t needed =
      std::max<std::int64_t>(1, parts_needed(row.gpus_busy.count() * 5 / 4, row.ran.count()));
  if (!is_worthwhile(needed, row.gpus.whole())) return std::nullopt;
  return Suggestion{fmt::format("--gpus={}", needed), fmt::format("{:.1f} of {} were busy",
                                                                  static_cast<double>(row.gpus_busy.count()) /
                                                                      static_cast<double>(row.ran.count()),
                                                                  counted(row.gpus.whole(), "GPU"))};
}

std::optional<Suggestion> suggest_time(const EfficiencyRow& row) {
  const auto rounded = [](Duration length) {
    const std::int64_t count = std::chrono::ceil<minutes>(length).count();
    return rounded_up(count, count <= 60 ? 5 : count <= 360 ? 30 : 60);
  };
  const auto option = [](std::int64_t count) {
    return fmt::format("--time={:02}:{:02}:00", count / 60, count % 60);
  };
  const bool has_limit = row.time_limit != kUnlimited;
  if (row.timed_out > 0 && has_limit) {
    return Suggestion{
        option(rounded(2 * row.time_limit)),
        fmt::format("{} reached the limit of {}", row.jobs == 1 ? "it" : std::to_string(row.timed_out),
                    spoken(row.time_limit))};
  }
  const std::int64_t needed = rounded(row.longest_run * 3 / 2);
  if (row.completed == 0 ||
      (has_limit && !is_worthwhile(needed, std::chrono::floor<minutes>(row.time_limit).count())))
    return std::nullopt;
  return Suggestion{option(needed),
                    fmt::format("{} ran for {} {}, and a job with a short limit starts sooner",
                                row.jobs == 1 ? "it" : "the longest", spoken(row.longest_run),
                                has_limit ? "of " + spoken(row.time_limit) : "with no limit")};
}

}  // namespace

EfficiencyRow efficiency_of(const Job& attempt) {
  const std::vector<Slot>& slots = attempt.run->slots;
  const Outcome& outcome = *attempt.outcome;
  const Usage& usage = outcome.usage;
  const Resources held = total_resources(slots);
  const auto nodes = static_cast<std::uint32_t>(node_names(slots).size());
  const Duration ran = run_time(attempt, outcome.end);
  const Duration busy = usage.user_cpu + usage.system_cpu;
  // One that failed early says nothing of what a whole run needs.
  const bool ran_far = outcome.state == State::Completed || outcome.state == State::TimedOut;
  return {.user = attempt.user->name,
          .name = attempt.name,
          .job = job_label(attempt),
          .jobs = 1,
          .out_of_memory = outcome.state == State::OutOfMemory ? 1U : 0U,
          .timed_out = outcome.state == State::TimedOut ? 1U : 0U,
          .completed = outcome.state == State::Completed ? 1U : 0U,
          .nodes = nodes,
          .tasks = total_tasks(slots),
          .cpus = held.cpus,
          .gpus = held.devices_of(kGpu),
          .memory_per_node = {held.memory.count / std::max(1U, nodes)},
          .time_limit = attempt.terms->time_limit,
          .ran = ran,
          .cpus_busy = busy,
          .gpus_busy = usage.gpu_time,
          .longest_run = ran,
          .most_cpus_busy = {ran_far ? busy * 1000 / std::max(ran, Duration{1}) : 0},
          .peak_memory = std::max(usage.peak_job_memory, usage.peak_memory),
          .peak_is_whole = usage.peak_job_memory.count > 0 || usage.peak_memory.count == 0,
          .gpus_were_measured = usage.gpu_time > Duration{} || usage.peak_gpu_memory.count > 0};
}

void add_like(EfficiencyRow& row, const EfficiencyRow& other) {
  row.jobs += other.jobs;
  row.out_of_memory += other.out_of_memory;
  row.timed_out += other.timed_out;
  row.completed += other.completed;
  row.ran += other.ran;
  row.cpus_busy += other.cpus_busy;
  row.gpus_busy += other.gpus_busy;
  row.longest_run = std::max(row.longest_run, other.longest_run);
  row.most_cpus_busy = std::max(row.most_cpus_busy, other.most_cpus_busy);
  row.peak_memory = std::max(row.peak_memory, other.peak_memory);
  row.peak_is_whole = row.peak_is_whole && other.peak_is_whole;
  row.gpus_were_measured = row.gpus_were_measured || other.gpus_were_measured;
}

double idle_cpu_hours(const EfficiencyRow& row) {
  return std::max(0.0, held_milliseconds(row.cpus, row.ran) - static_cast<double>(row.cpus_busy.count())) /
         3'600'000;
}

std::optional<double> cpu_efficiency(const EfficiencyRow& row) {
  return ratio(static_cast<double>(row.cpus_busy.count()), held_milliseconds(row.cpus, row.ran));
}

std::optional<double> gpu_efficiency(const EfficiencyRow& row) {
  if (!row.gpus_were_measured) return std::nullopt;
  return ratio(static_cast<double>(row.gpus_busy.count()), held_milliseconds(row.gpus, row.ran));
}

std::optional<double> memory_efficiency(const EfficiencyRow& row) {
  if (row.peak_memory.count == 0) return std::nullopt;
  return ratio(static_cast<double>(row.peak_memory.count), static_cast<double>(row.memory_per_node.count));
}

std::optional<double> time_efficiency(const EfficiencyRow& row) {
  if (row.time_limit == kUnlimited) return std::nullopt;
  return ratio(static_cast<double>(row.longest_run.count()), static_cast<double>(row.time_limit.count()));
}

std::vector<Suggestion> suggestions_for(const EfficiencyRow& row) {
  std::vector<Suggestion> all;
  for (const auto suggest : {suggest_cpus, suggest_memory, suggest_gpus, suggest_time}) {
    if (auto suggestion = suggest(row)) all.push_back(std::move(*suggestion));
  }
  return all;
}

}  // namespace gangway
