#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kube/api/json.h"

// Changes deep inside a document, lists included.
namespace gangway::kube {

// Keys, and for a list an index in digits.
struct Path {
  std::vector<std::string> steps;

  static Path of(std::string_view dotted);
  Path operator/(std::string_view dotted) const;
  Path operator/(std::size_t index) const;
  // Such as "spec.replicatedJobs[0].name".
  [[nodiscard]] std::string text() const;
};

JsonView part_at(JsonView root, const Path& path);
// A null `value` takes the key out, and with it each object that this leaves empty.
Json replaced(JsonView root, const Path& path, const Json& value);
// The JSON merge patch that makes `after` of `before`, and what such a patch does.
Json merge_patch(JsonView before, JsonView after);
Json merged(JsonView before, JsonView patch);
// The items of both lists; null if there are none.
Json joined(JsonView first, JsonView second);

}  // namespace gangway::kube
