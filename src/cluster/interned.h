#pragma once

#include <algorithm>
#include <cstddef>
#include <set>

#include "base/shared.h"

namespace gangway::cluster {

// Makes equal values share one copy, so that like jobs cost little and can be told alike by address.
template <class T>
class Interned {
 public:
  Shared<T> operator()(Shared<T> value) {
    // Submissions come in runs of like jobs.
    if (value.shares_with(latest_) || (latest_.is_set() && *value == *latest_)) return latest_;
    if (!value.is_set()) value = T{};
    if (values_.size() >= sweep_at_) {
      std::erase_if(values_, [](const Shared<T>& known) { return known.is_only_copy(); });
      sweep_at_ = std::max(kFirstSweep, 2 * values_.size());
    }
    latest_ = *values_.insert(std::move(value)).first;
    return latest_;
  }

 private:
  struct ByValue {
    bool operator()(const Shared<T>& a, const Shared<T>& b) const { return *a < *b; }
  };
  static constexpr std::size_t kFirstSweep = 256;

  std::set<Shared<T>, ByValue> values_;
  Shared<T> latest_;
  std::size_t sweep_at_ = kFirstSweep;
};

}  // namespace gangway::cluster
