#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "kube/api/json.h"

// Kubernetes' ways of picking objects by their labels, and nodes by their taints.
namespace gangway::kube {

struct Requirement {
  enum class Test : std::uint8_t { In, NotIn, Exists, DoesNotExist, Gt, Lt };
  std::string key;
  Test test = Test::In;
  std::vector<std::string> values;

  // `value` is null where there is no such label.
  [[nodiscard]] bool holds(const std::string* value) const;
  auto operator<=>(const Requirement&) const = default;
};

// All of its requirements hold. With none it takes everything.
struct Selector {
  std::vector<Requirement> requirements;
  bool takes_nothing = false;

  // `matchLabels` and `matchExpressions`. One that is absent takes nothing.
  static Result<Selector> parse(JsonView selector);
  static Result<Selector> of_expressions(JsonView expressions);
  static Selector of_labels(const Labels& labels);
  [[nodiscard]] bool takes(const Labels& labels) const;
  auto operator<=>(const Selector&) const = default;
};

struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  static std::vector<Taint> parse_all(JsonView taints);
  auto operator<=>(const Taint&) const = default;
};

struct Toleration {
  // An empty key or effect matches all.
  std::string key;
  bool takes_any_value = false;
  std::string value;
  std::string effect;

  static std::vector<Toleration> parse_all(JsonView tolerations);
  auto operator<=>(const Toleration&) const = default;
};

// The first that keeps such a pod off a node; null if none does.
const Taint* untolerated(const std::vector<Taint>& taints, const std::vector<Toleration>& tolerations);

// Empty if there is none.
std::string_view label(const Labels& labels, std::string_view key);

}  // namespace gangway::kube
