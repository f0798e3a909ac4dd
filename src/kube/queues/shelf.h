#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kube/queues/fields.h"

namespace gangway::kube {

// What a patch of an object's status starts from.
struct Observed {
  ObjectRef object;
  std::string api_version;
  std::string version;
  std::int64_t generation = 0;
  Json status;
};

// The objects of one kind, each with its last good meaning. If a Spec has a `parent`, they form trees.
template <class Spec>
class Shelf {
 public:
  struct Entry : Observed {
    std::optional<Spec> spec;
    // Of the latest version.
    std::string fault;
    // The part that has meaning, as it last came and as `spec` has it.
    Json latest;
    Json good;
    // Not in force while it would close a circle of parents.
    std::optional<Spec> waiting;
  };
  using Reader = Spec (*)(const Field&);

  Shelf(std::string_view part, Reader read, std::uint64_t& revision)
      : part_{part}, read_{read}, revision_{&revision} {}

  std::vector<Notice> set(const Kind& kind, JsonView object) {
    const ObjectRef ref = ObjectRef::of(kind, object);
    const auto [place, is_new] = entries_.try_emplace(ref.key());
    Entry& entry = place->second;
    static_cast<Observed&>(entry) = {
        ref, object["apiVersion"].string(), object["metadata"]["resourceVersion"].string(),
        object["metadata"]["generation"].integer().value_or(0), object["status"]};
    if (!is_new && entry.latest.view() == object[part_]) return {};
    entry.latest = object[part_];
    Findings findings;
    const Field field{object[part_], std::string{part_}, findings};
    Spec spec = read_(field);
    entry.waiting.reset();
    if (!field.has_failed()) entry.waiting = std::move(spec);
    adopt(place->first, entry);
    if (entry.waiting) field.refuse("its parent is itself, or lies below it", "name another parent");
    entry.fault = findings.fault;
    // Then the fault is what its jobs are told.
    if (!entry.spec) ++*revision_;
    adopt_waiting();
    return findings.notices(ref);
  }

  void remove(const ObjectRef& object) {
    *revision_ += entries_.erase(object.key());
    adopt_waiting();
  }

  // Null if there is none, or it has never been good.
  [[nodiscard]] const Spec* find(std::string_view key) const {
    const auto found = entries_.find(key);
    return found == entries_.end() || !found->second.spec ? nullptr : &*found->second.spec;
  }

  // Why `find` gives none, as a sentence.
  [[nodiscard]] std::string why_missing(const Kind& kind, std::string_view key, std::string_view fix) const {
    const auto found = entries_.find(key);
    const std::string named = std::string{kind.name} + ' ' + std::string{key};
    return found == entries_.end() ? named + " does not exist; " + std::string{fix}
                                   : named + " is malformed: " + found->second.fault;
  }

  [[nodiscard]] const std::map<std::string, Entry, std::less<>>& entries() const { return entries_; }

 private:
  static constexpr bool kIsTree = requires(Spec spec) { spec.parent; };

  bool adopt(const std::string& key, Entry& entry) {
    if (!entry.waiting) return false;
    if constexpr (kIsTree) {
      for (const Spec* above = &*entry.waiting; above != nullptr; above = find(above->parent)) {
        if (above->parent == key) return false;
      }
    }
    if (!entry.spec || entry.good.view() != entry.latest.view()) ++*revision_;
    entry.spec = std::exchange(entry.waiting, std::nullopt);
    entry.good = entry.latest;
    entry.fault.clear();
    return true;
  }

  void adopt_waiting() {
    for (bool has_changed = kIsTree; std::exchange(has_changed, false);) {
      for (auto& [key, entry] : entries_) has_changed = adopt(key, entry) || has_changed;
    }
  }

  std::string_view part_;
  Reader read_;
  std::uint64_t* revision_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace gangway::kube
