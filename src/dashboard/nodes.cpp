#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <unordered_map>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/native/census.h"
#include "dashboard/answers.h"
#include "dialect/slurm/node_values.h"

namespace gangway::dashboard {
namespace {

// The smallest placement set of each node that is in one.
std::unordered_map<std::string_view, const PlacementSet*> racks_of(const Policy& policy) {
  std::unordered_map<std::string_view, const PlacementSet*> racks;
  for (const PlacementSet& set : policy.placement.sets) {
    for (const std::string& node : set.nodes) {
      const PlacementSet*& rack = racks[node];
      if (rack == nullptr || set.nodes.size() < rack->nodes.size()) rack = &set;
    }
  }
  return racks;
}

Json pair_json(const Json& first, const Json& second) { return Json::array().push(first).push(second); }

// The nodes on the screen, and what is drawn on each.
class Lanes {
 public:
  struct Lane {
    std::vector<Json> jobs;
    std::vector<Json> reservations;
    std::uint64_t left_out = 0;
  };

  Lanes(Window shown, Instant now) : shown_{shown}, now_{now} {}

  Lane& operator[](const std::string& node) { return lanes_[node]; }

  void add(const Listed& listed) {
    constexpr std::size_t kMostOnNode = 64;
    const JobView& view = listed.view;
    const bool waits = view.job.state == State::Pending;
    const Instant start = waits ? view.expected_start : view.job.run->start;
    if (start >= shown_.end || view.reason == WaitReason::NodesUnavailable) return;
    const Instant end = waits ? after(start, view.job.terms->time_limit) : limit_reached_at(view.job);
    std::vector<std::string> nodes;
    if (waits) nodes = expand_host_list(view.nodes_in_question).value_or(nodes);
    for (const Slot& slot : view.job.run->slots) {
      if (!slot.released) nodes.push_back(slot.machine());
    }
    std::ranges::sort(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    std::optional<Json> bar;
    for (const std::string& node : nodes) {
      const auto lane = lanes_.find(node);
      if (lane == lanes_.end()) continue;
      if (lane->second.jobs.size() == kMostOnNode) {
        ++lane->second.left_out;
        continue;
      }
      if (!bar)
        bar = job_row(listed, now_)
                  .set("nodeCount", nodes.size())
                  .set("start", milliseconds(start))
                  .set("end", milliseconds(end));
      lane->second.jobs.push_back(*bar);
    }
  }

  void add(const Reservation& reservation, const TimeZone& zone) {
    std::optional<Window> window = window_at(reservation, shown_.start, zone);
    for (; window && window->start < shown_.end; window = window_at(reservation, window->end, zone)) {
      const Json bar = Json::object({{"name", reservation.name},
                                     {"maintenance", reservation.is_maintenance},
                                     {"start", milliseconds(window->start)},
                                     {"end", milliseconds(window->end)}});
      for (const std::string& node : reservation.nodes) {
        if (const auto lane = lanes_.find(node); lane != lanes_.end())
          lane->second.reservations.push_back(bar);
      }
      if (reservation.nodes.empty()) {
        for (auto& [node, lane] : lanes_) lane.reservations.push_back(bar);
      }
      if (window->end >= shown_.end || reservation.recurrence == Recurrence::Once) break;
    }
  }

 private:
  Window shown_;
  Instant now_;
  std::unordered_map<std::string, Lane> lanes_;
};

// Long enough for most of the work in hand.
Duration fitting_span(const Listing& plan) {
  std::vector<Duration> reaches;
  for (const Listed& listed : plan.jobs) {
    const Job& job = listed.view.job;
    const Instant end = job.state == State::Pending ? after(listed.view.expected_start, job.terms->time_limit)
                                                    : limit_reached_at(job);
    if (end != kNever) reaches.push_back(end - plan.now);
  }
  if (reaches.empty()) return std::chrono::hours{1};
  const auto most = reaches.begin() + static_cast<std::ptrdiff_t>(reaches.size() * 49 / 50);
  std::nth_element(reaches.begin(), most, reaches.end());
  for (const int hours : {1, 3, 6, 12, 24, 72}) {
    if (*most <= std::chrono::hours{hours}) return std::chrono::hours{hours};
  }
  return std::chrono::days{7};
}

}  // namespace

Result<Json> node_map(Source& source, const Question& /*question*/) {
  const auto info = source.cluster();
  if (!info) return fail(info.error());
  auto racks = racks_of((*info)->cluster.policy);
  // As arrays, since there may be tens of thousands.
  Json nodes = Json::array();
  for (const NodeView& view : (*info)->cluster.nodes) {
    const Resources& all = view.node.spec.capacity;
    const PlacementSet* rack = racks[view.node.spec.name];
    nodes.push(Json::array()
                   .push(view.node.spec.name)
                   .push(cli::node_state_name(view))
                   .push(rack != nullptr ? rack->name : "")
                   .push(view.partitions)
                   .push(pair_json(view.allocated.cpus.whole(), all.cpus.whole()))
                   .push(pair_json(view.allocated.memory.mib(), all.memory.mib()))
                   .push(pair_json(view.allocated.devices_of(kGpu).whole(), all.devices_of(kGpu).whole())));
  }
  return Json::object({{"nodes", nodes}});
}

Result<Json> one_node(Source& source, const Question& question) {
  const auto info = source.cluster();
  if (!info) return fail(info.error());
  const std::string_view name = parameter(question, "name");
  const std::vector<NodeView>& nodes = (*info)->cluster.nodes;
  const auto view =
      std::ranges::find_if(nodes, [&](const NodeView& one) { return one.node.spec.name == name; });
  if (view == nodes.end()) return fail(Fault::UnknownNode, fmt::format("there is no node '{:.80}'", name));
  const Node& node = view->node;
  const Resources& all = node.spec.capacity;
  return Json::object({
      {"name", name},
      {"state", cli::node_state_name(*view)},
      {"resumable", node.drained || node.down},
      {"reason", slurm::node_reason_text(*view)},
      {"reasonUser", node.reason_user},
      {"reasonTime", milliseconds(node.reason_time)},
      {"suspicion", node.suspicion},
      {"comment", node.comment},
      {"reservation", view->reservation},
      {"partitions", view->partitions},
      {"labels", view->labels},
      {"system", node.spec.operating_system},
      {"load", view->connected ? Json{view->load_hundredths / 100.0} : Json{}},
      {"cpus", pair_json(units(view->allocated.cpus.thousandths), units(all.cpus.thousandths))},
      {"memory", pair_json(view->allocated.memory.count, all.memory.count)},
      {"gpus", pair_json(units(view->allocated.devices_of(kGpu).thousandths),
                         units(all.devices_of(kGpu).thousandths))},
  });
}

Result<Json> timeline(Source& source, const Question& question) {
  const auto info = source.cluster();
  if (!info) return fail(info.error());
  const auto plan = source.plan();
  if (!plan) return fail(plan.error());
  const ClusterView& cluster = (*info)->cluster;
  const Instant now = (*plan)->now;
  const auto hours = parse_number<std::uint8_t>(parameter(question, "hours"));
  const Duration span = hours.value_or(0) > 0 ? std::chrono::hours{*hours} : fitting_span(**plan);
  const Window shown{now - span / 6, now + span};

  const std::string_view partition = parameter(question, "partition");
  const std::string sought = lower_case(parameter(question, "q"));
  std::vector<const NodeView*> nodes;
  for (const NodeView& view : cluster.nodes) {
    if ((partition.empty() || contains(view.partitions, partition)) &&
        lower_case(view.node.spec.name).find(sought) != std::string::npos)
      nodes.push_back(&view);
  }
  const Slice slice = slice_of(question, nodes.size());
  const std::span on_screen = std::span{nodes}.subspan(slice.first, slice.end - slice.first);
  Lanes lanes{shown, now};
  for (const NodeView* view : on_screen) lanes[view->node.spec.name] = {};
  for (const Listed& listed : (*plan)->jobs) lanes.add(listed);
  for (const Reservation& reservation : cluster.policy.reservations)
    lanes.add(reservation, cluster.policy.zone);

  Json rows = Json::array();
  for (const NodeView* view : on_screen) {
    const Lanes::Lane& lane = lanes[view->node.spec.name];
    rows.push(Json::object({{"name", view->node.spec.name},
                            {"state", cli::node_state_name(*view)},
                            {"cpus", units(view->node.spec.capacity.cpus.thousandths)},
                            {"jobs", lane.jobs},
                            {"leftOut", lane.left_out},
                            {"reservations", lane.reservations}}));
  }
  return Json::object({{"now", milliseconds(now)},
                       {"start", milliseconds(shown.start)},
                       {"end", milliseconds(shown.end)},
                       {"total", nodes.size()},
                       {"offset", slice.first},
                       {"rows", rows}});
}

}  // namespace gangway::dashboard
