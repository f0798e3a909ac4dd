#pragma once

#include <set>
#include <string>
#include <vector>

#include "kube/queues/queues.h"
#include "kube/queues/shelf.h"

namespace gangway::kube {

// Volcano's part of Queues. An empty name means the queue `default`.
class VolcanoQueues {
 public:
  static constexpr std::string_view kPrefix = "volcano.";

  struct Queue {
    // Empty for one directly under the root.
    std::string parent;
    std::uint32_t weight = 1;
    Needs capability;
    Needs deserved;
    Needs reserved;
    bool is_reclaimable = true;
  };

  explicit VolcanoQueues(std::uint64_t& revision);

  std::vector<Notice> set(JsonView object);
  void remove(const ObjectRef& object);
  void set_capacity(Needs capacity);
  Queueing place(std::string_view name, const Needs& needs);
  // A queue that has none of these jobs gives up its share.
  void keep_only(const std::vector<QueuedJob>& jobs);
  void extend(Policy& policy) const;
  [[nodiscard]] bool is_reclaimable(std::string_view account) const;
  [[nodiscard]] std::string why_not_inqueue(std::string_view name, const Needs& needs) const;
  void add_status_changes(const std::vector<QueuedJob>& jobs, std::vector<Call>& calls) const;

 private:
  // The queue and those above it, as far as they exist.
  [[nodiscard]] std::vector<std::string_view> line_of(std::string_view name) const;
  [[nodiscard]] std::string obstacle(std::string_view name) const;
  void note_parents();
  void share_by_weight();

  std::uint64_t* revision_;
  Shelf<Queue> queues_;
  std::set<std::string, std::less<>> closed_;
  std::set<std::string, std::less<>> parents_;
  // A cluster that never uses Volcano gets no account for it.
  bool has_used_default_ = false;
  Needs capacity_;
  // By resource: the queues whose jobs have asked for it.
  std::map<std::string, std::set<std::string>> askers_;
  // By queue: what its weight makes it deserve.
  std::map<std::string, Needs, std::less<>> shares_;
};

}  // namespace gangway::kube
