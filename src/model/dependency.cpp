#include "model/dependency.h"

#include <algorithm>

namespace gangway {

DependencyStatus Dependencies::status() const {
  using enum DependencyStatus;
  if (terms.empty()) return awaited == 0 ? Met : Unfulfilled;
  const auto some = [&](DependencyStatus status) {
    return std::ranges::find(terms, status, &Dependency::status) != terms.end();
  };
  const DependencyStatus decisive = any_is_enough ? Met : Failed;
  if (some(decisive)) return decisive;
  if (some(Unfulfilled) || awaited > 0) return Unfulfilled;
  return any_is_enough ? Failed : Met;
}

}  // namespace gangway
