#include "cli/native/job_words.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "base/host_list.h"
#include "base/spelling.h"
#include "base/spoken.h"
#include "base/text.h"
#include "cli/common/job_list.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/job_values.h"
#include "dialect/slurm/signal_names.h"

namespace gangway::cli {
namespace {

Result<> add_all(std::vector<std::string>& chosen, std::string_view option,
                 const std::vector<std::string>& more) {
  if (more.empty())
    return fail(at(option, {.problem = "the value is empty", .fix = "give one, or leave the option out"}));
  chosen.insert(chosen.end(), more.begin(), more.end());
  return {};
}

Error unknown_state(std::string_view typed) {
  std::vector<std::string_view> names;
  for (const State state : slurm::all_states()) names.push_back(state_name(state));
  const auto meant = nearest_word(typed, names);
  return {.place = "--state",
          .problem = fmt::format("'{:.80}' is not a state", typed),
          .fix = meant ? fmt::format("did you mean '{}'?", *meant)
                       : "use one of " + join({names.begin(), names.end()}, ", ")};
}

}  // namespace

Error at(std::string_view place, Error error) {
  error.place = error.place.empty() ? std::string{place} : fmt::format("{}: {}", place, error.place);
  return error;
}

Result<std::vector<JobRef>> parse_job_refs(const std::vector<std::string>& words) {
  std::vector<JobRef> refs;
  for (const std::string& word : words) {
    std::vector<std::string> ids = split_job_list(word);
    // A blank id is an error: without it, the other conditions alone would choose the jobs.
    if (ids.empty()) ids = {word};
    for (const std::string& id : ids) {
      Result<JobRef> ref = parse_job_ref(id);
      if (!ref) return fail(ref.error());
      refs.push_back(std::move(*ref));
    }
  }
  return refs;
}

Error no_such_job(const JobRef& ref) {
  return {.fault = Fault::UnknownJob,
          .problem = "there is no job " + to_string(ref),
          .fix = "see gangway jobs --all"};
}

Result<wire::JobPage> find_records(Client& client, const JobRef& ref) {
  auto found = fetch_jobs(client, wire::ListHistory{.filter = {.jobs = {{ref.id, ref.indices}}}});
  if (found && found->jobs.empty()) return fail(no_such_job(ref));
  return found;
}

Result<> choose_users(JobFilter& filter, std::string_view list) {
  return add_all(filter.users, "--user", split_list(list));
}

Result<> choose_name(JobFilter& filter, std::string_view name) {
  return add_all(filter.names, "--name", split_list(name, '\0'));
}

Result<> choose_partitions(JobFilter& filter, std::string_view list) {
  return add_all(filter.partitions, "--partition", split_list(list));
}

Result<> choose_states(JobFilter& filter, std::string_view list) {
  for (const std::string_view name : split(list, ',')) {
    const std::optional<State> state = state_named(lower_case(trim(name)));
    if (!state) return fail(unknown_state(name));
    filter.states.push_back(*state);
  }
  return {};
}

Result<> choose_nodes(JobFilter& filter, std::string_view list) {
  const auto names = expand_host_list(list);
  if (!names) return fail(at("--node", names.error()));
  return add_all(filter.nodes, "--node", *names);
}

Result<> choose_caller(JobFilter& filter, std::string_view /*unused*/) {
  filter.users.push_back(std::to_string(::geteuid()));
  return {};
}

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

Json time_json(Instant time) {
  if (time == Instant{} || time == kNever) return nullptr;
  const std::time_t seconds = slurm::epoch_seconds(time);
  std::tm fields{};
  ::gmtime_r(&seconds, &fields);
  std::array<char, 64> text{};
  const std::size_t size = std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &fields);
  return fmt::format("{}.{:03}Z", std::string_view{text.data(), size},
                     time.time_since_epoch().count() % 1000);
}

Json text_or_null(std::string_view text) { return text.empty() ? Json{} : Json{text}; }

}  // namespace gangway::cli
