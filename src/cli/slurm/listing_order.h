#pragma once

// --sort, and lines that are made as their rows come and printed in order afterwards.

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cli/slurm/listing_format.h"
#include "model/job.h"

namespace gangway::cli {

struct SortTerm {
  // A place in the table of fields.
  std::size_t field = 0;
  bool descending = false;
  // After a '#': in the order of the configuration.
  bool as_configured = false;
};

// "P,t,-p". A term is a field's letter or its name. The error's `problem` is the term that is neither.
Result<std::vector<SortTerm>> parse_sort(std::string_view text, const FieldNames& fields);

// Values packed so that comparing two keys' bytes compares the values, the first ones first.
class SortKey {
 public:
  void clear() { bytes_.clear(); }
  void add_number(std::int64_t number);
  void add_text(std::string_view text);
  // Runs of digits count as numbers, so n2 comes before n10.
  void add_numbered_text(std::string_view text);

  // `add` adds the term's values.
  template <class Add>
  void add_term(const SortTerm& term, const Add& add) {
    const std::size_t start = bytes_.size();
    add();
    if (term.descending) invert_from(start);
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  void invert_from(std::size_t start);

  std::string bytes_;
};

// Within an array: tasks by index, then the range of those that have not started.
void add_task_order(const ArrayPart& part, SortKey& key);

class SortedLines {
 public:
  void add(const SortKey& key, std::string_view text);
  // Takes back the latest `add`.
  void drop_last();
  // By key; those with equal keys as they came.
  [[nodiscard]] std::vector<std::string_view> in_order();

 private:
  struct Entry {
    std::string_view key;
    std::string_view text;
  };
  std::string_view keep(std::string_view bytes);

  // It grows without moving what it has.
  std::pmr::monotonic_buffer_resource bytes_;
  std::vector<Entry> entries_;
};

}  // namespace gangway::cli
