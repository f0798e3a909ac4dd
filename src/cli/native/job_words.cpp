#include "cli/native/job_words.h"

#include <fmt/core.h>

#include <array>
#include <ctime>

#include "base/spoken.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/job_values.h"
#include "dialect/slurm/signal_names.h"

namespace gangway::cli {
std::string length_text(Duration length) {
  if (length == kUnlimited) return "none";
  const auto seconds = std::chrono::floor<std::chrono::seconds>(length).count();
  const auto two_units = [](auto large, char large_unit, auto small, char small_unit) {
    return fmt::format("{}{}", large, large_unit) + (small > 0 ? fmt::format("{}{}", small, small_unit) : "");
  };
  if (seconds >= 86400) return two_units(seconds / 86400, 'd', seconds / 3600 % 24, 'h');
  if (seconds >= 3600) return two_units(seconds / 3600, 'h', seconds / 60 % 60, 'm');
  if (seconds >= 60) return two_units(seconds / 60, 'm', seconds % 60, 's');
  return fmt::format("{}s", seconds);
}

std::string clock_text(Instant moment, Instant now) {
  const auto formatted = [](Instant time, const char* format) {
    const std::time_t seconds = slurm::epoch_seconds(time);
    std::tm fields{};
    ::localtime_r(&seconds, &fields);
    std::array<char, 64> text{};
    return std::string{text.data(), std::strftime(text.data(), text.size(), format, &fields)};
  };
  return formatted(moment, formatted(moment, "%F") == formatted(now, "%F") ? "%H:%M" : "%a %F %H:%M");
}

std::string start_text(Instant start, Instant now) {
  using std::chrono::minutes;
  const Duration wait = start - now;
  if (wait < std::chrono::seconds{1}) return "now";
  return fmt::format("in about {}, at {}",
                     spoken(wait < minutes{1} ? wait : std::chrono::round<minutes>(wait)),
                     clock_text(start, now));
}

std::string size_text(Bytes size) {
  if (size.mib() < 1024) return size.count == 0 ? "0" : fmt::format("{}M", size.mib());
  const bool is_large = size.mib() >= 1024 * 1024;
  std::string amount =
      fmt::format("{:.1f}", static_cast<double>(size.mib()) / (is_large ? 1024 * 1024 : 1024));
  if (amount.ends_with(".0")) amount.resize(amount.size() - 2);
  return amount + (is_large ? 'T' : 'G');
}

std::string wait_text(const JobView& view, Instant now) {
  const Job& job = view.job;
  const bool planned = view.expected_start > now && view.expected_start != kNever;
  const std::string estimate = planned ? "; starts in about " + length_text(view.expected_start - now) : "";
  switch (view.reason) {
    case WaitReason::None: return {};
    case WaitReason::Priority: return "other jobs come first" + estimate;
    case WaitReason::Resources: return "waits for resources" + estimate;
    case WaitReason::Dependency: return "waits for " + slurm::dependency_text(*job.dependencies);
    case WaitReason::DependencyNeverSatisfied:
      return "can never start: " + slurm::dependency_text(*job.dependencies);
    case WaitReason::HeldByUser: return "held";
    case WaitReason::HeldByOperator: return "held by an operator";
    case WaitReason::BeginTime:
      return "may start in " + length_text(std::max(job.not_before - now, Duration{}));
    case WaitReason::ArrayThrottle: return fmt::format("only {} may run at once", job.array->throttle);
    case WaitReason::NodesUnavailable:
      if (job.kind == JobKind::Pods) return "other schedulers' pods have the room";
      return "needs nodes that are out of service: " + view.nodes_in_question;
    case WaitReason::PartitionDown: return "its partition is down";
    case WaitReason::Unsatisfiable: return "no nodes have what it asks for";
    case WaitReason::Limit: return to_string(*view.limit);
    case WaitReason::Reservation: return "its reservation is not under way";
    case WaitReason::NodesReserved: return "it would run into a reservation";
    case WaitReason::Pool: return "too little of a pool is free";
    case WaitReason::Preempting: return "jobs are being displaced for it";
    case WaitReason::PreferredNodes: return "it waits for the nodes that it prefers";
    case WaitReason::Platform: return "it waits for something in Kubernetes";
    case WaitReason::NodesStarting: return "nodes are starting for it";
    case WaitReason::StrayProcess: return "processes outside jobs hold its devices";
    case WaitReason::UserLookup: return "it waits for the user directory";
  }
  return std::string{reason_code(view.reason)};
}

std::string ending_text(const Job& job) {
  const Outcome& outcome = *job.outcome;
  if (!outcome.detail.empty()) return outcome.detail;
  if (outcome.state != State::Failed) return {};
  if (outcome.exit.signal != 0) return "killed by signal " + slurm::signal_name(outcome.exit.signal);
  return fmt::format("exit code {}", outcome.exit.code);
}

}  // namespace gangway::cli
