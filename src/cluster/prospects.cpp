#include "cluster/prospects.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/spoken.h"
#include "base/text.h"
#include "cluster/machines.h"
#include "cluster/nodes.h"
#include "model/node_group_words.h"

namespace gangway::cluster {
namespace {

bool waits_for_room(WaitReason reason) {
  using enum WaitReason;
  return reason == Priority || reason == Resources || reason == NodesUnavailable || reason == NodesStarting;
}

const Prospect* prospect_of(const ClusterState& state, const Record& record) {
  const Prospects& all = state.scaling.prospects;
  if (const auto own = all.of_job.find(record.job.id); own != all.of_job.end()) return &own->second;
  const auto shared = all.of_class.find(record.ticket.job_class->first().id);
  return shared == all.of_class.end() ? nullptr : &shared->second;
}

std::string about_prospect(const ClusterState& state, const Job& job, const Prospect& prospect) {
  const Elastic& rules = state.policy.elastic;
  const auto about_cap = [&](const std::string& cap) {
    return prospect.is_hopeless
               ? fmt::format("The nodes that it needs would by themselves pass the cap of {}.", cap)
               : fmt::format("Starting nodes for it would pass the cap of {}.", cap);
  };
  switch (prospect.kind) {
    case Prospect::Kind::Starting:
      return fmt::format(
          "Nodes are starting for it: {}. {}", prospect.nodes,
          prospect.ready > state.now + std::chrono::seconds{1}
              ? fmt::format("They should have joined in {}.", spoken(prospect.ready - state.now))
              : "They are due.");
    case Prospect::Kind::TooEarly:
      return fmt::format("Nodes are started for a job that has waited {}, which it will have in {}.",
                         spoken(rules.start_after),
                         spoken(std::max(Duration{}, after(job.eligible, rules.start_after) - state.now)));
    case Prospect::Kind::OverNodeCap:
      return about_cap(counted(rules.max_nodes.value_or(0), "node") + " on demand");
    case Prospect::Kind::OverCostCap: return about_cap(cost_text(rules.max_cost.value_or(0)) + " an hour");
    case Prospect::Kind::BehindCapped:
      return "What the caps on nodes on demand leave is kept for a job ahead of it.";
    case Prospect::Kind::Behind:
      return "Other jobs have the nodes that it needs, or get them first when they have started.";
    case Prospect::Kind::Limited: break;
  }
  return {};
}

// Takes the groups' nodes that have no machine out of those that are down, and gives their groups' places.
std::set<std::size_t> tell_absent_apart(const ClusterState& state, std::vector<NodeVerdict>& verdicts) {
  const auto down = std::ranges::find(verdicts, "down", &NodeVerdict::code);
  if (down == verdicts.end()) return {};
  std::set<std::size_t> groups;
  std::vector<std::string> off;
  std::vector<std::string> starting;
  std::vector<std::string> others;
  for (std::string& name : expand_host_list(down->nodes).value_or(std::vector<std::string>{})) {
    const auto place = state.scaling.group_places.find(name);
    const Node* node = place == state.scaling.group_places.end() ? nullptr : &state.nodes.at(name).node;
    if (node == nullptr || !node->machine.is_absent() || node->drained || node->down) {
      others.push_back(std::move(name));
      continue;
    }
    groups.insert(place->second);
    (node->machine.phase == MachinePhase::Starting ? starting : off).push_back(std::move(name));
  }
  if (groups.empty()) return {};
  const NodeVerdict was = std::move(*down);
  verdicts.erase(down);
  const auto add = [&](const std::vector<std::string>& names, const std::string& code,
                       const std::string& text) {
    if (!names.empty())
      verdicts.push_back({fold_host_list(names), static_cast<std::uint32_t>(names.size()), code, text});
  };
  add(starting, "starting", "being started");
  add(off, "off", "not started");
  add(others, was.code, was.text);
  return groups;
}

// Empty unless it is pausing after a failure.
std::string about_pause(const ClusterState& state, const NodeGroup& group) {
  const Node* last = nullptr;
  for (const std::string& name : group.nodes) {
    const auto found = state.nodes.find(name);
    if (found != state.nodes.end() &&
        found->second.node.machine.retry_at > (last == nullptr ? state.now : last->machine.retry_at))
      last = &found->second.node;
  }
  if (last == nullptr) return {};
  return fmt::format("Group {} is tried again in {}, since {} did not start: {}.", group.name,
                     spoken(std::chrono::ceil<std::chrono::seconds>(last->machine.retry_at - state.now)),
                     last->spec.name, last->machine.failure);
}

}  // namespace

void add_prospect(const ClusterState& state, const Record& record, JobView& view) {
  if (state.scaling.nodes.empty() || !waits_for_room(view.reason)) return;
  const Prospect* prospect = prospect_of(state, record);
  if (prospect != nullptr && prospect->kind == Prospect::Kind::Starting) {
    view.reason = WaitReason::NodesStarting;
    view.nodes_in_question = prospect->nodes;
    view.expected_start = std::max(prospect->ready, state.now);
    return;
  }
  if (view.reason != WaitReason::NodesUnavailable) return;
  if (prospect == nullptr) {
    if (!state.scaling.is_stale || record.job.eligible < state.scaling.last_turn) return;
    view.reason = WaitReason::None;
  } else if (prospect->kind == Prospect::Kind::Limited) {
    view.reason = WaitReason::Limit;
    view.limit = prospect->limit;
  } else {
    const bool is_behind =
        prospect->kind == Prospect::Kind::Behind || prospect->kind == Prospect::Kind::BehindCapped;
    view.reason = is_behind ? WaitReason::Priority : WaitReason::Resources;
  }
  view.nodes_in_question.clear();
}

void explain_prospect(const ClusterState& state, const Record& record, Explanation& explanation) {
  if (state.scaling.nodes.empty() || record.queueing != Queueing::InLine) return;
  const std::set<std::size_t> groups = tell_absent_apart(state, explanation.nodes);
  if (!waits_for_room(explanation.view.reason)) return;
  std::vector<std::string> sentences;
  const Prospect* prospect = prospect_of(state, record);
  if (prospect != nullptr) sentences.push_back(about_prospect(state, record.job, *prospect));
  for (const std::size_t place : groups)
    sentences.push_back(about_pause(state, state.policy.elastic.groups[place]));
  std::erase(sentences, "");
  if (sentences.empty()) return;
  // It may yet start sooner on the nodes that are on.
  const bool has_other_hope =
      explanation.view.reason != WaitReason::NodesStarting &&
      (explanation.promised_start != Instant{} ||
       (prospect == nullptr && explanation.view.reason != WaitReason::NodesUnavailable));
  if (has_other_hope) sentences.insert(sentences.begin(), explanation.message);
  explanation.message = join(sentences, " ");
}

Instant start_on_demand(const ClusterState& state, const std::vector<Slot>& slots) {
  Instant ready;
  for (const Slot& slot : slots) {
    const auto found = state.nodes.find(slot.machine());
    if (found == state.nodes.end() || !state.scheduler.jobs_on(slot.machine()).empty()) return kNever;
    const Node& node = found->second.node;
    const NodeGroup* group = group_of(state, node);
    if (group != nullptr && node.machine.is_absent() && !node.drained && !node.down) {
      ready = std::max(ready, after(after(state.now, state.policy.elastic.start_after), group->boot_time));
    } else if (!is_usable(found->second)) {
      return kNever;
    }
  }
  return ready == Instant{} ? kNever : ready;
}

}  // namespace gangway::cluster
