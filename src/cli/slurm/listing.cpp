#include "cli/slurm/listing.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.h"
#include "cli/slurm/listing_format.h"
#include "dialect/slurm/job_values.h"
#include "dialect/slurm/node_values.h"
#include "dialect/slurm/typed_pattern.h"
#include "model/member_clusters.h"
#include "os/environment.h"
#include "os/files.h"

namespace gangway::cli {
namespace {

tl::unexpected<Error> failure_of_kind(std::string kind, std::string text, std::string advice) {
  return fail(Error{.place = std::move(kind), .problem = std::move(text), .fix = std::move(advice)});
}

}  // namespace

std::string job_state_list() {
  std::vector<std::string_view> names;
  for (const State state : slurm::all_states()) names.push_back(slurm::state_text(state));
  return name_grid(names);
}

void default_from(Typed& value, const char* variable) {
  if (!value) value = os::variable(variable);
}

tl::unexpected<Error> listing_error(std::string text, std::string advice) {
  return failure_of_kind("error", std::move(text), std::move(advice));
}

tl::unexpected<Error> listing_fatal(std::string text, std::string advice) {
  return failure_of_kind("fatal", std::move(text), std::move(advice));
}

tl::unexpected<Error> listing_refusal(std::string text, std::string advice) {
  return failure_of_kind({}, std::move(text), std::move(advice));
}

tl::unexpected<Error> long_with_format() {
  return listing_fatal(
      "Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.");
}

tl::unexpected<Error> call_failure(std::string_view lead, const Error& error) {
  const std::string words = slurm_words(error);
  return listing_refusal(fmt::format("{}: {}", lead, words), words == error.text() ? "" : error.text());
}

int finish_listing(std::string_view command, const Result<>& result) {
  if (result) return flush_output() ? 0 : 1;
  const Error& error = result.error();
  if (!error.place.empty()) {
    print_error(fmt::format("{}: {}: {}", command, error.place, error.problem));
  } else if (!error.problem.empty()) {
    print_error(error.problem);
  }
  advise(command, error.fix);
  return 1;
}

void warn_of_unused(std::string_view command, const ListingOptions& options) {
  if (options.json && !options.json->empty() && !options.json->ends_with("v0.0.38")) {
    print_error(fmt::format("{}: warning: '{}' has no effect in Gangway, whose JSON has the shape of v0.0.38",
                            command, *options.json));
  }
  const std::string times{os::variable("SLURM_TIME_FORMAT").value_or("")};
  if (!times.empty() && times != "standard" && times != "relative" && !contains(times, '%')) {
    print_slurm_error(command, fmt::format("invalid SLURM_TIME_FORMAT = '{}'", times));
    advise(command, "give 'standard', 'relative' or a format of strftime, such as '%a %T'");
  }
}

const Result<wire::ClusterInfo>& ClusterFacts::info() {
  if (!info_) info_ = client_.call(wire::DescribeCluster{.with_nodes = false});
  return *info_;
}

const Result<wire::ClusterInfo>& ClusterFacts::info_with_nodes() {
  if (!has_nodes_) info_ = client_.call(wire::DescribeCluster{});
  has_nodes_ = true;
  return *info_;
}

std::string ClusterFacts::name() { return info() ? info()->cluster.policy.cluster_name : ""; }

std::uint32_t ClusterFacts::most_node_cpus() {
  if (most_node_cpus_) return *most_node_cpus_;
  most_node_cpus_ = 0;
  if (const auto& info = info_with_nodes()) {
    for (const NodeView& node : info->cluster.nodes) {
      most_node_cpus_ = std::max(*most_node_cpus_, slurm::node_cpus(node));
    }
  }
  return *most_node_cpus_;
}

std::optional<std::uint32_t> ClusterFacts::uid_of(const std::string& user) {
  if (const auto known = std::ranges::find(users_, user, &User::name); known != users_.end())
    return known->uid;
  const auto found = client_.call(wire::FindUsers{{user}});
  users_.push_back(
      {.name = user, .uid = found && !found->users.empty() ? found->users[0].uid : std::nullopt});
  return users_.back().uid;
}

Result<> check_clusters(std::string_view command, std::string_view clusters, ClusterFacts& cluster) {
  if (!cluster.info()) return call_failure(fmt::format("{}: error", command), cluster.info().error());
  const Policy& policy = cluster.info()->cluster.policy;
  const auto chosen = clusters_named(clusters, policy);
  if (!chosen && !policy.clusters.empty()) return listing_error(chosen.error().text());
  for (const std::string& name : parse_cluster_list(clusters)) {
    if (!name.starts_with('-') && !chosen_clusters({name}, cluster_names(policy)))
      print_slurm_error(command, fmt::format("No cluster '{}' known by database.", name));
  }
  if (chosen) return {};
  return listing_error(fmt::format("'{}' can't be reached now, or it is an invalid entry for --cluster.  "
                                   "Use 'sacctmgr list clusters' to see available clusters.",
                                   clusters),
                       chosen.error().text());
}

std::vector<std::string> listed_clusters(const Typed& clusters, ClusterFacts& cluster) {
  if (!clusters || !cluster.info()) return {};
  return clusters_named(*clusters, cluster.info()->cluster.policy).value_or(std::vector<std::string>{});
}

bool names_tasks_of(const std::vector<JobRef>& refs, const Job& range) {
  return !refs.empty() && std::ranges::none_of(refs, [&](const JobRef& ref) {
    return ref.indices.empty() && refers_to(ref, range);
  });
}

bool ran_on_any(const Step& step, const std::vector<std::string>& nodes) {
  return nodes.empty() ||
         std::ranges::any_of(step.slots, [&](const Slot& slot) { return contains(nodes, slot.node); });
}

std::vector<std::string> also_in_lower_case(std::string_view list) {
  return split_list(fmt::format("{},{}", list, lower_case(list)));
}

std::vector<std::string> priority_classes_named(std::string_view list) {
  std::vector<std::string> names = also_in_lower_case(list);
  if (contains(names, slurm::kDefaultQos)) names.emplace_back();
  return names;
}

std::string stream_path(const Job& job, slurm::Stream stream, bool expand) {
  if (job.kind != JobKind::Batch) return {};
  const std::string& pattern = slurm::typed_pattern(*job.program, stream);
  return expand || pattern.empty() ? slurm::batch_file(job, stream)
                                   : os::absolute_path(pattern, job.program->work_dir);
}

Job as_task(Job range, IndexSet::Index index) {
  const ArrayPart& whole = *range.array;
  range.array =
      ArrayPart{whole.array, {index}, true, whole.throttle, whole.count, whole.min, whole.max, whole.step};
  return range;
}

std::string date_line() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%a %b %d %H:%M:%S %Y\n", &local)};
}

Result<> repeat_listing(std::optional<std::uint32_t> interval_seconds,
                        const std::function<Result<>()>& list) {
  while (true) {
    if (auto listed = list(); !listed || !interval_seconds) return listed;
    print("\n");
    if (!flush_output()) return {};
    ::sleep(*interval_seconds);  // NOLINT(concurrency-mt-unsafe)
  }
}

}  // namespace gangway::cli
