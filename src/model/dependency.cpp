#include "model/dependency.h"

#include <algorithm>

namespace gangway {

DependencyStatus Dependencies::status() const {
  using enum DependencyStatus;
  if (terms.empty()) return Met;
  const auto some = [&](DependencyStatus status) {
    return std::ranges::find(terms, status, &Dependency::status) != terms.end();
  };
  const DependencyStatus decisive = any_is_enough ? Met : Failed;
  if (some(decisive)) return decisive;
  if (some(Unfulfilled)) return Unfulfilled;
  return any_is_enough ? Failed : Met;
}

}  // namespace gangway
