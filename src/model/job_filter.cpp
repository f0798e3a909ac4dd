#include "model/job_filter.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/member_clusters.h"
#include "model/names.h"

namespace gangway {
namespace {

std::optional<StepId> parse_step(std::string_view text) {
  if (text == "batch") return kBatchStep;
  const auto step = parse_number<std::uint32_t>(text);
  return step ? std::optional{StepId{*step}} : std::nullopt;
}

std::optional<IndexSet> parse_indices(std::string_view text) {
  if (text == "*") return IndexSet{};
  if (text.starts_with('[') && text.ends_with(']')) {
    // Listings print the throttle inside the brackets, and people paste them back.
    text = text.substr(1, std::min(text.find('%'), text.size() - 1) - 1);
  }
  auto indices = IndexSet::parse(text);
  return indices ? std::optional{std::move(*indices)} : std::nullopt;
}

bool allows(const std::vector<std::string>& wanted, const std::string& value) {
  return wanted.empty() || contains(wanted, value);
}

bool allows_name_or_id(const std::vector<std::string>& wanted, const std::string& name,
                       std::optional<std::uint32_t> id) {
  return allows(wanted, name) || (id && contains(wanted, std::to_string(*id)));
}

bool allows_partition(const std::vector<std::string>& wanted, const Job& job) {
  if (job.run.is_set()) return allows(wanted, job.run->partition);
  return wanted.empty() || std::ranges::any_of(job.terms->partitions, [&](const std::string& name) {
           return contains(wanted, name);
         });
}

bool is_in_cluster(const std::vector<std::string>& wanted, const Job& job) {
  if (job.run.is_set()) return allows(wanted, job.run->cluster);
  return wanted.empty() || std::ranges::any_of(wanted, [&](const std::string& name) {
           return !name.empty() && allows_cluster(job.request->groups.front().clusters, name);
         });
}

}  // namespace

Result<JobRef> parse_job_ref(std::string_view text) {
  const std::size_t dot = text.find('.');
  const std::string_view job = text.substr(0, dot);
  const std::size_t underscore = job.find('_');
  const auto id = parse_number<std::uint64_t>(job.substr(0, underscore));
  auto indices =
      underscore == std::string_view::npos ? IndexSet{} : parse_indices(job.substr(underscore + 1));
  const auto step = dot == std::string_view::npos ? std::nullopt : parse_step(text.substr(dot + 1));
  if (!id || *id == 0 || !indices || (dot != std::string_view::npos && !step)) {
    return fail(Fault::Invalid, fmt::format("'{:.200}' is not a job id", text),
                "write it like 12, 12_3 or 12_[4-6]");
  }
  return JobRef{JobId{*id}, std::move(*indices), step};
}

std::string to_string(const JobRef& ref) {
  std::string text = std::to_string(number(ref.id));
  if (ref.indices.size() == 1) text += fmt::format("_{}", ref.indices.front());
  if (ref.indices.size() > 1) text += fmt::format("_[{}]", ref.indices.to_string());
  if (ref.step) text += '.' + step_id_text(*ref.step);
  return text;
}

bool refers_to(const JobRef& ref, const Job& job) {
  if (ref.indices.empty()) return ref.id == job.id || ref.id == submission_id(job);
  return job.array.is_set() && ref.id == job.array->array && !(job.array->indices & ref.indices).empty();
}

bool matches_attributes(const JobFilter& filter, const Job& job) {
  const auto on_wanted_node = [&](const Slot& slot) { return contains(filter.nodes, slot.node); };
  return (filter.states.empty() || contains(filter.states, job.state)) && allows(filter.names, job.name) &&
         allows_name_or_id(filter.users, job.user->name, job.user->uid) &&
         allows_name_or_id(filter.groups, job.user->group, job.user->gid) &&
         allows_partition(filter.partitions, job) && allows(filter.accounts, job.terms->account) &&
         allows(filter.priority_classes, job.terms->priority_class) &&
         allows(filter.reservations, job.request->reservation) && is_in_cluster(filter.clusters, job) &&
         (filter.nodes.empty() || std::ranges::any_of(job.run->slots, on_wanted_node));
}

Job narrowed_to(const std::vector<JobRef>& refs, Job job) {
  if (refs.empty() || !job.array.is_set() || job.array->is_task) return job;
  IndexSet named;
  for (const JobRef& ref : refs) {
    if (!refers_to(ref, job)) continue;
    if (ref.indices.empty()) return job;
    named = named | (job.array->indices & ref.indices);
  }
  job.array.edit([&](ArrayPart& part) { part.indices = std::move(named); });
  return job;
}

}  // namespace gangway
