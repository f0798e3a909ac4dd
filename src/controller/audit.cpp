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

}  // namespace

std::string audit_words(const Admitted& admitted) {
  return fmt::format("submit job {}", number(admitted.id));
}

std::string audit_words(const ControlJobs& command, const Controlled& controlled) {
  std::vector<std::string> named;
  named.reserve(command.filter.jobs.size());
  for (const JobRef& ref : command.filter.jobs) named.push_back(to_string(ref));
  if (!named.empty()) return fmt::format("{} job {}", verb(command.action), join(named, ","));
  return fmt::format("{} the jobs that match a filter ({})", verb(command.action), controlled.count);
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
