#include "cli/slurm/sacct_selection.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/common/job_list.h"
#include "cli/common/terminal.h"
#include "dialect/slurm/job_values.h"
#include "dialect/slurm/time_syntax.h"
#include "model/member_clusters.h"
#include "os/clock.h"

namespace gangway::cli {
namespace {

// Steps that Slurm has and Gangway does not: naming one is no error, and finds nothing.
constexpr StepId kAbsentStep{0xFFFF'FFFC};

Result<JobRef> parse_job(std::string_view text) {
  const std::size_t dot = std::min(text.find('.'), text.size());
  const bool is_absent = text.substr(dot) == ".extern" || text.substr(dot) == ".interactive";
  auto ref = parse_job_ref(is_absent ? text.substr(0, dot) : text);
  if (ref && is_absent) ref->step = kAbsentStep;
  if (ref) return ref;
  const std::string_view id = text.substr(0, text.find_first_of("_."));
  const std::string advice = ref.error().text();
  if (!parse_job_ref(id)) return listing_fatal(fmt::format("Bad job/step specified: {}", id), advice);
  const bool job_is_good = parse_job_ref(text.substr(0, dot)).has_value();
  return listing_fatal(fmt::format("Bad {} specified: {}", job_is_good ? "step" : "job array element", id),
                       advice);
}

Result<> read_jobs(const HistoryOptions& options, HistorySelection& selection) {
  for (const std::string& text : split_job_list(options.jobs.value_or(""))) {
    auto ref = parse_job(text);
    if (!ref) return fail(ref.error());
    selection.query.filter.jobs.push_back(std::move(*ref));
  }
  return {};
}

Result<> read_states(const HistoryOptions& options, HistorySelection& selection) {
  const std::vector<std::string> names = split_list(options.states.value_or(""));
  for (const std::string& name : names) {
    const auto states = slurm::states_named(name);
    if (!states) {
      return listing_fatal(fmt::format("unrecognized job state value '{}'", name),
                           "'sacct --helpstate' lists the states");
    }
    if (contains(*states, State::Completing)) {
      return listing_fatal(fmt::format("job state {} is not supported / accounted", name));
    }
    selection.states.insert(selection.states.end(), states->begin(), states->end());
  }
  selection.matches_nothing |= !names.empty() && selection.states.empty();
  return {};
}

Result<> read_time(const Typed& text, Instant now, Instant& into) {
  if (!text) return {};
  const Result<Instant> time = slurm::parse_instant(*text, now, slurm::Lean::Past);
  if (!time) return listing_refusal(time.error().problem, time.error().fix);
  into = std::chrono::floor<std::chrono::seconds>(*time);
  return {};
}

// Needs the jobs and the states.
Result<> read_window(const HistoryOptions& options, HistorySelection& selection) {
  const Instant now = os::now();
  slurm::Window& window = selection.window;
  Typed start = options.start;
  if (!start && selection.query.filter.jobs.empty()) start = options.states ? "now" : "today";
  if (auto read = read_time(start, now, window.since); !read) return read;
  if (auto read = read_time(options.end, now, window.until); !read) return read;
  if (options.states && options.start && !options.end) window.until = window.since;

  const Instant end = window.until == kNever ? now : window.until;
  if (window.since > end) {
    return listing_error(fmt::format("Start time ({}) requested is after end time ({}).",
                                     slurm::timestamp_text(window.since), slurm::timestamp_text(end)),
                         "give both -S and -E");
  }
  selection.query.since = window.since;
  selection.query.until = after(window.until, std::chrono::milliseconds{999});
  return {};
}

Result<> read_count_bounds(const Typed& text, std::string_view what,
                           std::optional<Bounds<std::uint64_t>>& into) {
  if (!text) return {};
  const std::vector<std::string_view> parts = split(*text, '-');
  const auto count = [](std::string_view part) {
    const bool is_kilo = part.ends_with('k') || part.ends_with('K');
    const auto number = parse_number<std::uint32_t>(part.substr(0, part.size() - (is_kilo ? 1 : 0)));
    return number ? std::optional{std::uint64_t{*number} * (is_kilo ? 1024 : 1)} : std::nullopt;
  };
  const auto least = count(parts.front());
  const auto most = count(parts.back());
  if (parts.size() > 2 || !least || !most) {
    return listing_error(fmt::format("Invalid numeric value \"{}\" for requested {} range.", *text, what),
                         "write it like 4 or 2-8");
  }
  into = Bounds<std::uint64_t>{*least, *most};
  return {};
}

Result<> read_sizes(const HistoryOptions& options, HistorySelection& selection) {
  if (auto read = read_count_bounds(options.node_range, "node", selection.nodes); !read) return read;
  if (auto read = read_count_bounds(options.cpu_range, "cpu", selection.cpus); !read) return read;
  if (!options.least_limit) return {};
  const Result<Duration> least = slurm::parse_time_limit(*options.least_limit);
  const Result<Duration> most = slurm::parse_time_limit(options.most_limit.value_or(*options.least_limit));
  if (!least || !most) {
    return listing_fatal("Invalid time limit specification", (least ? most : least).error().text());
  }
  selection.limit = Bounds<Duration>{*least, *most};
  return {};
}

Result<> read_names(const HistoryOptions& options, HistorySelection& selection) {
  JobFilter& filter = selection.query.filter;
  filter.groups = split_list(options.groups.value_or(""));
  filter.names = split_list(options.names.value_or(""));
  filter.partitions = split_list(options.partitions.value_or(""));
  filter.accounts = also_in_lower_case(options.accounts.value_or(""));
  filter.priority_classes = priority_classes_named(options.qos.value_or(""));
  selection.constraints = split_list(options.constraints.value_or(""));
  selection.wckeys = split_list(options.wckeys.value_or(""));
  selection.reasons = split_list(lower_case(options.reasons.value_or("")));
  for (const std::string& reason : selection.reasons) {
    const auto is_it = [&](std::string_view name) { return equal_ignoring_case(name, reason); };
    if (std::ranges::none_of(slurm::wait_reason_names(), is_it)) {
      return listing_fatal(fmt::format("unrecognized job reason value '{}'", reason),
                           "'sacct --helpreason' lists the reasons");
    }
  }
  if (!options.nodes) return {};
  auto nodes = expand_host_list(*options.nodes);
  if (!nodes) return listing_error("Invalid node list: " + *options.nodes, nodes.error().text());
  filter.nodes = std::move(*nodes);
  return {};
}

Result<> read_users(const HistoryOptions& options, ClusterFacts& cluster, JobFilter& filter) {
  if (options.all_users) return {};
  const std::string own = std::to_string(::getuid());
  filter.users = split_list(options.users.value_or(""));
  for (const std::string& user : filter.users) {
    // A number stands as it is: the history outlives the accounts of the system.
    if (parse_number<std::uint32_t>(user) || cluster.uid_of(user)) continue;
    if (!cluster.info()) return call_failure("sacct: error", cluster.info().error());
    return listing_error("Invalid user id: " + user, "for a user who has been removed, give the uid");
  }
  if (filter.users.empty() && filter.jobs.empty() && !options.nodes && own != "0") filter.users = {own};
  return {};
}

bool asks_for_all(const Job& job, const std::vector<std::string>& features) {
  return std::ranges::all_of(features, [&](const std::string& feature) {
    return slurm::first_group(job).constraint.find(feature) != std::string::npos;
  });
}

}  // namespace

slurm::Window HistorySelection::window_at(Instant now) const {
  return {window.since, window.until == kNever ? now : window.until};
}

bool HistorySelection::wants(const Job& job, const slurm::Account& account, Instant now) const {
  const auto was_in = [&](State state) { return slurm::was_in_state(account, state, window_at(now)); };
  const auto reason = [&] { return lower_case(slurm::wait_reason_text(slurm::recorded_reason(job, now))); };
  return (states.empty() || std::ranges::any_of(states, was_in)) && asks_for_all(job, constraints) &&
         (reasons.empty() || contains(reasons, reason())) &&
         (wckeys.empty() || contains(wckeys, slurm::recorded(job, "wckey"))) &&
         (!nodes || nodes->hold(slurm::allocated_tres(job).nodes)) &&
         (!cpus || cpus->hold(slurm::allocated_tres(job).resources.cpus.whole())) &&
         (!limit || limit->hold(job.terms->time_limit));
}

bool HistorySelection::hides(const slurm::Account& account, Instant now) const {
  return query.filter.jobs.empty() && states.empty() && !slurm::was_eligible_in(account, window_at(now));
}

bool HistorySelection::wants_own_row(const Job& job) const {
  const auto& refs = query.filter.jobs;
  return !query.with_steps ||
         std::ranges::none_of(refs, [](const JobRef& ref) { return ref.step.has_value(); }) ||
         std::ranges::any_of(refs, [&](const JobRef& ref) { return !ref.step && refers_to(ref, job); });
}

bool HistorySelection::wants(const Job& job, const Step& step) const {
  if (!ran_on_any(step, query.filter.nodes)) return false;
  return wants_own_row(job) || std::ranges::any_of(query.filter.jobs, [&](const JobRef& ref) {
           return ref.step == step.key.step && refers_to(ref, job);
         });
}

Result<HistorySelection> select_from_history(const HistoryOptions& options, ClusterFacts& cluster) {
  HistorySelection selection;
  selection.query.with_steps = !options.no_steps && !options.wants_script && !options.wants_environment;
  selection.query.all_attempts = true;
  for (const auto read : {read_jobs, read_states, read_window, read_sizes, read_names}) {
    if (auto done = read(options, selection); !done) return fail(done.error());
  }
  if (auto done = read_users(options, cluster, selection.query.filter); !done) return fail(done.error());
  if (options.clusters) {
    if (!cluster.info()) return call_failure("sacct: error", cluster.info().error());
    const Policy& policy = cluster.info()->cluster.policy;
    const std::vector<std::string> list = parse_cluster_list(*options.clusters);
    const auto known = clusters_named(*options.clusters, policy);
    // History also has the clusters that are gone.
    if (!known && !policy.clusters.empty()) print_error("sacct: warning: " + known.error().text());
    if (!list.empty() && (selection.query.filter.jobs.empty() || !known))
      selection.query.filter.clusters = as_recorded(known.value_or(list), policy);
  }
  return selection;
}

}  // namespace gangway::cli
