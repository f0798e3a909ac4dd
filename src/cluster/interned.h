#pragma once

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/shared.h"
#include "model/job.h"

namespace gangway::cluster {

// Of the members in which like values most often differ.
std::size_t rough_hash(const User& user);
std::size_t rough_hash(const Request& request);
std::size_t rough_hash(const Terms& terms);
std::size_t rough_hash(const Program& program);
std::size_t rough_hash(const Rules& rules);

// Makes equal values share one copy, so that like jobs cost little and can be told alike by address.
template <class T>
class Interned {
 public:
  Shared<T> share(const Shared<T>& value) {
    if (value.shares_with(latest_) && value.is_set()) return latest_;
    return find_or_add(*value, [&] { return value.is_set() ? value : Shared<T>{T{}}; });
  }
  Shared<T> copy(const T& value) {
    return find_or_add(value, [&] { return Shared<T>{value}; });
  }

 private:
  struct ByValue {
    using is_transparent = void;
    bool operator()(const Shared<T>& a, const Shared<T>& b) const { return *a < *b; }
    bool operator()(const Shared<T>& a, const T& b) const { return *a < b; }
    bool operator()(const T& a, const Shared<T>& b) const { return a < *b; }
  };

  template <class Make>
  Shared<T> find_or_add(const T& value, const Make& make) {
    // Submissions come in runs of like jobs.
    const std::size_t hash = rough_hash(value);
    if (hash == latest_hash_ && latest_.is_set() && value == *latest_) return latest_;
    if (count_ >= sweep_at_) sweep();
    latest_hash_ = hash;
    std::set<Shared<T>, ByValue>& alike = values_[hash];
    const auto found = alike.size() == 1 && **alike.begin() == value ? alike.begin() : alike.find(value);
    if (found != alike.end()) return latest_ = *found;
    ++count_;
    return latest_ = *alike.insert(make()).first;
  }

  void sweep() {
    for (auto entry = values_.begin(); entry != values_.end();) {
      count_ -= std::erase_if(entry->second, [](const Shared<T>& known) { return known.is_only_copy(); });
      entry = entry->second.empty() ? values_.erase(entry) : std::next(entry);
    }
    sweep_at_ = std::max(kFirstSweep, 2 * count_);
  }

  static constexpr std::size_t kFirstSweep = 256;

  // Sorted within one hash, so that values that differ elsewhere do not make a long chain.
  std::unordered_map<std::size_t, std::set<Shared<T>, ByValue>> values_;
  Shared<T> latest_;
  std::size_t latest_hash_ = 0;
  std::size_t count_ = 0;
  std::size_t sweep_at_ = kFirstSweep;
};

}  // namespace gangway::cluster
