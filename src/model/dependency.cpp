#include "model/dependency.h"

#include <algorithm>

namespace gangway {

DependencyStatus Dependencies::status() const {
  using enum DependencyStatus;
  const DependencyStatus at_best = running_rival == JobId{} ? Met : Unfulfilled;
  if (terms.empty()) return awaited == 0 ? at_best : Unfulfilled;
  const auto some = [&](DependencyStatus status) {
    return std::ranges::find(terms, status, &Dependency::status) != terms.end();
  };
  const DependencyStatus decisive = any_is_enough ? Met : Failed;
  if (some(decisive)) return any_is_enough ? at_best : Failed;
  if (some(Unfulfilled) || awaited > 0) return Unfulfilled;
  return any_is_enough ? Failed : at_best;
}

}  // namespace gangway
