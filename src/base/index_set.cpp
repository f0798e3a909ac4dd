#include "base/index_set.h"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <limits>

#include "base/limits.h"
#include "base/text.h"

namespace gangway {
namespace {

using Index = IndexSet::Index;
using Run = IndexSet::Run;

constexpr std::uint64_t kPastAnyIndex = std::uint64_t{std::numeric_limits<Index>::max()} + 1;

std::uint64_t length(const Run& run) { return std::uint64_t{run.last - run.first} / run.step + 1; }

bool has(const Run& run, std::uint64_t index) {
  return index >= run.first && index <= run.last && (index - run.first) % run.step == 0;
}

// The first index from `low` up that is on the run's grid; it may lie past the run's end.
std::uint64_t next_on_grid(const Run& run, std::uint64_t low) {
  if (low <= run.first) return run.first;
  return run.first + (low - run.first + run.step - 1) / run.step * run.step;
}

bool covers(const Run& outer, const Run& inner) {
  return inner.step % outer.step == 0 && inner.first % outer.step == outer.first % outer.step;
}

std::optional<Run> parse_run(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string_view bounds = text.substr(0, colon);
  const std::size_t dash = bounds.find('-');
  const auto first = parse_number<Index>(bounds.substr(0, dash));
  const auto last = dash == std::string_view::npos ? first : parse_number<Index>(bounds.substr(dash + 1));
  const auto step = colon == std::string_view::npos ? Index{1} : parse_number<Index>(text.substr(colon + 1));
  if (!first || !last || !step || *last < *first || *step == 0) return std::nullopt;
  return Run{*first, *last, *step};
}

}  // namespace

IndexSet::IndexSet(std::initializer_list<Index> indices) {
  for (const Index index : indices) insert(index);
}

IndexSet IndexSet::range(Index first, Index last, Index step) {
  assert(first <= last && step >= 1);
  IndexSet set;
  set.append_within({first, last, step}, first, last);
  return set;
}

std::optional<IndexSet> IndexSet::from_runs(std::vector<Run> runs) {
  std::uint64_t lowest = 0;
  for (const Run& run : runs) {
    if (run.first < lowest || run.step == 0 || !has(run, run.last)) return std::nullopt;
    lowest = std::uint64_t{run.last} + 1;
  }
  IndexSet set;
  set.runs_ = std::move(runs);
  return set;
}

Result<IndexSet> IndexSet::parse(std::string_view text) {
  std::vector<IndexSet> sets;
  std::uint64_t members = 0;
  for (const std::string_view part : split(text, ',')) {
    const auto run = parse_run(trim(part));
    if (!run) {
      return fail(Fault::Invalid, fmt::format("'{:.200}' is not an index or a rising range", part),
                  "write indices like 1-9:2,12");
    }
    members += length(*run);
    if (members > kMaxArrayTasks) {
      return fail(Fault::TooLarge, fmt::format("'{:.200}' has more than {} indices", text, kMaxArrayTasks));
    }
    sets.push_back(range(run->first, run->last, run->step));
  }
  // United in pairs, so that a long list costs n log n.
  for (std::size_t width = 1; width < sets.size(); width *= 2) {
    for (std::size_t i = 0; i + width < sets.size(); i += 2 * width) sets[i] = sets[i] | sets[i + width];
  }
  return std::move(sets.front());
}

std::uint64_t IndexSet::size() const {
  std::uint64_t total = 0;
  for (const Run& run : runs_) total += length(run);
  return total;
}

std::size_t IndexSet::first_run_reaching(Index index) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(runs_, index, {}, &Run::last) - runs_.begin());
}

bool IndexSet::contains(Index index) const {
  const std::size_t at = first_run_reaching(index);
  return at < runs_.size() && has(runs_[at], index);
}

std::optional<Index> IndexSet::uniform_step() const {
  if (size() < 2) return std::nullopt;
  const auto step = static_cast<Index>((back() - front()) / (size() - 1));
  return *this == range(front(), back(), step) ? std::optional{step} : std::nullopt;
}

IndexSet IndexSet::first(std::uint64_t count) const {
  IndexSet set;
  for (const Run& run : runs_) {
    if (count == 0) break;
    const std::uint64_t taken = std::min(count, length(run));
    set.append_within(run, run.first, run.first + (taken - 1) * run.step);
    count -= taken;
  }
  return set;
}

std::string IndexSet::to_string() const {
  std::string text;
  std::optional<Run> open;
  const auto close = [&] {
    if (!open) return;
    if (!text.empty()) text += ',';
    text += std::to_string(open->first);
    if (open->last > open->first) text.append("-").append(std::to_string(open->last));
  };
  const auto add = [&](Index first, Index last) {
    if (open && open->last + 1 == first) {
      open->last = last;
      return;
    }
    close();
    open = Run{first, last};
  };
  for (const Run& run : runs_) {
    if (run.step == 1) {
      add(run.first, run.last);
      continue;
    }
    for (std::uint64_t i = run.first; i <= run.last; i += run.step)
      add(static_cast<Index>(i), static_cast<Index>(i));
  }
  close();
  return text;
}

