#include "controller/audit.h"

#include <fmt/core.h>

#include "base/host_list.h"
#include "base/overloaded.h"
#include "base/text.h"

namespace gangway::controller {
namespace {

std::string verb(const JobAction& what) {
  using Words = std::string;
  return std::visit(
      Overloaded{[](const action::Cancel&) -> Words { return "cancel"; },
                 [](const action::Signal& signal) { return fmt::format("send signal {} to", signal.signal); },
                 [](const action::Hold&) -> Words { return "hold"; },
                 [](const action::Release&) -> Words { return "release"; },
                 [](const action::Requeue&) -> Words { return "requeue"; },
                 [](const action::Suspend&) -> Words { return "suspend"; },
                 [](const action::Resume&) -> Words { return "resume"; },
                 [](const action::MoveToTop&) -> Words { return "move to the top"; },
                 [](const action::Update&) -> Words { return "update"; }},
      what);
}

std::string_view verb(NodeAction action) {
  switch (action) {
    case NodeAction::None: break;
    case NodeAction::Drain: return "drain";
    case NodeAction::Undrain: return "undrain";
    case NodeAction::Down: return "take down";
    case NodeAction::Resume: return "resume";
    case NodeAction::Remove: return "remove";
    case NodeAction::Roll: return "roll";
    case NodeAction::CancelRoll: return "cancel the roll of";
    case NodeAction::Interrupt: return "interrupt";
  }
  return "update";
}

// ": time limit, partition". Their values may be users' text.
std::string changed_parts(const JobAction& what) {
  const auto* update = std::get_if<action::Update>(&what);
  if (update == nullptr) return {};
  const JobChanges& changes = update->changes;
  std::vector<std::string> parts;
  const auto add = [&](const char* name, const auto& is_changed) {
    if (is_changed) parts.emplace_back(name);
  };
  add("name", changes.name);
  add("comment", changes.comment);
  add("time limit", changes.time_limit || changes.time_limit_change || changes.min_time);
  add("begin or deadline", changes.not_before || changes.deadline);
  add("dependencies", changes.dependencies);
  add("partition", !changes.partitions.empty());
  add("resources", !changes.groups.empty() || changes.pools);
  add("account", changes.account);
  add("priority class", changes.priority_class);
  add("reservation", changes.reservation);
  add("priority", changes.priority || changes.nice);
  add("files", changes.work_dir || changes.input || changes.output || changes.error);
  return parts.empty() ? "" : ": " + join(parts, ", ");
}

// " of user ada in partition gpu".
std::string chosen_by(const JobFilter& filter) {
  std::string words;
  const auto add = [&](std::string_view lead, const std::vector<std::string>& names) {
    if (!names.empty()) words += fmt::format(" {} {:.200}", lead, join(names, ","));
  };
  add("of user", filter.users);
  add("of account", filter.accounts);
  add("in partition", filter.partitions);
  add("on node", filter.nodes);
  return words.empty() ? " that match a filter" : words;
}

}  // namespace

std::string audit_words(const Admitted& admitted) {
  return fmt::format("submit job {}", number(admitted.id));
}

std::string audit_words(const ControlJobs& command, const Controlled& controlled) {
  std::vector<std::string> named;
  named.reserve(command.filter.jobs.size());
  for (const JobRef& ref : command.filter.jobs) named.push_back(to_string(ref));
  if (!named.empty())
    return fmt::format("{} job {}{}", verb(command.action), join(named, ","), changed_parts(command.action));
  return fmt::format("{} the jobs{} ({}){}", verb(command.action), chosen_by(command.filter),
                     controlled.count, changed_parts(command.action));
}

std::string audit_words(const StartedStep& started) {
  return "start step " + to_string(JobRef{.id = started.job.id, .step = started.step.key.step});
}

std::string audit_words(const ReleaseAllocation& command) {
  return fmt::format("end the allocation of job {}", number(command.job));
}

std::string audit_words(const ControlNodes& command) {
  return fmt::format("{} node {}", verb(command.action), fold_host_list(command.nodes));
}

std::string audit_words(const EditPolicy& command) {
  std::vector<std::string> deeds;
  const auto add = [&](std::string_view kind, const auto& set, const std::vector<std::string>& removed) {
    for (const auto& one : set) deeds.push_back(fmt::format("set {} {}", kind, one.name));
    for (const std::string& name : removed) deeds.push_back(fmt::format("remove {} {}", kind, name));
  };
  add("account", command.accounts, command.removed_accounts);
  add("priority class", command.priority_classes, command.removed_priority_classes);
  add("reservation", command.reservations, command.removed_reservations);
  return join(deeds, ", ");
}

}  // namespace gangway::controller
