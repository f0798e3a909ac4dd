#include "cli/slurm/squeue_selection.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/slurm/slurm_errors.h"
#include "dialect/slurm/display.h"
#include "dialect/slurm/time_syntax.h"
#include "os/host_name.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kLoadFailure = "slurm_load_jobs error";

Result<std::vector<JobRef>> parse_jobs(std::string_view list) {
  std::vector<JobRef> refs;
  for (const std::string& text : split_job_list(list)) {
    auto ref = parse_job_ref(trim(text));
    if (!ref) return listing_error("Invalid job id: " + text, ref.error().text());
    ref->step.reset();
    refs.push_back(std::move(*ref));
  }
  return refs;
}

Result<std::vector<JobRef>> parse_steps(std::string_view list) {
  std::vector<JobRef> refs;
  for (const std::string& text : split_job_list(list)) {
    auto ref = parse_job_ref(trim(text));
    if (!ref || !ref->step) {
      return listing_error(fmt::format("Invalid job_step id: {}{}", text, ref ? ".??" : ""),
                           "write it like 12.0, or use -j for all of a job's steps");
    }
    refs.push_back(std::move(*ref));
  }
  return refs;
}

Result<std::vector<State>> parse_states(std::string_view list) {
  if (equal_ignoring_case(list, "all")) return slurm::all_states();
  std::vector<State> states;
  for (const std::string& name : split_list(list)) {
    const auto named = slurm::states_named(name);
    if (!named) {
      print_slurm_error("squeue", "Invalid job state specified: " + name);
      return listing_error(
          "Valid job states include: PENDING,RUNNING,SUSPENDED,COMPLETED,CANCELLED,FAILED,TIMEOUT,NODE_FAIL,"
          "PREEMPTED,BOOT_FAIL,DEADLINE,OUT_OF_MEMORY,COMPLETING,CONFIGURING,RESIZING,RESV_DEL_HOLD,REQUEUED,"
          "REQUEUE_FED,REQUEUE_HOLD,REVOKED,SIGNALING,SPECIAL_EXIT,STAGE_OUT,STOPPED\n");
    }
    states.insert(states.end(), named->begin(), named->end());
  }
  return states;
}

Result<std::vector<std::string>> known_users(std::string_view list, Client& client) {
  std::vector<std::string> asked = split_list(list);
  // The caller may have a uid that the system has no name for.
  if (asked.empty() || list == std::to_string(::getuid())) return asked;
  const auto found = client.call(wire::FindUsers{asked});
  if (!found) return call_failure(kLoadFailure, found.error());
  std::vector<std::string> known;
  for (std::size_t i = 0; i < std::min(asked.size(), found->users.size()); ++i) {
    if (found->users[i].uid) {
      known.push_back(asked[i]);
    } else {
      print_slurm_error("squeue", fmt::format("Invalid user: {}\n", asked[i]));
    }
  }
  return known;
}

// A host's name stands for the nodes on it.
Result<std::vector<std::string>> known_nodes(std::string_view list, ClusterFacts& cluster) {
  const auto names = expand_host_list(list);
  if (!names)
    return listing_error(fmt::format("'{}' invalid entry for --nodelist", list), names.error().text());
  const auto& info = cluster.info_with_nodes();
  if (!info) return call_failure(kLoadFailure, info.error());

  std::vector<std::string> known;
  for (const std::string& name : *names) {
    const auto& nodes = info->cluster.nodes;
    const bool is_node = std::ranges::any_of(nodes, [&](auto& view) { return view.node.spec.name == name; });
    const std::string host = name == "localhost" ? os::host_name() : name;
    const std::size_t before = known.size();
    for (const NodeView& view : nodes) {
      const NodeSpec& spec = view.node.spec;
      if (is_node ? spec.name == name : spec.host_name == host) known.push_back(spec.name);
    }
    if (known.size() == before)
      return listing_error("Invalid node name " + name, "'sinfo -N' lists the nodes");
  }
  return known;
}

// Reads each list that was given, and keeps the first failure.
class ListReader {
 public:
  explicit ListReader(QueueSelection& selection) : selection_{selection} {}

  template <class Element, class Parse>
  void read(std::vector<Element>& into, const Typed& list, const Parse& parse) {
    if (!list || !result_) return;
    Result<std::vector<Element>> parsed = parse(*list);
    if (!parsed) {
      result_ = fail(parsed.error());
      return;
    }
    into = std::move(*parsed);
    selection_.matches_nothing |= into.empty();
  }

  void read(std::vector<std::string>& into, const Typed& list) {
    read(into, list, [](std::string_view text) { return split_list(text); });
  }

  void read(std::optional<Duration>& into, const Typed& text) {
    if (!text || !result_) return;
    const Result<Duration> parsed = slurm::parse_duration(*text);
    if (parsed) into = *parsed;
    if (!parsed) result_ = listing_error("Invalid time specification: " + *text, parsed.error().fix);
  }

  [[nodiscard]] const Result<>& result() const { return result_; }

 private:
  QueueSelection& selection_;
  Result<> result_;
};

}  // namespace

bool QueueSelection::wants(const Job& job, Instant now) const {
  const auto is_its_name = [&](const std::string& name) { return equal_ignoring_case(name, job.name); };
  if (!names.empty() && std::ranges::none_of(names, is_its_name)) return false;
  const auto is_named = [&](const PoolCount& pool) { return contains(licenses, pool.name); };
  if (!licenses.empty() && std::ranges::none_of(job.request->pools, is_named)) return false;
  if (except_uid && job.user->uid == except_uid) return false;
  if (running_over && run_time(job, now) <= *running_over) return false;
  return !running_under || (job.run.is_set() && run_time(job, now) < *running_under);
}

bool QueueSelection::wants(const Job& job, const Step& step) const {
  const auto names_step = [&](const JobRef& ref) { return ref.step == step.key.step && refers_to(ref, job); };
  return (steps.empty() || std::ranges::any_of(steps, names_step)) && ran_on_any(step, filter.nodes);
}

Result<QueueSelection> select_from_queue(const QueueOptions& options, Client& client, ClusterFacts& cluster) {
  QueueSelection selection;
  JobFilter& filter = selection.filter;
  ListReader lists{selection};
  lists.read(filter.jobs, options.jobs, parse_jobs);
  lists.read(selection.steps, options.steps, parse_steps);
  lists.read(filter.states, options.states, parse_states);
  lists.read(selection.names, options.names);
  lists.read(filter.partitions, options.partitions);
  lists.read(filter.accounts, options.accounts, also_in_lower_case);
  lists.read(filter.priority_classes, options.qos, priority_classes_named);
  lists.read(filter.reservations, options.reservations);
  lists.read(selection.licenses, options.licenses);
  lists.read(selection.running_over, options.running_over);
  lists.read(selection.running_under, options.running_under);
  lists.read(filter.users, options.users, [&](std::string_view list) { return known_users(list, client); });
  lists.read(filter.nodes, options.nodes, [&](std::string_view list) { return known_nodes(list, cluster); });
  if (!lists.result()) return fail(lists.result().error());
  if (options.others_only) selection.except_uid = ::getuid();
  return selection;
}

}  // namespace gangway::cli