std::vector<Index> IndexSet::to_vector() const {
  std::vector<Index> indices;
  for_each([&](Index index) { indices.push_back(index); });
  return indices;
}

void IndexSet::insert(Index index) {
  if (empty() || index > back()) {
    append({index, index});
    return;
  }
  if (contains(index)) return;
  // Only the runs next to the index can change, so a long set is not rebuilt.
  const std::size_t at = first_run_reaching(index);
  const auto begin = runs_.begin() + static_cast<std::ptrdiff_t>(at == 0 ? 0 : at - 1);
  const auto end = runs_.begin() + static_cast<std::ptrdiff_t>(at + 1);
  IndexSet near;
  near.runs_.assign(begin, end);
  near = near | range(index, index);
  runs_.insert(runs_.erase(begin, end), near.runs_.begin(), near.runs_.end());
}

void IndexSet::erase(Index index) {
  if (!contains(index)) return;
  const auto at = runs_.begin() + static_cast<std::ptrdiff_t>(first_run_reaching(index));
  if (at->first == at->last) {
    runs_.erase(at);
  } else if (index == at->first) {
    at->first += at->step;
  } else if (index == at->last) {
    at->last -= at->step;
  } else {
    const Run before{at->first, index - at->step, at->step};
    at->first = index + at->step;
    runs_.insert(at, before);
  }
}

void IndexSet::append(Run run) {
  if (run.first == run.last) run.step = 1;
  if (!runs_.empty()) {
    Run& tail = runs_.back();
    const Index gap = run.first - tail.last;
    const bool tail_fits = tail.first == tail.last || tail.step == gap;
    const bool run_fits = run.first == run.last || run.step == gap;
    if (tail_fits && run_fits) {
      tail.last = run.last;
      tail.step = gap;
      return;
    }
  }
  runs_.push_back(run);
}

void IndexSet::append_within(const Run& run, std::uint64_t low, std::uint64_t high) {
  const std::uint64_t first = next_on_grid(run, low);
  high = std::min<std::uint64_t>(high, run.last);
  if (first > high) return;
  append({static_cast<Index>(first), static_cast<Index>(high - (high - first) % run.step), run.step});
}

void IndexSet::append_overlap(const Run& a, const Run& b, Index low, Index high, Operation operation) {
  const auto add = [&](std::uint64_t index) {
    append({static_cast<Index>(index), static_cast<Index>(index)});
  };
  if (covers(b, a)) {
    if (operation != Operation::Subtract) append_within(operation == Operation::Unite ? b : a, low, high);
  } else if (covers(a, b) && operation != Operation::Subtract) {
    append_within(operation == Operation::Unite ? a : b, low, high);
  } else if (operation == Operation::Unite) {
    for (std::uint64_t i = low; (i = std::min(next_on_grid(a, i), next_on_grid(b, i))) <= high; ++i) add(i);
  } else {
    for (std::uint64_t i = next_on_grid(a, low); i <= high; i += a.step) {
      if (has(b, i) == (operation == Operation::Intersect)) add(i);
    }
  }
}

// Sweeps upward through stretches in which the same runs of `a` and `b` are open.
IndexSet IndexSet::combine(const IndexSet& a, const IndexSet& b, Operation operation) {
  IndexSet result;
  auto left = a.runs_.begin();
  auto right = b.runs_.begin();
  for (std::uint64_t low = 0; low < kPastAnyIndex;) {
    while (left != a.runs_.end() && left->last < low) ++left;
    while (right != b.runs_.end() && right->last < low) ++right;
    const bool in_left = left != a.runs_.end() && left->first <= low;
    const bool in_right = right != b.runs_.end() && right->first <= low;
    std::uint64_t end = kPastAnyIndex;
    if (left != a.runs_.end()) end = std::min(end, in_left ? std::uint64_t{left->last} + 1 : left->first);
    if (right != b.runs_.end()) end = std::min(end, in_right ? std::uint64_t{right->last} + 1 : right->first);

    if (in_left && in_right) {
      result.append_overlap(*left, *right, static_cast<Index>(low), static_cast<Index>(end - 1), operation);
    } else if (in_left && operation != Operation::Intersect) {
      result.append_within(*left, low, end - 1);
    } else if (in_right && operation == Operation::Unite) {
      result.append_within(*right, low, end - 1);
    }
    low = end;
  }
  return result;
}

IndexSet operator&(const IndexSet& a, const IndexSet& b) {
  return IndexSet::combine(a, b, IndexSet::Operation::Intersect);
}
IndexSet operator|(const IndexSet& a, const IndexSet& b) {
  return IndexSet::combine(a, b, IndexSet::Operation::Unite);
}
IndexSet operator-(const IndexSet& a, const IndexSet& b) {
  return IndexSet::combine(a, b, IndexSet::Operation::Subtract);
}
bool operator==(const IndexSet& a, const IndexSet& b) { return a.size() == b.size() && (a - b).empty(); }

}  // namespace gangway
