#include "kube/queues/status.h"

#include <algorithm>

#include "kube/api/timestamps.h"

namespace gangway::kube {
namespace {

// A conversion webhook drops empty lists and respells quantities, which must not start patches without end.
bool says(JsonView actual, JsonView wanted) {
  if (wanted.is_object()) {
    return std::ranges::all_of(wanted.members(),
                               [&](const auto& member) { return says(actual[member.first], member.second); });
  }
  if (wanted.is_list()) return std::ranges::equal(actual.items(), wanted.items(), says);
  if (actual == wanted) return true;
  const auto own = parse_quantity("cpu", actual);
  const auto other = parse_quantity("cpu", wanted);
  return own && other && *own == *other;
}

}  // namespace

void patch_status(const Observed& observed, Json wanted, std::vector<Call>& calls) {
  if (says(observed.status.view(), wanted.view())) return;
  calls.push_back(
      {Verb::MergePatch, observed.object, "status", Json::object({{"status", std::move(wanted)}})});
}

Json conditions_with(const Observed& observed, const Activity& activity, Instant now) {
  const std::string_view truth = activity.obstacle.empty() ? "True" : "False";
  std::string since = timestamp_text(now);
  Json conditions = Json::list();
  for (const JsonView condition : observed.status["conditions"].items()) {
    if (condition["type"].text() != "Active") {
      conditions.append({}, condition);
    } else if (condition["status"].text() == truth) {
      since = condition["lastTransitionTime"].string(since);
    }
  }
  conditions.append(
      {}, Json::object({{"type", "Active"},
                        {"status", truth},
                        {"reason", activity.reason},
                        {"message", activity.obstacle.empty() ? "It admits jobs" : activity.obstacle},
                        {"observedGeneration", observed.generation},
                        {"lastTransitionTime", since}}));
  return conditions;
}

}  // namespace gangway::kube
