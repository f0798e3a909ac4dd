#include "kube/objects/selectors.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gangway::kube {

bool Requirement::holds(const std::string* value) const {
  switch (test) {
    case Test::In: return value != nullptr && contains(values, *value);
    case Test::NotIn: return value == nullptr || !contains(values, *value);
    case Test::Exists: return value != nullptr;
    case Test::DoesNotExist: return value == nullptr;
    case Test::Gt:
    case Test::Lt: break;
  }
  if (value == nullptr || values.size() != 1) return false;
  const auto own = parse_number<std::int64_t>(*value);
  const auto bound = parse_number<std::int64_t>(values.front());
  return own && bound && (test == Test::Gt ? *own > *bound : *own < *bound);
}

Result<Selector> Selector::of_expressions(JsonView expressions) {
  constexpr std::array<std::string_view, 6> kTests{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  Selector selector;
  for (const JsonView expression : expressions.items()) {
    const auto* test = std::ranges::find(kTests, expression["operator"].text());
    if (test == kTests.end()) {
      return fail(Fault::Invalid, fmt::format("'{:.60}' is not an operator", expression["operator"].text()),
                  "use In, NotIn, Exists or DoesNotExist");
    }
    selector.requirements.push_back({expression["key"].string(),
                                     static_cast<Requirement::Test>(test - kTests.begin()),
                                     expression["values"].strings()});
  }
  return selector;
}

Selector Selector::of_labels(const Labels& labels) {
  Selector selector;
  for (const auto& [key, value] : labels)
    selector.requirements.push_back({key, Requirement::Test::In, {value}});
  return selector;
}

Result<Selector> Selector::parse(JsonView selector) {
  if (!selector) return Selector{.takes_nothing = true};
  return of_expressions(selector["matchExpressions"]).map([&](Selector all) {
    for (Requirement& one : of_labels(selector["matchLabels"].labels()).requirements)
      all.requirements.push_back(std::move(one));
    return all;
  });
}

bool Selector::takes(const Labels& labels) const {
  return !takes_nothing && std::ranges::all_of(requirements, [&](const Requirement& requirement) {
    const auto found = labels.find(requirement.key);
    return requirement.holds(found == labels.end() ? nullptr : &found->second);
  });
}

std::vector<Taint> Taint::parse_all(JsonView taints) {
  std::vector<Taint> all;
  for (const JsonView one : taints.items())
    all.push_back({one["key"].string(), one["value"].string(), one["effect"].string()});
  return all;
}

std::vector<Toleration> Toleration::parse_all(JsonView tolerations) {
  std::vector<Toleration> all;
  for (const JsonView one : tolerations.items()) {
    all.push_back({one["key"].string(), one["operator"].text() == "Exists", one["value"].string(),
                   one["effect"].string()});
  }
  return all;
}

const Taint* untolerated(const std::vector<Taint>& taints, const std::vector<Toleration>& tolerations) {
  const auto found = std::ranges::find_if(taints, [&](const Taint& taint) {
    return taint.effect != "PreferNoSchedule" &&
           std::ranges::none_of(tolerations, [&](const Toleration& one) {
             return (one.key.empty() || one.key == taint.key) &&
                    (one.effect.empty() || one.effect == taint.effect) &&
                    (one.takes_any_value || one.value == taint.value);
           });
  });
  return found == taints.end() ? nullptr : &*found;
}

std::string_view label(const Labels& labels, std::string_view key) {
  const auto found = labels.find(key);
  return found == labels.end() ? std::string_view{} : found->second;
}

}  // namespace gangway::kube
