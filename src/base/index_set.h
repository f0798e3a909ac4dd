#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway {

// A set of array indices, ranks or CPU numbers, kept as runs, so that a million in a row cost no more than
// one.
class IndexSet {
 public:
  using Index = std::uint32_t;
  // `last` is a member.
  struct Run {
    Index first = 0;
    Index last = 0;
    Index step = 1;
  };

  IndexSet() = default;
  IndexSet(std::initializer_list<Index> indices);
  // Needs first <= last and step >= 1.
  static IndexSet range(Index first, Index last, Index step = 1);
  // Empty unless the runs are well formed and ascend without overlap.
  static std::optional<IndexSet> from_runs(std::vector<Run> runs);
  // "1-9:2,12". The parts may overlap and come in any order; more than kMaxArrayTasks members are refused.
  static Result<IndexSet> parse(std::string_view text);

  [[nodiscard]] bool empty() const { return runs_.empty(); }
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] Index front() const { return runs_.front().first; }
  [[nodiscard]] Index back() const { return runs_.back().last; }
  [[nodiscard]] bool contains(Index index) const;
  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  // The distance between neighbours, if there are any and it is always the same.
  [[nodiscard]] std::optional<Index> uniform_step() const;
  // The `count` smallest members, or all if there are fewer.
  [[nodiscard]] IndexSet first(std::uint64_t count) const;
  // "1-3,5,7": neighbours are folded, steps are spelled out.
  [[nodiscard]] std::string to_string() const;
  [[nodiscard]] std::vector<Index> to_vector() const;

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const Run& run : runs_) {
      for (std::uint64_t index = run.first; index <= run.last; index += run.step)
        visit(static_cast<Index>(index));
    }
  }

  void insert(Index index);
  void erase(Index index);

  friend IndexSet operator&(const IndexSet& a, const IndexSet& b);
  friend IndexSet operator|(const IndexSet& a, const IndexSet& b);
  friend IndexSet operator-(const IndexSet& a, const IndexSet& b);
  friend bool operator==(const IndexSet& a, const IndexSet& b);

 private:
  enum class Operation : std::uint8_t { Intersect, Unite, Subtract };
  static IndexSet combine(const IndexSet& a, const IndexSet& b, Operation operation);
  void append(Run run);
  void append_within(const Run& run, std::uint64_t low, std::uint64_t high);
  void append_overlap(const Run& a, const Run& b, Index low, Index high, Operation operation);
  [[nodiscard]] std::size_t first_run_reaching(Index index) const;

  std::vector<Run> runs_;
};

}  // namespace gangway
