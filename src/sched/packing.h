#pragma once

// Which of several nodes that fit a job loses least by taking it.

#include <compare>
#include <cstdint>
#include <vector>

#include "sched/fit.h"

namespace gangway::sched {

// Less is better.
struct Waste {
  // By how much the node's free GPUs become less useful to the kinds of job that come.
  std::int64_t stranded_gpus = 0;
  std::int64_t gpus_left = 0;
  std::int64_t cpus_left = 0;
  std::int64_t memory_left = 0;

  auto operator<=>(const Waste&) const = default;
};

class Packing {
 public:
  // Learns what jobs with GPUs take on one node.
  void note(const Floor& job);
  [[nodiscard]] Waste waste(const Room& room, const Grant& grant) const;

 private:
  struct Pattern {
    Floor size;
    double weight = 0;
    // One over each part of its size.
    float per_gpu = 0;
    float per_cpu = 0;
    float per_byte = 0;
  };

  [[nodiscard]] double stranded(const Room& room) const;

  std::vector<Pattern> patterns_;
  double total_weight_ = 0;
  mutable Room after_;
};

}  // namespace gangway::sched
